/* Every allocation in opening, revising, saving and using a model fails in turn. */
/* wrap: malloc calloc realloc */
#include "model/model.h"
#include "support/patients.h"

#include <stdlib.h>

static long allocations_left = -1;

static bool may_allocate(void)
{
    return allocations_left < 0 || allocations_left-- != 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *bytes, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *bytes, size_t size);

void *__wrap_malloc(size_t size)
{
    return may_allocate() ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return may_allocate() ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *bytes, size_t size)
{
    return may_allocate() ? __real_realloc(bytes, size) : NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

typedef struct errand {
    const char *manifest, *packed, *folder;
    const cairs_table *patients;
    const cairs_options *options;
    const json_t *record;
    cairs_model *models[3];
    cairs_table *tables[3];
} errand;

static int run_errand(errand *task)
{
    job alone = job_alone();
    TRY(cairs_model_open(&task->models[0], task->manifest, NULL, &error));
    TRY(model_revise(&task->models[1], task->models[0], "again", NULL, task->record, &alone,
                     &error));
    TRY(cairs_model_pack(task->models[1], task->packed, &error));
    TRY(cairs_model_open(&task->models[2], task->packed, NULL, &error));
    TRY(cairs_model_describe(&task->tables[0], task->models[2], &error));
    TRY(cairs_model_check(&task->tables[1], task->models[2], &error));
    TRY(cairs_risk(&task->tables[2], task->models[2], task->patients, NULL, task->options, &error));
    return cairs_model_unpack(task->models[2], task->folder, &error);
}

static const char *const RISKS[] = {"'baseline': 'pce'",
                                    "'form': 'absolute', 'outcome': 'gout', 'years': 1, 'rates': "
                                    "'rates.tsv', 'prior': 'prior_ascvd'"};

START_TEST(a_failed_allocation_is_reported)
{
    scratch_text("rates.tsv", "sex\tage\tincidence\tmortality\nmale\t55\t0.001\t0.02\n");
    json_t *record = json_pack("{si}", "people", 9);
    const errand start = {manifest_with_risk(RISKS[_i]),
                          scratch_path("packed"),
                          scratch_path("folder"),
                          table_holding(CAD_HEADER
                                        ",prs_z,ancestry,ward\na," GUIDELINE_MAN
                                        ",1,EUR,x\nb,9,M,white,5,50,120,no,no,yes,no,,,x\n"),
                          options_of("store-genetics", "true", NULL),
                          record};
    bool has_failed = true;
    for (long allowed = 0; has_failed; allowed++) {
        errand task = start;
        allocations_left = allowed;
        int status = run_errand(&task);
        has_failed = allocations_left < 0;
        allocations_left = -1;
        ck_assert_msg(status == (has_failed ? CAIRS_ERROR_MEMORY : CAIRS_OK), "allocation %ld: %s",
                      allowed, error.message);
        for (size_t i = 0; i < 3; i++) {
            cairs_model_free(task.models[i]);
            cairs_table_free(task.tables[i]);
        }
    }
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_failed_allocation_is_reported, 0, COUNT_OF(RISKS));
}
