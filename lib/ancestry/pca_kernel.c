/* Products with a matrix of 2-bit calls. Two calls make a nibble, which picks one of 16 ready sums
 * of LANES floats, so a word costs 16 vector additions and no multiplication. Every kernel adds in
 * the same order, and the sites are cut into a fixed number of shards whatever the threads. */
#include "ancestry/pca.h"

#include "genotype/reader.h"

#include <stdlib.h>

enum { SHARDS = 16, CHUNK = 512, NIBBLES = WORD_CALLS / 2 };

typedef struct lanes {
    _Alignas(64) float at[LANES];
} lanes;

typedef struct workspace {
    lanes table[NIBBLES][16];
    lanes values[WORD_CALLS][4]; /* what each call of a word adds, by its code */
    lanes by_site[CHUNK];
    lanes by_person[];
} workspace;

typedef struct multiplication {
    const call_matrix *matrix;
    cpu_kind cpu;
    size_t words;
    lanes *vectors; /* by person, padded with zeros; NULL for the diagonal */
    lanes total;    /* of the vectors */
    double *by_site;
    size_t width;
    double *shards; /* [shard][person][lane] */
} multiplication;

#define EACH_LANE _Pragma("GCC unroll 16") for (size_t lane = 0; lane < LANES; lane++)

ALWAYS_INLINE void fill_table(workspace *space)
{
    for (size_t nibble = 0; nibble < NIBBLES; nibble++)
        for (size_t codes = 0; codes < 16; codes++)
            EACH_LANE space->table[nibble][codes].at[lane] =
                space->values[2 * nibble][codes & 3].at[lane] +
                space->values[2 * nibble + 1][codes >> 2].at[lane];
}

ALWAYS_INLINE void add_word(lanes *restrict sum, const lanes (*restrict table)[16], uint64_t word)
{
    lanes even = *sum;
    lanes odd = {0};
#pragma GCC unroll 8
    for (size_t nibble = 0; nibble < NIBBLES; nibble += 2) {
        const lanes *first = &table[nibble][word >> 4 * nibble & 15];
        const lanes *second = &table[nibble + 1][word >> (4 * nibble + 4) & 15];
        EACH_LANE even.at[lane] += first->at[lane];
        EACH_LANE odd.at[lane] += second->at[lane];
    }
    EACH_LANE sum->at[lane] = even.at[lane] + odd.at[lane];
}

ALWAYS_INLINE void add_scaled(lanes *restrict sum, float multiple, const lanes *restrict added)
{
    EACH_LANE sum->at[lane] += multiple * added->at[lane];
}

/* XQ. The table holds copies less one, and 0 for a missing call; the mean is taken off after. */
ALWAYS_INLINE void sum_over_people(workspace *space, const multiplication *task,
                                   const call_row *rows, size_t count)
{
    memset(space->by_site, 0, sizeof space->by_site);
    memset(space->values, 0, sizeof space->values);
    for (size_t word = 0; word < task->words; word++) {
        const lanes *people = task->vectors + word * WORD_CALLS;
        for (size_t i = 0; i < WORD_CALLS; i++) {
            EACH_LANE space->values[i][0].at[lane] = -people[i].at[lane];
            space->values[i][2] = people[i];
        }
        fill_table(space);
        for (size_t i = 0; i < count; i++) {
            uint64_t codes = rows[i].words[word];
            add_word(&space->by_site[i], (const lanes(*)[16])space->table, codes);
            for (uint64_t gaps = codes & codes >> 1 & LOW_BITS; gaps; gaps &= gaps - 1)
                add_scaled(&space->by_site[i], (float)(rows[i].mean - 1),
                           &people[__builtin_ctzll(gaps) / 2]);
        }
    }
    for (size_t i = 0; i < count; i++)
        add_scaled(&space->by_site[i], (float)(1 - rows[i].mean), &task->total);
}

/* Exchanges the corners of every square of `size` x `size` calls. */
ALWAYS_INLINE void exchange_corners(uint64_t *words, size_t size, uint64_t mask)
{
    for (size_t first = 0; first < WORD_CALLS; first += 2 * size)
        for (size_t i = first; i < first + size; i++) {
            uint64_t difference = (words[i] >> 2 * size ^ words[i + size]) & mask;
            words[i] ^= difference << 2 * size;
            words[i + size] ^= difference;
        }
}

ALWAYS_INLINE void transpose_calls(uint64_t words[WORD_CALLS])
{
    exchange_corners(words, 16, UINT64_C(0x00000000ffffffff));
    exchange_corners(words, 8, UINT64_C(0x0000ffff0000ffff));
    exchange_corners(words, 4, UINT64_C(0x00ff00ff00ff00ff));
    exchange_corners(words, 2, UINT64_C(0x0f0f0f0f0f0f0f0f));
    exchange_corners(words, 1, UINT64_C(0x3333333333333333));
}

/* X'W times `by_site`, for up to WORD_CALLS sites. */
ALWAYS_INLINE void sum_over_sites(workspace *space, const multiplication *task,
                                  const call_row *rows, const lanes *by_site, size_t count)
{
    memset(space->values, 0, sizeof space->values);
    for (size_t i = 0; i < count; i++) {
        for (size_t copies = 0; copies <= 2; copies++) {
            double centred = (double)copies - rows[i].mean;
            if (task->vectors)
                add_scaled(&space->values[i][copies], (float)(rows[i].weight * centred),
                           &by_site[i]);
            else
                space->values[i][copies].at[0] = (float)(rows[i].weight * centred * centred);
        }
        space->values[i][CALL_MISSING].at[1] = (float)!task->vectors;
    }
    fill_table(space);
    for (size_t word = 0; word < task->words; word++) {
        uint64_t codes[WORD_CALLS] = {0};
        for (size_t i = 0; i < count; i++)
            codes[i] = rows[i].words[word];
        transpose_calls(codes);
        for (size_t i = 0; i < WORD_CALLS; i++)
            add_word(&space->by_person[word * WORD_CALLS + i], (const lanes(*)[16])space->table,
                     codes[i]);
    }
}

/* Floats sum one chunk of sites, and doubles sum the chunks. */
ALWAYS_INLINE void run_chunk(workspace *space, const multiplication *task, size_t first,
                             size_t count, double *shard)
{
    const call_row *rows = task->matrix->rows + first;
    if (task->vectors)
        sum_over_people(space, task, rows, count);
    if (task->by_site) {
        for (size_t i = 0; i < count * task->width; i++)
            task->by_site[first * task->width + i] =
                space->by_site[i / task->width].at[i % task->width];
        return;
    }
    memset(space->by_person, 0, task->words * WORD_CALLS * sizeof(lanes));
    for (size_t i = 0; i < count; i += WORD_CALLS)
        sum_over_sites(space, task, rows + i, space->by_site + i,
                       count - i < WORD_CALLS ? count - i : WORD_CALLS);
    for (size_t person = 0; person < task->matrix->people; person++)
        EACH_LANE shard[person * LANES + lane] += space->by_person[person].at[lane];
}

#define CHUNK_KERNEL(name)                                                                         \
    static void name(workspace *space, const multiplication *task, size_t first, size_t count,     \
                     double *shard)                                                                \
    {                                                                                              \
        run_chunk(space, task, first, count, shard);                                               \
    }

CHUNK_KERNEL(chunk_portable)
#if defined(__x86_64__)
TARGET_AVX2 CHUNK_KERNEL(chunk_avx2)
TARGET_AVX512 CHUNK_KERNEL(chunk_avx512)
#endif

    static int run_shard(void *context, size_t worker, size_t shard, cairs_error *error)
{
    const multiplication *task = context;
    void (*kernel)(workspace *, const multiplication *, size_t, size_t, double *) = chunk_portable;
#if defined(__x86_64__)
    kernel = task->cpu == CPU_AVX512 ? chunk_avx512 : task->cpu == CPU_AVX2 ? chunk_avx2 : kernel;
#endif
    (void)worker;
    workspace *space =
        aligned_alloc(sizeof(lanes), sizeof *space + task->words * WORD_CALLS * sizeof(lanes));
    if (!space)
        return FAIL_MEMORY(error);
    size_t end = task->matrix->sites * (shard + 1) / SHARDS;
    for (size_t first = task->matrix->sites * shard / SHARDS; first < end; first += CHUNK)
        kernel(space, task, first, end - first < CHUNK ? end - first : CHUNK,
               task->shards + shard * task->matrix->people * LANES);
    free(space);
    return CAIRS_OK;
}

static int run_shards(double *product, multiplication *task, const job *work, cairs_error *error)
{
    size_t people = task->matrix->people;
    if (!(task->shards = array_new(SHARDS * people, LANES * sizeof *task->shards)))
        return FAIL_MEMORY(error);
    int status = job_run(work, NULL, SHARDS, run_shard, task, error);
    for (size_t i = 0; status == CAIRS_OK && !task->by_site && i < people * LANES; i++) {
        double total = 0;
        for (size_t shard = 0; shard < SHARDS; shard++)
            total += task->shards[shard * people * LANES + i];
        product[i % LANES * people + i / LANES] = total / (double)task->matrix->sites;
    }
    free(task->shards);
    return status;
}

int calls_multiply(double *product, double *by_site, size_t width, const call_matrix *matrix,
                   const double *vectors, const job *work, cairs_error *error)
{
    multiplication task = {matrix, work->cpu, words_for(matrix->people), .by_site = by_site,
                           .width = width};
    size_t size = task.words * WORD_CALLS * sizeof(lanes);
    if (!(task.vectors = aligned_alloc(sizeof(lanes), size)))
        return FAIL_MEMORY(error);
    memset(task.vectors, 0, size);
    for (size_t lane = 0; lane < LANES; lane++) {
        double total = 0;
        for (size_t person = 0; person < matrix->people; person++) {
            task.vectors[person].at[lane] = (float)vectors[lane * matrix->people + person];
            total += task.vectors[person].at[lane];
        }
        task.total.at[lane] = (float)total;
    }
    int status = run_shards(product, &task, work, error);
    free(task.vectors);
    return status;
}

int calls_diagonal(double *diagonal, const call_matrix *matrix, const job *work, cairs_error *error)
{
    return run_shards(diagonal, &(multiplication){matrix, work->cpu, words_for(matrix->people)},
                      work, error);
}
