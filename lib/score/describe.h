/* A verdict in words and in tables. */
#ifndef CAIRS_SCORE_DESCRIBE_H
#define CAIRS_SCORE_DESCRIBE_H

#include "score/verdict.h"

/* As the match report has it: "matched", "absent", "ambiguous_strand". */
const char *fate_name(unsigned fate);

/* Appends lines on the genotypes and on each score. */
void describe_pass(buffer *notes, const verdict *reached);

/* Appends why a score's sites were not all found, and the heaviest of them. */
void describe_losses(buffer *text, const verdict *reached, size_t score);

/* Adds a row for each row of each filled score. `people` names the circle, or is NULL. */
int report_matches(cairs_table *report, const verdict *reached, const char *people,
                   cairs_error *error);

/* The same, with what the explained person has and what that adds. */
int report_contributions(cairs_table *report, const verdict *reached, bool is_male,
                         cairs_error *error);

#endif
