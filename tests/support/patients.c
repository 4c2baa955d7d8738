#include "support/patients.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whatever is here at the end is still reachable, so a leak checker passes over it. */
static const void *volatile kept[4096];
static size_t kept_count;

static const void *keep(const void *handle)
{
    ck_assert_uint_lt(kept_count, sizeof kept / sizeof *kept);
    kept[kept_count++] = handle;
    return handle;
}

const cairs_table *table_at(const char *path)
{
    cairs_table *table = NULL;
    assert_ok(cairs_table_read(&table, path, NULL, &error));
    return keep(table);
}

const cairs_table *table_holding(const char *text)
{
    return table_at(scratch_text("patients.csv", text));
}

const cairs_model *model_named(const char *name_or_path)
{
    cairs_model *model = NULL;
    assert_ok(cairs_model_open(&model, name_or_path, NULL, &error));
    return keep(model);
}

const char *manifest_holding(const char *text)
{
    char json[4096];
    snprintf(json, sizeof json, "%s", text);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    scratch_text("groups.tsv", "group\teffect\nAFR\t0.2\nAMR\t0.4\nEAS\t0.4\nEUR\t0.4\nSAS\t0.4\n");
    return scratch_text("manifest.json", json);
}

const char *manifest_with_risk(const char *members)
{
    char text[4096];
    snprintf(text, sizeof text,
             "{'format': 1, 'name': 'test', 'genetics': {'form': 'caprs', 'groups': 'groups.tsv'}, "
             "'risk': {%s}}",
             members);
    return manifest_holding(text);
}

const cairs_table *risks_for(const cairs_model *model, const cairs_table *patients,
                             const cairs_options *options)
{
    cairs_table *risks = NULL;
    assert_ok(cairs_risk(&risks, model, patients, NULL, options, &error));
    return keep(risks);
}

double cell_number(const cairs_table *table, size_t row, const char *name)
{
    const char *text = cairs_table_text(table, row, name);
    return text && strcmp(text, "NA") != 0 ? strtod(text, NULL) : NAN;
}

const char *notes_of(const cairs_table *table)
{
    static char lines[8192];
    size_t size = 0;
    for (size_t i = 0; cairs_table_note(table, i) && size < sizeof lines; i++)
        size +=
            (size_t)snprintf(lines + size, sizeof lines - size, "%s\n", cairs_table_note(table, i));
    return size ? lines : "";
}
