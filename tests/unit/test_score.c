/* Sums against a separate calculation, and the same bits however they are reached. */
#include "base/buffer.h"
#include "base/cpu.h"
#include "base/random.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const KERNELS[CPU_KINDS] = {"portable", "avx2", "avx512", "neon"};

typedef struct trial {
    size_t people, sites, scores;
    double *dosages;     /* [site][person], of G */
    double *weights;     /* [site][score], of the effect allele; NaN for none */
    double *frequencies; /* of the effect allele */
    cairs_table *variants;
    const char *weights_path;
} trial;

/* Every third site counts the reference allele, and every seventh is ambiguous. */
static bool counts_reference(size_t site)
{
    return site % 3 == 0;
}

static const char *reference_of(size_t site)
{
    return site % 7 == 6 ? "C" : "A";
}

static void write_weights(trial *made)
{
    buffer text = {0};
    buffer_append_text(
        &text, "chr_name\tchr_position\teffect_allele\tother_allele\tallelefrequency_effect");
    for (size_t score = 0; score < made->scores; score++)
        buffer_printf(&text, "\teffect_weight_s%zu", score);
    for (size_t site = 0; site < made->sites; site++) {
        buffer_printf(&text, "\n1\t%zu\t%s\t%s\t", site + 1,
                      counts_reference(site) ? reference_of(site) : "G",
                      counts_reference(site) ? "G" : reference_of(site));
        buffer_append_number(&text, made->frequencies[site]);
        for (size_t score = 0; score < made->scores; score++) {
            buffer_append_text(&text, "\t");
            buffer_append_number(&text, made->weights[site * made->scores + score]);
        }
    }
    made->weights_path = scratch_text("weights.txt", text.bytes);
    buffer_release(&text);
}

static void list_variants(trial *made)
{
    int32_t *codes = array_new(made->sites, sizeof *codes);
    double *positions = array_new(made->sites, sizeof *positions);
    assert_ok(cairs_table_new(&made->variants, made->sites, &error));
    assert_ok(cairs_table_add_levels(made->variants, "chromosome", codes, "1", 2, &error));
    assert_ok(cairs_table_add_levels(made->variants, "alt", codes, "G", 2, &error));
    for (size_t site = 0; site < made->sites; site++) {
        positions[site] = (double)site + 1;
        codes[site] = *reference_of(site) == 'C';
    }
    assert_ok(cairs_table_add_levels(made->variants, "ref", codes, "A\0C", 4, &error));
    assert_ok(cairs_table_add_numbers(made->variants, "position", positions, &error));
    free(codes);
    free(positions);
}

/* `fractional` is the share of sites that have dosages; scores past the twentieth are sparse. */
static trial simulate(size_t people, size_t sites, size_t scores, double fractional, double missing)
{
    generator source = random_stream(people, scores);
    trial made = {people,
                  sites,
                  scores,
                  array_new(people * sites, sizeof(double)),
                  array_new(sites * scores, sizeof(double)),
                  array_new(sites, sizeof(double))};
    for (size_t site = 0; site < sites; site++) {
        bool imputed = random_uniform(&source) < fractional;
        made.frequencies[site] = 0.05 + 0.9 * random_uniform(&source);
        for (size_t score = 0; score < scores; score++)
            made.weights[site * scores + score] =
                score >= 20 && random_uniform(&source) < 0.8 ? NAN : random_normal(&source);
        for (size_t person = 0; person < people; person++) {
            double dosage =
                imputed ? 2 * random_uniform(&source) : (double)random_below(&source, 3);
            made.dosages[site * people + person] = random_uniform(&source) < missing ? NAN : dosage;
        }
    }
    list_variants(&made);
    return made;
}

static void release(trial *made)
{
    free(made->dosages);
    free(made->weights);
    free(made->frequencies);
    cairs_table_free(made->variants);
}

static cairs_table *score_people(const trial *made, size_t first, size_t count, const char *kernel,
                                 const char *threads)
{
    cairs_table *samples;
    cairs_table *result;
    cairs_genotypes *genotypes;
    assert_ok(cairs_table_new(&samples, 0, &error));
    for (size_t i = 0; i < count; i++)
        assert_ok(cairs_table_set_number(samples, i, "sample_id", (double)(first + i), &error));
    assert_ok(cairs_genotypes_new(&genotypes, &error));
    assert_ok(cairs_genotypes_add_dosages(genotypes, made->variants, samples, made->dosages + first,
                                          made->people, 1, &error));
    assert_ok(cairs_score(&result, genotypes,
                          options_of("weights", made->weights_path, "kernel", kernel, "threads",
                                     threads, "min-coverage", "0", NULL),
                          &error));
    cairs_genotypes_free(genotypes);
    cairs_table_free(samples);
    return result;
}

/* The error is in SDs of the score. */
static void assert_exact(const trial *made, const cairs_table *result, double tolerance)
{
    for (size_t score = 0; score < made->scores; score++)
        for (size_t person = 0; person < made->people; person++) {
            long double sum = 0;
            long double variance = 0;
            long double observed = 0;
            for (size_t site = 0; site < made->sites; site++) {
                double weight = made->weights[site * made->scores + score];
                double dosage = made->dosages[site * made->people + person];
                double p = made->frequencies[site];
                if (isnan(weight))
                    continue;
                sum += weight * (isnan(dosage)            ? 2 * p
                                 : counts_reference(site) ? 2 - dosage
                                                          : dosage);
                variance += weight * weight * 2 * p * (1 - p);
                observed += isnan(dosage) ? 0 : weight * weight * 2 * p * (1 - p);
            }
            double ours = cairs_table_numbers(result, 1 + 3 * score)[person];
            double coverage = cairs_table_numbers(result, 2 + 3 * score)[person];
            if (!(fabsl(ours - sum) <= tolerance * sqrtl(variance)) ||
                !(fabsl(coverage - observed / variance) < 1e-8))
                ck_abort_msg("score %zu, person %zu of %zu: %.12g with coverage %.9g, not %.12Lg",
                             score, person, made->people, ours, coverage, sum);
        }
}

static void assert_same_bits(const cairs_table *whole, size_t first, const cairs_table *some)
{
    for (size_t column = 0; column < cairs_table_column_count(whole); column++)
        if (cairs_table_numbers(whole, column))
            ck_assert_mem_eq(cairs_table_numbers(whole, column) + first,
                             cairs_table_numbers(some, column),
                             cairs_table_row_count(some) * sizeof(double));
}

static const struct {
    size_t people, sites, scores;
    double fractional, missing;
} SHAPES[] = {{1, 200, 2, 0.5, 0.05},
              {8, 100, 1, 0, 0.05},
              {9, 100, 1, 0, 0.05},
              {255, 133, 1, 0.5, 0.01},
              {256, 150, 3, 0, 0.2},
              {257, 700, 13, 0, 0.01},
              {300, 300, 27, 0.2, 0.02},
              {2100, 90, 9, 0.3, 0.003},
              {4099, 70, 1, 0.5, 0.003},
              {300, 150, 17, 0.9, 0.01},
              {17000, 20, 1, 0.3, 0.01},
              /* So many sums that the threads share them. */
              {4200, 150, 43, 0.1, 0.05}};

START_TEST(every_kernel_gives_the_exact_sum_and_the_same_bits)
{
    trial made = simulate(SHAPES[_i].people, SHAPES[_i].sites, SHAPES[_i].scores,
                          SHAPES[_i].fractional, SHAPES[_i].missing);
    write_weights(&made);
    cairs_table *whole = score_people(&made, 0, made.people, "portable", "1");
    assert_exact(&made, whole, SHAPES[_i].fractional > 0 ? 1e-4 : 1e-9);
    for (cpu_kind kind = 0; kind < CPU_KINDS; kind++) {
        if (!cpu_has(kind))
            continue;
        cairs_table *again = score_people(&made, 0, made.people, KERNELS[kind], "3");
        assert_same_bits(whole, 0, again);
        cairs_table_free(again);
    }
    /* One person is summed without the kernels. */
    for (size_t person = 0; person < made.people; person += 1 + made.people / 5) {
        cairs_table *alone = score_people(&made, person, 1, "auto", "1");
        assert_same_bits(whole, person, alone);
        cairs_table_free(alone);
    }
    cairs_table_free(whole);
    release(&made);
}

/* The small weights are all alike, so that their rounding errors add up instead of cancelling. */
START_TEST(one_dominant_weight_among_a_million_keeps_the_precision)
{
    trial made = simulate(2, 1000000, 1, _i, 0);
    for (size_t site = 0; site < made.sites; site++) {
        made.weights[site] = site == 500000 ? 3 : 1e-7 / 3;
        made.frequencies[site] = 0.25;
    }
    write_weights(&made);
    cairs_table *result = score_people(&made, 0, made.people, "auto", "2");
    assert_exact(&made, result, _i ? 1e-4 : 1e-6);
    cairs_table_free(result);
    release(&made);
}

static int cancel(void *context, const char *stage, double fraction)
{
    (void)stage, (void)fraction;
    return ++*(int *)context;
}

START_TEST(a_call_can_be_cancelled_and_refuses_what_it_does_not_know)
{
    cairs_genotypes *genotypes;
    cairs_table *result;
    int calls = 0;
    trial made = simulate(1, 10, 1, 0, 0);
    write_weights(&made);
    cairs_options *options = options_of("weights", made.weights_path, NULL);
    assert_ok(cairs_genotypes_new(&genotypes, &error));
    assert_fails(cairs_score(&result, genotypes, options, &error), CAIRS_ERROR_ARGUMENT,
                 "no genotypes");
    assert_fails(cairs_score(&result, genotypes, NULL, &error), CAIRS_ERROR_ARGUMENT,
                 "no scoring file");
    assert_fails(cairs_score(&result, genotypes, options_of("wieghts", "x", NULL), &error),
                 CAIRS_ERROR_ARGUMENT, "unknown option 'wieghts'");
    assert_fails(cairs_score(&result, genotypes, options_of("min_coverage", "95", NULL), &error),
                 CAIRS_ERROR_ARGUMENT, "from 0 to 1");
    cairs_options_set_progress(options, cancel, &calls);
    assert_fails(cairs_score(&result, genotypes, options, &error), CAIRS_ERROR_CANCELLED,
                 "cancelled");
    ck_assert_int_eq(calls, 1);
    ck_assert_ptr_null(result);
    cairs_genotypes_free(genotypes);
    release(&made);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_kernel_gives_the_exact_sum_and_the_same_bits, 0,
                        COUNT_OF(SHAPES));
    tcase_add_loop_test(tests, one_dominant_weight_among_a_million_keeps_the_precision, 0, 2);
    tcase_add_test(tests, a_call_can_be_cancelled_and_refuses_what_it_does_not_know);
}
