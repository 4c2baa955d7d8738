"""Reading a Bundle through the command."""

import csv
import os

from bundles import AS_OF, text_of

RISK = ["risk", "-m", "cad", "--fhir", "-"]
COMPLETE = ["--complete", "all"]
LATER = "2025-03-01"


def inputs_of(cairs, whole, *flags, as_of=AS_OF):
    """The rows of the attachment `inputs`, by input; `medicine` is a list of names."""
    words = [*RISK, *flags, "-o", os.devnull, "--attachment", "inputs=-"]
    words += ["--as-of", as_of] if as_of else []
    rows = cairs.rows(*words, input=text_of(whole), status=None)
    names = [row["entry"] for row in rows if row["input"] == "medicine"]
    assert rows, cairs(*words, input=text_of(whole), status=None).stderr
    return {row["input"]: row for row in rows} | {"medicine": names}


def refusal_of(cairs, whole, *flags, status=1):
    done = cairs(*RISK, "--as-of", AS_OF, *flags, input=text_of(whole), status=status)
    assert not done.stdout
    return done.stderr


def answer(row):
    """The value, or why there is none."""
    return row["status"] if row["value"] == "NA" else row["value"]


def table(path):
    with open(path) as file:
        return list(csv.DictReader(file, delimiter="\t"))
