/* The statistics and the attachments of a validation, as they are found. */
#ifndef CAIRS_VALIDATE_FINDINGS_H
#define CAIRS_VALIDATE_FINDINGS_H

#include "base/names.h"
#include "stats/survival.h"

/* A number with its 95% interval. What does not apply is NaN. */
typedef struct figure {
    double estimate, lower, upper, p;
    double error;       /* of the logarithm, for a ratio */
    const char *reason; /* why there is no estimate or no interval, or a remark */
    size_t degrees;     /* of freedom, for a chi-square */
} figure;

figure figure_of(double estimate);
figure figure_missing(const char *reason);
figure figure_normal(double estimate, double error, double null_value);
figure figure_ratio(double logarithm, double error);
figure figure_chi_square(double statistic, size_t degrees);

/* A share with an interval on the log odds, whose standard error is `error`. */
figure figure_share(double log_odds, double error);

/* With an interval on the scale of log(-log(1 - risk)). */
figure figure_incidence(incidence point);

/* The one reason that findings_finish treats as contagious. */
extern const char SMALL_CELL[];
extern const char NO_EVENTS[];
extern const char PAST_FOLLOW_UP[];

typedef struct subject {
    const char *model; /* may be NULL */
    const char *statistic;
    const char *estimator;
    double threshold;     /* or 0 */
    const char *baseline; /* what `model` is compared with, or NULL */
} subject;

/* Whom a finding is about. */
typedef struct scope {
    const char *name; /* NULL for people whose findings are checked, but never shown */
    size_t family;    /* 0 for everyone; the levels of one grouping share another number */
} scope;

typedef enum sheet {
    SHEET_CALIBRATION,
    SHEET_SCORE_STRATA,
    SHEET_DECISION_CURVE,
    SHEET_RECLASSIFICATION,
    SHEET_CURVES,
    SHEET_PERCENTILES,
    SHEET_COUNT
} sheet;

enum { TEXT_GROUP, TEXT_MODEL, TEXT_STATISTIC, TEXT_ESTIMATOR, TEXT_REASON, TEXT_COUNT };

typedef struct finding {
    size_t text[TEXT_COUNT]; /* numbers in `words`, or NOT_FOUND */
    size_t family;
    int section;
    double threshold;
    figure value;
} finding;

/* Starts zeroed. After a failed allocation nothing more is added, and findings_finish fails. */
typedef struct findings {
    finding *items;
    size_t count, capacity;
    int section; /* of those that are added next */
    names words;
    buffer scratch;
    cairs_table *sheets[SHEET_COUNT];
    bool failed;
} findings;

void findings_add(findings *found, scope whom, subject what, figure value);

/* Puts the findings from `first` on in the order of their sections. */
void findings_order(findings *found, size_t first);

/* Adds a row to an attachment. `what.statistic` is the row's label; findings.c names the numbers.
 */
void findings_add_row(findings *found, scope whom, sheet which, subject what, const double *numbers,
                      const char *reason);

/* Valid until the next addition; NULL if the finding has no such text. */
const char *finding_text(const findings *found, const finding *item, int which);

/* Fills `result`. A statistic that is withheld as a small cell in one level is withheld in its
 * whole family, where the rest would give it away; one withheld for everyone is withheld
 * everywhere. */
int findings_finish(findings *found, cairs_table *result, cairs_error *error);
void findings_release(findings *found);

#endif
