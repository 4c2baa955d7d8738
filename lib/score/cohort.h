/* Who is in which file. Files that list the same people form a part, which has one tally. People
 * who are in the same parts form a circle, which has one verdict. */
#ifndef CAIRS_SCORE_COHORT_H
#define CAIRS_SCORE_COHORT_H

#include "score/rules.h"
#include "score/tally.h"

typedef struct part {
    names people;
    buffer families; /* as in a reader */
    uint8_t *sexes;  /* or NULL */
    tally *counted;  /* once it has been read */
    size_t circles_left;
} part;

typedef struct circle {
    size_t *parts;
    size_t part_count;
    size_t first_member, member_count;
} circle;

/* Starts zeroed. */
typedef struct cohort {
    part **parts;
    size_t part_count, part_capacity;
    uint8_t *references; /* what the tallies borrow */

    /* Once it is arranged. People are in the order in which they first appear. */
    names people;
    buffer families;
    uint8_t *sexes;
    size_t sex_changes; /* people for whom a `sex` table and a file disagree */
    circle *circles;
    size_t circle_count, circle_capacity;
    uint32_t *members; /* circle by circle */
} cohort;

/* Takes the part, also on failure. */
int cohort_take_part(cohort *everyone, part *files, cairs_error *error);
void part_free(part *files);

/* Finds the people and the circles. A `sex` table overrides what the files say. */
int cohort_arrange(cohort *everyone, const rules *asked, cairs_error *error);
void cohort_release(cohort *everyone);

#endif
