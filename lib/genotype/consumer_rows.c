/* The vendors differ in separators, quotes and comments, and spreadsheets change all three, but the
 * columns are always an ID, a chromosome, a position and the genotype in one column or two. */
#include "genotype/consumer.h"

enum { MOST_WORDS = 6, MOST_PROBES = 1 << 24, MOST_PREAMBLE_LINES = 1000 };

typedef struct row {
    span words[MOST_WORDS];
    size_t count;
} row;

typedef struct row_reader {
    feed *text;
    uint64_t line_number;
    span line;
    row current;
    size_t genotype_columns; /* 1 or 2, or 0 until a row or the column line shows */
    uint8_t last_chromosome;
} row_reader;

static void split_row(span line, row *out)
{
    static const bool SEPARATES[256] = {
        ['\t'] = true, [' '] = true, [','] = true, [';'] = true, ['"'] = true, ['\r'] = true};
    out->count = 0;
    for (size_t at = 0; at < line.size && out->count < MOST_WORDS; at++) {
        size_t start = at;
        while (at < line.size && !SEPARATES[(uint8_t)line.bytes[at]])
            at++;
        if (at > start)
            out->words[out->count++] = (span){line.bytes + start, at - start};
    }
}

/* Moves to the next line that has any word; `count` is 0 at the end. */
static int next_row(row_reader *self, cairs_error *error)
{
    do {
        TRY(feed_line(self->text, &self->line, error));
        self->line_number += self->line.bytes != NULL;
        split_row(self->line, &self->current);
    } while (self->line.bytes && self->current.count == 0);
    return CAIRS_OK;
}

static bool is_comment(const row *words)
{
    return words->words[0].bytes[0] == '#';
}

/* The number of genotype columns that a column line names, or 0 if it is not one. */
static size_t named_columns(const row *words)
{
    size_t first = span_is(words->words[0], "#");
    const span *titles = words->words + first;
    size_t count = words->count - first;
    if (count < 4 || !span_is_caseless(titles[1], "chromosome") ||
        !span_is_caseless(titles[2], "position"))
        return 0;
    if (count == 4)
        return span_is_caseless(titles[3], "genotype") || span_is_caseless(titles[3], "result");
    return span_is_caseless(titles[3], "allele1") && span_is_caseless(titles[4], "allele2") ? 2 : 0;
}

static bool lists_chromosome(const row *words)
{
    bool has_rsid = false, has_chromosome = false;
    for (size_t i = 0; i < words->count && !is_comment(words); i++) {
        has_rsid |= span_is_caseless(words->words[i], "rsid");
        has_chromosome |= span_is_caseless(words->words[i], "chromosome");
    }
    return has_rsid && has_chromosome;
}

static const char *named_vendor(span line)
{
    static const char *const VENDORS[] = {"23andMe", "AncestryDNA", "MyHeritage", "FamilyTreeDNA"};
    for (; line.size; line = span_skip(line, 1))
        for (size_t i = 0; i < COUNT_OF(VENDORS); i++) {
            size_t size = strlen(VENDORS[i]);
            if (size <= line.size && span_is_caseless((span){line.bytes, size}, VENDORS[i]))
                return VENDORS[i];
        }
    return NULL;
}

/* Reads the comments and the column line. FamilyTreeDNA's files have only the second. */
static int read_preamble(row_reader *self, const char **vendor, cairs_error *error)
{
    const char *name = self->text->input->name;
    span start;
    TRY(feed_peek_start(self->text, &start, error));
    if (span_starts_with(start, "##fileformat=VCF") || memchr(start.bytes, '\0', start.size))
        return CAIRS_OK;
    if (memchr(start.bytes, '\r', start.size) && !memchr(start.bytes, '\n', start.size))
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: the lines end with a carriage return alone; save the file with Unix or "
                    "Windows line endings",
                    name);
    while (self->line_number < MOST_PREAMBLE_LINES) {
        TRY(next_row(self, error));
        if (self->current.count == 0)
            break;
        if ((self->genotype_columns = named_columns(&self->current))) {
            *vendor = *vendor ? *vendor : "FamilyTreeDNA";
            return next_row(self, error);
        }
        if (lists_chromosome(&self->current))
            return FAIL(error, CAIRS_ERROR_FORMAT,
                        "%s, line %llu: consumer raw data should have just the columns rsid, "
                        "chromosome, position and genotype, in that order",
                        name, (unsigned long long)self->line_number);
        if (!is_comment(&self->current))
            break;
        *vendor = *vendor ? *vendor : named_vendor(self->line);
    }
    return CAIRS_OK;
}

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

/* Returns false if the words are not a genotype. `bases` is left with what the letters are. */
static bool read_genotype(const row *words, char bases[2])
{
    span first = words->words[3];
    span last = words->words[words->count - 1];
    /* A spreadsheet takes "--" for a formula. */
    if (span_is(first, "---") || span_is(first, "#NAME?")) {
        bases[0] = bases[1] = '-';
        return true;
    }
    bases[0] = to_upper(first.bytes[0]);
    bases[1] = to_upper(last.bytes[last.size - 1]);
    return (words->count == 4 ? first.size <= 2 : first.size == 1 && last.size == 1) &&
           is_one_of(bases[0], "ACGT-0IDN") && is_one_of(bases[1], "ACGT-0IDN");
}

/* Files that were converted from a VCF can also name contigs, such as chr6_cox_hap2 or GL000191.1.
 */
static bool is_unplaced(span word)
{
    return span_is(word, "0") || span_is(word, "--") || span_is(word, "#NAME?") ||
           (word.bytes[0] >= 'A' && word.size > 5 && chromosome_parse(word) == CHROMOSOME_OTHER);
}

static int add_probe(row_reader *self, probes *list, cairs_error *error)
{
    const row *words = &self->current;
    if (self->genotype_columns == 0)
        self->genotype_columns = words->count == 5 ? 2 : 1;
    if (words->count != 3 + self->genotype_columns)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the row %s: it should have %zu columns",
                    words->count < 3 + self->genotype_columns ? "is cut short" : "is too long",
                    3 + self->genotype_columns);
    probe found = {.rsid = rsid_parse(words->words[0]),
                   .chromosome = chromosome_parse(words->words[1])};
    uint32_t position;
    if (is_unplaced(words->words[1]) || span_is(words->words[2], "--"))
        return CAIRS_OK;
    if (found.chromosome == CHROMOSOME_OTHER)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the second column is not a chromosome");
    if (!position_parse(words->words[2], &position))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the position is not a whole number");
    char bases[2];
    if (!read_genotype(words, bases))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the genotype is not two letters or a no-call");
    self->last_chromosome = found.chromosome;
    if (position == 0 || is_one_of(bases[0], "ID") || is_one_of(bases[1], "ID"))
        return CAIRS_OK;

    bool is_half =
        words->count == 4 && words->words[3].size == 1 && found.chromosome < CHROMOSOME_X;
    if (is_one_of(bases[0], "ACGT") && is_one_of(bases[1], "ACGT") && !is_half) {
        found.bases[0] = bases[bases[0] > bases[1]];
        found.bases[1] = bases[bases[0] <= bases[1]];
    }
    found.position = position;
    if (list->count == MOST_PROBES)
        return FAIL(error, CAIRS_ERROR_LIMIT, "more than the limit of %d probes", MOST_PROBES);
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
        return FAIL_MEMORY(error);
    list->items[list->count++] = found;
    return CAIRS_OK;
}

/* Spreadsheets keep 65,536 or 1,048,576 rows, and people then delete the comments. */
static bool was_cut_by_spreadsheet(const row_reader *self)
{
    enum { DELETED_ROWS = 100, LAST_AUTOSOME = 22 };
    return self->last_chromosome < LAST_AUTOSOME &&
           ((1 << 16) - self->line_number <= DELETED_ROWS ||
            (1 << 20) - self->line_number <= DELETED_ROWS);
}

int probes_read(probes *list, feed *text, cairs_error *error)
{
    const char *name = text->input->name;
    const char *vendor = NULL;
    row_reader self = {.text = text};
    TRY(read_preamble(&self, &vendor, error));
    if (!vendor)
        return CAIRS_OK;
    list->vendor = list->vendor ? list->vendor : vendor;
    while (self.current.count) {
        size_t columns = named_columns(&self.current);
        self.genotype_columns = columns ? columns : self.genotype_columns;
        int status =
            columns || is_comment(&self.current) ? CAIRS_OK : add_probe(&self, list, error);
        if (status != CAIRS_OK) {
            error_prefix(error, "%s, line %llu", name, (unsigned long long)self.line_number);
            return status;
        }
        TRY(next_row(&self, error));
    }
    if (was_cut_by_spreadsheet(&self))
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: truncated: it stops in chromosome %s after %llu lines, as a file saved by "
                    "a spreadsheet does; use the original download",
                    name, chromosome_name(self.last_chromosome),
                    (unsigned long long)self.line_number);
    return CAIRS_OK;
}
