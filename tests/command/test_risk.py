"""`cairs risk` with genotypes, which are simulated from the built-in models' frequencies."""

import numpy as np
import pandas as pd
import pytest

PEOPLE = ["007", "b", "c", "d"]
GROUPS = ["afr", "amr", "eas", "eur", "sas"]
CLINICAL = {
    "age": 55,
    "sex": "male",
    "race": "white",
    "total_cholesterol": 213,
    "hdl_cholesterol": 50,
    "systolic_bp": 120,
    **dict.fromkeys(["bp_treated", "smoker", "diabetes", "prior_ascvd"], "no"),
    **dict.fromkeys(["family_history", "endoscopy", "prior_crc"], "no"),
}
RESULTS = ["prs_raw", "prs_z", "prs_percentile", "integrated_risk", "coverage", "status"]


def builtin(root, name):
    return pd.read_csv(root / "lib" / "model" / "builtin" / f"{name}.tsv", sep="\t")


@pytest.fixture(scope="module")
def calls(root):
    """Copies of each site's effect allele. The last person has no calls at the scores' sites."""
    parts = [builtin(root, f"{model}_weights") for model in ("cad", "crc")]
    parts = [part.assign(frequency=part["af_eur"], scored=True) for part in parts]
    sites = pd.concat([*parts, builtin(root, "panel_sites").assign(scored=False)])
    sites = sites.drop_duplicates(["chr", "pos_grch37"]).sort_values(["chr", "pos_grch37"])
    draws = np.random.default_rng(1)
    for person in PEOPLE:
        sites[person] = draws.binomial(2, sites["frequency"])
    sites.loc[sites["scored"], PEOPLE[-1]] = 3
    return sites.reset_index(drop=True)


def write_vcf(path, calls, people):
    columns = {"#CHROM": calls["chr"], "POS": calls["pos_grch37"].astype(int), "ID": "."}
    is_reference = calls["effect_allele"] == calls["ref_grch37"]
    alleles = calls["effect_allele"], calls["other_allele"]
    columns |= {"REF": np.where(is_reference, *alleles), "ALT": np.where(~is_reference, *alleles)}
    columns |= {"QUAL": ".", "FILTER": ".", "INFO": ".", "FORMAT": "GT"}
    written = np.array([["0/0", "0/1", "1/1", "./."], ["1/1", "0/1", "0/0", "./."]])
    columns |= {name: written[is_reference.astype(int), calls[name]] for name in people}
    path.write_text("##fileformat=VCFv4.2\n" + pd.DataFrame(columns).to_csv(sep="\t", index=False))
    return path


def write_patients(path, **columns):
    pd.DataFrame({**columns, **CLINICAL}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def vcf(calls, tmp_path_factory):
    return write_vcf(tmp_path_factory.mktemp("risk") / "cohort.vcf", calls, PEOPLE)


@pytest.fixture
def patients(tmp_path):
    return write_patients(tmp_path / "patients.csv", sample_id=PEOPLE)


def test_the_risk_follows_from_the_papers_equations(cairs, root, calls, vcf, patients):
    found = cairs.frame("risk", "-m", "cad", "-p", patients, vcf)[:-1]
    placed = cairs.frame("ancestry", vcf)[:-1]
    weights = builtin(root, "cad_weights")
    copies = weights[["chr", "pos_grch37"]].merge(calls)[PEOPLE[:-1]]
    scores = weights.filter(regex="^weight").to_numpy()[:, 0] @ copies.to_numpy()
    groups = builtin(root, "cad_groups")
    pcs = ["pc1", "pc2", "pc3", "pc4"]
    centres = groups["intercept"][0] + placed[pcs].to_numpy() @ groups[pcs].to_numpy()[0]
    fractions = placed[GROUPS].to_numpy()
    multiples = fractions @ (groups["effect"] / groups["sd"]).to_numpy()
    terms = multiples * (scores - centres)
    spreads = multiples * np.sqrt(fractions @ groups["sd"].to_numpy() ** 2)
    expected = 1 - (1 - found["clinical_risk"]) ** np.exp(terms - spreads**2 / 2)
    np.testing.assert_allclose(found["prs_raw"], scores, atol=1e-6)
    np.testing.assert_allclose(found["prs_z"], terms / spreads, atol=1e-6)
    np.testing.assert_allclose(found["integrated_risk"], expected, rtol=1e-6)


@pytest.mark.parametrize("model", ["cad", "crc"])
def test_low_coverage_leaves_the_clinical_risk_alone(cairs, vcf, patients, model):
    rows = cairs.rows("risk", "-m", model, "-p", patients, vcf)
    assert [row["status"] for row in rows] == ["ok", "ok", "ok", "clinical_only"]
    assert rows[3]["integrated_risk"] == rows[3]["prs_z"] == "NA"
    assert rows[3]["clinical_risk"] == rows[0]["clinical_risk"] != "NA"
    assert "variance was called" in rows[3]["reason"]


@pytest.mark.parametrize("model", ["cad", "crc"])
def test_a_stored_value_gives_the_same_bits(cairs, vcf, patients, tmp_path, model):
    first = cairs.frame("risk", "-m", model, "-p", patients, "--store-genetics", vcf)
    later = write_patients(tmp_path / "later.csv", sample_id=PEOPLE, genetics=first["genetics"])
    cairs("model", "pack", model, "-o", tmp_path / "packed")
    second = cairs.frame("risk", "-m", tmp_path / "packed", "-p", later)
    assert second[RESULTS].equals(first[RESULTS])


def test_a_stored_value_is_held_to_the_same_coverage(cairs, calls, patients, tmp_path):
    thinned = calls.copy()
    thinned.loc[thinned["scored"] & (thinned.index % 4 == 0), PEOPLE[0]] = 3
    vcf = write_vcf(tmp_path / "thin.vcf", thinned, PEOPLE)
    command = ["risk", "-m", "cad", "--store-genetics", "-p"]
    first = cairs.frame(*command, patients, "--min-coverage", 0.5, vcf)
    assert (first["status"][0], 0.5 < first["coverage"][0] < 0.95) == ("ok", True)
    later = write_patients(tmp_path / "later.csv", sample_id=PEOPLE, genetics=first["genetics"])
    second = cairs.frame(*command, later)
    assert second[RESULTS].equals(cairs.frame(*command, patients, vcf)[RESULTS])
    assert second["status"][0] == "clinical_only"
    assert second["genetics"].equals(first["genetics"])
    assert cairs.frame(*command, later, "--min-coverage", 0.5)[RESULTS].equals(first[RESULTS])


def test_one_person_needs_no_identifier(cairs, calls, vcf, patients, tmp_path):
    together = cairs.rows("risk", "-m", "cad", "-p", patients, vcf)[1]
    one = write_patients(tmp_path / "one.csv", visit=[1])
    alone = write_vcf(tmp_path / "one.vcf", calls, ["b"])
    assert cairs.rows("risk", "-m", "cad", "-p", one, alone) == [together]
    assert "needs a column sample_id" in cairs("risk", "-m", "cad", "-p", one, vcf, status=1).stderr


def test_the_join_is_reported(cairs, vcf, tmp_path):
    visits = write_patients(tmp_path / "visits.csv", sample_id=["c", "7", "007", "c", ""])
    command = ["risk", "-m", "cad", "-p", visits, vcf]
    rows, summary = cairs.rows(*command), cairs(*command).stderr
    assert rows[0] == rows[3]
    assert rows[0]["prs_z"] != rows[2]["prs_z"]
    assert (rows[1]["status"], rows[1]["integrated_risk"]) == ("clinical_only", "NA")
    assert rows[4]["reason"] == "sample_id is missing"
    assert "not in the genotypes: 2" in summary
    assert "not in the patients table: 2" in summary
    assert "repeat a sample_id: 1" in summary
    write_patients(visits, sample_id=["7"])
    assert "line 2: this sample_id is not among the 4" in cairs(*command, status=1).stderr


def test_pieces_need_no_patients(cairs, vcf, patients, tmp_path):
    piece = tmp_path / "piece"
    cairs("risk", "-m", "cad", "--piece", "1/1", "--save-piece", piece, vcf)
    whole = cairs.rows("risk", "-m", "cad", "-p", patients, vcf)
    merged = cairs.rows("merge", "-m", "cad", "-p", patients, piece)
    assert [[row[name] for name in RESULTS] for row in merged] == [
        [row[name] for name in RESULTS] for row in whole
    ]


@pytest.mark.parametrize(
    ("baseline", "column"),
    [
        ("pce", "risk_extended"),
        ("pce-rounded", "risk_rounded"),
        ("pce-revised", "risk_revised2018"),
    ],
)
def test_the_pce_cases_match(cairs, data, baseline, column):
    cases = data / "clinical" / "pce_cases_random.tsv"
    options = ["--baseline", baseline, "--set", "prior_ascvd=no"]
    found = cairs.frame("risk", "-m", "cad", "-p", cases, *options)
    expected = pd.read_csv(cases, sep="\t")[column]
    np.testing.assert_allclose(found["clinical_risk"], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("variant", ["base", "uacr", "hba1c", "sdi", "full"])
@pytest.mark.parametrize(("outcome", "years"), [("total_cvd", 10), ("heart_failure", 30)])
def test_the_prevent_cases_match(cairs, data, variant, outcome, years):
    path = data / "clinical" / "prevent_cases_random.tsv"
    options = ["--baseline", "prevent", "--prevent-variant", variant, "--outcome", outcome]
    options += ["--years", years, "--set", "prior_ascvd=no", "--set", "prior_heart_failure=no"]
    found = cairs.frame("risk", "-m", "cad", "-p", path, *options)["clinical_risk"]
    cases = pd.read_csv(path, sep="\t")
    expected = cases[f"{outcome}_{years}"].where(cases["age"] < (80 if years == 10 else 60))
    chosen = cases["model"] == variant
    np.testing.assert_allclose(found[chosen], expected[chosen], rtol=0, atol=1e-12)
