"""Calculations that the tests of `cairs fit` and `cairs calibrate` make for themselves."""

import json

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata


def figure(summary, **labels):
    """The one row of a summary that has these labels."""
    rows = summary[np.logical_and.reduce([summary[key] == value for key, value in labels.items()])]
    assert len(rows) == 1, labels
    return rows.iloc[0]


def manifest_of(cairs, model):
    folder = model.with_suffix(".unpacked")
    if not folder.exists():
        cairs("model", "unpack", model, "-o", folder)
    return json.loads((folder / "manifest.json").read_text())


def logistic(response, *columns, offset=0):
    """The coefficients and their standard errors, the intercept first."""
    x = np.column_stack([np.ones(len(response)), *columns]).astype(float)
    found = np.zeros(x.shape[1])
    for _ in range(12):
        chance = expit(x @ found + np.asarray(offset))
        covariance = np.linalg.inv(x.T * (chance * (1 - chance)) @ x)
        found += covariance @ x.T @ (np.asarray(response, float) - chance)
    return found, np.sqrt(covariance.diagonal())


def cloglog(risk):
    return np.log(-np.log1p(-risk))


def multiplier(risks):
    return np.log1p(-risks.integrated_risk) / np.log1p(-risks.clinical_risk)


def is_case(people, horizon):
    return ((people.event == 1) & (people.time <= horizon)).to_numpy()


def censoring_weights(people, horizon):
    """One over the reverse Kaplan-Meier estimate, and 0 for those who were censored too soon."""
    time, event = people.time.to_numpy(), people.event.to_numpy()
    times, which = np.unique(time, return_inverse=True)
    later = len(time) - np.bincount(which).cumsum()
    censored = np.bincount(which, event == 0)
    uncensored = np.r_[1, np.cumprod(1 - censored / np.maximum(later + censored, 1))]
    has_ended = (time <= horizon) & (event > 0)
    passed = np.minimum(np.searchsorted(times, time), np.searchsorted(times, horizon, "right"))
    return (has_ended | (time > horizon)) / uncensored[passed]


def aalen_johansen(people, horizon):
    times, which = np.unique(people.time, return_inverse=True)
    at_risk = np.bincount(which)[::-1].cumsum()[::-1]
    free = np.r_[1, np.cumprod(1 - np.bincount(which, people.event > 0) / at_risk)[:-1]]
    return (free * np.bincount(which, people.event == 1) / at_risk)[times <= horizon].sum()


def auc(cases, values):
    count = cases.sum()
    return (rankdata(values)[cases].mean() - (count + 1) / 2) / (len(cases) - count)
