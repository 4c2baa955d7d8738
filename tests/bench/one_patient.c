/* Times what an EHR does: one_patient MODEL prints the seconds of one visit, from an empty table to
 * the risk, and then those of opening the model. */
#include "cairs.h"

#include <stdio.h>
#include <time.h>

enum { OPENINGS = 20, VISITS = 50000 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int visit(const cairs_model *model, cairs_error *error)
{
    static const char *const CELLS[][2] = {{"age", "55"},
                                           {"sex", "male"},
                                           {"race", "white"},
                                           {"total_cholesterol", "213 mg/dL"},
                                           {"hdl_cholesterol", "50 mg/dL"},
                                           {"systolic_bp", "120"},
                                           {"bp_treated", "no"},
                                           {"smoker", "no"},
                                           {"diabetes", "no"},
                                           {"prior_ascvd", "no"},
                                           {"family_history", "no"},
                                           {"endoscopy", "no"},
                                           {"prior_crc", "no"},
                                           {"prs_z", "1.2"},
                                           {"ancestry", "EUR"}};
    cairs_table *patient = NULL;
    cairs_table *risks = NULL;
    int status = cairs_table_new(&patient, 1, error);
    for (size_t i = 0; status == CAIRS_OK && i < sizeof CELLS / sizeof *CELLS; i++)
        status = cairs_table_set_text(patient, 0, CELLS[i][0], CELLS[i][1], error);
    if (status == CAIRS_OK)
        status = cairs_risk(&risks, model, patient, NULL, NULL, error);
    cairs_table_free(risks);
    cairs_table_free(patient);
    return status;
}

int main(int count, char **arguments)
{
    cairs_error error = {0};
    cairs_model *model = NULL;
    double start = now();
    for (int i = 0; i < OPENINGS && !error.code; i++) {
        cairs_model_free(model);
        cairs_model_open(&model, count > 1 ? arguments[1] : "cad", NULL, &error);
    }
    double opened = now();
    for (int i = 0; i < VISITS && !error.code; i++)
        visit(model, &error);
    cairs_model_free(model);
    if (error.code)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("%g %g\n", (now() - opened) / VISITS, (opened - start) / OPENINGS);
    return error.code != CAIRS_OK;
}
