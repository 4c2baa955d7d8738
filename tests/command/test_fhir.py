"""A patient from a FHIR Bundle."""

import gzip
import json
import math

import pytest
from bundles import (
    AS_OF,
    ASIAN,
    BLACK,
    HISPANIC,
    ICD,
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
    quantity,
    resource,
    result,
    smoking,
    text_of,
)
from fhir_reading import COMPLETE, LATER, RISK, answer, table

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
def test_synthea_s_patients(cairs, data, inputs, case):
    folder = data / "clinical" / "fhir"
    expected = table(folder / "bundle_expected.tsv")[case]
    text = gzip.decompress((folder / expected["file"]).read_bytes()).decode()
    found = inputs(text, *COMPLETE, as_of=expected["as_of"])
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
def test_which_result_is_taken_in_either_order(inputs, case):
    resources, expected = CHOLESTEROL[case]
    for order in (resources, resources[::-1])[: len(resources)]:
        assert answer(inputs(bundle(*order))["total_cholesterol"]) == expected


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
def test_systolic_pressure(inputs, resources, expected):
    assert answer(inputs(bundle(*resources))["systolic_bp"]) == expected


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
def test_smoking(inputs, resources, expected):
    assert answer(inputs(bundle(*resources), *COMPLETE)["smoker"]) == expected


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


def test_an_earlier_creatinine_does_not_stand_in_for_a_capped_egfr(inputs):
    capped = quantity(60, "mL/min/{1.73_m2}", comparator=">")
    during_illness = result("2160-0", 2.4, "mg/dL", "2024-06-01")
    found = inputs(bundle(observation("98979-8", valueQuantity=capped), during_illness))
    assert [answer(found[name]) for name in ("egfr", "creatinine")] == ["unusable", "too_old"]


def test_the_age_of_a_value_and_its_limit(inputs):
    whole = bundle(cholesterol(200, "2024-02-28", id="tc"), pressure(120, "2024-02-28"))
    row = inputs(whole)["total_cholesterol"]
    assert (row["age_days"], row["source"], row["status"]) == ("460", "Observation/tc", "recorded")
    found = inputs(whole, "--max-age", "systolic_bp=460", "--max-age", "459")
    assert answer(found["total_cholesterol"]) == "too_old"
    assert answer(found["systolic_bp"]) == "120 mm[Hg]"


def test_the_date_is_given_or_the_bundle_s_but_never_the_clock_s(cairs, inputs):
    whole = bundle(OLD, cholesterol(200, "2025-03-02T08:00:00+10:00"))
    assert "option as-of must give" in cairs(*RISK, input=text_of(whole), status=2).stderr
    for stamp, expected in (("21:59:59Z", "180 mg/dL"), ("22:00:00Z", "200 mg/dL")):
        found = inputs(whole | {"timestamp": f"{LATER}T{stamp}"}, as_of=None)
        assert answer(found["total_cholesterol"]) == expected
        assert found["as_of"]["note"] == "the Bundle's timestamp"
    assert inputs(whole | {"timestamp": "2020-01-01T00:00:00Z"})["age"]["value"] == "55"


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
def test_age_sex_and_race(inputs, members, name, expected):
    assert answer(inputs(bundle(patient(**members)))[name]) == expected


def test_the_sample_id_may_be_an_identifier(inputs, bundle_refusal):
    numbers = [{"system": "urn:mrn", "value": "1"}, {"system": "urn:lab", "value": "007"}]
    whole = bundle(patient(identifier=numbers))
    assert inputs(whole, "--sample-identifier", "urn:lab")["sample_id"]["value"] == "007"
    assert "no identifier of the system" in bundle_refusal(
        whole, "--sample-identifier", "urn:other"
    )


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
def test_whose_a_resource_is(inputs, address, subject, is_theirs):
    person = patient(identifier=[{"system": "urn:mrn", "value": "1"}])
    resources = cholesterol(200, subject=subject), condition(ICD, "E11.9", subject=subject)
    found = inputs(bundle({"fullUrl": address, "resource": person}, *resources), *COMPLETE)
    assert answer(found["total_cholesterol"]) == ("200 mg/dL" if is_theirs else "missing")
    assert answer(found["diabetes"]) == ("yes" if is_theirs else "uncertain")


def test_one_of_several_patients(inputs, bundle_refusal):
    other = {"subject": {"reference": "Patient/q"}}
    theirs = cholesterol(250, LATER, **other), condition(ICD, "E11.9", **other)
    whole = bundle(patient(), patient(id="q"), OLD, *theirs, patient())
    assert "holds 2 patients" in bundle_refusal(whole)
    assert "no Patient with the id" in bundle_refusal(whole, "--patient-id", "r")
    for chosen, expected in (("p", ["180 mg/dL", "no"]), ("q", ["250 mg/dL", "yes"])):
        found = inputs(whole, "--patient-id", chosen, *COMPLETE)
        assert [answer(found[name]) for name in ("total_cholesterol", "diabetes")] == expected


def test_a_merged_record_s_entries_bar_a_no(inputs):
    link = [{"type": "replaced-by", "other": {"reference": "Patient/p"}}]
    theirs = condition(ICD, "E11.9", subject={"reference": "Patient/q"})
    for old, expected in ((patient(id="q"), "no"), (patient(id="q", link=link), "NA")):
        found = inputs(bundle(patient(), old, theirs), "--patient-id", "p", *COMPLETE)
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
def test_a_recent_supply_bars_a_no(inputs, kind, members, expected):
    supply = medicine("17767", "amlodipine", kind, **{"status": "completed"} | members)
    assert inputs(bundle(supply), *COMPLETE)["bp_treated"]["value"] == expected


def test_searches_inside_a_batch_are_read(inputs):
    searches = [bundle(OLD), bundle(pressure(131))]
    answers = [{"resource": each, "response": {"status": "200 OK"}} for each in searches]
    found = inputs(bundle(*answers, type="batch-response"))
    assert answer(found["total_cholesterol"]) == "180 mg/dL"
    assert answer(found["systolic_bp"]) == "131 mm[Hg]"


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
def test_a_bundle_that_cannot_be_trusted_is_refused_without_its_values(
    bundle_refusal, whole, cause
):
    message = bundle_refusal(whole)
    assert cause in message
    assert "271" not in message
    assert "1970" not in message


@pytest.mark.parametrize("age", ["5y", "-1", "smoking=30", "diabetes=30"])
def test_a_bad_maximum_age_is_refused(bundle_refusal, age):
    assert "option max-age takes" in bundle_refusal(bundle(), f"--max-age={age}", status=2)


def test_a_compressed_bundle_is_named_as_one(cairs):
    done = cairs(*RISK, input=gzip.compress(SECRET.encode()), text=False, status=1)
    assert b"is compressed" in done.stderr


def test_an_as_of_date_is_a_whole_day(cairs):
    done = cairs(*RISK, "--as-of", "2025-06", input=text_of(bundle()), status=2)
    assert "option as-of takes a day" in done.stderr
