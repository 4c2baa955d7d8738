"""Write a simulated cohort with follow-up to the path given. Nobody here is real.

The hazard is made up, and is not that of any built-in model, so a validation has faults to find.
"""

import sys

import numpy as np
import pandas as pd

PEOPLE = 4000
ANCESTRIES = {"white": "EUR", "black": "AFR"}

random = np.random.default_rng(1)
people = pd.DataFrame({"sample_id": [f"SIM{i}" for i in range(PEOPLE)]}).assign(
    age=random.integers(40, 80, PEOPLE),
    sex=random.choice(["female", "male"], PEOPLE),
    race=random.choice(list(ANCESTRIES), PEOPLE, p=[0.7, 0.3]),
    total_cholesterol=random.normal(205, 30, PEOPLE).clip(130, 320).astype(int),
    hdl_cholesterol=random.normal(53, 12, PEOPLE).clip(20, 100).astype(int),
    systolic_bp=random.normal(130, 15, PEOPLE).clip(90, 200).astype(int),
    bp_treated=random.binomial(1, 0.3, PEOPLE),
    smoker=random.binomial(1, 0.15, PEOPLE),
    diabetes=random.binomial(1, 0.1, PEOPLE),
    prior_ascvd=0,
    prs_z=random.normal(size=PEOPLE).round(2),
)
log_hazard = people.eval(
    "-5.5 + 0.07 * (age - 60) + 0.5 * (sex == 'male') + 0.6 * smoker + 0.6 * diabetes"
    " + 0.005 * (total_cholesterol - 205) - 0.015 * (hdl_cholesterol - 53)"
    " + 0.015 * (systolic_bp - 130) + 0.5 * prs_z",
    engine="python",
)
# In the order of the event's codes: last seen, the outcome, and death from another cause.
exits = np.array(
    [
        random.uniform(5, 15, PEOPLE),
        random.exponential(np.exp(-log_hazard)),
        random.exponential(150 * np.exp(-0.08 * (people.age - 60))),
    ]
)
people.assign(
    ancestry=people.race.map(ANCESTRIES),
    years=exits.min(axis=0).round(2),
    event=exits.argmin(axis=0),
    case=(exits[1] <= 10).astype(int),
).to_csv(sys.argv[1], index=False, compression={"method": "gzip", "mtime": 0})
