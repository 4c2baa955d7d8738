/* The latest result for each measurement. If that one cannot be used, an older one is not taken in
 * its place: it is known to be out of date. */
#include "fhir/chart.h"

#include <math.h>
#include <stdlib.h>

#define UCUM "http://unitsofmeasure.org"

typedef struct result {
    set_id id;
    finding found;
    bool is_revised; /* amended or corrected */
} result;

typedef struct results {
    result *items;
    size_t count, capacity;
} results;

/* ---- One result ---- */

static finding unusable(const char *why)
{
    return (finding){STANDING_UNUSABLE, .note = why};
}

static bool has_value(const json_t *holder)
{
    for (void *at = json_object_iter((json_t *)holder); at;
         at = json_object_iter_next((json_t *)holder, at))
        if (span_starts_with(span_of(json_object_iter_key(at)), "value"))
            return true;
    return false;
}

/* The unit goes into the cell, and is converted or refused with every other table's. */
static finding read_quantity(const json_t *holder)
{
    const json_t *quantity = json_object_get(holder, "valueQuantity");
    const json_t *value = json_object_get(quantity, "value");
    const char *system = json_text(quantity, "system");
    const char *code = !system || text_is(system, UCUM) ? json_text(quantity, "code") : NULL;
    const char *unit = code ? code : json_text(quantity, "unit");
    if (!json_is_number(value))
        return unusable("the latest result is not a number");
    if (json_object_get(quantity, "comparator"))
        return unusable("the latest result is only a limit, with a comparator");
    if (!span_trim(span_of(unit)).size)
        return unusable("the latest result has no unit");
    return (finding){STANDING_RECORDED, .number = json_number_value(value), .unit = unit};
}

static finding read_smoking(value_sets *sets, const json_t *holder)
{
    set_mask answer = sets_of_codes(sets, json_object_get(holder, "valueCodeableConcept"));
    bool smokes = answer & SET_BIT(SET_CURRENT_SMOKER);
    if (smokes == ((answer & SET_BIT(SET_NON_SMOKER)) != 0))
        return unusable("the latest smoking status is unknown, or in no value set");
    return (finding){STANDING_RECORDED, smokes ? "yes" : "no"};
}

/* A smoking status may hold for years. Of one who smoked until a past day, today is not known. */
static void end_period(finding *found, const moment *end)
{
    if (text_is(found->word, "yes") && end->first_date != found->when.first_date) {
        found->standing = STANDING_UNUSABLE;
        found->note = "the period of the latest smoking status has ended";
    }
    found->when = *end;
}

/* `holder` is the Observation or one of its components. */
static int add_result(results *list, chart *own, const resource *item, const json_t *holder,
                      cairs_error *error)
{
    set_mask sets = sets_of_codes(&own->sets, json_object_get(holder, "code"));
    for (set_id id = 0; id < MEASUREMENTS; id++) {
        if (!(sets & SET_BIT(id)) || !has_value(holder))
            continue;
        finding found = id == SET_SMOKER ? read_smoking(&own->sets, holder) : read_quantity(holder);
        if (is_modified(item) || json_object_get(holder, "modifierExtension"))
            found = unusable("the latest result has a modifierExtension");
        found.source = item;
        moment end;
        TRY(date_in(&found.when, item, item->json,
                    "effectiveDateTime|effectiveInstant|effectivePeriod.start|"
                    "effectivePeriod.end|issued",
                    error));
        TRY(date_in(&end, item, item->json, "effectivePeriod.end", error));
        if (moment_after(&found.when, &own->as_of))
            continue;
        if (id == SET_SMOKER && moment_after(&own->as_of, &end))
            end_period(&found, &end);
        if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
            return FAIL_MEMORY(error);
        list->items[list->count++] =
            (result){id, found, !text_is(json_text(item->json, "status"), "final")};
    }
    return CAIRS_OK;
}

static int gather(results *list, chart *own, cairs_error *error)
{
    const contents *read = &own->read;
    for (const resource *item = read->resources; item < read->resources + read->count; item++) {
        if (!text_is(item->type, "Observation"))
            continue;
        bool is_theirs =
            bundle_owner(read, item) == OWNER_PATIENT && !json_object_get(item->json, "focus");
        own->not_theirs += !is_theirs;
        if (!is_theirs || is_retracted(item) ||
            !text_among(json_text(item->json, "status"), "final|amended|corrected"))
            continue;
        TRY(add_result(list, own, item, item->json, error));
        /* A component means what its Observation says: a target has the same code as a reading. */
        const json_t *components = json_object_get(item->json, "component");
        if (sets_of_codes(&own->sets, json_object_get(item->json, "code")) & SET_BIT(SET_PANEL))
            for (size_t i = 0; i < json_array_size(components); i++)
                TRY(add_result(list, own, item, json_array_get(components, i), error));
    }
    return CAIRS_OK;
}

/* ---- Choosing ---- */

static bool comes_first(const result *left, const result *right)
{
    if (moment_after(&left->found.when, &right->found.when) ||
        moment_after(&right->found.when, &left->found.when))
        return moment_after(&left->found.when, &right->found.when);
    if (left->found.when.second != right->found.when.second)
        return left->found.when.second > right->found.when.second;
    if (left->is_revised != right->is_revised)
        return left->is_revised;
    if (left->found.standing != right->found.standing)
        return left->found.standing == STANDING_RECORDED;
    /* Of one result in two units, the same is taken whatever the order of the entries. */
    return left->found.unit && right->found.unit && strcmp(left->found.unit, right->found.unit) > 0;
}

static bool is_rival(const result *other, const result *best)
{
    return other->found.standing == STANDING_RECORDED && other->is_revised >= best->is_revised &&
           other->found.when.text && !moment_after(&best->found.when, &other->found.when) &&
           (best->found.word || span_is_caseless(span_of(other->found.unit), best->found.unit));
}

/* Results that nothing puts in order must agree, but blood pressures are averaged. */
static finding settle(const results *list, const result *best)
{
    finding found = best->found;
    double excess = 0;
    size_t count = 0;
    bool differ = false;
    for (const result *each = list->items; each < list->items + list->count; each++) {
        if (each->id != best->id || !is_rival(each, best))
            continue;
        differ |= found.word ? !text_is(each->found.word, found.word)
                             : each->found.number != found.number;
        excess += each->found.number - found.number;
        count++;
    }
    found.number += differ ? excess / (double)count : 0;
    if (differ && best->id == SET_SYSTOLIC_BP && isfinite(found.number)) {
        found.standing = STANDING_INFERRED;
        found.note = "the mean of readings with one date";
    } else if (differ) {
        found.standing = STANDING_UNCERTAIN;
        found.note = "the latest results have one date and differ";
    }
    return found;
}

static finding choose(const results *list, const chart *own, set_id id)
{
    const result *best = NULL;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].id == id && (!best || comes_first(&list->items[i], best)))
            best = &list->items[i];
    if (!best)
        return (finding){.note = "no final result by the as-of date"};
    finding found = best->found;
    if (!found.when.text) {
        found.standing = STANDING_UNUSABLE;
        found.note = "the result has no date";
    } else if (days_between(found.when.first_date, own->as_of.first_date) > own->most_days[id]) {
        found.standing = STANDING_TOO_OLD;
        found.note = "the latest result is older than max-age allows";
    }
    return found.standing == STANDING_RECORDED ? settle(list, best) : found;
}

int chart_read_observations(chart *own, cairs_error *error)
{
    results list = {0};
    int status = gather(&list, own, error);
    for (set_id id = 0; id < MEASUREMENTS && status == CAIRS_OK; id++)
        own->findings[id] = choose(&list, own, id);
    free(list.items);

    finding *egfr = &own->findings[SET_EGFR];
    finding *creatinine = &own->findings[SET_CREATININE];
    if (egfr->standing == STANDING_RECORDED && creatinine->standing == STANDING_RECORDED &&
        creatinine->when.first_date > egfr->when.last_date) {
        egfr->standing = STANDING_TOO_OLD;
        egfr->note = "a later creatinine gives it instead";
    } else if (egfr->standing != STANDING_RECORDED && creatinine->standing == STANDING_RECORDED &&
               egfr->when.first_date > creatinine->when.last_date) {
        creatinine->standing = STANDING_TOO_OLD;
        creatinine->note = "there is a later eGFR, though it cannot be used";
    }
    return status;
}
