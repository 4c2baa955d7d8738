/* A host's program from the first release. It is compiled against the header beside it, which
 * stays as that release had it, and run on today's library. */
#include "cairs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(condition)                                                                          \
    if (!(condition))                                                                              \
    return fprintf(stderr, "%s is false; %s\n", #condition, guarded.error.message), 1

/* The example of the 2013 ACC/AHA guideline, whose risk is 5.3%. */
static const char *const PATIENT[][2] = {
    {"sample_id", "a"}, {"sex", "male"},    {"race", "white"},     {"bp_treated", "no"},
    {"smoker", "no"},   {"diabetes", "no"}, {"prior_ascvd", "no"}, {"age", "55"}};

static const char VCF[] = "##fileformat=VCFv4.2\n"
                          "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\n"
                          "1\t1000\t.\tA\tG\t.\t.\t.\tGT\t1/1\n";
static const char *const WEIGHT[][2] = {{"chr_name", "1"},
                                        {"chr_position", "1000"},
                                        {"effect_allele", "G"},
                                        {"other_allele", "A"},
                                        {"effect_weight", "0.375"}};

static struct {
    cairs_error error;
    char after[64];
} guarded;

static int cancel(void *context, const char *stage, double fraction)
{
    return context == &guarded && stage && !(fraction > 1);
}

static int check_risk(cairs_error *error)
{
    cairs_model *model;
    cairs_table *patient, *risk;
    EXPECT(!cairs_model_open(&model, "cad", NULL, error) && !cairs_table_new(&patient, 1, error));
    for (size_t i = 0; i < sizeof PATIENT / sizeof *PATIENT; i++)
        EXPECT(!cairs_table_set_text(patient, 0, PATIENT[i][0], PATIENT[i][1], error));
    EXPECT(!cairs_table_set_quantity(patient, 0, "total_cholesterol", 213, "mg/dL", error));
    EXPECT(!cairs_table_set_number(patient, 0, "hdl_cholesterol", 50, error));
    EXPECT(!cairs_table_add_numbers(patient, "systolic_bp", (double[]){120}, error));
    EXPECT(!cairs_risk(&risk, model, patient, NULL, NULL, error));
    EXPECT(fabs(cairs_table_number(risk, 0, "clinical_risk") - 0.053) < 0.001);
    EXPECT(cairs_table_column_type(risk, 0) == CAIRS_COLUMN_TEXT);
    EXPECT(cairs_table_column_type(risk, 1) == CAIRS_COLUMN_NUMBER);
    cairs_table_free(risk);
    cairs_table_free(patient);
    cairs_model_free(model);
    return 0;
}

static int check_score(cairs_error *error)
{
    cairs_genotypes *genotypes;
    cairs_options *options;
    cairs_table *weights, *scores;
    EXPECT(!cairs_genotypes_new(&genotypes, error) && !cairs_options_new(&options, error));
    EXPECT(!cairs_genotypes_add_buffer(genotypes, VCF, strlen(VCF), error));
    EXPECT(!cairs_table_new(&weights, 1, error));
    for (size_t i = 0; i < sizeof WEIGHT / sizeof *WEIGHT; i++)
        EXPECT(!cairs_table_set_text(weights, 0, WEIGHT[i][0], WEIGHT[i][1], error));
    EXPECT(!cairs_options_set_table(options, "weights", weights, error));
    EXPECT(!cairs_score(&scores, genotypes, options, error));
    EXPECT(cairs_table_numbers(scores, 1)[0] == 0.75);
    cairs_table_free(scores);
    cairs_options_set_progress(options, cancel, &guarded);
    EXPECT(cairs_score(&scores, genotypes, options, error) == CAIRS_ERROR_CANCELLED);
    cairs_options_free(options);
    cairs_table_free(weights);
    cairs_genotypes_free(genotypes);
    return 0;
}

static int check_errors(cairs_error *error)
{
    char long_path[2000] = {0};
    cairs_model *model;
    memset(long_path, 'x', sizeof long_path - 1);
    EXPECT(cairs_model_open(&model, long_path, NULL, error) == CAIRS_ERROR_FILE);
    EXPECT(error->code == CAIRS_ERROR_FILE && strlen(error->message) < sizeof error->message);
    EXPECT(memcmp(guarded.after, (char[64]){0}, sizeof guarded.after) == 0);
    EXPECT(cairs_model_open(&model, NULL, NULL, NULL) == CAIRS_ERROR_ARGUMENT);
    EXPECT(cairs_model_open_buffer(&model, VCF, sizeof VCF, NULL, error) == CAIRS_ERROR_FORMAT);
    return 0;
}

int main(void)
{
    return check_risk(&guarded.error) || check_score(&guarded.error) ||
           check_errors(&guarded.error);
}
