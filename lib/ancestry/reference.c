/* A reference set's people, and reading its files. */
#include "ancestry/reference_layout.h"

#include "score/layout.h"
#include "score/match.h"

#include <math.h>
#include <stdlib.h>

const option REFERENCE_OPTIONS[] = {
    {"labels", OPTION_TABLE, "FILE",
     .help = "the reference people's sample_id and group (AFR, AMR, EAS, EUR or SAS); others are "
             "left out"},
    {"reference-build", OPTION_TEXT, "BUILD",
     .help = "GRCh37 or GRCh38, for reference genotypes that do not show their build"},
    {"group-frequencies", OPTION_TABLE, "FILE",
     .help = "effect-allele frequencies af_afr to af_sas at the scores' sites, and optionally both "
             "builds' positions; a scoring file with a frequency column for each group will do"},
    {"min-site-share", OPTION_NUMBER, "SHARE", "0.95",
     "refuse a score if less of its variance than this is at sites with known group frequencies",
     .low = 0, .high = 1},
    {"template-panel", OPTION_FLAG, NULL, "false",
     .help = "take the template's ancestry panel, as is done without reference genotypes"},
    {"panel-positions", OPTION_TABLE, "FILE",
     .help = "the only sites for the ancestry panel, as chr pos_grch37 pos_grch38 ref alt, which "
             "makes it work in both builds"},
    {"panel-min-frequency", OPTION_NUMBER, "SHARE", "0.01",
     "leave rarer SNPs out of the principal components", .low = 0, .high = 0.5},
    {"pca-sites", OPTION_INTEGER, "N", "100000",
     "fit the principal components on at most this many SNPs, spread at random",
     .low = FEWEST_SITES, .high = 1e7},
    {"panel-sites", OPTION_INTEGER, "N", "20000", "keep at most this many of them in the model",
     .low = FEWEST_SITES, .high = 1e7},
    {0}};

void reference_close(reference_set *reference)
{
    if (!reference)
        return;
    names_release(&reference->people);
    free(reference->groups);
    free(reference->fitted);
    free(reference);
}

static int open_file(reader **out, const reference_set *reference, size_t index, cairs_error *error)
{
    source *input = NULL;
    *out = NULL;
    TRY(genotypes_open_source(&input, reference->genotypes, index, error));
    if (input && !input->seekable) {
        int status = FAIL(error, CAIRS_ERROR_ARGUMENT,
                          "%s: reference genotypes are read more than once, so a pipe will not do",
                          input->name);
        source_close(input);
        return status;
    }
    return genotypes_open_reader(out, reference->genotypes, index, input, reference->chosen, error);
}

static int find_label_column(size_t *out, const cairs_table *table, const char *const choices[4],
                             cairs_error *error)
{
    for (size_t i = 0; i < 4; i++)
        if ((*out = table_find(table, choices[i])) != NOT_FOUND)
            return CAIRS_OK;
    return table_require(table, choices[0], out, error);
}

/* Gives the group, plus 1, of each of the file's people. */
static int read_labels(uint8_t *labels, const reader *file, const cairs_table *table,
                       cairs_error *error)
{
    static const char *const IDS[] = {"sample_id", "sample", "iid", "#iid"};
    static const char *const GROUPS[] = {"group", "super_population", "super_pop", "ancestry"};
    size_t ids;
    size_t groups;
    TRY(find_label_column(&ids, table, IDS, error));
    TRY(find_label_column(&groups, table, GROUPS, error));
    for (size_t row = 0; row < cairs_table_row_count(table); row++) {
        char scratch[NUMBERED_SIZE];
        span id = table_cell_text(table, ids, row, scratch);
        size_t person = id.bytes ? names_find(&file->people, id) : NOT_FOUND;
        span label = table_cell_text(table, groups, row, scratch);
        if (person == NOT_FOUND || !label.bytes || !label.size || span_is(label, "NA"))
            continue;
        int group = group_parse(label);
        if (group < 0)
            return FAIL_ROW(error, table, row, "the group must be AFR, AMR, EAS, EUR or SAS");
        if (labels[person] && labels[person] != group + 1)
            return FAIL_ROW(error, table, row, "this person already has another label");
        labels[person] = (uint8_t)(group + 1);
    }
    return CAIRS_OK;
}

static int choose_people(reference_set *self, const reader *file, const cairs_table *table,
                         cairs_error *error)
{
    size_t counts[ANCESTRY_GROUPS] = {0};
    if (!(self->groups = array_new(file->people.count, 1)))
        return FAIL_MEMORY(error);
    TRY(read_labels(self->groups, file, table, error));
    for (size_t person = 0; person < file->people.count; person++) {
        if (!self->groups[person])
            continue;
        size_t index = names_add(&self->people, names_at(&file->people, person));
        if (index == NOT_FOUND)
            return FAIL_MEMORY(error);
        self->groups[index] = self->groups[person] - 1;
        counts[self->groups[index]]++;
    }
    if (self->people.count == 0)
        return FAIL(error, CAIRS_ERROR_DATA, "%s: no sample_id in the labels is in this file",
                    file->name);
    buffer_printf(self->notes, "Reference: %zu labelled people of %zu (", self->people.count,
                  file->people.count);
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        if (counts[group] < FEWEST_PEOPLE)
            return FAIL(error, CAIRS_ERROR_DATA,
                        "the reference has %zu people labelled %s, and every group needs %d",
                        counts[group], GROUP_NAMES[group], FEWEST_PEOPLE);
        buffer_printf(self->notes, "%s%s %zu", group ? ", " : "", GROUP_NAMES[group],
                      counts[group]);
    }
    buffer_printf(self->notes, "), in %s.\n", build_name(self->build));
    return CAIRS_OK;
}

static int check_build(const reference_set *self, const reader *file, cairs_error *error)
{
    if (file->build != BUILD_UNKNOWN && file->build != self->build)
        return FAIL(error, CAIRS_ERROR_DATA, "%s is in %s, but the reference is said to be in %s",
                    file->name, build_name(file->build), build_name(self->build));
    return CAIRS_OK;
}

static int choose_build(reference_set *self, const reader *file, cairs_error *error)
{
    const char *stated = setting_text(self->chosen, "reference-build");
    self->build = stated ? build_parse(span_of(stated)) : file->build;
    if (self->build == BUILD_GRCH37 || self->build == BUILD_GRCH38)
        return check_build(self, file, error);
    return FAIL(
        error, CAIRS_ERROR_ARGUMENT,
        "%s: reference genotypes must be in GRCh37 or GRCh38; say which with reference-build",
        file->name);
}

static int read_people(reference_set *self, cairs_error *error)
{
    const cairs_table *labels = NULL;
    cairs_table *owned = NULL;
    reader *file = NULL;
    TRY(table_from_setting(&labels, &owned, self->chosen, "labels", 0, error));
    if (!labels)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "reference genotypes need labels: a table of sample_id and group");
    int status = open_file(&file, self, 0, error);
    if (status == CAIRS_OK)
        status = choose_build(self, file, error);
    if (status == CAIRS_OK)
        status = choose_people(self, file, labels, error);
    reader_close(file);
    cairs_table_free(owned);
    return status;
}

int reference_open(reference_set **out, const cairs_genotypes *genotypes, const settings *chosen,
                   buffer *notes, cairs_error *error)
{
    reference_set *self = array_new(1, sizeof *self);
    *out = NULL;
    if (!self)
        return FAIL_MEMORY(error);
    *self =
        (reference_set){genotypes && genotypes_count(genotypes) ? genotypes : NULL, chosen, notes};
    int status = self->genotypes ? read_people(self, error) : CAIRS_OK;
    if (status == CAIRS_OK)
        *out = self;
    else
        reference_close(self);
    return status;
}

/* ---- Scanning ---- */

typedef struct file_scan {
    reference_view shared;
    uint32_t *memory;
    size_t room; /* in a worker's dosages, and in each of its scratch arrays */
    reference_visitor visit;
    void *context;
} file_scan;

static int visit_locus(void *context, size_t worker, const locus *found, cairs_error *error)
{
    const file_scan *self = context;
    reference_view view = self->shared;
    view.dosages = self->memory + (1 + MATCH_SCRATCH) * worker * self->room;
    uint32_t *scratch[MATCH_SCRATCH];
    view.scratch = scratch;
    for (size_t i = 0; i < MATCH_SCRATCH; i++)
        scratch[i] = view.dosages + (1 + i) * self->room;
    return self->visit(self->context, &view, found, error);
}

static int find_columns(uint32_t *columns, bool *is_whole, const reference_set *reference,
                        const reader *file, cairs_error *error)
{
    *is_whole = file->people.count == reference->people.count;
    for (size_t person = 0; person < reference->people.count; person++) {
        size_t column = names_find(&file->people, names_at(&reference->people, person));
        if (column == NOT_FOUND)
            return FAIL(error, CAIRS_ERROR_DATA,
                        "%s lacks some of the first file's labelled people; a reference may be "
                        "split by chromosome, but not by person",
                        file->name);
        columns[person] = (uint32_t)column;
        *is_whole &= column == person;
    }
    return check_build(reference, file, error);
}

static int scan_file(file_scan *self, const reference_set *reference, reader *file,
                     const wanted *asked, cairs_error *error)
{
    const job *work = &reference->chosen->work;
    uint32_t *columns = array_new(reference->people.count, sizeof *columns);
    self->shared = (reference_view){file->people.count, columns};
    self->room = (file->people.count + 255) / 256 * 256;
    self->memory =
        array_new((1 + MATCH_SCRATCH) * work->threads * self->room, sizeof *self->memory);
    int status = columns && self->memory
                     ? find_columns(columns, &self->shared.is_whole, reference, file, error)
                     : FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        status =
            file->scan(file, &(scan){asked, work, .visit = visit_locus, .context = self}, error);
    free(columns);
    free(self->memory);
    return status;
}

int reference_scan(const reference_set *reference, const wanted *asked, reference_visitor visit,
                   void *context, cairs_error *error)
{
    file_scan self = {.visit = visit, .context = context};
    for (size_t index = 0; index < genotypes_count(reference->genotypes); index++) {
        reader *file = NULL;
        TRY(open_file(&file, reference, index, error));
        int status = scan_file(&self, reference, file, asked, error);
        reader_close(file);
        TRY(status);
    }
    return CAIRS_OK;
}

/* ---- Tables of sites ---- */

static int fill_listed(scoreset_builder *builder, const site_columns *columns,
                       bool with_frequencies, cairs_error *error)
{
    size_t frequencies[ANCESTRY_GROUPS];
    if (with_frequencies)
        TRY(frequency_columns_find(frequencies, columns->table, error));
    TRY(scoreset_add_score(builder, "listed", SCORE_PLAIN, error));
    for (size_t row = 0; row < cairs_table_row_count(columns->table); row++) {
        site written;
        TRY(site_from_row(&written, columns, row, error));
        if (written.excluded)
            continue;
        if (with_frequencies)
            TRY(frequencies_from_row(&written, columns->table, frequencies, row, error));
        TRY(scoreset_add_site(builder, &written, error));
        TRY(scoreset_add_term(builder, 0, FEATURE_CALLED, 1, error));
    }
    return CAIRS_OK;
}

int reference_table_sites(scoreset **out, const reference_set *reference, const char *option_name,
                          genome_build assumed, bool with_frequencies, cairs_error *error)
{
    const cairs_table *table = NULL;
    cairs_table *owned = NULL;
    scoreset_builder *builder = NULL;
    site_columns columns;
    *out = NULL;
    TRY(table_from_setting(&table, &owned, reference->chosen, option_name, 0, error));
    if (!table)
        return CAIRS_OK;
    int status = site_columns_find(&columns, table, assumed, error);
    if (status == CAIRS_OK)
        status = model_set_begin(&builder, columns.slots, error);
    if (status == CAIRS_OK)
        status = fill_listed(builder, &columns, with_frequencies, error);
    status = model_set_finish(out, builder, status, &reference->chosen->work, error);
    if (status == CAIRS_ERROR_DATA)
        error_prefix(error, "%s", option_name);
    cairs_table_free(owned);
    return status;
}

bool listed_site_find(site *out, const scoreset *listed, size_t slot, const site *sought)
{
    places list = listed->lists[slot];
    uint64_t place =
        place_of(sought->chromosome, sought->positions[slot] + alleles_of_site(sought).shift);
    size_t cursor = 0;
    for (size_t i = places_seek(list, &cursor, place); i < list.count && list.items[i] == place;
         i++) {
        *out = scoreset_site(listed, listed_site(listed, slot, i));
        bool has_both = out->other.size && sought->other.size;
        if (span_equal_caseless(out->effect, sought->effect) &&
            (!has_both || span_equal_caseless(out->other, sought->other)))
            return true;
        if (has_both && span_equal_caseless(out->other, sought->effect) &&
            span_equal_caseless(out->effect, sought->other)) {
            out->effect = sought->effect;
            out->other = sought->other;
            for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
                out->frequencies[group] = 1 - out->frequencies[group];
            return true;
        }
    }
    return false;
}
