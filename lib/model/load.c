/* The one loader. Wherever a model comes from, its manifest, its risk tables and its genetic half
 * become the sections of an archive; the checksum covers those, and the figures are read from them.
 */
#include "model/load.h"

#include "io/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_FILE_NAME = 100 };

static const char *const RISK_TABLE_KEYS[RISK_TABLES] = {"rates", "reference"};

void cairs_model_free(cairs_model *model)
{
    if (!model)
        return;
    archive_free(model->contents);
    genetics_free(model->genetics);
    json_decref(model->manifest);
    free(model->absolute);
    free(model);
}

const char *model_table_name(const cairs_model *model, size_t which)
{
    const json_t *risk = json_object_get(model->manifest, "risk");
    return json_text(risk, RISK_TABLE_KEYS[which]);
}

span model_table_text(const cairs_model *model, size_t which)
{
    return archive_section(model->contents, RISK_TABLE_KEYS[which]);
}

/* ---- The manifest ---- */

static bool is_plain_file_name(span name)
{
    for (size_t i = 0; i < name.size; i++) {
        char letter = to_lower(name.bytes[i]);
        bool joins = i && (letter == '.' || letter == '-');
        if (!is_digit(letter) && (letter < 'a' || letter > 'z') && letter != '_' && !joins)
            return false;
    }
    return name.size && name.size <= LONGEST_FILE_NAME;
}

/* No name reaches outside the folder, and no two are one file, even where case is ignored. */
static int check_file_names(const json_t *manifest, cairs_error *error)
{
    static const char *const KEYS[][2] = {
        {"risk", "rates"},       {"risk", "reference"},       {"genetics", "groups"},
        {"genetics", "weights"}, {"genetics", "panel_sites"}, {"genetics", "panel_points"}};
    span seen[COUNT_OF(KEYS) + 1] = {span_of(MANIFEST_FILE)};
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        const json_t *member = json_object_get(json_object_get(manifest, KEYS[i][0]), KEYS[i][1]);
        span name = span_of(json_string_value(member));
        if (!member)
            continue;
        if (!is_plain_file_name(name))
            return FAIL(
                error, CAIRS_ERROR_FORMAT,
                "\"%s\" must name a file beside the manifest, with letters, digits, '_', '-' "
                "and '.' only",
                KEYS[i][1]);
        for (size_t earlier = 0; earlier < count; earlier++)
            if (span_equal_caseless(seen[earlier], name))
                return FAIL(error, CAIRS_ERROR_FORMAT, "the file %s is named twice", name.bytes);
        seen[count++] = name;
    }
    return CAIRS_OK;
}

static int check_sources(const json_t *sources, cairs_error *error)
{
    static const char *const KEYS[] = {"figures", "status", "source", "terms"};
    if (sources && !json_is_array(sources))
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"sources\" must be an array");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *entry = json_array_get(sources, i);
        const char *text = NULL;
        int status = 0;
        TRY(members_only(entry, "a source", "figures|status|source|terms", error));
        for (size_t key = 0; key < COUNT_OF(KEYS); key++) {
            TRY(member_require(entry, KEYS[key], error));
            TRY(member_text(entry, KEYS[key], &text, error));
        }
        TRY(member_choice(entry, "status", SOURCE_STATUSES, &status, error));
    }
    return CAIRS_OK;
}

static int read_header(cairs_model *model, span text, cairs_error *error)
{
    TRY(json_read(&model->manifest, text, error));
    const json_t *manifest = model->manifest;
    double format = json_number_value(json_object_get(manifest, "format"));
    if (format > MODEL_FORMAT)
        return FAIL(error, CAIRS_ERROR_FORMAT, "this model needs a newer release of libcairs");
    if (format != MODEL_FORMAT)
        return FAIL(error, CAIRS_ERROR_FORMAT, "a manifest is a JSON object with \"format\": %d",
                    MODEL_FORMAT);
    TRY(members_only(manifest, "the manifest",
                     "format|name|version|title|population|validation|genetics|risk|sources|"
                     "calibrations|development|notes",
                     error));
    TRY(member_require(manifest, "name", error));
    TRY(member_require(manifest, "risk", error));
    TRY(member_text(manifest, "name", &model->name, error));
    model->title = model->name;
    model->version = "1";
    model->population = "not stated";
    model->validation = RESEARCH_USE;
    TRY(member_text(manifest, "version", &model->version, error));
    TRY(member_text(manifest, "title", &model->title, error));
    TRY(member_text(manifest, "population", &model->population, error));
    TRY(member_text(manifest, "validation", &model->validation, error));
    const json_t *calibrations = json_object_get(manifest, "calibrations");
    if (calibrations && !json_is_array(calibrations))
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"calibrations\" must be an array");
    TRY(check_sources(json_object_get(manifest, "sources"), error));
    return check_file_names(manifest, error);
}

static int read_risk(cairs_model *model, cairs_table *const tables[RISK_TABLES], cairs_error *error)
{
    const json_t *risk = json_object_get(model->manifest, "risk");
    int form = FORM_CAIRS;
    TRY(member_choice(risk, "form", "cairs|cox|absolute", &form, error));
    model->form = form;
    if (form == FORM_ABSOLUTE)
        return absolute_read(model, risk, tables[TABLE_RATES], tables[TABLE_REFERENCE], error);
    return combination_read(model, risk, error);
}

/* ---- From text ---- */

static int add_text(archive *contents, const char *section, buffer *text, int status,
                    cairs_error *error)
{
    if (status == CAIRS_OK)
        status = text->failed ? FAIL_MEMORY(error)
                              : archive_add_copy(contents, section, text->bytes, text->size, error);
    buffer_release(text);
    return status;
}

/* Numbers are written afresh, so that how a file was saved changes neither them nor the checksum.
 */
static int add_plain_column(cairs_table *plain, const cairs_table *table, const char *name,
                            const job *work, cairs_error *error)
{
    size_t column = table_find(table, name);
    if (column == NOT_FOUND || table_find(plain, name) != NOT_FOUND)
        return CAIRS_OK;
    double *numbers = NULL;
    TRY(table_numbers(&numbers, table, column, work, error));
    int status = cairs_table_add_numbers(plain, name, numbers, error);
    free(numbers);
    return status;
}

static int add_words(cairs_table *plain, const cairs_table *table, const char *name,
                     cairs_error *error)
{
    size_t column = table_find(table, name);
    for (size_t row = 0; column != NOT_FOUND && row < cairs_table_row_count(table); row++) {
        span cell = table_cell(table, column, row);
        char word[16] = {0};
        for (size_t i = 0; i < cell.size && i + 1 < sizeof word; i++)
            word[i] = to_lower(cell.bytes[i]);
        TRY(cairs_table_set_text(plain, row, name, word, error));
    }
    return CAIRS_OK;
}

static int add_used_columns(cairs_table *plain, const cairs_model *model, size_t which,
                            const cairs_table *table, const job *work, cairs_error *error)
{
    if (which == TABLE_RATES) {
        TRY(add_words(plain, table, "sex", error));
        TRY(add_words(plain, table, "race", error));
        TRY(add_plain_column(plain, table, "age", work, error));
        TRY(add_plain_column(plain, table, "incidence", work, error));
        return add_plain_column(plain, table, "mortality", work, error);
    }
    for (size_t c = 0; c < model->absolute->covariate_count; c++)
        TRY(add_plain_column(plain, table, model->absolute->covariates[c].name, work, error));
    TRY(add_plain_column(plain, table, "prs_z", work, error));
    return add_plain_column(plain, table, "weight", work, error);
}

static int store_risk_table(cairs_model *model, size_t which, const cairs_table *table,
                            const job *work, cairs_error *error)
{
    cairs_table *plain = NULL;
    buffer text = {0};
    int status = cairs_table_new(&plain, cairs_table_row_count(table), error);
    if (status == CAIRS_OK)
        status = add_used_columns(plain, model, which, table, work, error);
    if (status == CAIRS_OK)
        status = table_append_tsv(&text, plain, error);
    cairs_table_free(plain);
    return add_text(model->contents, RISK_TABLE_KEYS[which], &text, status, error);
}

/* A genetic half is copied by way of its sections. */
static int copy_genetics(cairs_model *model, const model_origin *from, cairs_error *error)
{
    archive *borrowed = NULL;
    const char *name = NULL;
    TRY(archive_new(&borrowed, MODEL_KIND, MODEL_FORMAT, error));
    int status = genetics_store(from->half, borrowed, error);
    for (size_t i = 0; status == CAIRS_OK && (name = archive_section_name(borrowed, i)); i++) {
        span section = archive_section(borrowed, name);
        status = archive_add_copy(model->contents, name, section.bytes, section.size, error);
    }
    archive_free(borrowed);
    return status == CAIRS_OK
               ? genetics_restore(&model->genetics, model->contents, from->work, error)
               : status;
}

static int load_genetics(cairs_model *model, const model_origin *from, cairs_error *error)
{
    const json_t *object = json_object_get(model->manifest, "genetics");
    if (!object)
        return CAIRS_OK;
    TRY(members_only(object, "\"genetics\"", "form|groups|weights|panel_sites|panel_points",
                     error));
    if (from->packed)
        return genetics_restore(&model->genetics, model->contents, from->work, error);
    if (from->half)
        return copy_genetics(model, from, error);
    TRY(genetics_load(&model->genetics, object, from->supply, from->context, from->work, error));
    return genetics_store(model->genetics, model->contents, error);
}

static int fetch_risk_table(cairs_table **out, const cairs_model *model, size_t which,
                            const model_origin *from, cairs_error *error)
{
    const char *name = model_table_name(model, which);
    if (!name)
        return CAIRS_OK;
    if (!from->packed)
        return from->supply(from->context, name, out, error);
    span text = model_table_text(model, which);
    if (!text.bytes)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the table %s is missing", name);
    return table_read_text(out, name, text, error);
}

static int load(cairs_model *model, const model_origin *from, cairs_table *tables[RISK_TABLES],
                cairs_error *error)
{
    TRY(read_header(model, from->manifest, error));
    if (!from->packed) {
        buffer text = {0};
        TRY(archive_new(&model->contents, MODEL_KIND, MODEL_FORMAT, error));
        manifest_print(&text, model->manifest);
        TRY(add_text(model->contents, MANIFEST_FILE, &text, CAIRS_OK, error));
    }
    TRY(load_genetics(model, from, error));
    for (size_t group = 0; model->genetics && group < ANCESTRY_GROUPS; group++) {
        double fractions[ANCESTRY_GROUPS] = {0};
        fractions[group] = 1;
        model->group_results[group] = genetics_from_z(model->genetics, 0, fractions);
    }
    for (size_t i = 0; i < RISK_TABLES; i++)
        TRY(fetch_risk_table(&tables[i], model, i, from, error));
    TRY(read_risk(model, tables, error));
    for (size_t i = 0; i < RISK_TABLES && !from->packed; i++)
        if (tables[i])
            TRY(store_risk_table(model, i, tables[i], from->work, error));
    model->checksum = archive_checksum(model->contents);
    snprintf(model->checksum_text, sizeof model->checksum_text, "%016" PRIx64, model->checksum);
    return CAIRS_OK;
}

int model_load(cairs_model **out, const model_origin *from, cairs_error *error)
{
    cairs_model *model = array_new(1, sizeof *model);
    if (!model) {
        archive_free(from->packed);
        return FAIL_MEMORY(error);
    }
    model->contents = from->packed;
    cairs_table *tables[RISK_TABLES] = {0};
    int status = load(model, from, tables, error);
    for (size_t i = 0; i < RISK_TABLES; i++)
        cairs_table_free(tables[i]);
    if (status != CAIRS_OK) {
        error_prefix(error, "%s", from->name);
        cairs_model_free(model);
        return status;
    }
    *out = model;
    return CAIRS_OK;
}
