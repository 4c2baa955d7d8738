#include "score/tally.h"

#include <math.h>
#include <stdlib.h>

int tally_new(tally **out, const scoreset *set, const names *people, cairs_error *error)
{
    tally *counted = *out = array_new(1, sizeof *counted);
    size_t stride = people->count <= DIRECT_PEOPLE ? people->count : padded_people(people->count);
    bool fine = counted;
    if (fine)
        *counted = (tally){.set = set, .people = people, .stride = stride};
    for (size_t list = 0; fine && list < SITE_BUILDS; list++)
        fine = (counted->states[list] = array_new(set->site_count, sizeof **counted->states)) &&
               (counted->qualities[list] = array_new(set->site_count, sizeof(uint16_t)));
    if (fine)
        return CAIRS_OK;
    tally_free(counted);
    *out = NULL;
    return FAIL_MEMORY(error);
}

void tally_free(tally *counted)
{
    if (!counted)
        return;
    for (size_t list = 0; list < SITE_BUILDS; list++) {
        free((void *)counted->states[list]);
        free(counted->qualities[list]);
        free(counted->explained[list]);
    }
    for (size_t i = 0; i < BUCKETS; i++)
        bucket_release(&counted->buckets[i]);
    buffer_release(&counted->origin);
    free(counted->sexes);
    free(counted);
}

size_t tally_sum_count(const tally *counted, sum_kind kind)
{
    if (kind == SUM_BLUR_WHOLE || kind == SUM_BLUR_FRACTION)
        return counted->set->blurred_count * counted->stride;
    size_t scores = counted->set->score_names.count;
    if (kind == SUM_GAPS)
        return counted->people->count * counted->set->gap_count;
    return kind == SUM_DOUBTS ? counted->people->count * scores * 2 : counted->stride * scores;
}

int64_t *bucket_sums(bucket *held, const tally *counted, sum_kind kind)
{
    size_t size = tally_sum_count(counted, kind) * sizeof(int64_t);
    if (!held->sums[kind] && (held->sums[kind] = array_new_aligned(&held->memory[kind], size)))
        array_touch(held->sums[kind], size);
    return held->sums[kind];
}

void bucket_release(bucket *held)
{
    for (size_t kind = 0; kind < SUM_KINDS; kind++)
        free(held->memory[kind]);
    *held = (bucket){0};
}

void bucket_absorb(bucket *to, bucket *from, const tally *counted)
{
    for (sum_kind kind = 0; kind < SUM_KINDS; kind++) {
        if (!to->sums[kind]) {
            to->sums[kind] = from->sums[kind];
            to->memory[kind] = from->memory[kind];
            from->memory[kind] = NULL;
        } else if (from->sums[kind]) {
            /* Unsigned, so that the sums of a forged piece cannot be undefined behaviour. */
            uint64_t *restrict sums = (uint64_t *)to->sums[kind];
            const uint64_t *restrict more = (const uint64_t *)from->sums[kind];
            for (size_t i = 0, count = tally_sum_count(counted, kind); i < count; i++)
                sums[i] += more[i];
        }
    }
    bucket_release(from);
}

static void carry(const tally *counted, const bucket *held, sum_kind whole)
{
    int64_t *fraction = held->sums[whole + 1];
    for (size_t i = 0; fraction && i < tally_sum_count(counted, whole); i++) {
        held->sums[whole][i] += fraction[i] >> DOSAGE_BITS;
        fraction[i] &= DOSAGE_ONE - 1;
    }
}

void tally_carry(tally *counted)
{
    for (size_t index = 0; index < BUCKETS; index++) {
        carry(counted, &counted->buckets[index], SUM_WHOLE);
        carry(counted, &counted->buckets[index], SUM_BLUR_WHOLE);
    }
}

uint8_t state_merge(uint8_t first, uint8_t second)
{
    bool first_counts = outcome_is_counted(first & STATE_OUTCOME);
    bool second_counts = outcome_is_counted(second & STATE_OUTCOME);
    uint8_t merged = (first & STATE_OUTCOME) > (second & STATE_OUTCOME) ? first : second;
    merged |= (first | second) & (STATE_INVOLVED | STATE_REPEATED);
    /* The second kind is a split record far from its fellows, whose copies were not taken off. */
    if ((first_counts && second_counts) ||
        (first & second & STATE_INVOLVED && (first_counts || second_counts)))
        merged |= STATE_REPEATED;
    return merged;
}

int tally_set_build(tally *counted, const char *name, genome_build build, cairs_error *error)
{
    if (build && counted->build && build != counted->build)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "%s is in %s, but the build option, the FASTA file or the other genotypes say %s", name,
            build_name(build), build_name(counted->build));
    counted->build = build ? build : counted->build;
    return CAIRS_OK;
}

int tally_add_evidence(tally *counted, const tally *more, cairs_error *error)
{
    for (size_t list = 0; list < SITE_BUILDS; list++)
        for (size_t i = 0; counted->set->lists[list].count && i < counted->set->site_count; i++) {
            uint8_t state = atomic_load_explicit(&more->states[list][i], memory_order_relaxed);
            _Atomic uint8_t *held = &counted->states[list][i];
            if (state)
                atomic_store_explicit(
                    held, state_merge(atomic_load_explicit(held, memory_order_relaxed), state),
                    memory_order_relaxed);
            if (more->qualities[list][i])
                counted->qualities[list][i] = more->qualities[list][i];
        }
    return tally_add_origin(counted, more->origin.bytes, more->build, &more->facts, error);
}

int tally_add_origin(tally *counted, const char *name, genome_build build, const scan_facts *facts,
                     cairs_error *error)
{
    TRY(tally_set_build(counted, name, build, error));
    scan_facts_add(&counted->facts, facts);
    if (counted->origin.size < 200)
        buffer_printf(&counted->origin, "%s%s", counted->origin.size ? ", " : "", name);
    else if (counted->origin.bytes[counted->origin.size - 1] != '.')
        buffer_append_text(&counted->origin, ", ...");
    return counted->origin.failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

void tally_check_sexes(tally *counted, const calls *copies)
{
    size_t conflicts = 0;
    for (size_t person = 0; counted->sexes && person < counted->people->count; person++)
        conflicts +=
            counted->sexes[person] == SEX_MALE && calls_dosage(copies, person) == DOSAGE_ONE;
    counted->sex_conflicts += conflicts;
}

int fail_repeated(const scoreset *set, size_t index, size_t list, const char *where,
                  cairs_error *error)
{
    const stored_site *held = &set->sites[index];
    if (!held->positions[list])
        return FAIL(error, CAIRS_ERROR_DATA, "%s: rs%u is given twice, in different places", where,
                    held->rsid);
    return FAIL(error, CAIRS_ERROR_DATA,
                "%s: the site %s:%u is given twice for the same people: chromosome %s is in "
                "two files, or the file needs sorting by position, or its records overlap",
                where, chromosome_name(held->chromosome), held->positions[list],
                chromosome_name(held->chromosome));
}

static bool list_has_positions(const scoreset *set, size_t list)
{
    return set->lists[list].count && place_chromosome(set->lists[list].items[0]) != CHROMOSOME_RSID;
}

int list_for_build(size_t *list, const scoreset *set, genome_build build, const char *where,
                   cairs_error *error)
{
    bool both = list_has_positions(set, 0) && list_has_positions(set, 1);
    *list = list_has_positions(set, 1) && (!both || build == set->builds[1]);
    if (both && !build)
        *list = NOT_FOUND;
    else if (build && set->builds[*list] && build != set->builds[*list] &&
             list_has_positions(set, *list))
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "%s is in %s, but the scores' positions are in %s%s%s: use the scoring file or "
            "model made for the genotypes' build (the PGS Catalog's is named _hmPOS_ and the "
            "build), or lift a scoring file with --liftover",
            where, build_name(build), build_name(set->builds[*list]), both ? " and " : "",
            both ? build_name(set->builds[1]) : "");
    return CAIRS_OK;
}

bool site_has_frequencies(const scoreset *set, size_t index)
{
    if (!site_can_be_filled(set, index))
        return false;
    for (size_t group = 0; group < set->groups; group++)
        if (isnan(set->frequencies[index * set->groups + group]))
            return false;
    return true;
}

bool site_is_hemizygous(const scoreset *set, size_t index, size_t list)
{
    const stored_site *held = &set->sites[index];
    return held->chromosome == CHROMOSOME_X && held->positions[list] &&
           !is_pseudoautosomal(set->builds[list], held->positions[list]);
}
