"""The example, on a cohort large enough to show that each recipe finds the simulated effects."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fitting import auc, cloglog, figure, is_case, logistic, multiplier
from populations import GROUPS, read

PEOPLE = 200_000
NAMES = [group.upper() for group in GROUPS]


class Example:
    def __init__(self, cairs, source, folder):
        self.cairs, self.folder = cairs, folder
        programs = {"CAIRS": str(cairs.path), "PYTHON": sys.executable}
        words = ["sh", source / "run.sh", folder, str(PEOPLE)]
        subprocess.run(words, check=True, capture_output=True, env={**os.environ, **programs})
        self.truth = runpy.run_path(source / "simulate.py")
        self.cohort = read(folder / "cohort.tsv").set_index("sample_id")
        self.summaries = {
            recipe: read(folder / f"{recipe}-summary.tsv") for recipe in ("cairs", "gpsmult", "crc")
        }
        self.fresh = {recipe: self.use_model(recipe) for recipe in ("cairs", "gpsmult")}
        self.fresh["crc"] = read(folder / "followed.tsv").merge(read(folder / "crc-risks.tsv"))

    def keep(self, people):
        (self.folder / "keep.txt").write_text("\n".join(people))
        return "--keep", "keep.txt"

    def use_model(self, recipe):
        """The people who were held out, with the risks that the saved model gives them."""
        held = read(self.folder / f"{recipe}-held-out.tsv").set_index("sample_id")
        people = self.cohort.loc[held.index]
        people.to_csv(self.folder / "fresh.tsv", sep="\t")
        words = ["risk", "-m", f"{recipe}.cairs", "-p", "fresh.tsv", "cohort.bed"]
        risks = self.cairs.frame(*words, *self.keep(held.index), cwd=self.folder)
        risks = risks.set_index("sample_id")[["integrated_risk", "prs_z"]]
        np.testing.assert_allclose(risks, held[risks.columns], rtol=0, atol=1e-6)
        people = people.join(risks).join(held.ancestry).reset_index()
        variance = people.groupby("ancestry").true_term.transform("var")
        hazard = np.exp(cloglog(people.clinical_risk) + people.true_term - variance / 2)
        return people.assign(true_risk=-np.expm1(-hazard))

    def assert_near(self, recipe, truth, **labels):
        found = figure(self.summaries[recipe], **labels)
        assert abs(found.estimate - truth) < 3.5 * found.error
        return found.error


@pytest.fixture(scope="module")
def example(cairs, root, tmp_path_factory):
    return Example(cairs, root / "examples" / "fit", tmp_path_factory.mktemp("example"))


def test_cairs_recovers_each_group_s_effect_and_the_whole_score_s(example):
    for group, truth in zip(NAMES, example.truth["LOG_HAZARD_PER_SD"]):
        assert example.assert_near("cairs", truth, step="effect", group=group) < 0.05
    assert example.assert_near("cairs", 1, statistic="beta") < 0.05


def test_gpsmult_picks_the_better_candidates_and_recovers_the_cox_model(example):
    mixed = example.summaries["gpsmult"].query("step == 'layer 1' and estimate > 0")
    assert [name.split("_")[-1] for name in mixed["item"]] == ["better"] * 4
    # The candidates are noisy and the groups differ, so the score's own effect is this slope.
    fresh = example.fresh["gpsmult"]
    slope = np.polyfit(fresh.prs_z, fresh.true_term, 1)[0]
    for term, truth in {"clinical": 1, "score": slope, "interaction": 0}.items():
        assert example.assert_near("gpsmult", truth, step="cox", item=term) < 0.03


def test_crc_recovers_each_sex_s_odds_ratios(example):
    for sex, truths in zip(["female", "male"], example.truth["COLORECTAL"]):
        for factor, truth in zip(["score", "family_history", "endoscopy"], truths):
            assert example.assert_near("crc", truth, group=sex, item=factor) < 0.1


@pytest.mark.parametrize("recipe", ["cairs", "gpsmult", "crc"])
def test_the_model_is_calibrated_on_fresh_people(example, recipe):
    fresh = example.fresh[recipe]
    deciles = fresh.groupby(pd.qcut(fresh.integrated_risk, 10), observed=True)
    ratios = deciles.integrated_risk.mean() / deciles.true_risk.mean()
    assert fresh.integrated_risk.mean() == pytest.approx(fresh.true_risk.mean(), rel=0.05)
    assert abs(ratios - 1).max() < 0.1

    report = read(example.folder / f"{recipe}-validation.tsv").query("group == 'all'")
    seen = report.query("statistic == 'observed_risk'").iloc[0]
    error = (seen.upper - seen.lower) / (2 * 1.96)
    assert abs(fresh.integrated_risk.mean() - seen.estimate) < 3.5 * error
    assert "<svg" in (example.folder / f"{recipe}-validation.html").read_text()


@pytest.mark.parametrize("recipe", ["cairs", "gpsmult", "crc"])
def test_the_mean_multiplier_is_one_in_each_decile(example, recipe):
    fresh = example.fresh[recipe]
    deciles = pd.qcut(fresh.clinical_risk.rank(method="first"), 10)
    means = multiplier(fresh).groupby(deciles, observed=True).mean()
    assert abs(means - 1).max() < 0.05


@pytest.mark.parametrize(("recipe", "horizon"), [("cairs", 6), ("gpsmult", 6), ("crc", 5)])
def test_the_model_beats_the_clinical_risk_and_every_candidate(example, recipe, horizon):
    """Nobody is censored before these horizons."""
    fresh = example.fresh[recipe]
    cases = is_case(fresh, horizon)
    assert auc(cases, fresh.integrated_risk) > auc(cases, fresh.clinical_risk) + 0.02
    words = ["score", "-w", "colorectal.txt" if recipe == "crc" else "candidates.txt", "cohort.bed"]
    scores = example.cairs.frame(*words, *example.keep(fresh.sample_id), cwd=example.folder)
    scores = scores.set_index("sample_id").filter(regex="(better|worse|colorectal)$")
    assert scores.index.tolist() == fresh.sample_id.tolist()
    for name, values in scores.reset_index(drop=True).items():
        assert auc(cases, fresh.integrated_risk) > auc(cases, values), name
        if recipe != "crc":
            # Given its best chance: standardised by group, and fitted here with the clinical risk.
            z = values.groupby(fresh.ancestry).transform(lambda own: (own - own.mean()) / own.std())
            columns = [cloglog(fresh.clinical_risk), z]
            rival = np.column_stack(columns) @ logistic(cases, *columns)[0][1:]
            assert auc(cases, fresh.integrated_risk) > auc(cases, rival), name
