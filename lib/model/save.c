/* Saving a model, as one file or as a folder of text. Either appears whole or not at all. */

/* macOS declares mkdtemp only with its own extensions. */
#define _DARWIN_C_SOURCE

#include "io/output.h"
#include "io/table.h"
#include "model/load.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_packed_model(span head)
{
    return archive_is(head, MODEL_KIND);
}

int cairs_model_pack(const cairs_model *model, const char *path, cairs_error *error)
{
    if (!model || !path)
        return FAIL_NULL(error, "the model and the path");
    /* A slip such as `pack model/ model/manifest.json` must not destroy a model's source. */
    TRY(output_check_kind(path, is_packed_model, "a packed model", error));
    return archive_save(model->contents, path, error);
}

/* The files go to a folder inside a private one beside the target, so that it has the usual
 * permissions when it is renamed into place. */
typedef struct staging {
    buffer outer, inner;
    buffer written; /* paths, each with its NUL */
} staging;

static int stage_text(staging *area, const char *name, span text, cairs_error *error)
{
    buffer path = {0};
    buffer_printf(&path, "%s/%s", area->inner.bytes, name);
    bool has_room = !path.failed && buffer_reserve(&area->written, path.size + 1);
    int status =
        has_room ? output_save(path.bytes, text.bytes, text.size, error) : FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        buffer_append(&area->written, path.bytes, path.size + 1);
    buffer_release(&path);
    return status;
}

static int stage_table(void *area, const char *name, const cairs_table *table, cairs_error *error)
{
    buffer text = {0};
    int status = table_append_tsv(&text, table, error);
    if (status == CAIRS_OK)
        status = stage_text(area, name, (span){text.bytes, text.size}, error);
    buffer_release(&text);
    return status;
}

static int stage_model(staging *area, const cairs_model *model, const char *folder,
                       cairs_error *error)
{
    buffer_printf(&area->inner, "%s/model", area->outer.bytes);
    if (area->inner.failed)
        return FAIL_MEMORY(error);
    if (mkdir(area->inner.bytes, 0777) != 0)
        return FAIL_SYSTEM(error, "make the folder", folder);
    TRY(stage_text(area, MANIFEST_FILE, archive_section(model->contents, MANIFEST_FILE), error));
    for (size_t i = 0; i < RISK_TABLES; i++)
        if (model_table_name(model, i))
            TRY(stage_text(area, model_table_name(model, i), model_table_text(model, i), error));
    if (model->genetics)
        TRY(genetics_tables(model->genetics, json_object_get(model->manifest, "genetics"),
                            stage_table, area, error));
    /* This replaces nothing but an empty folder. */
    if (rename(area->inner.bytes, folder) == 0)
        return CAIRS_OK;
    if (errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR)
        return FAIL(error, CAIRS_ERROR_FILE, "%s already exists; name a new folder", folder);
    return FAIL_SYSTEM(error, "make the folder", folder);
}

static void clear_away(const staging *area)
{
    for (span rest = {area->written.bytes, area->written.size}; rest.size;)
        unlink(span_cut(&rest, '\0').bytes);
    if (!area->inner.failed)
        rmdir(area->inner.bytes);
    rmdir(area->outer.bytes);
}

int cairs_model_unpack(const cairs_model *model, const char *folder, cairs_error *error)
{
    if (!model || !folder)
        return FAIL_NULL(error, "the model and the folder");
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    staging area = {0};
    buffer_append(&area.outer, folder, length);
    buffer_append_text(&area.outer, ".XXXXXX");
    int status = area.outer.failed ? FAIL_MEMORY(error) : CAIRS_OK;
    if (status == CAIRS_OK && !mkdtemp(area.outer.bytes))
        status = FAIL_SYSTEM(error, "make the folder", folder);
    if (status == CAIRS_OK) {
        status = stage_model(&area, model, folder, error);
        clear_away(&area);
    }
    buffer_release(&area.outer);
    buffer_release(&area.inner);
    buffer_release(&area.written);
    return status;
}
