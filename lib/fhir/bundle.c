#include "fhir/bundle.h"

#include <stdlib.h>

enum { LARGEST_BUNDLE_MIB = 128, MOST_IDENTIFIERS = 256, LONGEST_REFERENCE = 2048 };

bool text_among(const char *text, const char *words)
{
    for (span rest = span_of(words); text && rest.size;)
        if (span_is(span_cut(&rest, '|'), text))
            return true;
    return false;
}

/* One reference or id serves all that a resource contains, so an overlong one counts as none. */
static const char *short_text(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_string_length(member) <= LONGEST_REFERENCE ? json_string_value(member) : NULL;
}

/* ---- The list ---- */

static int add_resource(contents *read, resource added, cairs_error *error)
{
    added.type = json_text(added.json, "resourceType");
    if (!added.type)
        return FAIL(error, CAIRS_ERROR_FORMAT, "entry %zu has a resource without a resourceType",
                    added.entry);
    if (!ARRAY_RESERVE(read->resources, read->capacity, read->count + 1))
        return FAIL_MEMORY(error);
    read->resources[read->count++] = added;
    return CAIRS_OK;
}

/* The latest value, or the one diagnosis that matters, could be in the part that is not here. */
static int check_whole(const json_t *json, cairs_error *error)
{
    const json_t *links = json_object_get(json, "link");
    const json_t *entries = json_object_get(json, "entry");
    if (entries && !json_is_array(entries))
        return FAIL(error, CAIRS_ERROR_FORMAT, "a Bundle's entry is not an array");
    if (text_is(json_text(json, "type"), "history"))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "a Bundle of type history holds old versions; give the current ones");
    for (size_t i = 0; i < json_array_size(links); i++)
        if (text_is(json_text(json_array_get(links, i), "relation"), "next"))
            return FAIL(error, CAIRS_ERROR_DATA,
                        "a Bundle has a link to a next page; join the entries of all its pages in "
                        "one Bundle without that link");
    return CAIRS_OK;
}

/* A server that could search only part of the record still answers 200, and says so in an entry. */
static bool reports_failure(const json_t *item)
{
    const json_t *issues = json_object_get(item, "issue");
    for (size_t i = 0; i < json_array_size(issues); i++)
        if (text_among(json_text(json_array_get(issues, i), "severity"), "error|fatal"))
            return text_is(json_text(item, "resourceType"), "OperationOutcome");
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): the nesting of the JSON is limited.
static int add_entries(contents *read, const json_t *json, cairs_error *error)
{
    const json_t *entries = json_object_get(json, "entry");
    TRY(check_whole(json, error));
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const json_t *item = json_object_get(entry, "resource");
        const json_t *contained = json_object_get(item, "contained");
        const char *answer = json_text(json_object_get(entry, "response"), "status");
        size_t number = ++read->entries;
        if ((answer && answer[0] != '2') || reports_failure(item))
            return FAIL(error, CAIRS_ERROR_DATA,
                        "entry %zu is a request that failed, so the record is not whole", number);
        if (!item && (!json_is_object(entry) || json_object_get(entry, "resourceType")))
            return FAIL(error, CAIRS_ERROR_FORMAT,
                        "entry %zu is not an object with the member resource", number);
        if (text_is(json_text(item, "resourceType"), "Bundle")) {
            TRY(add_entries(read, item, error));
        } else if (item) {
            resource added = {item, item, NULL, short_text(entry, "fullUrl"), number};
            TRY(add_resource(read, added, error));
            for (size_t inner = 0; inner < json_array_size(contained); inner++) {
                added.json = json_array_get(contained, inner);
                TRY(add_resource(read, added, error));
            }
        }
    }
    return CAIRS_OK;
}

/* ---- References ---- */

static const resource *find(const contents *read, span reference)
{
    size_t index = names_find(&read->references, reference);
    return index == NOT_FOUND ? NULL : &read->resources[read->targets[index]];
}

/* A resource that is given twice has one place, the first. */
static int index_as(contents *read, size_t *place, buffer *key, cairs_error *error)
{
    size_t count = read->references.count;
    if (key->failed || !ARRAY_RESERVE(read->targets, read->target_capacity, count + 1))
        return FAIL_MEMORY(error);
    size_t index = names_add(&read->references, (span){key->bytes, key->size});
    key->size = 0;
    if (index == NOT_FOUND)
        return FAIL_MEMORY(error);
    if (index == count)
        read->targets[index] = *place;
    const resource *first = &read->resources[read->targets[index]];
    const resource *again = &read->resources[*place];
    if (first != again && !json_equal(first->json, again->json))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "entries %zu and %zu differ, but have the same id or fullUrl", first->entry,
                    again->entry);
    *place = read->targets[index];
    return CAIRS_OK;
}

static int index_resource(contents *read, size_t *place, buffer *key, cairs_error *error)
{
    const resource *item = &read->resources[*place];
    const char *id = json_text(item->json, "id");
    if (id) {
        buffer_printf(key, "%s/%s", item->type, id);
        TRY(index_as(read, place, key, error));
    }
    if (!item->address)
        return CAIRS_OK;
    buffer_append_text(key, item->address);
    return index_as(read, place, key, error);
}

static int index_and_choose(contents *read, const char *patient_id, buffer *key, cairs_error *error)
{
    size_t patients = 0;
    for (size_t i = 0; i < read->count; i++) {
        const resource *item = &read->resources[i];
        size_t place = i;
        if (item->json != item->container ||
            !text_among(item->type, "Patient|Medication|Condition"))
            continue;
        TRY(index_resource(read, &place, key, error));
        if (place == i && text_is(item->type, "Patient") &&
            (!patient_id || text_is(json_text(item->json, "id"), patient_id))) {
            read->patient = item;
            patients++;
        }
    }
    if (!patients)
        return FAIL(error, CAIRS_ERROR_DATA, "the Bundle holds no Patient%s",
                    patient_id ? " with the id given as patient-id" : "");
    if (patients > 1)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the Bundle holds %zu patients; choose one with the option patient-id",
                    patients);
    if (json_array_size(json_object_get(read->patient->json, "identifier")) > MOST_IDENTIFIERS)
        return FAIL(error, CAIRS_ERROR_LIMIT, "the Patient has more than %d identifiers",
                    MOST_IDENTIFIERS);
    return CAIRS_OK;
}

int bundle_read(contents *out, span text, const char *patient_id, cairs_error *error)
{
    if (text.size > (size_t)LARGEST_BUNDLE_MIB << 20)
        return FAIL(error, CAIRS_ERROR_LIMIT, "the Bundle is larger than %d MiB",
                    LARGEST_BUNDLE_MIB);
    if (span_starts_with(span_trim(span_without_mark(text)), "<"))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the Bundle is XML; ask the server for JSON");
    if (span_starts_with(text, "\x1f\x8b"))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the Bundle is compressed; give its JSON");
    int status = json_read(&out->root, text, error);
    if (status != CAIRS_OK) {
        error_prefix(error, "the FHIR Bundle");
        return status;
    }
    if (!text_is(json_text(out->root, "resourceType"), "Bundle"))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the JSON's resourceType is not Bundle");
    TRY(add_entries(out, out->root, error));
    buffer key = {0};
    status = index_and_choose(out, patient_id, &key, error);
    buffer_release(&key);
    return status;
}

void bundle_release(contents *read)
{
    json_decref(read->root);
    free(read->resources);
    names_release(&read->references);
    free(read->targets);
}

/* What a resource contains comes straight after it in the list. */
static const resource *find_contained(const contents *read, const resource *from, const char *id)
{
    for (const resource *each = from + 1;
         from->json == from->container && each < read->resources + read->count &&
         each->container == from->json;
         each++)
        if (text_is(json_text(each->json, "id"), id))
            return each;
    return NULL;
}

const resource *bundle_resolve(const contents *read, const resource *from, const json_t *reference)
{
    const char *text = short_text(reference, "reference");
    if (!text)
        return NULL;
    if (text[0] == '#')
        return find_contained(read, from, text + 1);
    const char *version = strstr(text, "/_history/");
    span whole = {text, version ? (size_t)(version - text) : strlen(text)};
    const resource *found = find(read, whole);
    if (found)
        return found;
    /* An absolute reference names the type and id that it ends with, unless that resource is known
     * to be from another server. */
    size_t start = whole.size;
    for (int slashes = 0; start && slashes < 2;)
        slashes += text[--start] == '/';
    found = start ? find(read, span_skip(whole, start + 1)) : NULL;
    return found && !span_starts_with(span_of(found->address), "http") ? found : NULL;
}

static bool has_identifier(const json_t *patient, const json_t *wanted)
{
    const json_t *identifiers = json_object_get(patient, "identifier");
    const char *system = short_text(wanted, "system");
    const char *value = short_text(wanted, "value");
    for (size_t i = 0; system && value && i < json_array_size(identifiers); i++) {
        const json_t *each = json_array_get(identifiers, i);
        if (text_is(json_text(each, "system"), system) && text_is(json_text(each, "value"), value))
            return true;
    }
    return false;
}

static const json_t *subject_of(const json_t *json)
{
    const json_t *subject = json_object_get(json, "subject");
    return subject ? subject : json_object_get(json, "patient");
}

/* Linked records may be of one person. */
static bool is_linked(const resource *patient)
{
    return json_array_size(json_object_get(patient->json, "link")) > 0;
}

owner bundle_owner(const contents *read, const resource *item)
{
    const json_t *subject = subject_of(item->json);
    subject = subject ? subject : subject_of(item->container);
    const resource *named = bundle_resolve(read, item, subject);
    if (named == read->patient)
        return OWNER_PATIENT;
    if (named)
        return named->json == named->container && !is_linked(named) && !is_linked(read->patient)
                   ? OWNER_OTHER
                   : OWNER_UNCLEAR;
    return has_identifier(read->patient->json, json_object_get(subject, "identifier"))
               ? OWNER_PATIENT
               : OWNER_UNCLEAR;
}

void append_reference(buffer *text, const resource *item)
{
    const char *type = short_text(item->container, "resourceType");
    const char *id = short_text(item->container, "id");
    if (type && id)
        buffer_printf(text, "%s/%s", type, id);
    else if (item->address)
        buffer_append_text(text, item->address);
    else
        buffer_printf(text, "entry %zu", item->entry);
}
