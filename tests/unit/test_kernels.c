/* Each set of kernels against plain loops, at the edges that simulated cohorts seldom reach. */
#include "base/buffer.h"
#include "base/random.h"
#include "genotype/reader.h"
#include "score/kernels.h"
#include "score/layout.h"
#include "support/harness.h"

#include <stdlib.h>

static void set_code(uint8_t *codes, size_t person, unsigned code)
{
    codes[person / 4] |= (uint8_t)(code << 2 * (person % 4));
}

static unsigned code_at(const uint8_t *codes, size_t person)
{
    return codes[person / 4] >> 2 * (person % 4) & 3U;
}

/* ---- Adding hard calls ---- */

enum { MOST_ROWS = 150 };

/* Person 0 has two copies at every site, and persons 1 and 2 have them wherever that raises or
 * lowers the sum. */
static void assert_adds(const kernels *run, const int64_t *weights, size_t count)
{
    _Alignas(64) uint8_t codes[MOST_ROWS][PEOPLE_STEP / 4] = {{0}};
    _Alignas(64) int64_t sums[PEOPLE_STEP] = {0};
    int64_t expected[PEOPLE_STEP] = {0};
    const void *rows[MOST_ROWS];
    generator draws = random_stream(count, 1);
    for (size_t row = 0; row < count; row++) {
        const unsigned extremes[] = {2, weights[row] > 0 ? 2 : 0, weights[row] < 0 ? 2 : 0};
        rows[row] = codes[row];
        for (size_t person = 0; person < PEOPLE_STEP; person++) {
            unsigned copies = person < 3 ? extremes[person] : (unsigned)random_below(&draws, 3);
            set_code(codes[row], person, copies);
            expected[person] += weights[row] * copies;
        }
    }
    run->add_codes(sums, PEOPLE_STEP, (weighted_rows){count, rows, weights});
    ck_assert_mem_eq(sums, expected, sizeof sums);
}

static const size_t ROW_COUNTS[] = {1, 2, 4, 47, 48, 49, 96, 97, MOST_ROWS};

/* The sizes step through every total at which a kernel may change how it holds its sums. */
START_TEST(sums_are_exact_for_weights_of_every_size_and_sign)
{
    enum { POSITIVE, NEGATIVE, MIXED, FIRST_ONLY, PATTERNS };
    const int64_t largest = INT64_C(1) << (WEIGHT_BITS - 1);
    size_t count = ROW_COUNTS[_i];
    for (cpu_kind kind = 0; kind < CPU_KINDS; kind++)
        for (int64_t size = largest; cpu_has(kind) && size > 0;
             size -= size > largest / 256 ? size / 16 : size / 2 + 1)
            for (int pattern = 0; pattern < PATTERNS; pattern++) {
                int64_t weights[MOST_ROWS];
                for (size_t row = 0; row < count; row++) {
                    bool falls = pattern == NEGATIVE || (pattern == MIXED && row % 2);
                    weights[row] = pattern == FIRST_ONLY && row ? -1 : falls ? -size : size;
                }
                assert_adds(kernels_for(kind), weights, count);
            }
}

/* Here two copies of one weight just fill 16 bits above the lowest 28, and each of the others takes
 * one more when it is rounded down. */
START_TEST(sums_are_exact_where_the_high_parts_just_fit)
{
    int64_t weights[48];
    for (cpu_kind kind = 0; kind < CPU_KINDS; kind++)
        for (int64_t units = INT16_MAX - 40; cpu_has(kind) && units <= INT16_MAX + 1; units++)
            for (int64_t sign = -1; sign <= 1; sign += 2) {
                for (size_t row = 0; row < COUNT_OF(weights); row++)
                    weights[row] = sign * (row ? 1 : units << 27);
                assert_adds(kernels_for(kind), weights, COUNT_OF(weights));
            }
}

/* ---- Taking rows ---- */

static const struct {
    size_t people;
    double missing;
} ROWS[] = {{9, 0.5},      {256, 1},     {257, 0},   {5000, 0.003}, {16384, 0.02},
            {16385, 0.01}, {33000, 0.3}, {33024, 1}, {70001, 0.003}};

static void assert_facts(const row_facts *facts, const uint32_t *dosages, size_t people)
{
    size_t count = 0;
    uint64_t total = 0;
    for (size_t person = 0; person < people; person++) {
        if (dosages[person] != DOSAGE_MISSING)
            total += dosages[person];
        else if (count == facts->missing_count || facts->missing[count++] != person)
            ck_abort_msg("person %zu of %zu is not listed in turn", person, people);
    }
    ck_assert_uint_eq(facts->missing_count, count);
    ck_assert_uint_eq(facts->total, total);
}

START_TEST(missing_calls_are_listed_in_order_and_count_as_none)
{
    static const uint8_t MEANING[] = {2, CALL_MISSING, 1, 0};
    static const unsigned CALLED[] = {3, 2, 0};
    size_t people = ROWS[_i].people;
    size_t padded = padded_people(people);
    generator draws = random_stream(people, 2);
    void *memory;
    uint32_t *row = array_new_aligned(&memory, padded * sizeof *row);
    uint32_t *dosages = array_new(people, sizeof *dosages);
    uint8_t *codes = array_new(padded / 4, 1);
    row_facts facts = {array_new(padded + MISSING_SLACK, sizeof *facts.missing)};
    for (size_t person = 0; person < people; person++) {
        uint32_t copies = (uint32_t)random_below(&draws, 3);
        bool missing = random_uniform(&draws) < ROWS[_i].missing;
        dosages[person] = missing ? DOSAGE_MISSING : copies * DOSAGE_ONE;
        set_code(codes, person, missing ? 1 : CALLED[copies]);
    }
    for (cpu_kind kind = 0; kind < CPU_KINDS; kind++) {
        if (!cpu_has(kind))
            continue;
        size_t wrong = 0;
        kernels_for(kind)->take_codes((uint8_t *)row, codes, MEANING, people, &facts);
        assert_facts(&facts, dosages, people);
        for (size_t person = 0; person < padded; person++) {
            bool called = person < people && dosages[person] != DOSAGE_MISSING;
            wrong += code_at((uint8_t *)row, person) * DOSAGE_ONE != (called ? dosages[person] : 0);
        }
        memcpy(row, dosages, people * sizeof *row);
        kernels_for(kind)->take_dosages(row, people, &facts);
        assert_facts(&facts, dosages, people);
        for (size_t person = 0; person < padded; person++) {
            bool called = person < people && dosages[person] != DOSAGE_MISSING;
            wrong += row[person] != (called ? dosages[person] : 0);
        }
        ck_assert_uint_eq(wrong, 0);
    }
    free(memory);
    free(dosages);
    free(codes);
    free(facts.missing);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sums_are_exact_for_weights_of_every_size_and_sign, 0,
                        COUNT_OF(ROW_COUNTS));
    tcase_add_test(tests, sums_are_exact_where_the_high_parts_just_fit);
    tcase_add_loop_test(tests, missing_calls_are_listed_in_order_and_count_as_none, 0,
                        COUNT_OF(ROWS));
}
