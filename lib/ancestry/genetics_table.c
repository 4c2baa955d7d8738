/* The genetic half of a model as text tables. docs/models.md describes them. */
#include "ancestry/genetics.h"

#include "ancestry/panel_layout.h"
#include "io/json_read.h"

#include <math.h>
#include <stdio.h>

enum { GROUPS_TABLE, WEIGHTS_TABLE, SITES_TABLE, POINTS_TABLE, GENETIC_TABLES };
enum { FEATURES = FEATURE_CALLED + 1, LONGEST_SCORE_NAME = 100, COLUMN_SIZE = 128 };

static const char *const TABLE_KEYS[GENETIC_TABLES] = {"groups", "weights", "panel_sites",
                                                       "panel_points"};
static const char *const FORM_NAMES[] = {"caprs", "gpsmult"};
static const char *const FEATURE_STEMS[FEATURES] = {"weight", "two_copies", "called"};

static const char *column_for(char text[COLUMN_SIZE], const char *stem, const char *name)
{
    snprintf(text, COLUMN_SIZE, "%s_%s", stem, name);
    return text;
}
#define COLUMN_FOR(stem, name) column_for((char[COLUMN_SIZE]){0}, stem, name)

/* ---- Reading ---- */

/* The groups table has a row for each score and group. */
typedef struct groups_reader {
    const cairs_table *table;
    size_t pcs; /* 0 in a model without weights, where only the effects are required */
    names score_names;
    genetic_figures figures;
    bool seen[ANCESTRY_GROUPS][ANCESTRY_GROUPS]; /* by score and group */
} groups_reader;

static span score_of_row(const cairs_table *table, size_t row, char *scratch)
{
    span name = table_cell_text(table, table_find(table, "score"), row, scratch);
    return name.size ? name : span_of("score");
}

/* A `fallback` of NaN makes the figure required. */
static int read_figure(double *out, const cairs_table *table, const char *name, size_t row,
                       double fallback, cairs_error *error)
{
    size_t column = table_find(table, name);
    *out = fallback;
    if (column == NOT_FOUND && !isnan(fallback))
        return CAIRS_OK;
    TRY(table_require(table, name, &column, error));
    return figure_required(out, table, column, row, error);
}

static int read_centre(groups_reader *self, size_t row, size_t score, cairs_error *error)
{
    double *centre = self->figures.scores[score].centre;
    bool is_first = true;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        is_first &= !self->seen[score][group];
    if (self->pcs && table_find(self->table, NUMBERED("pc", self->pcs)) != NOT_FOUND)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the groups table has slopes on more PCs than the panel's %zu", self->pcs);
    for (size_t i = 0; i <= self->pcs; i++) {
        double value;
        char name[NUMBERED_SIZE] = "intercept";
        if (i)
            name_numbered(name, "pc", i - 1);
        TRY(read_figure(&value, self->table, name, row, self->pcs ? NAN : 0, error));
        if (!is_first && value != centre[i])
            return FAIL_ROW(error, self->table, row, "%s must be the same in all of a score's rows",
                            name);
        centre[i] = value;
    }
    return CAIRS_OK;
}

static int read_group_row(groups_reader *self, size_t row, size_t groups, cairs_error *error)
{
    const cairs_table *table = self->table;
    genetic_figures *figures = &self->figures;
    size_t count = figures->score_count;
    char scratch[NUMBERED_SIZE];
    size_t score = names_find(&self->score_names, score_of_row(table, row, scratch));
    int group = group_parse(table_cell_text(table, groups, row, scratch));
    if (group < 0 || self->seen[score][group])
        return FAIL_ROW(error, table, row,
                        "a score has one row each for AFR, AMR, EAS, EUR and SAS");
    TRY(read_centre(self, row, score, error));
    self->seen[score][group] = true;
    score_figures *own = &figures->scores[score];
    TRY(read_figure(&own->sds[group], table, "sd", row, self->pcs ? NAN : 1, error));
    TRY(read_figure(&own->means[group], table, "mean", row, 0, error));
    if (own->means[group] != 0 && figures->form != FORM_GPSMULT)
        return FAIL_ROW(error, table, row, "only the gpsmult form subtracts a mean");
    for (size_t other = 0; count > 1 && other < count; other++)
        TRY(read_figure(&figures->correlations[((size_t)group * count + score) * count + other],
                        table, COLUMN_FOR("correlation", names_at(&self->score_names, other).bytes),
                        row, NAN, error));
    double effect;
    TRY(figure_from_cell(&effect, table, table_find(table, "effect"), row, error));
    if (isnan(effect))
        return CAIRS_OK;
    if (figures->score_of[group] != NOT_FOUND)
        return FAIL_ROW(error, table, row, "%s has an effect for two scores", GROUP_NAMES[group]);
    figures->score_of[group] = score;
    figures->effects[group] = effect;
    return CAIRS_OK;
}

static int read_groups(groups_reader *self, cairs_error *error)
{
    const cairs_table *table = self->table;
    size_t rows = cairs_table_row_count(table);
    size_t groups;
    size_t effects;
    TRY(table_require(table, "group", &groups, error));
    TRY(table_require(table, "effect", &effects, error));
    for (size_t row = 0; row < rows; row++) {
        char scratch[NUMBERED_SIZE];
        span name = score_of_row(table, row, scratch);
        if (names_add(&self->score_names, name) == NOT_FOUND)
            return FAIL_MEMORY(error);
        if (self->score_names.count > ANCESTRY_GROUPS || name.size > LONGEST_SCORE_NAME)
            return FAIL_ROW(error, table, row,
                            "a model has up to %d scores, named in up to %d bytes", ANCESTRY_GROUPS,
                            LONGEST_SCORE_NAME);
    }
    self->figures.score_count = self->score_names.count;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        self->figures.score_of[group] = NOT_FOUND;
    for (size_t row = 0; row < rows; row++)
        TRY(read_group_row(self, row, groups, error));
    if (rows == 0 || rows != ANCESTRY_GROUPS * self->score_names.count)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the groups table needs a row for each score in AFR, AMR, EAS, EUR and SAS");
    return CAIRS_OK;
}

static int read_weights_row(scoreset_builder *builder, const site_columns *columns,
                            const size_t *frequencies, const size_t *weights, size_t count,
                            size_t row, cairs_error *error)
{
    const cairs_table *table = columns->table;
    site written;
    TRY(site_from_row(&written, columns, row, error));
    if (written.excluded)
        return FAIL_ROW(error, table, row, "a site needs a chromosome, a position and DNA alleles");
    TRY(frequencies_from_row(&written, table, frequencies, row, error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        if (isnan(written.frequencies[group]))
            return FAIL_ROW(error, table, row, "the frequency in %s is missing",
                            GROUP_NAMES[group]);
    TRY(blame_row(scoreset_add_site(builder, &written, error), table, row, error));
    bool weighted = false;
    for (size_t i = 0; i < count * FEATURES; i++) {
        double weight;
        TRY(figure_from_cell(&weight, table, weights[i], row, error));
        weighted |= !isnan(weight);
        if (!isnan(weight))
            TRY(blame_row(scoreset_add_term(builder, i / FEATURES, i % FEATURES, weight, error),
                          table, row, error));
    }
    return weighted ? CAIRS_OK : FAIL_ROW(error, table, row, "the site has no weight");
}

static int fill_weights(scoreset_builder *builder, const site_columns *columns,
                        const names *score_names, cairs_error *error)
{
    const cairs_table *table = columns->table;
    size_t frequencies[ANCESTRY_GROUPS];
    size_t weights[ANCESTRY_GROUPS * FEATURES];
    TRY(frequency_columns_find(frequencies, table, error));
    for (size_t score = 0; score < score_names->count; score++) {
        const char *name = names_at(score_names, score).bytes;
        size_t *own = weights + score * FEATURES;
        TRY(scoreset_add_score(builder, name, SCORE_FILLED, error));
        for (size_t of = 0; of < FEATURES; of++) {
            own[of] = table_find(table, COLUMN_FOR(FEATURE_STEMS[of], name));
            if (own[of] == NOT_FOUND && score_names->count == 1)
                own[of] = table_find(table, FEATURE_STEMS[of]);
        }
        if (own[FEATURE_COPIES] == NOT_FOUND)
            TRY(table_require(table, COLUMN_FOR("weight", name), own, error));
    }
    for (size_t row = 0; row < cairs_table_row_count(table); row++)
        TRY(read_weights_row(builder, columns, frequencies, weights, score_names->count, row,
                             error));
    return CAIRS_OK;
}

static int read_weights(scoreset **out, const cairs_table *table, const names *score_names,
                        const job *work, cairs_error *error)
{
    site_columns columns;
    scoreset_builder *builder = NULL;
    TRY(site_columns_find(&columns, table, BUILD_UNKNOWN, error));
    TRY(model_set_begin(&builder, columns.slots, error));
    return model_set_finish(out, builder, fill_weights(builder, &columns, score_names, error), work,
                            error);
}

static int read_object(const char *file_names[GENETIC_TABLES], genetics_form *form,
                       const json_t *object, cairs_error *error)
{
    const json_t *given = json_object_get(object, "form");
    span name = span_of(given ? json_string_value(given) : FORM_NAMES[FORM_CAPRS]);
    *form = span_is(name, FORM_NAMES[FORM_GPSMULT]) ? FORM_GPSMULT : FORM_CAPRS;
    if (!span_is(name, FORM_NAMES[*form]))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the form of \"genetics\" must be caprs or gpsmult");
    bool takes_genotypes = false;
    for (size_t i = 0; i < GENETIC_TABLES; i++) {
        file_names[i] = json_text(object, TABLE_KEYS[i]);
        takes_genotypes |= i != GROUPS_TABLE && json_object_get(object, TABLE_KEYS[i]);
    }
    for (size_t i = 0; i < (takes_genotypes ? GENETIC_TABLES : 1); i++)
        if (!file_names[i])
            return FAIL(error, CAIRS_ERROR_FORMAT, "\"genetics\" must name a table in \"%s\"",
                        TABLE_KEYS[i]);
    return CAIRS_OK;
}

int genetics_load(genetics **out, const json_t *object, table_supplier supply, void *context,
                  const job *work, cairs_error *error)
{
    const char *file_names[GENETIC_TABLES];
    cairs_table *tables[GENETIC_TABLES] = {0};
    groups_reader groups = {0};
    panel *loaded = NULL;
    scoreset *scores = NULL;
    *out = NULL;
    int status = read_object(file_names, &groups.figures.form, object, error);
    for (size_t i = 0; status == CAIRS_OK && i < GENETIC_TABLES && file_names[i]; i++)
        status = supply(context, file_names[i], &tables[i], error);
    if (status == CAIRS_OK && tables[SITES_TABLE])
        status = panel_from_tables(&loaded, tables[SITES_TABLE], tables[POINTS_TABLE], error);
    groups.table = tables[GROUPS_TABLE];
    groups.pcs = loaded ? loaded->shape.pcs : 0;
    if (status == CAIRS_OK)
        status = read_groups(&groups, error);
    if (status == CAIRS_OK && loaded)
        status = read_weights(&scores, tables[WEIGHTS_TABLE], &groups.score_names, work, error);
    for (size_t i = 0; i < GENETIC_TABLES; i++)
        cairs_table_free(tables[i]);
    if (status == CAIRS_OK)
        status = genetics_new(out, &groups.figures, loaded, scores, work, error);
    names_release(&groups.score_names);
    panel_free(loaded);
    scoreset_free(scores);
    return status;
}

/* ---- Writing ---- */

static size_t table_count_of(const genetics *half)
{
    return genetics_panel(half) ? GENETIC_TABLES : 1;
}

json_t *genetics_manifest(const genetics *half)
{
    json_t *object = json_pack("{ss}", "form", FORM_NAMES[genetics_figures(half)->form]);
    for (size_t i = 0; object && i < table_count_of(half); i++)
        if (json_object_set_new(object, TABLE_KEYS[i], json_sprintf("%s.tsv", TABLE_KEYS[i]))) {
            json_decref(object);
            return NULL;
        }
    return object;
}

static const char *name_of_score(const genetics *half, size_t score, char scratch[NUMBERED_SIZE])
{
    const scoreset *set = genetics_scores(half);
    return set ? scoreset_score_name(set, score) : name_numbered(scratch, "score", score);
}

static int write_group_row(cairs_table *table, const genetics *half, size_t score, size_t group,
                           cairs_error *error)
{
    const genetic_figures *figures = genetics_figures(half);
    const score_figures *own = &figures->scores[score];
    size_t count = figures->score_count;
    size_t row = score * ANCESTRY_GROUPS + group;
    char scratch[NUMBERED_SIZE];
    double effect = figures->score_of[group] == score ? figures->effects[group] : NAN;
    TRY(cairs_table_set_text(table, row, "score", name_of_score(half, score, scratch), error));
    TRY(cairs_table_set_text(table, row, "group", GROUP_NAMES[group], error));
    TRY(cairs_table_set_number(table, row, "effect", effect, error));
    TRY(cairs_table_set_number(table, row, "sd", own->sds[group], error));
    if (figures->form == FORM_GPSMULT)
        TRY(cairs_table_set_number(table, row, "mean", own->means[group], error));
    TRY(cairs_table_set_number(table, row, "intercept", own->centre[0], error));
    for (size_t pc = 0; genetics_panel(half) && pc < panel_pc_count(genetics_panel(half)); pc++)
        TRY(cairs_table_set_number(table, row, NUMBERED("pc", pc), own->centre[1 + pc], error));
    for (size_t other = 0; count > 1 && other < count; other++)
        TRY(cairs_table_set_number(
            table, row, COLUMN_FOR("correlation", name_of_score(half, other, scratch)),
            figures->correlations[(group * count + score) * count + other], error));
    return CAIRS_OK;
}

int genetics_groups_to_table(cairs_table *table, const genetics *half, cairs_error *error)
{
    for (size_t score = 0; score < genetics_figures(half)->score_count; score++)
        for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
            TRY(write_group_row(table, half, score, group, error));
    return CAIRS_OK;
}

static int write_weights(cairs_table *table, const genetics *half, cairs_error *error)
{
    const scoreset *set = genetics_scores(half);
    size_t count = genetics_figures(half)->score_count;
    char frequencies[ANCESTRY_GROUPS][COLUMN_SIZE];
    char weights[ANCESTRY_GROUPS][FEATURES][COLUMN_SIZE];
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        column_for(frequencies[group], "af", GROUP_COLUMNS[group]);
    for (size_t score = 0; score < count; score++)
        for (size_t of = 0; of < FEATURES; of++)
            column_for(weights[score][of], FEATURE_STEMS[of], scoreset_score_name(set, score));
    for (size_t index = 0, row = 0; index < scoreset_site_count(set); index++) {
        if (!site_is_scored(set, index, count))
            continue;
        site written = scoreset_site(set, index);
        TRY(site_to_row(table, row, &written, error));
        for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
            TRY(cairs_table_set_number(table, row, frequencies[group], written.frequencies[group],
                                       error));
        for (size_t score = 0; row == 0 && score < count; score++)
            TRY(cairs_table_set_number(table, row, weights[score][FEATURE_COPIES], NAN, error));
        for (size_t i = 0; i < scoreset_term_count(set, index); i++) {
            term part = scoreset_term(set, index, i);
            if (part.score < count)
                TRY(cairs_table_set_number(table, row, weights[part.score][part.of], part.weight,
                                           error));
        }
        row++;
    }
    return CAIRS_OK;
}

static int write_table(cairs_table *table, const genetics *half, size_t which, cairs_error *error)
{
    switch (which) {
    case GROUPS_TABLE:
        return genetics_groups_to_table(table, half, error);
    case WEIGHTS_TABLE:
        return write_weights(table, half, error);
    case SITES_TABLE:
        return panel_sites_to_table(table, genetics_panel(half), error);
    default:
        return panel_points_to_table(table, genetics_panel(half), error);
    }
}

int genetics_tables(const genetics *half, const json_t *object, table_receiver receive,
                    void *context, cairs_error *error)
{
    int status = CAIRS_OK;
    for (size_t i = 0; status == CAIRS_OK && i < table_count_of(half); i++) {
        const char *name = json_text(object, TABLE_KEYS[i]);
        cairs_table *table = NULL;
        if (!name)
            return FAIL(error, CAIRS_ERROR_FORMAT, "the manifest names no %s table", TABLE_KEYS[i]);
        status = cairs_table_new(&table, 0, error);
        if (status == CAIRS_OK)
            status = write_table(table, half, i, error);
        if (status == CAIRS_OK)
            status = receive(context, name, table, error);
        cairs_table_free(table);
    }
    return status;
}

static int list_sites(cairs_table *table, const genetics *half, cairs_error *error)
{
    const scoreset *set = genetics_scores(half);
    if (!set)
        return FAIL(error, CAIRS_ERROR_DATA, "the model takes a given prs_z, and has no sites");
    for (size_t row = 0; row < scoreset_site_count(set); row++) {
        site written = scoreset_site(set, row);
        bool scored = site_is_scored(set, row, genetics_figures(half)->score_count);
        TRY(site_to_row(table, row, &written, error));
        TRY(cairs_table_set_text(table, row, "use", scored ? "score" : "ancestry", error));
    }
    return CAIRS_OK;
}

int genetics_sites(cairs_table **out, const genetics *half, cairs_error *error)
{
    TRY(cairs_table_new(out, 0, error));
    int status = list_sites(*out, half, error);
    if (status != CAIRS_OK) {
        cairs_table_free(*out);
        *out = NULL;
    }
    return status;
}
