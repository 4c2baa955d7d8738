"""A simulated cohort with outcomes and a reference panel, in files named as the manual's are."""

import subprocess

import numpy as np
from command.populations import (
    GROUPS,
    demo_simulation,
    draw,
    each_group,
    names,
    write,
    write_bed,
    write_weights,
)

PEOPLE_PER_GROUP = 2000
LOG_HAZARD_PER_SD = 0.6


def plink2(folder, *words):
    subprocess.run(
        ["plink2", "--memory", "1000", "--threads", "1", *words],
        cwd=folder,
        check=True,
        capture_output=True,
    )


def simulate(folder):
    """The score in a.txt raises the hazard, and the one in b.txt is noise."""
    source = np.random.RandomState(1)
    sites = demo_simulation.model_sites(["cad"]).dropna(subset=["ref", "alt", "af_eur"])
    fractions = each_group(PEOPLE_PER_GROUP)
    copies = draw(sites, fractions, 1)
    write_bed(folder / "cohort.bed", sites, copies)
    write_bed(folder / "reference.bed", sites, draw(sites, each_group(60), 2))
    for name in ("cohort", "reference"):
        plink2(folder, "--bfile", name, "--make-pgen", "--out", name)
    labels = "".join(f"{name}\t{GROUPS[i // 60]}\n" for i, name in enumerate(names(300)))
    (folder / "groups.tsv").write_text("sample_id\tgroup\n" + labels)

    is_scored = (np.arange(len(sites)) % 40 == 0) & ~(sites.ref + sites.alt).isin(
        ["AT", "TA", "CG", "GC"]
    )
    scored, weights = sites[is_scored], source.normal(size=(2, is_scored.sum()))
    write_weights(folder / "a.txt", scored, "GRCh38", a=weights[0])
    write_weights(folder / "b.txt", scored, "GRCh38", b=weights[1])
    sums = (weights[0] @ copies[is_scored]).reshape(len(GROUPS), -1)
    z = ((sums - sums.mean(1, keepdims=True)) / sums.std(1, keepdims=True)).ravel()

    cohort = demo_simulation.patients(names(len(z)), "white", source)
    cohort["lipid_treated"] = "no"
    clinical = 0.03 * np.exp((cohort["age"] - 58) / 20)
    hazard = clinical * np.exp(LOG_HAZARD_PER_SD * z)
    onset = source.exponential(1 / hazard)
    cohort = cohort.assign(years=np.minimum(onset, 12), cad=(onset < 12).astype(int))
    cohort["clinical_risk"] = 1 - np.exp(-10 * clinical)
    cohort["integrated_risk"] = 1 - np.exp(-10 * hazard)
    write(cohort, folder / "cohort.tsv")
    return folder
