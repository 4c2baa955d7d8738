"""Pieces of score, ancestry and risk: what each carries to the merge, and what is refused."""

import gzip
import random
import subprocess

import pytest


def save(cairs, folder, words, parts):
    """Saves a piece for each list of further arguments."""
    pieces = [folder / f"{number}.piece" for number in range(1, len(parts) + 1)]
    for number, (piece, part) in enumerate(zip(pieces, parts), 1):
        cairs(*words, "--piece", f"{number}/{len(parts)}", "--save-piece", piece, *part)
    return pieces


@pytest.fixture(scope="module")
def layouts(demo, tmp_path_factory):
    """The demo's cohort in several layouts, as the whole's files and each piece's arguments."""
    folder = tmp_path_factory.mktemp("layouts")
    lines = gzip.decompress((demo / "cohort.vcf.gz").read_bytes()).splitlines(keepends=True)
    header = [line for line in lines if line.startswith(b"#")]
    thirds = [folder / f"{third}.vcf" for third in range(3)]
    for third, path in enumerate(thirds):
        kept = [line for line in lines[len(header) :] if int(line.split()[0]) % 3 == third]
        path.write_bytes(b"".join(header + kept))
    (folder / "all.vcf").write_bytes(b"".join(lines))
    convert = (
        "bgzip -k all.vcf && tabix all.vcf.gz && plink2 --vcf all.vcf --make-pgen --out all && "
        "plink2 --vcf all.vcf --export bgen-1.2 ref-first id-paste=iid --out all"
    )
    subprocess.run(convert, shell=True, cwd=folder, check=True, capture_output=True)
    found = {"files": (thirds, [[path] for path in thirds])}
    for kind in ("vcf.gz", "pgen", "bgen"):
        found[kind] = [folder / f"all.{kind}"], [["--piece-share", folder / f"all.{kind}"]] * 3
    return found


@pytest.mark.parametrize("layout", ["files", "vcf.gz", "pgen", "bgen"])
@pytest.mark.parametrize("job", ["risk -m cad", "risk -m crc", "ancestry"])
def test_a_model_s_pieces_merge_into_the_bits_of_one_run(
    cairs, demo, layouts, tmp_path, job, layout
):
    whole, parts = layouts[layout]
    patients = ["-p", demo / "patients.csv"] * job.startswith("risk")
    expected = cairs(*job.split(), *patients, *whole).stdout
    assert expected.count("\tok\t") > 30
    pieces = save(cairs, tmp_path, job.split(), parts)
    assert cairs(*job.replace("risk", "merge").split(), *patients, *pieces[::-1]).stdout == expected


def test_a_piece_of_another_model_or_command_is_refused(cairs, demo, tmp_path):
    merge = ["merge", "-m", "cad", "-p", demo / "patients.csv"]
    for job in ("risk -m crc", "ancestry"):
        pieces = save(cairs, tmp_path, job.split(), [[demo / "cohort.vcf.gz"]])
        assert "1.piece was made from another model" in cairs(*merge, *pieces, status=1).stderr


def test_a_piece_that_was_cut_short_is_refused(cairs, pair, tmp_path):
    (piece,) = save(cairs, tmp_path, ["score", "-w", pair[1]], [[pair[0]]])
    whole = piece.read_bytes()
    for size in (0, 5, 40, len(whole) - 1):
        piece.write_bytes(whole[:size])
        assert "1.piece" in cairs("merge", "-w", pair[1], piece, status=1).stderr


def test_shares_of_different_files_are_refused(cairs, layouts, tmp_path):
    parts = [["--piece-share", path] for path in layouts["files"][0]]
    pieces = save(cairs, tmp_path, ["ancestry"], parts)
    assert "2.piece read other chromosomes" in cairs("ancestry", *pieces, status=1).stderr


def test_shares_count_a_file_s_records_once(files):
    """Twelve records are too few to call a file variant-only, but twice twelve would not be."""
    person = files.vcf([f"1 {position} A G 0/1" for position in range(1, 13)])
    weights = files.weights([f"1 {position} G A 1" for position in range(1, 14)])
    pieces = save(
        files.cairs, files.folder, ["score", "-w", weights], [["--piece-share", person]] * 2
    )
    assert files.sums(weights, *pieces) == files.sums(weights, person) == [12]


def test_shares_pool_their_evidence_that_a_file_is_variant_only(files):
    person = files.vcf([f"1 {position} A G 0/1" for position in range(1, 25)], build="GRCh37")
    weights = files.weights([f"1 {position} G A 1" for position in range(1, 26)])
    for genotypes in (person, files.convert(person, "--make-bed")):
        parts = [["--piece-share", genotypes]] * 3
        pieces = save(files.cairs, files.folder, ["score", "-w", weights], parts)
        assert "variant-only" in files.refusal(weights, genotypes)
        assert "variant-only" in files.refusal(weights, *pieces)


def test_no_option_is_lost_on_the_way_to_the_merge(files):
    people = files.vcf(["X 50000000 A G 0/1 1/1", "1 5 A T 0/1 0/1"], build="GRCh38")
    weights = files.weights(["X 50000000 G A 1", "1 5 T A 10"])
    sexes = files.write("sexes.csv", "sample_id,sex\np0,male\np1,female\n")
    late = ["--sex", sexes, "--ambiguous", "forward"]
    pieces = save(
        files.cairs, files.folder, ["score", "-w", weights], [["--male-x=1", *late, people]]
    )
    assert files.sums(weights, *late, *pieces) == [10.5, 12]
    assert "males have 1 heterozygous calls" in files.summary
    assert "option ambiguous, which the merge" in files.refusal(weights, *late[:2], *pieces)
    assert "option sex, which the merge" in files.refusal(weights, *late[2:], *pieces)
    for name, value in {"male-x": 2, "min-imputation-quality": 0.8, "genotype-field": "DS"}.items():
        refusal = files.refusal(weights, *late, f"--{name}", value, *pieces)
        assert f"1.piece was made with another value of {name}" in refusal


def test_a_piece_of_dosages_has_the_same_bytes_on_any_number_of_threads(cairs, tmp_path):
    draws = random.Random(1)
    sites = range(1, 1501)
    people = "\t".join(f"p{person}" for person in range(300))
    columns = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"
    lines = ["##fileformat=VCFv4.2", f"{columns}\t{people}"]
    for site in sites:
        dosages = "\t".join(f"{2 * draws.random():.3f}" for _ in range(300))
        lines.append(f"1\t{site}\t.\tA\tG\t.\t.\t.\tDS\t{dosages}")
    (tmp_path / "dosages.vcf").write_text("\n".join(lines) + "\n")
    rows = "".join(f"1\t{site}\tG\tA\t{draws.gauss(0, 1)}\n" for site in sites)
    header = "chr_name\tchr_position\teffect_allele\tother_allele\teffect_weight\n"
    (tmp_path / "weights.txt").write_text(header + rows)
    saved = set()
    for threads in (1, 2, 3):
        words = ["score", "-w", tmp_path / "weights.txt", "--threads", threads]
        saved.add(save(cairs, tmp_path, words, [[tmp_path / "dosages.vcf"]])[0].read_bytes())
    assert len(saved) == 1
