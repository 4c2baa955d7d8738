/* Looking at a finished score set, and deriving what a pass needs from it. */
#include "score/layout.h"

#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

void scoreset_free(scoreset *set)
{
    if (!set)
        return;
    if (!set->borrows) {
        free(set->sites);
        free(set->frequencies);
        free(set->first_terms);
        free(set->keys);
        free(set->weights);
    }
    for (size_t list = 0; list < SITE_BUILDS; list++) {
        free((void *)set->lists[list].items);
        free(set->list_sites[list]);
    }
    names_release(&set->score_names);
    names_release(&set->allele_texts);
    buffer_release(&set->kinds);
    free(set->facts);
    free(set);
}

genome_build scoreset_build(const scoreset *set, size_t which)
{
    return set->builds[which];
}

size_t scoreset_score_count(const scoreset *set)
{
    return set->score_names.count;
}

const char *scoreset_score_name(const scoreset *set, size_t score)
{
    return names_at(&set->score_names, score).bytes;
}

size_t scoreset_frequency_groups(const scoreset *set)
{
    return set->groups;
}

size_t scoreset_site_count(const scoreset *set)
{
    return set->site_count;
}

site scoreset_site(const scoreset *set, size_t index)
{
    const stored_site *held = &set->sites[index];
    site written = {.chromosome = held->chromosome,
                    .positions = {held->positions[0], held->positions[1]},
                    .rsid = held->rsid,
                    .excluded = held->excluded};
    if (held->alleles < SNP_CODES)
        alleles_spell_code(held->alleles, &written);
    else
        alleles_spell_text(names_at(&set->allele_texts, held->alleles - SNP_CODES), &written);
    for (size_t group = 0; group < set->groups; group++)
        written.frequencies[group] = set->frequencies[index * set->groups + group];
    return written;
}

size_t scoreset_term_count(const scoreset *set, size_t site_index)
{
    return set->first_terms[site_index + 1] - set->first_terms[site_index];
}

term scoreset_term(const scoreset *set, size_t site_index, size_t index)
{
    size_t at = set->first_terms[site_index] + index;
    return (term){set->keys[at] >> 2, set->keys[at] & 3, set->weights[at]};
}

alleles text_alleles(const scoreset *set, uint32_t code)
{
    site written;
    alleles_spell_text(names_at(&set->allele_texts, code - SNP_CODES), &written);
    return alleles_of_site(&written);
}

/* The largest weight takes all of WEIGHT_BITS, unless the sum of all would then overflow. */
static int choose_scales(scoreset *set, cairs_error *error)
{
    size_t count = set->score_names.count;
    struct {
        double largest, total;
    } *sizes = array_new(count, sizeof *sizes);
    if (!sizes)
        return FAIL_MEMORY(error);
    for (size_t at = 0; at < set->term_count; at++) {
        double size = fabs(set->weights[at]);
        size_t score = set->keys[at] >> 2;
        sizes[score].total += size;
        if (size > sizes[score].largest)
            sizes[score].largest = size;
    }
    for (size_t score = 0; score < count; score++) {
        int exponent;
        frexp(fmax(fmax(sizes[score].largest, ldexp(sizes[score].total, WEIGHT_BITS - 61)), 1e-200),
              &exponent);
        set->facts[score].scale = ldexp(1, WEIGHT_BITS - 1 - exponent);
        set->facts[score].first_gap = set->gap_count;
        set->gap_count += score_is_filled(set, score) ? 2 * set->groups : 1;
    }
    free(sizes);
    return CAIRS_OK;
}

static int derive_facts(scoreset *set, cairs_error *error)
{
    set->facts = array_new(set->score_names.count, sizeof *set->facts);
    if (!set->facts)
        return FAIL_MEMORY(error);
    TRY(choose_scales(set, error));
    size_t filled = 0;
    while (filled < set->score_names.count && score_is_filled(set, filled))
        filled++;
    /* A model has at most a score for each group, where a fit may have hundreds of candidates. */
    set->blurred_count = set->groups > 1 && filled <= set->groups ? filled : 0;
    for (size_t index = 0; index < set->site_count; index++)
        for (size_t at = set->first_terms[index], end = set->first_terms[index + 1]; at < end;) {
            effect found = effect_next(set, &at, end);
            set->facts[found.score].rows++;
            set->facts[found.score].ambiguous_rows += code_is_ambiguous(set->sites[index].alleles);
            set->facts[found.score].constant += found.weights[FEATURE_CALLED];
            if (!score_is_filled(set, found.score))
                continue;
            for (size_t group = 0; group < set->groups; group++)
                set->facts[found.score].variances[group] +=
                    effect_variance_at(&found, set->frequencies[index * set->groups + group]);
            if (found.weights[FEATURE_TWO_COPIES])
                set->has_nonadditive = true;
        }
    for (score_facts *own = set->facts; own < set->facts + set->score_names.count; own++)
        for (size_t group = 0; group < set->groups; group++)
            own->variance += own->variances[group] / (double)set->groups;
    return CAIRS_OK;
}

static int sort_list(scoreset *set, size_t list, uint64_t *items, cairs_error *error)
{
    size_t count = set->site_count;
    double *values = array_new(count, sizeof *values);
    uint32_t *order = set->list_sites[list] = array_new(count, sizeof *order);
    for (size_t index = 0; values && index < count; index++)
        values[index] = (double)site_place(set, &set->sites[index], list);
    int status = values && order ? order_values(order, values, count, error) : FAIL_MEMORY(error);
    size_t kept = 0;
    for (size_t i = 0; status == CAIRS_OK && i < count; i++)
        if (values[order[i]] > 0) {
            items[kept] = (uint64_t)values[order[i]];
            order[kept++] = order[i];
        }
    set->lists[list].count = kept;
    free(values);
    return status;
}

static int derive_list(scoreset *set, size_t list, cairs_error *error)
{
    size_t start = 0;
    while (start < set->site_count && !site_place(set, &set->sites[start], list))
        start++;
    size_t count = set->site_count - start;
    uint64_t *items = array_new(count, sizeof *items);
    set->lists[list] = (places){items, count};
    set->list_starts[list] = start;
    if (!items)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        items[i] = site_place(set, &set->sites[start + i], list);
        if (i && items[i] < items[i - 1])
            return sort_list(set, list, items, error);
    }
    return CAIRS_OK;
}

static int derive_part(void *context, size_t worker, size_t task, cairs_error *error)
{
    (void)worker;
    return task == 0 ? derive_facts(context, error) : derive_list(context, task - 1, error);
}

int scoreset_derive(scoreset *set, const job *work, cairs_error *error)
{
    enum { WORTH_THREADS = 50000 };
    job alone = job_alone();
    return job_run(work && set->site_count > WORTH_THREADS ? work : &alone, NULL, 1 + SITE_BUILDS,
                   derive_part, set, error);
}
