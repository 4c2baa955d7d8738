/* The .bgi index, an SQLite database. It is only ever a short cut: one that is stale, damaged or of
 * another shape is passed over. */
#include "genotype/bgen.h"

#ifdef CAIRS_HAVE_SQLITE

#include "genotype/companions.h"

#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>

enum {
    UNUSABLE = -1, /* a status, beside the public ones */
    FINGERPRINT_SIZE = 1000,
    /* The index is ordered by where records start, so one whose alleles reach a wanted position is
     * looked for this far before it. */
    LONGEST_REACH = 1 << 12,
    REPORT_EVERY = 1 << 14
};

enum { FINGERPRINT, NEXT_CHROMOSOME, RANGE, QUERY_COUNT };
enum { POSITION, OFFSET, SIZE, ALLELE_COUNT, FIRST_ALLELE, SECOND_ALLELE, RSID };

static const char *const QUERIES[QUERY_COUNT] = {
    "SELECT file_size, first_1000_bytes FROM Metadata",
    "SELECT position, file_start_position, size_in_bytes, chromosome FROM Variant "
    "WHERE chromosome > ?1 ORDER BY chromosome LIMIT 1",
    "SELECT position, file_start_position, size_in_bytes, number_of_alleles, allele1, allele2, "
    "rsid FROM Variant WHERE chromosome = ?1 AND position BETWEEN ?2 AND ?3 "
    "ORDER BY position, file_start_position"};

typedef struct lookup {
    bgen_walker *walker;
    catalog *kept;
    sqlite3 *database;
    sqlite3_stmt *queries[QUERY_COUNT];
    buffer chromosome; /* as the index spells it */
} lookup;

static int check_result(int result, int expected, cairs_error *error)
{
    if (result == SQLITE_NOMEM)
        return FAIL_MEMORY(error);
    return result == expected ? CAIRS_OK : UNUSABLE;
}

static span column_text(sqlite3_stmt *row, int column)
{
    return span_of((const char *)sqlite3_column_text(row, column));
}

static int open_database(lookup *index, const char *path, cairs_error *error)
{
    /* SQLite would take a name that starts with "file:" as a URI. */
    buffer name = {0};
    buffer_printf(&name, "%s%s", path[0] == '/' ? "" : "./", path);
    /* Nothing writes to an index, and locks often fail on network storage. */
    int result = name.failed
                     ? SQLITE_NOMEM
                     : sqlite3_open_v2(name.bytes, &index->database,
                                       SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, "unix-none");
    buffer_release(&name);
    TRY(check_result(result, SQLITE_OK, error));
    sqlite3_db_config(index->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    result =
        sqlite3_exec(index->database, "PRAGMA mmap_size = 0; PRAGMA temp_store = MEMORY; BEGIN",
                     NULL, NULL, NULL);
    for (size_t i = 0; i < QUERY_COUNT && result == SQLITE_OK; i++)
        result = sqlite3_prepare_v2(index->database, QUERIES[i], -1, &index->queries[i], NULL);
    return check_result(result, SQLITE_OK, error);
}

static int check_fingerprint(const lookup *index, cairs_error *error)
{
    const source *input = index->walker->input;
    sqlite3_stmt *row = index->queries[FINGERPRINT];
    char bytes[FINGERPRINT_SIZE];
    size_t size = input->size < sizeof bytes ? input->size : sizeof bytes;
    TRY(check_result(sqlite3_step(row), SQLITE_ROW, error));
    TRY(source_read_at(input, 0, bytes, size, error));
    const void *recorded = sqlite3_column_blob(row, 1);
    bool is_current = (uint64_t)sqlite3_column_int64(row, 0) == input->size && recorded &&
                      (size_t)sqlite3_column_bytes(row, 1) >= size &&
                      memcmp(recorded, bytes, size) == 0;
    return is_current ? CAIRS_OK : UNUSABLE;
}

static int read_entry(const lookup *index, sqlite3_stmt *row, entry *item)
{
    uint64_t position = (uint64_t)sqlite3_column_int64(row, POSITION);
    uint64_t offset = (uint64_t)sqlite3_column_int64(row, OFFSET);
    uint64_t size = (uint64_t)sqlite3_column_int64(row, SIZE);
    uint64_t file_size = index->walker->input->size;
    *item = (entry){.offset = offset,
                    .quality = NAN,
                    .size = (uint32_t)size,
                    .position = (uint32_t)position,
                    .allele_count = 2,
                    .flags = VARIANT_ANY_ORDER,
                    .chromosome = chromosome_parse(span_of(index->chromosome.bytes))};
    bool valid = position <= UINT32_MAX && size <= BGEN_LARGEST_BLOCK && offset < file_size &&
                 size <= file_size - offset;
    return valid ? CAIRS_OK : UNUSABLE;
}

/* Reads the block's own heading, which must say what the index does. */
static int confirm_entry(const lookup *index, const entry *item, bgen_heading *heading,
                         cairs_error *error)
{
    heading_state state;
    TRY(bgen_read_heading(index->walker, item->offset, heading, &state, error));
    bool agrees = state == HEADING_READ && entry_place(&heading->item) == entry_place(item) &&
                  heading->item.size == item->size;
    return agrees ? CAIRS_OK : UNUSABLE;
}

static int offer_row(const lookup *index, sqlite3_stmt *row, cairs_error *error)
{
    entry item;
    TRY(read_entry(index, row, &item));
    if (index->kept->records % REPORT_EVERY == REPORT_EVERY - 1)
        TRY(job_report(index->walker->work, "listing variants", NAN, error));
    /* Only two alleles are indexed. */
    if (sqlite3_column_int(row, ALLELE_COUNT) != 2) {
        bgen_heading heading;
        TRY(confirm_entry(index, &item, &heading, error));
        return bgen_offer(index->walker, &heading, index->kept, error);
    }
    span alleles[] = {column_text(row, FIRST_ALLELE), column_text(row, SECOND_ALLELE)};
    item.rsid = rsid_parse(column_text(row, RSID));
    if (sqlite3_errcode(index->database) == SQLITE_NOMEM)
        return FAIL_MEMORY(error);
    return catalog_offer(index->kept, &item, alleles, error);
}

static int offer_range(const lookup *index, int64_t first, int64_t last, cairs_error *error)
{
    sqlite3_stmt *row = index->queries[RANGE];
    sqlite3_reset(row);
    sqlite3_bind_text(row, 1, index->chromosome.bytes, -1, SQLITE_STATIC);
    sqlite3_bind_int64(row, 2, first);
    sqlite3_bind_int64(row, 3, last);
    int result;
    while ((result = sqlite3_step(row)) == SQLITE_ROW)
        TRY(offer_row(index, row, error));
    return check_result(result, SQLITE_DONE, error);
}

/* The first wanted position that is `from` or later, or -1. */
static int64_t next_position(const wanted *asked, wanted_cursor *cursor, uint8_t chromosome,
                             int64_t from)
{
    uint64_t start = place_of(chromosome, 0);
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < WANTED_LISTS; i++) {
        places list = asked->lists[i];
        size_t at = places_seek(list, &cursor->at[i], start + (uint64_t)from);
        if (at < list.count && list.items[at] < next)
            next = list.items[at];
    }
    return next - start <= UINT32_MAX ? (int64_t)(next - start) : -1;
}

static int offer_chromosome(const lookup *index, uint8_t chromosome, cairs_error *error)
{
    const wanted *asked = index->kept->asked;
    if (asked->by_rsid)
        return offer_range(index, 0, UINT32_MAX, error);
    wanted_cursor cursor = {0};
    for (int64_t next = next_position(asked, &cursor, chromosome, 0); next >= 0;) {
        int64_t first = next - LONGEST_REACH;
        int64_t last;
        do {
            last = next;
            next = next_position(asked, &cursor, chromosome, last + 1);
        } while (next >= 0 && next - LONGEST_REACH <= last);
        TRY(offer_range(index, first, last, error));
    }
    return CAIRS_OK;
}

static int offer_chromosomes(lookup *index, cairs_error *error)
{
    sqlite3_stmt *row = index->queries[NEXT_CHROMOSOME];
    buffer *name = &index->chromosome;
    uint32_t chromosomes = 0;
    int result = sqlite3_bind_text(row, 1, "", -1, SQLITE_STATIC);
    while (result == SQLITE_OK && (result = sqlite3_step(row)) == SQLITE_ROW) {
        span spelling = column_text(row, 3);
        if (strcmp(spelling.bytes, name->size ? name->bytes : "") <= 0)
            return UNUSABLE;
        name->size = 0;
        buffer_append(name, spelling.bytes, spelling.size);
        if (name->failed)
            return FAIL_MEMORY(error);
        entry first;
        bgen_heading heading;
        TRY(read_entry(index, row, &first));
        if (first.chromosome != CHROMOSOME_OTHER) {
            chromosomes |= UINT32_C(1) << first.chromosome;
            TRY(confirm_entry(index, &first, &heading, error));
            TRY(offer_chromosome(index, first.chromosome, error));
        }
        sqlite3_reset(row);
        result = sqlite3_bind_text(row, 1, name->bytes, -1, SQLITE_STATIC);
    }
    TRY(check_result(result, SQLITE_DONE, error));
    index->kept->records = index->walker->self->variants;
    index->kept->chromosomes = chromosomes;
    return chromosomes ? CAIRS_OK : UNUSABLE;
}

int bgen_list_by_index(bgen_walker *walker, catalog *kept, bool *used, cairs_error *error)
{
    char *path;
    *used = false;
    TRY(companion_find(&path, walker->input, (const char *const[]){"+.bgi", NULL}, error));
    if (!path)
        return CAIRS_OK;
    lookup index = {.walker = walker, .kept = kept};
    int status = open_database(&index, path, error);
    if (status == CAIRS_OK)
        status = check_fingerprint(&index, error);
    if (status == CAIRS_OK)
        status = offer_chromosomes(&index, error);
    for (size_t i = 0; i < QUERY_COUNT; i++)
        sqlite3_finalize(index.queries[i]);
    sqlite3_close(index.database);
    buffer_release(&index.chromosome);
    free(path);
    *used = status == CAIRS_OK;
    if (status != UNUSABLE)
        return status;
    catalog_start_part(kept, kept);
    return CAIRS_OK;
}

#else

int bgen_list_by_index(bgen_walker *walker, catalog *kept, bool *used, cairs_error *error)
{
    (void)walker;
    (void)kept;
    (void)error;
    *used = false;
    return CAIRS_OK;
}

#endif
