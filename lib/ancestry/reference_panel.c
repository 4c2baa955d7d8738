/* Fitting a panel: choosing SNPs, finding their principal components, and summarising the people.
 */
#include "ancestry/reference_layout.h"

#include "ancestry/pca.h"
#include "base/random.h"
#include "score/layout.h"
#include "score/match.h"
#include "stats/summary.h"

#include <pthread.h>
#include <stdlib.h>

#define LEAST_CALL_RATE 0.9

typedef struct candidate {
    uint64_t ticket; /* a hash of the place: the lowest are kept, in whatever order they come */
    uint64_t place;
    panel_site held;
    call_row row;
} candidate;

typedef struct collection {
    const reference_set *reference;
    const scoreset *listed; /* or NULL */
    size_t slot, limit;
    double least_frequency;
    pthread_mutex_t lock;
    uint64_t cut; /* tickets from here on have lost */
    candidate *items;
    size_t count, capacity;
} collection;

static int by_ticket(const void *left, const void *right)
{
    uint64_t a = ((const candidate *)left)->ticket;
    uint64_t b = ((const candidate *)right)->ticket;
    return (a > b) - (a < b);
}

static int by_place(const void *left, const void *right)
{
    uint64_t a = ((const candidate *)left)->place;
    uint64_t b = ((const candidate *)right)->place;
    return (a > b) - (a < b);
}

static void sort_candidates(collection *self, int (*compare)(const void *, const void *))
{
    if (self->count)
        qsort(self->items, self->count, sizeof *self->items, compare);
}

static void thin(collection *self)
{
    sort_candidates(self, by_ticket);
    if (self->count > self->limit)
        self->cut = self->items[self->limit].ticket;
    while (self->count && self->items[self->count - 1].ticket >= self->cut)
        free((void *)self->items[--self->count].row.words);
}

/* A/T and C/G SNPs read the same on both strands, so an array's calls there cannot be trusted. */
static bool choose_site(panel_site *out, const collection *self, const variant *record)
{
    if (record->allele_count != 2 || record->flags & (VARIANT_BLOCK | VARIANT_FILTERED) ||
        record->chromosome == CHROMOSOME_OTHER || record->chromosome >= CHROMOSOME_X ||
        record->position == 0 || record->position > INT32_MAX)
        return false;
    site written = {record->chromosome, .rsid = record->rsid, .effect = record->alleles[1],
                    .other = record->alleles[0]};
    written.positions[self->slot] = record->position;
    if (record->flags & VARIANT_HAS_REFERENCE)
        written.references[self->slot] = record->alleles[0];
    if (!panel_site_from(out, &written) ||
        base_of(out->effect) == bases_complement(base_of(out->other)))
        return false;
    site listed;
    if (!self->listed)
        return true;
    if (!listed_site_find(&listed, self->listed, self->slot, &written))
        return false;
    listed.other = written.other;
    listed.rsid = listed.rsid ? listed.rsid : written.rsid;
    if (written.references[self->slot].size)
        listed.references[self->slot] = written.references[self->slot];
    return panel_site_from(out, &listed);
}

/* Dosages are rounded to hard calls. */
static void pack_calls(uint64_t *words, const calls *decoded, const reference_view *view,
                       size_t people)
{
    if (!decoded->codes || !view->is_whole) {
        for (size_t person = 0; person < people; person++) {
            uint32_t dosage = calls_dosage(decoded, view->columns[person]);
            uint64_t code =
                dosage == DOSAGE_MISSING ? CALL_MISSING : (dosage + DOSAGE_ONE / 2) >> DOSAGE_BITS;
            words[person / WORD_CALLS] |= code << 2 * (person % WORD_CALLS);
        }
        return;
    }
    memcpy(words, decoded->codes, words_for(people) * sizeof *words);
    for (size_t i = 0; i < words_for(people); i++) {
        uint64_t low = words[i] & LOW_BITS;
        uint64_t high = words[i] >> 1 & LOW_BITS;
        words[i] = (LOW_BITS & ~(low | high)) * decoded->meaning[0] +
                   (low & ~high) * decoded->meaning[1] + (high & ~low) * decoded->meaning[2] +
                   (low & high) * decoded->meaning[3];
    }
    if (people % WORD_CALLS)
        words[people / WORD_CALLS] &= (UINT64_C(1) << 2 * (people % WORD_CALLS)) - 1;
}

static bool describe_row(call_row *row, size_t people, double least_frequency)
{
    size_t missing = 0;
    size_t copies = 0;
    for (size_t i = 0; i < words_for(people); i++) {
        uint64_t word = row->words[i];
        missing += (size_t)__builtin_popcountll(word & word >> 1 & LOW_BITS);
        copies += (size_t)(__builtin_popcountll(word) + __builtin_popcountll(word & ~LOW_BITS));
    }
    copies -= CALL_MISSING * missing;
    size_t alleles_called = 2 * (people - missing);
    size_t rarer = copies < alleles_called - copies ? copies : alleles_called - copies;
    row->called = (double)(people - missing) / (double)people;
    if (row->called < LEAST_CALL_RATE || rarer == 0 ||
        (double)rarer / (double)alleles_called < least_frequency)
        return false;
    row->mean = 2 * (double)copies / (double)alleles_called;
    row->weight = 1 / (row->mean * (1 - row->mean / 2));
    return true;
}

static bool is_in_the_draw(collection *self, uint64_t ticket)
{
    pthread_mutex_lock(&self->lock);
    bool open = ticket < self->cut;
    pthread_mutex_unlock(&self->lock);
    return open;
}

static bool keep_candidate(collection *self, const candidate *added)
{
    pthread_mutex_lock(&self->lock);
    bool kept = ARRAY_RESERVE(self->items, self->capacity, self->count + 1);
    if (kept)
        self->items[self->count++] = *added;
    if (self->count > self->limit + self->limit / 4)
        thin(self);
    pthread_mutex_unlock(&self->lock);
    return kept;
}

static int collect_site(void *context, const reference_view *view, const locus *found,
                        cairs_error *error)
{
    collection *self = context;
    const variant *record = found->records;
    size_t people = self->reference->people.count;
    candidate added = {.place = place_of(record->chromosome, record->position)};
    added.ticket = random_bits(&(generator){added.place});
    if (found->count != 1 || !is_in_the_draw(self, added.ticket) ||
        !choose_site(&added.held, self, record))
        return CAIRS_OK;
    calls decoded = {.dosages = view->dosages};
    TRY(found->decode(found->decoder, record, 1, &decoded, error));
    uint64_t *words = array_new(words_for(people), sizeof *words);
    if (!words)
        return FAIL_MEMORY(error);
    pack_calls(words, &decoded, view, people);
    added.row.words = words;
    bool usable = describe_row(&added.row, people, self->least_frequency);
    if (usable && keep_candidate(self, &added))
        return CAIRS_OK;
    free(words);
    return usable ? FAIL_MEMORY(error) : CAIRS_OK;
}

/* Which of two records at one place came first depends on the threads, so neither is used. */
static void drop_repeats(collection *self)
{
    size_t kept = 0;
    uint64_t previous = 0;
    for (size_t i = 0; i < self->count; i++) {
        candidate item = self->items[i];
        if (item.place == previous ||
            (i + 1 < self->count && self->items[i + 1].place == item.place))
            free((void *)item.row.words);
        else
            self->items[kept++] = item;
        previous = item.place;
    }
    self->count = kept;
}

static int collect(collection *self, cairs_error *error)
{
    wanted asked = {.everything = !self->listed};
    if (self->listed)
        asked.lists[self->slot] = self->listed->lists[self->slot];
    TRY(reference_scan(self->reference, &asked, collect_site, self, error));
    thin(self);
    drop_repeats(self);
    if (self->count >= FEWEST_SITES)
        return CAIRS_OK;
    return FAIL(
        error, CAIRS_ERROR_DATA,
        "the reference has %zu sites fit for an ancestry panel%s, and %d are needed: common "
        "autosomal SNPs, not A/T or C/G, listed once and called in 90%% of people",
        self->count, self->listed ? " at panel-positions in its build" : "", FEWEST_SITES);
}

/* ---- Summarising ---- */

/* Far finer than their sampling error, and it keeps a model's tables short. */
static double rounded(double value, int digits)
{
    number_parse(span_of(NUMBER_TEXT(value, digits)), &value);
    return value;
}

typedef struct cloud {
    const double *pcs; /* [pc][person] */
    size_t people;
    panel *made;
    double *values;
    uint32_t *order;
} cloud;

static const double *gather_pc(const cloud *self, size_t pc, const uint32_t *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        self->values[i] = self->pcs[pc * self->people + members[i]];
    return self->values;
}

static void find_centre(double *centre, const cloud *self, const uint32_t *members, size_t count)
{
    for (size_t pc = 0; pc < self->made->shape.pcs; pc++)
        centre[pc] = rounded(mean_of(gather_pc(self, pc, members, count), NULL, count), 6);
}

/* Halves people along their widest PC for as long as both halves hide their members. */
static int add_clusters(cloud *self, size_t group, uint32_t *members, size_t count,
                        cairs_error *error)
{
    if (count < 2 * FEWEST_PEOPLE) {
        panel_cluster *cluster = &self->made->clusters[self->made->cluster_count++];
        cluster->group = group;
        find_centre(cluster->pcs, self, members, count);
        return CAIRS_OK;
    }
    size_t widest = 0;
    double widths[GROUP_PCS];
    for (size_t pc = 0; pc < GROUP_PCS; pc++) {
        widths[pc] = deviation_of(gather_pc(self, pc, members, count), count);
        widest = widths[pc] > widths[widest] ? pc : widest;
    }
    TRY(order_values(self->order, gather_pc(self, widest, members, count), count, error));
    for (size_t i = 0; i < count; i++)
        self->order[i] = members[self->order[i]];
    memcpy(members, self->order, count * sizeof *members);
    TRY(add_clusters(self, group, members, count / 2, error));
    return add_clusters(self, group, members + count / 2, count - count / 2, error);
}

static int summarise_people(panel *made, const reference_set *reference, cairs_error *error)
{
    size_t people = reference->people.count;
    uint32_t *members = array_new(people, sizeof *members);
    cloud self = {reference->fitted, people, made, array_new(people, sizeof *self.values),
                  array_new(people, sizeof *self.order)};
    int status = members && self.values && self.order ? CAIRS_OK : FAIL_MEMORY(error);
    made->cluster_count = 0;
    for (size_t group = 0; status == CAIRS_OK && group < ANCESTRY_GROUPS; group++) {
        size_t count = 0;
        for (size_t person = 0; person < people; person++)
            if (reference->groups[person] == group)
                members[count++] = (uint32_t)person;
        find_centre(made->shape.centroids[group], &self, members, count);
        status = add_clusters(&self, group, members, count, error);
    }
    free(members);
    free(self.values);
    free(self.order);
    return status;
}

/* The sites that are kept are a random share, since the largest loadings are overestimated. */
static void keep_sites(panel *made, const collection *self, const double *loadings, uint64_t last)
{
    size_t pcs = made->shape.pcs;
    for (size_t i = 0, kept = 0; i < self->count; i++) {
        const candidate *item = &self->items[i];
        if (item->ticket > last)
            continue;
        made->sites[kept] = item->held;
        made->sites[kept].frequency = rounded(item->row.mean / 2, 6);
        made->sites[kept].weight = rounded(item->row.weight, 5);
        for (size_t pc = 0; pc < pcs; pc++)
            made->loadings[kept * pcs + pc] = rounded(loadings[i * pcs + pc], 5);
        kept++;
    }
}

static int fit_collected(panel **out, reference_set *reference, collection *self, size_t pcs,
                         cairs_error *error)
{
    size_t people = reference->people.count;
    size_t kept =
        (size_t)fmin(setting_number(reference->chosen, "panel-sites"), (double)self->count);
    TRY(panel_new(out, pcs, kept, people / FEWEST_PEOPLE, error));
    uint64_t last = self->items[kept - 1].ticket;
    sort_candidates(self, by_place);
    call_row *rows = array_new(self->count, sizeof *rows);
    double *loadings = array_new(self->count, pcs * sizeof *loadings);
    free(reference->fitted);
    reference->fitted = array_new(people, pcs * sizeof *reference->fitted);
    int status = rows && loadings && reference->fitted ? CAIRS_OK : FAIL_MEMORY(error);
    for (size_t i = 0; status == CAIRS_OK && i < self->count; i++)
        rows[i] = self->items[i].row;
    if (status == CAIRS_OK)
        status = pca_fit(reference->fitted, loadings, &(call_matrix){people, self->count, rows},
                         pcs, &reference->chosen->work, error);
    if (status == CAIRS_OK)
        keep_sites(*out, self, loadings, last);
    free(rows);
    free(loadings);
    TRY(status);
    TRY(summarise_people(*out, reference, error));
    TRY(panel_complete(*out, error));
    reference->fitted_shape = (*out)->shape;
    buffer_printf(reference->notes,
                  "Ancestry panel: %zu PCs fitted on %zu SNPs, of which %zu are kept.\n", pcs,
                  self->count, kept);
    return CAIRS_OK;
}

static int fit_panel(panel **out, reference_set *reference, size_t pcs, cairs_error *error)
{
    scoreset *listed = NULL;
    TRY(reference_table_sites(&listed, reference, "panel-positions", reference->build, false,
                              error));
    collection self = {reference,
                       listed,
                       build_slot(reference->build),
                       (size_t)setting_number(reference->chosen, "pca-sites"),
                       setting_number(reference->chosen, "panel-min-frequency"),
                       PTHREAD_MUTEX_INITIALIZER,
                       UINT64_MAX};
    int status = collect(&self, error);
    if (status == CAIRS_OK)
        status = fit_collected(out, reference, &self, pcs, error);
    if (status != CAIRS_OK) {
        panel_free(*out);
        *out = NULL;
    }
    for (size_t i = 0; i < self.count; i++)
        free((void *)self.items[i].row.words);
    free(self.items);
    pthread_mutex_destroy(&self.lock);
    scoreset_free(listed);
    return status;
}

int reference_choose_panel(const panel **out, panel **fitted, reference_set *reference,
                           const genetics *template, size_t pcs, cairs_error *error)
{
    *out = *fitted = NULL;
    if (reference->genotypes && !setting_flag(reference->chosen, "template-panel")) {
        TRY(fit_panel(fitted, reference, pcs, error));
        *out = *fitted;
        return CAIRS_OK;
    }
    if (!template || !(*out = genetics_panel(template)))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "the template has no ancestry panel; give labelled reference genotypes");
    buffer_printf(reference->notes, "Ancestry panel: the template's, with %zu PCs.\n",
                  panel_pc_count(*out));
    return CAIRS_OK;
}

static int list_fitted(cairs_table *table, const reference_set *reference, cairs_error *error)
{
    size_t people = reference->people.count;
    for (size_t person = 0; person < people; person++) {
        TRY(cairs_table_set_text(table, person, "sample_id",
                                 names_at(&reference->people, person).bytes, error));
        TRY(cairs_table_set_text(table, person, "group", GROUP_NAMES[reference->groups[person]],
                                 error));
    }
    for (size_t pc = 0; pc < reference->fitted_shape.pcs; pc++)
        TRY(cairs_table_add_numbers(table, NUMBERED("pc", pc), reference->fitted + pc * people,
                                    error));
    return CAIRS_OK;
}

int reference_fitted_pcs(cairs_table **out, const reference_set *reference, cairs_error *error)
{
    TRY(cairs_table_new(out, reference->people.count, error));
    int status = list_fitted(*out, reference, error);
    if (status != CAIRS_OK) {
        cairs_table_free(*out);
        *out = NULL;
    }
    return status;
}
