/* cairs_self_test: published answers through the public calls, and every kernel against plain sums.
 */
#include "base/cpu.h"
#include "base/random.h"
#include "model/checks.h"
#include "model/model.h"

#include <stdio.h>

/* ---- Published answers ---- */

typedef struct known_answer {
    const char *check, *baseline;
    const char *values; /* in the order of COLUMNS */
    double risk, tolerance;
    const char *origin;
} known_answer;

static const char COLUMNS[] =
    "sex race age total_cholesterol hdl_cholesterol systolic_bp bp_treated smoker "
    "diabetes statin egfr prior_ascvd";

/* Each tolerance is half of the last printed digit. The guideline's fourth example is left out,
 * since its printed value comes from a shortened sum. */
static const known_answer ANSWERS[] = {
    {"pce_white_woman", "pce", "F white 55 213 50 120 no no no no 90 no", 0.021, 5e-4, "Goff 2013"},
    {"pce_black_woman", "pce", "F black 55 213 50 120 no no no no 90 no", 0.030, 5e-4, "Goff 2013"},
    {"pce_black_man", "pce", "M black 55 213 50 120 no no no no 90 no", 0.061, 5e-4, "Goff 2013"},
    {"prevent_woman", "prevent", "F white 50 200 45 160 yes no yes no 90 no", 0.0920, 5e-5,
     "Khan 2024"},
    {"prevent_man", "prevent", "M white 50 200 45 160 yes no yes no 90 no", 0.1019, 5e-5,
     "Khan 2024"}};

/* What one step holds, so that it can return at any point. */
typedef struct fixture {
    cairs_model *cad, *crc;
    cairs_options *options;
    cairs_table *given, *result;
    cairs_genotypes *genotypes;
    buffer text;
} fixture;

static void fixture_clear(fixture *held)
{
    cairs_options_free(held->options);
    cairs_table_free(held->given);
    cairs_table_free(held->result);
    cairs_genotypes_free(held->genotypes);
    buffer_release(&held->text);
    *held = (fixture){held->cad, held->crc};
}

static int fixture_renew(fixture *held, cairs_error *error)
{
    fixture_clear(held);
    TRY(cairs_options_new(&held->options, error));
    return cairs_table_new(&held->given, 0, error);
}

static int compare(cairs_table *checks, const char *name, double found, double expected,
                   double tolerance, const char *origin, cairs_error *error)
{
    return check_add(checks, name, fabs(found - expected) <= tolerance ? CHECK_OK : CHECK_FAILED,
                     error, "%s, against %s from %s", NUMBER_TEXT(found, 6),
                     NUMBER_TEXT(expected, 6), origin);
}

static int set_patient(fixture *held, const known_answer *answer, cairs_error *error)
{
    TRY(fixture_renew(held, error));
    span values = span_of(answer->values);
    for (span columns = span_of(COLUMNS); columns.size;) {
        span column = span_cut(&columns, ' ');
        span value = span_cut(&values, ' ');
        char name[32];
        char cell[32];
        snprintf(name, sizeof name, "%.*s", (int)column.size, column.bytes);
        snprintf(cell, sizeof cell, "%.*s", (int)value.size, value.bytes);
        TRY(cairs_table_set_text(held->given, 0, name, cell, error));
    }
    return cairs_options_set(held->options, "baseline", answer->baseline, error);
}

static int test_answer(cairs_table *checks, fixture *held, const known_answer *answer,
                       cairs_error *error)
{
    TRY(set_patient(held, answer, error));
    TRY(cairs_risk(&held->result, held->cad, held->given, NULL, held->options, error));
    return compare(checks, answer->check, cairs_table_number(held->result, 0, "clinical_risk"),
                   answer->risk, answer->tolerance, answer->origin, error);
}

static int test_integration(cairs_table *checks, fixture *held, cairs_error *error)
{
    TRY(set_patient(held, &ANSWERS[0], error));
    TRY(cairs_table_set_number(held->given, 0, "prs_z", 2, error));
    TRY(cairs_table_set_text(held->given, 0, "ancestry", "EUR", error));
    TRY(cairs_risk(&held->result, held->cad, held->given, NULL, held->options, error));
    double effect = log(1.47);
    double clinical = cairs_table_number(held->result, 0, "clinical_risk");
    return compare(checks, "cairs", cairs_table_number(held->result, 0, "integrated_risk"),
                   1 - pow(1 - clinical, exp(2 * effect - effect * effect / 2)), 1e-6,
                   "equation 2 of Ratman 2025 at 1.47 per SD", error);
}

static int test_rates(cairs_table *checks, const absolute_model *engine, cairs_error *error)
{
    const rate_stratum *men = &engine->strata[MALE][RACE_WHITE];
    double risk = absolute_risk(engine, &(hazards){men->incidence, men->mortality, 1}, 50, 5);
    return compare(checks, "crc_average_risk", risk, 0.00312427331084, 1e-13,
                   "the NCI's risk assessment tool", error);
}

/* ---- Kernels ---- */

/* Neither count fills a whole vector. One score and many take different kernels. */
enum { TEST_PEOPLE = 139, TEST_SITES = 531, MANY_SCORES = 9 };

typedef struct trial {
    const char *name;
    bool has_dosages;
    size_t scores;
} trial;

/* NaN for a missing call, which stands for one copy. */
static double copies_at(const trial *kind, size_t place, size_t person)
{
    generator draws = random_stream(place, person);
    if (random_below(&draws, 50) == 0)
        return NAN;
    return kind->has_dosages ? (double)random_below(&draws, 17) / 8
                             : (double)random_below(&draws, 3);
}

/* Runs of small weights take another path than large ones. */
static double weight_at(size_t place, size_t score)
{
    generator draws = random_stream(place + TEST_SITES, score);
    return (random_uniform(&draws) - 0.5) / (place < TEST_SITES / 2 ? 1 : 50);
}

static void write_vcf(buffer *text, const trial *kind)
{
    static const char *const CALLS[] = {"0/0", "0/1", "1/1"};
    buffer_append_text(
        text, "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT");
    for (size_t person = 0; person < TEST_PEOPLE; person++)
        buffer_printf(text, "\tp%zu", person);
    for (size_t place = 0; place < TEST_SITES; place++) {
        buffer_printf(text, "\n1\t%zu\t.\tA\tG\t.\t.\t.\t%s", place + 1,
                      kind->has_dosages ? "DS" : "GT");
        for (size_t person = 0; person < TEST_PEOPLE; person++) {
            double copies = copies_at(kind, place, person);
            buffer_append_text(text, "\t");
            if (isnan(copies))
                buffer_append_text(text, ".");
            else if (kind->has_dosages)
                buffer_append_number(text, copies);
            else
                buffer_append_text(text, CALLS[(int)copies]);
        }
    }
    buffer_append_text(text, "\n");
}

static int set_trial(fixture *held, const trial *kind, cairs_error *error)
{
    TRY(fixture_renew(held, error));
    for (size_t place = 0; place < TEST_SITES; place++) {
        TRY(cairs_table_set_text(held->given, place, "chr_name", "1", error));
        TRY(cairs_table_set_number(held->given, place, "chr_position", (double)place + 1, error));
        TRY(cairs_table_set_text(held->given, place, "effect_allele", "G", error));
        TRY(cairs_table_set_text(held->given, place, "other_allele", "A", error));
        TRY(cairs_table_set_number(held->given, place, "allelefrequency_effect", 0.5, error));
        for (size_t score = 0; score < kind->scores; score++) {
            char name[48];
            snprintf(name, sizeof name, "effect_weight_s%zu", score);
            TRY(cairs_table_set_number(held->given, place, name, weight_at(place, score), error));
        }
    }
    write_vcf(&held->text, kind);
    if (held->text.failed)
        return FAIL_MEMORY(error);
    TRY(cairs_genotypes_new(&held->genotypes, error));
    TRY(cairs_genotypes_add_buffer(held->genotypes, held->text.bytes, held->text.size, error));
    return cairs_options_set_table(held->options, "weights", held->given, error);
}

/* The last score's sums, from one kernel. */
static int run_kernel(double sums_found[TEST_PEOPLE], fixture *held, const trial *kind,
                      cpu_kind cpu, cairs_error *error)
{
    static const char *const KERNELS[CPU_KINDS] = {"portable", "avx2", "avx512", "neon"};
    char name[32];
    snprintf(name, sizeof name, "s%zu", kind->scores - 1);
    cairs_table_free(held->result);
    held->result = NULL;
    TRY(cairs_options_set(held->options, "kernel", KERNELS[cpu], error));
    TRY(cairs_score(&held->result, held->genotypes, held->options, error));
    for (size_t person = 0; person < TEST_PEOPLE; person++)
        sums_found[person] = cairs_table_number(held->result, person, name);
    return CAIRS_OK;
}

static int test_kernels(cairs_table *checks, fixture *held, const trial *kind, cairs_error *error)
{
    double portable[TEST_PEOPLE];
    double other[TEST_PEOPLE];
    size_t wrong = 0;
    size_t kernels = 1;
    TRY(set_trial(held, kind, error));
    TRY(run_kernel(portable, held, kind, CPU_PORTABLE, error));
    for (size_t person = 0; person < TEST_PEOPLE; person++) {
        double sum = 0;
        for (size_t place = 0; place < TEST_SITES; place++) {
            double copies = copies_at(kind, place, person);
            sum += weight_at(place, kind->scores - 1) * (isnan(copies) ? 1 : copies);
        }
        wrong += !(fabs(sum - portable[person]) < 1e-5);
    }
    for (cpu_kind cpu = CPU_PORTABLE + 1; cpu < CPU_KINDS; cpu++) {
        if (!cpu_has(cpu))
            continue;
        TRY(run_kernel(other, held, kind, cpu, error));
        kernels++;
        for (size_t person = 0; person < TEST_PEOPLE; person++)
            wrong += other[person] != portable[person];
    }
    return check_add(checks, kind->name, wrong ? CHECK_FAILED : CHECK_OK, error,
                     "%zu sums of simulated people differ between %zu kernels or from a plain sum",
                     wrong, kernels);
}

static int test_all(cairs_table *checks, fixture *held, cairs_error *error)
{
    static const trial TRIALS[] = {{"kernels_one_score", false, 1},
                                   {"kernels_many_scores", false, MANY_SCORES},
                                   {"kernels_dosages", true, 2}};
    TRY(cairs_model_open(&held->cad, "cad", NULL, error));
    TRY(cairs_model_open(&held->crc, "crc", NULL, error));
    TRY(check_add(checks, "built_in_models", CHECK_OK, error,
                  "libcairs %s opens cad (%s) and crc (%s)", CAIRS_VERSION,
                  held->cad->checksum_text, held->crc->checksum_text));
    for (size_t i = 0; i < COUNT_OF(ANSWERS); i++)
        TRY(test_answer(checks, held, &ANSWERS[i], error));
    TRY(test_integration(checks, held, error));
    TRY(test_rates(checks, held->crc->absolute, error));
    for (size_t i = 0; i < COUNT_OF(TRIALS); i++)
        TRY(test_kernels(checks, held, &TRIALS[i], error));
    return CAIRS_OK;
}

int cairs_self_test(cairs_table **out, cairs_error *error)
{
    if (!out)
        return FAIL_NULL(error, "out");
    TRY(cairs_table_new(out, 0, error));
    fixture held = {0};
    int status = test_all(*out, &held, error);
    fixture_clear(&held);
    cairs_model_free(held.cad);
    cairs_model_free(held.crc);
    if (status != CAIRS_OK) {
        cairs_table_free(*out);
        *out = NULL;
    }
    return status;
}
