"""Scoring, as a whole process, beside the faster of plink2 and plink1.9."""

from dataclasses import dataclass
from pathlib import Path

import cohorts
import numpy as np
from harness import CAIRS, Bench, Timing, agree, case, fastest, program
from numpy.typing import NDArray

MOST_MEGABYTES = 256
TOLERANCE = 1e-3  # in SDs; PLINK prints six digits and keeps 14 fractional bits of a dosage


@dataclass
class Workload:
    """One genotype file and one scoring file, and how each PLINK is told to read them."""

    key: str
    genotypes: Path
    weights: Path
    plink2: list[object]
    plink1: list[object] | None = None
    scores: int = 1
    modifiers: tuple[str, ...] = ()
    our_weights: tuple[Path, ...] = ()  # where they are not the one file that has the twin


def read_columns(path: Path, wanted: slice) -> NDArray[np.float64]:
    """Read some columns of a table with one header line."""
    rows = path.read_text().replace("NA", "nan").splitlines()[1:]
    return np.array([row.split()[wanted] for row in rows], dtype=float)


def time_peers(bench: Bench, work: Workload) -> Timing | None:
    """Run each PLINK that can do the work."""
    score = ["--score", work.weights.with_suffix(".plink"), 1, 2, "header", *work.modifiers]
    common = ["--threads", bench.threads, "--out", work.key]
    columns = ["cols=scoresums", "--score-col-nums", f"3-{2 + work.scores}".removesuffix("-3")]
    second = bench.peer("plink2", work.key, ["plink2", *work.plink2, *score, *columns, *common])
    if work.plink1 is None:
        return second
    command = ["plink1.9", *work.plink1, *score[:4], 3, "header", "sum", *common]
    return fastest(second, bench.peer("plink1.9", f"{work.key}-plink1", command))


def compare(bench: Bench, label: str, work: Workload, target: float, *options: str) -> None:
    """Time both sides, check our sums against plink2's and print the row."""
    peer = time_peers(bench, work)
    output = bench.scratch / "scores.tsv"
    settings = ["--threads", bench.threads, "-o", output, *options]
    weights = [word for path in work.our_weights or [work.weights] for word in ("-w", path)]
    ours = bench.ours([CAIRS, "score", *weights, *settings, work.genotypes])
    answers = bench.peers / f"{work.key}.sscore"
    if answers.exists():
        theirs = read_columns(answers, slice(-work.scores, None))
        scale = theirs.std(axis=0) if len(theirs) > 1 else np.abs(theirs)
        agree(
            label,
            read_columns(output, slice(1, 1 + 3 * work.scores, 3)) / scale,
            theirs / scale,
            TOLERANCE,
        )
    note = ""
    if work.genotypes.suffix in {".gz", ".bcf", ".bgen"} and "gzip" not in work.key:
        alone = bench.ours([program("inflate"), work.genotypes, bench.threads])
        note = f"inflating alone takes {alone.seconds:.2f} s"
    bench.report(label, ours, peer, target, MOST_MEGABYTES if target > 2 else None, note)


def compare_kernels(bench: Bench, label: str, work: Workload, target: float) -> None:
    """Hard calls also have half the target on the AVX2 kernels, where the processor has them."""
    compare(bench, label, work, target)
    processor = Path("/proc/cpuinfo")
    if processor.exists() and "avx2" in processor.read_text():
        compare(bench, f"{label}, AVX2", work, target / 2, "--kernel", "avx2")


def bed_source(bed: Path) -> list[object]:
    """How PLINK reads a bed set."""
    return ["--bed", bed, "--bim", bed.with_suffix(".bim"), "--fam", bed.with_suffix(".fam")]


def bed_workload(scores: int) -> Workload:
    """The hard calls as bed. plink1.9 takes one score at a time."""
    bed = cohorts.called_bed()
    weights = cohorts.weights(f"called{scores}", 100_000, scores)
    source = bed_source(bed)
    return Workload(f"bed{scores}", bed, weights, source, source if scores == 1 else None, scores)


def pgen_source(pgen: Path) -> list[object]:
    """How plink2 reads a pgen set."""
    return [
        "--pgen",
        pgen,
        "--pvar",
        pgen.with_suffix(".pvar"),
        "--psam",
        pgen.with_suffix(".psam"),
    ]


def imputed_workload(genotypes: Path, source: list[object]) -> Workload:
    """The imputed cohort in one of its formats."""
    key = genotypes.name.replace(".", "-")
    return Workload(key, genotypes, cohorts.weights("imputed1", 50_000), source)


def person_workload() -> Workload:
    """One person's whole genome."""
    vcf = cohorts.person_vcf()
    weights = cohorts.weights("person1", 5_000_000, step=4)
    source: list[object] = ["--vcf", vcf]
    return Workload("person", vcf, weights, source, source, modifiers=("no-mean-imputation",))


@case("score-bed")
def score_bed(bench: Bench) -> None:
    """bed, one score."""
    compare_kernels(bench, "bed 50,000 x 100,000", bed_workload(1), 30)


@case("score-bed32")
def score_bed32(bench: Bench) -> None:
    """bed, 32 scores."""
    compare_kernels(bench, "bed, 32 scores", bed_workload(32), 6)


@case("score-pgen")
def score_pgen(bench: Bench) -> None:
    """pgen hard calls."""
    pgen = cohorts.called_pgen()
    work = Workload("pgen", pgen, cohorts.weights("called1", 100_000), pgen_source(pgen))
    compare_kernels(bench, "pgen 50,000 x 100,000", work, 25)


@case("score-dosages")
def score_dosages(bench: Bench) -> None:
    """pgen dosages."""
    pgen = cohorts.imputed_pgen()
    compare(bench, "pgen dosages 10,000 x 50,000", imputed_workload(pgen, pgen_source(pgen)), 10)


@case("score-bgen")
def score_bgen(bench: Bench) -> None:
    """BGEN 1.2."""
    bgen = cohorts.imputed_bgen()
    compare(bench, "BGEN 1.2, 8 bits", imputed_workload(bgen, ["--bgen", bgen, "ref-first"]), 4.5)


@case("score-vcf")
def score_vcf(bench: Bench) -> None:
    """Bgzipped VCF."""
    vcf = cohorts.imputed_vcf()
    compare(bench, "bgzipped VCF, GT:DS", imputed_workload(vcf, ["--vcf", vcf, "dosage=DS"]), 10)


@case("score-bcf")
def score_bcf(bench: Bench) -> None:
    """BCF."""
    bcf = cohorts.imputed_bcf()
    compare(bench, "BCF", imputed_workload(bcf, ["--bcf", bcf, "dosage=DS"]), 12)


@case("score-person")
def score_person(bench: Bench) -> None:
    """One person and a large score."""
    compare(bench, "one person, 1.25M weights", person_workload(), 10)
