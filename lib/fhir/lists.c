/* The yes-or-no inputs, from the lists of conditions, medicines, procedures and relatives. One sure
 * entry makes a yes. A no needs a complete list in which no entry leaves a doubt. */
#include "fhir/chart.h"

#include <stdlib.h>

enum { ENDOSCOPY_YEARS = 10 };

static const set_mask MEDICINES =
    SET_BIT(SET_BP_TREATED) | SET_BIT(SET_STATIN) | SET_BIT(SET_LIPID_TREATED);

typedef struct listing {
    chart *own;
    meaning *referred; /* Medications and Conditions by place, so that each is looked up once */
    bool *is_looked_up;
} listing;

/* One entry of a list. */
typedef struct evidence {
    const resource *item;
    meaning known;
    moment when;
    const char *doubt; /* why it cannot make a yes, or NULL */
} evidence;

static void doubt_if(evidence *entry, bool holds, const char *why)
{
    if (holds && !entry->doubt)
        entry->doubt = why;
}

static membership among(const meaning *known, set_mask asked)
{
    membership found = meaning_sets(known);
    return (membership){found.sure & asked, found.maybe & asked};
}

/* Some names mislead, as those of timolol eye drops and diabetes insipidus do. */
static void discount_name(meaning *known, set_id unrelated, set_mask misled)
{
    if (among(known, SET_BIT(unrelated)).sure) {
        known->by_name.sure &= ~misled;
        known->by_name.maybe &= ~misled;
    }
}

static finding finding_from(const evidence *entry, standing how, const char *note)
{
    return (finding){how,
                     how == STANDING_INFERRED ? "yes" : NULL,
                     .source = entry->item,
                     .when = entry->when,
                     .subject = entry->known.name ? entry->known.name : entry->known.code,
                     .note = note};
}

/* Weighs the entry as a member of the set `id`, for the finding `into`. */
static void weigh(chart *own, const evidence *entry, set_id id, set_id into, bool must_be_checked)
{
    finding *so_far = &own->findings[into];
    membership found = among(&entry->known, SET_BIT(id));
    bool is_unchecked =
        must_be_checked && meaning_unchecked(&entry->known, &own->sets) & SET_BIT(id);
    if (found.sure && !entry->doubt) {
        if (so_far->standing != STANDING_INFERRED || entry->when.second > so_far->when.second)
            *so_far = finding_from(entry, STANDING_INFERRED, NULL);
    } else if (so_far->standing == STANDING_MISSING &&
               (found.sure || found.maybe || is_unchecked)) {
        *so_far = finding_from(entry, STANDING_UNCERTAIN,
                               found.sure    ? entry->doubt
                               : found.maybe ? "an entry may or may not mean it"
                                             : "an entry has no code and name to rule it out");
    }
}

static bool has_code(const json_t *item, const char *key, const char *codes)
{
    const json_t *concept = json_object_get(item, key);
    const json_t *codings = json_object_get(concept, "coding");
    for (size_t i = 0; i < json_array_size(codings); i++)
        if (text_among(json_text(json_array_get(codings, i), "code"), codes))
            return true;
    /* Earlier releases of FHIR, and servers that were converted from them, give a bare code. */
    return text_among(json_string_value(concept), codes);
}

/* Colorectal cancer and the repair of an artery have too many names to list, but each name holds a
 * place and a word of another set. */
static void pair_names(meaning *known, set_id place, set_id kind, set_id meant)
{
    if (known->by_name.sure & SET_BIT(place) && known->by_name.sure & SET_BIT(kind))
        known->by_name.maybe |= SET_BIT(meant);
}

/* Each name stands alone: a text that mentions screening does not cancel its code's display. */
static void add_diagnosis_name(meaning *known, value_sets *sets, const char *name)
{
    meaning one = {.by_code = known->by_code};
    meaning_add_name(&one, sets, name);
    pair_names(&one, SET_LARGE_BOWEL, SET_CANCER, SET_PRIOR_CRC);
    pair_names(&one, SET_ARTERY, SET_ARTERY_REPAIR, SET_PRIOR_ASCVD);
    /* "Family history" matters only with colorectal cancer. */
    if (!(one.by_name.maybe & SET_BIT(SET_PRIOR_CRC)))
        one.by_name.maybe &= ~SET_BIT(SET_FAMILY_HISTORY);
    discount_name(&one, SET_UNRELATED_CONDITION, ~SET_BIT(SET_FAMILY_HISTORY));
    known->by_name.sure |= one.by_name.sure;
    known->by_name.maybe |= one.by_name.maybe;
    known->name = known->name ? known->name : one.name;
}

static void add_diagnosis(meaning *known, value_sets *sets, const json_t *concept)
{
    const json_t *codings = json_object_get(concept, "coding");
    meaning_add_codes(known, sets, concept);
    add_diagnosis_name(known, sets, json_text(concept, "text"));
    for (size_t i = 0; i < json_array_size(codings); i++)
        add_diagnosis_name(known, sets, json_text(json_array_get(codings, i), "display"));
}

static int read_condition(listing *list, evidence entry, cairs_error *error)
{
    chart *own = list->own;
    const json_t *json = entry.item->json;
    moment end;
    if (has_code(json, "verificationStatus", "refuted|entered-in-error"))
        return CAIRS_OK;
    TRY(date_in(&entry.when, entry.item, json, "onsetDateTime|onsetPeriod.start|recordedDate",
                error));
    TRY(date_in(&end, entry.item, json, "abatementDateTime|abatementPeriod.end", error));
    if (moment_after(&entry.when, &own->as_of))
        return CAIRS_OK;
    add_diagnosis(&entry.known, &own->sets, json_object_get(json, "code"));
    doubt_if(&entry,
             json_object_get(json, "verificationStatus") &&
                 !has_code(json, "verificationStatus", "confirmed"),
             "the diagnosis is not confirmed");
    for (set_id id = SET_PRIOR_ASCVD; id <= SET_FAMILY_HISTORY; id++)
        weigh(own, &entry, id, id, true);
    /* The others hold for life, whatever the entry's status. */
    doubt_if(&entry,
             end.text ? !moment_after(&end, &own->as_of)
                      : has_code(json, "clinicalStatus", "inactive|remission|resolved"),
             "the diagnosis is no longer active");
    weigh(own, &entry, SET_DIABETES, SET_DIABETES, true);
    return CAIRS_OK;
}

/* ---- Medicines ---- */

static meaning medication_meaning(listing *list, const resource *medication)
{
    size_t place = (size_t)(medication - list->own->read.resources);
    meaning *known = &list->referred[place];
    const json_t *parts = json_object_get(medication->json, "ingredient");
    if (list->is_looked_up[place] || is_retracted(medication) || is_modified(medication))
        return *known;
    list->is_looked_up[place] = true;
    meaning_add(known, &list->own->sets, json_object_get(medication->json, "code"));
    for (size_t i = 0; i < json_array_size(parts); i++)
        meaning_add(known, &list->own->sets,
                    json_object_get(json_array_get(parts, i), "itemCodeableConcept"));
    return *known;
}

static meaning medicine_meaning(listing *list, const resource *item)
{
    chart *own = list->own;
    const json_t *reference = json_object_get(item->json, "medicationReference");
    const resource *medication = bundle_resolve(&own->read, item, reference);
    meaning known = {0};
    if (medication && text_is(medication->type, "Medication"))
        known = medication_meaning(list, medication);
    meaning_add(&known, &own->sets, json_object_get(item->json, "medicationCodeableConcept"));
    meaning_add_name(&known, &own->sets, json_text(reference, "display"));
    discount_name(&known, SET_UNRELATED_MEDICINE, MEDICINES);
    return known;
}

static meaning reason_meaning(listing *list, const resource *item, const json_t *reference)
{
    const resource *reason = bundle_resolve(&list->own->read, item, reference);
    meaning known = {0};
    if (reason && text_is(reason->type, "Condition")) {
        size_t place = (size_t)(reason - list->own->read.resources);
        if (!list->is_looked_up[place])
            add_diagnosis(&list->referred[place], &list->own->sets,
                          json_object_get(reason->json, "code"));
        list->is_looked_up[place] = true;
        known = list->referred[place];
    }
    add_diagnosis_name(&known, &list->own->sets, json_text(reference, "display"));
    return known;
}

/* It states its reasons and hypertension is not one, as with propranolol for migraine. */
static bool has_other_reason(listing *list, const resource *item)
{
    const set_mask wanted = SET_BIT(SET_HYPERTENSION);
    const json_t *codes = json_object_get(item->json, "reasonCode");
    const json_t *references = json_object_get(item->json, "reasonReference");
    size_t coded = json_array_size(codes);
    bool is_stated = false;
    for (size_t i = 0; i < coded + json_array_size(references); i++) {
        meaning reason = {0};
        if (i < coded)
            add_diagnosis(&reason, &list->own->sets, json_array_get(codes, i));
        else
            reason = reason_meaning(list, item, json_array_get(references, i - coded));
        /* "Portal hypertension" holds both a sure name and a doubtful one. */
        if ((reason.by_code.sure | (reason.by_name.sure & ~reason.by_name.maybe)) & wanted)
            return false;
        is_stated |= reason.name || reason.by_code.sure || reason.in_families & wanted;
    }
    return is_stated;
}

static bool is_only_as_needed(const json_t *json)
{
    const json_t *steps = json_object_get(json, "dosageInstruction");
    steps = steps ? steps : json_object_get(json, "dosage");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        if (!json_is_true(json_object_get(step, "asNeededBoolean")) &&
            !json_object_get(step, "asNeededCodeableConcept"))
            return false;
    }
    return json_array_size(steps) > 0;
}

/* Of a request with several instructions, as in a taper, the last to end; none if one is open. */
static int planned_end(moment *end, const resource *item, cairs_error *error)
{
    const json_t *steps = json_object_get(item->json, "dosageInstruction");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        moment step;
        TRY(date_in(&step, item, json_array_get(steps, i), "timing.repeat.boundsPeriod.end",
                    error));
        if (!step.text || step.second > end->second)
            *end = step;
        if (!step.text)
            break;
    }
    return CAIRS_OK;
}

static int read_medicine(listing *list, evidence entry, cairs_error *error)
{
    chart *own = list->own;
    const json_t *json = entry.item->json;
    const char *status = json_text(json, "status");
    moment end;
    moment changed;
    if (text_among(status, "cancelled|draft|intended|not-taken") ||
        text_among(json_text(json, "intent"), "proposal|option") ||
        json_is_true(json_object_get(json, "doNotPerform")))
        return CAIRS_OK;
    TRY(date_in(&entry.when, entry.item, json,
                "authoredOn|effectiveDateTime|effectivePeriod.start|dateAsserted", error));
    TRY(date_in(&end, entry.item, json, "effectivePeriod.end", error));
    /* An order that was stopped did not run to the end of its plan. */
    if (!end.text && !text_is(status, "stopped"))
        TRY(planned_end(&end, entry.item, error));
    TRY(date_in(&changed, entry.item, json, "meta.lastUpdated", error));
    bool is_over = text_among(status, "stopped|completed");
    if (moment_after(&entry.when, &own->as_of) ||
        (is_over && !moment_after(end.text ? &end : &changed, &own->as_of)))
        return CAIRS_OK;
    doubt_if(&entry, is_over && !end.text,
             "the medicine may have been stopped after the as-of date");
    doubt_if(&entry, !is_over && !text_is(status, "active"),
             "the medicine is on hold, or its status is unknown");
    doubt_if(&entry, moment_after(&own->as_of, &end),
             "the medicine is marked active, but its period has ended");

    entry.known = medicine_meaning(list, entry.item);
    weigh(own, &entry, SET_STATIN, SET_STATIN, true);
    weigh(own, &entry, SET_LIPID_TREATED, SET_LIPID_TREATED, true);
    weigh(own, &entry, SET_STATIN, SET_LIPID_TREATED, false);
    doubt_if(&entry, is_only_as_needed(json), "the medicine is taken only as needed");
    doubt_if(&entry, has_other_reason(list, entry.item),
             "the medicine is given for another reason than hypertension");
    weigh(own, &entry, SET_BP_TREATED, SET_BP_TREATED, true);

    membership found = among(&entry.known, MEDICINES | SET_BIT(SET_UNRELATED_MEDICINE));
    if (found.sure || found.maybe)
        return CAIRS_OK;
    if (!ARRAY_RESERVE(own->unrecognised, own->unrecognised_capacity, own->unrecognised_count + 1))
        return FAIL_MEMORY(error);
    own->unrecognised[own->unrecognised_count++] = finding_from(&entry, STANDING_UNCERTAIN, NULL);
    return CAIRS_OK;
}

/* A supply or a dose within a year does not show that treatment goes on, but it bars a no. */
static int read_supply(listing *list, evidence entry, cairs_error *error)
{
    chart *own = list->own;
    if (text_among(json_text(entry.item->json, "status"), "cancelled|declined|not-done"))
        return CAIRS_OK;
    TRY(date_in(&entry.when, entry.item, entry.item->json,
                "whenHandedOver|whenPrepared|effectiveDateTime|effectivePeriod.end", error));
    if (moment_after(&entry.when, &own->as_of) ||
        (entry.when.text && years_between(entry.when.last_date, own->as_of.first_date) >= 1))
        return CAIRS_OK;
    entry.known = medicine_meaning(list, entry.item);
    doubt_if(&entry, true, "the medicine was supplied or given, but has no active order");
    weigh(own, &entry, SET_STATIN, SET_STATIN, false);
    weigh(own, &entry, SET_STATIN, SET_LIPID_TREATED, false);
    weigh(own, &entry, SET_LIPID_TREATED, SET_LIPID_TREATED, false);
    weigh(own, &entry, SET_BP_TREATED, SET_BP_TREATED, false);
    return CAIRS_OK;
}

/* ---- Procedures and relatives ---- */

static int read_procedure(listing *list, evidence entry, cairs_error *error)
{
    chart *own = list->own;
    const json_t *json = entry.item->json;
    const char *status = json_text(json, "status");
    if (text_among(status, "not-done|preparation"))
        return CAIRS_OK;
    TRY(date_in(&entry.when, entry.item, json,
                "performedDateTime|performedPeriod.start|performedPeriod.end", error));
    if (moment_after(&entry.when, &own->as_of))
        return CAIRS_OK;
    meaning_add(&entry.known, &own->sets, json_object_get(json, "code"));
    doubt_if(&entry, !text_is(status, "completed"), "the procedure is not marked completed");
    pair_names(&entry.known, SET_ARTERY, SET_ARTERY_REPAIR, SET_REVASCULARISATION);
    /* Most procedures are coded in CPT, which is not listed, so a name is enough to rule one out.
     */
    weigh(own, &entry, SET_REVASCULARISATION, SET_PRIOR_ASCVD, !entry.known.name);

    int32_t today = own->as_of.first_date;
    if (entry.when.text && years_between(entry.when.last_date, today) >= ENDOSCOPY_YEARS)
        return CAIRS_OK;
    doubt_if(&entry, years_between(entry.when.first_date, today) >= ENDOSCOPY_YEARS,
             "the procedure's date does not show whether it was within ten years");
    weigh(own, &entry, SET_ENDOSCOPY, SET_ENDOSCOPY, true);
    return CAIRS_OK;
}

static int read_relative(listing *list, evidence entry, cairs_error *error)
{
    chart *own = list->own;
    const json_t *json = entry.item->json;
    const json_t *conditions = json_object_get(json, "condition");
    meaning kin = {0};
    meaning_add_codes(&kin, &own->sets, json_object_get(json, "relationship"));
    membership degree = among(&kin, SET_BIT(SET_FIRST_DEGREE));
    TRY(date_in(&entry.when, entry.item, json, "date", error));
    if (moment_after(&entry.when, &own->as_of) ||
        (!degree.sure && !degree.maybe && kin.in_system & SET_BIT(SET_FIRST_DEGREE)))
        return CAIRS_OK;
    finding *so_far = &own->findings[SET_FAMILY_HISTORY];
    if (so_far->standing == STANDING_MISSING &&
        (text_is(json_text(json, "status"), "health-unknown") ||
         json_object_get(json, "dataAbsentReason")))
        *so_far = finding_from(&entry, STANDING_UNCERTAIN, "a relative's health is not known");
    doubt_if(&entry, !degree.sure, "the relative may or may not be of the first degree");
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        entry.known = (meaning){0};
        meaning_add(&entry.known, &own->sets,
                    json_object_get(json_array_get(conditions, i), "code"));
        pair_names(&entry.known, SET_LARGE_BOWEL, SET_CANCER, SET_PRIOR_CRC);
        entry.known.by_name.maybe &= ~SET_BIT(SET_FAMILY_HISTORY);
        weigh(own, &entry, SET_PRIOR_CRC, SET_FAMILY_HISTORY, true);
        /* Some systems code a relative's disease as the patient's family history of it. */
        weigh(own, &entry, SET_FAMILY_HISTORY, SET_FAMILY_HISTORY, false);
    }
    return CAIRS_OK;
}

/* ---- The whole ---- */

static const struct {
    const char *types;
    int (*read)(listing *list, evidence entry, cairs_error *error);
} READERS[] = {{"Condition", read_condition},
               {"MedicationRequest|MedicationStatement", read_medicine},
               {"MedicationDispense|MedicationAdministration", read_supply},
               {"Procedure", read_procedure},
               {"FamilyMemberHistory", read_relative}};

static int read_entry(listing *list, const resource *item, cairs_error *error)
{
    for (size_t i = 0; i < COUNT_OF(READERS); i++) {
        if (!text_among(item->type, READERS[i].types) || is_retracted(item))
            continue;
        owner whose = bundle_owner(&list->own->read, item);
        evidence entry = {item};
        list->own->not_theirs += whose != OWNER_PATIENT;
        doubt_if(&entry, whose == OWNER_UNCLEAR,
                 "an entry's subject may or may not be the patient");
        doubt_if(&entry, is_modified(item), "an entry has a modifierExtension");
        if (whose != OWNER_OTHER)
            return READERS[i].read(list, entry, error);
    }
    return CAIRS_OK;
}

static finding without_evidence(const chart *own, set_id id)
{
    static const struct {
        unsigned list;
        const char *absent, *missing;
    } LISTS[] = {{LIST_MEDICINES, "not in the complete list of medicines",
                  "not found, and the list of medicines is not said to be complete"},
                 {LIST_CONDITIONS, "not in the complete list of conditions",
                  "not found, and the list of conditions is not said to be complete"},
                 {LIST_FAMILY, "not in the complete family history",
                  "not found, and the family history is not said to be complete"},
                 {LIST_PROCEDURES, "not in the complete list of procedures",
                  "not found, and the list of procedures is not said to be complete"}};
    size_t which = (id >= SET_DIABETES) + (id >= SET_FAMILY_HISTORY) + (id >= SET_ENDOSCOPY);
    if (own->complete & LISTS[which].list)
        return (finding){STANDING_ABSENT, "no", .note = LISTS[which].absent};
    return (finding){.note = LISTS[which].missing};
}

int chart_read_lists(chart *own, cairs_error *error)
{
    size_t count = own->read.count;
    listing list = {own, array_new(count, sizeof *list.referred),
                    array_new(count, sizeof *list.is_looked_up)};
    int status = list.referred && list.is_looked_up ? CAIRS_OK : FAIL_MEMORY(error);
    for (size_t i = 0; i < count && status == CAIRS_OK; i++)
        status = read_entry(&list, &own->read.resources[i], error);
    free(list.referred);
    free(list.is_looked_up);
    for (set_id id = MEASUREMENTS; id < CHART_INPUTS; id++)
        if (own->findings[id].standing == STANDING_MISSING)
            own->findings[id] = without_evidence(own, id);
    return status;
}
