/* A cohort and the tables that are joined to it, read as one table with the cohort's rows. */
#ifndef CAIRS_VALIDATE_SOURCES_H
#define CAIRS_VALIDATE_SOURCES_H

#include "io/table.h"

typedef struct joined_table {
    const cairs_table *table;
    cairs_table *owned;
    int32_t *rows; /* its row for each of the cohort's, or -1; NULL for the cohort itself */
} joined_table;

typedef struct sources {
    size_t rows;
    size_t count;
    joined_table *tables; /* the cohort first */
    const job *work;
} sources;

typedef struct source_column {
    const joined_table *from;
    size_t index;
} source_column;

/* Reads the options `join` and `id`. Release the sources also on failure. */
int sources_open(sources *out, const cairs_table *cohort, const settings *chosen,
                 cairs_error *error);
void sources_release(sources *all);

/* NAME@0 is in the cohort and NAME@1 in the first joined table; a bare name must be in just one. */
int sources_find(source_column *out, const sources *all, span name, cairs_error *error);

/* As table_numbers and table_distinct; a row without a partner is missing. */
int sources_numbers(double **out, const sources *all, source_column column, cairs_error *error);
int sources_distinct(int32_t **codes, names *values, const sources *all, source_column column,
                     cairs_error *error);

/* Fails with the place of the cell in the cohort's `row`, and "column NAME" before `problem`. */
int sources_refuse(source_column column, size_t row, const char *problem, cairs_error *error);

/* Copies every column into one table; of two with one name, the earlier stays. */
int sources_merge(cairs_table **out, const sources *all, cairs_error *error);

#endif
