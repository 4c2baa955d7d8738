"""The PCE and the caIRS in pandas and NumPy: risk_pandas.py PATIENTS OUTPUT.

It writes fewer columns than `cairs risk` does, and checks nothing.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtr

# White women, Black women, white men and Black men; the last two rows are the mean and survival.
COEFFICIENTS = np.array(
    [
        [-29.799, 17.1141, 12.344, 2.469],
        [4.884, 0, 0, 0],
        [13.54, 0.9396, 11.853, 0.302],
        [-3.114, 0, -2.664, 0],
        [-13.578, -18.9196, -7.99, -0.307],
        [3.149, 4.4748, 1.769, 0],
        [2.019, 29.2907, 1.797, 1.916],
        [0, -6.4321, 0, 0],
        [1.957, 27.8197, 1.764, 1.809],
        [0, -6.0873, 0, 0],
        [7.574, 0.6908, 7.837, 0.549],
        [-1.665, 0, -1.795, 0],
        [0.661, 0.8738, 0.658, 0.645],
        [-29.1817, 86.6081, 61.1816, 19.5425],
        [0.96652, 0.95334, 0.91436, 0.89536],
    ]
)


def risks(patients: pd.DataFrame) -> pd.DataFrame:
    """Return each patient's risks under the built-in coronary model."""
    group = (2 * (patients["sex"] == "male") + (patients["race"] == "black")).to_numpy()
    measured = ["age", "total_cholesterol", "hdl_cholesterol", "systolic_bp"]
    age, total, hdl, pressure = np.log(patients[measured].to_numpy(dtype=float).T)
    treated = pressure * patients["bp_treated"].to_numpy()
    paired = [age, total, hdl, treated, pressure - treated, patients["smoker"].to_numpy()]
    terms = [each for term in paired for each in (term, age * term)]
    terms += [patients["diabetes"].to_numpy(), -1]
    predictor = sum(COEFFICIENTS[row, group] * term for row, term in enumerate(terms))
    clinical = 1 - COEFFICIENTS[-1, group] ** np.exp(predictor)
    effect = np.log(np.where(patients["ancestry"] == "AFR", 1.24, 1.47))
    z = patients["prs_z"].to_numpy()
    integrated = 1 - (1 - clinical) ** np.exp(effect * z - effect**2 / 2)
    names = np.array(["low", "borderline", "intermediate", "high"])
    return pd.DataFrame(
        {
            "sample_id": patients["sample_id"],
            "clinical_risk": clinical,
            "prs_z": z,
            "prs_percentile": 100 * ndtr(z),
            "integrated_risk": integrated,
            "category": names[np.digitize(integrated, [0.05, 0.075, 0.2])],
            "status": "ok",
        }
    )


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1], sep="\t", dtype={"sample_id": str})
    risks(table).to_csv(sys.argv[2], sep="\t", index=False)
