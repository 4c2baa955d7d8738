"""Each step of `cairs fit` beside a calculation of its own, its rules, and its refusals."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fitting import cloglog, figure, logistic, manifest_of
from populations import GROUPS, PCS, read, read_bed, write, write_bed
from scipy.special import expit, logit

PEOPLE = 16_000
REFERENCE = ["--labels", "labels.tsv", "--reference-build", "GRCh37"]
FLAGS = {
    "cairs": ["--baseline", "supplied", "--min-cases", 30],
    "gpsmult": ["--baseline", "supplied", "--candidates", "candidates.tsv"],
    "crc": ["--rates", "rates.tsv"],
}


class Fit:
    def __init__(self, world, name, notes):
        self.model, self.notes = world.folder / f"{name}.cairs", notes
        self.summary = read(world.folder / f"{name}.summary")
        self.splits = read(world.folder / f"{name}.splits").set_index("sample_id")
        self.held = read(world.folder / f"{name}.held").set_index("sample_id")
        self.manifest = manifest_of(world.cairs, self.model)

    def used(self, stage):
        """The people who were eligible in the stages that begin so."""
        splits = self.splits.dropna(subset="split")
        return splits.index[splits.split.str.startswith(stage) & splits.left_out.isna()]

    def estimate(self, **labels):
        return figure(self.summary, **labels).estimate


class World:
    """Every fit takes the panel of one template, so the PCs here are those of the fit."""

    def __init__(self, cairs, root, folder):
        self.cairs, self.folder, self.count = cairs, folder, 0
        subprocess.run(
            [sys.executable, root / "examples/fit/simulate.py", folder, str(PEOPLE)], check=True
        )
        for template in "cad", "crc":
            words = ["model", "build", "-w", "colorectal.txt", "--effect", 1.5, *REFERENCE]
            cairs(
                *words,
                "--template",
                template,
                "-o",
                f"{template}.base",
                "reference.bed",
                cwd=folder,
            )
        self.cohort = read(folder / "cohort.tsv").set_index("sample_id")
        self.case_control = read(folder / "case_control.tsv").set_index("sample_id")
        self.candidates = read(folder / "candidates.tsv")
        self.weights = pd.read_csv(folder / "candidates.txt", sep="\t", comment="#")
        self.people = self.genetics("cohort.bed").join(self.cohort)
        self.people = self.people.assign(
            affected=self.people.event | self.people.prior_ascvd,
            male=self.people.sex == "male",
            north=self.people.study == "north",
            group=self.people[GROUPS].idxmax(axis=1).where(self.people[GROUPS].max(axis=1) >= 0.8),
        )
        self.reference = self.genetics("reference.bed")
        self.reference["group"] = read(folder / "labels.tsv").group.str.lower().to_numpy()
        self.fits = {recipe: self.fit(recipe) for recipe in FLAGS}

    def frame(self, *words):
        return self.cairs.frame(*words, cwd=self.folder).set_index("sample_id")

    def genetics(self, genotypes):
        scores = self.frame("score", "-w", "candidates.txt", "-w", "colorectal.txt", genotypes)
        return scores.join(self.frame("ancestry", "-m", "cad.base", genotypes)[PCS + GROUPS])

    def fit(self, recipe, *flags, table=None, weights=None, genotypes="cohort.bed", status=0):
        """The fit, or if it is to fail, its message."""
        self.count += 1
        name = f"fit{self.count}"
        is_crc = recipe == "crc"
        cohort = "case_control.tsv" if is_crc else "cohort.tsv"
        if table is not None:
            cohort = write(table.reset_index(), self.folder / f"{name}.tsv")
        scores = "colorectal.txt" if is_crc else "candidates.txt"
        if weights is not None:
            scores = self.folder / f"{name}.weights"
            scores.write_text("#genome_build=GRCh37\n" + weights.to_csv(sep="\t", index=False))
        usual = dict(zip(FLAGS[recipe][::2], FLAGS[recipe][1::2]))
        usual["--export-weights"] = name
        usual["--template"] = "crc.base" if is_crc else "cad.base"
        words = ["fit", "--recipe", recipe, "-w", scores, "-o", f"{name}.cairs", *flags]
        words += [word for pair in usual.items() if pair[0] not in flags for word in pair]
        words += ["--template-panel", "--panel-genotypes", "reference.bed", *REFERENCE]
        words += ["--summary", f"{name}.summary", "--attachment", f"splits={name}.splits"]
        words += ["--attachment", f"validation={name}.held", cohort, genotypes]
        notes = self.cairs(*words, cwd=self.folder, status=status).stderr
        if status == 0:
            return Fit(self, name, notes)
        assert {path.suffix for path in self.folder.glob(f"{name}[._]*")} <= {".tsv", ".weights"}
        return notes


@pytest.fixture(scope="module")
def world(cairs, root, tmp_path_factory):
    return World(cairs, root, tmp_path_factory.mktemp("world"))


def centred(people, columns, basis):
    """The columns less their regression on the PCs among the people of `basis`."""
    slopes = np.linalg.lstsq(basis[PCS].assign(one=1), basis[columns], rcond=None)[0]
    return people[columns] - people[PCS].assign(one=1).to_numpy() @ slopes


def adjusted(people, *columns, **keywords):
    """The effects and errors of the columns, adjusted for study, age and sex."""
    found = logistic(people.affected, people.north, people.age, people.male, *columns, **keywords)
    return np.array(found)[:, 4:]


# ---- The steps ----


class Cairs:
    """Ratman's steps, given only the fit's splits and its elastic nets' weights."""

    def __init__(self, world, fit):
        self.world, self.fit = world, fit
        names = list(world.candidates.score)
        basis = world.people.loc[fit.used("development")].query("affected == 0")
        self.scores = centred(world.people, names, basis)
        self.reference = centred(world.reference, names, basis).groupby(world.reference.group)

    def weights(self, group):
        rows = self.fit.summary.query("statistic == 'weight_per_sd' and group == @group.upper()")
        return rows.set_index("item").estimate

    def ensemble(self, group):
        """The one that the group uses, in that group's reference SDs."""
        owner = figure(self.fit.summary, step="effect", group=group.upper())["item"].lower()
        mixing = self.weights(owner) / self.reference.get_group(owner).std()
        return self.scores @ mixing / (self.reference.get_group(group) @ mixing).std()

    def caprs(self):
        return sum(
            self.fit.estimate(step="effect", group=group.upper())
            * self.world.people[group]
            * self.ensemble(group)
            for group in GROUPS
        )


@pytest.mark.parametrize("group", GROUPS)
def test_an_ensemble_is_the_elastic_net_of_its_group_in_the_first_split(world, group):
    """It meets the conditions for a minimum, with no penalty on the study."""
    fit = world.fits["cairs"]
    steps = Cairs(world, fit)
    people = world.people.loc[fit.used("development 1")].query("group == @group")
    x = steps.scores.loc[people.index] / steps.reference.get_group(group).std()
    weights = steps.weights(group)
    free = logistic(people.affected, people.north, offset=x @ weights)[0]
    slopes = x.T @ (people.affected - expit(x @ weights + free[0] + free[1] * people.north))
    mixing = fit.estimate(group=group.upper(), statistic="mixing_ratio")
    penalty = len(people) * fit.estimate(group=group.upper(), statistic="penalty")
    pull = (slopes - penalty * (1 - mixing) * weights) / penalty
    assert mixing in (0, 0.2, 0.4, 0.6, 0.8, 1)
    assert weights.any()
    assert np.allclose(pull[weights != 0], mixing * np.sign(weights[weights != 0]), atol=1e-4)
    assert (pull.abs() < mixing + 1e-4).all()


@pytest.mark.parametrize("group", GROUPS)
def test_the_second_split_chooses_the_ensemble_and_gives_its_effect(world, group):
    fit = world.fits["cairs"]
    people = world.people.loc[fit.used("development 2")].query("group == @group")
    found = figure(fit.summary, step="effect", group=group.upper())
    expected = adjusted(people, Cairs(world, fit).ensemble(group)[people.index])
    assert [found.estimate, found.error] == pytest.approx(expected[:, 0], abs=1e-5)
    tried = fit.summary.query("step == 'comparison' and group == @group.upper()").set_index("item")
    assert set(tried.index) == {"EUR", group.upper()}
    assert found["item"] == (tried.estimate / tried.error).idxmax()


@pytest.mark.parametrize("flag", [None, "--clinical-offset", "--effect-by-age"])
def test_the_third_split_gives_beta_and_the_decile_constants(world, flag):
    fit = world.fit("cairs", flag) if flag else world.fits["cairs"]
    everyone = world.people.assign(caprs=Cairs(world, fit).caprs())
    people = everyone.loc[fit.used("development 3")]
    columns = [people.caprs] + [people.caprs * (people.age - 60)] * (flag == "--effect-by-age")
    offset = logit(people.clinical_risk) if flag == "--clinical-offset" else 0
    beta, by_age = [*adjusted(people, *columns, offset=offset)[0], 0][:2]
    assert fit.manifest["risk"]["beta"] == pytest.approx(beta, abs=1e-5)

    powers = np.exp((beta + by_age * (everyone.age - 60)).clip(0) * everyone.caprs)
    controls = people.query("affected == 0").clinical_risk
    edges = fit.manifest["risk"]["strata"]["edges"]
    assert edges == pytest.approx(controls.quantile(np.arange(1, 10) / 10).tolist(), abs=6e-6)
    means = powers[controls.index].groupby(np.searchsorted(edges, controls)).mean().to_numpy()
    held = fit.held.clinical_risk
    expected = 1 - (1 - held) ** (powers[held.index] / means[np.searchsorted(edges, held)])
    np.testing.assert_allclose(fit.held.integrated_risk, expected, rtol=1e-4)


def test_a_group_with_too_few_cases_borrows_and_says_so(world):
    fit = world.fit("cairs", "--min-cases", 100)
    lent = fit.estimate(step="effect", group="EUR", statistic="log_odds_per_sd")
    assert fit.estimate(group="EAS", item="EUR", statistic="borrowed_log_odds_per_sd") == lent
    assert "EAS borrows the ensemble and the effect of EUR" in fit.notes
    assert "EUR borrows" not in fit.notes


def stepwise(people, columns):
    """The weights of the subset that backward elimination by AIC reaches."""

    def fitted(kept):
        x = people[["north", "age", "male", *PCS]].join(columns[kept]).to_numpy(float)
        found = logistic(people.affected, *x.T)[0]
        odds = found[0] + x @ found[1:]
        aic = 2 * len(kept) - 2 * (people.affected * odds - np.logaddexp(0, odds)).sum()
        return aic, pd.Series(found[8:], kept)

    best = fitted(list(columns))
    while True:
        kept = best[1].index
        fewer = min((fitted(kept.drop(name)) for name in kept), key=lambda pair: pair[0])
        if fewer[0] >= best[0] or len(kept) == 1:
            return best
        best = fewer


def test_gpsmult_s_layers_and_cox_model(world, tmp_path):
    fit = world.fits["gpsmult"]
    people = world.people.loc[fit.used("training")]
    aics = [stepwise(people, people[[name]])[0] for name in world.candidates.score]
    best = world.candidates.assign(aic=aics).sort_values("aic").groupby(["trait", "gwas"]).head(1)
    first = {name: stepwise(people, people[rows.score])[1] for name, rows in best.groupby("trait")}
    traits = pd.DataFrame({name: world.people[own.index] @ own for name, own in first.items()})
    second = stepwise(people, traits)[1]
    everyone = world.people.assign(mixed=traits[second.index] @ second)
    basis = everyone.loc[fit.used("training").union(fit.used("cox"))]
    everyone["residual"] = centred(everyone, ["mixed"], basis)
    groups = everyone.loc[basis.index].groupby("group").residual
    everyone["z"] = everyone.residual - everyone.group.map(groups.mean())
    everyone["z"] /= everyone.group.map(groups.std())
    members = everyone.z[fit.held.index].dropna()
    np.testing.assert_allclose(fit.held.prs_z[members.index], members, atol=1e-5)

    words = ["risk", "-m", fit.model, "-p", "cohort.tsv", "cohort.bed"]
    followed = everyone.loc[fit.used("cox")].assign(z=world.frame(*words).prs_z)
    centre = cloglog(followed.clinical_risk).mean()
    write(followed.assign(x=cloglog(followed.clinical_risk) - centre), tmp_path / "cox.tsv")
    script = """library(survival); d <- read.delim("cox.tsv")
        b <- coef(coxph(Surv(time, event) ~ x * z + pc1 + pc2 + pc3 + pc4, d))[c("x", "z", "x:z")]
        cat(sprintf("%.17g", b))"""
    done = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, check=True)
    effects = np.array(done.stdout.split(), float)

    def ratios(clinical, z):
        x = cloglog(clinical) - centre
        return np.exp(np.column_stack([x, z, x * z]) @ effects)

    own, times = ratios(followed.clinical_risk, followed.z), followed.time.to_numpy()
    hazard = sum(1 / own[times >= time].sum() for time in followed.query("event & time <= 10").time)
    expected = -np.expm1(-hazard * ratios(fit.held.clinical_risk, fit.held.prs_z))
    np.testing.assert_allclose(fit.held.integrated_risk, expected, rtol=1e-6)


def test_crc_s_odds_ratios_and_prevalence(world):
    fit = world.fits["crc"]
    residuals = centred(world.reference, ["colorectal"], world.reference).colorectal
    sds = residuals.groupby(world.reference.group).std()
    z = centred(world.people, ["colorectal"], world.reference).colorectal
    z *= world.people[GROUPS] @ (1 / sds)
    people = world.case_control.loc[fit.used("development")].assign(z=z)
    risk = fit.manifest["risk"]
    for sex, own in people.groupby("sex"):
        columns = own[["age", "family_history", "endoscopy", "z"]].to_numpy().T
        expected = logistic(own.event, own.study == "north", *columns)[0][3:]
        found = [*np.log([each["ratio"][sex] for each in risk["covariates"]]), risk["beta"][sex]]
        assert found == pytest.approx(expected, abs=1e-5)
    controls = people.query("event == 0")
    for factor in risk["covariates"]:
        bands = np.searchsorted(factor["prevalence"]["ages"], controls.age, "right")
        shares = controls[factor["name"]].groupby(bands).mean()
        assert factor["prevalence"]["shares"] == pytest.approx(shares.tolist())


def test_a_table_of_frequencies_can_stand_in_for_the_reference(cairs, world):
    copies = read_bed(world.folder / "reference.bed")[1][: len(world.weights)]
    frequencies = pd.DataFrame(copies.T / 2).groupby(world.reference.group.to_numpy()).mean().T
    table = world.weights.iloc[:, :4].join(frequencies.add_prefix("af_"))
    path = write(table, world.folder / "frequencies.tsv")
    words = ["fit", "--recipe", "cairs", "-w", "candidates.txt", *FLAGS["cairs"], "-o", "af.cairs"]
    words += ["--template", "cad.base", "--group-frequencies", path, "cohort.tsv", "cohort.bed"]
    cairs(*words, "--attachment", "validation=af.tsv", cwd=world.folder)
    found, usual = read(world.folder / "af.tsv").prs_z, world.fits["cairs"].held.prs_z
    assert found.std() == pytest.approx(1, abs=0.05)
    assert np.corrcoef(found, usual)[0, 1] > 0.99


# ---- Who is used ----


def with_pce_inputs(cohort):
    """In place of the supplied risk, and with some of every kind of person that is left out."""
    row = np.arange(len(cohort))
    table = cohort.drop(columns="clinical_risk").assign(race="white", hdl_cholesterol=50)
    table = table.assign(total_cholesterol=150 + row % 140, systolic_bp=100 + row % 71)
    table = table.assign(bp_treated="no", smoker="no", diabetes="no")
    return table.assign(
        familial_hypercholesterolaemia=(row % 97 == 0).astype(int),
        age=table.age.mask(row % 89 == 1, 80).mask(row % 89 == 2, 30),
        event=table.event.mask(row % 101 == 3),
        time=table.time.mask(row % 83 == 4).mask(row % 79 == 5, 30 / 365.25),
        hdl_cholesterol=table.hdl_cholesterol.mask(row % 73 == 6),
    ).rename(index=lambda name: name + "x" * name.endswith("777"))


@pytest.mark.parametrize("recipe", ["cairs", "gpsmult"])
def test_each_stage_has_the_people_that_the_paper_would_keep(world, recipe):
    table = with_pce_inputs(world.cohort)
    fit = world.fit(recipe, "--baseline", "pce", table=table)
    prior, treated = table.prior_ascvd == 1, table.lipid_treated == 1
    affected = prior | (table.event == 1)
    usable = ~table.index.str.endswith("x") & (affected | table.event.notna())
    has_pce = table.age.between(40, 79) & table.hdl_cholesterol.notna()
    developing = affected | ~treated
    followed = ~prior & table.time.notna() & has_pce
    rules = {"training": developing, "cox": followed, "validation": followed}
    if recipe == "cairs":
        usable &= table.familial_hypercholesterolaemia == 0
        developing &= table.age < 80
        is_early = (table.event == 1) & (table.time <= 30 / 365.25)
        rules = {"development 1": developing, "development 2": developing}
        rules["development 3"] = developing & has_pce
        rules["validation"] = followed & ~treated & ~is_early
    assert fit.splits.split.notna().equals(usable.rename("split"))
    for stage, rule in {"cohort": usable, **rules}.items():
        members = (fit.splits.split == stage) | (stage == "cohort")
        counts = fit.summary.query("step == @stage").groupby("statistic").estimate.sum()
        assert counts.people == (members & rule).sum()
        assert counts.cases == (members & rule & affected).sum()
        assert counts.left_out == (members & ~rule).sum()
        assert stage == "cohort" or fit.used(stage).equals(table.index[members & rule])


def test_splits_are_stratified_seeded_and_keep_families_together(world):
    fit = world.fits["cairs"]
    people = world.people.join(fit.splits)
    shares = pd.crosstab(
        [people.group.fillna(""), people.affected], people.split, normalize="index"
    )
    assert np.abs(shares - [0.4, 0.2, 0.2, 0.2]).to_numpy().max() < 0.02
    families = people.query("family > 0").groupby("family").split
    assert (families.size() == 2).sum() == PEOPLE // 20
    assert (families.nunique() == 1).all()
    other = world.fit("cairs", "--seed", 2, table=world.cohort.astype({"family": float}))
    assert (other.splits.split != fit.splits.split).mean() > 0.6
    assert other.manifest["development"]["seed"] == 2


@pytest.mark.parametrize("recipe", FLAGS)
def test_the_model_does_not_depend_on_those_held_out_or_on_threads(world, recipe):
    """Within their strata, the held-out people exchange genotypes, and their ages change."""
    fit = world.fits[recipe]
    table = (world.case_control if recipe == "crc" else world.cohort).copy()
    held = table.index.isin(fit.held.index)
    names = table.index.to_series()
    names[held] = names[held].groupby(fit.held.ancestry).transform(lambda own: np.roll(own, 1))
    table.loc[held, "age"] = 119 - table.age[held]
    table.index = pd.Index(names, name="sample_id")
    for flags in ["--threads", 1, "--kernel", "portable"], ["--threads", 3]:
        other = world.fit(recipe, *flags, table=table)
        assert other.model.read_bytes() == fit.model.read_bytes()
    assert other.held.prs_z.tolist() != fit.held.prs_z.tolist()


@pytest.mark.parametrize("recipe", FLAGS)
def test_a_model_holds_no_one_s_data(world, recipe):
    """Nothing in it is named after a person, and nothing grows with their number."""
    fit = world.fits[recipe]
    table = world.case_control if recipe == "crc" else world.cohort
    fewer = world.fit(recipe, table=table[: len(table) * 4 // 5])
    packed = fit.model.read_bytes()
    assert b"SIM" not in packed
    assert b"REF1" not in packed
    assert len(packed) < fewer.model.stat().st_size + 8192 * (recipe == "cairs") + 512
    steps = fit.manifest["development"]["steps"]
    assert min(step[4] for step in steps if step[3] in ("people", "cases")) > 50
    edges = fit.manifest["risk"].get("strata", {"edges": []})["edges"]
    assert edges == np.round(edges, 5).tolist()


def test_a_study_with_no_cases_is_named_and_changes_no_odds_ratio(world):
    controls = world.cohort[~world.cohort.index.isin(world.case_control.index)][:900]
    extra = controls[["age", "sex"]].assign(study="west", event=0, family_history=1, endoscopy=1)
    fits = [
        world.fit("crc", "--holdout", 0, table=table)
        for table in (world.case_control, pd.concat([world.case_control, extra]))
    ]
    assert "The study west has only controls" in fits[1].notes
    assert fits[1].manifest["risk"]["beta"] == fits[0].manifest["risk"]["beta"]


# ---- Exported weights ----


def test_exported_weights_give_the_mixed_scores(world):
    fit = world.fits["cairs"]
    steps = Cairs(world, fit)
    paths = [f"{fit.model.stem}_{group}.txt" for group in GROUPS]
    paths += [f"{world.fits[recipe].model.stem}.txt" for recipe in ("gpsmult", "crc")]
    found = world.frame("score", *(word for path in paths for word in ("-w", path)), "cohort.bed")
    expected = []
    for group in GROUPS:
        owner = figure(fit.summary, step="effect", group=group.upper())["item"].lower()
        expected.append(steps.weights(owner) / steps.reference.get_group(owner).std())
    layers = world.fits["gpsmult"].summary
    second = layers.query("step == 'layer 2'").set_index("item").estimate
    first = layers.query("step == 'layer 1'").set_index("item")
    expected += [first.estimate * first.group.map(second), pd.Series({"colorectal": 1.0})]
    for path, mixing in zip(paths, expected):
        mixed = world.people[mixing.index] @ mixing
        assert np.abs(found[path.removesuffix(".txt")] - mixed).max() < 1e-5 * mixed.std()


def test_weights_that_are_not_additive_are_exported_as_such(world):
    weights = pd.read_csv(world.folder / "colorectal.txt", sep="\t", comment="#")
    weights = weights.rename(columns={"effect_weight_colorectal": "effect_weight"})
    weights = weights.assign(
        is_dominant=weights.index % 3 == 0, is_recessive=weights.index % 3 == 1
    )
    name = world.fit("crc", weights=weights).model.stem
    copies = read_bed(world.folder / "reference.bed")[1][: len(weights)]
    copies = np.where(weights.is_dominant.to_numpy()[:, None], copies > 0, copies)
    copies = np.where(weights.is_recessive.to_numpy()[:, None], copies == 2, copies)
    found = world.frame("score", "-w", f"{name}.txt", "reference.bed")[name]
    np.testing.assert_allclose(found, weights.effect_weight @ copies, atol=1e-6)


def test_an_export_replaces_only_an_earlier_one(world):
    before = (world.folder / "colorectal.txt").read_bytes()
    assert "not replaced" in world.fit("crc", "--export-weights", "colorectal", status=1)
    assert (world.folder / "colorectal.txt").read_bytes() == before
    assert "absent/w.txt" in world.fit("crc", "--export-weights", "absent/w", status=1)
    world.fit("crc", "--export-weights", world.fits["crc"].model.stem)


# ---- Refusals: each also checks that no file is left ----


@pytest.mark.parametrize("recipe", ["cairs", "gpsmult"])
def test_a_constant_or_duplicated_candidate_is_refused(world, recipe):
    def refusal(values, **keywords):
        weights = world.weights.assign(effect_weight_lipids_b_worse=values)
        return world.fit(recipe, weights=weights, status=1, **keywords)

    assert "lipids_b_worse is constant" in refusal(0.0)
    copy = -3 * world.weights.effect_weight_disease_a_better
    assert "lipids_b_worse duplicates disease_a_better" in refusal(copy)
    sites, copies, people = read_bed(world.folder / "cohort.bed")
    copies[0] = 1
    write_bed(world.folder / "fixed.bed", sites, copies, people)
    message = refusal((world.weights.index == 0) * 0.2, genotypes="fixed.bed")
    assert "lipids_b_worse is constant in this cohort" in message


def test_an_empty_group_is_refused(world):
    without = world.cohort[world.people.group != "sas"]
    assert "the group SAS is empty" in world.fit("cairs", table=without, status=1)
    women = world.case_control.query("sex == 'female'")
    assert "the male group has 0 cases and 0 controls" in world.fit("crc", table=women, status=1)
    # GPSMult was itself trained on one ancestry.
    assert "SAS has fewer than 500 people" in world.fit("gpsmult", table=without).notes


@pytest.mark.parametrize("recipe", FLAGS)
def test_a_covariate_that_gives_the_outcome_away_is_refused(world, recipe):
    table = world.case_control if recipe == "crc" else world.cohort.assign(prior_ascvd=0)
    table = table.assign(leak=table.event)
    assert "separation" in world.fit(recipe, "--covariate", "leak", table=table, status=1)


@pytest.mark.parametrize("recipe", ["cairs", "gpsmult"])
def test_a_score_whose_effect_does_not_converge_is_refused(world, recipe):
    """The only candidate is one site, which decides the outcome."""
    copies = read_bed(world.folder / "cohort.bed")[1][2]
    table = world.cohort.assign(prior_ascvd=0, event=(copies > 0).astype(int))
    weights = world.weights.iloc[2:3, :5]
    assert "separation" in world.fit(recipe, table=table, weights=weights, status=1)


@pytest.mark.parametrize(
    ("recipe", "change", "words"),
    [
        ("cairs", lambda t: t.drop(columns="lipid_treated"), "needs a column lipid_treated"),
        ("cairs", lambda t: t.assign(event=t.event + 1), "as PLINK codes"),
        ("cairs", lambda t: t.assign(event=0, prior_ascvd=0), "has 0 eligible cases"),
        ("cairs", lambda t: t.assign(event=t.event * 3), "the event must be 0, 1 or 2"),
        ("cairs", lambda t: t.assign(family=t.study), "too many for a family"),
        ("cairs", lambda t: pd.concat([t, t[:1]]), f"line {PEOPLE + 2}: this sample_id is on an"),
        ("cairs", lambda t: t.rename(index=str.lower), "no sample_id in the cohort table"),
        ("cairs", lambda t: t.assign(study=["North", *t.study[1:]]), "differ only in case"),
        ("gpsmult", lambda t: t.assign(time=t.time * 365), "time-unit"),
        ("gpsmult", lambda t: t.assign(time=t.time / 2), "followed for the horizon of 10"),
        ("gpsmult", lambda t: t.drop(columns="time"), "needs follow-up"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(world, recipe, change, words):
    assert words in world.fit(recipe, table=change(world.cohort), status=1)


def test_the_table_of_candidates_must_be_whole_and_consistent(world):
    rows = world.candidates
    for table, words in [
        (rows[1:], "no row for the score disease_a_better"),
        (pd.concat([rows, rows[:1]]), "line 10: each score needs one row"),
        (rows.assign(trait=["Disease.", *rows.trait[1:]]), "traits 'Disease.' and 'disease'"),
    ]:
        path = write(table, world.folder / "other.tsv")
        assert words in world.fit("gpsmult", "--candidates", path, status=1)


def test_another_recipe_s_option_is_refused(world):
    assert "does not take the option folds" in world.fit("gpsmult", "--folds", 3, status=2)
