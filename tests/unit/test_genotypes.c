/* The genotypes handle, files given by mistake, and dosages in memory. */
#include "support/scanned.h"

#include <math.h>

static scanned found, other;
static cairs_table *variants, *samples;

static void make_tables(size_t variant_count, size_t sample_count)
{
    assert_ok(cairs_table_new(&variants, 0, &error));
    assert_ok(cairs_table_new(&samples, 0, &error));
    for (size_t i = 0; i < variant_count; i++) {
        assert_ok(cairs_table_set_number(variants, i, "chromosome", 1, &error));
        assert_ok(cairs_table_set_number(variants, i, "position", 1e6 + (double)i, &error));
        assert_ok(cairs_table_set_text(variants, i, "ref", "A", &error));
        assert_ok(cairs_table_set_text(variants, i, "alt", "G", &error));
    }
    for (size_t i = 0; i < sample_count; i++)
        assert_ok(cairs_table_set_number(samples, i, "sample_id", 1e6 + (double)i, &error));
}

static void release_all(void)
{
    scanned_release(&found);
    scanned_release(&other);
    cairs_table_free(variants);
    cairs_table_free(samples);
    variants = samples = NULL;
}

static int read_matrix(scanned *into, const double *values, size_t variant_stride,
                       size_t sample_stride)
{
    cairs_genotypes *genotypes;
    assert_ok(cairs_genotypes_new(&genotypes, &error));
    int status = cairs_genotypes_add_dosages(genotypes, variants, samples, values, variant_stride,
                                             sample_stride, &error);
    if (status == CAIRS_OK)
        status = scanned_read(into, genotypes, (scan_plan){.threads = 2});
    cairs_genotypes_free(genotypes);
    return status;
}

START_TEST(whole_dosages_become_hard_calls)
{
    make_tables(2, 5);
    assert_ok(cairs_table_set_text(variants, 1, "id", "rs12", &error));
    const double values[] = {0, 1, 2, NAN, 1, 0.25, 2 + 1e-9, NAN, -0.0, 1};
    assert_ok(read_matrix(&found, values, 5, 1));
    assert_scanned(&found, "1:1000000 A,G 0 1 2 . 1;1:1000001 A,G 0.25 2 . 0 1;");
    ck_assert(found.records[0].had_codes && !found.records[1].had_codes);
    ck_assert_double_eq(scanned_copies(&found, 1, 0, 0), 1.75);
    ck_assert_double_nan(scanned_copies(&found, 1, 0, 2));
    ck_assert_uint_eq(found.records[1].facts.rsid, 12);
    ck_assert_str_eq(names_at(&found.source->people, 0).bytes, "1000000");
}
END_TEST

START_TEST(either_stride_order_gives_the_same)
{
    enum { VARIANTS = 301, SAMPLES = 7 };
    static double by_variant[VARIANTS][SAMPLES];
    static double by_sample[SAMPLES][VARIANTS];
    make_tables(VARIANTS, SAMPLES);
    for (size_t v = 0; v < VARIANTS; v++)
        for (size_t s = 0; s < SAMPLES; s++)
            by_variant[v][s] = by_sample[s][v] = (double)((v * v + 5 * s) % 17) / 8;
    assert_ok(read_matrix(&found, (const double *)by_variant, SAMPLES, 1));
    assert_ok(read_matrix(&other, (const double *)by_sample, 1, VARIANTS));
    assert_same_scans(&found, &other);
    ck_assert_double_eq(scanned_copies(&other, 300, 1, 6), by_sample[6][300]);
}
END_TEST

START_TEST(bad_dosages_and_tables_are_refused)
{
    make_tables(1, 2);
    const double wrong[] = {-9, -0.001, 2.001, 3, INFINITY, 1e300};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(read_matrix(&found, (double[]){1, wrong[i]}, 2, 1), CAIRS_ERROR_DATA,
                     "variant 0 (1:1000000) in sample 1");
    const double values[] = {0, 1};
    assert_fails(read_matrix(&found, values, 2, 0), CAIRS_ERROR_ARGUMENT, "stride of 0");
    assert_fails(read_matrix(&found, NULL, 2, 1), CAIRS_ERROR_ARGUMENT, "dosages");
    assert_ok(cairs_table_set_text(variants, 0, "alt", "G,T", &error));
    assert_fails(read_matrix(&found, values, 2, 1), CAIRS_ERROR_DATA, "a row of its own");
    assert_ok(cairs_table_set_number(variants, 0, "position", NAN, &error));
    assert_fails(read_matrix(&found, values, 2, 1), CAIRS_ERROR_DATA, "whole number");
    assert_ok(cairs_table_set_number(samples, 1, "sample_id", 1e6, &error));
    assert_fails(read_matrix(&found, values, 2, 1), CAIRS_ERROR_DATA, "the same ID");
    assert_ok(cairs_table_set_number(samples, 1, "sample_id", NAN, &error));
    assert_fails(read_matrix(&found, values, 2, 1), CAIRS_ERROR_FORMAT, "sample 2 is empty");
}
END_TEST

START_TEST(files_given_by_mistake_are_named)
{
    const char *const mistakes[][3] = {{"a.bim", "1 rs1 0 5 A G\n", "give the .bed"},
                                       {"a.FAM", "f a 0 0 1 -9\n", "give the .bed"},
                                       {"a.pvar.zst", "x", "give the .pgen"},
                                       {"a.bgen.bgi", "SQLite format 3", "give the .bgen"},
                                       {"genome", ">chr1\nACGT\n", "FASTA"},
                                       {"a.bed", "", "an empty file"}};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const char *path = scratch_text(mistakes[i][0], mistakes[i][1]);
        assert_fails(scanned_read_file(&found, path, (scan_plan){0}), CAIRS_ERROR_FORMAT,
                     mistakes[i][2]);
    }
    assert_fails(scanned_read_file(&found, scratch_path("a"), (scan_plan){0}), CAIRS_ERROR_FILE,
                 "/a.bed");
    assert_fails(scanned_read_file(&found, scratch_path("b"), (scan_plan){0}), CAIRS_ERROR_FILE,
                 "cannot open");
}
END_TEST

START_TEST(null_arguments_are_refused)
{
    assert_fails(cairs_genotypes_new(NULL, &error), CAIRS_ERROR_ARGUMENT, "out");
    assert_fails(cairs_genotypes_add_file(NULL, "a", &error), CAIRS_ERROR_ARGUMENT, "genotypes");
    assert_fails(cairs_genotypes_add_file(NULL, NULL, &error), CAIRS_ERROR_ARGUMENT, "path");
    assert_fails(cairs_genotypes_add_buffer(NULL, NULL, 0, &error), CAIRS_ERROR_ARGUMENT, "bytes");
    cairs_genotypes_free(NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release_all);
    tcase_add_test(tests, whole_dosages_become_hard_calls);
    tcase_add_test(tests, either_stride_order_gives_the_same);
    tcase_add_test(tests, bad_dosages_and_tables_are_refused);
    tcase_add_test(tests, files_given_by_mistake_are_named);
    tcase_add_test(tests, null_arguments_are_refused);
}
