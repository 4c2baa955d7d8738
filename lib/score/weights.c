#include "score/weights.h"

#include "base/number.h"
#include "io/path.h"
#include "io/table.h"
#include "score/frequencies.h"
#include "score/placement.h"
#include "score/weights_columns.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK_SIZE = 1 << 21, MOST_TITLE_LINES = 50 };

const option WEIGHTS_OPTIONS[] = {
    {"weights", OPTION_TABLE, "FILE", NULL,
     .help = "a scoring file in the PGS Catalog's layout, with one score or several",
     .repeats = true},
    {"frequencies", OPTION_TABLE, "FILE", NULL,
     .help =
         "allele frequencies for what is not called: a plink2 .afreq, or the columns chromosome, "
         "position, ref, alt and frequency"},
    {"liftover", OPTION_TEXT, "CHAIN", NULL,
     .help = "a UCSC chain file from the scores' genome build to the genotypes'"},
    {"match-by", OPTION_CHOICE, "position|rsid", "position",
     .help = "how sites are found; rows with no position use their rsID either way"},
    {0}};

typedef struct collection {
    scoreset_builder *builder;
    const settings *chosen;
    buffer *notes;
    const char *build_owner; /* the file that first stated a build */
} collection;

typedef struct scoring_file {
    const char *name;
    buffer text;
    span rest; /* of the text */
    size_t line;
    metadata known;
    columns layout;
    stream *input; /* NULL once all is in `text` */
    cairs_table *owned;
    bool ends_within_line;
} scoring_file;

/* Reads metadata as far as the line of column names, and returns that; or nothing if there is none.
 */
static span find_column_line(scoring_file *file)
{
    file->rest = span_without_mark((span){file->text.bytes, file->text.size});
    for (size_t titles = 0; file->rest.size && titles < MOST_TITLE_LINES;) {
        span line = span_cut_line(&file->rest);
        file->line++;
        if (is_column_line(line))
            return line;
        if (span_starts_with(line, "#") || span_starts_with(line, "\"#"))
            metadata_read_line(&file->known, line);
        else
            titles++;
    }
    return (span){0};
}

static int read_as_table(scoring_file *file, cairs_error *error)
{
    buffer more = {0};
    int status;
    do {
        status = stream_read_lines(file->input, &more, BLOCK_SIZE, error);
        buffer_append(&file->text, more.bytes, more.size);
        if (file->text.size > LONGEST_LINE)
            status = FAIL(error, CAIRS_ERROR_LIMIT,
                          "%s: a scoring file over %zu MB must be tab-separated", file->name,
                          LONGEST_LINE >> 20);
    } while (status == CAIRS_OK && more.size);
    if (status == CAIRS_OK && file->text.failed)
        status = FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        status = table_read_text(&file->owned, file->name,
                                 (span){file->text.bytes, file->text.size}, error);
    buffer_release(&more);
    return status;
}

static span name_from_path(const char *path)
{
    span name = path_file_name(path);
    span stem = span_cut(&name, '.');
    return stem.size ? stem : span_of("score");
}

static int settle_build(collection *all, scoring_file *file, cairs_error *error)
{
    columns *layout = &file->layout;
    span stated = layout->is_harmonised ? file->known.harmonised_build : file->known.build;
    if (!layout->build && stated.size)
        layout->build = build_parse(stated);
    if (layout->by_rsid)
        layout->build = BUILD_UNKNOWN;
    genome_build build = layout->build;
    genome_build *common = &all->builder->set->builds[0];
    if (!build)
        return CAIRS_OK;
    if (*common && *common != build)
        return FAIL(error, CAIRS_ERROR_DATA, "%s is in %s, but %s is in %s: use files of one build",
                    file->name, build_name(build), all->build_owner, build_name(*common));
    *common = build;
    all->build_owner = file->name;
    return CAIRS_OK;
}

static int blame_line(const scoring_file *file, int status, cairs_error *error)
{
    char where[300];
    if (status == CAIRS_OK || status == CAIRS_ERROR_MEMORY)
        return status;
    if (file->layout.table && file->line > 1)
        error_prefix(error, "%s",
                     table_locate(file->layout.table, file->line - 2, where, sizeof where));
    else
        error_prefix(error, "%s, line %zu", file->name, file->line);
    return status;
}

/* The next block of text, which is read and inflated while the last is parsed. */
typedef struct lookahead {
    stream *input; /* NULL if there is no more */
    buffer text;
    int status;
    cairs_error error;
} lookahead;

static void read_ahead(void *context)
{
    lookahead *next = context;
    if (next->input)
        next->status = stream_read_lines(next->input, &next->text, BLOCK_SIZE, &next->error);
}

static int read_blocks(collection *all, scoring_file *file, lookahead *next, cairs_error *error)
{
    const job *work = &all->chosen->work;
    do {
        file->ends_within_line = file->rest.size && file->rest.bytes[file->rest.size - 1] != '\n';
        int status = rows_read(all->builder, &file->layout, file->rest, &file->line,
                               (errand){read_ahead, next}, work, error);
        TRY(blame_line(file, status, error));
        if (next->status != CAIRS_OK)
            return FAIL(error, next->status, "%s", next->error.message);
        TRY(job_report(work, "reading weights", NAN, error));
        buffer used = file->text;
        file->text = next->text;
        next->text = used;
        file->rest = (span){file->text.bytes, file->text.size};
    } while (file->rest.size);
    return CAIRS_OK;
}

static int read_rows(collection *all, scoring_file *file, cairs_error *error)
{
    lookahead next = {file->layout.table ? NULL : file->input};
    int status = read_blocks(all, file, &next, error);
    buffer_release(&next.text);
    return status;
}

static size_t count_rows(const scoreset *set, size_t first_site)
{
    size_t rows = 0;
    for (size_t index = first_site; index < set->site_count; index++) {
        size_t end = index + 1 < set->site_count ? set->first_terms[index + 1] : set->term_count;
        size_t at = set->first_terms[index];
        while (at < end && isnan(set->weights[at]))
            at++;
        rows += at < end;
    }
    return rows;
}

static bool names_ratios(span type)
{
    static const char *const NAMES[] = {"or", "hr", "rr", "or/hr", "oddsratio", "hazardratio"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (name_is(type, NAMES[i], NULL))
            return true;
    return false;
}

/* Files that say so often hold logarithms after all, which a negative weight shows. */
static bool has_negative_weight(const scoreset *set, size_t first_term)
{
    for (size_t at = first_term; at < set->term_count; at++)
        if (set->weights[at] < 0)
            return true;
    return false;
}

/* The metadata lies in the file's first block of text, so all that needs it happens here. */
static int read_scores(collection *all, scoring_file *file, span column_line, cairs_error *error)
{
    const metadata *known = &file->known;
    if (!column_line.size)
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: not a scoring file: it has no effect_allele column", file->name);
    span name = known->identifier.size ? known->identifier : name_from_path(file->name);
    bool by_rsid = setting_choice(all->chosen, "match-by") == 1;
    TRY(blame_line(
        file, columns_read(&file->layout, column_line, name, by_rsid, all->builder, error), error));
    TRY(settle_build(all, file, error));
    if (known->licence.size)
        buffer_printf(all->notes, "%s: licence: %.*s\n", file->name, (int)known->licence.size,
                      known->licence.bytes);
    uint64_t stated;
    bool has_count = known->row_count.size && number_parse_unsigned(known->row_count, &stated);
    bool claims_ratios = names_ratios(known->weight_type);

    size_t first_site = all->builder->set->site_count;
    size_t first_term = all->builder->set->term_count;
    TRY(read_rows(all, file, error));
    size_t rows = count_rows(all->builder->set, first_site);
    if (rows == 0)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the scoring file has no rows", file->name);
    if (has_count && stated > rows && file->ends_within_line)
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: truncated: it stops within row %zu of the %llu that its header counts",
                    file->name, rows, (unsigned long long)stated);
    if (claims_ratios && !has_negative_weight(all->builder->set, first_term))
        buffer_printf(
            all->notes,
            "%s: warning: the header says that the weights are ratios; they are summed as "
            "written, which is right only for their logarithms\n",
            file->name);
    if (file->layout.has_apoe)
        buffer_printf(all->notes, "%s: APOE e2 is counted as rs7412 T, and e4 as rs429358 C\n",
                      file->name);
    if (has_count && stated != rows)
        buffer_printf(all->notes,
                      "%s: warning: the header says %llu variants, but there are %zu rows\n",
                      file->name, (unsigned long long)stated, rows);
    return CAIRS_OK;
}

/* A table, or a file that is not plainly tab-separated, is rewritten as one that is. */
static int read_file(collection *all, scoring_file *file, const cairs_table *table,
                     buffer *rewritten, cairs_error *error)
{
    if (!table) {
        TRY(stream_open_path(&file->input, file->name, error));
        stream_limit_growth(file->input);
        TRY(stream_read_lines(file->input, &file->text, BLOCK_SIZE, error));
        span column_line = find_column_line(file);
        if (column_line.size)
            return read_scores(all, file, column_line, error);
        TRY(read_as_table(file, error));
        file->known = (metadata){0};
        find_column_line(file);
        table = file->owned;
    }
    TRY(table_append_tsv(rewritten, table, error));
    file->layout.table = table;
    file->line = 1;
    file->rest = (span){rewritten->bytes, rewritten->size};
    span column_line = span_cut_line(&file->rest);
    return read_scores(all, file,
                       column_line.size && is_column_line(column_line) ? column_line : (span){0},
                       error);
}

static int collect(collection *all, size_t index, cairs_error *error)
{
    const char *path = setting_text_at(all->chosen, "weights", index);
    scoring_file file = {.name = path ? path : "score"};
    buffer rewritten = {0};
    int status =
        read_file(all, &file, setting_table_at(all->chosen, "weights", index), &rewritten, error);
    buffer_release(&rewritten);
    buffer_release(&file.text);
    free(file.layout.weights);
    stream_close(file.input);
    cairs_table_free(file.owned);
    return status;
}

static int add_frequencies(collection *all, cairs_error *error)
{
    const cairs_table *table;
    cairs_table *owned;
    size_t applied;
    TRY(table_from_setting(&table, &owned, all->chosen, "frequencies",
                           setting_count(all->chosen, "frequencies") - 1, error));
    int status = frequencies_apply(all->builder->set, table, &applied, error);
    cairs_table_free(owned);
    if (status == CAIRS_OK && applied == 0)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the frequencies have none of the scores' sites: they need positions in the "
                    "genotypes' build, or rsIDs");
    buffer_printf(all->notes, "frequencies were found for %zu rows\n", applied);
    return status;
}

static int collect_all(collection *all, cairs_error *error)
{
    const settings *chosen = all->chosen;
    size_t count = setting_count(chosen, "weights");
    if (count == 0)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "no scoring file was given: set the weights option");
    all->builder->excludes_duplicates = true;
    for (size_t i = 0; i < count; i++)
        TRY(collect(all, i, error));
    if (setting_text(chosen, "liftover"))
        TRY(lift_sites(all->builder, setting_text(chosen, "liftover"), error));
    if (setting_text(chosen, "fasta"))
        TRY(left_align_sites(all->builder, setting_text(chosen, "fasta"), error));
    if (setting_count(chosen, "frequencies"))
        TRY(add_frequencies(all, error));
    return all->notes->failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

int weights_read(scoreset **out, const settings *chosen, buffer *notes, cairs_error *error)
{
    collection all = {.chosen = chosen, .notes = notes};
    *out = NULL;
    TRY(scoreset_begin(&all.builder, BUILD_UNKNOWN, BUILD_UNKNOWN, 1, error));
    int status = collect_all(&all, error);
    if (status == CAIRS_OK)
        return scoreset_finish(out, all.builder, &chosen->work, error);
    scoreset_abandon(all.builder);
    return status;
}
