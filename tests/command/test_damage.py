"""A damaged file is an error that names the cause, and a stale index changes nothing."""

import os
import random
import subprocess

import pytest

RECORDS = [f"1 {position} A G 0/0 0/1 1/1 0/1 0/0" for position in range(1, 60)]
ROWS = [f"1 {position} G A 1" for position in range(1, 60)]


def bgzip(vcf):
    subprocess.run(
        ["bcftools", "view", "-Oz", "-o", f"{vcf}.gz", vcf], check=True, capture_output=True
    )
    return vcf.with_suffix(".vcf.gz")


@pytest.mark.parametrize("writer", ["bcf", "--make-bed", "--make-pgen", "--export bgen-1.2"])
def test_a_truncated_file_is_refused(files, writer):
    path = files.convert(files.vcf(RECORDS), writer)
    weights = files.weights(ROWS[:1])
    assert files.sums(weights, path) == [0, 1, 2, 1, 0]
    path.write_bytes(path.read_bytes()[:-40])
    assert "truncated" in files.refusal(weights, path)


def test_bgzf_needs_its_end_marker_and_its_checksums(files):
    whole = bgzip(files.vcf(RECORDS, build="GRCh37")).read_bytes()
    path, weights = files.folder / "damaged.vcf.gz", files.weights(ROWS)
    path.write_bytes(whole[:-28])
    assert "marker" in files.refusal(weights, path)
    piped = files.cairs("score", "-w", weights, "-", input=whole[:-28], text=False, status=1)
    assert b"marker" in piped.stderr
    path.write_bytes(whole[:-35] + bytes([whole[-35] ^ 1]) + whole[-34:])
    assert "corrupt" in files.refusal(weights, path)


@pytest.mark.parametrize(
    ("writer", "ending"),
    [
        ("--make-bed", ".fam"),
        ("--make-bed", ".bim"),
        ("--make-pgen", ".psam"),
        ("--make-pgen", ".pvar"),
        ("--export bgen-1.2", ".sample"),
    ],
)
def test_a_companion_file_of_another_length_is_refused(files, writer, ending):
    path = files.convert(files.vcf(RECORDS), writer)
    companion = path.with_suffix(ending)
    companion.write_text("".join(companion.read_text().splitlines(keepends=True)[:-1]))
    message = files.refusal(files.weights(ROWS), path)
    assert companion.name in message
    assert "do not belong together" in message


@pytest.mark.parametrize("kind", ["--tbi", "--csi"])
def test_another_files_index_is_passed_over_even_if_it_is_newer(files, kind):
    """The padding makes the files large enough for an index to be used."""
    draw = random.Random(1)

    def write(name, step):
        records = [
            f"1 {step * i} A G {' 0/1' * 11} INFO=PAD={draw.randbytes(200).hex()}"
            for i in range(1, 2001)
        ]
        vcf = files.vcf(records, name, build="GRCh37")
        declared = '##INFO=<ID=PAD,Number=1,Type=String,Description="">\n#CHROM'
        vcf.write_text(vcf.read_text().replace("#CHROM", declared))
        return bgzip(vcf)

    ours, other = write("ours.vcf", 1000), write("other.vcf", 3000)
    subprocess.run(["bcftools", "index", kind, other], check=True, capture_output=True)
    os.rename(f"{other}.{kind[2:]}", f"{ours}.{kind[2:]}")
    weights = files.weights(["1 900000 G A 1", "1 1800000 G A 2"])
    assert files.sums(weights, ours) == [3] * 11
