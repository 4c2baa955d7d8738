/* Logistic regression with the elastic-net penalty (Zou and Hastie 2005). It minimises
 *
 *     -log-likelihood / rows + penalty x (mixing x sum |b| + (1 - mixing) / 2 x sum b^2)
 *
 * over the columns as they are given, so scale them first. */
#ifndef CAIRS_STATS_ELASTIC_NET_H
#define CAIRS_STATS_ELASTIC_NET_H

#include "stats/logistic_rows.h"

enum { MOST_PENALTIES = 100 };

typedef struct net_problem {
    design x;           /* without the intercept */
    size_t unpenalised; /* so many leading columns */
    const double *response;
    const uint8_t *folds; /* each row's, or NULL for no cross-validation */
    size_t fold_count;    /* 2 to MOST_FOLDS */
} net_problem;

typedef struct net_path {
    const char *problem; /* why there is no fit, in words, or NULL */
    size_t count;
    double penalties[MOST_PENALTIES]; /* falling */
    double aucs[MOST_PENALTIES];      /* the folds' mean, weighted by their sizes */
    double *coefficients;             /* [count][1 + columns], the intercept first */
} net_path;

/* Fits each of `count` falling penalties. With none, they fall from where the first column enters
 * to a ten-thousandth of that, or until the fit stops changing. Free the coefficients in every
 * case.
 */
int elastic_net_path(net_path *out, const net_problem *problem, double mixing,
                     const double *penalties, size_t count, const job *work, cairs_error *error);

typedef struct net_choice {
    const char *problem;
    double mixing, penalty, auc;
} net_choice;

/* Fills `coefficients` with those of the mixing ratio and penalty that have the best
 * cross-validated AUC, among the fits that use a penalised column. */
int elastic_net_choose(net_choice *out, double *coefficients, const net_problem *problem,
                       const double *mixings, size_t count, const job *work, cairs_error *error);

#endif
