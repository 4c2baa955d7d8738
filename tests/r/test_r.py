"""R CMD check, which runs the package's examples and tests, and the three interfaces compared."""

import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from command.populations import read_bed, write_weights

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
            words = column.astype(object).fillna("NA").tolist()
            assert words == from_r[name].tolist() == from_command[name].fillna("NA").tolist()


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


def assert_risks_agree(cairs, model, patients, genomes, least):
    found = package.risk(model, pd.read_csv(patients), genomes)
    assert found["integrated_risk"].count() >= least
    from_command = cairs.frame("risk", "-m", model, "-p", patients, genomes)
    call = "risk(files[1], read.csv(files[2], stringsAsFactors = TRUE), files[3])"
    assert_all_agree(from_command, found, call, model, patients, genomes)


def test_risks_of_real_genomes_have_the_same_bits(cairs, data, demo, tmp_path):
    """These genomes lack the built-in scores' sites, so the model has random weights on others."""
    genomes = data / "genomes/kg2504/kg2504.bed"
    sites, _, people = read_bed(genomes)
    weights = np.random.RandomState(1).normal(size=len(sites))
    options = {
        "labels": genomes.with_name("labels.tsv"),
        "reference_build": "GRCh37",
        "effect": 1.5,
    }
    options["weights"] = write_weights(tmp_path / "weights.txt", sites, random=weights)
    package.Model.build(genomes, **options)[0].pack(tmp_path / "model")
    simulated = pd.read_csv(demo / "patients.csv").sample(len(people), replace=True, random_state=1)
    simulated.assign(sample_id=people).to_csv(tmp_path / "patients.csv", index=False)
    assert_risks_agree(cairs, tmp_path / "model", tmp_path / "patients.csv", genomes, 2400)


def test_risks_of_the_demo_have_the_same_bits(cairs, demo):
    assert_risks_agree(cairs, "cad", demo / "patients.csv", demo / "cohort.vcf.gz", 40)


@pytest.mark.parametrize("form", ["fhir", "html"])
def test_a_bundle_gives_the_same_report(cairs, demo, form):
    bundle, genomes, day = demo / "bundle.json", demo / "cohort.vcf.gz", "2025-06-01"
    words = ["--fhir", bundle, genomes, "--complete=all", "--as-of", day, "--report-date", day]
    expected = cairs("risk", "-m", "cad", *words, "--format", form).stdout
    patient = package.read_fhir(bundle.read_bytes(), complete="all", as_of=day)
    risks = package.risk("cad", patient, genomes)
    assert risks["status"][0] == "ok"
    assert package.report("cad", patient, risks, format=form, report_date=day) == expected
    script = """library(cairs); x <- commandArgs(TRUE)
        patient <- read_fhir(readLines(x[1]), complete = "all", as_of = as.Date(x[3]))
        risks <- risk("cad", patient, x[2])
        writeLines(report("cad", patient, risks, format = x[4], report_date = x[3]), sep = "",
                   useBytes = TRUE)"""
    words = ["Rscript", "-", bundle, genomes, day, form]
    assert subprocess.check_output(words, input=script, text=True) == expected


OUTCOMES = {"time": "years", "event": "cad"}
PANEL = {"labels": "groups.tsv", "reference_build": "GRCh38"}
IN_R = 'read.delim("exact.tsv", stringsAsFactors = TRUE)'


def as_flags(options):
    pairs = [(k, v) for k, given in options.items() for v in np.atleast_1d(given)]
    return [f"--{name.replace('_', '-')}={value}" for name, value in pairs]


def as_r(options):
    return ", ".join(
        f"{k} = c({repr(np.atleast_1d(v).tolist())[1:-1]})" for k, v in options.items()
    )


@pytest.fixture
def cohort(study, monkeypatch):
    """R reads decimals to within a bit, so the table's numbers are made exact in binary."""
    monkeypatch.chdir(study)
    frame = pd.read_csv("cohort.tsv", sep="\t")
    decimals = frame.select_dtypes(float).columns
    frame[decimals] = np.ceil(frame[decimals] * 1024) / 1024
    frame.to_csv("exact.tsv", sep="\t", index=False)
    return frame


def test_validation_has_the_same_bits(cairs, cohort):
    options = {**OUTCOMES, "horizon": 10, "risk": ["clinical_risk", "integrated_risk"], "by": "sex"}
    found = package.validate(cohort, **options)
    assert found["estimate"].count() > 50
    from_command = cairs.frame("validate", "exact.tsv", *as_flags(options))
    assert_all_agree(from_command, found, f"validate({IN_R}, {as_r(options)})")


@pytest.mark.parametrize("verb", ["calibrate", "fit", "model build"])
def test_a_new_model_has_the_same_bits(cairs, cohort, tmp_path, verb):
    if verb == "calibrate":
        options, words = OUTCOMES, ["-m", "cad", "exact.tsv", "cohort.pgen"]
        model, summary = package.calibrate("cad", cohort, "cohort.pgen", **options)
        call = f'calibrate("cad", {IN_R}, "cohort.pgen", '
    elif verb == "fit":
        options = {**OUTCOMES, **PANEL, "recipe": "cairs", "weights": ["a.txt", "b.txt"]}
        words = ["--panel-genotypes", "reference.pgen", "exact.tsv", "cohort.pgen"]
        model, summary = package.fit(cohort, "cohort.pgen", "reference.pgen", **options)
        call = f'fit({IN_R}, "cohort.pgen", panel_genotypes = "reference.pgen", '
    else:
        options, words = {**PANEL, "weights": "a.txt", "effect": 1.5}, ["reference.pgen"]
        model, summary = package.Model.build("reference.pgen", **options)
        call = 'model_build("reference.pgen", '
    from_command = cairs.frame(
        *verb.split(), *words, *as_flags(options), "-o", tmp_path / "command"
    )
    call = f"{{made <- {call}{as_r(options)}); model_pack(made$model, files); made$summary}}"
    assert_all_agree(from_command, summary, call, tmp_path / "r")
    assert bytes(model) == (tmp_path / "r").read_bytes() == (tmp_path / "command").read_bytes()


@pytest.mark.parametrize("locale", ["C", "en_US.ISO-8859-1"])
def test_text_and_paths_in_a_locale_that_is_not_utf8(pair, tmp_path, locale):
    """Zoë is in UTF-8 in the file, but the caller's text and paths are as the locale has them."""
    name = "Zoë".encode("utf-8" if locale == "C" else "latin1")
    if locale != "C":
        subprocess.run(
            ["localedef", "-i", "en_US", "-f", "ISO-8859-1", tmp_path / locale], check=True
        )
    (tmp_path / os.fsdecode(name)).write_bytes(pair[0].read_bytes())
    in_r = "x <- commandArgs(TRUE); cat(cairs::score(x[1], x[2], keep = rep(x[1], 2))$small)"
    in_python = "import cairs, sys; _, x, w = sys.argv; print(*cairs.score(x, w, keep=[x]).small)"
    environment = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": locale}
    for words in (["Rscript", "-e", in_r], [sys.executable, "-c", in_python]):
        printed = subprocess.check_output([*words, name, pair[1]], cwd=tmp_path, env=environment)
        assert float(printed) == 1
