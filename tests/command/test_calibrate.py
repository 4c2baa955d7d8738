"""`cairs calibrate`, on simulated cohorts whose risks the models get wrong in a known way."""

import numpy as np
import pandas as pd
import pytest
from fitting import (
    aalen_johansen,
    censoring_weights,
    cloglog,
    figure,
    is_case,
    manifest_of,
    multiplier,
)
from populations import read, write
from scipy.optimize import root

PEOPLE = 20_000
RISKS = ["clinical_risk", "integrated_risk"]


class Site:
    """Its hazard is a power of the model's, with ties, censoring and competing events."""

    def __init__(self, cairs, folder, model, horizon, level, slope):
        self.cairs, self.folder, self.model, self.horizon = cairs, folder, model, horizon
        random = np.random.default_rng(1)
        people = pd.DataFrame({"sample_id": [f"P{row}" for row in range(PEOPLE)]}).assign(
            age=random.integers(45, 76, PEOPLE),
            sex=random.choice(["female", "male"], PEOPLE),
            race="white",
            total_cholesterol=random.integers(150, 280, PEOPLE),
            hdl_cholesterol=random.integers(35, 80, PEOPLE),
            systolic_bp=random.integers(100, 170, PEOPLE),
            prs_z=random.normal(0.2, 1, PEOPLE).round(3),
            ancestry=random.choice(["EUR", "AFR"], PEOPLE),
            family=np.arange(PEOPLE) // 2 + 1,
        )
        for column in ["bp_treated", "smoker", "diabetes", "family_history", "endoscopy"]:
            people[column] = (random.random(PEOPLE) < 0.2).astype(int)
        for column in ["lipid_treated", "prior_ascvd", "prior_crc"]:
            people[column] = (random.random(PEOPLE) < 0.02).astype(int)
        self.people, self.count = people, 0
        self.before = self.risks(model)
        scaled = cloglog(self.before.integrated_risk.fillna(0.1))
        onset = random.exponential(horizon / np.exp(level + slope * scaled))
        times = np.array(
            [random.uniform(0, 3 * horizon, PEOPLE), onset, random.exponential(150, PEOPLE)]
        )
        self.people = people.assign(
            time=np.ceil(times.min(axis=0) * 12) / 12, event=times.argmin(axis=0)
        )

    def risks(self, model, *flags):
        table = write(self.people, self.folder / "patients.tsv")
        return self.cairs.frame("risk", "-m", model, "-p", table, *flags)

    def calibrate(self, *flags, model=None, table=None, status=0):
        self.count += 1
        made, splits = self.folder / f"{self.count}.cairs", self.folder / "splits.tsv"
        cohort = write(self.people if table is None else table, self.folder / "cohort.tsv")
        words = ["calibrate", "-m", model or self.model, "-o", made, cohort, *flags]
        if status:
            message = self.cairs(*words, status=status).stderr
            assert not made.exists()
            return message
        summary = self.cairs.frame(*words, "--attachment", f"splits={splits}")
        return made, summary, read(splits).split

    def line(self, risks, rows, terms):
        """Solves for the line under which the weighted outcomes and the risks agree."""
        people, x = self.people[rows], cloglog(risks[rows]).to_numpy()
        outcomes = is_case(people, self.horizon) * censoring_weights(people, self.horizon)

        def equations(line):
            residuals = outcomes + np.expm1(-np.exp(line[0] + [*line, 1][1] * x))
            return [residuals.mean(), (residuals * x).mean()][:terms]

        return [*root(equations, [0, 1][:terms], tol=1e-12).x, 1][:2]


@pytest.fixture(scope="module")
def site(cairs, tmp_path_factory):
    return Site(cairs, tmp_path_factory.mktemp("site"), "cad", 10, level=-1.2, slope=0.6)


@pytest.mark.parametrize(("method", "terms"), [("level", 1), ("slope", 2)])
def test_a_line_solves_its_equations_and_is_judged_on_other_people(site, method, terms):
    made, summary, splits = site.calibrate("--method", method)
    after = site.risks(made)
    fitting, held = splits == "fit", splits == "holdout"
    for risk in RISKS:
        intercept, slope = site.line(site.before[risk], fitting, terms)
        expected = -np.expm1(-np.exp(intercept + slope * cloglog(site.before[risk])))
        np.testing.assert_allclose(after[risk], expected, rtol=1e-7)
        assert after[risk][fitting].mean() == pytest.approx(
            aalen_johansen(site.people[fitting], 10)
        )
        for step, risks in {"before": site.before[risk][held], "after": after[risk][held]}.items():
            people = site.people[held]
            found = summary[(summary.step == step) & (summary["item"] == risk)]
            found = found.set_index("statistic").estimate
            ratio = risks.mean() / aalen_johansen(people, 10)
            errors = (is_case(people, 10) - risks) ** 2
            assert found.predicted_over_observed == pytest.approx(ratio)
            assert found.brier == pytest.approx((censoring_weights(people, 10) * errors).mean())
    ratios = summary.query("item == 'integrated_risk' and statistic == 'predicted_over_observed'")
    errors = abs(ratios.estimate - 1) / ratios.error
    assert errors.iloc[0] > 5
    assert errors.iloc[1] < 2.5
    assert slope == (pytest.approx(0.6, abs=0.13) if method == "slope" else 1)


def test_deciles_make_the_multiplier_average_one_among_the_unaffected(cairs, site):
    made, _, splits = site.calibrate("--method", "deciles")
    after = site.risks(made)
    used = (splits == "fit") & (site.people.event != 1)
    edges = manifest_of(cairs, made)["risk"]["strata"]["edges"]
    clinical = site.before.clinical_risk
    assert edges == pytest.approx(clinical[used].quantile(np.arange(1, 10) / 10).tolist(), abs=6e-6)
    deciles = pd.Series(np.searchsorted(edges, clinical))
    effects = site.people.ancestry.map({"EUR": np.log(1.47), "AFR": np.log(1.24)})
    powers = np.exp(effects * site.people.prs_z)
    expected = powers / deciles.map(powers[used].groupby(deciles).mean())
    np.testing.assert_allclose(multiplier(after)[splits.notna()], expected[splits.notna()])
    assert multiplier(after)[used].groupby(deciles).mean().tolist() == pytest.approx([1] * 10)
    assert multiplier(site.before)[used].mean() > 1.04
    assert after.clinical_risk.equals(clinical)


def test_the_model_records_what_it_was_calibrated_on(cairs, site):
    made, summary, splits = site.calibrate("--cohort-name", "Simulated 2026", "--seed", 5)
    people = site.people
    assert splits.isna().equals((people.prior_ascvd == 1) | (people.lipid_treated == 1))
    assert (splits.groupby(people.family).nunique() <= 1).all()
    assert (splits.dropna() == "holdout").mean() == pytest.approx(0.3, abs=0.002)
    assert summary.query("statistic == 'left_out'").estimate.sum() == splits.isna().sum()
    manifest = manifest_of(cairs, made)
    assert manifest["name"] == "cad-calibrated"
    assert manifest["calibrations"] == [
        {
            "cohort": "Simulated 2026",
            "method": "level",
            "people": (splits == "fit").sum(),
            "events": is_case(people[splits == "fit"], 10).sum(),
            "years": 10,
            "holdout": 0.3,
            "seed": 5,
            "with_scores": True,
            "from_checksum": site.before.model_checksum[0],
        }
    ]
    assert "Simulated 2026" in cairs("model", "show", made).stdout

    # Those who were left out have no part in it, and nor have the threads or the unit of time.
    months = (people.time * 12).round().mask(splits == "holdout", 7)
    flags = ["--cohort-name", "Simulated 2026", "--seed", 5, "--time-unit", "months", "-t", 3]
    other = site.calibrate(*flags, table=people.assign(time=months))[0]
    assert other.read_bytes() == made.read_bytes()


def test_a_second_calibration_builds_on_the_first(cairs, site):
    first = site.calibrate("--seed", 2)[0]
    second = site.calibrate("--method", "slope", "--holdout", 0, model=first)[0]
    direct = site.calibrate("--method", "slope", "--holdout", 0)[0]
    np.testing.assert_allclose(site.risks(second)[RISKS], site.risks(direct)[RISKS], rtol=1e-7)
    assert len(manifest_of(cairs, second)["calibrations"]) == 2


def test_without_scores_both_risks_take_the_clinical_risk_s_change(site):
    made, _, splits = site.calibrate(table=site.people.drop(columns=["prs_z", "ancestry"]))
    level = site.line(site.before.clinical_risk, splits == "fit", 1)[0]
    moved = cloglog(site.risks(made)[RISKS]) - cloglog(site.before[RISKS])
    np.testing.assert_allclose(moved.dropna(), level, atol=1e-7)


def test_another_baseline_becomes_the_model_s_own(site):
    first = site.calibrate("--method", "slope")[0]
    made, _, splits = site.calibrate("--baseline", "pce-revised", model=first)
    old, new = site.risks("cad", "--baseline", "pce-revised"), site.risks(made)
    level = site.line(old.integrated_risk, splits == "fit", 1)[0]
    assert new.baseline[0] == "pce-revised"
    moved = cloglog(new.integrated_risk) - cloglog(old.integrated_risk)
    np.testing.assert_allclose(moved.dropna(), level, atol=1e-7)


def test_a_model_from_rates_has_its_incidence_scaled(cairs, tmp_path):
    site = Site(cairs, tmp_path, "crc", 5, level=1, slope=1)
    made, summary, splits = site.calibrate()
    after, fitting = site.risks(made).integrated_risk, splits == "fit"
    assert after[fitting].mean() == pytest.approx(aalen_johansen(site.people[fitting], 5), rel=2e-6)
    assert figure(summary, statistic="hazard_multiplier").estimate == pytest.approx(np.e, rel=0.25)
    assert "only the method level" in site.calibrate("--method", "slope", status=1)


@pytest.mark.parametrize(
    ("method", "change", "words"),
    [
        ("level", lambda t: t[:600], "min-cases asks for 50"),
        ("level", lambda t: t.assign(time=t.time.clip(0, 9)), "followed for the horizon of 10"),
        ("level", lambda t: t.drop(columns="time"), "needs follow-up"),
        ("level", lambda t: t.assign(prior_ascvd=1), "nobody can be used"),
        ("slope", lambda t: t.drop(columns="prs_z"), "needs people's scores"),
        ("slope", lambda t: t.assign(age=120 - t.age, smoker=1 - t.smoker), "no commoner"),
        ("deciles", lambda t: t[:600], "need 500 unaffected people"),
    ],
)
def test_a_cohort_that_cannot_calibrate_is_refused(site, method, change, words):
    assert words in site.calibrate("--method", method, table=change(site.people), status=1)
