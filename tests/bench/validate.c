/* Simulates a cohort in memory, and saves it for R or times cairs_validate on it.
 *
 *     validate PEOPLE FILE              writes the cohort
 *     validate PEOPLE NAME VALUE ...    prints the seconds that the call took, then its result */
#include "base/random.h"
#include "io/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TIME, EVENT, CASE, CLINICAL, RISK, SCORE, AGE, SEX, FIRST_PC, COLUMNS = FIRST_PC + 10 };

static cairs_error error;

static void check(bool succeeded)
{
    if (!succeeded) {
        fprintf(stderr, "validate: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

/* Times are whole days, over about 12 years in which 5% have the outcome. */
static void simulate_person(double *const *columns, size_t row, generator *dice)
{
    for (int column = SCORE; column < COLUMNS; column++)
        columns[column][row] = round(1e5 * random_normal(dice)) / 1e5;
    columns[AGE][row] = 40 + (double)random_below(dice, 30);
    columns[SEX][row] = (double)random_below(dice, 2);
    double rate = 6e-6 * exp(0.55 * columns[SCORE][row] + 0.06 * (columns[AGE][row] - 55) +
                             0.8 * columns[SEX][row] + 0.05 * columns[FIRST_PC][row]);
    double onset = -log(random_uniform(dice)) / rate;
    double death = -log(random_uniform(dice)) / 1.5e-5;
    double leaving = fmin(-log(random_uniform(dice)) / 2e-5, 3900 + 900 * random_uniform(dice));
    double first = fmin(onset, fmin(death, leaving));
    columns[TIME][row] = ceil(first);
    columns[EVENT][row] = first == onset ? 1 : first == death ? 2 : 0;
    columns[CASE][row] = first == onset;
    columns[CLINICAL][row] =
        round(-1e9 * expm1(-3652.5 * rate * exp(0.15 - 0.55 * columns[SCORE][row]))) / 1e9;
    columns[RISK][row] = round(-1e9 * expm1(-3652.5 * rate)) / 1e9;
}

static cairs_table *simulate(size_t people)
{
    static const char *const NAMES[COLUMNS] = {"time", "event", "case", "clinical", "risk", "score",
                                               "age",  "sex",   "pc1",  "pc2",      "pc3",  "pc4",
                                               "pc5",  "pc6",   "pc7",  "pc8",      "pc9",  "pc10"};
    cairs_table *cohort = NULL;
    check(cairs_table_new(&cohort, people, &error) == CAIRS_OK);
    double *columns[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) {
        columns[column] = table_new_numbers(cohort, NAMES[column]);
        check(columns[column] != NULL);
    }
    generator dice = random_stream(1, 0);
    for (size_t row = 0; row < people; row++)
        simulate_person(columns, row, &dice);
    return cohort;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void time_call(const cairs_table *cohort, char **words)
{
    cairs_options *options = NULL;
    cairs_table *result = NULL;
    check(cairs_options_new(&options, &error) == CAIRS_OK);
    for (; words[0] && words[1]; words += 2)
        check(cairs_options_set(options, words[0], words[1], &error) == CAIRS_OK);
    double start = seconds_now();
    check(cairs_validate(&result, cohort, NULL, options, &error) == CAIRS_OK);
    printf("%.6f\n", seconds_now() - start);
    for (size_t row = 0; row < cairs_table_row_count(result); row++)
        printf("%s %.17g\n", cairs_table_text(result, row, "statistic"),
               cairs_table_number(result, row, "estimate"));
    cairs_table_free(result);
    cairs_options_free(options);
}

int main(int count, char **words)
{
    if (count < 3) {
        fputs("usage: validate PEOPLE FILE | validate PEOPLE NAME VALUE ...\n", stderr);
        return EXIT_FAILURE;
    }
    cairs_table *cohort = simulate(strtoul(words[1], NULL, 10));
    if (count == 3)
        check(cairs_table_write(cohort, words[2], NULL, &error) == CAIRS_OK);
    else
        time_call(cohort, words + 2);
    cairs_table_free(cohort);
    return EXIT_SUCCESS;
}
