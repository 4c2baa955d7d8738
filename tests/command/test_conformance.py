"""Other projects' test files give their documented contents through the command."""

import gzip
import io
import itertools
import subprocess

import numpy as np
import pytest
from scoring import tabbed

NAN = float("nan")


def dosages(files, genotypes, sites):
    """A row for each (chromosome, position, counted, other): each is a score of its own."""
    titles = " ".join(f"effect_weight_v{i}" for i in range(len(sites)))
    rows = [
        " ".join([*map(str, site), *["_"] * i, "1", *["_"] * (len(sites) - i - 1)])
        for i, site in enumerate(sites)
    ]
    weights = files.weights(rows, f"chr pos effect_allele other_allele {titles}")
    text = files.cairs("score", "-q", "-w", weights, "--ambiguous", "forward", genotypes).stdout
    columns = range(1, 3 * len(sites), 3)
    table = io.StringIO(text.replace("\tNA", "\tnan"))
    return np.loadtxt(table, delimiter="\t", skiprows=1, usecols=columns, ndmin=2).T


def read_lines(path):
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
        return [line.split() for line in lines if line[0] != "#"]


def copies_of(call, field, allele):
    genotype, *others = call.split(":")
    if field.endswith("DS") and others and "." not in others[0].split(","):
        return sum(map(float, others[0].split(",")))
    alleles = genotype.replace("|", "/").split("/")
    return NAN if "." in alleles else 2 * alleles.count(str(allele)) / len(alleles)


def read_vcf(path, most=1000):
    """The copies of each record's first and last ALT, for some `most` records."""
    records = read_lines(path)
    found = {}
    for record in records[:: -(len(records) // most + 1)]:
        alternates = record[4].split(",")
        for allele in {1, len(alternates)}:
            site = (record[0], record[1], alternates[allele - 1], record[3])
            row = np.array([copies_of(call, record[8], allele) for call in record[9:]])
            found[site] = np.where(found.get(site, row) == row, row, NAN)
    return list(found), np.array(list(found.values()))


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("v11", 3e-5),
        ("32bits", 3.1e-5),
        ("16bits", 3.4e-5),
        ("16bits.zstd", 3.4e-5),
        ("11bits", 3.5e-4),
        ("8bits", 2.6e-3),
        ("3bits", 0.094),
        ("1bits", 0.5),
    ],
)
def test_bgen_examples_equal_their_gen_file(files, data, name, error):
    """`error` is a probability's largest, and a dosage is twice one plus another. Those of
    v1.1 do not quite add up to 1, and are scaled."""
    records = read_lines(data / "conformance/bgen/example.gen")
    positions = [record[3] for record in records]
    records = [record for record in records if positions.count(record[3]) == 1][::3]
    chances = np.array([record[6:] for record in records], float).reshape(len(records), 500, 3)
    expected = np.where(chances.any(axis=2), chances @ [2, 1, 0], NAN)
    sites = [(record[0], *record[3:6]) for record in records]
    found = dosages(files, data / f"conformance/bgen/example.{name}.bgen", sites)
    assert np.isnan(expected).any()
    np.testing.assert_allclose(found, expected, rtol=0, atol=3 * error)


def test_complex_bgen_files_equal_their_vcf(files, data):
    """Any ploidy is scaled to two copies. Two records at position 7 disagree in some people."""
    folder = data / "conformance/bgen"
    sites, expected = read_vcf(folder / "complex.vcf")
    expected[sites.index(("01", "7", "GTT", "A"))] = [0, NAN, 0, NAN]
    paths = list(folder.glob("complex*.bgen"))
    assert len(paths) == 33
    for path in paths:
        np.testing.assert_allclose(dosages(files, path, sites), expected, atol=1e-5, err_msg=path)


def test_phased_bgen_equals_its_haplotypes(files, data):
    records = read_lines(data / "conformance/bgen/haplotypes.haps")
    sites = [(record[0], record[3], record[5], record[4]) for record in records]
    expected = np.array([record[6:] for record in records], int).reshape(4, 4, 2).sum(axis=2)
    found = dosages(files, data / "conformance/bgen/haplotypes.bgen", sites)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("name", "vcf", "error"),
    [
        *((f"hard_n{n}.pgen", f"hard_n{n}", 0) for n in (1, 255, 256, 257, 1500)),
        *((name, "biallelic", 0) for name in ("biallelic.bed", "fixed2.pgen", "someref.pgen")),
        ("twoblocks.pgen", "twoblocks", 0),
        ("wide_n65536.pgen", "wide_n65536", 0),
        *((f"{name}.pgen", name, 4e-5) for name in ("dosage", "dosage_unphased", "hds")),
        ("dosage_v11.bgen", "dosage", 2e-4),
        ("dosage_v12_b8.bgen", "dosage", 4e-3),
        ("dosage_v12_b16_reffirst.bgen", "dosage", 2e-4),
        ("dosage_v13_b13.bgen", "dosage", 2e-4),
        ("dosage_unphased_v13_b8.bgen", "dosage_unphased", 4e-3),
    ],
)
def test_what_plink2_wrote_equals_its_vcf(files, data, name, vcf, error):
    folder = data / "conformance/plink2-written"
    sites, expected = read_vcf(folder / f"{vcf}.vcf.gz", most=90)
    np.testing.assert_allclose(dosages(files, folder / name, sites), expected, rtol=0, atol=error)
    found = dosages(files, folder / f"{vcf}.vcf.gz", sites)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["mode03", "mode04", "mode20", "type40"])
def test_rare_pgen_modes_equal_plink2s_reading(files, data, name):
    stem = data / "conformance/plink2-written" / name
    records = read_lines(stem.with_suffix(".traw"))[1:]
    expected = [[NAN if cell == "NA" else float(cell) for cell in row[6:]] for row in records]
    found = dosages(files, stem.with_suffix(".pgen"), [(row[0], *row[3:6]) for row in records])
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def test_consumer_files_give_their_genotypes(files, data):
    folder = data / "conformance/consumer"
    alleles = ["A G", "T C", "G T", "A T", "A G", "G C", "T C", "T A"]
    sites = [(1, 101 + i, *pair.split()) for i, pair in enumerate(alleles)]
    paths = [path for path in folder.iterdir() if path.stem not in {"LICENSE", "ancestry_mt"}]
    assert len(paths) == 9
    for path in paths:
        np.testing.assert_array_equal(dosages(files, path, sites).T, [[2, 0, 2, 0, NAN, 1, 1, 1]])
    sites = [("MT", 101, "A", "G"), ("MT", 102, "A", "G"), ("MT", 103, "C", "G")]
    np.testing.assert_array_equal(
        dosages(files, folder / "ancestry_mt.txt", sites).T, [[2, NAN, 1]]
    )


def test_the_vcf_specifications_files_are_accepted(files, data):
    """Each is scored at the places of its records. One without people is refused for just that."""
    paths = list(data.glob("conformance/vcf/*/*.vcf"))
    assert len(paths) == 51
    for path in paths:
        with path.open() as lines:
            titles = next(line for line in lines if line.startswith("#CHROM")).split()
        rows = [f"{row[0]} {row[1]} {row[3]} _ 1" for row in read_lines(path) if row]
        done = files.cairs("score", "-w", files.weights(["1 1 A G 1", *rows]), path, status=None)
        if len(titles) > 9:
            assert [line.split()[0] for line in done.stdout.splitlines()[1:]] == titles[9:], path
        else:
            assert "holds no samples" in done.stderr, path


def test_pgs_calcs_cohort(files, data):
    """Three rows are used and one is not. The split records at 63244 both take copies from A.
    Where together they take over two the call is missing, and has the others' mean."""
    folder = data / "conformance/pgs-calc"
    records = read_lines(folder / "small.vcf")
    alt = np.array([[float(call.split(":")[1]) for call in row[9:]] for row in records])
    left = 2 - alt[2] - alt[3]
    left[left < 0] = left[left >= 0].mean()
    expected = alt[0] + (2 - alt[1]) + left
    found = files.sums(folder / "chr20.scores.csv", folder / "small.vcf", score="chr20")
    assert len(found) == 51
    assert files.outcomes == ["absent", *["matched"] * 3]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_real_score_with_no_other_allele_on_real_genomes(files, data):
    bcf, weights = data / "genomes/cgi433/cgi433.bcf", data / "scores/PGS000012_hmPOS_GRCh37.txt.gz"
    with gzip.open(weights, "rt") as lines:
        titles, *rows = (line.rstrip("\n").split("\t") for line in lines if line[0] != "#")
    rows = {(r["hm_chr"], r["hm_pos"]): r for r in (dict(zip(titles, row)) for row in rows)}
    query = ["bcftools", "query", "-s", "HG01926", "-f", r"%CHROM %POS %REF %ALT [%TGT]\n", bcf]
    calls = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    terms = {}
    for *place, ref, alt, call in map(str.split, calls):
        row = rows.get(tuple(place))
        if row and row["effect_allele"] in (ref, alt) and "." not in call:
            terms[tuple(place)] = float(row["effect_weight"]) * call.count(row["effect_allele"])
    explained = files.rows(weights, "--min-coverage", 0, "--explain", "HG01926", bcf)
    found = {
        (row["chromosome"], row["position"]): float(row["contribution"])
        for row in explained
        if row["dosage_from"] == "call"
    }
    assert len(found) > 800
    assert found == pytest.approx(terms)


@pytest.mark.parametrize("name", ["NA12878.truth.grch37.chr20.vcf.gz", "corpas30x_chr20.vcf.gz"])
def test_a_real_variant_only_genome_once_absence_is_stated(files, data, name):
    """Another cohort's records say which allele is the reference."""
    genome = data / "genomes/single" / name
    with gzip.open(data / "genomes/chr20/eur300.vcf.gz", "rt") as lines:
        sites = [line.split("\t", 5)[1:5] for line in lines if line[0] != "#"][::10]
    with gzip.open(genome, "rt") as lines:
        records = (line.split() for line in lines if line[0] != "#")
        records = list(itertools.takewhile(lambda row: int(row[1]) < 4_100_000, records))
    calls = {(row[1], row[3], row[4]): row for row in records}
    spans = [int(row[1]) + i for row in records for i in range(len(row[3]))]
    taken = dict(zip(*np.unique(spans, return_counts=True)))
    rows, expected = [], 0
    for position, _, ref, alt in sites:
        record = calls.get((position, ref, alt))
        is_plain = taken.get(int(position), 0) == bool(record)
        if len(ref + alt) == 2 and is_plain and (not record or record[6] in {".", "PASS"}):
            rows.append(f"20 {position} {ref} {alt} {len(rows) % 7 + 1} {ref}")
            expected += int(rows[-1].split()[4]) * (record[9][:3].count("0") if record else 2)
    columns = "chr pos effect_allele other_allele effect_weight ref"
    weights = files.write("s.txt", tabbed([columns, *rows]))
    options = ["--absent-is-reference", "--min-call-quality", 0]
    assert files.sums(weights, *options, genome) == [expected]
    assert files.outcomes.count("matched") > 300
