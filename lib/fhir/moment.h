/* FHIR's dates: a year, a month, a day, or an instant with its time zone. */
#ifndef CAIRS_FHIR_MOMENT_H
#define CAIRS_FHIR_MOMENT_H

#include <stdbool.h>
#include <stdint.h>

/* Days are of the calendar where it was written, so that a time zone never moves a date. */
typedef struct moment {
    const char *text;              /* borrowed; NULL if there is no date */
    int32_t first_date, last_date; /* the span that it could mean, each as YYYYMMDD */
    double second;                 /* its start, in UTC if it has a zone */
    bool has_zone;
    bool is_loose; /* clear, but not as FHIR writes it: "2024-05-31 09:30+0200" */
} moment;

/* False, leaving no date, unless `text` is one. */
bool moment_parse(moment *out, const char *text);

/* Whether all of `later` is after all of `earlier`; false if either has no date. */
bool moment_after(const moment *later, const moment *earlier);

int32_t days_between(int32_t from_date, int32_t to_date);

/* In whole years, as an age is counted. */
static inline int32_t years_between(int32_t from_date, int32_t to_date)
{
    return (to_date - from_date) / 10000;
}

#endif
