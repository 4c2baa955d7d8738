/* Collecting sites and terms, then sorting them and joining the sites that are the same. */
#include "score/layout.h"

#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

int scoreset_begin(scoreset_builder **out, genome_build first, genome_build second,
                   size_t frequency_groups, cairs_error *error)
{
    *out = NULL;
    if (frequency_groups < 1 || frequency_groups > MOST_FREQUENCIES)
        return FAIL(error, CAIRS_ERROR_LIMIT, "a site has from 1 to %d frequencies",
                    MOST_FREQUENCIES);
    scoreset_builder *builder = array_new(1, sizeof *builder);
    if (!builder || !(builder->set = array_new(1, sizeof *builder->set))) {
        free(builder);
        return FAIL_MEMORY(error);
    }
    *builder->set = (scoreset){.builds = {first, second}, .groups = frequency_groups};
    *out = builder;
    return CAIRS_OK;
}

void scoreset_abandon(scoreset_builder *builder)
{
    if (!builder)
        return;
    scoreset_free(builder->set);
    buffer_release(&builder->scratch);
    free(builder);
}

int scoreset_add_score(scoreset_builder *builder, const char *name, score_kind kind,
                       cairs_error *error)
{
    scoreset *set = builder->set;
    size_t count = set->score_names.count;
    if (count == MOST_SCORES)
        return FAIL(error, CAIRS_ERROR_LIMIT, "more than the limit of %d scores", MOST_SCORES);
    size_t score = names_add(&set->score_names, span_of(name));
    if (score < count)
        return FAIL(error, CAIRS_ERROR_DATA, "two scores are named %s", name);
    buffer_append(&set->kinds, &(char){(char)kind}, 1);
    return score == NOT_FOUND || set->kinds.failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

int scoreset_reserve(scoreset_builder *builder, size_t sites, size_t terms, cairs_error *error)
{
    scoreset *set = builder->set;
    sites += set->site_count;
    terms += set->term_count;
    if (sites >= MOST_TERMS || terms >= MOST_TERMS)
        return FAIL(error, CAIRS_ERROR_LIMIT, "more than the limit of %d weights", MOST_TERMS);
    bool reserved =
        ARRAY_RESERVE(set->sites, builder->site_capacity, sites + 1) &&
        ARRAY_RESERVE(set->frequencies, builder->frequency_capacity, (sites + 1) * set->groups) &&
        ARRAY_RESERVE(set->first_terms, builder->first_capacity, sites + 1) &&
        ARRAY_RESERVE(set->keys, builder->key_capacity, terms + 1) &&
        ARRAY_RESERVE(set->weights, builder->weight_capacity, terms + 1);
    return reserved ? CAIRS_OK : FAIL_MEMORY(error);
}

int scoreset_replace_site(scoreset_builder *builder, size_t index, const site *written,
                          cairs_error *error)
{
    stored_site *held = &builder->set->sites[index];
    *held = (stored_site){.positions = {written->positions[0], written->positions[1]},
                          .rsid = written->rsid,
                          .chromosome = written->chromosome,
                          .action = held->action,
                          .excluded = (uint8_t)written->excluded};
    if (alleles_encode(written, &held->alleles))
        return CAIRS_OK;
    if (!held->excluded && !is_dna(written->effect))
        held->excluded = EXCLUDED_NOT_DNA;
    buffer *text = &builder->scratch;
    text->size = 0;
    alleles_append_text(text, written);
    if (!text->failed && memchr(text->bytes, '\0', text->size))
        return FAIL(error, CAIRS_ERROR_FORMAT, "an allele holds a NUL byte");
    size_t number = text->failed
                        ? NOT_FOUND
                        : names_add(&builder->set->allele_texts, (span){text->bytes, text->size});
    held->alleles = SNP_CODES + (uint32_t)number;
    return number == NOT_FOUND ? FAIL_MEMORY(error) : CAIRS_OK;
}

int scoreset_add_site(scoreset_builder *builder, const site *added, cairs_error *error)
{
    scoreset *set = builder->set;
    TRY(scoreset_reserve(builder, 1, 0, error));
    set->sites[set->site_count].action = ACTION_ADDITIVE;
    TRY(scoreset_replace_site(builder, set->site_count, added, error));
    for (size_t group = 0; group < set->groups; group++) {
        double frequency = added->frequencies[group];
        if (frequency < 0 || frequency > 1)
            return FAIL(error, CAIRS_ERROR_DATA, "a frequency must be from 0 to 1");
        set->frequencies[set->site_count * set->groups + group] =
            isnan(frequency) ? NAN : frequency;
    }
    set->first_terms[set->site_count++] = (uint32_t)set->term_count;
    return CAIRS_OK;
}

int scoreset_add_term(scoreset_builder *builder, size_t score, feature of, double weight,
                      cairs_error *error)
{
    scoreset *set = builder->set;
    if (set->site_count == 0 || score >= set->score_names.count)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "a term needs a site and a score");
    if (!weight_is_usable(weight))
        return FAIL(error, CAIRS_ERROR_DATA, "a weight of %s is missing or too large",
                    scoreset_score_name(set, score));
    TRY(scoreset_reserve(builder, 0, 1, error));
    set->keys[set->term_count] = term_key(score, of);
    set->weights[set->term_count++] = weight;
    return CAIRS_OK;
}

/* ---- Sorting ---- */

/* Sites that only the second build has come after those that no build has. */
static uint64_t sorting_place(const scoreset *set, const stored_site *held)
{
    uint64_t first = site_place(set, held, 0);
    return first ? first | UINT64_C(1) << 40 : site_place(set, held, 1);
}

static void gather(scoreset *set, const uint32_t *order, scoreset *sorted)
{
    size_t terms = 0;
    for (size_t i = 0; i < set->site_count; i++) {
        size_t from = order[i];
        sorted->sites[i] = set->sites[from];
        for (size_t group = 0; group < set->groups; group++)
            sorted->frequencies[i * set->groups + group] =
                set->frequencies[from * set->groups + group];
        sorted->first_terms[i] = (uint32_t)terms;
        for (size_t at = set->first_terms[from]; at < set->first_terms[from + 1]; at++) {
            sorted->keys[terms] = set->keys[at];
            sorted->weights[terms++] = set->weights[at];
        }
    }
    sorted->first_terms[set->site_count] = (uint32_t)terms;
}

static void exchange_arrays(scoreset *left, scoreset *right)
{
    scoreset *sets[] = {left, right};
    scoreset copies[] = {*right, *left};
    for (size_t i = 0; i < 2; i++) {
        sets[i]->sites = copies[i].sites;
        sets[i]->frequencies = copies[i].frequencies;
        sets[i]->first_terms = copies[i].first_terms;
        sets[i]->keys = copies[i].keys;
        sets[i]->weights = copies[i].weights;
    }
}

static int sort_sites(scoreset *set, cairs_error *error)
{
    size_t count = set->site_count;
    double *values = array_new(count, sizeof *values);
    uint32_t *order = array_new(count, sizeof *order);
    for (size_t i = 0; values && i < count; i++)
        values[i] = (double)sorting_place(set, &set->sites[i]);
    int status = values && order ? order_values(order, values, count, error) : FAIL_MEMORY(error);
    free(values);
    scoreset_builder *sorted = NULL;
    if (status == CAIRS_OK)
        status = scoreset_begin(&sorted, BUILD_UNKNOWN, BUILD_UNKNOWN, set->groups, error);
    if (status == CAIRS_OK)
        status = scoreset_reserve(sorted, count, set->term_count, error);
    if (status == CAIRS_OK) {
        gather(set, order, sorted->set);
        exchange_arrays(set, sorted->set);
    }
    scoreset_abandon(sorted);
    free(order);
    return status;
}

/* Whether the sites are in order, and whether there is then nothing to join or drop. */
static void inspect(const scoreset *set, bool *sorted, bool *tidy)
{
    uint64_t previous = 0;
    *sorted = *tidy = true;
    for (size_t i = 0; i < set->site_count && *sorted; i++) {
        uint64_t place = sorting_place(set, &set->sites[i]);
        size_t first = set->first_terms[i];
        *sorted = place >= previous;
        *tidy &= (place > previous || place == 0) && first < set->first_terms[i + 1];
        for (size_t at = first; *tidy && at < set->first_terms[i + 1]; at++)
            *tidy = !isnan(set->weights[at]) && (at == first || set->keys[at] > set->keys[at - 1]);
        previous = place;
    }
}

/* ---- Joining, in place: the sites at one place are lifted out and put back further up ---- */

typedef struct lifted_site {
    struct {
        stored_site held; /* without its rsID */
        double frequencies[MOST_FREQUENCIES];
    } identity;
    uint32_t rsid;
    size_t first_term, end_term;
} lifted_site;

typedef struct lifted_term {
    uint32_t key;
    uint32_t arrival;
    double weight;
} lifted_term;

typedef struct joiner {
    scoreset *set;
    size_t sites_put, terms_put;
    lifted_site *sites;
    size_t site_count, site_capacity;
    lifted_term *terms, *joined;
    size_t term_count, term_capacity, joined_capacity;
    size_t *
        owners; /* by score: 1 plus the site that has a term for it, while looking for duplicates */
} joiner;

static int compare_sites(const void *left, const void *right)
{
    const lifted_site *a = left;
    const lifted_site *b = right;
    int order = memcmp((const char *)&a->identity, (const char *)&b->identity, sizeof a->identity);
    return order ? order : (a->first_term > b->first_term) - (a->first_term < b->first_term);
}

static int compare_terms(const void *left, const void *right)
{
    const lifted_term *a = left;
    const lifted_term *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static bool lift_site(joiner *work, size_t index, size_t first, size_t end)
{
    const scoreset *set = work->set;
    size_t most_terms = work->term_count + end - first;
    if (!ARRAY_RESERVE(work->sites, work->site_capacity, work->site_count + 1) ||
        !ARRAY_RESERVE(work->terms, work->term_capacity, most_terms) ||
        !ARRAY_RESERVE(work->joined, work->joined_capacity, most_terms))
        return false;
    lifted_site *taken = &work->sites[work->site_count];
    memset(taken, 0, sizeof *taken);
    taken->identity.held = set->sites[index];
    taken->identity.held.rsid = 0;
    taken->rsid = set->sites[index].rsid;
    for (size_t group = 0; group < set->groups; group++)
        taken->identity.frequencies[group] = set->frequencies[index * set->groups + group];
    taken->first_term = work->term_count;
    for (size_t at = first; at < end; at++)
        if (!isnan(set->weights[at]))
            work->terms[work->term_count++] =
                (lifted_term){set->keys[at], (uint32_t)at, set->weights[at]};
    taken->end_term = work->term_count;
    work->site_count += taken->end_term > taken->first_term;
    return true;
}

/* Frequencies aside, sites `first` to `end` are the same. Those that share a score collide. */
static void exclude_duplicates(joiner *work, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        for (size_t at = work->sites[i].first_term; at < work->sites[i].end_term; at++) {
            size_t *owner = &work->owners[work->terms[at].key >> 2];
            if (*owner && *owner != i + 1) {
                work->sites[*owner - 1].identity.held.excluded = EXCLUDED_DUPLICATE;
                work->sites[i].identity.held.excluded = EXCLUDED_DUPLICATE;
            }
            *owner = i + 1;
        }
    for (size_t i = first; i < end; i++)
        for (size_t at = work->sites[i].first_term; at < work->sites[i].end_term; at++)
            work->owners[work->terms[at].key >> 2] = 0;
}

/* Puts lifted sites `first` to `end` back as one. */
static void put_back(joiner *work, size_t first, size_t end)
{
    scoreset *set = work->set;
    stored_site *held = &set->sites[work->sites_put];
    *held = work->sites[first].identity.held;
    for (size_t group = 0; group < set->groups; group++)
        set->frequencies[work->sites_put * set->groups + group] =
            work->sites[first].identity.frequencies[group];
    size_t count = 0;
    bool sorted = true;
    for (size_t i = first; i < end; i++) {
        held->rsid = held->rsid ? held->rsid : work->sites[i].rsid;
        for (size_t at = work->sites[i].first_term; at < work->sites[i].end_term; at++) {
            sorted &= count == 0 || work->terms[at].key >= work->joined[count - 1].key;
            work->joined[count++] = work->terms[at];
        }
    }
    if (!sorted)
        qsort(work->joined, count, sizeof *work->joined, compare_terms);
    set->first_terms[work->sites_put++] = (uint32_t)work->terms_put;
    for (size_t i = 0; i < count; i++) {
        if (i && work->joined[i].key == work->joined[i - 1].key) {
            set->weights[work->terms_put - 1] += work->joined[i].weight;
        } else {
            set->keys[work->terms_put] = work->joined[i].key;
            set->weights[work->terms_put++] = work->joined[i].weight;
        }
    }
}

/* The end of the lifted sites from `first` on that agree in the first `size` bytes. */
static size_t end_of_same(const joiner *work, size_t first, size_t size)
{
    const lifted_site *sites = work->sites;
    size_t end = first + 1;
    while (end < work->site_count && !sites[first].identity.held.excluded &&
           memcmp((const char *)&sites[first], (const char *)&sites[end], size) == 0)
        end++;
    return end;
}

static void join_lifted(joiner *work)
{
    if (work->site_count > 1)
        qsort(work->sites, work->site_count, sizeof *work->sites, compare_sites);
    for (size_t first = 0, end; work->owners && first < work->site_count; first = end) {
        end = end_of_same(work, first, sizeof(stored_site));
        if (end - first > 1)
            exclude_duplicates(work, first, end);
    }
    for (size_t first = 0, end; first < work->site_count; first = end) {
        end = end_of_same(work, first, sizeof work->sites->identity);
        put_back(work, first, end);
    }
    work->site_count = work->term_count = 0;
}

static int join_sites(scoreset *set, bool excludes_duplicates, cairs_error *error)
{
    joiner work = {.set = set};
    bool fine = !excludes_duplicates ||
                (work.owners = array_new(set->score_names.count, sizeof *work.owners));
    uint64_t previous = 0;
    for (size_t i = 0; fine && i < set->site_count; i++) {
        uint64_t place = sorting_place(set, &set->sites[i]);
        if (place != previous || place == 0)
            join_lifted(&work);
        previous = place;
        fine = lift_site(&work, i, set->first_terms[i], set->first_terms[i + 1]);
    }
    if (fine)
        join_lifted(&work);
    set->site_count = work.sites_put;
    set->term_count = work.terms_put;
    set->first_terms[set->site_count] = (uint32_t)set->term_count;
    free(work.sites);
    free(work.terms);
    free(work.joined);
    free(work.owners);
    return fine ? CAIRS_OK : FAIL_MEMORY(error);
}

static int arrange(scoreset_builder *builder, const job *work, cairs_error *error)
{
    scoreset *set = builder->set;
    bool sorted;
    bool tidy;
    TRY(scoreset_reserve(builder, 0, 0, error));
    set->first_terms[set->site_count] = (uint32_t)set->term_count;
    inspect(set, &sorted, &tidy);
    if (!sorted) {
        TRY(sort_sites(set, error));
        inspect(set, &sorted, &tidy);
    }
    if (!tidy)
        TRY(join_sites(set, builder->excludes_duplicates, error));
    return scoreset_derive(set, work, error);
}

int scoreset_finish(scoreset **out, scoreset_builder *builder, const job *work, cairs_error *error)
{
    int status = arrange(builder, work, error);
    *out = status == CAIRS_OK ? builder->set : NULL;
    if (status == CAIRS_OK)
        builder->set = NULL;
    scoreset_abandon(builder);
    return status;
}
