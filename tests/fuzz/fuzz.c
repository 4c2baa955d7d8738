/* The libFuzzer targets. CAIRS_FUZZ names one, and the last argument is its corpus, which this
 * seeds. An input's first byte picks one of the target's exercises and the kernels, and the rest is
 * that exercise's file. */
#include "base/cpu.h"
#include "support/exercises.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct {
    const exercise *chosen;
    buffer original;
} choices[32];
static size_t choice_count;

static void write_seed(const char *corpus, size_t choice)
{
    char path[1024];
    snprintf(path, sizeof path, "%s/seed-%zu", corpus, choice);
    FILE *seed = fopen(path, "wb");
    if (!seed)
        return;
    buffer contents = unwrap(choices[choice].chosen->wrapped, span_in(&choices[choice].original));
    fputc((int)choice, seed);
    fwrite(contents.bytes, 1, contents.size, seed);
    fclose(seed);
    buffer_release(&contents);
}

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    const char *target = getenv("CAIRS_FUZZ");
    const char *folder = getenv("CAIRS_FUZZ_FOLDER");
    if (!target || !folder || !exercises_enter(folder))
        abort();
    for (size_t i = 0; i < EXERCISE_COUNT; i++) {
        if (!EXERCISES[i].target || strcmp(EXERCISES[i].target, target) != 0)
            continue;
        choices[choice_count].chosen = &EXERCISES[i];
        choices[choice_count].original = fixture_read(EXERCISES[i].file);
        write_seed((*arguments)[*count - 1], choice_count++);
    }
    if (choice_count == 0)
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return 0;
    const exercise *chosen = choices[bytes[0] % choice_count].chosen;
    const buffer *original = &choices[bytes[0] % choice_count].original;
    cairs_error error = {0};
    buffer damaged =
        wrap(chosen->wrapped, (span){(const char *)bytes + 1, size - 1}, span_in(original));
    fixture_write(chosen->file, &damaged);
    buffer_release(&damaged);
    char call[512];
    bool narrower = bytes[0] >= 128 && cpu_has(CPU_AVX512);
    snprintf(call, sizeof call, "%s%s", chosen->call, narrower ? " kernel=avx2" : "");
    int status = exercise_run(call, "1", NULL, &error);
    if (status != CAIRS_OK && (error.code != status || !error.message[0]))
        abort();
    fixture_write(chosen->file, original);
    return 0;
}
