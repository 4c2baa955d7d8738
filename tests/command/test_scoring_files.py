"""Scoring files as they are published and as people save them, and real genomes."""

import csv
import gzip
import math
import subprocess

import pytest
from scoring import COLUMNS, read_table, tabbed

CLEAN = tabbed([COLUMNS, "1 5 G A 0.25", "1 1000000 A C -1.5"])
PEOPLE = ["1 5 A G 0/1", "1 1000000 A C 0/0"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ";").replace(".", ","),
        CLEAN.replace("\t", "  "),
        "My score\n\n" + CLEAN.replace("\n", "\n\t\t\n").rstrip(),
        CLEAN.upper().replace("_", " "),
        CLEAN.replace("1000000", "1e+06").replace("G", '"G"'),
        CLEAN.replace("\n1\t", "\n1.0\t"),
        tabbed(["#CHROM POS REF ALT A1 BETA", "1 1000000 A C A -1.5", "1 5 T C C 0.25"]),
        tabbed(["CHR BP A1 A2 BETA", "1 1000000 A C -1.5", "1 5 G A 2.5E-1"]),
    ],
)
def test_a_scoring_file_as_people_save_it(files, text):
    assert files.sums(files.write("s.txt", text), files.vcf(PEOPLE)) == [0.25 - 3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("-1.5", "1.5x"), "line 3: the weight '1.5x'"),
        (CLEAN.replace("-1.5", "NA"), "line 3: the weight is missing"),
        (CLEAN[:-8], "line 3: the weight is missing"),
        (CLEAN.replace("\t5\t", "\t5.5\t"), "line 2: the position"),
        (CLEAN.replace("effect_weight", "OR"), "no effect_weight column"),
        (CLEAN.replace("effect_allele", "allele"), "no effect_allele column"),
        ("#variants_number=9\n" + CLEAN[:-3], "truncated: it stops within row 2 of the 9"),
        (CLEAN.replace("\t5\t", "\t5.000\t"), "line 2: the position"),
        (CLEAN.replace("1000000", "1.23457E+08"), "line 3: the position"),
        (CLEAN.splitlines()[0], "no rows"),
    ],
)
def test_a_bad_scoring_file_is_refused_with_its_line(files, text, words):
    assert words in files.refusal(files.write("s.txt", text), files.vcf(PEOPLE))


def test_a_truncated_scoring_file_is_refused(files):
    path = files.folder / "s.txt.gz"
    path.write_bytes(gzip.compress(CLEAN.encode())[:-6])
    assert "truncated" in files.refusal(path, files.vcf(PEOPLE))


def test_a_score_is_named_by_its_id_its_label_or_its_file(files):
    header = "#pgs_id=PGS000001\n#license=CC BY-NC\n#variants_number=3\n"
    named = files.write("a.txt", header + CLEAN)
    labelled = files.write("b.txt", CLEAN.replace("effect_weight", "effect_weight_LDL"))
    plain = files.write("my.score.txt", CLEAN)
    done = files.cairs("score", "-w", named, "-w", labelled, "-w", plain, files.vcf(PEOPLE))
    assert done.stdout.split()[1:10:3] == ["PGS000001", "LDL", "my"]
    assert "licence: CC BY-NC" in done.stderr
    assert "says 3 variants, but there are 2 rows" in done.stderr
    assert "two scores are named my" in files.refusal(plain, "-w", plain, files.vcf(PEOPLE))


def catalog_rows(path):
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
        return list(csv.DictReader((x for x in lines if x[0] != "#"), delimiter="\t"))


def expected_term(row):
    """What a row adds for a heterozygote and for a homozygote."""
    if row.get("dosage_1_weight"):
        return float(row["dosage_1_weight"]), float(row["dosage_2_weight"])
    weight = float(row["effect_weight"])
    if row.get("is_dominant", "").lower() == "true":
        return weight, weight
    return (0, weight) if row.get("is_recessive", "").lower() == "true" else (weight, 2 * weight)


def as_record(row, index):
    """A record that has the row's alleles, or None for a row that no record could match."""
    harmonised = "hm_pos" in row
    chromosome = row.get("hm_chr" if harmonised else "chr_name")
    position = row.get("hm_pos" if harmonised else "chr_position")
    rsid = row.get("rsID") or row.get("rsid") or "."
    if not harmonised and not position and rsid.startswith("rs"):
        chromosome, position = "1", index + 1
    effect = row["effect_allele"]
    other = row.get("other_allele") or row.get("reference_allele") or row.get("hm_inferOtherAllele")
    other = (other or {"A": "G", "G": "A", "C": "T"}.get(effect, "C")).split("/")[0]
    composite = "true" in (row.get(f"is_{x}", "").lower() for x in ("haplotype", "diplotype"))
    if not position or composite or set(effect + other) - set("ACGT") or len(chromosome) > 2:
        return None
    return chromosome, int(position), other, effect, rsid


def test_every_published_scoring_file_gives_its_own_sum(files, data):
    paths = [*data.glob("conformance/scoring-files/v*/*"), *data.glob("scores/PGS??????[._]*")]
    paths = [path for path in paths if "chr20" not in path.name]
    assert len(paths) == 22
    for path in paths:
        rows = catalog_rows(path)
        records = [as_record(row, index) for index, row in enumerate(rows)]
        places = [record[:2] for record in records if record]
        crowded = {
            place for place, after in zip(sorted(places), sorted(places)[1:]) if place == after
        }
        usable = [(x, row) for x, row in zip(records, rows) if x and x[:2] not in crowded]
        lines = [f"{c} {p} {ref} {alt} 0/1 1/1 ID={rsid}" for (c, p, ref, alt, rsid), _ in usable]
        lines = [line + " 0/0" * 9 for line in lines or ["1 1 A C 0/0 0/0"]]
        report = files.folder / "report.tsv"
        options = ["--ambiguous", "forward", "--min-coverage", 0, "--match-report", report]
        found = files.rows(path, *options, files.vcf(lines), status=0 if usable else 1)
        outcomes = read_table(report)
        assert len(outcomes) == len(rows), path.name
        assert sum(row["outcome"].startswith("matched") for row in outcomes) == len(usable), (
            path.name
        )
        fill = sum(
            2 * float(row["effect_weight"]) * float(row.get("allelefrequency_effect") or 0)
            for x, row in zip(records, rows)
            if not x or x[:2] in crowded
        )
        for person in range(2 if usable else 0):
            expected = math.fsum(expected_term(row)[person] for _, row in usable) + fill
            assert float(list(found[person].values())[1]) == pytest.approx(expected, abs=1e-8), (
                path.name
            )


def read_genomes(path):
    """Each record's identifier and ALT copies by place and alleles; a haploid call counts twice."""
    with gzip.open(path, "rt") as lines:
        rows = [line.split() for line in lines if not line.startswith("##")]
    copies = {"0": 0, "1": 2} | {f"{a}{s}{b}": a + b for a in (0, 1) for b in (0, 1) for s in "|/"}
    records = {(r[0], r[1], r[3], r[4]): [copies.get(call) for call in r[9:]] for r in rows[1:]}
    return rows[0][9:], records


def test_real_genomes_equal_a_separate_calculation_and_plink2(files, data):
    vcf = data / "genomes/pgs586_3202/PGS000586_GRCh38.vcf.gz"
    weights = data / "scores/PGS000586_hmPOS_GRCh38.txt.gz"
    people, records = read_genomes(vcf)
    expected = [0.0] * len(people)
    matched = 0
    peer_rows = ""
    for row in catalog_rows(weights):
        place, effect, other = (
            (row["hm_chr"], row["hm_pos"]),
            row["effect_allele"],
            row["other_allele"],
        )
        weight = float(row["effect_weight"])
        if (*place, other, effect) in records:
            key = (*place, other, effect)
            copies = records[key]
        elif (*place, effect, other) in records:
            key = (*place, effect, other)
            # A third base at a split site is no copy of the reference; plink2 needs a row for it.
            thirds = [(*place, effect, base) for base in "ACGT" if base != other]
            thirds = [third for third in thirds if third in records and len(effect + other) == 2]
            copies = [2 - sum(alts) for alts in zip(*(records[k] for k in [key, *thirds]))]
            peer_rows += "".join(f"{':'.join(third)} {third[3]} {-weight}\n" for third in thirds)
        else:
            continue
        expected = [total + weight * count for total, count in zip(expected, copies)]
        peer_rows += f"{':'.join(key)} {effect} {weight}\n"
        matched += 1
    assert matched == 985
    ours = files.rows(weights, vcf)
    assert [row["sample_id"] for row in ours] == people
    assert [float(row["PGS000586"]) for row in ours] == pytest.approx(expected, abs=1e-9)
    assert {row["PGS000586_status"] for row in ours} == {"partial"}
    assert files.rows(weights, vcf.with_name("PGS000586_GRCh38.bgen")) == ours

    command = [
        "plink2",
        "--vcf",
        vcf,
        "--set-all-var-ids",
        "@:#:$r:$a",
        "--out",
        files.folder / "peer",
    ]
    command += ["--new-id-max-allele-len", "999", "--score", files.write("rows", peer_rows)]
    subprocess.run([*command, "cols=scoresums"], check=True, capture_output=True)
    theirs = [float(row["SCORE1_SUM"]) for row in read_table(files.folder / "peer.sscore")]
    assert [float(row["PGS000586"]) for row in ours] == pytest.approx(theirs, rel=1e-5, abs=1e-5)


def test_two_scores_in_one_file_on_real_genomes(files, data):
    vcf = data / "genomes/chr20/eur300.vcf.gz"
    weights = data / "scores/PGS000018_PGS000027_chr20.txt.gz"
    report = files.folder / "report.tsv"
    options = ["--min-coverage", 0, "--ambiguous", "forward", "--match-report", report]
    first = files.rows(weights, *options, vcf)[0]
    with gzip.open(vcf, "rt") as lines:
        rows = [line.split("\t", 10) for line in lines if line[0] != "#"]
    copies = {(r[1], r[4], r[3]): r[9].count("1") for r in rows}
    copies |= {(position, ref, alt): 2 - x for (position, alt, ref), x in copies.items()}
    published = catalog_rows(weights)
    for score in ("PGS000018", "PGS000027"):
        keys = [(r["chr_position"], r["effect_allele"], r["other_allele"]) for r in published]
        terms = [
            float(r[score]) * copies[k] for r, k in zip(published, keys) if r[score] and k in copies
        ]
        assert float(first[score]) == pytest.approx(math.fsum(terms), abs=1e-9)
        assert score != "PGS000018" or len(terms) == 2334


@pytest.mark.parametrize(
    ("kind", "weight", "warns"),
    [("OR", 1.2, True), ("Hazard Ratio", 1.2, True), ("OR", -0.2, False), ("log(OR)", 0.2, False)],
)
def test_weights_that_are_said_to_be_ratios_are_pointed_out(files, kind, weight, warns):
    weights = files.weights([f"1 5 G A {weight}"], header=f"#weight_type={kind}\n")
    assert files.sums(weights, files.vcf(["1 5 A G 0/1"])) == pytest.approx([weight])
    assert ("weights are ratios" in files.summary) == warns
