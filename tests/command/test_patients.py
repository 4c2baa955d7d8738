"""Patients tables as people save them, and risks beside a separate calculation."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

# The 2013 guideline's example in its four groups, with PooledCohort's risks.
HEADER = "sample_id,age,sex,race,total_cholesterol,hdl_cholesterol,systolic_bp"
HEADER += ",bp_treated,smoker,diabetes,prior_ascvd,prs_z,ancestry"
CLEAN = f"""{HEADER}
001,55,female,white,213,50,120,no,no,no,no,1.234,EUR
002,55,female,black,213,50,120,no,no,no,no,-0.5,AFR
003,55,male,white,213,50,120,no,no,no,no,0.25,EUR
004,55,male,black,213,50,120,no,no,no,no,2.125,AFR
"""
CLINICAL = np.array([0.020544, 0.029982, 0.053786, 0.060611])
EFFECTS = np.log([1.47, 1.24, 1.47, 1.24])
INTEGRATED = 1 - (1 - CLINICAL) ** np.exp(EFFECTS * [1.234, -0.5, 0.25, 2.125] - EFFECTS**2 / 2)


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


def european(text):
    return text.replace(",", ";").replace(".", ",")


def in_millimoles(text):
    return text.replace("terol", "terol (mmol/L)").replace("213,50", "5.50818,1.293")


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": european(CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": european(CLEAN).replace(";", "\t"),
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "quotes": quoted(CLEAN),
    "headers": CLEAN.replace(HEADER, HEADER.title().replace("_", " ").replace(",", " , ")),
    "flags": CLEAN.replace("no,no,no,no", "FALSE,0,N,No"),
    "initials": CLEAN.replace("female", "F").replace("male", "m"),
    "title and empty rows": "Lipid clinic, March\n\n" + CLEAN.replace("\n00", "\n,,,\n\n00"),
    "units in headers": in_millimoles(CLEAN),
    "units in cells": CLEAN.replace("213,50", "5.50818 mmol/L,50 mg/dl"),
    "all at once": "\ufeffKlinik;;\r\n" + european(in_millimoles(CLEAN)).replace("\n", ";\r\n"),
}


@pytest.fixture
def table(tmp_path):
    def save(text):
        (tmp_path / "patients.csv").write_bytes(text.encode())
        return tmp_path / "patients.csv"

    return save


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_guidelines_risks(cairs, table, form):
    found = cairs.frame("risk", "-m", "cad", "-p", table(FORMS[form]))
    assert list(found["sample_id"]) == ["001", "002", "003", "004"]
    np.testing.assert_allclose(found["clinical_risk"], CLINICAL, atol=5e-7)
    np.testing.assert_allclose(found["integrated_risk"], INTEGRATED, atol=2e-6)


def test_each_way_to_say_yes_is_yes(cairs, table):
    words = ["yes", "TRUE", "1", "Y", "1.0"]
    text = "".join(f"{word},55,male,white,213,50,120,no,{word},no,no,0,EUR\n" for word in words)
    found = cairs.frame("risk", "-m", "cad", "-p", table(f"{HEADER}\n{text}"))
    hazard = -np.log1p(-CLINICAL[2]) * np.exp(7.837 - 1.795 * np.log(55))
    np.testing.assert_allclose(found["clinical_risk"], -np.expm1(-hazard), atol=2e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("white,213", "white,5.2", "line 2: total_cholesterol has no unit"),
        ("1.234", '"1,234"', "line 2: prs_z is ambiguous"),
        ("001,55,female", "001,55,2", "line 2: sex is not male or female"),
        ("no,1.234", "?,1.234", "line 2: prior_ascvd is missing"),
    ],
)
def test_what_is_ambiguous_is_asked_about(cairs, table, old, new, message):
    command = ["risk", "-m", "cad", "-p", table(CLEAN.replace(old, new, 1))]
    assert message in cairs(*command).stderr
    found = cairs.frame(*command)["integrated_risk"]
    np.testing.assert_allclose(found, [np.nan, *INTEGRATED[1:]], atol=2e-6)


def test_identifiers_stay_text_and_read_back(cairs, table):
    names = ["007", "1e5", "=SUM(A1)", 'Zoë "Z", Roe']
    patients = pd.read_csv(io.StringIO(CLEAN)).assign(sample_id=names)
    command = ["risk", "-m", "cad", "-p", table(patients.to_csv(index=False)), "--format"]
    written = {form: cairs(*command, form).stdout for form in ("tsv", "csv", "json")}
    assert [row["sample_id"] for row in json.loads(written["json"])] == names
    for form, separator, shown in [("tsv", "\t", names[:2]), ("csv", ",", ['="007"', '="1e5"'])]:
        rows = csv.DictReader(io.StringIO(written[form]), delimiter=separator)
        assert [row["sample_id"] for row in rows] == [*shown, "'=SUM(A1)", names[3]]
        again = ["risk", "-m", "cad", "-p", table(written[form]), "--format", "json"]
        rows = json.loads(
            cairs(
                *again, "--baseline", "supplied", "--set", "prior_ascvd=no", "--set", "ancestry=EUR"
            ).stdout
        )
        assert [row["sample_id"] for row in rows] == names


def colorectal_risk(rates, person, years, effect):
    """Su's model by quadrature over the score and small steps of age."""
    own = rates[(rates["sex"] == person.sex) & (rates["race"] == person.race)].sort_values("age")
    family, scoped = {"female": (1.2, 0.73), "male": (1.3, 0.69)}[person.sex]
    spread = np.log(1.56) if effect else 0
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    ratios = np.outer(np.exp(spread * nodes), [1, family])
    weights = np.outer(weights, [0.901, 0.099])
    baseline = []
    for age, incidence in zip(own["age"], own["incidence"], strict=True):
        hazard = incidence * weights.sum() / (weights * ratios).sum()
        weights = weights * np.exp(-ratios * hazard)
        share = 0.181 if age < 50 else 0.476 if age < 65 else 0.641
        baseline.append(hazard / (1 - share + share * scoped))
    ratio = family**person.family_history * scoped**person.endoscopy
    ratio *= np.exp(effect * person.prs_z + (spread**2 - effect**2) / 2)
    step = 0.01
    year = (person.age + np.arange(step / 2, years, step)).astype(int) - 40
    disease = ratio * np.array(baseline)[year] * step
    either = disease + own["mortality"].to_numpy()[year] * step
    return (disease * np.exp(either / 2 - either.cumsum())).sum()


def test_colorectal_risks_match_a_separate_calculation(cairs, root, table):
    draws = np.random.default_rng(4)
    ratios = {"AFR": 1.30, "AMR": 1.42, "EAS": 1.46, "EUR": 1.56, "SAS": 1.46}
    choices = {
        "age": np.arange(40, 82, 0.25),
        "sex": ["female", "male"],
        "race": ["white", "black", "hispanic", "asian"],
        "family_history": [0, 1],
        "endoscopy": [0, 1],
        "prs_z": np.arange(-3, 3, 0.125),
        "ancestry": list(ratios),
    }
    people = pd.DataFrame({name: draws.choice(each, 60) for name, each in choices.items()})
    path = table(people.assign(prior_crc="no").to_csv(index=False))
    found = cairs.frame("risk", "-m", "crc", "-p", path, "--years", 7.5)
    rates = pd.read_csv(root / "lib" / "model" / "builtin" / "crc_rates.tsv", sep="\t")
    for person, row in zip(people.itertuples(), found.itertuples(), strict=True):
        effect = np.log(ratios[person.ancestry])
        expected = [colorectal_risk(rates, person, 7.5, each) for each in (0, effect)]
        assert [row.clinical_risk, row.integrated_risk] == pytest.approx(expected, rel=1e-6)
        assert (row.category == "high") == (colorectal_risk(rates, person, 5, effect) > 0.0029)
