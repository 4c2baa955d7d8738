"""Packed models, genetic results and pieces that earlier releases wrote give the right numbers.

The expected values are worked out here from the simulated text in tests/fixtures/stored/source.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

STORED = Path(__file__).parents[1] / "fixtures" / "stored"
SOURCE = STORED / "source"
PATIENTS = SOURCE / "patients.csv"

# The fourth person lacks half of the score, and the fifth lacks the panel.
COMPLETE = 3


@pytest.fixture(params=sorted(STORED.glob("[0-9]*")), ids=lambda folder: folder.name)
def kept(request):
    return request.param


def source(name, **keywords):
    return pd.read_csv(SOURCE / name, sep="\t", **keywords)


def copies(sites):
    """Of each site's effect allele, as sites x people."""
    records = source("people.vcf", skiprows=3)
    joined = sites.merge(records, left_on=["chr", "pos_grch37"], right_on=["#CHROM", "POS"])
    alternates = joined.filter(like="SIM").iloc[:, :COMPLETE].apply(lambda x: x.str.count("1"))
    return alternates.where(joined.effect_allele == joined.ALT, 2 - alternates, axis=0).to_numpy()


def sums():
    weights = source("cad_weights.tsv")
    return weights.weight_cad.to_numpy() @ copies(weights)


def assert_risks_are_right(risks):
    panel = source("panel_sites.tsv")
    root = np.sqrt(panel.weight.to_numpy())[:, None]
    centred = copies(panel) - 2 * panel.frequency.to_numpy()[:, None]
    pcs = np.linalg.lstsq(root * panel.filter(like="loading").to_numpy(), root * centred, None)[0]
    group = source("cad_groups.tsv").iloc[0]  # they are all alike
    z = (sums() - group.intercept - group.filter(like="pc").to_numpy(float) @ pcs) / group.sd
    clinical = risks.clinical_risk[0]
    integrated = 1 - (1 - clinical) ** np.exp(group.effect * z - group.effect**2 / 2)

    assert clinical == pytest.approx(0.053, abs=0.001)  # the 2013 ACC/AHA guideline's example
    assert risks.prs_z[:COMPLETE].to_numpy() == pytest.approx(z, abs=1e-6)
    assert risks.integrated_risk[:COMPLETE].to_numpy() == pytest.approx(integrated, rel=1e-6)
    assert risks.integrated_risk[COMPLETE:].isna().all()
    assert "variance was called" in risks.reason[3]
    assert "ancestry" in risks.reason[4]


def test_a_packed_model(cairs, kept):
    model = kept / "cad.cairs"
    assert_risks_are_right(cairs.frame("risk", "-m", model, "-p", PATIENTS, SOURCE / "people.vcf"))


def test_a_packed_model_of_absolute_risk_is_its_source(cairs, kept, tmp_path):
    (tmp_path / "one.csv").write_text(
        "sample_id,age,sex,race,family_history,endoscopy,prior_crc,prs_z,ancestry\n"
        "a,41,female,white,yes,no,no,1.5,EUR\n"
    )
    packed, written = (
        cairs.frame("risk", "-m", model, "-p", tmp_path / "one.csv").integrated_risk[0]
        for model in (kept / "crc.cairs", SOURCE / "crc.json")
    )
    assert packed == written > 0


@pytest.mark.parametrize("model", ["packed", "text", "reworded"])
def test_genetic_results(cairs, kept, tmp_path, model):
    patients = pd.read_csv(PATIENTS).merge(pd.read_csv(kept / "genetics.tsv", sep="\t"))
    patients.to_csv(tmp_path / "patients.csv", index=False)
    path = {"packed": kept / "cad.cairs", "text": SOURCE / "cad.json"}.get(model, tmp_path / "new")
    if model == "reworded":
        cairs("model", "unpack", kept / "cad.cairs", "-o", path)
        manifest = path / "manifest.json"
        manifest.write_text(manifest.read_text().replace("small-cad", "renamed"))
    assert_risks_are_right(cairs.frame("risk", "-m", path, "-p", tmp_path / "patients.csv"))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("cad_weights.tsv", "weight_cad"),
        ("cad_weights.tsv", "af_eas"),
        ("cad_weights.tsv", "pos_grch38"),
        ("cad_groups.tsv", "sd"),
        ("cad_groups.tsv", "effect"),
        ("panel_sites.tsv", "loading4"),
        ("panel_sites.tsv", "frequency"),
        ("panel_points.tsv", "pc2"),
    ],
)
def test_genetic_results_are_refused_once_any_figure_changes(cairs, kept, tmp_path, name, column):
    cairs("model", "unpack", kept / "cad.cairs", "-o", tmp_path / "new")
    table = source(name)
    table.loc[1, column] += 1 if column.startswith("pos") else 0.001
    table.to_csv(tmp_path / "new" / name, sep="\t", index=False, na_rep="NA")
    value = pd.read_csv(kept / "genetics.tsv", sep="\t").genetics[0]
    risks = cairs.frame(
        "risk", "-m", tmp_path / "new", "-p", PATIENTS, "--set", f"genetics={value}", status=None
    )
    assert risks.integrated_risk.isna().all()
    assert "another model" in risks.reason[0]


def test_pieces(cairs, kept):
    scores = cairs.frame("merge", "-w", SOURCE / "cad_weights.txt", *kept.glob("score-*.piece"))
    assert scores.cad_weights[:COMPLETE].to_numpy() == pytest.approx(sums(), abs=1e-9)
    assert list(scores.cad_weights_status) == ["ok", "ok", "ok", "withheld", "ok"]
    pieces = kept.glob("risk-*.piece")
    assert_risks_are_right(cairs.frame("merge", "-m", kept / "cad.cairs", "-p", PATIENTS, *pieces))
