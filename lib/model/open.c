/* Opening a model: built in, packed, a folder, or made in memory. */
#include "base/calls.h"
#include "io/path.h"
#include "io/table.h"
#include "io/unicode.h"
#include "model/load.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

enum { LARGEST_MANIFEST = 4 << 20 };

const option *const MODEL_OPEN_CALL_OPTIONS[] = {JOB_OPTIONS, NULL};

static int supply_builtin(void *context, const char *name, cairs_table **out, cairs_error *error)
{
    (void)context;
    span text = builtin_file(name);
    if (!text.bytes)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the table %s is not built in", name);
    return table_read_text(out, name, text, error);
}

static int open_packed(cairs_model **out, source *input, const job *work, cairs_error *error)
{
    model_origin from = {.name = input->name, .work = work};
    TRY(archive_load(&from.packed, input, MODEL_KIND, MODEL_FORMAT, work, error));
    from.manifest = archive_section(from.packed, MANIFEST_FILE);
    if (!from.manifest.bytes)
        from.manifest = span_of("");
    return model_load(out, &from, error);
}

/* The context is the path of the manifest. */
static int supply_file(void *context, const char *name, cairs_table **out, cairs_error *error)
{
    span folder = path_folder(context);
    buffer path = {0};
    buffer_printf(&path, "%.*s%s", (int)folder.size, folder.bytes, name);
    int status = path.failed ? FAIL_MEMORY(error) : cairs_table_read(out, path.bytes, NULL, error);
    buffer_release(&path);
    return status;
}

static int open_manifest(cairs_model **out, source *input, const job *work, cairs_error *error)
{
    stream *bytes = NULL;
    buffer text = {0};
    int status = stream_open(&bytes, input, error);
    if (status == CAIRS_OK)
        status = stream_read_all(bytes, &text, LARGEST_MANIFEST, error);
    model_origin from = {input->name,
                         {text.size ? text.bytes : "", text.size},
                         work,
                         .supply = supply_file,
                         .context = input->name};
    if (status == CAIRS_OK)
        status = model_load(out, &from, error);
    stream_close(bytes);
    buffer_release(&text);
    return status;
}

static int open_path(cairs_model **out, const char *path, const job *work, cairs_error *error)
{
    struct stat facts;
    bool exists = stat(path, &facts) == 0;
    if (!exists && errno == ENOENT)
        return FAIL(
            error, CAIRS_ERROR_FILE,
            "%s: there is no such model file or folder; the built-in models are cad and crc", path);
    buffer file = {0};
    source *input = NULL;
    buffer_printf(&file, "%s%s", path, exists && S_ISDIR(facts.st_mode) ? "/" MANIFEST_FILE : "");
    int status = file.failed ? FAIL_MEMORY(error) : source_open(&input, file.bytes, error);
    if (status == CAIRS_OK)
        status = archive_is(input->head, MODEL_KIND) ? open_packed(out, input, work, error)
                                                     : open_manifest(out, input, work, error);
    source_close(input);
    buffer_release(&file);
    return status;
}

int cairs_model_open(cairs_model **out, const char *name_or_path, const cairs_options *options,
                     cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || !name_or_path)
        return FAIL_NULL(error, "out and the model's name");
    char file[32];
    snprintf(file, sizeof file, "%.20s.json", name_or_path);
    settings chosen;
    TRY(settings_check(&chosen, options, MODEL_OPEN_CALL_OPTIONS, error));
    model_origin from = {name_or_path, builtin_file(file), &chosen.work, .supply = supply_builtin};
    return from.manifest.bytes ? model_load(out, &from, error)
                               : open_path(out, name_or_path, &chosen.work, error);
}

int cairs_model_open_buffer(cairs_model **out, const void *packed, size_t size,
                            const cairs_options *options, cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || !packed)
        return FAIL_NULL(error, "out and the packed model");
    settings chosen;
    source *input = NULL;
    TRY(settings_check(&chosen, options, MODEL_OPEN_CALL_OPTIONS, error));
    TRY(source_open_memory(&input, "the packed model", packed, size, error));
    int status = open_packed(out, input, &chosen.work, error);
    source_close(input);
    return status;
}

/* ---- In memory ---- */

static int supply_part(void *context, const char *name, cairs_table **out, cairs_error *error)
{
    const model_parts *parts = context;
    for (size_t i = 0; i < parts->table_count; i++) {
        if (strcmp(parts->tables[i].name, name) != 0)
            continue;
        buffer text = {0};
        int status = table_append_tsv(&text, parts->tables[i].table, error);
        if (status == CAIRS_OK)
            status = table_read_text(out, name, (span){text.bytes, text.size}, error);
        buffer_release(&text);
        return status;
    }
    for (size_t i = 0; parts->base && i < RISK_TABLES; i++)
        if (span_is(span_of(model_table_name(parts->base, i)), name))
            return table_read_text(out, name, model_table_text(parts->base, i), error);
    return FAIL(error, CAIRS_ERROR_ARGUMENT, "the table %s was not given", name);
}

int model_make(cairs_model **out, const model_parts *parts, const job *work, cairs_error *error)
{
    *out = NULL;
    json_t *manifest = json_deep_copy(parts->manifest);
    buffer text = {.failed = !manifest};
    if (parts->half &&
        json_object_set_new(manifest, "genetics", genetics_manifest(parts->half)) != 0)
        text.failed = true;
    manifest_print(&text, manifest);
    json_decref(manifest);
    model_origin from = {"the new model",       {text.bytes, text.size},  work,
                         .supply = supply_part, .context = (void *)parts, .half = parts->half};
    if (!from.half && parts->base)
        from.half = parts->base->genetics;
    int status = text.failed ? FAIL_MEMORY(error) : model_load(out, &from, error);
    buffer_release(&text);
    return status;
}

static bool apply_changes(json_t *risk, const json_t *changes)
{
    for (void *at = json_object_iter((json_t *)changes); at;
         at = json_object_iter_next((json_t *)changes, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        if (json_is_null(value))
            json_object_del(risk, key);
        else if (json_object_set_new(risk, key, json_deep_copy(value)) != 0)
            return false;
    }
    return true;
}

static int revise(json_t *manifest, const cairs_model *model, const char *name,
                  const json_t *changes, const json_t *record, cairs_error *error)
{
    size_t valid = 0;
    if (!utf8_measure(span_of(name), &valid))
        return FAIL_MEMORY(error);
    if (valid < span_of(name).size)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "the model's name is not UTF-8 text");
    if (!manifest || !apply_changes(json_object_get(manifest, "risk"), changes) ||
        json_object_set_new(manifest, "validation", json_string(RESEARCH_USE)) != 0 ||
        (name && json_object_set_new(manifest, "name", json_string(name)) != 0))
        return FAIL_MEMORY(error);
    json_t *entry = json_deep_copy(record);
    TRY(manifest_append(manifest, "calibrations", entry, error));
    if (json_object_set_new(entry, "from_checksum", json_string(model->checksum_text)) != 0)
        return FAIL_MEMORY(error);
    return CAIRS_OK;
}

int model_revise(cairs_model **out, const cairs_model *model, const char *name,
                 const json_t *changes, const json_t *record, const job *work, cairs_error *error)
{
    *out = NULL;
    json_t *manifest = model_copy_manifest(model);
    int status = revise(manifest, model, name, changes, record, error);
    if (status == CAIRS_OK)
        status = model_make(out, &(model_parts){manifest, .base = model}, work, error);
    json_decref(manifest);
    return status;
}
