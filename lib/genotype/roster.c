#include "genotype/roster.h"

#include <stdlib.h>

void *reader_new(size_t size, const char *format, source *input)
{
    reader *self = array_new(1, size);
    if (self) {
        self->format = format;
        self->input = input;
        self->name = input ? input->name : format;
    }
    return self;
}

void reader_discard(reader *self)
{
    if (!self)
        return;
    if (self->release)
        self->release(self);
    names_release(&self->people);
    buffer_release(&self->families);
    free(self->sexes);
    free(self);
}

void reader_close(reader *self)
{
    source *input = self ? self->input : NULL;
    reader_discard(self);
    source_close(input);
}

void scan_facts_add(scan_facts *total, const scan_facts *more)
{
    total->records += more->records;
    total->chromosomes |= more->chromosomes;
    total->blocks += more->blocks;
    total->sampled.rare += more->sampled.rare;
    total->sampled.reference += more->sampled.reference;
    total->decoded.rare += more->decoded.rare;
    total->decoded.reference += more->decoded.reference;
    total->from_dosages += more->from_dosages;
    total->from_probabilities += more->from_probabilities;
    total->from_hard_calls += more->from_hard_calls;
    total->without_calls += more->without_calls;
    total->with_reference_calls += more->with_reference_calls;
    total->with_gaps_instead += more->with_gaps_instead;
    total->half_calls += more->half_calls;
    total->low_quality_calls += more->low_quality_calls;
}

static bool holds_nul(span text)
{
    return text.size && memchr(text.bytes, 0, text.size);
}

static void append_terminated(buffer *list, span text)
{
    buffer_append(list, text.bytes, text.size);
    buffer_append(list, "", 1);
}

int roster_add(roster *people, const char *name, span family, span identifier, uint8_t sex,
               cairs_error *error)
{
    if (people->count == MOST_PEOPLE)
        return FAIL(error, CAIRS_ERROR_LIMIT, "%s: more than the limit of %d people", name,
                    MOST_PEOPLE);
    if (identifier.size == 0 || holds_nul(identifier) || holds_nul(family))
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the ID of sample %zu is empty or is not text",
                    name, people->count + 1);
    if (family.size == 0)
        family = span_of("0");
    bool repeats_identifier = span_equal(family, identifier);
    people->has_families |= !span_is(family, "0") && !repeats_identifier;
    people->has_sexes |= sex != SEX_UNKNOWN;
    append_terminated(&people->identifiers, identifier);
    append_terminated(&people->families, family);
    buffer_append(&people->sexes, &sex, 1);
    if (people->identifiers.failed || people->families.failed || people->sexes.failed)
        return FAIL_MEMORY(error);
    people->count++;
    return CAIRS_OK;
}

/* As names_add_distinct, with everyone named FID_IID. */
static size_t add_with_families(const roster *people, names *set)
{
    span identifiers = {people->identifiers.bytes, people->identifiers.size};
    span families = {people->families.bytes, people->families.size};
    buffer joined = {0};
    while (identifiers.size) {
        buffer_printf(&joined, "%s_", span_cut(&families, '\0').bytes);
        append_terminated(&joined, span_cut(&identifiers, '\0'));
    }
    size_t result =
        joined.failed ? NOT_FOUND : names_add_distinct(set, (span){joined.bytes, joined.size});
    buffer_release(&joined);
    return result;
}

int roster_give(roster *people, const char *name, reader *self, cairs_error *error)
{
    size_t repeated = names_add_distinct(
        &self->people, (span){people->identifiers.bytes, people->identifiers.size});
    if (repeated < people->count && people->has_families) {
        names_release(&self->people);
        repeated = add_with_families(people, &self->people);
    }
    if (repeated == NOT_FOUND)
        return FAIL_MEMORY(error);
    if (repeated < people->count)
        return FAIL(error, CAIRS_ERROR_DATA, "%s: samples %zu and %zu have the same ID", name,
                    repeated + 1, self->people.count + 1);
    if (people->has_families) {
        self->families = people->families;
        people->families = (buffer){0};
    }
    if (people->has_sexes) {
        self->sexes = (uint8_t *)people->sexes.bytes;
        people->sexes = (buffer){0};
    }
    return CAIRS_OK;
}

void roster_release(roster *people)
{
    buffer_release(&people->identifiers);
    buffer_release(&people->families);
    buffer_release(&people->sexes);
    *people = (roster){0};
}

uint8_t sex_code_parse(span text)
{
    if (span_is(text, "1") || span_is_caseless(text, "M") || span_is_caseless(text, "male"))
        return SEX_MALE;
    if (span_is(text, "2") || span_is_caseless(text, "F") || span_is_caseless(text, "female"))
        return SEX_FEMALE;
    return SEX_UNKNOWN;
}
