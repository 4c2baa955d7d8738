"""R CMD check, which runs the package's examples and tests, and the three interfaces compared."""

import io
import subprocess

import numpy as np
import pandas as pd

import cairs as package

# Numbers leave R in hexadecimal, so that none of the library's own printing is relied on.
SAVE = """
numbers <- vapply(found, is.double, NA)
found[numbers] <- lapply(found[numbers], function(x) ifelse(is.na(x), "nan", sprintf("%a", x)))
write.csv(found, stdout(), row.names = FALSE)
"""


def test_r_cmd_check_has_no_errors_or_warnings(build, tmp_path):
    tarball = build / f"cairs_{package.__version__}.tar.gz"
    words = ["R", "CMD", "check", "--no-manual", tarball]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    status = done.stdout.rpartition("Status:")[2]
    assert done.returncode == 0, done.stdout
    assert "WARNING" not in status, done.stdout


def assert_all_agree(from_command, from_python, call_in_r, *paths):
    script = f"library(cairs); files <- commandArgs(TRUE); found <- {call_in_r}{SAVE}"
    words = ["Rscript", "-", *paths]
    text = subprocess.run(words, input=script, stdout=subprocess.PIPE, text=True, check=True).stdout
    from_r = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    assert list(from_command) == list(from_python) == list(from_r)
    for name, column in from_python.items():
        if column.dtype == float:
            np.testing.assert_array_equal(column, from_command[name])
            np.testing.assert_array_equal(column, from_r[name].map(float.fromhex))
        else:
            assert column.fillna("NA").equals(from_r[name])
    assert from_python["sample_id"].equals(from_command["sample_id"])


def test_scores_of_real_genomes_have_the_same_bits(cairs, data):
    genomes = data / "genomes/pgs586_3202/PGS000586_GRCh38.vcf.gz"
    weights = next(data.glob("scores/**/PGS000586*GRCh38*"))
    found = package.score(genomes, weights)
    assert found["PGS000586"].count() == 3202
    from_command = cairs.frame("score", "-w", weights, genomes)
    assert_all_agree(from_command, found, "score(files[1], files[2])", genomes, weights)


def test_ancestry_of_real_genomes_has_the_same_bits(cairs, data):
    genomes = data / "genomes/kg2504/kg2504.bed"
    found = package.ancestry("cad", genomes)
    assert found["pc1"].count() == 2504
    assert_all_agree(cairs.frame("ancestry", genomes), found, 'ancestry("cad", files)', genomes)


def assert_risks_agree(cairs, patients, genomes, least):
    found = package.risk("cad", pd.read_csv(patients, float_precision="round_trip"), genomes)
    assert found["integrated_risk"].count() >= least
    from_command = cairs.frame("risk", "-m", "cad", "-p", patients, genomes)
    call = 'risk("cad", read.csv(files[1], stringsAsFactors = TRUE), files[2])'
    assert_all_agree(from_command, found, call, patients, genomes)


def test_risks_of_real_genomes_have_the_same_bits(cairs, data, demo, tmp_path):
    genomes = data / "genomes/kg2504/kg2504.bed"
    people = [line.split()[1] for line in genomes.with_suffix(".fam").read_text().splitlines()]
    simulated = pd.read_csv(demo / "patients.csv").sample(len(people), replace=True, random_state=1)
    simulated.assign(sample_id=people).to_csv(tmp_path / "patients.csv", index=False)
    assert_risks_agree(cairs, tmp_path / "patients.csv", genomes, 2000)


def test_risks_of_the_demo_have_the_same_bits(cairs, demo):
    assert_risks_agree(cairs, demo / "patients.csv", demo / "cohort.vcf.gz", 10)
