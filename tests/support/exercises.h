/* Every kind of call, run on tests/fixtures/small with one of its files open to damage. The fuzzers
 * and the fault tests share them. */
#ifndef CAIRS_TESTS_EXERCISES_H
#define CAIRS_TESTS_EXERCISES_H

#include "base/buffer.h"
#include "base/span.h"

/* What stands between a fuzzer's bytes and the parser, and is put right for it. */
typedef enum wrapping { WRAPPED_NOT, WRAPPED_IN_BGZF, WRAPPED_IN_CHECKSUM } wrapping;

typedef struct exercise {
    const char *target; /* the fuzz target that it belongs to, or NULL */
    const char *file;   /* the one to damage */
    /* The call, then NAME=VALUE for each option, "model" and "table", and genotype files. */
    const char *call;
    wrapping wrapped;
} exercise;

extern const exercise EXERCISES[];
extern const size_t EXERCISE_COUNT;

/* Copies the fixtures to an empty folder and goes there. Returns false if it cannot. */
bool exercises_enter(const char *folder);

/* Appends the result to `output` as TSV, if that is not NULL. */
int exercise_run(const exercise *chosen, const char *threads, buffer *output, cairs_error *error);

/* Replaces the exercise's file; with `wrap`, as its `wrapped` says. */
void exercise_damage(const exercise *chosen, span contents, bool wrap);

void exercise_cut(const exercise *chosen, size_t size);

/* Its file's bytes; with `unwrap`, inflated where it is wrapped in BGZF. */
buffer exercise_contents(const exercise *chosen, bool unwrap);

#endif
