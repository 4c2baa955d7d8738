/* What cases_bindings.py times in Python and R, from C. Prints the seconds and one answer.
 *     calls score GENOTYPES WEIGHTS THREADS | calls cohort PATIENTS THREADS | calls patient COUNT
 */
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static cairs_error error;
static cairs_options *options;
static cairs_model *model;
static cairs_table *result;

static double now(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
}

static int score(char **words)
{
    cairs_genotypes *genotypes;
    TRY(cairs_genotypes_new(&genotypes, &error));
    TRY(cairs_genotypes_add_file(genotypes, words[0], &error));
    TRY(cairs_options_set(options, "weights", words[1], &error));
    TRY(cairs_options_set(options, "threads", words[2], &error));
    return cairs_score(&result, genotypes, options, &error);
}

static int cohort(char **words)
{
    cairs_table *patients;
    TRY(cairs_options_set(options, "threads", words[1], &error));
    TRY(cairs_table_read(&patients, words[0], options, &error));
    return cairs_risk(&result, model, patients, NULL, options, &error);
}

static int one_patient(void)
{
    static const struct {
        const char *name, *text;
        double number;
    } CELLS[] = {{"sample_id", "a"},
                 {"age", NULL, 55},
                 {"sex", "male"},
                 {"race", "white"},
                 {"total_cholesterol", NULL, 213},
                 {"hdl_cholesterol", NULL, 50},
                 {"systolic_bp", NULL, 120},
                 {"bp_treated"},
                 {"smoker"},
                 {"diabetes"},
                 {"prior_ascvd"},
                 {"prs_z", NULL, 1},
                 {"ancestry", "EUR"}};
    cairs_table *patient;
    TRY(cairs_table_new(&patient, 1, &error));
    for (size_t i = 0; i < sizeof CELLS / sizeof *CELLS; i++)
        TRY(CELLS[i].text
                ? cairs_table_set_text(patient, 0, CELLS[i].name, CELLS[i].text, &error)
                : cairs_table_set_number(patient, 0, CELLS[i].name, CELLS[i].number, &error));
    cairs_table_free(result);
    int status = cairs_risk(&result, model, patient, NULL, NULL, &error);
    cairs_table_free(patient);
    return status;
}

static int run(int count, char **words)
{
    TRY(cairs_options_new(&options, &error));
    TRY(cairs_model_open(&model, "cad", NULL, &error));
    double start = now();
    if (count == 5 && strcmp(words[1], "score") == 0) {
        TRY(score(words + 2));
    } else if (count == 4 && strcmp(words[1], "cohort") == 0) {
        TRY(cohort(words + 2));
    } else if (count == 3 && strcmp(words[1], "patient") == 0) {
        for (long left = strtol(words[2], NULL, 10); left > 0; left--)
            TRY(one_patient());
    } else {
        return FAIL(&error, CAIRS_ERROR_ARGUMENT, "wrong arguments");
    }
    double seconds = now() - start;
    printf("%f %a\n", seconds, cairs_table_number(result, 0, cairs_table_column_name(result, 1)));
    return CAIRS_OK;
}

int main(int count, char **words)
{
    int status = run(count, words);
    if (status != CAIRS_OK)
        fprintf(stderr, "%s\n", error.message);
    return status;
}
