/* The leading eigenvectors of the relationship matrix K = X'WX / sites, which is never formed: a
 * block Lanczos search with thick restarts (Wu and Simon 2000). */
#include "ancestry/pca.h"

#include "base/random.h"
#include "stats/linear.h"

#include <stdlib.h>

enum { MOST_ROUNDS = 300, KEPT = PCA_BASIS - LANES };

typedef struct search {
    const call_matrix *matrix;
    const job *work;
    size_t people;
    size_t count;           /* of vectors in the basis */
    double *basis, *images; /* PCA_BASIS orthonormal vectors, and K times each */
    double *spare;          /* as many again */
    double *reduced;        /* K within the basis */
    double values[PCA_BASIS];
    generator source;
} search;

static double length_of(const search *self, const double *vector)
{
    return sqrt(dot_product(vector, vector, self->people, self->work->cpu));
}

static void randomise(search *self, double *vector)
{
    for (size_t person = 0; person < self->people; person++)
        vector[person] = random_uniform(&self->source) - 0.5;
}

/* Returns the share of the vector that the earlier ones did not hold. */
static double orthonormalise(const search *self, size_t index)
{
    double *vector = self->basis + index * self->people;
    double before = length_of(self, vector);
    for (size_t i = 0; i < index; i++) {
        const double *earlier = self->basis + i * self->people;
        add_multiple(vector, -dot_product(earlier, vector, self->people, self->work->cpu), earlier,
                     self->people, self->work->cpu);
    }
    double after = length_of(self, vector);
    for (size_t person = 0; after > 0 && person < self->people; person++)
        vector[person] /= after;
    return after > 0 ? after / before : 0;
}

/* Takes in the LANES directions that wait after the basis. */
static int extend(search *self, cairs_error *error)
{
    size_t first = self->count * self->people;
    for (size_t i = self->count; i < self->count + LANES; i++) {
        while (orthonormalise(self, i) < 1e-6)
            randomise(self, self->basis + i * self->people);
        orthonormalise(self, i);
    }
    self->count += LANES;
    return calls_multiply(self->images + first, NULL, 0, self->matrix, self->basis + first,
                          self->work, error);
}

static void rotate(search *self, double *vectors, size_t kept)
{
    memset(self->spare, 0, kept * self->people * sizeof *self->spare);
    for (size_t row = 0; row < kept; row++)
        for (size_t i = 0; i < self->count; i++)
            add_multiple(self->spare + row * self->people, self->reduced[row * self->count + i],
                         vectors + i * self->people, self->people, self->work->cpu);
    memcpy(vectors, self->spare, kept * self->people * sizeof *vectors);
}

/* Turns the basis into the best estimates of the eigenvectors, and drops the worst. */
static int refine(search *self, cairs_error *error)
{
    size_t count = self->count;
    for (size_t row = 0; row < count; row++)
        for (size_t column = 0; column <= row; column++)
            self->reduced[row * count + column] = self->reduced[column * count + row] =
                dot_product(self->basis + column * self->people, self->images + row * self->people,
                            self->people, self->work->cpu);
    TRY(symmetric_eigen(self->reduced, count, self->values, error));
    size_t kept = count < KEPT ? count : KEPT;
    rotate(self, self->basis, kept);
    rotate(self, self->images, kept);
    self->count = kept;
    return CAIRS_OK;
}

/* Leaves the residuals after the basis, and says whether the leading ones are small. Products in
 * floats put a floor, set by the largest eigenvalue, under all of them. */
static bool take_residuals(search *self, size_t pcs)
{
    bool small = true;
    for (size_t i = 0; i < LANES; i++) {
        double *residual = self->basis + (self->count + i) * self->people;
        memcpy(residual, self->images + i * self->people, self->people * sizeof *residual);
        add_multiple(residual, -self->values[i], self->basis + i * self->people, self->people,
                     self->work->cpu);
        if (i < pcs)
            small &= length_of(self, residual) <= 1e-5 * self->values[i] + 1e-6 * self->values[0];
    }
    return small;
}

static int converge(search *self, size_t pcs, cairs_error *error)
{
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        TRY(job_report(self->work, "fitting principal components", NAN, error));
        TRY(extend(self, error));
        TRY(refine(self, error));
        if (!take_residuals(self, pcs))
            continue;
        if (self->values[pcs - 1] > 1e-4 * self->values[0])
            return CAIRS_OK;
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "the reference genotypes vary in fewer than %zu directions: are people repeated?", pcs);
    }
    return FAIL(error, CAIRS_ERROR_DATA, "the principal components did not converge");
}

static void orient(double *vector, size_t count)
{
    size_t largest = 0;
    for (size_t i = 1; i < count; i++)
        largest = fabs(vector[i]) > fabs(vector[largest]) ? i : largest;
    double sign = vector[largest] < 0 ? -1 : 1;
    for (size_t i = 0; i < count; i++)
        vector[i] *= sign;
}

/* Part of each eigenvalue is people's own noise, fitted by the loadings. A new person brings none
 * of it, and so projects short by that share (Lee, Zou and Wright 2010). Here each person's noise
 * is their diagonal element of K less what the PCs explain, since it differs between groups. */
static int find_shrinkage(double *shrinkage, search *self, size_t pcs, cairs_error *error)
{
    size_t people = self->people;
    double *noises = self->spare;
    TRY(calls_diagonal(noises, self->matrix, self->work, error));
    for (size_t person = 0; person < people; person++) {
        if (noises[people + person] > 0.1)
            return FAIL(error, CAIRS_ERROR_DATA,
                        "labelled person number %zu of the reference lacks over a tenth of the "
                        "panel's calls; take them out of the labels",
                        person + 1);
        for (size_t pc = 0; pc < pcs; pc++) {
            double own = self->basis[pc * people + person];
            noises[person] -= self->values[pc] * own * own;
        }
    }
    for (size_t pc = 0; pc < pcs; pc++) {
        const double *vector = self->basis + pc * people;
        double noise = 0;
        for (size_t person = 0; person < people; person++)
            noise += vector[person] * vector[person] * noises[person];
        noise *= (double)people / (double)(people - pcs - 1);
        shrinkage[pc] = fmax(1 - noise / self->values[pc], 0.05);
    }
    return CAIRS_OK;
}

static int fit_loadings(double *loadings, search *self, size_t pcs, cairs_error *error)
{
    double shrinkage[MOST_PCS];
    TRY(converge(self, pcs, error));
    for (size_t pc = 0; pc < pcs; pc++)
        orient(self->basis + pc * self->people, self->people);
    TRY(find_shrinkage(shrinkage, self, pcs, error));
    TRY(calls_multiply(NULL, loadings, pcs, self->matrix, self->basis, self->work, error));
    for (size_t i = 0; i < self->matrix->sites * pcs; i++)
        loadings[i] *= shrinkage[i % pcs] / self->matrix->rows[i / pcs].called;
    return CAIRS_OK;
}

int pca_fit(double *vectors, double *loadings, const call_matrix *matrix, size_t pcs,
            const job *work, cairs_error *error)
{
    size_t size = PCA_BASIS * matrix->people;
    double *memory = array_new(3 * size + PCA_BASIS * PCA_BASIS, sizeof *memory);
    if (!memory)
        return FAIL_MEMORY(error);
    search self = {matrix,
                   work,
                   matrix->people,
                   .basis = memory,
                   .images = memory + size,
                   .spare = memory + 2 * size,
                   .reduced = memory + 3 * size};
    int status = fit_loadings(loadings, &self, pcs, error);
    memcpy(vectors, self.basis, pcs * matrix->people * sizeof *vectors);
    free(memory);
    return status;
}
