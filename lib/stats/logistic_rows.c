#include "stats/logistic_rows.h"

#include "base/buffer.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each fold is cut into PARTS tasks whatever the threads, which fixes the order of the sums. */
enum { BLOCK = 256, PARTS = 4, WIDTH = 4, GROUP = 4, SCRATCH = (MOST_LANES + GROUP + 1) * BLOCK };

/* Between a block's columns. At a power of 2, they would compete for the same few cache lines. */
enum { STRIDE = BLOCK + 8 };

typedef double vector __attribute__((vector_size(WIDTH * sizeof(double)), aligned(8), may_alias));
typedef int64_t vector_bits __attribute__((vector_size(sizeof(vector))));
#define AT(pointer) (*(vector *)(pointer))

/* A task's sums are each lane's gradient and log-likelihood, and then the information. */
static size_t lane_sums(const logistic_rows *data)
{
    return (data->folds + 1) * (data->size + 1);
}

static double *task_sums(const logistic_rows *data, size_t task)
{
    return data->sums + task * (lane_sums(data) + data->size * data->size);
}

/* Rows that pad a fold's last block are 0 in every column, the intercept's too, and add nothing. */
static void place_column(const logistic_rows *data, size_t column, const double *values,
                         const uint8_t *folds)
{
    size_t placed[MOST_FOLDS] = {0};
    for (size_t row = 0; row < data->rows; row++) {
        size_t fold = folds ? folds[row] : 0;
        size_t place = placed[fold]++;
        size_t block = data->block_starts[fold] + place / BLOCK;
        if (column == 0)
            data->response[data->fold_starts[fold] + place] = values[row];
        data->cells[(block * data->size + column) * STRIDE + place % BLOCK] =
            column ? values[row] - data->centres[column - 1] : 1;
    }
}

int logistic_rows_new(logistic_rows *out, const design *x, const double *response,
                      const uint8_t *folds, size_t fold_count, const job *work, cairs_error *error)
{
    *out = (logistic_rows){x->rows, x->columns + 1, folds ? fold_count : 1, .work = *work};
    for (size_t row = 0; row < x->rows; row++)
        out->fold_starts[(folds ? folds[row] : 0) + 1]++;
    for (size_t k = 0; k < out->folds; k++) {
        out->block_starts[k + 1] =
            out->block_starts[k] + (out->fold_starts[k + 1] + BLOCK - 1) / BLOCK;
        out->fold_starts[k + 1] += out->fold_starts[k];
    }
    size_t blocks = out->block_starts[out->folds];
    /* Starting a thread costs more than sweeping a few blocks. */
    if (out->work.threads > 1 + blocks / 32)
        out->work.threads = 1 + blocks / 32;
    out->centres = array_new(out->size, sizeof(double));
    out->response = array_new(x->rows + BLOCK, sizeof(double));
    out->held_out = array_new(x->rows, sizeof(double));
    out->cells = array_new(blocks * out->size, STRIDE * sizeof(double));
    out->columns = array_new(blocks * out->size, sizeof *out->columns);
    out->sums =
        array_new(out->folds * PARTS, (lane_sums(out) + out->size * out->size) * sizeof(double));
    out->scratch = array_new(out->work.threads, SCRATCH * sizeof(double));
    if (!out->centres || !out->response || !out->held_out || !out->cells || !out->columns ||
        !out->sums || !out->scratch)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < blocks * out->size; i++)
        out->columns[i] = out->cells + i * STRIDE;
    place_column(out, 0, response, folds);
    for (size_t j = 0; j < x->columns; j++) {
        out->centres[j] = mean_of(x->values[j], NULL, x->rows);
        place_column(out, j + 1, x->values[j], folds);
    }
    return CAIRS_OK;
}

void logistic_rows_release(logistic_rows *data)
{
    free(data->centres);
    free(data->response);
    free(data->held_out);
    free(data->cells);
    free((void *)data->columns);
    free(data->sums);
    free(data->scratch);
    *data = (logistic_rows){0};
}

size_t lane_row_count(const logistic_rows *data, size_t lane)
{
    return data->rows - (lane ? data->fold_starts[lane] - data->fold_starts[lane - 1] : 0);
}

/* ---- One block ---- */

typedef struct block_task {
    const logistic_rows *data;
    const logistic_sweep *wanted;
    size_t lanes[MOST_LANES + GROUP]; /* the wanted ones, and then the last again */
    size_t lane_count;
    size_t fold, block;
    double *sums, *scratch;
} block_task;

/* The log odds of `lanes` lanes, which share each load of the cells. */
ALWAYS_INLINE void predict_lanes(const block_task *task, size_t first, size_t lanes)
{
    size_t size = task->data->size;
    const double *cells = task->data->columns[task->block * size];
    const double *coefficients[GROUP];
    for (size_t k = 0; k < lanes; k++)
        coefficients[k] = task->wanted->coefficients + task->lanes[first + k] * size;
    for (size_t i = 0; i < BLOCK; i += WIDTH + WIDTH) {
        vector low[GROUP] = {0};
        vector high[GROUP] = {0};
        for (size_t j = 0; j < size; j++) {
#pragma GCC unroll 4
            for (size_t k = 0; k < lanes; k++) {
                low[k] += coefficients[k][j] * AT(cells + j * STRIDE + i);
                high[k] += coefficients[k][j] * AT(cells + j * STRIDE + i + WIDTH);
            }
        }
#pragma GCC unroll 4
        for (size_t k = 0; k < lanes; k++) {
            AT(task->scratch + (first + k) * BLOCK + i) = low[k];
            AT(task->scratch + (first + k) * BLOCK + i + WIDTH) = high[k];
        }
    }
}

ALWAYS_INLINE void add_gradients(const block_task *task, size_t first, size_t lanes)
{
    size_t size = task->data->size;
    const double *cells = task->data->columns[task->block * size];
    const double *residuals = task->scratch + first * BLOCK;
    /* The next block is read across its columns, which the processor does not foresee. */
    bool is_last = task->block + 1 == task->data->block_starts[task->data->folds];
    const double *next = is_last || first ? cells : cells + size * STRIDE;
    for (size_t j = 0; j < size; j++) {
        vector low[GROUP] = {0};
        vector high[GROUP] = {0};
        for (size_t i = 0; i < BLOCK; i += WIDTH + WIDTH) {
            __builtin_prefetch(next + j * STRIDE + i, 0, 2);
#pragma GCC unroll 4
            for (size_t k = 0; k < lanes; k++) {
                low[k] += AT(residuals + k * BLOCK + i) * AT(cells + j * STRIDE + i);
                high[k] +=
                    AT(residuals + k * BLOCK + i + WIDTH) * AT(cells + j * STRIDE + i + WIDTH);
            }
        }
#pragma GCC unroll 4
        for (size_t k = 0; k < lanes; k++) {
            vector sum = low[k] + high[k];
            size_t lane = task->lanes[first + k];
            if (first + k < task->lane_count && lane != task->fold + 1)
                task->sums[lane * (size + 1) + j] += (sum[0] + sum[1]) + (sum[2] + sum[3]);
        }
    }
}

/* Replaces log odds by chances, to 1e-14. libm's exp takes one value at a time, and would be most
 * of a sweep. This one splits off a power of 2, and sums the series of what is left. */
ALWAYS_INLINE void to_chances(double *values)
{
    static const double SERIES[] = {
        1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
        1.0 / 24,      1.0 / 6,      0.5,         1,          1};
    const vector far = (vector){0} + 500;
    for (size_t i = 0; i < BLOCK; i += WIDTH) {
        vector x = -AT(values + i);
        vector_bits above = x > far;
        vector_bits below = x < -far;
        x = (vector)(((vector_bits)x & ~(above | below)) | ((vector_bits)far & above) |
                     ((vector_bits)-far & below));
        vector rounded = x * M_LOG2E + (0x1.8p52 + 1023);
        vector rest = x - (rounded - (0x1.8p52 + 1023)) * M_LN2;
        vector sum = (vector){0} + 1.0 / 39916800;
#pragma GCC unroll 11
        for (size_t k = 0; k < COUNT_OF(SERIES); k++)
            sum = sum * rest + SERIES[k];
        AT(values + i) = 1 / (1 + sum * (vector)(((vector_bits)rounded & 2047) << 52));
    }
}

static double block_log_likelihood(const double *chances, const double *response, size_t count)
{
    double sum = 0;
    double product = 1;
    for (size_t i = 0; i < count; i++) {
        product *= fabs(chances[i] + (response[i] - 1));
        if (product < 1e-80) {
            sum += log(product);
            product = 1;
        }
    }
    return sum + log(product);
}

/* Turns the log odds of the lane at `place` into residuals. */
ALWAYS_INLINE void score_lane(const block_task *task, size_t place)
{
    const logistic_rows *data = task->data;
    size_t lane = task->lanes[place];
    size_t first =
        data->fold_starts[task->fold] + (task->block - data->block_starts[task->fold]) * BLOCK;
    size_t count = data->fold_starts[task->fold + 1] - first;
    count = count < BLOCK ? count : BLOCK;
    double *values = task->scratch + place * BLOCK;
    if (lane == task->fold + 1) {
        memcpy(data->held_out + first, values, count * sizeof *values);
        return;
    }
    to_chances(values);
    if (task->wanted->log_likelihoods)
        task->sums[lane * (data->size + 1) + data->size] +=
            block_log_likelihood(values, data->response + first, count);
    if (task->wanted->is_curved && place == 0) {
        double *variances = task->scratch + SCRATCH - BLOCK;
        design block = {count, data->size, data->columns + task->block * data->size};
        for (size_t i = 0; i < BLOCK; i += WIDTH)
            AT(variances + i) = AT(values + i) * (1 - AT(values + i));
        cross_product_add(task->sums + lane_sums(data), &block, 0, count, variances,
                          data->work.cpu);
    }
    for (size_t i = 0; i < BLOCK; i += WIDTH)
        AT(values + i) = AT(data->response + first + i) - AT(values + i);
}

ALWAYS_INLINE void sweep_block(const block_task *task)
{
    for (size_t first = 0; first < task->lane_count; first += GROUP) {
        bool is_alone = first + 1 == task->lane_count;
        if (is_alone)
            predict_lanes(task, first, 1);
        else
            predict_lanes(task, first, GROUP);
        for (size_t place = first; place < first + GROUP && place < task->lane_count; place++)
            score_lane(task, place);
        if (is_alone)
            add_gradients(task, first, 1);
        else
            add_gradients(task, first, GROUP);
    }
}

#if defined(__x86_64__)
TARGET_AVX2
#endif
static void sweep_block_wide(const block_task *task)
{
    sweep_block(task);
}

/* ---- All of them ---- */

static int sweep_part(void *context, size_t worker, size_t part, cairs_error *error)
{
    (void)error;
    block_task task = *(const block_task *)context;
    const logistic_rows *data = task.data;
    task.fold = part / PARTS;
    task.sums = task_sums(data, part);
    task.scratch = data->scratch + worker * SCRATCH;
    size_t cleared = lane_sums(data) + (task.wanted->is_curved ? data->size * data->size : 0);
    memset(task.sums, 0, cleared * sizeof *task.sums);
    size_t start = data->block_starts[task.fold];
    size_t blocks = data->block_starts[task.fold + 1] - start;
    size_t end = start + blocks * (part % PARTS + 1) / PARTS;
    for (task.block = start + blocks * (part % PARTS) / PARTS; task.block < end; task.block++) {
        if (data->work.cpu == CPU_PORTABLE)
            sweep_block(&task);
        else
            sweep_block_wide(&task);
    }
    return CAIRS_OK;
}

int logistic_rows_sweep(logistic_rows *data, const logistic_sweep *wanted, cairs_error *error)
{
    block_task task = {data, wanted};
    for (size_t lane = 0; lane <= data->folds; lane++)
        if (wanted->lanes >> lane & 1)
            task.lanes[task.lane_count++] = lane;
    for (size_t k = 0; task.lane_count && k < GROUP; k++)
        task.lanes[task.lane_count + k] = task.lanes[task.lane_count - 1];
    TRY(job_run(&data->work, NULL, data->folds * PARTS, sweep_part, &task, error));
    for (size_t place = 0; place < task.lane_count; place++) {
        size_t lane = task.lanes[place];
        double *gradient = wanted->gradients + lane * data->size;
        double height = 0;
        memset(gradient, 0, data->size * sizeof *gradient);
        for (size_t part = 0; part < data->folds * PARTS; part++) {
            const double *sums = task_sums(data, part) + lane * (data->size + 1);
            add_multiple(gradient, 1, sums, data->size, data->work.cpu);
            height += sums[data->size];
        }
        if (wanted->log_likelihoods)
            wanted->log_likelihoods[lane] = height;
    }
    return CAIRS_OK;
}

void logistic_rows_information(double *information, const logistic_rows *data, size_t lane)
{
    size_t size = data->size;
    memset(information, 0, size * size * sizeof *information);
    for (size_t part = 0; part < data->folds * PARTS; part++)
        if (part / PARTS + 1 != lane)
            add_multiple(information, 1, task_sums(data, part) + lane_sums(data), size * size,
                         data->work.cpu);
    for (size_t j = 0; j < size; j++)
        for (size_t k = 0; k < j; k++)
            information[k * size + j] = information[j * size + k];
}

double logistic_rows_reach(const logistic_rows *data, const double *inverse)
{
    double *mixed = data->scratch;
    double *squares = mixed + BLOCK;
    double largest = 0;
    size_t size = data->size;
    for (size_t block = 0; block < data->block_starts[data->folds]; block++) {
        const double *const *columns = data->columns + block * size;
        memset(squares, 0, BLOCK * sizeof *squares);
        for (size_t j = 0; j < size; j++) {
            memset(mixed, 0, BLOCK * sizeof *mixed);
            for (size_t k = 0; k <= j; k++)
                add_multiple(mixed, (k < j ? 2 : 1) * inverse[j * size + k], columns[k], BLOCK,
                             data->work.cpu);
            for (size_t i = 0; i < BLOCK; i += WIDTH)
                AT(squares + i) += AT(mixed + i) * AT(columns[j] + i);
        }
        for (size_t i = 0; i < BLOCK; i++)
            largest = squares[i] > largest ? squares[i] : largest;
    }
    return sqrt(largest);
}

void logistic_rows_uncentre(double *coefficients, const logistic_rows *data)
{
    coefficients[0] -= dot_product(coefficients + 1, data->centres, data->size - 1, CPU_PORTABLE);
}

size_t solve_among(double *values, double *factor, const double *matrix, const bool *chosen,
                   size_t size)
{
    for (size_t j = 0; j < size; j++)
        for (size_t k = 0; k < size; k++)
            factor[j * size + k] = chosen[j] && chosen[k] ? matrix[j * size + k] : 0;
    size_t rank = cholesky_factor(factor, size);
    cholesky_solve(factor, size, values);
    return rank;
}
