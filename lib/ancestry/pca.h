/* Principal components of standardised hard calls. */
#ifndef CAIRS_ANCESTRY_PCA_H
#define CAIRS_ANCESTRY_PCA_H

#include "ancestry/panel.h"

/* A word holds 32 people's copies, 2 bits each and low bits first, with CALL_MISSING for no call.
 * The bits past the last person are 0. */
enum { WORD_CALLS = 32 };
#define LOW_BITS UINT64_C(0x5555555555555555)

static inline size_t words_for(size_t people)
{
    return (people + WORD_CALLS - 1) / WORD_CALLS;
}

typedef struct call_row {
    const uint64_t *words;
    double mean;   /* of the calls; a missing one counts as this */
    double weight; /* one over the binomial variance */
    double called; /* the share of people */
} call_row;

typedef struct call_matrix {
    size_t people, sites;
    const call_row *rows;
} call_matrix;

/* The search for eigenvectors holds this many at once, so there must be more people. */
enum { PCA_BASIS = 64 };

/* `vectors` gets [pc][person], each of unit length, and `loadings` [site][pc]. The loadings are
 * scaled so that weighted least squares puts new people on the scale of `vectors`. The bits depend
 * on neither the threads nor the kernel. */
int pca_fit(double *vectors, double *loadings, const call_matrix *matrix, size_t pcs,
            const job *work, cairs_error *error);

/* ---- The products that it needs. X is the centred calls, sites by people, and W the weights ----
 */

enum { LANES = 16 };

/* For LANES vectors Q, as [lane][person], `product` gets X'WXQ / sites in the same layout. If
 * `by_site` is not NULL it gets the first `width` lanes of XQ instead, as [site][lane]. */
int calls_multiply(double *product, double *by_site, size_t width, const call_matrix *matrix,
                   const double *vectors, const job *work, cairs_error *error);

/* The diagonal of X'WX / sites, and after it each person's share of missing calls, in an array with
 * room for LANES vectors. */
int calls_diagonal(double *diagonal, const call_matrix *matrix, const job *work,
                   cairs_error *error);

#endif
