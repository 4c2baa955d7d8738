"""Fixtures for every test that is written in Python."""

import csv
import io
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CAIRS_BUILD", ROOT / "build"))


class Command:
    """Runs the command: `cairs("score", "-w", path, ...)`.

    Fails the test unless the exit status is `status` (None allows any). Returns the finished
    process, whose `stdout` and `stderr` are text. Other keywords go to subprocess.run.
    """

    path = BUILD / "cairs"

    def __call__(self, *arguments, status=0, **keywords):
        keywords.setdefault("text", True)
        done = subprocess.run([self.path, *map(str, arguments)], capture_output=True, **keywords)
        assert status is None or done.returncode == status, done.stderr
        return done

    def rows(self, *arguments, **keywords):
        """The result as one dict of text for each row."""
        text = self(*arguments, **keywords).stdout
        return list(csv.DictReader(io.StringIO(text), delimiter="\t"))

    def frame(self, *arguments, **keywords):
        """The result as a pandas frame, with every bit of each number."""
        import pandas as pd

        text = io.StringIO(self(*arguments, **keywords).stdout)
        return pd.read_csv(text, sep="\t", dtype={"sample_id": str}, float_precision="round_trip")


@pytest.fixture(scope="session")
def cairs():
    return Command()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    """The folder of reference data."""
    folder = os.environ.get("CAIRS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CAIRS_DATA does not name the reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def demo():
    """The folder of the simulated cohort."""
    return ROOT / "examples" / "demo"


@pytest.fixture(scope="session")
def prototypes():
    """Each function of the public header, with its result's type and then its arguments'."""
    header = (ROOT / "include" / "cairs.h").read_text()
    found = re.findall(r"^CAIRS_API ([^(]*?)(cairs_\w+)\(([^;]*)\);", header, re.MULTILINE)
    return {
        name: [result.strip()]
        + [re.sub(r"\w+$", "", each).strip() for each in arguments.split(",") if each != "void"]
        for result, name, arguments in found
    }


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    """Two people at two sites, as (VCF, scoring file). Their sums are 0.25 and 1."""
    folder = tmp_path_factory.mktemp("pair")
    (folder / "pair.vcf").write_text(
        "##fileformat=VCFv4.2\n"
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t007\tZoë\n"
        "1\t1000\t.\tA\tG\t.\t.\t.\tGT\t0/0\t1/1\n"
        "1\t2000\t.\tA\tC\t.\t.\t.\tGT\t0/1\t1/1\n",
        "utf-8",
    )
    (folder / "small.txt").write_text(
        "chr_name\tchr_position\teffect_allele\tother_allele\teffect_weight\n"
        "1\t1000\tG\tA\t0.5\n"
        "1\t2000\tA\tC\t0.25\n"
    )
    return folder / "pair.vcf", folder / "small.txt"


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The folder that tests/study.py fills."""
    from study import simulate

    return simulate(tmp_path_factory.mktemp("study"))
