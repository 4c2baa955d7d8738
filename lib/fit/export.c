/* Mixed scores as PGS Catalog scoring files. */
#include "ancestry/reference_layout.h"
#include "fit/study.h"
#include "io/output.h"

/* The Catalog's own files have more before the name. */
#define OPENING "###PGS CATALOG SCORING FILE\n#format_version=2.0\n#pgs_name="

/* What a site gives to a mixed score for 0, 1 and 2 copies; false if that is nothing. */
static bool weights_at(double weights[3], const scoreset *set, size_t index, size_t score)
{
    site_values values[ANCESTRY_GROUPS];
    size_t count = site_values_read(values, set, index);
    for (size_t i = 0; i < count; i++)
        if (values[i].score == score)
            memcpy(weights, values[i].at, sizeof values[i].at);
    return weights[0] != 0 || weights[1] != 0 || weights[2] != 0;
}

static bool is_additive(const double weights[3])
{
    return weights[0] == 0 && weights[2] == 2 * weights[1];
}

static void append_row(buffer *text, const site *place, size_t slot, const double weights[3],
                       bool has_dosages)
{
    if (place->rsid)
        buffer_printf(text, "rs%lu", (unsigned long)place->rsid);
    if (place->positions[slot])
        buffer_printf(text, "\t%s\t%lu\t", chromosome_name(place->chromosome),
                      (unsigned long)place->positions[slot]);
    else
        buffer_append_text(text, "\t\t\t");
    buffer_append(text, place->effect.bytes, place->effect.size);
    buffer_append_text(text, "\t");
    if (place->other.size)
        buffer_append(text, place->other.bytes, place->other.size);
    buffer_append_text(text, "\t");
    if (is_additive(weights))
        buffer_append_number(text, weights[1]);
    for (size_t copies = 0; has_dosages && copies < 3; copies++) {
        buffer_append_text(text, "\t");
        if (!is_additive(weights))
            buffer_append_number(text, weights[copies]);
    }
    buffer_append_text(text, "\n");
}

static void append_score(buffer *text, const scoreset *set, size_t score, const cairs_model *made)
{
    size_t rows = 0;
    size_t placed[SITE_BUILDS] = {0};
    bool has_dosages = false;
    for (size_t index = 0; index < scoreset_site_count(set); index++) {
        double weights[3] = {0};
        if (!weights_at(weights, set, index, score))
            continue;
        rows++;
        has_dosages |= !is_additive(weights);
        for (size_t slot = 0; slot < SITE_BUILDS; slot++)
            placed[slot] += scoreset_site(set, index).positions[slot] != 0;
    }
    size_t slot = placed[1] > placed[0];
    buffer_printf(
        text,
        OPENING "%s_%s\n"
                "#genome_build=%s\n#variants_number=%zu\n#weight_type=beta\n"
                "rsID\tchr_name\tchr_position\teffect_allele\tother_allele\teffect_weight%s\n",
        made->checksum_text, scoreset_score_name(set, score), build_name(slot_build(slot)), rows,
        has_dosages ? "\tdosage_0_weight\tdosage_1_weight\tdosage_2_weight" : "");
    for (size_t index = 0; index < scoreset_site_count(set); index++) {
        double weights[3] = {0};
        site place = scoreset_site(set, index);
        if (weights_at(weights, set, index, score))
            append_row(text, &place, slot, weights, has_dosages);
    }
}

static bool is_export(span head)
{
    return span_starts_with(head, OPENING);
}

/* A prefix that is also a candidate's name must not destroy that. */
static int check_path(const char *path, cairs_error *error)
{
    TRY(output_check_kind(path, is_export, "an earlier export of weights", error));
    output *trial = NULL;
    TRY(output_open(&trial, path, error));
    output_finish(trial, CAIRS_ERROR_CANCELLED, NULL);
    return CAIRS_OK;
}

static int save_score(const study *self, const char *path, size_t score, const cairs_model *made,
                      cairs_error *error)
{
    buffer text = {0};
    append_score(&text, self->mixed, score, made);
    int status = text.failed ? FAIL_MEMORY(error) : output_save(path, text.bytes, text.size, error);
    buffer_release(&text);
    TRY(status);
    return table_note(self->summary, error, "Weights written to %s.", path);
}

int study_export(const study *self, const cairs_model *made, cairs_error *error)
{
    const char *prefix = setting_text(self->chosen, "export-weights");
    bool by_group = self->method == &CAIRS_RECIPE;
    for (size_t group = 0; prefix && group < (by_group ? ANCESTRY_GROUPS : 1); group++) {
        buffer path = {0};
        buffer_printf(&path, "%s%s%s.txt", prefix, by_group ? "_" : "",
                      by_group ? GROUP_COLUMNS[group] : "");
        int status = path.failed ? FAIL_MEMORY(error)
                     : made
                         ? save_score(self, path.bytes, self->figures.score_of[group], made, error)
                         : check_path(path.bytes, error);
        buffer_release(&path);
        TRY(status);
    }
    return CAIRS_OK;
}
