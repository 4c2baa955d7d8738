"""Conditions, medicines, procedures and relatives in a FHIR Bundle, and their value sets."""

import pytest
from bundles import (
    AS_OF,
    ICD,
    RXNORM,
    SNOMED,
    bundle,
    cholesterol,
    concept,
    condition,
    guideline_example,
    medicine,
    pressure,
    procedure,
    relative,
    text_of,
)
from fhir_reading import COMPLETE, LATER, RISK, answer, table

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
def test_absence_is_no_only_in_a_complete_list(inputs, name):
    found = inputs(bundle(), *(["--complete", name] if name else []))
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
def test_what_an_entry_means_in_complete_lists(inputs, case):
    entry, expected = ENTRIES[case]
    found = inputs(bundle(entry, LISINOPRIL), *COMPLETE)
    assert {flag: answer(found[flag]) for flag in FLAGS} == dict.fromkeys(FLAGS, "no") | expected


@pytest.mark.parametrize(("code", "expected"), [("I10", "yes"), ("I50.22", "uncertain")])
def test_a_medicine_s_reason_may_be_a_condition(inputs, code, expected):
    order = medicine("314076", reasonReference=[{"reference": "Condition/c"}])
    assert answer(inputs(bundle(order, condition(ICD, code, id="c")))["bp_treated"]) == expected


def test_a_search_s_error_is_refused_but_its_warning_is_not(inputs, bundle_refusal):
    def outcome(severity):
        return {"resourceType": "OperationOutcome", "issue": [{"severity": severity}]}

    assert "entry 1 is a request that failed" in bundle_refusal(bundle(outcome("error")))
    assert (
        answer(inputs(bundle(outcome("warning"), cholesterol(180)))["total_cholesterol"])
        == "180 mg/dL"
    )


def test_a_sure_entry_outweighs_a_doubt_in_either_order(inputs):
    entries = [medicine(UNLISTED), medicine("314076")]
    for order in (entries, entries[::-1]):
        assert answer(inputs(bundle(*order))["bp_treated"]) == "yes"


def test_an_active_medicine_in_no_value_set_is_reported(cairs, inputs):
    others = medicine("860975", "metformin"), medicine("849574", "naproxen", status="stopped")
    whole = bundle(*guideline_example(), medicine("314076"), *others)
    assert inputs(whole)["medicine"] == ["metformin"]
    done = cairs(*RISK, "--as-of", AS_OF, *COMPLETE, input=text_of(whole))
    assert "Active medicines in no value set: 1." in done.stderr


def test_the_caller_overrides_the_bundle(cairs):
    whole = text_of(bundle(cholesterol(300), condition(ICD, "I73.9"), *guideline_example()[1:]))
    words = [*RISK, "--as-of", AS_OF, *COMPLETE, "--set", "total_cholesterol=213"]
    assert cairs.rows(*words, input=whole, status=1)[0]["reason"].startswith("prior_ascvd is miss")
    (row,) = cairs.rows(*words, "--set", "prior_ascvd=no", input=whole)
    assert float(row["clinical_risk"]) == pytest.approx(0.053786, abs=5e-7)


# ---- Value sets ----


def test_value_sets_are_replaced_or_extended(inputs, tmp_path):
    sets = tmp_path / "sets.csv"
    sets.write_text("Set;System;Code\ntotal_cholesterol;urn:local;CHOL\ndiabetes;ICD-10-CM;R73*\n")
    local = cholesterol(190) | {"code": concept("urn:local", "CHOL")}
    whole = bundle(local, cholesterol(200, LATER), pressure(120), condition(ICD, "R73.9"))
    names = ("total_cholesterol", "systolic_bp", "diabetes")
    for flag, expected in (("--value-sets", "190 mg/dL"), ("--extra-codes", "200 mg/dL")):
        found = inputs(whole, flag, sets)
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
def test_a_bad_row_of_a_value_set_is_named(bundle_refusal, tmp_path, row, cause):
    sets = tmp_path / "sets.csv"
    sets.write_text(f"set,system,code,answer\ndiabetes,SNOMED,15629541000119106,\n{row}\n")
    message = bundle_refusal(bundle(), "--value-sets", sets)
    assert "sets.csv, line 3" in message
    assert cause in message


def test_built_in_loinc_codes_have_their_check_digits(root):
    rows = table(root / "lib" / "fhir" / "value_sets.tsv")
    codes = [row["code"].replace("-", "") for row in rows if row["system"] == "LOINC"]
    assert codes
    for code in codes:
        doubled = "".join(str(int(digit) << place % 2) for place, digit in enumerate(code[::-1]))
        assert sum(map(int, doubled)) % 10 == 0, code
