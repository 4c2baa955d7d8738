#include "ancestry/genetics.h"
#include "ancestry/pca.h"
#include "base/random.h"
#include "io/table.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>

enum { PEOPLE = 75, SITES = 9001, WORDS = 3, SPARSE = 6 };

static uint64_t words[SITES][WORDS];
static call_row rows[SITES];

static double centred(size_t index, size_t person)
{
    uint64_t code = words[index][person / WORD_CALLS] >> 2 * (person % WORD_CALLS) & 3;
    return code == 3 ? 0 : (double)code - rows[index].mean;
}

static call_matrix random_calls(generator *dice)
{
    for (size_t index = 0; index < SITES; index++) {
        memset(words[index], 0, sizeof words[index]);
        for (size_t person = 0; person < PEOPLE; person++)
            words[index][person / WORD_CALLS] |= (uint64_t)random_below(dice, 3 + (person < SPARSE))
                                                 << 2 * (person % WORD_CALLS);
        rows[index] =
            (call_row){words[index], 2 * random_uniform(dice), 1 + random_uniform(dice), 1};
    }
    return (call_matrix){PEOPLE, SITES, rows};
}

START_TEST(products_are_the_plain_sums_on_every_kernel)
{
    static double vectors[LANES][PEOPLE], plain[LANES][PEOPLE], found[2][LANES][PEOPLE];
    generator dice = {1};
    call_matrix matrix = random_calls(&dice);
    memset(plain, 0, sizeof plain);
    for (size_t lane = 0; lane < LANES; lane++) {
        for (size_t person = 0; person < PEOPLE; person++)
            vectors[lane][person] = random_normal(&dice);
        for (size_t index = 0; index < SITES; index++) {
            double sum = 0;
            for (size_t person = 0; person < PEOPLE; person++)
                sum += centred(index, person) * vectors[lane][person];
            for (size_t person = 0; person < PEOPLE; person++)
                plain[lane][person] += rows[index].weight * centred(index, person) * sum / SITES;
        }
    }
    for (cpu_kind cpu = CPU_PORTABLE; cpu < CPU_KINDS; cpu++) {
        if (!cpu_has(cpu))
            continue;
        double(*own)[PEOPLE] = found[cpu != CPU_PORTABLE];
        assert_ok(calls_multiply(*own, NULL, 0, &matrix, *vectors, &(job){1 + cpu, cpu}, &error));
        for (size_t lane = 0; lane < LANES; lane++)
            for (size_t person = 0; person < PEOPLE; person++) {
                ck_assert_double_eq_tol(own[lane][person], plain[lane][person], 1e-4);
                ck_assert_double_eq(own[lane][person], found[0][lane][person]);
            }
    }
}

START_TEST(the_diagonal_comes_with_the_missing_shares)
{
    static double found[LANES][PEOPLE];
    call_matrix matrix = random_calls(&(generator){2});
    assert_ok(calls_diagonal(*found, &matrix, &(job){2, cpu_best()}, &error));
    for (size_t person = 0; person < PEOPLE; person++) {
        double sum = 0;
        for (size_t index = 0; index < SITES; index++)
            sum += rows[index].weight * centred(index, person) * centred(index, person) / SITES;
        ck_assert_double_eq_tol(found[0][person], sum, 1e-5);
        ck_assert_double_eq_tol(found[1][person], person < SPARSE ? 0.25 : 0, 0.02);
    }
}

/* ---- Terms ---- */

static placement half_and_half(void)
{
    return (placement){GENETIC_OK,
                       {0.01, -0.02, 0, 0.03, NAN, NAN, NAN, NAN, NAN, NAN},
                       {[GROUP_AFR] = 0.5, [GROUP_EUR] = 0.5}};
}

static genetic_result two_score_result(void)
{
    genetic_figures figures = {FORM_CAPRS,
                               2,
                               {{{1, 10, 10, 10, 10}, .sds = {2, 1, 1, 4, 1}},
                                {{-1, 0, 0, 0, 100}, .sds = {1, 1, 1, 0.5, 1}}},
                               .score_of = {[GROUP_EUR] = 1},
                               .effects = {0.2, 1, 1, 0.6, 1}};
    for (size_t i = 0; i < ANCESTRY_GROUPS * 4; i++)
        figures.correlations[i] = i % 4 % 3 == 0 ? 1 : i / 4 == GROUP_AFR ? 0.5 : 0.25;
    placement person = half_and_half();
    return genetics_from_scores(&figures, &person, (double[]){5.2, 1.5});
}

START_TEST(caprs_by_hand)
{
    /* The centred scores are 4 and -0.5, and their multiples 0.05 and 0.6. */
    genetic_result found = two_score_result();
    double variance = (0.01 + 0.36 + 2 * 0.5 * 0.1 * 0.6 + 0.04 + 0.09 + 2 * 0.25 * 0.2 * 0.3) / 2;
    ck_assert_double_eq_tol(found.term, -0.1, 1e-14);
    ck_assert_double_eq_tol(found.term_sd, sqrt(variance), 1e-14);
    ck_assert_double_eq_tol(found.z, -0.1 / sqrt(variance), 1e-14);
}

START_TEST(a_stored_value_gives_back_the_same_bits)
{
    char text[GENETIC_VALUE_SIZE];
    genetic_result made = two_score_result();
    genetic_result read;
    genetic_value_encode(text, &made, 42);
    assert_ok(genetic_value_decode(&read, span_of(text), 42, &error));
    ck_assert_int_eq(read.status, GENETIC_OK);
    ck_assert_mem_eq(&read.term, &made.term, 6 * sizeof made.term);
    ck_assert_mem_eq(read.ancestry.pcs, made.ancestry.pcs, (MOST_PCS + 9) * sizeof made.term);
    assert_fails(genetic_value_decode(&read, span_of(text), 43, &error), CAIRS_ERROR_DATA,
                 "another model");
    text[5] = '2';
    assert_fails(genetic_value_decode(&read, span_of(text), 42, &error), CAIRS_ERROR_FORMAT,
                 "newer");
}

START_TEST(a_changed_or_shortened_value_is_refused)
{
    char text[GENETIC_VALUE_SIZE];
    genetic_result result = two_score_result();
    genetic_value_encode(text, &result, 42);
    for (size_t at = 0; text[at]; at++) {
        char kept = text[at];
        ck_assert_int_eq(genetic_value_decode(&result, (span){text, at}, 42, &error),
                         CAIRS_ERROR_FORMAT);
        text[at] = kept == 'A' ? 'B' : 'A';
        ck_assert_int_eq(genetic_value_decode(&result, span_of(text), 42, &error),
                         CAIRS_ERROR_FORMAT);
        text[at] = kept;
    }
}

/* ---- Tables ---- */

typedef struct edit {
    const char *table, *column;
    size_t row;
    const char *value, *complaint;
} edit;

static const edit EDITS[] = {{"groups", "sd", 1, "0", "SD above 0 in AMR"},
                             {"groups", "sd", 1, "wide", "sd is not a number"},
                             {"groups", "effect", 2, NULL, "EAS has no score"},
                             {"groups", "effect", 2, "150", "log ratio per SD"},
                             {"groups", "group", 4, "AFR", "one row each"},
                             {"groups", "pc2", 3, "7", "pc2 must be the same"},
                             {"groups", "pc5", 0, "1", "more PCs than the panel's 4"},
                             {"groups", "score", 0, "other", "correlation_"},
                             {"weights", "af_eas", 0, "1.2", "af_eas must be from 0 to 1"},
                             {"weights", "af_eas", 0, NULL, "frequency in EAS is missing"},
                             {"weights", "pos_grch38", 9, "12.5", "whole number"},
                             {"weights", "effect_allele", 9, "HLA", "DNA alleles"},
                             {"weights", "weight_cad", 9, NULL, "no weight"},
                             {"panel_sites", "chr", 5, "X", "autosomal SNP"},
                             {"panel_sites", "loading3", 5, NULL, "loading3 is missing"},
                             {"panel_sites", "weight", 5, "-1", "weight above 0"},
                             {"panel_points", "kind", 0, "cluster", "no centroid for AFR"},
                             {"panel_points", "kind", 5, "centroid", "second centroid"}};

static int supply_edited(void *context, const char *name, cairs_table **out, cairs_error *failure)
{
    const edit *change = context;
    char path[64];
    snprintf(path, sizeof path, "cad/%s%s.tsv", strncmp(name, "panel", 5) ? "cad_" : "", name);
    TRY(cairs_table_read(out, scratch_path(path), NULL, failure));
    if (strcmp(name, change->table) != 0)
        return CAIRS_OK;
    return cairs_table_set_text(*out, change->row, change->column, change->value, failure);
}

START_TEST(a_faulty_table_is_refused)
{
    cairs_model *model;
    assert_ok(cairs_model_open(&model, "cad", NULL, &error));
    assert_ok(cairs_model_unpack(model, scratch_path("cad"), &error));
    cairs_model_free(model);
    json_t *object = json_pack("{ss ss ss ss}", "groups", "groups", "weights", "weights",
                               "panel_sites", "panel_sites", "panel_points", "panel_points");
    for (size_t i = 0; i < COUNT_OF(EDITS); i++) {
        genetics *half;
        assert_fails(genetics_load(&half, object, supply_edited, (void *)&EDITS[i],
                                   &(job){1, CPU_PORTABLE}, &error),
                     CAIRS_ERROR_DATA, EDITS[i].complaint);
    }
    json_decref(object);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, products_are_the_plain_sums_on_every_kernel);
    tcase_add_test(tests, the_diagonal_comes_with_the_missing_shares);
    tcase_add_test(tests, caprs_by_hand);
    tcase_add_test(tests, a_stored_value_gives_back_the_same_bits);
    tcase_add_test(tests, a_changed_or_shortened_value_is_refused);
    tcase_add_test(tests, a_faulty_table_is_refused);
}
