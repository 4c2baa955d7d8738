"""A patient from a FHIR Bundle."""

import csv
import gzip
import json
import math
import os

import pytest
from bundles import (
    AS_OF,
    ASIAN,
    BLACK,
    HISPANIC,
    ICD,
    RXNORM,
    SNOMED,
    US_CORE,
    WHITE,
    bundle,
    categories,
    cholesterol,
    concept,
    condition,
    guideline_example,
    medicine,
    observation,
    patient,
    pressure,
    procedure,
    quantity,
    relative,
    resource,
    result,
    smoking,
    text_of,
)

RISK = ["risk", "-m", "cad", "--fhir", "-"]
COMPLETE = ["--complete", "all"]


@pytest.fixture
def read(cairs):
    """The rows of the attachment `inputs`, by input; `medicine` is a list of names."""

    def run(whole, *flags, as_of=AS_OF):
        words = [*RISK, *flags, "-o", os.devnull, "--attachment", "inputs=-"]
        words += ["--as-of", as_of] if as_of else []
        rows = cairs.rows(*words, input=text_of(whole), status=None)
        names = [row["entry"] for row in rows if row["input"] == "medicine"]
        assert rows, cairs(*words, input=text_of(whole), status=None).stderr
        return {row["input"]: row for row in rows} | {"medicine": names}

    return run


@pytest.fixture
def refusal(cairs):
    def run(whole, *flags, status=1):
        done = cairs(*RISK, "--as-of", AS_OF, *flags, input=text_of(whole), status=status)
        assert not done.stdout
        return done.stderr

    return run


def answer(row):
    """The value, or why there is none."""
    return row["status"] if row["value"] == "NA" else row["value"]


def table(path):
    with open(path) as file:
        return list(csv.DictReader(file, delimiter="\t"))


# ---- Known answers ----


def test_the_guideline_s_example_in_either_unit(cairs):
    molar = [result("14647-2", 213 * 0.02586, "mmol/L"), result("14646-4", 1.293, "mmol/L")]
    for resources in (guideline_example(), molar + guideline_example()[2:]):
        words = [*RISK, "--as-of", AS_OF, *COMPLETE]
        (row,) = cairs.rows(*words, input=text_of(bundle(*resources)))
        assert float(row["clinical_risk"]) == pytest.approx(0.053786, abs=5e-7)


@pytest.mark.parametrize("model", ["cad", "crc"])
def test_the_demo_bundle_is_its_row_of_the_demo_table(cairs, demo, model):
    words = ["risk", "-m", model, demo / "cohort.vcf.gz"]
    (row,) = cairs.rows(*words, "--fhir", demo / "bundle.json", *COMPLETE)
    assert row["status"] == "ok"
    assert row in cairs.rows(*words, "-p", demo / "patients.csv")


@pytest.mark.parametrize("case", range(3))
def test_synthea_s_patients(cairs, data, read, case):
    folder = data / "clinical" / "fhir"
    expected = table(folder / "bundle_expected.tsv")[case]
    text = gzip.decompress((folder / expected["file"]).read_bytes()).decode()
    found = read(text, *COMPLETE, as_of=expected["as_of"])
    assert [found[name]["value"] for name in ("age", "sex")] == [expected["age"], expected["sex"]]
    assert (found["race"]["value"] == "black") == (expected["race"] == "black")
    names = {"bp_tx": "bp_treated", "tc": "total_cholesterol", "hdl": "hdl_cholesterol"}
    names |= {"sbp": "systolic_bp", "smoking": "smoker"}
    for name in ("bp_tx", "statin", "smoker", "diabetes"):
        assert found[names.get(name, name)]["value"] == ["no", "yes"][int(expected[name])]
    for item in table(folder / "bundle_latest_values.tsv"):
        if item["file"] == expected["file"] and item["loinc"] != "NA":
            row = found[names.get(item["item"], item["item"])]
            assert row["date"] == item["effective"]
            assert item["ucum"] == "NA" or row["value"] == f"{item['value']} {item['ucum']}"

    words = [*RISK, "--as-of", expected["as_of"], *COMPLETE]
    prevent = ["--baseline", "prevent", "--prevent-variant", "base"]
    for column, flags in (("pce_extended", []), ("prevent_base_ascvd_10", prevent)):
        (row,) = cairs.rows(*words, *flags, input=text, status=int(expected[column] == "NA"))
        if expected[column] == "NA":
            assert row["reason"].startswith("egfr and creatinine are both missing")
        else:
            assert float(row["clinical_risk"]) == pytest.approx(float(expected[column]), abs=1e-12)


# ---- Observations ----

LATER = "2025-03-01"
OLD = cholesterol(180)
CHOLESTEROL = {
    "the latest": ([OLD, cholesterol(200, LATER)], "200 mg/dL"),
    "on the day": ([OLD, cholesterol(200, "2025-06-02T23:59:59-10:00")], "200 mg/dL"),
    "the day after": ([OLD, cholesterol(200, "2025-06-03T00:00:00+14:00")], "180 mg/dL"),
    "by the instant, not the text": (
        [
            cholesterol(180, "2025-03-02T01:00:00+10:00"),
            cholesterol(200, "2025-03-01T12:00:00-05:00"),
        ],
        "200 mg/dL",
    ),
    "as a database writes it": (
        [cholesterol(180, "2025-03-01 14:00:00+0530"), cholesterol(200, "2025-03-01 10:00+01")],
        "200 mg/dL",
    ),
    "by a fraction of a second": (
        [cholesterol(180, "2025-03-01T10:00:00.25Z"), cholesterol(200, "2025-03-01T10:00:00.5Z")],
        "200 mg/dL",
    ),
    "a day after an evening": (
        [cholesterol(180, "2025-03-01T23:00:00-05:00"), cholesterol(200, "2025-03-02")],
        "200 mg/dL",
    ),
    "a later month": ([OLD, cholesterol(200, "2025-02")], "200 mg/dL"),
    "a year that holds the other": (
        [cholesterol(180, LATER), cholesterol(200, "2025")],
        "uncertain",
    ),
    "a period": ([OLD, cholesterol(200, None, effectivePeriod={"start": LATER})], "200 mg/dL"),
    "issued": ([OLD, cholesterol(200, None, issued=LATER + "T10:00:00Z")], "200 mg/dL"),
    "undated": ([cholesterol(200, None)], "unusable"),
    "amended": ([OLD, cholesterol(200, status="amended")], "200 mg/dL"),
    "corrected": ([OLD, cholesterol(200, status="corrected")], "200 mg/dL"),
    "twice": ([OLD, OLD], "180 mg/dL"),
    "two that differ": ([OLD, cholesterol(200)], "uncertain"),
    "two that differ, from two laboratories": ([OLD, result("2093-3", 240, "mg/dl")], "uncertain"),
    "an annotation": ([result("2093-3", 200, "mg/dL{calc}")], "200 mg/dL"),
    "two units": ([OLD, result("14647-2", 4.65, "mmol/L")], "4.65 mmol/L"),
    "a comparator": (
        [OLD, observation("2093-3", LATER, valueQuantity=quantity(300, "mg/dL", comparator=">"))],
        "unusable",
    ),
    "a string": ([OLD, observation("2093-3", LATER, valueString="high")], "unusable"),
    "no unit": ([OLD, observation("2093-3", LATER, valueQuantity={"value": 200})], "unusable"),
    "only a unit's text": (
        [observation("2093-3", valueQuantity={"value": 5.2, "unit": "mmol/l"})],
        "5.2 mmol/l",
    ),
    "the code over the text": (
        [observation("2093-3", valueQuantity=quantity(5.2, "mmol/L", unit="mg/dL"))],
        "5.2 mmol/L",
    ),
    "no value": (
        [OLD, observation("2093-3", LATER, dataAbsentReason={"text": "lost"})],
        "180 mg/dL",
    ),
    "a modifier": ([OLD, cholesterol(200, LATER, modifierExtension=[{"url": "x"}])], "unusable"),
    "a fetus": ([OLD, cholesterol(200, LATER, focus=[{"display": "x"}])], "180 mg/dL"),
    "another system": ([cholesterol(200) | {"code": concept("urn:local", "2093-3")}], "missing"),
    "an OID": (
        [cholesterol(200) | {"code": concept("urn:oid:2.16.840.1.113883.6.1", "2093-3")}],
        "200 mg/dL",
    ),
    "contained": (
        [resource("DiagnosticReport", status="final", contained=[cholesterol(200, subject=None)])],
        "200 mg/dL",
    ),
    "contained in an error": (
        [resource("DiagnosticReport", status="entered-in-error", contained=[OLD])],
        "missing",
    ),
    "1827 days old": ([cholesterol(200, "2020-06-01")], "200 mg/dL"),
    "1828 days old": ([cholesterol(200, "2020-05-31")], "too_old"),
    "a year that may be too old": ([cholesterol(200, "2020")], "too_old"),
} | {
    status: ([OLD, cholesterol(200, LATER, status=status)], "180 mg/dL")
    for status in ("registered", "preliminary", "cancelled", "entered-in-error", "unknown", None)
}


@pytest.mark.parametrize("case", CHOLESTEROL)
def test_which_result_is_taken_in_either_order(read, case):
    resources, expected = CHOLESTEROL[case]
    for order in (resources, resources[::-1])[: len(resources)]:
        assert answer(read(bundle(*order))["total_cholesterol"]) == expected


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ([pressure(131)], "131 mm[Hg]"),
        ([pressure(131, panel="55284-4")], "131 mm[Hg]"),
        ([pressure(131), result("8480-6", 140, "mm[Hg]", LATER)], "140 mm[Hg]"),
        ([pressure(131), pressure(120, LATER, panel="2093-3")], "131 mm[Hg]"),
        ([pressure(130), pressure(140), pressure(150), pressure(99, "2024-12-31")], "140 mm[Hg]"),
        ([pressure(131, "2023-06-01")], "too_old"),
    ],
)
def test_systolic_pressure(read, resources, expected):
    assert answer(read(bundle(*resources))["systolic_bp"]) == expected


def during(code, start, end):
    return smoking(code, None, effectivePeriod={"start": start, "end": end})


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ([smoking("428041000124106")], "yes"),
        ([smoking("449868002"), smoking("8517006", LATER)], "no"),
        ([smoking("266919005"), smoking("266927001", LATER)], "unusable"),
        ([smoking("266919005"), smoking("449868002")], "uncertain"),
        ([during("449868002", "2023", "2024-05-01")], "unusable"),
        ([during("8517006", "1990", "2024-05-01")], "no"),
        ([], "missing"),
    ],
)
def test_smoking(read, resources, expected):
    assert answer(read(bundle(*resources), *COMPLETE)["smoker"]) == expected


def test_a_unit_that_is_not_known_withholds_the_risk(cairs):
    whole = bundle(*guideline_example(), result("2093-3", 213, "mg/L", LATER))
    (row,) = cairs.rows(*RISK, "--as-of", AS_OF, *COMPLETE, input=text_of(whole), status=1)
    assert row["reason"].startswith("total_cholesterol has a unit other than")


@pytest.mark.parametrize(
    "egfr",
    [
        result("98979-8", 40, "mL/min/{1.73_m2}", "2024-06-01"),
        observation("98979-8", valueQuantity=quantity(60, "mL/min/{1.73_m2}", comparator=">")),
    ],
)
def test_creatinine_stands_in_for_an_earlier_or_capped_egfr(cairs, egfr):
    words = [*RISK, "--as-of", AS_OF, *COMPLETE, "--baseline", "prevent"]
    whole = text_of(bundle(*guideline_example(), egfr, result("14682-9", 106.08, "umol/L")))
    by_ckd_epi = 142 * (1.2 / 0.9) ** -1.2 * 0.9938**55
    (found,) = cairs.rows(*words, input=whole)
    (stated,) = cairs.rows(*words, "--set", f"egfr={by_ckd_epi}", input=whole)
    assert math.isclose(float(found["clinical_risk"]), float(stated["clinical_risk"]))


def test_an_earlier_creatinine_does_not_stand_in_for_a_capped_egfr(read):
    capped = quantity(60, "mL/min/{1.73_m2}", comparator=">")
    during_illness = result("2160-0", 2.4, "mg/dL", "2024-06-01")
    found = read(bundle(observation("98979-8", valueQuantity=capped), during_illness))
    assert [answer(found[name]) for name in ("egfr", "creatinine")] == ["unusable", "too_old"]


def test_the_age_of_a_value_and_its_limit(read):
    whole = bundle(cholesterol(200, "2024-02-28", id="tc"), pressure(120, "2024-02-28"))
    row = read(whole)["total_cholesterol"]
    assert (row["age_days"], row["source"], row["status"]) == ("460", "Observation/tc", "recorded")
    found = read(whole, "--max-age", "systolic_bp=460", "--max-age", "459")
    assert answer(found["total_cholesterol"]) == "too_old"
    assert answer(found["systolic_bp"]) == "120 mm[Hg]"


def test_the_date_is_given_or_the_bundle_s_but_never_the_clock_s(cairs, read):
    whole = bundle(OLD, cholesterol(200, "2025-03-02T08:00:00+10:00"))
    assert "option as-of must give" in cairs(*RISK, input=text_of(whole), status=2).stderr
    for stamp, expected in (("21:59:59Z", "180 mg/dL"), ("22:00:00Z", "200 mg/dL")):
        found = read(whole | {"timestamp": f"{LATER}T{stamp}"}, as_of=None)
        assert answer(found["total_cholesterol"]) == expected
        assert found["as_of"]["note"] == "the Bundle's timestamp"
    assert read(whole | {"timestamp": "2020-01-01T00:00:00Z"})["age"]["value"] == "55"


# ---- The patient ----


def birth_sex(code):
    return {"url": US_CORE + "birthsex", "valueCode": code}


@pytest.mark.parametrize(
    ("members", "name", "expected"),
    [
        ({"birthDate": "1970-06-02"}, "age", "55"),
        ({"birthDate": "1970-06-03"}, "age", "54"),
        ({"birthDate": "1970-07"}, "age", "54"),
        ({"birthDate": "1970-06"}, "age", "uncertain"),
        ({"birthDate": "1970"}, "age", "uncertain"),
        ({"birthDate": "1972-02-29"}, "age", "53"),
        ({"deceasedBoolean": True}, "age", "unusable"),
        ({"deceasedDateTime": "2025-05-01"}, "age", "unusable"),
        ({"deceasedDateTime": "2025-07-01"}, "age", "55"),
        ({"extension": [birth_sex("F")]}, "sex", "female"),
        ({"extension": [birth_sex("UNK")]}, "sex", "male"),
        ({"gender": "other"}, "sex", "missing"),
        ({"extension": [categories("race", ASIAN)]}, "race", "asian"),
        ({"extension": [categories("race", WHITE, ASIAN)]}, "race", "other"),
        ({"extension": [categories("race", WHITE, BLACK)]}, "race", "uncertain"),
        (
            {"extension": [categories("race", WHITE), categories("ethnicity", HISPANIC)]},
            "race",
            "hispanic",
        ),
        (
            {"extension": [categories("race", BLACK), categories("ethnicity", HISPANIC)]},
            "race",
            "black",
        ),
        (
            {"extension": [categories("race", "UNK"), categories("ethnicity", HISPANIC)]},
            "race",
            "missing",
        ),
    ],
)
def test_age_sex_and_race(read, members, name, expected):
    assert answer(read(bundle(patient(**members)))[name]) == expected


def test_the_sample_id_may_be_an_identifier(read, refusal):
    numbers = [{"system": "urn:mrn", "value": "1"}, {"system": "urn:lab", "value": "007"}]
    whole = bundle(patient(identifier=numbers))
    assert read(whole, "--sample-identifier", "urn:lab")["sample_id"]["value"] == "007"
    assert "no identifier of the system" in refusal(whole, "--sample-identifier", "urn:other")


@pytest.mark.parametrize(
    ("address", "subject", "is_theirs"),
    [
        ("urn:uuid:1", {"reference": "urn:uuid:1"}, True),
        ("urn:uuid:1", {"reference": "Patient/p/_history/2"}, True),
        ("urn:uuid:1", {"reference": "https://a.example/Patient/p"}, True),
        ("urn:uuid:1", {"identifier": {"system": "urn:mrn", "value": "1"}}, True),
        ("urn:uuid:1", {"identifier": {"system": "urn:lab", "value": "1"}}, False),
        ("urn:uuid:1", {"reference": "Patient/pp"}, False),
        ("urn:uuid:1", {"reference": "Group/p"}, False),
        ("urn:uuid:1", None, False),
        ("https://a.example/Patient/p", {"reference": "https://a.example/Patient/p"}, True),
        ("https://a.example/Patient/p", {"reference": "https://b.example/Patient/p"}, False),
    ],
)
def test_whose_a_resource_is(read, address, subject, is_theirs):
    person = patient(identifier=[{"system": "urn:mrn", "value": "1"}])
    resources = cholesterol(200, subject=subject), condition(ICD, "E11.9", subject=subject)
    found = read(bundle({"fullUrl": address, "resource": person}, *resources), *COMPLETE)
    assert answer(found["total_cholesterol"]) == ("200 mg/dL" if is_theirs else "missing")
    assert answer(found["diabetes"]) == ("yes" if is_theirs else "uncertain")


def test_one_of_several_patients(read, refusal):
    other = {"subject": {"reference": "Patient/q"}}
    theirs = cholesterol(250, LATER, **other), condition(ICD, "E11.9", **other)
    whole = bundle(patient(), patient(id="q"), OLD, *theirs, patient())
    assert "holds 2 patients" in refusal(whole)
    assert "no Patient with the id" in refusal(whole, "--patient-id", "r")
    for chosen, expected in (("p", ["180 mg/dL", "no"]), ("q", ["250 mg/dL", "yes"])):
        found = read(whole, "--patient-id", chosen, *COMPLETE)
        assert [answer(found[name]) for name in ("total_cholesterol", "diabetes")] == expected


def test_a_merged_record_s_entries_bar_a_no(read):
    link = [{"type": "replaced-by", "other": {"reference": "Patient/p"}}]
    theirs = condition(ICD, "E11.9", subject={"reference": "Patient/q"})
    for old, expected in ((patient(id="q"), "no"), (patient(id="q", link=link), "NA")):
        found = read(bundle(patient(), old, theirs), "--patient-id", "p", *COMPLETE)
        assert found["diabetes"]["value"] == expected


@pytest.mark.parametrize(
    ("kind", "members", "expected"),
    [
        ("MedicationDispense", {"whenHandedOver": "2025-03-01"}, "NA"),
        ("MedicationDispense", {"whenHandedOver": "2023-03-01"}, "no"),
        ("MedicationDispense", {"whenHandedOver": "2025-03-01", "status": "declined"}, "no"),
        ("MedicationAdministration", {"effectiveDateTime": "2025-03-01"}, "NA"),
    ],
)
def test_a_recent_supply_bars_a_no(read, kind, members, expected):
    supply = medicine("17767", "amlodipine", kind, **{"status": "completed"} | members)
    assert read(bundle(supply), *COMPLETE)["bp_treated"]["value"] == expected


def test_searches_inside_a_batch_are_read(read):
    searches = [bundle(OLD), bundle(pressure(131))]
    answers = [{"resource": each, "response": {"status": "200 OK"}} for each in searches]
    found = read(bundle(*answers, type="batch-response"))
    assert answer(found["total_cholesterol"]) == "180 mg/dL"
    assert answer(found["systolic_bp"]) == "131 mm[Hg]"


# ---- Lists ----

LISTS = {
    "medicines": {"bp_treated", "statin", "lipid_treated"},
    "conditions": {"diabetes", "prior_ascvd", "prior_heart_failure", "prior_crc"}
    | {"familial_hypercholesterolaemia"},
    "procedures": {"endoscopy"},
    "family-history": {"family_history"},
}
FLAGS = set().union(*LISTS.values())


@pytest.mark.parametrize("name", [None, *LISTS])
def test_absence_is_no_only_in_a_complete_list(read, name):
    found = read(bundle(), *(["--complete", name] if name else []))
    expected = {flag: "no" if flag in LISTS.get(name, ()) else "missing" for flag in FLAGS}
    assert {flag: answer(found[flag]) for flag in FLAGS} == expected


def state(code):
    return concept("http://terminology.hl7.org/CodeSystem/condition-clinical", code)


def stored(reference, **members):
    return medicine("", medicationCodeableConcept=None, medicationReference=reference, **members)


def until(end):
    return [{"timing": {"repeat": {"boundsPeriod": {"end": end}}}}]


def because(*reasons):
    return medicine(UNLISTED, "propranolol 40 MG Oral Tablet", reasonCode=list(reasons))


def worded(entry, text):
    return entry | {"code": entry["code"] | {"text": text}}


def local_procedure(name):
    return procedure("", "1999") | {"code": concept("urn:local", "7", name)}


# Codes that are in no value set. They are made up, to stand for the many that are not listed.
UNLISTED = "999000"
LISINOPRIL = {"resourceType": "Medication", "id": "m", "code": concept(RXNORM, "314076")}
COLON_CANCER = concept(SNOMED, "363406005")
TREATED = {"bp_treated": "yes"}
STATIN = {"statin": "yes", "lipid_treated": "yes"}
PERHAPS_TREATED = {"bp_treated": "uncertain"}
PERHAPS_ASCVD = {"prior_ascvd": "uncertain"}
PERHAPS_FAMILY = {"family_history": "uncertain"}
ANY_MEDICINE = dict.fromkeys(LISTS["medicines"], "uncertain")
ANY_CONDITION = dict.fromkeys(LISTS["conditions"] | {"family_history"}, "uncertain")
ENTRIES = {
    "SNOMED": (condition(SNOMED, "44054006"), {"diabetes": "yes"}),
    "an ICD family": (condition(ICD, "E11.3519"), {"diabetes": "yes"}),
    "ICD without its dot": (condition(ICD, "i2510"), {"prior_ascvd": "yes"}),
    "ICD, unrelated": (condition(ICD, "J45.20"), {}),
    "ICD, maybe": (condition(ICD, "I73.9"), {"prior_ascvd": "uncertain"}),
    "heart failure": (condition(ICD, "I50.22"), {"prior_heart_failure": "yes"}),
    "FH": (condition(ICD, "E78.01"), {"familial_hypercholesterolaemia": "yes"}),
    "colon cancer": (condition(ICD, "C18.7"), {"prior_crc": "yes"}),
    "prediabetes": (condition(SNOMED, "15777000"), {}),
    "gestational": (condition(ICD, "O24.410", "Gestational diabetes mellitus"), {}),
    "refuted": (condition(ICD, "E11.9", verificationStatus=state("refuted")), {}),
    "an error": (condition(ICD, "I21.4", verificationStatus=state("entered-in-error")), {}),
    "provisional": (
        condition(ICD, "I21.4", verificationStatus=state("provisional")),
        {"prior_ascvd": "uncertain"},
    ),
    "a resolved infarction": (
        condition(ICD, "I21.4", clinicalStatus=state("resolved")),
        {"prior_ascvd": "yes"},
    ),
    "resolved diabetes": (
        condition(ICD, "E11.9", clinicalStatus=state("resolved")),
        {"diabetes": "uncertain"},
    ),
    "resolved later": (
        condition(ICD, "E11.9", clinicalStatus=state("resolved"), abatementDateTime="2026"),
        {"diabetes": "yes"},
    ),
    "a later onset": (condition(ICD, "I21.4", onsetDateTime="2025-06-03"), {}),
    "a modifier": (
        condition(ICD, "I21.4", modifierExtension=[{"url": "x"}]),
        {"prior_ascvd": "uncertain"},
    ),
    "unlisted, unrelated": (condition(SNOMED, UNLISTED, "Sprain of wrist"), {}),
    "unlisted infarction": (
        condition(SNOMED, UNLISTED, "Lacunar infarction"),
        {"prior_ascvd": "uncertain"},
    ),
    "unlisted diabetes": (
        condition(SNOMED, UNLISTED, "Ophthalmic complication of diabetes"),
        {"diabetes": "uncertain"},
    ),
    "unlisted cancer": (
        condition(SNOMED, UNLISTED, "Malignant tumor of cecum"),
        {"prior_crc": "uncertain"},
    ),
    "a polyp": (condition(SNOMED, UNLISTED, "Polyp of colon"), {}),
    "screening": (condition(ICD, "Z12.11", "Screening for malignant neoplasm of colon"), {}),
    "a family's stroke": (condition(SNOMED, UNLISTED, "Family history of stroke"), {}),
    "a family's cancer": (
        condition(SNOMED, UNLISTED, "Family history of rectal cancer"),
        {"family_history": "uncertain"},
    ),
    "unlisted and unnamed": (condition(SNOMED, UNLISTED), ANY_CONDITION),
    "a local code": (condition("urn:local", "7", "MI in 2019"), ANY_CONDITION),
    "RxNorm": (medicine("314076"), TREATED),
    "a statin": (medicine("617310"), STATIN),
    "a combination": (medicine("597980"), TREATED | STATIN),
    "by name": (medicine(UNLISTED, "Chlorthalidone25mg tablet"), TREATED),
    "ezetimibe": (medicine(UNLISTED, "ezetimibe 10 MG"), {"lipid_treated": "yes"}),
    "nystatin": (medicine(UNLISTED, "nystatin 100000 UNT/ML"), {}),
    "eye drops": (medicine(UNLISTED, "timolol 5 MG/ML Ophthalmic Solution"), {}),
    "timolol": (medicine(UNLISTED, "timolol"), {"bp_treated": "uncertain"}),
    "no name": (medicine(UNLISTED), ANY_MEDICINE),
    "no code": (medicine("", medicationCodeableConcept={"text": "white pill"}), ANY_MEDICINE),
    "a statement": (medicine("314076", kind="MedicationStatement"), TREATED),
    "not taken": (medicine("314076", kind="MedicationStatement", status="not-taken"), {}),
    "completed later": (
        medicine(
            "314076",
            "lisinopril",
            "MedicationStatement",
            status="completed",
            effectivePeriod={"end": "2026"},
        ),
        TREATED,
    ),
    "stopped": (medicine("314076", status="stopped", dosageInstruction=until("2026")), {}),
    "perhaps stopped later": (
        medicine(
            "314076", "lisinopril", status="stopped", meta={"lastUpdated": "2026-01-01T00:00:00Z"}
        ),
        {"bp_treated": "uncertain"},
    ),
    "run out": (medicine("314076", dosageInstruction=until("2024")), {"bp_treated": "uncertain"}),
    "a taper": (medicine("314076", dosageInstruction=until("2024") + until("2026")), TREATED),
    "on hold": (medicine("314076", status="on-hold"), {"bp_treated": "uncertain"}),
    "ordered in error": (medicine("314076", status="entered-in-error"), {}),
    "proposed": (medicine("314076", intent="proposal"), {}),
    "forbidden": (medicine("314076", doNotPerform=True), {}),
    "ordered later": (medicine("314076", authoredOn="2025-07"), {}),
    "a reference": (stored({"reference": "Medication/m"}), TREATED),
    "contained": (stored({"reference": "#m"}, contained=[LISINOPRIL]), TREATED),
    "an ingredient": (
        stored(
            {"reference": "#m"},
            contained=[
                LISINOPRIL
                | {"code": {}, "ingredient": [{"itemCodeableConcept": concept(RXNORM, "29046")}]}
            ],
        ),
        TREATED,
    ),
    "a broken reference": (stored({"reference": "Medication/lost"}), ANY_MEDICINE),
    "a bypass": (procedure("232717009", "1999"), {"prior_ascvd": "yes"}),
    "a bypass not done": (procedure("232717009", "1999", status="not-done"), {}),
    "a colonoscopy": (procedure("73761001", "2015-06-03"), {"endoscopy": "yes"}),
    "ten years ago": (procedure("73761001", "2015-06-02"), {}),
    "about ten years ago": (procedure("73761001", "2015"), {"endoscopy": "uncertain"}),
    "undated": (procedure("73761001", None), {"endoscopy": "uncertain"}),
    "an unlisted one": (
        procedure(UNLISTED, "2020", "Virtual colonoscopy"),
        {"endoscopy": "uncertain"},
    ),
    "a mother": (relative("MTH", COLON_CANCER), {"family_history": "yes"}),
    "a half-brother": (relative("HBRO", COLON_CANCER), {}),
    "some relative": (relative("FAMMEMB", COLON_CANCER), {"family_history": "uncertain"}),
    "a father's diabetes": (relative("FTH", concept(ICD, "E11.9")), {}),
    "a history in error": (relative("MTH", COLON_CANCER, status="entered-in-error"), {}),
    "a mother's, as a family history": (relative("MTH", concept(ICD, "Z80.0")), PERHAPS_FAMILY),
    "a mother's, by screening": (
        relative("MTH", concept(SNOMED, UNLISTED, "Colon cancer found by screening")),
        PERHAPS_FAMILY,
    ),
    "a mother's stroke": (
        relative("MTH", concept(SNOMED, UNLISTED, "Family history of stroke")),
        {},
    ),
    "a father who is not known": (
        relative("FTH", None, status="health-unknown", condition=None),
        PERHAPS_FAMILY,
    ),
    "an aunt who is not known": (
        relative("AUNT", None, status="health-unknown", condition=None),
        {},
    ),
    "for migraine": (because({"text": "Migraine prophylaxis"}), PERHAPS_TREATED),
    "for heart failure": (because(concept(ICD, "I50.22")), PERHAPS_TREATED),
    "for varices": (because({"text": "Portal hypertension"}), PERHAPS_TREATED),
    "for two reasons": (because({"text": "Migraine"}, concept(ICD, "I10")), TREATED),
    "for pressure": (because({"text": "High blood pressure"}), TREATED),
    "for a reason that cannot be read": (because(concept("urn:local", "7")), TREATED),
    "a combination for lipids": (
        medicine("597980", reasonCode=[{"text": "Hyperlipidemia"}]),
        STATIN | PERHAPS_TREATED,
    ),
    "as needed": (
        medicine("314076", dosageInstruction=[{"asNeededBoolean": True}]),
        PERHAPS_TREATED,
    ),
    "daily and as needed": (
        medicine(
            "314076", dosageInstruction=[{"asNeededBoolean": True}, {"asNeededBoolean": False}]
        ),
        TREATED,
    ),
    "an ointment": (medicine(UNLISTED, "diltiazem 2% rectal ointment"), {}),
    "a stent": (local_procedure("Placement of stent in left coronary artery"), PERHAPS_ASCVD),
    "a stent, in short": (local_procedure("PCI to LAD"), PERHAPS_ASCVD),
    "a bypass, inverted": (local_procedure("Bypass Coronary Artery, One Artery"), PERHAPS_ASCVD),
    "a bypass in the leg": (local_procedure("Femoral-popliteal bypass"), PERHAPS_ASCVD),
    "an unnamed procedure": (local_procedure(None), PERHAPS_ASCVD),
    "a gastric bypass": (local_procedure("Gastric bypass"), {}),
    "a calcium score": (local_procedure("CT coronary artery calcium score"), {}),
    "a past bypass in the leg": (
        condition(SNOMED, UNLISTED, "History of femoropopliteal bypass"),
        PERHAPS_ASCVD,
    ),
    "a stent in the leg": (condition(ICD, "Z95.820"), PERHAPS_ASCVD),
    "diabetic angiopathy": (condition(ICD, "E11.51"), {"diabetes": "yes"} | PERHAPS_ASCVD),
    "rheumatic heart failure": (condition(ICD, "I09.81"), {"prior_heart_failure": "yes"}),
    "diabetes in pregnancy": (condition(ICD, "O24.919"), {"diabetes": "uncertain"}),
    "an abbreviation": (condition(SNOMED, UNLISTED, "T2DM"), {"diabetes": "uncertain"}),
    "found by screening": (
        worded(condition(SNOMED, UNLISTED, "Coronary arteriosclerosis"), "Found on screening CT"),
        PERHAPS_ASCVD,
    ),
    "hypertension": (condition(SNOMED, "38341003"), {}),
    "hypertension with diabetes": (
        condition(SNOMED, "38341003", "Hypertension associated with diabetes"),
        {"diabetes": "uncertain"},
    ),
    "a family's, by its code": (worded(condition(ICD, "Z83.3"), "Diabetes in mother"), {}),
}


@pytest.mark.parametrize("case", ENTRIES)
def test_what_an_entry_means_in_complete_lists(read, case):
    entry, expected = ENTRIES[case]
    found = read(bundle(entry, LISINOPRIL), *COMPLETE)
    assert {flag: answer(found[flag]) for flag in FLAGS} == dict.fromkeys(FLAGS, "no") | expected


@pytest.mark.parametrize(("code", "expected"), [("I10", "yes"), ("I50.22", "uncertain")])
def test_a_medicine_s_reason_may_be_a_condition(read, code, expected):
    order = medicine("314076", reasonReference=[{"reference": "Condition/c"}])
    assert answer(read(bundle(order, condition(ICD, code, id="c")))["bp_treated"]) == expected


def test_a_search_s_error_is_refused_but_its_warning_is_not(read, refusal):
    def outcome(severity):
        return {"resourceType": "OperationOutcome", "issue": [{"severity": severity}]}

    assert "entry 1 is a request that failed" in refusal(bundle(outcome("error")))
    assert answer(read(bundle(outcome("warning"), OLD))["total_cholesterol"]) == "180 mg/dL"


def test_a_sure_entry_outweighs_a_doubt_in_either_order(read):
    entries = [medicine(UNLISTED), medicine("314076")]
    for order in (entries, entries[::-1]):
        assert answer(read(bundle(*order))["bp_treated"]) == "yes"


def test_an_active_medicine_in_no_value_set_is_reported(cairs, read):
    others = medicine("860975", "metformin"), medicine("849574", "naproxen", status="stopped")
    whole = bundle(*guideline_example(), medicine("314076"), *others)
    assert read(whole)["medicine"] == ["metformin"]
    done = cairs(*RISK, "--as-of", AS_OF, *COMPLETE, input=text_of(whole))
    assert "Active medicines in no value set: 1." in done.stderr


def test_the_caller_overrides_the_bundle(cairs):
    whole = text_of(bundle(cholesterol(300), condition(ICD, "I73.9"), *guideline_example()[1:]))
    words = [*RISK, "--as-of", AS_OF, *COMPLETE, "--set", "total_cholesterol=213"]
    assert cairs.rows(*words, input=whole, status=1)[0]["reason"].startswith("prior_ascvd is miss")
    (row,) = cairs.rows(*words, "--set", "prior_ascvd=no", input=whole)
    assert float(row["clinical_risk"]) == pytest.approx(0.053786, abs=5e-7)


# ---- Value sets ----


def test_value_sets_are_replaced_or_extended(read, tmp_path):
    sets = tmp_path / "sets.csv"
    sets.write_text("Set;System;Code\ntotal_cholesterol;urn:local;CHOL\ndiabetes;ICD-10-CM;R73*\n")
    local = cholesterol(190) | {"code": concept("urn:local", "CHOL")}
    whole = bundle(local, cholesterol(200, LATER), pressure(120), condition(ICD, "R73.9"))
    names = ("total_cholesterol", "systolic_bp", "diabetes")
    for flag, expected in (("--value-sets", "190 mg/dL"), ("--extra-codes", "200 mg/dL")):
        found = read(whole, flag, sets)
        assert [answer(found[name]) for name in names] == [expected, "120 mm[Hg]", "yes"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("diabetis,SNOMED,44054006,", "no value set named 'diabetis'"),
        ("diabetes,SCT,44054006,", "the system is not"),
        ("diabetes,SNOMED,4.28041E+14,", "a spreadsheet"),
        ("diabetes,SNOMED,15629541000119100,", "a spreadsheet"),
        ("total_cholesterol,LOINC,Mar-93,", "a spreadsheet"),
        ("diabetes,SNOMED,,", "a code has"),
        ("diabetes,SNOMED,44054006,no", "neither yes nor maybe"),
        ("diabetes,name,one two three four,", "1 to 3 words"),
    ],
)
def test_a_bad_row_of_a_value_set_is_named(refusal, tmp_path, row, cause):
    sets = tmp_path / "sets.csv"
    sets.write_text(f"set,system,code,answer\ndiabetes,SNOMED,15629541000119106,\n{row}\n")
    message = refusal(bundle(), "--value-sets", sets)
    assert "sets.csv, line 3" in message
    assert cause in message


def test_built_in_loinc_codes_have_their_check_digits(root):
    rows = table(root / "lib" / "fhir" / "value_sets.tsv")
    codes = [row["code"].replace("-", "") for row in rows if row["system"] == "LOINC"]
    assert codes
    for code in codes:
        doubled = "".join(str(int(digit) << place % 2) for place, digit in enumerate(code[::-1]))
        assert sum(map(int, doubled)) % 10 == 0, code


# ---- Refusals ----

SECRET = json.dumps(bundle(cholesterol(271.828)))


@pytest.mark.parametrize(
    ("whole", "cause"),
    [
        ("", "line 1"),
        (SECRET[: SECRET.index("271.828") + 7], "line 1"),
        ('<Bundle xmlns="http://hl7.org/fhir"/>', "is XML"),
        (patient(), "resourceType is not Bundle"),
        (bundle(entry=[]), "no Patient"),
        (bundle(entry={}), "not an array"),
        (bundle(entry=[{"resource": patient()}, OLD]), "entry 2 is not an object with"),
        (bundle(type="history"), "old versions"),
        (bundle(link=[{"relation": "next", "url": "x"}]), "next page"),
        (
            bundle({"resource": OLD, "response": {"status": "403"}}),
            "entry 1 is a request that fail",
        ),
        (bundle(patient(), patient(gender="female")), "entries 1 and 2 differ"),
        (bundle(patient(birthDate="2026-01-01")), "after the as-of date"),
        (bundle(patient(modifierExtension=[{"url": "x"}])), "modifierExtension"),
        (bundle(patient(birthDate="01/02/1970")), "Patient.birthDate is not a FHIR date"),
        (bundle(cholesterol(271.828, "2025-02-29")), "entry 1: Observation.effectiveDateTime"),
        (bundle(cholesterol(271.828, "2025-02-01T25:00:00Z")), "is not a FHIR date"),
        ("[" * 100, "nested"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bundle_that_cannot_be_trusted_is_refused_without_its_values(refusal, whole, cause):
    message = refusal(whole)
    assert cause in message
    assert "271" not in message
    assert "1970" not in message


@pytest.mark.parametrize("age", ["5y", "-1", "smoking=30", "diabetes=30"])
def test_a_bad_maximum_age_is_refused(refusal, age):
    assert "option max-age takes" in refusal(bundle(), f"--max-age={age}", status=2)


def test_a_compressed_bundle_is_named_as_one(cairs):
    done = cairs(*RISK, input=gzip.compress(SECRET.encode()), text=False, status=1)
    assert b"is compressed" in done.stderr


def test_an_as_of_date_is_a_whole_day(cairs):
    done = cairs(*RISK, "--as-of", "2025-06", input=text_of(bundle()), status=2)
    assert "option as-of takes a day" in done.stderr
