"""min-cell: no small count is shown, or can be worked out from what is."""

import re

import numpy as np
import pandas as pd
import pytest
from validating import ADJUSTED, RISKS, TIMED, Page, simulate

CELL = 11


@pytest.fixture(scope="module")
def people():
    return simulate(2000, 1)


def assert_no_small(counts):
    counts = np.abs(np.asarray(counts, dtype=float))
    assert not ((counts > 0.5) & (counts < CELL - 0.5)).any(), counts


def test_levels_cannot_be_had_by_subtraction(validate, people):
    people = people.assign(site=people.site.mask(people.index < 7, "island"))
    people.loc[10:12, "age"] = np.nan
    flags = [*TIMED, *RISKS, *ADJUSTED, "--by", "site", "--by", "sex", "--min-cell", CELL]
    found = validate(people, *flags)
    frame = found.frame
    assert not frame.group.str.contains("island").any()
    assert np.isnan(found("rows_left_out").estimate)
    assert frame.group.str.startswith("site=").any()
    counts = frame[frame.estimator.str.startswith("count")]
    assert_no_small(counts.estimate)
    for _, same in counts.groupby(["statistic", counts.model.fillna("")]):
        for column in ("site=", "sex="):
            levels = same.estimate[same.group.str.startswith(column)]
            assert_no_small([same.estimate[same.group == "all"].sum() - levels.sum()])
    hidden = frame[frame.group.str.startswith("sex=")].assign(gone=frame.estimate.isna())
    hidden = hidden[hidden.statistic.isin(["sensitivity", "split_high_n", "nri"])]
    assert hidden.gone.any()
    assert (hidden.groupby(["statistic", "model", "threshold"]).gone.nunique() == 1).all()


def test_bins_and_curves_cannot_be_subtracted(validate, people):
    flags = [*TIMED, *RISKS, "--by", "sex", "--min-cell", CELL]
    names = ("calibration", "score_strata", "percentiles")
    bins = pd.concat(validate(people, *flags, sheet=name) for name in names)
    assert set(bins.group) == {"all"}
    for _, same in bins.groupby("model"):
        below = same.groupby((same["from"] == 0).cumsum().values)[["n", "events"]].cumsum()
        steps = below.sort_values("n").diff().dropna()
        assert_no_small([steps.events, steps.n - steps.events])
    assert len(bins) > 30

    curves = validate(people, *flags, sheet="curves")
    assert set(curves.group) == {"all"}
    assert curves.at_risk.isna().all()
    whole = curves[curves.curve == "everyone"]
    assert len(whole) > 5
    assert set(curves.time) == set(whole.time)
    assert_no_small(curves.groupby([curves.model.fillna(""), "curve"]).events.diff())
    moves = validate(people, *flags, sheet="reclassification")
    assert list(moves.move) == ["down", "same", "up"]
    assert_no_small([moves.events, moves.n - moves.events])


def from_cells(cells):
    """Case-control people from {(old risk, new risk): cases}, with 40 controls in each cell."""
    rows = [(*risks, i < cases) for risks, cases in cells.items() for i in range(cases + 40)]
    return pd.DataFrame(rows, columns=["old", "new", "event"])


LOW, BORDER, MIDDLE, HIGH = 0.01, 0.06, 0.1, 0.3
STAYERS = {(risk, risk): 30 for risk in (LOW, BORDER, MIDDLE, HIGH)}


@pytest.mark.parametrize(
    ("cells", "cell", "flags", "statistic"),
    [
        # A paired difference and its variance give the cases that cross a threshold each way.
        (STAYERS | {(HIGH, MIDDLE): 30}, (MIDDLE, HIGH), [], "sensitivity_difference"),
        # Those who stay high are those who were high, less those who moved down.
        ({(LOW, LOW): 30, (LOW, HIGH): 30, (HIGH, LOW): 30}, (HIGH, HIGH), [0.2], "nri"),
        # Those who move up, less those who move up from the band.
        (STAYERS | {(MIDDLE, HIGH): 30}, (LOW, BORDER), [], "split_high_events"),
        # Those whose risk rises, less those whose category does.
        (STAYERS | {(MIDDLE, HIGH): 30}, (LOW, 0.02), [], "nri_continuous"),
    ],
)
def test_a_cell_cannot_be_solved_for(validate, cells, cell, flags, statistic):
    flags = [*RISKS, "--min-cell", CELL, *(["--threshold", *flags] if flags else [])]
    for cases in (CELL, CELL - 1):
        found = validate(from_cells(cells | {cell: cases}), *flags).frame
        rows = found[found.statistic == statistic]
        assert set(rows.reason == "withheld under min-cell") == {cases < CELL}


def test_nested_groupings_cannot_be_subtracted(validate, people):
    region = np.where(people.index < 1000, "coast", "inland")
    clinic = region + np.where(people.index % 2, " one", " two").astype(object)
    people = people.assign(region=region, clinic=clinic)
    flags = [*TIMED, "--by", "clinic", "--by", "region", "--min-cell", CELL]
    assert validate(people, *flags)("n", group="region=coast").estimate == 1000
    people.loc[:2, "clinic"], people.loc[1800:, "clinic"] = "tiny", None
    found = validate(people, *flags)
    assert found("n", group="clinic=coast one").estimate == 499
    assert not found.frame.group.str.startswith("region=").any()
    assert "nest" in found("all_statistics", group="region").reason


def test_few_carriers_and_few_deaths_stay_hidden(validate, people, tmp_path):
    people = people.assign(carrier=people.index < 15)
    people.loc[(people.event == 2) & (people.index > 50), "event"] = 0
    flags = [*TIMED, *RISKS, "--score", "carrier", "--min-cell", CELL]
    found = validate(people, *flags)
    for name in ("auc", "c_index", "hazard_ratio", "odds_ratio"):
        assert found(name, "carrier").reason == "withheld under min-cell"
    assert found("competing_events").reason == "withheld under min-cell"
    assert found("auc", "new").estimate > 0.5
    assert (
        validate(people, *flags, sheet="curves")
        .query("curve == 'everyone'")
        .kaplan_meier.isna()
        .all()
    )


def test_the_notes_and_the_page_hold_no_small_count(validate, people, tmp_path):
    people = people.assign(site=people.site.mask(people.index < 7, "island"))
    people.loc[10:12, "new"] = np.nan
    path = tmp_path / "report.html"
    flags = [*TIMED, *RISKS, "--by", "site", "--min-cell", CELL, "--report", path]
    for text in (validate(people, *flags, status=0), Page(path).text):
        assert "missing value: fewer than 11." in text
        assert "island" not in text
    assert "events " not in "".join(re.findall("<svg.*?</svg>", path.read_text()))
    assert "<td>down</td>" in path.read_text()
