"""One person's risk from a packed model of 1.25M weights, beside PLINK's bare sum."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from cases_score import MOST_MEGABYTES, TOLERANCE, person_workload, read_columns, time_peers
from harness import CAIRS, Bench, agree, case, dataset, run

PATIENT = (
    "age,sex,race,total_cholesterol,hdl_cholesterol,systolic_bp,"
    "bp_treated,smoker,diabetes,prior_ascvd\n55,F,white,213,50,120,no,no,no,no\n"
)


def write_model(folder: Path) -> None:
    """The built-in model's shape, with the simulated score's sites and made-up frequencies."""
    run([CAIRS, "model", "unpack", "cad", "-o", "model"], folder)
    tables = json.loads((folder / "model" / "manifest.json").read_text())["genetics"]
    score = pd.read_csv(person_workload().weights, sep="\t", comment="#")
    sites = score.rename(columns={"chr_name": "chr", "chr_position": "pos_grch37"})
    sites = sites.rename(columns={"rsID": "rsid", "effect_weight": "weight_cad"})
    sites["pos_grch38"] = sites["pos_grch37"] + 7

    panel_path = folder / "model" / tables["panel_sites"]
    figures = pd.read_csv(panel_path, sep="\t").loc[:, "frequency":]
    chosen = sites.iloc[:: len(sites) // len(figures)].drop(columns="weight_cad")
    panel = figures.join(chosen.reset_index(drop=True))
    # The panel's frequencies must suit the person, or they would be turned away as of no ancestry.
    draws = np.random.default_rng(1)
    columns = {"usecols": [2, 4, 9], "names": ["rsid", "alt", "call"]}
    records = pd.read_csv(person_workload().genotypes, sep="\t", comment="#", **columns)
    own = panel.merge(records, on="rsid")
    alts = own["call"].str.count("1")
    copies = alts.where(own["alt"] == own["effect_allele"], 2 - alts)
    panel["frequency"] = draws.beta(0.5 + copies, 2.5 - copies).clip(0.05, 0.95)
    panel["weight"] = 1 / (2 * panel["frequency"] * (1 - panel["frequency"]))
    panel.to_csv(panel_path, sep="\t", index=False)

    for group in ("afr", "amr", "eas", "eur", "sas"):
        sites[f"af_{group}"] = draws.integers(500, 9500, len(sites)) / 10_000
    sites.to_csv(folder / "model" / tables["weights"], sep="\t", index=False)
    run([CAIRS, "model", "pack", "model", "-o", "person.cairs"], folder)
    run(["rm", "-r", "model"], folder)


@case("score-packed")
def score_packed(bench: Bench) -> None:
    """The whole path to a risk, in the time that is allowed for the sum."""
    work = person_workload()
    model = dataset("person.cairs", write_model)
    peer = time_peers(bench, work)
    patient, output = bench.scratch / "patient.csv", bench.scratch / "risk.tsv"
    patient.write_text(PATIENT)
    settings = ["--threads", bench.threads, "-o", output]
    ours = bench.ours([CAIRS, "risk", "-m", model, "-p", patient, *settings, work.genotypes])
    answers = bench.peers / f"{work.key}.sscore"
    if answers.exists():
        ratio = pd.read_csv(output, sep="\t")["prs_raw"] / read_columns(answers, slice(-1, None))[0]
        agree("packed model", ratio, [1], TOLERANCE)
    bench.report("one person, packed model", ours, peer, 15, MOST_MEGABYTES)
