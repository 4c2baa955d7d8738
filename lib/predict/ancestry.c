/* cairs_ancestry: people's places on a model's ancestry panel. */
#include "ancestry/sites.h"
#include "base/calls.h"
#include "genotype/reader.h"
#include "model/model.h"

const option *const ANCESTRY_CALL_OPTIONS[] = {SUMS_OPTIONS, READER_OPTIONS, JOB_OPTIONS, NULL};

/* A column of the double that lies `offset` bytes into each placement. */
static int add_figure(cairs_table *result, const char *name, const projected *cohort, size_t offset,
                      cairs_error *error)
{
    double *cells = table_new_numbers(result, name);
    if (!cells)
        return FAIL_MEMORY(error);
    for (size_t person = 0; person < cohort->count; person++)
        memcpy(&cells[person], (const char *)&cohort->people[person] + offset, sizeof *cells);
    return CAIRS_OK;
}

static int add_statuses(cairs_table *result, const projected *cohort, cairs_error *error)
{
    size_t counts[GENETIC_STATUSES] = {0};
    buffer text = {0};
    int status = table_new_codes(result, "status", &(names){0}) &&
                         table_new_codes(result, "reason", &(names){0})
                     ? CAIRS_OK
                     : FAIL_MEMORY(error);
    for (size_t row = 0; status == CAIRS_OK && row < cohort->count; row++) {
        const placement *person = &cohort->people[row];
        counts[person->status]++;
        text.size = 0;
        placement_reason(&text, person);
        status =
            cairs_table_set_text(result, row, "status", genetic_status_name(person->status), error);
        if (status == CAIRS_OK && text.size)
            status = cairs_table_set_text(result, row, "reason", text.bytes, error);
    }
    if (text.failed)
        status = FAIL_MEMORY(error);
    buffer_release(&text);
    TRY(status);
    return table_note(result, error,
                      "ancestry: %zu ok, %zu unlike every reference group, %zu withheld",
                      counts[GENETIC_OK], counts[GENETIC_UNLIKE],
                      cohort->count - counts[GENETIC_OK] - counts[GENETIC_UNLIKE]);
}

static int tabulate(cairs_table *result, const cairs_model *model, const projected *cohort,
                    cairs_error *error)
{
    TRY(sums_annotate(cohort->pass, result, error));
    if (cohort->pass->is_piece)
        return CAIRS_OK;
    TRY(sums_add_people(cohort->pass, result, error));
    for (size_t pc = 0; pc < panel_pc_count(genetics_panel(model->genetics)); pc++)
        TRY(add_figure(result, NUMBERED("pc", pc), cohort,
                       offsetof(placement, pcs) + pc * sizeof(double), error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        TRY(add_figure(result, GROUP_COLUMNS[group], cohort,
                       offsetof(placement, fractions) + group * sizeof(double), error));
    TRY(add_statuses(result, cohort, error));
    TRY(add_figure(result, "sites", cohort, offsetof(placement, sites), error));
    TRY(add_figure(result, "pc_error", cohort, offsetof(placement, error), error));
    TRY(add_figure(result, "misfit", cohort, offsetof(placement, misfit), error));
    TRY(add_figure(result, "distance", cohort, offsetof(placement, distance), error));
    return table_note(result, error, "model %s, checksum %s: %s; libcairs %s", model->name,
                      model->checksum_text, model->validation, CAIRS_VERSION);
}

int cairs_ancestry(cairs_table **out, const cairs_model *model, const cairs_genotypes *genotypes,
                   const cairs_options *options, cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || !model || !genotypes)
        return FAIL_NULL(error, "out, model and genotypes");
    settings chosen;
    TRY(settings_check(&chosen, options, ANCESTRY_CALL_OPTIONS, error));
    if (!model->genetics || !genetics_panel(model->genetics))
        return FAIL(error, CAIRS_ERROR_DATA, "the model %s has no ancestry panel", model->name);
    projected *cohort = NULL;
    cairs_table *result = NULL;
    TRY(panel_project(&cohort, genetics_panel(model->genetics), NULL, genotypes, &chosen, error));
    int status = cairs_table_new(&result, cohort->count, error);
    if (status == CAIRS_OK)
        status = tabulate(result, model, cohort, error);
    if (status == CAIRS_OK)
        *out = result;
    else
        cairs_table_free(result);
    projected_free(cohort);
    return status;
}
