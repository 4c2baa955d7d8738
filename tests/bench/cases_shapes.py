"""Scoring inputs of other shapes than the ones that the kernels were tuned on."""

import random
import shlex
from pathlib import Path

import cohorts
from cases_score import Workload, bed_source, compare, pgen_source
from harness import DATA, Bench, case, dataset

TARGET = 2
SIMULATE = shlex.quote(str(cohorts.SIMULATE))
SPARSE_SCORES = 500


def bed(name: str, settings: str) -> Path:
    """Simulate a bed set."""
    return dataset(f"{name}.bed", f"{SIMULATE} bed {name} {settings}")


def score_bed(bench: Bench, label: str, genotypes: Path, weights: Path) -> None:
    """One score on a bed set, beside both PLINKs, with nobody withheld."""
    source = bed_source(genotypes)
    work = Workload(f"{genotypes.stem}-{weights.stem}", genotypes, weights, source, source)
    compare(bench, label, work, TARGET, "--min-coverage", "0")


def score_vcf(bench: Bench, label: str, vcf: Path, weights: Path, *field: str) -> None:
    """One score on a VCF."""
    source: list[object] = ["--vcf", vcf, *field]
    work = Workload(vcf.name.replace(".", "-"), vcf, weights, source, None if field else source)
    compare(bench, label, work, TARGET)


@case("shape-people")
def shape_people(bench: Bench) -> None:
    """Few people with many weights, and the reverse."""
    few = bed("few", "people=50 variants=6000000 missing=0")
    score_bed(bench, "50 people, 6M weights", few, cohorts.weights("huge1", 6_000_000))
    many = bed("many", "people=500000 variants=4000")
    score_bed(bench, "500,000 people, 4,000 weights", many, cohorts.weights("many1", 4000))
    score_bed(bench, "500,000 people, 100 weights", many, cohorts.weights("tiny1", 4000, step=40))


@case("shape-small")
def shape_small(bench: Bench) -> None:
    """A small score on one whole genome."""
    vcf = cohorts.person_vcf()
    weights = cohorts.weights("person-tiny1", 5_000_000, step=50_000)
    source: list[object] = ["--vcf", vcf]
    work = Workload("person-tiny", vcf, weights, source, source, modifiers=("no-mean-imputation",))
    compare(bench, "one person, 100 weights", work, TARGET)


@case("shape-missing")
def shape_missing(bench: Bench) -> None:
    """A fifth of the calls are missing."""
    gappy = bed("gappy", "people=10000 variants=100000 missing=0.2")
    score_bed(bench, "20% missing calls", gappy, cohorts.weights("called1", 100_000))


def write_sparse(folder: Path) -> None:
    """A file of 300 rows for each score, and for plink2 one matrix that is mostly zeros."""
    lines = cohorts.weights("called1", 100_000).read_text().splitlines()
    header, *rows = (line for line in lines if not line.startswith("#"))
    draws = random.Random(1)
    matrix: dict[int, list[str]] = {}
    for score in range(SPARSE_SCORES):
        text = [header]
        for row in sorted(draws.sample(range(len(rows)), 300)):
            weight = f"{draws.gauss(0, 0.05):.5f}"
            text.append(rows[row].rpartition("\t")[0] + "\t" + weight)
            matrix.setdefault(row, ["0"] * SPARSE_SCORES)[score] = weight
        (folder / f"sparse{score}.txt").write_text("\n".join(text) + "\n")
    twin = [["ID", "A1", *(f"s{score}" for score in range(SPARSE_SCORES))]]
    twin += [[*rows[row].split("\t")[:4:3], *matrix[row]] for row in sorted(matrix)]
    (folder / "sparse.plink").write_text("".join("\t".join(row) + "\n" for row in twin))


@case("shape-scores")
def shape_scores(bench: Bench) -> None:
    """Many sparse scores, and many dense ones on dosages."""
    genotypes = bed("middling", "people=10000 variants=100000")
    twin = dataset("sparse.plink", write_sparse)
    files = tuple(DATA / f"sparse{score}.txt" for score in range(SPARSE_SCORES))
    work = Workload(
        "sparse", genotypes, twin, bed_source(genotypes), None, SPARSE_SCORES, (), files
    )
    compare(bench, "500 scores of 300 weights", work, TARGET)
    pgen = cohorts.imputed_pgen()
    weights = cohorts.weights("imputed32", 50_000, 32)
    work = Workload("dosages32", pgen, weights, pgen_source(pgen), None, 32)
    compare(bench, "pgen dosages, 32 scores", work, TARGET)


def shuffled(name: str, source: Path, header_lines: str) -> Path:
    """A text file with the lines after its header in a fixed random order, bgzipped for a VCF."""
    text = f"zcat -f {shlex.quote(str(source))}"
    lines = f"{text} | grep -E '{header_lines}'; {text} | grep -Ev '{header_lines}'"
    pack = "bgzip -@2" if name.endswith(".gz") else "cat"
    return dataset(name, f"{{ {lines} | shuf --random-source=<(yes); }} | {pack} > {name}")


def modest_vcf() -> Path:
    """2,000 people by 50,000 variants, with GT:DS."""
    return cohorts.compressed_vcf("modest.vcf.gz", "people=2000 variants=50000 fractional=0.167")


@case("shape-unsorted")
def shape_unsorted(bench: Bench) -> None:
    """Weights, and then records, in no order."""
    vcf = cohorts.person_vcf()
    weights = cohorts.weights("person1", 5_000_000, step=4)
    mixed = shuffled("person1-unsorted.txt", weights, "^#|^rsID")
    source: list[object] = ["--vcf", vcf]
    work = Workload("person", vcf, weights, source, source, 1, ("no-mean-imputation",), (mixed,))
    compare(bench, "1.25M unsorted weights", work, TARGET)
    packed = dataset("person1.txt.gz", f"gzip -c {shlex.quote(str(weights))} > person1.txt.gz")
    work.our_weights = (packed,)
    compare(bench, "1.25M gzipped weights", work, TARGET)
    # PLINK refuses a file whose chromosomes are mixed, so it is given the sorted one.
    weights = cohorts.weights("imputed1", 50_000)
    source = ["--vcf", modest_vcf(), "dosage=DS"]
    work = Workload("modest", shuffled("unsorted.vcf.gz", modest_vcf(), "^#"), weights, source)
    compare(bench, "unsorted VCF", work, TARGET)


@case("shape-text")
def shape_text(bench: Bench) -> None:
    """Plain gzip, and a sequencing VCF's long fields."""
    weights = cohorts.weights("imputed1", 50_000)
    text = f"zcat {shlex.quote(str(modest_vcf()))}"
    plain = dataset("modest-gzip.vcf.gz", f"{text} | gzip -1 > modest-gzip.vcf.gz")
    score_vcf(bench, "VCF in plain gzip", plain, weights, "dosage=DS")
    lengthen = (
        r"""awk -F '\t' -v OFS='\t' '/^#/ { print; next } { $8 = "CSQ=" sprintf("%02000d", NR);"""
        r""" $9 = "GT:AD:DP:GQ:PL"; for (i = 10; i <= NF; i++) { d = 20 + int(20 * rand());"""
        r""" $i = $i ":" d ",0:" d ":99:0," 3 * d "," 40 * d }; print }'"""
    )
    simulate = f"{SIMULATE} vcf people=500 variants=50000"
    long = dataset("long.vcf.gz", f"{simulate} | {lengthen} | bgzip -@2 > long.vcf.gz")
    score_vcf(bench, "VCF, long INFO and FORMAT", long, weights)
