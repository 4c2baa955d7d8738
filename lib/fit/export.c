/* Mixed scores as PGS Catalog scoring files. */
#include "ancestry/sites.h"
#include "fit/study.h"
#include "io/output.h"

/* Adds what the site gives to the score for 0, 1 and 2 copies; false if it has no term there. */
static bool weights_at(double weights[3], const scoreset *set, size_t index, size_t score)
{
    bool is_used = false;
    for (size_t i = 0; i < scoreset_term_count(set, index); i++) {
        term found = scoreset_term(set, index, i);
        for (size_t copies = 0; found.score == score && copies < 3; copies++)
            weights[copies] += found.weight * (found.of == FEATURE_COPIES       ? (double)copies
                                               : found.of == FEATURE_TWO_COPIES ? copies == 2
                                                                                : 1);
        is_used |= found.score == score && found.weight != 0;
    }
    return is_used;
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
    buffer_printf(text,
                  "###PGS CATALOG SCORING FILE\n#format_version=2.0\n#pgs_name=%s_%s\n"
                  "#genome_build=%s\n#variants_number=%zu\n#weight_type=beta\n"
                  "rsID\tchr_name\tchr_position\teffect_allele\tother_allele\teffect_weight%s\n",
                  made->checksum_text, scoreset_score_name(set, score),
                  build_name(slot_build(slot)), rows,
                  has_dosages ? "\tdosage_0_weight\tdosage_1_weight\tdosage_2_weight" : "");
    for (size_t index = 0; index < scoreset_site_count(set); index++) {
        double weights[3] = {0};
        site place = scoreset_site(set, index);
        if (weights_at(weights, set, index, score))
            append_row(text, &place, slot, weights, has_dosages);
    }
}

static int export_score(const study *self, const char *prefix, const char *group, size_t score,
                        const cairs_model *made, cairs_error *error)
{
    buffer path = {0};
    buffer text = {0};
    buffer_printf(&path, "%s%s%s.txt", prefix, group ? "_" : "", group ? group : "");
    append_score(&text, self->mixed, score, made);
    int status = path.failed || text.failed ? FAIL_MEMORY(error)
                                            : output_save(path.bytes, text.bytes, text.size, error);
    if (status == CAIRS_OK)
        status = table_note(self->summary, error, "Weights written to %s.", path.bytes);
    buffer_release(&path);
    buffer_release(&text);
    return status;
}

int study_export(const study *self, const char *prefix, const cairs_model *made, cairs_error *error)
{
    if (self->method != &CAIRS_RECIPE)
        return export_score(self, prefix, NULL, 0, made, error);
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        TRY(export_score(self, prefix, GROUP_COLUMNS[group], self->figures.score_of[group], made,
                         error));
    return CAIRS_OK;
}
