"""VCF files of other shapes than the speed table's, and what an index saves."""

import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

import cohorts
from cases_score import Workload, compare
from harness import CAIRS, Bench, BenchError, case, dataset

SIMULATE = shlex.quote(str(cohorts.SIMULATE))
VARIANTS = 10_000
COHORT = f"people=2000 variants={VARIANTS}"

# These give simulated calls the other columns that a variant caller writes.
LONG_FORMAT = r"""awk -F'\t' -v OFS='\t' '/^#/ {print; next} {
    printf "%s\t%s\t%s\t%s\t%s\t.\tPASS\t.\tGT:AD:DP:GQ:PL", $1, $2, $3, $4, $5
    for (i = 10; i <= NF; i++) {
        d = 20 + int(20 * rand()); printf "\t%s:%d,0:%d:%d:0,%d,%d", $i, d, d, 2 * d, 2 * d, 30 * d
    }
    print ""}'"""
LONG_INFO = r"""awk -F'\t' -v OFS='\t' '!/^#/ {
    $8 = "AN=2"; for (i = 0; i < 30; i++) $8 = $8 ";NOTE" i "=" int(100 * rand())} {print}'"""

# A process's counts of reading include those of the children that it has waited for.
COUNT_READS = """
import subprocess, sys
def counts():
    return [int(line.split()[1]) for line in open("/proc/self/io")][0:3:2]
before = counts()
subprocess.run(sys.argv[1:], capture_output=True)
print(*(new - old for new, old in zip(counts(), before)))
"""


def compare_shape(bench: Bench, label: str, name: str, pipeline: str, variants: int) -> None:
    """Score a VCF that `pipeline` makes from the simulator's settings."""
    vcf = dataset(name, f"{SIMULATE} vcf {pipeline} > {name}")
    weights = cohorts.weights(f"text{variants}", variants)
    modifiers = ("no-mean-imputation",) if "people=1 " in pipeline else ()
    work = Workload(name.replace(".", "-"), vcf, weights, ["--vcf", vcf], modifiers=modifiers)
    compare(bench, label, work, 1, "--min-coverage", "0")


@case("text-shapes")
def text_shapes(bench: Bench) -> None:
    """Hard calls, long columns and very many people."""
    compare_shape(bench, "VCF, GT, 2,000 x 10,000", "gt.vcf.gz", f"{COHORT} | bgzip", VARIANTS)
    long_format = f"{COHORT} | {LONG_FORMAT} | bgzip"
    compare_shape(bench, "VCF, GT:AD:DP:GQ:PL", "format.vcf.gz", long_format, VARIANTS)
    long_info = f"people=1 variants=500000 missing=0 | {LONG_INFO} | bgzip"
    compare_shape(bench, "VCF, one person, long INFO", "info.vcf.gz", long_info, 500_000)
    wide = "people=500000 variants=200 | bgzip"
    compare_shape(bench, "VCF, 500,000 x 200", "wide.vcf.gz", wide, 200)
    compare_shape(bench, "VCF, GT, plain gzip", "gt.vcf.gzip", f"{COHORT} | gzip", VARIANTS)


@case("text-small")
def text_small(bench: Bench) -> None:
    """The whole command on one patient's 300 sites, which is mostly its fixed cost."""
    vcf = cohorts.compressed_vcf("small.vcf.gz", "people=1 variants=300 missing=0")
    command = [str(CAIRS), "score", "-w", str(cohorts.weights("text300", 300)), str(vcf)]
    seconds = []
    for _ in range(20 * bench.repeats):
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        seconds.append(time.perf_counter() - start)
    print(f"one patient, 300 sites: {1000 * statistics.median(seconds):.1f} ms", flush=True)


def count_reads(bench: Bench, genotypes: Path, *arguments: object) -> str:
    """Run the command, and say how much it read."""
    output = bench.scratch / f"{genotypes.name}.tsv"
    command = [sys.executable, "-c", COUNT_READS, CAIRS, *arguments, "-o", output, genotypes]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    size, reads = map(int, done.stdout.split())
    return f"{size / 1e6:.1f} MB in {reads} reads"


@case("text-index")
def text_index(bench: Bench) -> None:
    """Bytes and reads for a small score and for the built-in model, with and without an index."""
    if not Path("/proc/self/io").exists():
        print("text-index is skipped: this system does not count a process's reads")
        return
    weights = cohorts.weights("text-sparse", 50_000, step=170)
    for plain, ending in [(cohorts.imputed_vcf(), "tbi"), (cohorts.imputed_bcf(), "csi")]:
        name = f"indexed-{plain.name}"
        link = f"ln {shlex.quote(str(plain))} {name} && bcftools index --{ending} {name}"
        indexed = dataset(name, link)
        for genotypes in [plain, indexed]:
            small = count_reads(bench, genotypes, "score", "-w", weights)
            print(f"{genotypes.name}, 295 sites: {small}", flush=True)
        results = {(bench.scratch / f"{path.name}.tsv").read_text() for path in [plain, indexed]}
        if len(results) != 1:
            raise BenchError(f"the index of {name} changes the result")
        patients = bench.scratch / "patients.tsv"
        patients.write_text(
            "sample_id,age,sex,race,total_cholesterol,hdl_cholesterol,systolic_bp,bp_treated,"
            "smoker,diabetes,prior_ascvd\nsim0,55,male,white,213,50,120,no,no,no,no\n"
        )
        model = count_reads(bench, indexed, "risk", "-m", "cad", "-p", patients)
        print(f"{name}, the cad model: {model}", flush=True)
