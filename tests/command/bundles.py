"""FHIR Bundles of simulated patients, built a resource at a time."""

import json

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
ICD = "http://hl7.org/fhir/sid/icd-10-cm"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
ROLE = "http://terminology.hl7.org/CodeSystem/v3-RoleCode"
US_CORE = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-"
WHITE, BLACK, ASIAN, HISPANIC = "2106-3", "2054-5", "2028-9", "2135-2"
AS_OF = "2025-06-02"


def concept(system, code, name=None):
    return {"coding": [{"system": system, "code": code} | ({"display": name} if name else {})]}


def categories(kind, *codes):
    codings = [{"system": "urn:oid:2.16.840.1.113883.6.238", "code": code} for code in codes]
    parts = [{"url": "ombCategory", "valueCoding": coding} for coding in codings]
    return {"url": US_CORE + kind, "extension": parts}


def patient(**members):
    person = {"resourceType": "Patient", "id": "p", "gender": "male", "birthDate": "1970-01-01"}
    return person | {"extension": [categories("race", WHITE)]} | members


def resource(kind, **members):
    """A member that is None is left out."""
    whole = {"resourceType": kind, "subject": {"reference": "Patient/p"}} | members
    return {key: value for key, value in whole.items() if value is not None}


def quantity(value, code, **members):
    return {"value": value, "system": "http://unitsofmeasure.org", "code": code} | members


def observation(code, when="2025-01-01", **members):
    usual = {"status": "final", "code": concept(LOINC, code), "effectiveDateTime": when}
    return resource("Observation", **usual | members)


def result(code, value, unit, when="2025-01-01", **members):
    return observation(code, when, valueQuantity=quantity(value, unit), **members)


def cholesterol(value, when="2025-01-01", **members):
    return result("2093-3", value, "mg/dL", when, **members)


def pressure(systolic, when="2025-01-01", panel="85354-9"):
    parts = [
        {"code": concept(LOINC, code), "valueQuantity": quantity(value, "mm[Hg]", unit="mmHg")}
        for code, value in (("8462-4", 77), ("8480-6", systolic))
    ]
    return observation(panel, when, component=parts)


def smoking(code, when="2025-01-01", **members):
    return observation("72166-2", when, valueCodeableConcept=concept(SNOMED, code), **members)


def condition(system, code, name=None, **members):
    return resource("Condition", code=concept(system, code, name), **members)


def medicine(code, name=None, kind="MedicationRequest", **members):
    usual = {"status": "active", "medicationCodeableConcept": concept(RXNORM, code, name)}
    return resource(kind, **usual | members)


def procedure(code, when, name=None, **members):
    usual = {"status": "completed", "code": concept(SNOMED, code, name), "performedDateTime": when}
    return resource("Procedure", **usual | members)


def relative(role, disease, **members):
    usual = {"status": "completed", "patient": {"reference": "Patient/p"}, "subject": None}
    usual |= {"relationship": concept(ROLE, role), "condition": [{"code": disease}]}
    return resource("FamilyMemberHistory", **usual | members)


def guideline_example():
    """The observations of Goff 2013's worked example, who is 55 like patient()."""
    return [cholesterol(213), result("2085-9", 50, "mg/dL"), pressure(120), smoking("266919005")]


def bundle(*resources, **members):
    """A resource may be a whole entry. Unless there is a Patient, patient() is added."""
    entries = [each if "resource" in each else {"resource": each} for each in resources]
    if not any(entry["resource"]["resourceType"] in ("Patient", "Bundle") for entry in entries):
        entries.append({"resource": patient()})
    return {"resourceType": "Bundle", "type": "collection", "entry": entries} | members


def text_of(whole):
    return whole if isinstance(whole, str) else json.dumps(whole)
