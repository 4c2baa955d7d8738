/* Runs the elastic net or stepwise selection on a file of doubles, column by column with the
 * response first. Prints the seconds taken, and then the answer. Row i is in fold i modulo 10. */
#include "base/buffer.h"
#include "stats/elastic_net.h"
#include "stats/stepwise.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char USAGE[] = "usage: selection FILE ROWS COLUMNS FORCED THREADS stepwise\n"
                            "       selection FILE ROWS COLUMNS FORCED THREADS choose|path MIXING";

static double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void print_line(double first, double second, const double *values, size_t count)
{
    printf("%.17g %.17g", first, second);
    for (size_t j = 0; j < count; j++)
        printf(" %.17g", values[j]);
    putchar('\n');
}

/* Returns what went wrong, or NULL. */
static const char *solve(const net_problem *problem, const char *method, double mixing,
                         const job *work)
{
    static cairs_error error;
    static net_path path;
    static selection chosen;
    size_t size = problem->x.columns + 1;
    net_choice best = {0};
    double start = seconds_now();
    int status;
    if (strcmp(method, "stepwise") == 0)
        status = stepwise_select(&chosen, &problem->x, problem->unpenalised, problem->response,
                                 work, &error);
    else if (strcmp(method, "path") == 0)
        status = elastic_net_path(&path, problem, mixing, NULL, 0, work, &error);
    else if ((path.coefficients = array_new(size, sizeof(double))))
        status = elastic_net_choose(&best, path.coefficients, problem, &mixing, 1, work, &error);
    else
        status = FAIL_MEMORY(&error);
    if (status != CAIRS_OK)
        return error.message;
    printf("%f\n", seconds_now() - start);
    if (chosen.kept)
        print_line((double)chosen.steps, chosen.aic, chosen.coefficients, size);
    if (best.auc > 0)
        print_line(best.penalty, best.auc, path.coefficients, size);
    for (size_t k = 0; k < path.count; k++)
        print_line(path.penalties[k], path.aucs[k], path.coefficients + k * size, size);
    return chosen.problem ? chosen.problem : best.problem ? best.problem : path.problem;
}

static const char *load_and_solve(FILE *file, char **arguments)
{
    size_t rows = strtoul(arguments[2], NULL, 10), columns = strtoul(arguments[3], NULL, 10);
    double *cells = array_new(rows, (columns + 1) * sizeof *cells);
    const double **values = array_new(columns, sizeof *values);
    uint8_t *folds = array_new(rows, 1);
    const char *fault = "cannot read the file";
    if (cells && values && folds &&
        fread(cells, rows * sizeof *cells, columns + 1, file) == columns + 1) {
        for (size_t j = 0; j < columns; j++)
            values[j] = cells + (j + 1) * rows;
        for (size_t row = 0; row < rows; row++)
            folds[row] = row % 10;
        job work = job_alone();
        work.threads = strtoul(arguments[5], NULL, 10);
        net_problem problem = {
            {rows, columns, values}, strtoul(arguments[4], NULL, 10), cells, folds, 10};
        fault = solve(&problem, arguments[6], arguments[7] ? strtod(arguments[7], NULL) : 0, &work);
    }
    free(cells);
    free((void *)values);
    free(folds);
    return fault;
}

int main(int count, char **arguments)
{
    FILE *file = count > 6 ? fopen(arguments[1], "rb") : NULL;
    const char *fault = file ? load_and_solve(file, arguments) : USAGE;
    if (file)
        fclose(file);
    if (fault)
        fprintf(stderr, "%s\n", fault);
    return fault != NULL;
}
