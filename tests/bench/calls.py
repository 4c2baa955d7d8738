"""The jobs of calls.c, from Python."""

import sys
import time

import cairs

job, *words = sys.argv[1:]
model = cairs.Model("cad")
patient = {"sample_id": "a", "age": 55, "sex": "male", "race": "white", "total_cholesterol": 213}
patient |= {"hdl_cholesterol": 50, "systolic_bp": 120, "prs_z": 1, "ancestry": "EUR"}
patient |= dict.fromkeys(["bp_treated", "smoker", "diabetes", "prior_ascvd"], False)

start = time.perf_counter()
if job == "score":
    result = cairs.score(words[0], words[1], threads=words[2])
elif job == "cohort":
    result = cairs.risk(model, words[0], threads=words[1])
else:
    for _ in range(int(words[0])):
        result = cairs.patient_risk(model, patient)
seconds = time.perf_counter() - start
print(seconds, float(result["clinical_risk"] if job == "patient" else result.iloc[0, 1]).hex())
