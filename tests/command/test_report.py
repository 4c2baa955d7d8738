"""One patient's report, as a RiskAssessment, JSON and a page."""

import gzip
import html.parser
import json
import os
import re
import shutil
import subprocess

import pytest
from bundles import AS_OF, ICD, bundle, condition, guideline_example, medicine, result, text_of

HOSTILE = """<img src=x onerror="alert('&')">\\ [a](b) Zoë"""
HEADER = "sample_id,age,sex,race,total_cholesterol,hdl_cholesterol,systolic_bp\n"
HEALTHY = [f"--set={name}=no" for name in ("bp_treated", "smoker", "diabetes", "prior_ascvd")]


class Page(html.parser.HTMLParser):
    """What a reader sees: `text`, the `rows` of the table, and the `tags` and `attributes` used."""

    def __init__(self, source):
        super().__init__()
        self.text, self.rows, self.tags, self.attributes = "", [], set(), set()
        self.in_cell = False
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        self.in_cell = tag in ("th", "td")
        if tag == "tr":
            self.rows.append([])
        elif self.in_cell:
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.in_cell = False

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data


@pytest.fixture(scope="module")
def cases(demo):
    """The words of each kind of run, and its standard input."""
    table = ["-p", demo / "patients.csv", "--report-on", "SIM001"]
    fhir = ["--fhir", demo / "bundle.json"]
    genotypes = demo / "cohort.vcf.gz"
    extras = [result("4548-4", 40, "mmol/mol"), result("9318-7", 3, "mg/mmol")]
    extras += [result("98979-8", 88, "mL/min/{1.73_m2}"), result("2089-1", 5.5, "mmol/L")]
    extras += [medicine("617310", "a statin " * 20), medicine("314076", "lisinopril " * 20)]
    extras += [medicine(str(n), f"{HOSTILE} {n} " * 9) for n in range(1, 30)]
    extras += [condition(ICD, code, "a long name " * 20) for code in ("E11.9", "E78.01")]
    crowded = ["--fhir", "-", "--as-of", AS_OF, "--complete", "all", "--baseline", "prevent"]
    crowded += ["--set", "sample_id=SIM001", "--set", "sdi=5", genotypes]
    return {
        "table": (["-m", "cad", *table, genotypes], None),
        "bundle": (["-m", "cad", *fhir, "--complete", "all", genotypes], None),
        "crc": (["-m", "crc", *fhir, "--complete", "all", genotypes], None),
        "clinical only": (["-m", "cad", *table], None),
        "withheld": (["-m", "cad", *fhir, genotypes], None),
        "crowded": (["-m", "cad", *crowded], text_of(bundle(*guideline_example(), *extras))),
    }


CASES = ["table", "bundle", "crc", "clinical only", "withheld", "crowded"]


@pytest.fixture
def report(cairs, cases):
    def run(case, form, *flags):
        words, text = cases[case]
        words = ["risk", *words, *flags, "--format", form]
        output = cairs(*words, input=text, status=int(case == "withheld")).stdout
        return output if form == "html" else json.loads(output)

    return run


@pytest.fixture
def tabled(cairs, cases):
    """The same run's row of the table."""

    def run(case):
        words, text = cases[case]
        words = [word for word in words if word not in ("--report-on", "SIM001")]
        return cairs.rows("risk", *words, input=text, status=None)[0]

    return run


def number(cell):
    return None if cell == "NA" else float(cell)


def has_nothing_empty(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return value not in (None, "", [], {}) and all(map(has_nothing_empty, inner))


@pytest.mark.parametrize("case", CASES)
def test_json_and_fhir_hold_the_table_s_figures(report, tabled, case):
    row, plain, fhir = tabled(case), report(case, "json"), report(case, "fhir")
    for name in ("clinical_risk", "integrated_risk", "prs_z", "prs_percentile", "coverage"):
        assert plain[name] == number(row[name])
    for name in ("sample_id", "status", "reason", "flags", "category", "clinical_category"):
        assert (plain[name] or "NA") == row[name]
    assert plain["model"]["checksum"] == row["model_checksum"]

    percentages = {each["id"]: each["probabilityDecimal"] for each in fhir.get("prediction", [])}
    given = [name for name in ("integrated", "clinical") if row[f"{name}_risk"] != "NA"]
    assert list(percentages.items()) == [(name, 100 * float(row[f"{name}_risk"])) for name in given]
    assert fhir["status"] == ("final" if given else "cancelled")
    assert row["model_checksum"] in fhir["method"]["text"]
    notes = " ".join(note["text"] for note in fhir["note"])
    assert "research use" in notes
    assert all(row[name] in notes for name in ("reason", "flags") if row[name] != "NA")
    assert has_nothing_empty(fhir)


def test_a_risk_assessment_passes_the_r4_schema(data, report):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads(
        gzip.decompress((data / "clinical/fhir/fhir-r4.schema.json.gz").read_bytes())
    )
    only = {"definitions": schema["definitions"], "$ref": "#/definitions/RiskAssessment"}
    validator = jsonschema.Draft6Validator(only)
    for case in CASES:
        validator.validate(report(case, "fhir"))
    assert not validator.is_valid(report("table", "fhir") | {"occurrenceDateTime": "today"})


def test_a_risk_assessment_names_its_subject_date_and_basis(report):
    fhir = report("bundle", "fhir", "--set", "smoker=yes")
    assert fhir["subject"] == {"reference": "Patient/SIM006"}
    assert fhir["occurrenceDateTime"] == "2025-06-02T09:00:00-04:00"
    assert [each["reference"] for each in fhir["basis"]] == [
        "Patient/SIM006",
        "Observation/tc",
        "Observation/hdl",
        "Observation/bp",
        "MedicationRequest/amlodipine",
    ]
    ages = fhir["prediction"][0]["whenRange"]
    assert (ages["low"]["value"], ages["high"]["value"]) == (59, 69)

    fhir = report("table", "fhir")
    assert fhir["subject"] == {"identifier": {"value": "SIM001"}}
    assert "occurrenceDateTime" not in fhir
    for loose in ("2025-01-31 10:00:00Z", "2025-01-31T10:00Z", "2025-01-31T10:00:00+0100"):
        assert report("table", "fhir", "--report-date", loose)["occurrenceDateTime"] == "2025-01-31"
    fhir = report("table", "fhir", "--subject", "Patient/7", "--report-date", "2025-01-31")
    assert (fhir["subject"], fhir["occurrenceDateTime"]) == (
        {"reference": "Patient/7"},
        "2025-01-31",
    )


def test_the_inputs_are_those_that_were_used(report):
    flags = ["--set", "hdl_cholesterol=1.293 mmol/L"]
    inputs = {each["input"]: each for each in report("bundle", "json", *flags)["inputs"]}
    assert inputs["hdl_cholesterol"]["value"] == pytest.approx(50)
    assert (inputs["hdl_cholesterol"]["status"], inputs["hdl_cholesterol"]["date"]) == (
        "given",
        None,
    )
    assert (inputs["total_cholesterol"]["value"], inputs["total_cholesterol"]["age_days"]) == (
        182,
        210,
    )
    assert "endoscopy" not in inputs
    rows = Page(report("bundle", "html", *flags)).rows
    assert ["HDL cholesterol", "50 mg/dL (1.29 mmol/L)", "", "given by the caller"] in rows
    assert ["Total cholesterol", "182 mg/dL", "2024-11-04, 6 months", "recorded"] in rows
    assert [
        "Antihypertensive treatment",
        "yes",
        "2022-03-01, 3 years",
        "from amlodipine 5 MG Oral Tablet",
    ] in rows


def test_the_page_says_what_the_score_changed(report, tabled):
    row, text = tabled("table"), Page(report("table", "html")).text
    assert (row["clinical_category"], row["category"]) == ("borderline", "intermediate")
    assert "raises the category from borderline to intermediate" in text
    assert report("table", "json")["category_changed"] is True
    assert f"without the score{100 * float(row['clinical_risk']):.1f}%Borderline" in text
    assert f"polygenic score{100 * float(row['integrated_risk']):.1f}%Intermediate" in text
    assert f"In the highest {100 - float(row['prs_percentile']):.1f}%" in text
    assert "research use, not clinically validated" in text
    assert row["model_checksum"] in text
    assert "does not change the category" in Page(report("bundle", "html")).text
    assert report("bundle", "json")["category_changed"] is False


def test_the_page_shows_no_risk_that_is_withheld(report, tabled):
    text = Page(report("clinical only", "html")).text
    assert "With the polygenic scoreNot given" in text
    assert "Clinical risk only: no genetic input" in text
    assert report("clinical only", "json")["category_changed"] is None
    page = Page(report("withheld", "html"))
    assert page.text.count("Not given") == 2
    assert f"No risk is given: {tabled('withheld')['reason']}" in page.text
    assert ["Diabetes", "unknown"] in [row[:2] for row in page.rows]
    notes = [note["text"] for note in report("withheld", "fhir")["note"]]
    assert any(note.startswith("diabetes is unknown: not found") for note in notes)


def test_the_colorectal_page_gives_the_age_at_the_threshold(report, tabled):
    text = Page(report("crc", "html")).text
    assert "5-year risk of first colorectal cancer" in text
    assert "threshold of 0.29% in 5 years" in text
    assert f"reached at age {float(tabled('crc')['threshold_age']):.3g}" in text
    assert "above 0.29%" not in Page(report("crc", "html", "--years", "10")).text


def test_a_risk_is_not_rounded_across_a_boundary(cairs):
    words = ["risk", "-m", "cad", "-p", "-", *HEALTHY, "--format", "html"]
    # The guideline's example, 5.3786%, is just under a boundary of 5.4%.
    row = HEADER + "1,55,male,white,213,50,120\n"
    assert "5.4%Borderline" in Page(cairs(*words, input=row).stdout).text
    assert "5.38%0% to 5.4%" in Page(cairs(*words, "--category-cut=0.054", input=row).stdout).text
    # The PCE gives 4.975% here.
    row = HEADER + "1,55,male,white,199.4,50,120\n"
    assert re.search(r"4\.9\d%Low", Page(cairs(*words, input=row).stdout).text)


def test_users_text_stays_text(cairs, report):
    words = ["risk", "-m", "cad", "-p", "-", *HEALTHY, "--report-on", HOSTILE, "--format"]
    table = HEADER + '"' + HOSTILE.replace('"', '""') + '",55,male,white,213,50,120\n'
    assert json.loads(cairs(*words, "json", input=table).stdout)["sample_id"] == HOSTILE
    for source in (cairs(*words, "html", input=table).stdout, report("crowded", "html")):
        page = Page(source)
        assert HOSTILE in page.text
        assert not page.tags & {"img", "script", "link", "a"}
        assert not page.attributes & {"src", "href", "onerror"}
        assert "url(" not in source
    assert "and 21 more" in page.text
    assert len(report("crowded", "json")["unrecognised_medicines"]) == 29
    note = report("crowded", "fhir")["note"][-2]["text"]
    assert r"\<img" in note
    assert r"\[a\](b)" in note


def test_a_report_s_flag_is_refused_for_a_table(cairs, cases):
    done = cairs("risk", *cases["bundle"][0], "--subject", "Patient/7", status=2)
    assert "--subject needs --format" in done.stderr


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_fullest_report_prints_on_one_page(report, tmp_path):
    (tmp_path / "report.html").write_text(report("crowded", "html"), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync no-pdf-header-footer"
    words = [f"--{flag}" for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0)]
    words += [
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--print-to-pdf={tmp_path / 'report.pdf'}",
    ]
    subprocess.run(
        ["chromium", *words, (tmp_path / "report.html").as_uri()],
        check=True,
        capture_output=True,
        timeout=120,
    )
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) == 1
