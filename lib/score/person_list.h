/* The people that a `keep`, `remove` or `sex` option names. */
#ifndef CAIRS_SCORE_PERSON_LIST_H
#define CAIRS_SCORE_PERSON_LIST_H

#include "base/names.h"
#include "base/options.h"

typedef struct person_list {
    bool given;
    size_t entries; /* the distinct people in it */
    names people;   /* every form in which an entry may name someone */
    buffer sexes;   /* of each form */
} person_list;

/* Leaves the list as it is if the option is not set. Release it after a failure too. */
int person_list_read(person_list *list, const settings *chosen, const char *name,
                     cairs_error *error);
void person_list_release(person_list *list);

/* `family` is empty in a file that has none. The caller checks `scratch` for failure. */
bool person_is_listed(const person_list *list, buffer *scratch, span family, span identifier);

#endif
