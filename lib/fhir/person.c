/* The inputs that the Patient resource holds. */
#include "fhir/chart.h"

#define US_CORE "http://hl7.org/fhir/us/core/StructureDefinition/us-core-"

/* The CDC's race and ethnicity codes. */
#define CDC_CODES "urn:oid:2.16.840.1.113883.6.238"
static const char BLACK[] = "2054-5";
static const char HISPANIC[] = "2135-2";
static const struct {
    const char *code, *word;
} RACES[] = {{BLACK, "black"},    {"2106-3", "white"}, {"2028-9", "asian"},
             {"1002-5", "other"}, {"2076-8", "other"}, {"2131-1", "other"}};

static const json_t *extension(const json_t *patient, const char *address)
{
    const json_t *all = json_object_get(patient, "extension");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (text_is(json_text(json_array_get(all, i), "url"), address))
            return json_array_get(all, i);
    return NULL;
}

static bool has_category(const json_t *group, const char *code)
{
    const json_t *parts = json_object_get(group, "extension");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const json_t *coding = json_object_get(part, "valueCoding");
        if (text_is(json_text(part, "url"), "ombCategory") &&
            text_is(json_text(coding, "system"), CDC_CODES) &&
            text_is(json_text(coding, "code"), code))
            return true;
    }
    return false;
}

static finding read_race(const json_t *patient)
{
    const json_t *race = extension(patient, US_CORE "race");
    bool is_hispanic = has_category(extension(patient, US_CORE "ethnicity"), HISPANIC);
    const char *word = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(RACES); i++) {
        if (has_category(race, RACES[i].code)) {
            word = RACES[i].word;
            count++;
        }
    }
    if (!count)
        return (finding){.note = "the Patient has no US Core race category"};
    if (has_category(race, BLACK) && count > 1)
        return (finding){STANDING_UNCERTAIN,
                         .note = "Black is one of several races, and the equations differ by it"};
    if (has_category(race, BLACK))
        return (finding){STANDING_RECORDED, word, .note = is_hispanic ? "and Hispanic" : NULL};
    if (is_hispanic)
        return (finding){STANDING_INFERRED, "hispanic", .note = "from ethnicity"};
    return count > 1 ? (finding){STANDING_INFERRED, "other", .note = "several races"}
                     : (finding){STANDING_RECORDED, word};
}

static finding read_sex(const json_t *patient)
{
    const char *at_birth = json_text(extension(patient, US_CORE "birthsex"), "valueCode");
    const char *gender = json_text(patient, "gender");
    bool has_gender = text_among(gender, "male|female");
    if (text_among(at_birth, "M|F")) {
        const char *word = at_birth[0] == 'M' ? "male" : "female";
        return (finding){STANDING_RECORDED, word,
                         .note = has_gender && !text_is(gender, word)
                                     ? "birth sex, which differs from the administrative gender"
                                     : "birth sex"};
    }
    if (has_gender)
        return (finding){STANDING_INFERRED, gender, .note = "from the administrative gender"};
    return (finding){.note = "neither birth sex nor gender is male or female"};
}

static int read_age(finding *out, const resource *patient, const moment *as_of, cairs_error *error)
{
    moment birth;
    moment death;
    TRY(date_in(&birth, patient, patient->json, "birthDate", error));
    TRY(date_in(&death, patient, patient->json, "deceasedDateTime", error));
    if (moment_after(&birth, as_of))
        return FAIL(error, CAIRS_ERROR_DATA, "the Patient's birthDate is after the as-of date");
    int32_t age = years_between(birth.first_date, as_of->first_date);
    if (json_is_true(json_object_get(patient->json, "deceasedBoolean")) ||
        (death.text && !moment_after(&death, as_of)))
        *out = (finding){STANDING_UNUSABLE, .note = "the patient is recorded as deceased"};
    else if (!birth.text)
        *out = (finding){.note = "the Patient has no birthDate"};
    else if (age != years_between(birth.last_date, as_of->first_date))
        *out = (finding){STANDING_UNCERTAIN, .note = "the partial birthDate allows two ages"};
    else
        *out = (finding){STANDING_INFERRED, .number = age, .note = "whole years since birthDate"};
    return CAIRS_OK;
}

static int read_sample_id(finding *out, const json_t *patient, const char *system,
                          cairs_error *error)
{
    const json_t *identifiers = json_object_get(patient, "identifier");
    const char *id = system ? NULL : json_text(patient, "id");
    for (size_t i = 0; system && i < json_array_size(identifiers); i++) {
        const json_t *each = json_array_get(identifiers, i);
        const char *value = json_text(each, "value");
        if (!value || !text_is(json_text(each, "system"), system) ||
            text_is(json_text(each, "use"), "old"))
            continue;
        if (id && !text_is(id, value))
            return FAIL(error, CAIRS_ERROR_DATA, "the Patient has two identifiers of the system %s",
                        system);
        id = value;
    }
    if (system && !id)
        return FAIL(error, CAIRS_ERROR_DATA, "the Patient has no identifier of the system %s",
                    system);
    *out = id ? (finding){STANDING_RECORDED, id} : (finding){.note = "the Patient has no id"};
    return CAIRS_OK;
}

int chart_read_person(chart *own, const char *system, cairs_error *error)
{
    const resource *patient = own->read.patient;
    if (is_modified(patient))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the Patient has a modifierExtension, whose meaning is not known");
    TRY(read_sample_id(&own->findings[FOUND_SAMPLE_ID], patient->json, system, error));
    TRY(read_age(&own->findings[FOUND_AGE], patient, &own->as_of, error));
    own->findings[FOUND_SEX] = read_sex(patient->json);
    own->findings[FOUND_RACE] = read_race(patient->json);
    for (size_t id = FOUND_SAMPLE_ID; id < FINDINGS; id++)
        own->findings[id].source = patient;
    return CAIRS_OK;
}
