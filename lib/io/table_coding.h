/* The fields of a block of delimited text, as codes into each column's levels. */
#ifndef CAIRS_IO_TABLE_CODING_H
#define CAIRS_IO_TABLE_CODING_H

#include "io/columns.h"
#include "io/delimited.h"

typedef struct block {
    buffer text;
    edge_list list; /* one more edge than there are columns, for each row */
    size_t rows;
} block;

/* The fields that a column has seen, so that each is cleaned, stored and later converted once. It
 * stops growing at a limit, after which levels may repeat. Starts zeroed. */
typedef struct field_memory {
    struct slot *slots;
    size_t slot_count, filled;
    bool abandoned; /* as for identifiers, which never come twice */
    buffer scratch;
} field_memory;

/* Puts the block's cells of one column after the table's last row. Threads may each take a column.
 * Returns false without memory. */
bool code_column(cairs_table *table, size_t index, field_memory *memory, const block *full);
void field_memory_release(field_memory *memory);

#endif
