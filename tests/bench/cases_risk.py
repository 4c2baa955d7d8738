"""Risks for a table of simulated patients, reading and writing included, beside pandas."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import CAIRS, Bench, agree, case, dataset, program

PATIENTS = 1_000_000
COMPARED = ["clinical_risk", "prs_percentile", "integrated_risk"]


def simulate(folder: Path) -> None:
    """Write patients whose values are drawn uniformly over the PCE's ranges."""
    draw = np.random.default_rng(1)
    columns = {
        "sample_id": [f"p{index:07}" for index in range(PATIENTS)],
        "age": draw.integers(40, 80, PATIENTS),
        "sex": draw.choice(["female", "male"], PATIENTS),
        "race": draw.choice(["white", "black"], PATIENTS, p=[0.8, 0.2]),
        "total_cholesterol": draw.integers(130, 321, PATIENTS),
        "hdl_cholesterol": draw.integers(20, 101, PATIENTS),
        "systolic_bp": draw.integers(90, 201, PATIENTS),
        "bp_treated": draw.binomial(1, 0.3, PATIENTS),
        "smoker": draw.binomial(1, 0.15, PATIENTS),
        "diabetes": draw.binomial(1, 0.1, PATIENTS),
        "prior_ascvd": 0,
        "prs_z": draw.normal(size=PATIENTS).round(6),
        "ancestry": draw.choice(["AFR", "AMR", "EAS", "EUR", "SAS"], PATIENTS),
    }
    pd.DataFrame(columns).to_csv(folder / "patients.tsv", sep="\t", index=False)


@case("risk-table")
def risk_table(bench: Bench) -> None:
    """A million patients with a given score."""
    patients = dataset("patients.tsv", simulate)
    script = Path(__file__).with_name("risk_pandas.py")
    peer = bench.peer("pandas", "risks", [sys.executable, script, patients, "risks.tsv"])
    output = bench.scratch / "risks.tsv"
    settings = ["--threads", bench.threads, "-o", output]
    ours = bench.ours([CAIRS, "risk", "-m", "cad", "-p", patients, *settings])
    if peer:
        found, expected = (
            pd.read_csv(path, sep="\t", usecols=COMPARED)[COMPARED]
            for path in (output, bench.peers / "risks.tsv")
        )
        agree("risks", found, expected, 1e-12)
    bench.report("risks of 1,000,000 patients", ours, peer, 6)


@case("risk-visit")
def risk_visit(bench: Bench) -> None:
    """One patient at a time, with no genotypes."""
    for model in ("cad", "crc"):
        ours = bench.ours([program("one_patient"), model])
        visit, opening = map(float, ours.output.split())
        note = f"{visit * 1e6:.1f} us a visit; {opening * 1e3:.1f} ms to open the model"
        bench.report(f"50,000 single visits, {model}", ours, None, None, note=note)
