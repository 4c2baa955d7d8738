/* Threads that share one model, one table and one set of genotypes. Run under ThreadSanitizer too.
 */
#include "base/buffer.h"
#include "base/random.h"
#include "support/patients.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 8, GENOTYPED = 5, MANY_ROWS = 20000 };

static const char *const MODELS[] = {"cad", "crc"};

typedef struct caller {
    pthread_t thread;
    const cairs_model *model;
    const cairs_table *patients;
    const cairs_genotypes *genotypes;
    const cairs_options *options;
    buffer output; /* the results as TSV, whose numbers have every bit */
    cairs_error failure;
} caller;

static int collect(void *output, const char *bytes, size_t size)
{
    buffer_append(output, bytes, size);
    return 0;
}

static void *call(void *context)
{
    caller *self = context;
    cairs_table *results[2] = {0};
    if (cairs_risk(&results[0], self->model, self->patients, self->genotypes, self->options,
                   &self->failure) == CAIRS_OK)
        cairs_model_describe(&results[1], self->model, &self->failure);
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (!self->failure.code)
            cairs_table_stream(results[i], collect, &self->output, NULL, &self->failure);
        cairs_table_free(results[i]);
    }
    return NULL;
}

/* Simulated, with the columns of both models and a few values out of range. */
static const cairs_table *simulated_patients(size_t rows)
{
    generator draws = {7};
    buffer text = {0};
    buffer_append_text(&text, CAD_HEADER ",family_history,endoscopy,prior_crc,prs_z,ancestry\n");
    for (size_t row = 0; row < rows; row++)
        buffer_printf(&text, "SIM00%zu,%zu,%c,white,%zu,50,130,no,%zu,no,no,no,yes,no,%f,EUR\n",
                      1 + row % GENOTYPED, 38 + random_below(&draws, 40), "FM"[row % 2],
                      150 + random_below(&draws, 150), random_below(&draws, 2),
                      random_normal(&draws));
    const cairs_table *patients = table_holding(text.bytes);
    buffer_release(&text);
    return patients;
}

static void assert_threads_agree(caller alone, const cairs_options *options)
{
    caller callers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        callers[i] = alone;
        callers[i].options = options;
        ck_assert_int_eq(pthread_create(&callers[i].thread, NULL, call, &callers[i]), 0);
    }
    call(&alone);
    ck_assert_msg(!alone.failure.code, "%s", alone.failure.message);
    ck_assert(contains(alone.output.bytes, "\tok\t"));
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(callers[i].thread, NULL);
        ck_assert_uint_eq(callers[i].output.size, alone.output.size);
        ck_assert(memcmp(callers[i].output.bytes, alone.output.bytes, alone.output.size) == 0);
        buffer_release(&callers[i].output);
    }
    buffer_release(&alone.output);
}

START_TEST(threads_share_a_model_and_patients)
{
    caller alone = {.model = model_named(MODELS[_i]), .patients = simulated_patients(MANY_ROWS)};
    assert_threads_agree(alone, options_of("threads", "3", NULL));
}

START_TEST(threads_share_genotypes)
{
    cairs_genotypes *genotypes = NULL;
    assert_ok(cairs_genotypes_new(&genotypes, &error));
    assert_ok(cairs_genotypes_add_file(genotypes, "examples/demo/cohort.vcf.gz", &error));
    caller alone = {.model = model_named(MODELS[_i]),
                    .patients = simulated_patients(20),
                    .genotypes = genotypes};
    assert_threads_agree(alone, options_of("threads", "2", NULL));
    cairs_genotypes_free(genotypes);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, threads_share_genotypes, 0, COUNT_OF(MODELS));
    tcase_add_loop_test(tests, threads_share_a_model_and_patients, 0, COUNT_OF(MODELS));
}
