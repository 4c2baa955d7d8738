/* Every kind of call, run on tests/fixtures/small with one of its files open to damage. The fuzzers
 * and the fault tests share them. */
#ifndef CAIRS_TESTS_EXERCISES_H
#define CAIRS_TESTS_EXERCISES_H

#include "support/wrappings.h"

typedef struct exercise {
    const char *target; /* the fuzz target that it belongs to, or NULL */
    const char *file;   /* the one to damage */
    /* The call, then NAME=VALUE for each option, "model", "table" and "output", and genotype
     * files. */
    const char *call;
    wrapping wrapped;
    long sample; /* for a long call, how many of its allocations fail, evenly spread; else 0 */
} exercise;

extern const exercise EXERCISES[];
extern const size_t EXERCISE_COUNT;

/* Copies the fixtures to an empty folder, goes there, and adds the files that the library itself
 * writes. Returns false if it cannot. */
bool exercises_enter(const char *folder);

/* Appends the result, its attachments and its notes to `output`, if that is not NULL. */
int exercise_run(const char *call, const char *threads, buffer *output, cairs_error *error);

/* These abort if they fail. */
buffer fixture_read(const char *path);
void fixture_write(const char *path, const buffer *contents);
void fixture_cut(const char *path, size_t size);

static inline span span_in(const buffer *contents)
{
    return (span){contents->bytes, contents->size};
}

#endif
