"""Input past a stated limit is refused by name, under a cap on memory and on processor time."""

import resource
import shutil
import struct
import subprocess
import zipfile
import zlib

import pytest

MB = 1 << 20
HEADER = b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\n"
WEIGHTS = b"chr_name\tchr_position\teffect_allele\tother_allele\teffect_weight\n"


@pytest.fixture
def refusal(cairs, small, tmp_path):
    """Runs the command among copies of the small files, and returns its complaint."""
    shutil.copytree(small, tmp_path, dirs_exist_ok=True)

    def run(arguments, files, memory=128 * MB):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

        for name, contents in files.items():
            (tmp_path / name).write_bytes(contents)
        arguments = arguments.replace("SCORE", "score -w weights.txt").split()
        return cairs(*arguments, "-t", 1, status=1, cwd=tmp_path, preexec_fn=cap).stderr

    return run


def bgzf(contents):
    packer = zlib.compressobj(wbits=-15)
    body = packer.compress(contents) + packer.flush()
    lead = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
    return lead + body + struct.pack("<II", zlib.crc32(contents), len(contents))


def endless(start, repeated=b"A"):
    """A file of a few MB that inflates to 4 GB."""
    return bgzf(start) + bgzf(repeated * (60000 // len(repeated))) * 72000 + bgzf(b"")


@pytest.mark.parametrize(
    ("arguments", "start", "limit"),
    [
        ("SCORE long", HEADER + b"1\t1\t.\tA\tG\t.\t.\t.\tGT\t0/1\n1\t2\t.\t", 1024),
        ("SCORE long", b"##fileformat=VCFv4.2\n##", 256),
        ("SCORE long", b"# rsid\tchromosome\tposition\tgenotype\nrs1\t1\t1\tAG\n", 256),
        ("score -w long people.vcf", WEIGHTS, 64),
        ("SCORE hard.bed --liftover long", b"chain ", 256),
        ("SCORE hard.bed --keep long", b"", 256),
        ("SCORE zlib.bgen --sample-file long", b"ID_1 ID_2\n0 0\n", 64),
        ("risk -m cad -p long", b"age,sex\n", 64),
        ("risk -m long -p patients.csv", b'{"name": "', 4),
    ],
)
def test_a_line_without_end(refusal, arguments, start, limit):
    message = refusal(arguments, {"long": endless(start)}, (128 + 2 * limit) * MB)
    assert f" {limit} MB" in message


@pytest.mark.parametrize(
    ("arguments", "start", "row"),
    [
        ("score -w many people.vcf", WEIGHTS, b"1\t1000000\tG\tA\t0.1234567890123\n"),
        ("risk -m cad -p many", b"age,sex,race\n", b"55,female,African American\n"),
    ],
)
def test_rows_without_end(refusal, arguments, start, row):
    assert "200 times its size" in refusal(arguments, {"many": endless(start, row)}, 1536 * MB)


@pytest.mark.parametrize("name", ["several.pvar", "several.psam"])
def test_a_line_without_end_beside_a_pgen(refusal, name):
    assert " 64 MB" in refusal("SCORE several.pgen", {name: endless(b"")}, 256 * MB)


def test_a_bcf_that_claims_too_much(refusal, small):
    claim = bgzf(b"BCF\2\2" + struct.pack("<I", 0xF0000000)) + bgzf(b"")
    assert "limit of 256 MB" in refusal("SCORE big", {"big": claim})
    text = HEADER + b"\0"
    start = b"BCF\2\2" + struct.pack("<I", len(text)) + text + struct.pack("<II", 1 << 31, 1 << 31)
    assert "record 1: corrupt" in refusal("SCORE big", {"big": endless(start)})


def test_a_bundle_that_is_too_large(refusal):
    assert "128 M" in refusal("risk -m cad --fhir big", {"big": b" " * (128 * MB + 1)}, 640 * MB)


def test_too_many_alleles(refusal):
    alleles = ",".join(["G"] * (1 << 16)).encode()
    variants = b"#CHROM\tPOS\tID\tREF\tALT\n1\t1\t.\tA\t" + alleles + b"\n"
    assert "65536 alleles" in refusal("SCORE several.pgen", {"several.pvar": variants})
    records = HEADER + b"1\t1\t.\tA\t" + alleles + b"\t.\t.\t.\tGT\t0/1\n"
    assert "65536 alleles" in refusal("SCORE many", {"many": records})


def bgen_claiming(people, flags):
    return struct.pack("<IIII4sI", 20, 20, 1, people, b"bgen", flags) + bytes(2000)


def test_too_many_people(refusal):
    assert "16777216 people" in refusal("SCORE many", {"many": bgen_claiming((1 << 24) + 1, 9)})
    names = endless(HEADER[:-1], b"\ta")
    assert "limit of" in refusal("SCORE many", {"many": names}, 640 * MB)


@pytest.mark.parametrize("flags", [8, 9])
def test_more_people_than_a_file_could_hold(refusal, flags):
    assert "too small" in refusal("SCORE many", {"many": bgen_claiming(9_000_000, flags)})


def test_a_bgen_block_that_claims_too_much(refusal, small):
    contents = bytearray((small / "zlib.bgen").read_bytes())
    stream = contents.index(b"\x78\x9c")
    struct.pack_into("<I", contents, stream - 4, (1 << 30) - 1)
    assert "corrupt" in refusal("SCORE zlib.bgen", {"zlib.bgen": contents})


def test_a_zip_that_holds_too_much(refusal, small):
    contents = bytearray((small / "consumer.zip").read_bytes())
    struct.pack_into("<I", contents, contents.index(zipfile.stringCentralDir) + 24, 256 * MB + 1)
    assert "too much" in refusal("SCORE consumer.zip", {"consumer.zip": contents})


@pytest.mark.parametrize(("bits", "cause"), [(27, "out of memory"), (28, "limit of 128 MB")])
def test_a_zstd_window_that_is_too_large(refusal, tool, bits, cause):
    packed = subprocess.check_output([tool("zstd"), f"--long={bits}", "-c"], input=WEIGHTS)
    assert cause in refusal("score -w wide people.vcf", {"wide": packed})
