"""Python and R beside the same calls from C, and a run on Dask. Start-up is not counted."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import cohorts
from harness import BUILD, Bench, Timing, agree, case, dataset, program

HERE = Path(__file__).parent
CALLERS = {"Python": [sys.executable, HERE / "calls.py"], "R": ["Rscript", HERE / "calls.R"]}
WITHIN_TEN_PERCENT = round(1 / 1.1, 2)
PATIENT_CALLS = 5000
os.environ.update(PYTHONPATH=str(BUILD / "python"), R_LIBS=str(BUILD / "r"))


def best(bench: Bench, name: str, command: list[object]) -> Timing:
    """The least time that a program reports for its own work."""
    once = replace(bench, repeats=1)
    runs = [once.ours(command).inner() for _ in range(bench.repeats)]
    return replace(min(runs, key=lambda timing: timing.seconds), name=name)


def answer(timing: Timing) -> float:
    return float.fromhex(timing.output.split()[1])


def compare(bench: Bench, label: str, job: list[object], target: float | None) -> None:
    native = best(bench, "C", [program("calls"), *job])
    for language, caller in CALLERS.items():
        ours = best(bench, language, [*caller, *job])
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


@case("bindings-patient")
def one_patient(bench: Bench) -> None:
    compare(bench, f"{PATIENT_CALLS} single patients", ["patient", PATIENT_CALLS], None)


@case("dask")
def cluster(bench: Bench) -> None:
    variants = 8000
    settings = ["bed", "biobank", "people=500000", f"variants={variants}"]
    bed = dataset("biobank.bed", [cohorts.SIMULATE, *settings])
    weights = cohorts.weights("biobank", variants)
    single = best(bench, "one thread of C", [program("calls"), "score", bed, weights, 1])
    for workers in sorted({1, bench.threads}):
        ours = best(bench, "Dask", [*CALLERS["Python"], "dask", bed, weights, workers])
        agree("Dask", answer(ours), answer(single), 0)
        bench.report(f"Dask, 500,000 people, {workers} workers", ours, single, None)
