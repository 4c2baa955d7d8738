/* Allocations fail in fitting, calibrating and building a model. A fit is too long to repeat for
 * each, so the process forks at each new place that allocates, and only the child fails there. */
/* wrap: malloc calloc realloc aligned_alloc strdup strndup free */
#include "base/buffer.h"
#include "base/random.h"
#include "model/model.h"
#include "support/exercise_suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

/* A place is told from others by so many callers. */
enum { CALLERS = 6, PLACES = 1 << 20 };

static bool is_armed, is_child, seen[PLACES];
static long live_blocks, forks, failed_children;

/* AddressSanitizer keeps freed memory mapped, and each fork would copy its page tables. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=1";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

typedef struct trail {
    generator hash;
    int frames;
} trail;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    trail *walked = context;
    walked->hash = (generator){random_bits(&walked->hash) ^ _Unwind_GetIP(frame)};
    return ++walked->frames < CALLERS ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool fails_here(void)
{
    trail walked = {0};
    if (!is_armed || is_child)
        return false;
    _Unwind_Backtrace(add_frame, &walked);
    bool *place = &seen[random_below(&walked.hash, PLACES)];
    if (*place)
        return false;
    *place = true;
    forks++;
    int status = 0;
    pid_t child = fork();
    is_child = child == 0;
    if (!is_child)
        failed_children += child < 0 || waitpid(child, &status, 0) != child || status != 0;
    return is_child;
}

#define WRAP(type, name, parameters, arguments, is_new)                                            \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        if (fails_here())                                                                          \
            return NULL;                                                                           \
        live_blocks += (is_new);                                                                   \
        return __real_##name arguments;                                                            \
    }

WRAP(void *, malloc, (size_t size), (size), 1)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), 1)
WRAP(void *, realloc, (void *memory, size_t size), (memory, size), !memory)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), 1)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), 1)
WRAP(char *, strdup, (const char *text), (text), 1)

WRAPPER(void, free, (void *memory))
{
    live_blocks -= memory != NULL;
    __real_free(memory);
}

/* ---- A simulated cohort, whose first people are also the reference ---- */

enum { PEOPLE = 2000, LABELLED = 150, SITES = 520, SCORED = 20 };

static double dosages[SITES][PEOPLE];
static cairs_table *cohort, *labels, *sites, *weights, *candidates;
static cairs_genotypes *genotypes;

static void set_text(cairs_table *table, size_t row, const char *name, const char *text)
{
    if (cairs_table_set_text(table, row, name, text, NULL) != CAIRS_OK)
        abort();
}

static void set_number(cairs_table *table, size_t row, const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.10g", value);
    set_text(table, row, name, text);
}

static void add_site(size_t snp, generator *chance, double *scores)
{
    double frequencies[ANCESTRY_GROUPS];
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        frequencies[group] = snp < SCORED ? 0.5 : 0.1 + 0.8 * random_uniform(chance);
    for (size_t person = 0; person < PEOPLE; person++) {
        for (int copy = 0; copy < 2; copy++)
            dosages[snp][person] += random_uniform(chance) < frequencies[person % ANCESTRY_GROUPS];
        scores[person] += snp < SCORED ? 0.3 * (dosages[snp][person] - 1) : 0;
    }
    set_text(sites, snp, "chromosome", "1");
    set_number(sites, snp, "position", 1000.0 * (double)(snp + 1));
    set_text(sites, snp, "ref", "A");
    set_text(sites, snp, "alt", "G");
    if (snp >= SCORED)
        return;
    set_text(weights, snp, "chr_name", "1");
    set_number(weights, snp, "chr_position", 1000.0 * (double)(snp + 1));
    set_text(weights, snp, "effect_allele", "G");
    set_text(weights, snp, "other_allele", "A");
    set_number(weights, snp, "effect_weight_a", 0.5 + random_uniform(chance));
}

static void add_person(size_t person, generator *chance, double score)
{
    static const char *const FLAGS[] = {"family_history", "endoscopy", "prior_ascvd",
                                        "lipid_treated", "prior_crc"};
    double onset = -log(random_uniform(chance)) * 40 / exp(score);
    set_number(cohort, person, "sample_id", (double)person);
    set_number(cohort, person, "age", (double)(45 + random_below(chance, 30)));
    set_text(cohort, person, "sex", random_below(chance, 2) ? "male" : "female");
    set_text(cohort, person, "race", "white");
    set_text(cohort, person, "study", random_below(chance, 2) ? "north" : "south");
    set_number(cohort, person, "family", (double)(person < 100 ? 1 + person % 50 : 0));
    set_number(cohort, person, "clinical_risk", 0.1 + 0.3 * random_uniform(chance));
    set_number(cohort, person, "bmi", 20 + 10 * random_uniform(chance));
    set_number(cohort, person, "prs_z", score);
    set_text(cohort, person, "ancestry", GROUP_NAMES[person % ANCESTRY_GROUPS]);
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        set_number(cohort, person, FLAGS[i], random_uniform(chance) < (i < 2 ? 0.3 : 0.01));
    set_number(cohort, person, "time", fmin(onset, 12));
    set_number(cohort, person, "event", onset < 12);
    if (person < LABELLED) {
        set_number(labels, person, "sample_id", (double)person);
        set_text(labels, person, "group", GROUP_NAMES[person % ANCESTRY_GROUPS]);
    }
}

static void simulate(bool has_two_scores)
{
    static double scores[PEOPLE];
    cairs_table **tables[] = {&cohort, &labels, &sites, &weights, &candidates};
    generator chance = {1};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        assert_ok(cairs_table_new(tables[i], 0, &error));
    for (size_t snp = 0; snp < SITES; snp++)
        add_site(snp, &chance, scores);
    for (size_t person = 0; person < PEOPLE; person++)
        add_person(person, &chance, scores[person]);
    for (size_t snp = 0; has_two_scores && snp < SCORED; snp++)
        set_number(weights, snp, "effect_weight_b", random_uniform(&chance));
    for (size_t row = 0; row < 2; row++) {
        set_text(candidates, row, "score", row ? "b" : "a");
        set_text(candidates, row, "gwas", "first");
        set_text(candidates, row, "trait", row ? "lipids" : "disease");
    }
    assert_ok(cairs_genotypes_new(&genotypes, &error));
    assert_ok(cairs_genotypes_add_dosages(genotypes, sites, cohort, dosages[0], PEOPLE, 1, &error));
}

/* ---- The calls ---- */

typedef enum call { CAIRS, GPSMULT, COLORECTAL, BUILD, SLOPE, DECILES, INCIDENCE, CALLS } call;

static cairs_options *options_for(call which)
{
    cairs_options *options =
        which == CAIRS
            ? options_of("recipe", "cairs", "min-cases", "20", "holdout", "0.05", "stage-size", "1",
                         "stage-size", "1", "stage-size", "2", "folds", "2", "effect-by-age",
                         "true", "export-weights", scratch_path("weights"), NULL)
        : which == GPSMULT    ? options_of("recipe", "gpsmult", NULL)
        : which == COLORECTAL ? options_of("recipe", "crc", "covariate", "bmi", NULL)
        : which == BUILD      ? options_of("effect", "1.5", NULL)
                              : options_of("method",
                                      which == SLOPE     ? "slope"
                                           : which == DECILES ? "deciles"
                                                              : "level",
                                           "cohort-name", "simulated", NULL);
    if (which <= BUILD) {
        assert_ok(cairs_options_set(options, "reference-build", "GRCh37", &error));
        assert_ok(cairs_options_set_table(options, "labels", labels, &error));
        assert_ok(cairs_options_set_table(options, "weights", weights, &error));
    }
    if (which == GPSMULT)
        assert_ok(cairs_options_set_table(options, "candidates", candidates, &error));
    if (which != COLORECTAL && which != BUILD && which != INCIDENCE)
        assert_ok(cairs_options_set(options, "baseline", "supplied", &error));
    return options;
}

static int make_model(uint64_t *checksum, call which, const cairs_model *old,
                      const cairs_options *options)
{
    cairs_model *made;
    cairs_table *summary;
    int status =
        which < BUILD    ? cairs_fit(&made, &summary, cohort, genotypes, genotypes, options, &error)
        : which == BUILD ? cairs_model_build(&made, &summary, genotypes, options, &error)
                         : cairs_calibrate(&made, &summary, old, cohort, NULL, options, &error);
    *checksum = made ? made->checksum : 0;
    cairs_model_free(made);
    cairs_table_free(summary);
    return status;
}

START_TEST(a_failed_allocation_is_reported_and_nothing_leaks)
{
    cairs_model *old;
    uint64_t sound, checksum;
    json_set_alloc_funcs(malloc, free);
    simulate(_i <= GPSMULT);
    const cairs_options *options = options_for(_i);
    assert_ok(cairs_model_open(&old, _i == INCIDENCE ? "crc" : "cad", NULL, &error));
    assert_ok(make_model(&sound, _i, old, options));

    long before = live_blocks;
    is_armed = true;
    int status = make_model(&checksum, _i, old, options);
    is_armed = false;
    long leaked = live_blocks - before;
    if (is_child) {
        bool is_right =
            leaked <= 0 &&
            (status == CAIRS_OK ? checksum == sound : status == CAIRS_ERROR_MEMORY && !checksum);
        if (!is_right)
            fprintf(stderr, "place %ld: %ld leaked, status %d: %s\n", forks, leaked, status,
                    error.message);
        _exit(!is_right);
    }
    ck_assert(status == CAIRS_OK && checksum == sound);
    ck_assert_int_le(leaked, 0);
    ck_assert_int_gt(forks, 50);
    ck_assert_int_eq(failed_children, 0);
    cairs_model_free(old);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_failed_allocation_is_reported_and_nothing_leaks, 0, CALLS);
}
