/* A score set in an archive. The sections are its arrays, so restoring it is only checking them. */
#include "score/layout.h"

#include <math.h>
#include <stdlib.h>

int scoreset_store(const scoreset *set, archive *held, cairs_error *error)
{
    const uint8_t shared[] = {set->builds[0], set->builds[1], (uint8_t)set->groups};
    const struct {
        const char *name;
        const void *bytes;
        size_t size;
    } sections[] = {
        {"scores/names", set->score_names.text.bytes, set->score_names.text.size},
        {"scores/kinds", set->kinds.bytes, set->kinds.size},
        {"scores/alleles", set->allele_texts.text.bytes, set->allele_texts.text.size},
        {"scores/sites", set->sites, set->site_count * sizeof *set->sites},
        {"scores/frequencies", set->frequencies, set->site_count * set->groups * sizeof(double)},
        {"scores/first_terms", set->first_terms, (set->site_count + 1) * sizeof(uint32_t)},
        {"scores/keys", set->keys, set->term_count * sizeof *set->keys},
        {"scores/weights", set->weights, set->term_count * sizeof *set->weights}};
    TRY(archive_add_copy(held, "scores/builds", shared, sizeof shared, error));
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        TRY(archive_add(held, sections[i].name, sections[i].size ? sections[i].bytes : "",
                        sections[i].size, error));
    return CAIRS_OK;
}

static int damaged(cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "the stored scores are damaged");
}

/* The section if it is `count` items long, else NULL. */
static void *array_section(const archive *held, const char *name, size_t count, size_t item_size)
{
    span section = archive_section(held, name);
    return section.size == count * item_size ? (void *)section.bytes : NULL;
}

enum { SITES_PER_CHECK = 1 << 16 };

static int check_sites(void *context, size_t worker, size_t task, cairs_error *error)
{
    const scoreset *set = context;
    size_t first = task * SITES_PER_CHECK;
    size_t end =
        first + SITES_PER_CHECK < set->site_count ? first + SITES_PER_CHECK : set->site_count;
    bool sound = set->first_terms[end] <= set->term_count;
    (void)worker;
    for (size_t i = first; i < end; i++) {
        const stored_site *held = &set->sites[i];
        sound &= (held->alleles < SNP_CODES + set->allele_texts.count) &
                 (held->chromosome < CHROMOSOME_COUNT) & (held->action <= ACTION_BY_DOSAGE) &
                 (held->excluded < EXCLUSIONS) & (set->first_terms[i] < set->first_terms[i + 1]);
    }
    for (size_t i = first * set->groups; i < end * set->groups; i++)
        sound &= !((set->frequencies[i] < 0) | (set->frequencies[i] > 1));
    for (size_t i = first; sound && i < end; i++)
        for (size_t at = set->first_terms[i]; at < set->first_terms[i + 1]; at++)
            sound &= set->keys[at] >> 2 < set->kinds.size &&
                     (set->keys[at] & 3) <= FEATURE_CALLED && weight_is_usable(set->weights[at]) &&
                     (at == set->first_terms[i] || set->keys[at] > set->keys[at - 1]);
    return sound ? CAIRS_OK : damaged(error);
}

static int check_arrays(scoreset *set, const job *work, cairs_error *error)
{
    bool sound = set->first_terms[0] == 0 && set->first_terms[set->site_count] == set->term_count;
    for (size_t score = 0; score < set->kinds.size; score++)
        sound &= (uint8_t)set->kinds.bytes[score] <= SCORE_PLAIN;
    size_t tasks = (set->site_count + SITES_PER_CHECK - 1) / SITES_PER_CHECK;
    return sound ? job_run(work, NULL, tasks, check_sites, set, error) : damaged(error);
}

static int restore(scoreset *set, const archive *held, const job *work, cairs_error *error)
{
    const uint8_t *shared = array_section(held, "scores/builds", 3, 1);
    if (!shared || shared[0] > BUILD_OLDER || shared[1] > BUILD_OLDER || shared[2] < 1 ||
        shared[2] > MOST_FREQUENCIES)
        return damaged(error);
    *set = (scoreset){.builds = {shared[0], shared[1]}, .groups = shared[2], .borrows = true};
    TRY(names_restore(&set->score_names, archive_section(held, "scores/names"), error));
    TRY(names_restore(&set->allele_texts, archive_section(held, "scores/alleles"), error));
    span kinds = archive_section(held, "scores/kinds");
    buffer_append(&set->kinds, kinds.bytes, kinds.size);
    if (set->kinds.failed)
        return FAIL_MEMORY(error);

    size_t sites = archive_section(held, "scores/sites").size / sizeof *set->sites;
    size_t terms = archive_section(held, "scores/keys").size / sizeof *set->keys;
    set->site_count = sites;
    set->term_count = terms;
    set->sites = array_section(held, "scores/sites", sites, sizeof *set->sites);
    set->frequencies =
        array_section(held, "scores/frequencies", sites * set->groups, sizeof(double));
    set->first_terms = array_section(held, "scores/first_terms", sites + 1, sizeof(uint32_t));
    set->keys = array_section(held, "scores/keys", terms, sizeof *set->keys);
    set->weights = array_section(held, "scores/weights", terms, sizeof *set->weights);
    if (!set->sites || !set->frequencies || !set->first_terms || !set->keys || !set->weights ||
        kinds.size != set->score_names.count || kinds.size > MOST_SCORES)
        return damaged(error);
    TRY(check_arrays(set, work, error));
    return scoreset_derive(set, work, error);
}

int scoreset_restore(scoreset **out, const archive *held, const job *work, cairs_error *error)
{
    scoreset *set = array_new(1, sizeof *set);
    int status = set ? restore(set, held, work, error) : FAIL_MEMORY(error);
    *out = status == CAIRS_OK ? set : NULL;
    if (status != CAIRS_OK)
        scoreset_free(set);
    return status;
}
