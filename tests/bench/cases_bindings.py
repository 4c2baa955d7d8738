"""Python and R beside the same calls from C, and a run on Dask. Start-up is not counted."""

import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import cases_risk
import cohorts
from harness import BUILD, CAIRS, Bench, Timing, agree, case, dataset, program

HERE = Path(__file__).parent
CALLERS = {"Python": [sys.executable, HERE / "calls.py"], "R": ["Rscript", HERE / "calls.R"]}
WITHIN_TEN_PERCENT = round(1 / 1.1, 2)
PATIENT_CALLS = 5000
BIOBANK = 500_000
os.environ.update(PYTHONPATH=str(BUILD / "python"), R_LIBS=str(BUILD / "r"))


def best(bench: Bench, name: str, command: list[object]) -> Timing:
    """The least time that a program reports for its own work."""
    once = replace(bench, repeats=1)
    runs = [once.ours(command).inner() for _ in range(bench.repeats)]
    return replace(min(runs, key=lambda timing: timing.seconds), name=name)


def answer(timing: Timing) -> float:
    return float.fromhex(timing.output.split()[1])


def compare(bench: Bench, label: str, job: list[object], target: float | None) -> None:
    """The languages take turns, so that a slow spell of the machine falls on all of them."""
    callers = {"C": [program("calls")], **CALLERS}
    rounds = [
        [best(replace(bench, repeats=1), name, [*words, *job]) for name, words in callers.items()]
        for _ in range(bench.repeats)
    ]
    native, *others = (min(runs, key=lambda timing: timing.seconds) for runs in zip(*rounds))
    for ours in others:
        language = ours.name
        agree(f"{language}, {label}", answer(ours), answer(native), 0)
        costs = (f"{t.name} {t.seconds / PATIENT_CALLS * 1e6:.0f} us" for t in (ours, native))
        note = "a call: " + ", ".join(costs) if job[0] == "patient" else ""
        bench.report(f"{language}, {label}", ours, native, target, note=note)


@case("bindings-score")
def scores(bench: Bench) -> None:
    for count in (1, 32):
        weights = cohorts.weights(f"called{count}", 100_000, count)
        job = ["score", cohorts.called_bed(), weights, bench.threads]
        compare(bench, f"bed, {count} score{'s' * (count > 1)}", job, WITHIN_TEN_PERCENT)
    job = ["cohort", dataset("patients.tsv", cases_risk.simulate), bench.threads]
    compare(bench, "1,000,000 patients", job, WITHIN_TEN_PERCENT)


@case("bindings-patient")
def one_patient(bench: Bench) -> None:
    compare(bench, f"{PATIENT_CALLS} single patients", ["patient", PATIENT_CALLS], None)


def biobank_bgen(variants: int) -> Path:
    settings = f"people={BIOBANK} variants={variants} fractional=0.167"
    draw = f"{shlex.quote(str(cohorts.SIMULATE))} vcf {settings} | bgzip -l 1 -@2 > biobank.vcf.gz"
    source = ["--vcf", dataset("biobank.vcf.gz", draw), "dosage=DS"]
    export = ["--export", "bgen-1.2", "bits=8", "ref-first", "id-paste=iid"]
    return dataset("biobank-imputed.bgen", ["plink2", *source, *export, "--out", "biobank-imputed"])


def cost_of_a_variant(bench: Bench, label: str, genotypes: Path, variants: int) -> Timing:
    """Scoring every variant and then every tenth separates their cost from the fixed cost."""
    whole, tenth = (
        best(bench, "one thread of C", [program("calls"), "score", genotypes, weights, 1])
        for weights in (biobank_weights(variants, 1), biobank_weights(variants, 10))
    )
    each = (whole.seconds - tenth.seconds) / (0.9 * variants)
    note = (
        f"{whole.seconds - each * variants:.2f} s fixed, {each * 1e6:.0f} us a variant; "
        f"projected to 1.3M variants: {each * 1.3e6 / 60:.1f} core-minutes"
    )
    bench.report(f"{label}, 500,000 x {variants:,}", whole, None, None, note=note)
    return whole


def biobank_weights(variants: int, step: int) -> Path:
    return cohorts.weights(f"biobank{variants}-{step}", variants, step=step)


def pieces_and_merge(bench: Bench, genotypes: Path, weights: Path, expected: Timing) -> None:
    once = replace(bench, repeats=1)
    for count in (2, 22):
        pieces = [bench.scratch / f"{number}.piece" for number in range(1, count + 1)]
        words = [CAIRS, "score", "-w", weights, genotypes, "--threads", 1, "--piece-share"]
        jobs = [
            once.ours([*words, "--piece", f"{number}/{count}", "--save-piece", piece])
            for number, piece in enumerate(pieces, 1)
        ]
        total, size = sum(job.seconds for job in jobs), pieces[0].stat().st_size
        note = f"{total:.2f} s in all; {size / 1e6:.0f} MB a piece"
        bench.report(
            f"slowest of {count} pieces",
            max(jobs, key=lambda job: job.seconds),
            None,
            None,
            note=note,
        )
        output = bench.scratch / "merged.tsv"
        merge = bench.ours([CAIRS, "merge", "-w", weights, "--threads", 1, "-o", output, *pieces])
        agree("merge", float(output.read_text().split("\n", 2)[1].split()[1]), answer(expected), 0)
        bench.report(f"merging and writing {count} pieces", merge, None, None)


@case("dask")
def cluster(bench: Bench) -> None:
    """Half a million people: a variant's cost, a piece's, a merge's, and what workers give."""
    settings = ["bed", "biobank", f"people={BIOBANK}", "variants=8000"]
    cost_of_a_variant(bench, "bed", dataset("biobank.bed", [cohorts.SIMULATE, *settings]), 8000)
    genotypes, weights = biobank_bgen(1000), biobank_weights(1000, 1)
    single = cost_of_a_variant(bench, "BGEN", genotypes, 1000)
    pieces_and_merge(bench, genotypes, weights, single)
    for workers in sorted({1, bench.threads}):
        ours = best(bench, "Dask", [*CALLERS["Python"], "dask", genotypes, weights, workers])
        agree("Dask", answer(ours), answer(single), 0)
        note = "the merge included; the peak is the caller's"
        bench.report(f"Dask, BGEN, {workers} workers", ours, single, None, note=note)
