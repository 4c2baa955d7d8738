"""The jobs of calls.c from Python, and the scoring job on a local cluster."""

import sys
import tempfile
import time

import cairs

PATIENT = {"sample_id": "a", "age": 55, "sex": "male", "race": "white", "total_cholesterol": 213}
PATIENT |= {"hdl_cholesterol": 50, "systolic_bp": 120, "prs_z": 1, "ancestry": "EUR"}
PATIENT |= dict.fromkeys(["bp_treated", "smoker", "diabetes", "prior_ascvd"], False)


def timed(work):
    time.sleep(0.5)  # the threads of NumPy's BLAS spin for a while after it is loaded
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    print(seconds, float(result.iloc[0, 1] if hasattr(result, "iloc") else result).hex())


def score(genotypes, weights, threads):
    timed(lambda: cairs.score(genotypes, weights, threads=threads))


def cohort(patients, threads):
    model = cairs.Model("cad")
    timed(lambda: cairs.risk(model, patients, threads=threads))


def patient(count):
    model = cairs.Model("cad")
    calls = range(int(count))
    timed(lambda: min(cairs.patient_risk(model, PATIENT)["clinical_risk"] for _ in calls))


def dask(genotypes, weights, workers):
    from distributed import Client

    from cairs.dask import score

    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=int(workers), **settings) as client, tempfile.TemporaryDirectory() as at:
        timed(lambda: score(client, genotypes, weights, folder=at, pieces=int(workers)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
