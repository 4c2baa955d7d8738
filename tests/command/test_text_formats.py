"""VCF, gVCF, BCF and consumer files through the command, against other tools."""

import gzip
import subprocess
import zipfile

import numpy as np
import pytest

COLUMNS = "chr_name\tchr_position\teffect_allele\tother_allele\teffect_weight"


def sums(cairs, weights, *arguments, **keywords):
    rows = cairs.rows("score", "-w", weights, "--min-coverage", 0, *arguments, **keywords)
    return {row["sample_id"]: float(list(row.values())[1]) for row in rows}


def first_sum(cairs, weights, *arguments, **keywords):
    return next(iter(sums(cairs, weights, *arguments, **keywords).values()))


def write_weights(path, rows, columns=COLUMNS):
    path.write_text("\n".join([columns, *("\t".join(map(str, row)) for row in rows)]) + "\n")
    return path


def zero_filled(source, folder):
    """Broad's scorer adds nothing for what is not called, which a frequency of 0 matches."""
    columns, *lines = source.read_text().splitlines()
    return write_weights(folder / "w.txt", [(line, 0) for line in lines], f"{columns}\teaf")


@pytest.mark.parametrize(
    ("genotypes", "weights", "theirs", "differences"),
    [
        (
            "test_ref_blocks.gvcf",
            "ref_blocks",
            2728,
            {"a filtered block is missing": -128, "a REF that disagrees is not counted": -512},
        ),
        ("test_gvcf_variants.gvcf", "gvcf_variants", 24142, {}),
        (
            "test_wgs.vcf",
            "wgs_vcf",
            4058.8,
            {"a filtered record is missing": -128, "a haploid DS counts twice": 2048},
        ),
    ],
)
def test_broads_gvcf_scorer(cairs, data, tmp_path, genotypes, weights, theirs, differences):
    folder = data / "conformance/gvcf"
    scores = zero_filled(folder / f"test_weights_{weights}.txt", tmp_path)
    ours = first_sum(cairs, scores, folder / genotypes)
    assert ours == pytest.approx(theirs + sum(differences.values()), abs=0.01)


def test_broads_exome_is_not_topped_up_from_the_genome(cairs, data, tmp_path):
    """Their 152 is 16 from the exome and 136 from the genome where the exome's GQ is low."""
    folder = data / "conformance/gvcf"
    weights = zero_filled(folder / "test_weights_combined.txt", tmp_path)
    exome, genome = folder / "test_combined.wes.gvcf", folder / "test_combined.wgs.vcf"
    assert first_sum(cairs, weights, exome) == 16
    assert first_sum(cairs, weights, genome) == 2 * (1 + 4 + 16 + 64)
    assert "chromosome 1" in cairs("score", "-w", weights, exome, genome, status=1).stderr


@pytest.mark.parametrize(
    ("genotypes", "weights", "floor", "expected"),
    [
        # Effect-allele sums, with the split records at 63244 joined.
        ("single.vcf", "chr20.scores.csv", 0, 3.2),
        ("single.hg38.vcf", "chr20.scores.csv", 0, 3.2),
        ("single.vcf", "chr20.scores.2.csv", 0, 5.0),
        ("two.vcf", "chr20.scores.csv", 0.6, 1.8),
        ("two.vcf", "chr20.scores.2.csv", 0.5, 3.7),
        ("two.vcf", "chr20.scores.2.flips.csv", 0.5, 3.7),
    ],
)
def test_pgs_calc(cairs, data, genotypes, weights, floor, expected):
    folder = data / "conformance/pgs-calc"
    found = sums(cairs, folder / weights, "--min-imputation-quality", floor, folder / genotypes)
    assert found["LF001"] == pytest.approx(expected, abs=1e-4)


def query(path, fields):
    command = ["bcftools", "query", "-f", fields, path]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split("\t") for line in text.splitlines()]


@pytest.mark.parametrize(
    "name",
    [
        "genomes/cgi433/cgi433.bcf",
        "genomes/chr20/eur300.vcf.gz",
        "genomes/pgs586_3202/PGS000586_GRCh38.vcf.gz",
        "genomes/single/NA12878.truth.grch37.chr20.vcf.gz",
        "genomes/single/corpas30x_chr20.vcf.gz",
    ],
)
def test_real_files_agree_with_bcftools(cairs, data, tmp_path, name):
    records = query(data / name, r"%CHROM\t%POS\t%REF\t%ALT\t%FILTER\t[%GT ]\n")
    rows, expected = [], 0
    for at in range(1, len(records) - 1, len(records) // 200):
        chromosome, position, ref, alt, passed, calls = records[at]
        is_alone = position not in (records[at - 1][1], records[at + 1][1])
        if len(ref + alt) == 2 and is_alone and passed in {".", "PASS"}:
            rows.append((chromosome, position, alt, ref, at % 97 + 1, 0))
            copies = [
                0 if "." in call else call.count("1") * (2 if len(call) == 1 else 1)
                for call in calls.split()
            ]
            expected = expected + rows[-1][4] * np.array(copies)
    weights = write_weights(tmp_path / "w.txt", rows, f"{COLUMNS}\teaf")
    options = ["--min-call-quality", 0, "--ambiguous", "forward"]
    assert len(rows) > 100
    assert list(sums(cairs, weights, *options, data / name).values()) == list(expected)


@pytest.mark.parametrize("name", ["NA12878.truth.grch37.chr20.vcf.gz", "corpas30x_chr20.vcf.gz"])
def test_a_real_variant_only_genome_is_refused(cairs, data, name):
    weights = data / "scores/PGS000012_hmPOS_GRCh37.txt.gz"
    done = cairs("score", "-w", weights, data / "genomes/single" / name, status=1)
    assert "variant-only" in done.stderr


def test_a_gvcf_scores_as_the_calls_that_it_stands_for(cairs, tmp_path):
    """Blocks are reference, unless they have no reads; filters and half calls are missing."""
    records = [
        "10 A <NON_REF> . END=19 GT:GQ:MIN_DP 0/0:40:9",
        "20 A <*> . END=29 GT:GQ:MIN_DP 0/0:1:0",
        "30 A G,<NON_REF> RefCall . GT:GQ 0/0:30",
        "40 A G,<NON_REF> LowQual . GT:GQ 0/0:30",
        "50 A *,G,<NON_REF> PASS . GT:GQ 1/2:30",
        "60 A G . . GT ./1",
        "70 A G . . GT:DS 1/1:1.5",
    ]
    text = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT p\n"
    text += "".join("1 {} . {} {} . {} {} {} {}\n".format(*line.split()) for line in records)
    rows = [(1, 15, "A", "G", 1), (1, 25, "A", "G", 0.01), (1, 30, "A", "G", 4)]
    rows += [(1, 40, "A", "G", 0.02), (1, 50, "G", "A", 16), (1, 60, "G", "A", 0.04)]
    rows += [(1, 70, "G", "A", 64)]
    stated = [(*row, "A", 0.25) for row in rows]
    weights = write_weights(tmp_path / "w.txt", stated, f"{COLUMNS}\tref\teaf")
    found = first_sum(cairs, weights, "-", input=text.replace(" ", "\t"))
    assert found == pytest.approx(2 + 8 + 16 + 96 + 0.5 * (0.01 + 0.02 + 0.04), abs=1e-6)


def test_a_vendors_download_scores_as_its_text(cairs, tmp_path):
    header = "RSID,CHROMOSOME,POSITION,RESULT\n"
    autosomes = header + "rs1,1,1,AA\nrs2,1,2,GA\nrs3,1,3,GG\nrs4,1,4,--\n"
    x = header + "rs5,X,5000000,G\n"
    rows = [(1, i + 1, "G", "A", 4**i, 0.125) for i in range(3)]
    rows += [(1, 4, "G", "A", 0.5, 0.125), ("X", 5000000, "G", "A", 64, 0.125)]
    weights = write_weights(tmp_path / "w.txt", rows, f"{COLUMNS}\teaf")
    with zipfile.ZipFile(tmp_path / "kit.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._kit.csv", b"\0\5\x16\7")
        archive.writestr("kit.csv", autosomes)
        archive.writestr("kit_x.csv.gz", gzip.compress(x.encode()))
    members = gzip.compress(autosomes.encode()) + gzip.compress(x.encode())
    (tmp_path / "kit.csv.gz").write_bytes(members)
    for name in ["kit.zip", "kit.csv.gz"]:
        assert sums(cairs, weights, tmp_path / name) == {"kit": 4 + 32 + 0.125 + 128}
