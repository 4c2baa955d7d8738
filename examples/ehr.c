/* One patient's ten-year coronary risk, as an EHR would ask for it.
 *     cc ehr.c $(pkg-config --cflags --libs cairs) -o ehr && ./ehr demo/cohort.vcf.gz SAMPLE */
#include <cairs.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments)
{
    cairs_error error = {0, "usage: ehr GENOTYPES SAMPLE"};
    cairs_model *model = NULL;
    cairs_genotypes *genotypes = NULL;
    cairs_table *patient = NULL, *risk = NULL;

    int failed = count != 3 || cairs_model_open(&model, "cad", NULL, &error) ||
                 cairs_table_new(&patient, 1, &error) ||
                 cairs_table_set_text(patient, 0, "sample_id", arguments[2], &error) ||
                 cairs_table_set_number(patient, 0, "age", 55, &error) ||
                 cairs_table_set_text(patient, 0, "sex", "male", &error) ||
                 cairs_table_set_text(patient, 0, "race", "white", &error) ||
                 cairs_table_set_quantity(patient, 0, "total_cholesterol", 5.5, "mmol/L", &error) ||
                 cairs_table_set_quantity(patient, 0, "hdl_cholesterol", 1.3, "mmol/L", &error) ||
                 cairs_table_set_quantity(patient, 0, "systolic_bp", 120, "mm[Hg]", &error) ||
                 cairs_table_set_text(patient, 0, "bp_treated", "no", &error) ||
                 cairs_table_set_text(patient, 0, "smoker", "no", &error) ||
                 cairs_table_set_text(patient, 0, "diabetes", "no", &error) ||
                 cairs_table_set_text(patient, 0, "prior_ascvd", "no", &error) ||
                 cairs_genotypes_new(&genotypes, &error) ||
                 cairs_genotypes_add_file(genotypes, arguments[1], &error) ||
                 cairs_risk(&risk, model, patient, genotypes, NULL, &error);

    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else if (strcmp(cairs_table_text(risk, 0, "status"), "ok") != 0)
        printf("no integrated risk: %s\n", cairs_table_text(risk, 0, "reason"));
    else
        printf("clinical %.2f%%, with the score %.2f%% (%s)\n",
               100 * cairs_table_number(risk, 0, "clinical_risk"),
               100 * cairs_table_number(risk, 0, "integrated_risk"),
               cairs_table_text(risk, 0, "category"));

    cairs_table_free(risk);
    cairs_table_free(patient);
    cairs_genotypes_free(genotypes);
    cairs_model_free(model);
    return failed;
}
