"""cairs validate against reference values, R, and simulations with a known answer."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from validating import ADJUSTED, RISKS, TIMED, Page, simulate


@pytest.fixture(scope="module")
def people():
    return simulate(2000, 1)


@pytest.fixture(scope="module")
def in_r(people, tmp_path_factory):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    path = tmp_path_factory.mktemp("r") / "cohort.tsv"
    people.to_csv(path, sep="\t", index=False)
    script = Path(__file__).with_name("validate_reference.R")
    done = subprocess.run(["Rscript", script, path], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    lines = map(str.split, done.stdout.splitlines())
    return {name: [float(value) for value in values] for name, *values in lines}


def close(expected):
    return pytest.approx(expected, abs=1e-8, rel=0)


def differences(found, expected):
    """R gives an estimate, then perhaps its standard error and its limits."""
    ours = list(found[["estimate", "se", "lower", "upper"]])[: len(expected)]
    return None if ours == close(expected) else (ours, expected)


# ---- Reference values ----


def test_every_nhanes_value(data, validate):
    cohort = pd.read_csv(data / "cohort/nhanes_cohort.tsv", sep="\t")
    flags = ["--time", "months", "--horizon", 120.5, "--threshold", 0.025, "--threshold", 0.05]
    flags += ["--risk", "risk_pce", "--risk", "risk_base", "--risk", "risk_full"]
    timed = validate(cohort, *flags)
    early = cohort[cohort.cycle <= 2007]
    early = early.assign(event=((early.event == 1) & (early.months <= 120.5)).astype(int))
    plain = validate(early, "--risk", "risk_full", "--bins", 5)
    places = {
        "cuminc_event1": "observed_risk",
        "cuminc_event2": "competing_risk",
        "one_minus_km_event1": "observed_risk_km",
        "mean_predicted_over_cuminc": "predicted_over_observed",
        "harrell_c": "c_index",
        "harrell_c_se": "c_index.se",
        "pairs_tied_risk": "pairs_tied",
        "auc_t": "auc",
        "auc_t_se": "auc.se",
        "brier_t": "brier",
        "auc_t_difference": "auc_difference",
        "auc_t_difference_se": "auc_difference.se",
        "binary_n": "n",
        "binary_cases": "events",
        "binary_auc": "auc",
        "binary_auc_variance": "auc.se",
        "binary_e_over_o": "predicted_over_observed",
        "binary_e_over_o_lower": "predicted_over_observed.lower",
        "binary_e_over_o_upper": "predicted_over_observed.upper",
        "binary_hl_chisq_5groups": "calibration_wald",
        "binary_hl_p": "calibration_wald.p",
    }
    for row in pd.read_csv(data / "cohort/nhanes_expected.tsv", sep="\t").itertuples():
        name = places.get(row.statistic, row.statistic.replace("_categorical", ""))
        statistic, _, column = name.partition(".")
        is_plain = row.statistic.startswith("binary")
        model = None if is_plain or row.model == "." else row.model
        found = (plain if is_plain else timed)(statistic, model)[column or "estimate"]
        expected = row.value**0.5 if row.statistic.endswith("variance") else row.value
        assert found == close(expected), row

    bins = validate(cohort, *flags, sheet="calibration").query("model == 'risk_full'")
    expected = pd.read_csv(data / "cohort/nhanes_calibration.tsv", sep="\t")
    assert bins[["bin", "n", "events", "mean_predicted", "observed"]].values == close(
        expected.values
    )


SU_TABLE_1 = [
    (313.56, 309, 1.01, 0.91, 1.13),
    (13.96, 11, 1.27, 0.70, 2.29),
    (48.40, 37, 1.31, 0.95, 1.81),
    (251.19, 261, 0.96, 0.85, 1.09),
    (279.24, 270, 1.03, 0.92, 1.17),
    (34.32, 39, 0.88, 0.64, 1.20),
    (160.66, 173, 0.93, 0.80, 1.08),
    (152.90, 136, 1.12, 0.95, 1.33),
    (136.55, 139, 0.98, 0.83, 1.16),
    (177.01, 170, 1.04, 0.90, 1.21),
]


def test_the_intervals_of_su_table_1(validate):
    strata = [
        pd.DataFrame({"event": np.arange(400) < cases, "e": expected / 400, "stratum": i})
        for i, (expected, cases, *_) in enumerate(SU_TABLE_1)
    ]
    found = validate(pd.concat(strata), "--expected", "e", "--by", "stratum")
    for i, (_, _, *published) in enumerate(SU_TABLE_1):
        row = found("expected_over_observed", group=f"stratum={i}")
        assert [round(row[column], 2) for column in ("estimate", "lower", "upper")] == published


# ---- R ----


def test_follow_up_agrees_with_r(validate, people, in_r):
    flags = [*TIMED, *RISKS, *ADJUSTED, "--strata", "sex", "--by", "site"]
    found = validate(people, *flags)
    of_new = ["c_index", "auc", "brier", "calibration_intercept", "calibration_slope"]
    at_threshold = ["sensitivity", "specificity", "ppv", "npv", "net_benefit"]
    places = {name: {"model": "new"} for name in of_new}
    places |= {name: {"model": "new", "threshold": 0.2} for name in at_threshold}
    places |= {
        name: {"group": "site"} for name in in_r if name.startswith(("hazard_ratio_", "log"))
    }
    places["c_index_fixed"] = {"group": "site", "model": "new"}
    places["calibration_wald"] = {"model": "new"}
    names = set(in_r) - {"curve_at_30", "top_stratum", "tail_odds"}
    wrong = {
        name: differences(found(name, **places.get(name, {})), in_r[name])
        for name in names
        if not name.startswith("plain")
    }
    assert len(wrong) > 30
    assert {name: pair for name, pair in wrong.items() if pair} == {}

    point = validate(people, *flags, sheet="curves").query("curve == 'everyone' and time == 30")
    columns = ["aalen_johansen", "competing", "kaplan_meier", "km_lower", "km_upper"]
    assert list(point[columns].iloc[0]) == close(in_r["curve_at_30"])
    top = validate(people, *flags, sheet="score_strata").iloc[6]
    assert list(top[["observed", "lower", "upper"]]) == close(in_r["top_stratum"])


def test_case_control_agrees_with_r(validate, people, in_r):
    found = validate(people, "--event", "case", *RISKS, *ADJUSTED)
    for name in filter(lambda name: name.startswith("plain_"), in_r):
        statistic = name.removeprefix("plain_")
        model = "new" if statistic == "auc" or statistic.startswith("calibration") else None
        assert differences(found(statistic, model), in_r[name]) is None, name
    for multiple in (3, 4, 5):
        step = round(1000 * found(f"share_{multiple}x_odds").estimate)
        assert in_r["tail_odds"][step - 1] >= multiple > [*in_r["tail_odds"], 0][step]


def test_attachments_agree_with_counting(validate, people):
    flags = ["--event", "case", *RISKS, "--score", "score"]
    rank = people.score.rank() - 1
    percentiles = people.groupby(rank // 20)[["case", "score"]].mean().values
    assert validate(people, *flags, sheet="percentiles")[
        ["observed", "mean_score"]
    ].values == close(percentiles)

    mean = people.new.groupby(7 * rank // len(people)).mean()
    odds = mean / (1 - mean)
    assert list(validate(people, *flags, sheet="score_strata").predicted) == close(
        list(odds / odds[3])
    )

    for row in validate(people, *flags, sheet="reclassification").itertuples():
        cell = people.query(
            f"{row.old_from} <= old < {row.old_to} and {row.new_from} <= new < {row.new_to}"
        )
        assert (row.n, row.events) == (len(cell), cell.case.sum())

    for row in validate(people, *flags, "--threshold", 0.21, sheet="decision_curve")[
        ::7
    ].itertuples():
        gains = np.where(people.case, 1, -row.threshold / (1 - row.threshold))
        treated = people[row.model] >= row.threshold
        assert [row.net_benefit, row.treat_all] == close([(gains * treated).mean(), gains.mean()])


# ---- Simulations with a known answer ----


def test_standard_errors_are_the_spread_between_samples(validate):
    people = simulate(100_000, 6).drop(columns=["sample_id", "sex", "site"]).round(3)
    people["level"] = people.index % 100
    flags = [*TIMED, *RISKS, "--score", "score", "--by", "level"]
    found = validate(people, *flags, "--analysis", "split", "--analysis", "odds").frame
    found = found[found.group.str.startswith("level=")]
    for name in ("number_needed_to_screen", "odds_ratio"):
        rows = found[found.statistic == name]
        assert rows.se.mean() == pytest.approx(np.log(rows.estimate).std(), rel=0.2), name


def test_influence_functions_agree_with_the_bootstrap(validate):
    people = simulate(5000, 2)
    flags = [*TIMED, *RISKS, "--threshold", 0.1]
    exact = validate(people, *flags).frame
    resampled = validate(people, *flags, "--bootstrap", 1000).frame
    rows = resampled.estimator.str.endswith("bootstrap")
    assert rows.sum() == 36
    assert list(resampled.estimate[rows]) == list(exact.estimate[rows])
    assert list(resampled.se[rows]) == pytest.approx(list(exact.se[rows]), rel=0.1)
    assert ((resampled.lower - exact.lower).abs() < 0.5 * exact.se)[rows].all()


def test_the_bootstrap_follows_its_seed_alone(validate, people):
    flags = [*TIMED, *RISKS, *ADJUSTED, "--bootstrap", 40]
    one = validate(people, *flags, "--threads", 1, "--kernel", "portable").frame
    assert one.equals(validate(people, *flags, "--threads", 3).frame)
    assert not one.equals(validate(people, *flags, "--seed", 2).frame)


def test_a_true_risk_is_calibrated_as_often_as_promised(validate):
    random = np.random.default_rng(3)
    count, levels = 100_000, 100
    rate = 0.01 * np.exp(0.5 * random.normal(size=count))
    exits = np.array(
        [random.uniform(0, 150, count), *random.exponential([1 / rate, 200 + 0 * rate])]
    )
    people = pd.DataFrame({"time": exits.min(axis=0), "event": exits.argmin(axis=0)})
    people["risk"] = rate / (rate + 0.005) * -np.expm1(-60 * (rate + 0.005))
    people["level"] = np.arange(count) % levels
    flags = ["--risk", "risk", "--by", "level", "--analysis", "calibration", "--bins", 4]
    found = validate(people.round(5), *TIMED, *flags).frame.query("group != 'all'")
    for name in ("predicted_over_observed", "calibration_intercept", "calibration_slope"):
        assert stats.kstest(found.p[found.statistic == name], "uniform").pvalue > 0.01, name
    for name in ("calibration_chi_square", "calibration_wald"):
        assert stats.kstest(found.p[found.statistic == name], "uniform").pvalue > 0.01, name


def test_the_test_of_fit_keeps_its_size_with_few_events(validate):
    random = np.random.default_rng(5)
    count, levels = 200_000, 200
    risk = (0.035 * np.exp(0.7 * random.normal(size=count))).clip(max=0.9).round(4)
    onset, leaving = 60 * random.random(count) / risk, random.uniform(0, 150, count)
    people = pd.DataFrame({"time": np.minimum(onset, leaving).round(2), "event": onset < leaving})
    people = people.assign(risk=risk, level=np.arange(count) % levels)
    found = validate(people, *TIMED, "--risk", "risk", "--by", "level", "--analysis", "calibration")
    tests = found.frame.query("group != 'all' and statistic == 'calibration_chi_square'")
    assert tests.estimator.str.endswith("on 10 df").all()
    assert tests.estimate.mean() == pytest.approx(10, abs=1)
    assert 0.02 < (tests.p < 0.05).mean() < 0.1


def test_tails_and_liability_recover_what_was_simulated(validate):
    random = np.random.default_rng(4)
    score = random.normal(size=60_000).round(4)
    rank = stats.rankdata(score) / len(score)
    has = random.random(len(score)) < 0.2
    odds = 0.2 * np.where(rank > 0.9, 8, np.where(rank <= 0.1, 1 / 8, 1))
    people = pd.DataFrame({"score": score, "event": random.random(len(score)) < odds / (1 + odds)})
    found = validate(people, "--score", "score", "--analysis", "tails")
    # A tail wider than the tenth is a mixture of two known risks.
    for name, extreme, wanted in (("4x", 1.6, 0.8), ("quarter", 0.025, 0.05)):
        share = 0.1 * (extreme / (1 + extreme) - 1 / 6) / (wanted / (1 + wanted) - 1 / 6)
        assert found(f"share_{name}_odds").estimate == pytest.approx(share, abs=0.012)

    # The mean of the top 30% of this hazard is that of people with the condition.
    rate = np.where(has, 1 + 0.85, 1 + rank)
    people = pd.DataFrame({"score": score, "has": has, "time": random.exponential(1 / rate)})
    people["event"] = people.time < 0.5
    people["time"] = people.time.clip(upper=0.5).round(5)
    flags = ["--time", "time", "--score", "score", "--condition", "has", "--analysis", "tails"]
    assert validate(people, *flags)("share_equivalent").estimate == pytest.approx(0.3, abs=0.1)

    liability = 0.1**0.5 * score + 0.9**0.5 * random.normal(size=len(score))
    people = pd.DataFrame({"score": score, "event": liability > stats.norm.isf(0.1)})
    people = people[people.event | has]
    found = validate(people, "--score", "score", "--prevalence", 0.1, "--analysis", "odds")
    assert found("normal_liability_r2").estimate == pytest.approx(0.1, abs=0.01)

    # Censoring hides some of the same outcomes, and the weights make up for it.
    onset = np.where(people.event, random.uniform(0, 60, len(people)), np.inf)
    leaving = random.uniform(0, 120, len(people))
    people = people.assign(time=np.minimum(onset, leaving).round(2), event=onset < leaving)
    timed = validate(people, *TIMED, "--score", "score", "--prevalence", 0.1, "--analysis", "odds")
    for name in ("nagelkerke_r2", "liability_r2", "normal_liability_r2"):
        assert timed(name).estimate == pytest.approx(found(name).estimate, abs=0.01), name


def test_a_tiny_level_adds_one_degree_to_the_log_rank_test(validate):
    for seed in range(6):
        people = simulate(20_000, seed)[["time", "event", "site"]]
        people.loc[len(people)] = [0.5, 1, "east"]
        people.loc[len(people)] = [0.5, 0, "zenith"]
        found = validate(people, *TIMED, "--by", "site")
        assert found("log_rank", group="site").estimator.endswith("on 3 df")


# ---- Awkward cohorts ----


def test_awkward_levels_give_reasons_and_leave_the_rest(validate, people):
    people = people.assign(level="ordinary", twin=people.age * 2)
    people.loc[(people.event == 0) & (people.index < 200), "level"] = "no events"
    people.loc[(people.time < 40) & (people.index > 1500), "level"] = "brief"
    people.loc[people.index[people.time > 60][-1], "level"] = "alone"
    people.loc[[300, 301, 302], "new"] = np.nan
    people.loc[[303, 304], "age"] = np.nan
    people["nothing"] = np.nan
    flags = [*TIMED, *RISKS, "--risk", "nothing", *ADJUSTED, "--score", "twin", "--by", "level"]
    found = validate(people, *flags)
    assert (found.frame.estimate.notna() | found.frame.reason.notna()).all()
    assert found.frame.estimator.notna().all()
    assert found("rows_left_out").estimate == found("missing", "new").estimate == 3
    assert found("n_adjusted").estimate == 1995
    assert "no values" in found("all_statistics", "nothing").reason
    assert "collinear" in found("hazard_ratio", "twin").reason
    assert "no events" in found("auc", "new", "level=no events").reason
    assert "before the horizon" in found("auc", "new", "level=brief").reason
    assert found("c_index", "new", "level=brief").estimate > 0
    assert found("n", group="level=alone").estimate == 1
    assert found("hazard_ratio", "score", "level=ordinary").lower > 1
    assert "over 2 levels" in found("c_index_fixed", "new", "level").estimator

    doubled = validate(people, *TIMED, *ADJUSTED, "--covariate", "twin")("hazard_ratio")
    assert "covariate twin" in doubled.reason
    assert doubled.estimate == close(validate(people, *TIMED, *ADJUSTED)("hazard_ratio").estimate)
    assert (
        "nobody"
        in validate(people, *TIMED, *ADJUSTED, "--factor", "nothing")("hazard_ratio").reason
    )


@pytest.mark.parametrize("flags", [[], ["--bootstrap", 50]])
def test_a_constant_risk_has_no_interval(validate, people, flags):
    found = validate(people.assign(old=0.1), *TIMED, *RISKS, "--by", "site", *flags)
    for name in ("c_index", "auc"):
        assert found(name, "old").estimate == close(0.5)
        assert "no interval" in found(name, "old").reason
        assert "fewer than two" in found(f"{name}_fixed", "old", "site").reason


def test_a_horizon_past_the_follow_up_leaves_what_needs_none(validate, people):
    found = validate(people, "--time", "time", "--horizon", 500, *RISKS, *ADJUSTED)
    for name in ("auc", "brier", "sensitivity", "nri", "calibration_slope", "odds_ratio"):
        assert set(found.frame.reason[found.frame.statistic == name]) == {
            "follow-up ends before the horizon"
        }
    within = validate(people, *TIMED, *RISKS, *ADJUSTED)
    for name in ("c_index", "hazard_ratio"):
        assert found(name, "score").estimate == within(name, "score").estimate


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--risk", "new", "--analysis", "hazard"], "hazard needs a score"),
        (["--risk", "new", "--analysis", "split"], "split needs two risks"),
        (["--risk", "new", "--strata", "sex"], "strata needs a score"),
        (["--covariate", "age"], "covariate needs a risk or a score"),
        (["--risk", "new", "--by", "new:0.1", "--min-cell", 5], "could be subtracted"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(validate, people, flags, words):
    assert words in validate(people, *TIMED, *flags, status=2)


@pytest.mark.parametrize("design", [["--event", "case"], TIMED])
def test_separation_spoils_only_the_effect_that_it_makes_infinite(validate, people, design):
    rare = (people.case == 0) & (people.event != 1) & (people.index < 50)
    people = people.assign(
        rare=rare, perfect=people.event == 1 if "--time" in design else people.case
    )
    statistic = "hazard_ratio" if "--time" in design else "odds_ratio"
    found = validate(
        people, *design, "--score", "score", "--score", "perfect", "--covariate", "rare"
    )
    assert "separation" in found(statistic, "perfect").reason
    without = validate(people[~rare], *design, "--score", "score")(statistic).estimate
    rescaled = without ** (people.score.std() / people.score[~rare].std())
    assert found(statistic, "score").estimate == pytest.approx(rescaled, rel=1e-6)


def test_follow_up_may_stop_at_the_horizon(validate, people):
    flags = ["--time", "time", "--horizon", 60.5, "--risk", "new"]
    whole, cut = validate(people, *flags), validate(people, *flags, "--truncate")
    for name in ("auc", "brier", "calibration_slope"):
        assert list(cut(name)[["estimate", "se"]]) == close(list(whole(name)[["estimate", "se"]]))
    assert cut("c_index").estimate != whole("c_index").estimate


def test_the_order_of_rows_has_no_part(validate, people):
    flags = [*TIMED, *RISKS, *ADJUSTED, "--by", "age:50,65"]
    straight = validate(people, *flags)
    assert straight("n", group="age=50 to under 65").estimate == people.age.between(50, 64).sum()
    pd.testing.assert_frame_equal(straight.frame, validate(people[::-1], *flags).frame, atol=1e-9)


@pytest.mark.parametrize(
    ("change", "flags", "words"),
    [
        ({"new": 12.5}, [*TIMED, *RISKS], "line 2: column new must be a risk"),
        ({"time": -1}, TIMED, "not negative"),
        ({"event": 3}, TIMED, "competing event"),
        ({}, [], "when no time column"),
        ({"event": np.nan}, TIMED, "no row"),
        ({}, [*TIMED, "--by", "score"], "give ranges"),
        ({"age": ["6O"] + [60] * 1999}, [*TIMED, *ADJUSTED], "line 2"),
        ({"site": ["East"] + ["east"] * 1999}, [*TIMED, *ADJUSTED], "spells differently"),
        ({"site": ["1.0"] + ["1"] * 1999}, [*TIMED, "--by", "site"], "spells differently"),
        ({}, [*TIMED, "--min-cell", 1000], "min-cell"),
    ],
)
def test_bad_input_is_refused(validate, people, change, flags, words):
    assert words in validate(people.assign(**change), *flags, status=1)


# ---- Joins and models ----


def test_tables_join_by_sample_id(validate, people, tmp_path):
    other = tmp_path / "other.tsv"
    people[["sample_id", "new", "old"]][:4:-1].to_csv(other, sep="\t", index=False)
    cohort = people.drop(columns="new")
    joined = validate(cohort, *TIMED, "--risk", "new", "--join", other)
    assert joined("rows_left_out").estimate == 5
    assert joined("auc").estimate == validate(people[5:], *TIMED, "--risk", "new")("auc").estimate
    assert "old@1" in validate(cohort, *TIMED, "--risk", "old", "--join", other, status=2)
    assert validate(cohort, *TIMED, "--risk", "old@0", "--join", other)("n").estimate == 2000
    assert "repeats" in validate(pd.concat([cohort] * 2), *TIMED, "--join", other, status=1)


def test_a_model_gives_expected_cases_and_fixes_the_horizon(cairs, validate, people, tmp_path):
    people = people[:300].assign(time=people.time.clip(upper=72) // 24 * 24 + 12, age=60)
    people = people.assign(race="white", family_history=0, endoscopy=0, prior_crc=0)
    patients, risks = tmp_path / "patients.tsv", tmp_path / "risks.tsv"
    people.to_csv(patients, sep="\t", index=False)
    expected = 0
    for years in (1, 3, 5):
        cairs("risk", "-m", "crc", "-p", patients, "--years", years, "-o", risks)
        mine = people.time.clip(upper=60) == 12 * years
        expected += pd.read_csv(risks, sep="\t").clinical_risk[mine].sum()
    found = validate(people, *TIMED, "-m", "crc", "--time-unit", "months")
    assert found("expected_cases").estimate == close(expected)
    assert found("sensitivity").threshold == 0.0029
    assert "time-unit" in validate(people, *TIMED, "-m", "crc", status=2)

    some = people.assign(prior_crc=people.index < 4)
    assert validate(some, *TIMED, "-m", "crc", "--time-unit", "months")("missing").estimate == 4

    joined = ["--join", risks, "--risk", "clinical_risk"]
    assert validate(people, *TIMED, *joined)("brier").estimate == found("brier").estimate
    assert "5-year risk" in validate(people, *TIMED, *joined, "--time-unit", "days", status=1)
    assert "5-year risk" in validate(people, *TIMED[:3], 36, *joined, status=1)
    assert "10-year risk" in validate(people, *TIMED, "--risk", "new", "-m", "cad", status=1)


# ---- The page ----


def test_the_page_has_its_figures_and_keeps_text_as_text(validate, people, tmp_path):
    name = '<script src="x">&'
    people = people.rename(columns={"score": "<b>"}).replace({"site": {"east": name}})
    path = tmp_path / "report.html"
    found = validate(people, *TIMED, *RISKS, "--score", "<b>", "--by", "site", "--report", path)
    page = Page(path)
    assert not {"script", "b", "link", "img"} & set(page.tags)
    assert not {"src", "href"} & {key for key, _ in page.values}
    assert not any("NA" in value for _, value in page.values)
    assert name in page.text
    assert f"{found('auc', 'new').estimate:.3f}" in page.text
    figures = {value for key, value in page.values if key == "aria-label"}
    wanted = {"Absolute risk", "By percentile", "Hazard ratio per SD", "Risk by percentile"}
    assert figures >= {*wanted, "Reclassification", "By subgroup", "In the uncertain band"}


def test_a_case_control_page_has_no_curves(validate, people, tmp_path):
    path = tmp_path / "report.html"
    found = validate(people, "--event", "case", *ADJUSTED, "--report", path)
    figures = {value for key, value in Page(path).values if key == "aria-label"}
    assert figures == {"Odds ratio per SD", "AUC", "Risk by percentile", "Relative risk in strata"}
    ratio = found("odds_ratio")
    words = f"{ratio.estimate:.2f} ({ratio.lower:.2f} to {ratio.upper:.2f})"
    assert words in Page(path).text
    assert f"OR per SD {words}" in validate(people, "--event", "case", *ADJUSTED, status=0)
