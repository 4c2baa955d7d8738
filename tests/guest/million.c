/* usage: million GENOTYPES SAMPLE
 * A million calls for one patient each, as a server makes them: some out of range, some refused,
 * and a few from genotypes. Prints the bytes of heap held, ten times. */
#include <cairs.h>

#include <malloc.h>
#include <stdio.h>

static const char *const ANSWERS[][2] = {{"sex", "male"},
                                         {"race", "white"},
                                         {"bp_treated", "no"},
                                         {"smoker", "no"},
                                         {"diabetes", "no"},
                                         {"prior_ascvd", "no"},
                                         {"hdl_cholesterol", "1.3 mmol/L"}};

static int describe(cairs_table *patient, long call, const char *sample, cairs_error *error)
{
    for (size_t i = 0; i < sizeof ANSWERS / sizeof *ANSWERS; i++)
        if (cairs_table_set_text(patient, 0, ANSWERS[i][0], ANSWERS[i][1], error))
            return 1;
    return cairs_table_set_number(patient, 0, "age", (double)(38 + call % 40), error) ||
           cairs_table_set_number(patient, 0, "total_cholesterol", 150 + (double)call / 1e4,
                                  error) ||
           (call % 101 && cairs_table_set_number(patient, 0, "systolic_bp", 120, error)) ||
           (sample ? cairs_table_set_text(patient, 0, "sample_id", sample, error)
                   : cairs_table_set_number(patient, 0, "prs_z", (double)call / 1e6, error) ||
                         cairs_table_set_text(patient, 0, "ancestry", "EUR", error));
}

int main(int count, char **arguments)
{
    cairs_error error = {0};
    cairs_model *model = NULL;
    cairs_genotypes *genotypes = NULL;
    long integrated = 0;
    int failed = count != 3 || cairs_model_open(&model, "cad", NULL, &error) ||
                 cairs_genotypes_new(&genotypes, &error) ||
                 cairs_genotypes_add_file(genotypes, arguments[1], &error);
    for (long call = 1; !failed && call <= 1000000; call++) {
        cairs_table *patient = NULL, *risk = NULL;
        const char *sample = call % 10007 ? NULL : arguments[2];
        failed = cairs_table_new(&patient, 1, &error) || describe(patient, call, sample, &error) ||
                 !cairs_risk(&risk, model, patient, sample ? genotypes : NULL, NULL, &error) !=
                     (call % 101 != 0);
        integrated += risk && cairs_table_number(risk, 0, "integrated_risk") > 0;
        cairs_table_free(risk);
        cairs_table_free(patient);
        if (call % 100000 == 0)
            printf("%zu %ld\n", mallinfo2().uordblks + mallinfo2().hblkhd, integrated);
    }
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    cairs_genotypes_free(genotypes);
    cairs_model_free(model);
    return failed;
}
