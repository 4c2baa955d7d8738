"""A simulated cohort, and cairs validate run on one."""

import html.parser

import numpy as np
import pandas as pd

TIMED = ["--time", "time", "--horizon", 60]
RISKS = ["--risk", "old", "--risk", "new"]
ADJUSTED = ["--score", "score", "--covariate", "age,site"]


def simulate(count, seed):
    """Whole-month times and rounded risks make ties; about a quarter are censored early."""
    random = np.random.default_rng(seed)
    age = random.uniform(40, 80, count).round()
    score = random.normal(size=count)
    site = random.integers(3, size=count)
    clinical = 0.002 * np.exp(0.05 * (age - 60))
    rate = clinical * np.exp((0.4 + 0.25 * site) * score)
    exits = [random.uniform(0, 200, count), random.exponential(1 / rate)]
    exits = np.ceil([*exits, random.exponential(400, count)])
    return pd.DataFrame(
        {
            "sample_id": [f"p{i}" for i in range(count)],
            "time": exits.min(axis=0),
            "event": 2 - exits[::-1].argmin(axis=0),
            "case": (exits[1] <= 60).astype(int),
            "old": -np.expm1(-60 * clinical).round(3),
            "new": -np.expm1(-60 * rate).round(3).clip(-0.99, -0.001),
            "score": score,
            "age": age,
            "sex": random.choice(["female", "male"], count),
            "site": np.array(["east", "north", "west"])[site],
        }
    )


class Result:
    def __init__(self, frame):
        self.frame = frame

    def __call__(self, statistic, model=None, group="all", threshold=None):
        rows = self.frame[(self.frame.statistic == statistic) & (self.frame.group == group)]
        rows = rows if model is None else rows[rows.model == model]
        rows = rows if threshold is None else rows[rows.threshold == threshold]
        assert len(rows) == 1, (statistic, model, rows)
        return rows.iloc[0]


class Validating:
    """Runs on a frame. With `sheet`, gives that attachment, and with `status` the message."""

    def __init__(self, cairs, folder):
        self.cairs, self.folder = cairs, folder

    def __call__(self, people, *flags, sheet=None, status=None):
        path, attached = self.folder / "cohort.tsv", self.folder / "sheet.tsv"
        people.to_csv(path, sep="\t", index=False, na_rep="NA")
        if status is not None:
            return self.cairs("validate", path, *flags, status=status).stderr
        if sheet:
            self.cairs("validate", path, *flags, "--attachment", f"{sheet}={attached}")
            return pd.read_csv(attached, sep="\t")
        return Result(self.cairs.frame("validate", path, *flags))


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.values, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.values += attributes

    def handle_data(self, data):
        self.text += data
