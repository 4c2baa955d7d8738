/* A Bundle as a flat list of resources, with one patient chosen. */
#ifndef CAIRS_FHIR_BUNDLE_H
#define CAIRS_FHIR_BUNDLE_H

#include "base/names.h"
#include "io/json_read.h"

typedef struct resource {
    const json_t *json;
    const json_t *container; /* the resource that contains it, or itself */
    const char *type;
    const char *address; /* its entry's fullUrl, or NULL */
    size_t entry;        /* counting from 1, through any inner Bundles */
} resource;

/* Starts zeroed. */
typedef struct contents {
    json_t *root;
    resource *resources;
    size_t count, capacity, entries;
    const resource *patient;

    /* The ways to refer to each Patient and Medication, and its place in `resources`. */
    names references;
    size_t *targets;
    size_t target_capacity;
} contents;

/* `patient_id` may be NULL if there is only one Patient. Release `out`, also on failure. */
int bundle_read(contents *out, span text, const char *patient_id, cairs_error *error);
void bundle_release(contents *read);

/* The Patient or Medication that a Reference in `from` names, or NULL. */
const resource *bundle_resolve(const contents *read, const resource *from, const json_t *reference);

typedef enum owner { OWNER_PATIENT, OWNER_OTHER, OWNER_UNCLEAR } owner;
owner bundle_owner(const contents *read, const resource *item);

/* Such as "Observation/7"; failing an id, its fullUrl or its place. */
void append_reference(buffer *text, const resource *item);

static inline bool text_is(const char *text, const char *word)
{
    return text && strcmp(text, word) == 0;
}

/* `words` are joined by '|'. */
bool text_among(const char *text, const char *words);

#endif
