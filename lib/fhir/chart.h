/* What a Bundle says of each input, as of one date. */
#ifndef CAIRS_FHIR_CHART_H
#define CAIRS_FHIR_CHART_H

#include "fhir/bundle.h"
#include "fhir/moment.h"
#include "fhir/value_sets.h"

typedef enum standing {
    STANDING_MISSING,
    STANDING_RECORDED, /* a resource states it */
    STANDING_INFERRED, /* worked out from a resource */
    STANDING_ABSENT,   /* "no", since a complete list has nothing of the kind */
    STANDING_TOO_OLD,
    STANDING_UNUSABLE,
    STANDING_UNCERTAIN
} standing;

/* Starts zeroed, as missing. Its text is borrowed. */
typedef struct finding {
    standing standing;
    const char *word; /* the value; if NULL, it is `number` and any `unit` */
    double number;
    const char *unit;
    const resource *source;
    moment when;
    const char *subject; /* the name of the medicine, condition or procedure, or NULL */
    const char *note;    /* how it was inferred or why it is not used, or NULL */
} finding;

enum { FOUND_SAMPLE_ID = CHART_INPUTS, FOUND_AGE, FOUND_SEX, FOUND_RACE, FINDINGS };

/* In the order of the choices of the option `complete`. */
enum { LIST_CONDITIONS = 1, LIST_MEDICINES = 2, LIST_PROCEDURES = 4, LIST_FAMILY = 8 };

typedef struct chart {
    contents read;
    value_sets sets;
    moment as_of;
    unsigned complete;
    double most_days[MEASUREMENTS];

    finding findings[FINDINGS];
    finding *unrecognised; /* active medicines that are in no value set */
    size_t unrecognised_count, unrecognised_capacity;
    size_t not_theirs; /* resources that are another's, or name nobody */
} chart;

/* Each of these fills its own findings. `system` names the identifier that is the sample_id. */
int chart_read_person(chart *own, const char *system, cairs_error *error);
int chart_read_observations(chart *own, cairs_error *error);
int chart_read_lists(chart *own, cairs_error *error);

/* The date in the first of `paths` that `object` has; they look like "issued|period.start". With
 * none, there is no date. A date that is malformed is an error. */
int date_in(moment *out, const resource *item, const json_t *object, const char *paths,
            cairs_error *error);

/* FHIR forbids reading a resource without knowing such an extension, which may negate it. */
static inline bool is_modified(const resource *item)
{
    return json_object_get(item->json, "modifierExtension") ||
           json_object_get(item->container, "modifierExtension");
}

/* It, or what contains it, was entered in error. */
static inline bool is_retracted(const resource *item)
{
    return text_is(json_text(item->json, "status"), "entered-in-error") ||
           text_is(json_text(item->container, "status"), "entered-in-error");
}

#endif
