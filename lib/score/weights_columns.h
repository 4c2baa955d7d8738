/* A scoring file's header, and the rows under it. */
#ifndef CAIRS_SCORE_WEIGHTS_COLUMNS_H
#define CAIRS_SCORE_WEIGHTS_COLUMNS_H

#include "score/layout.h"

typedef enum role {
    ROLE_CHROMOSOME,
    ROLE_POSITION,
    ROLE_RSID,
    ROLE_AUTHOR_RSID,
    ROLE_EFFECT,
    ROLE_OTHER,
    ROLE_INFERRED_OTHER,
    ROLE_REFERENCE,
    ROLE_FIRST, /* two alleles in no stated order, of which one is the effect allele */
    ROLE_SECOND,
    ROLE_FREQUENCY,
    ROLE_DOMINANT,
    ROLE_RECESSIVE,
    ROLE_NO_COPIES,
    ROLE_ONE_COPY,
    ROLE_TWO_COPIES,
    ROLE_HAPLOTYPE,
    ROLE_DIPLOTYPE,
    ROLE_INTERACTION,
    ROLE_CONDITION,
    ROLES
} role;

enum { MOST_COLUMNS = MOST_SCORES + 256 };

typedef struct columns {
    size_t count;
    /* The column in each role. One that the file lacks is `count`, where a row has an empty cell.
     */
    size_t at[ROLES];
    size_t *weights; /* of each score */
    size_t score_count, first_score;
    size_t terms_per_score; /* 1, or one for each feature where rows need not be additive */
    bool is_plain;          /* none of the roles after the frequency is filled */
    bool by_rsid;           /* positions are not to be used */
    bool is_harmonised;
    bool has_apoe;            /* among the rows so far */
    genome_build build;       /* of the positions, if they are used and it is stated */
    const cairs_table *table; /* whose decimal mark the numbers have, or NULL */
} columns;

/* What a file's "#key=value" lines say. */
typedef struct metadata {
    span identifier, licence, build, harmonised_build, row_count, weight_type;
} metadata;

void metadata_read_line(metadata *known, span line);

/* Whether a line of tab-separated names has an effect allele's. */
bool is_column_line(span line);

/* Finds the columns, and adds the file's scores to the set. `name` is for a score with no label. */
int columns_read(columns *out, span line, span name, bool by_rsid, scoreset_builder *builder,
                 cairs_error *error);

/* Work for one of the threads while the others read rows. */
typedef struct errand {
    void (*run)(void *context);
    void *context;
} errand;

/* Adds a site for each line of `lines`, which has BUFFER_SLACK readable bytes after it. `*line` is
 * the number of the last line read: after a failure, of the one at fault. */
int rows_read(scoreset_builder *builder, columns *layout, span lines, size_t *line,
              errand meanwhile, const job *work, cairs_error *error);

static inline span cell_unwrap(span cell)
{
    cell = span_trim(cell);
    bool quoted = cell.size >= 2 && cell.bytes[0] == '"' && cell.bytes[cell.size - 1] == '"';
    return quoted ? span_trim((span){cell.bytes + 1, cell.size - 2}) : cell;
}

#endif
