#include "score/rules.h"

#include "base/number.h"
#include "genotype/roster.h"
#include "io/table.h"
#include "score/sums.h"

const option SUMS_OPTIONS[] = {
    {"build", OPTION_TEXT, "NAME", NULL,
     .help = "the genotypes' genome build, GRCh37 or GRCh38; inferred if not given"},
    {"keep", OPTION_TABLE, "FILE", NULL,
     .help = "only these people: an identifier, or FID and IID, a line"},
    {"remove", OPTION_TABLE, "FILE", NULL, .help = "all but these people"},
    {"absent-is-reference", OPTION_FLAG, NULL, "false",
     .help = "a site with no record, on a chromosome that has some, is homozygous reference; for "
             "variant-only whole-genome VCFs, never for exomes or arrays"},
    {"fasta", OPTION_TEXT, "FILE", NULL,
     .help = "the indexed reference genome, for the reference allele of sites without a record"},
    {"ambiguous", OPTION_CHOICE, "evidence|forward|drop", "evidence",
     .help =
         "A/T and C/G SNPs: keep them if the other SNPs show that both files are on one strand, "
         "always, or never"},
    {"min-imputation-quality", OPTION_NUMBER, "R2", "0",
     "treat sites imputed worse than this as absent", .low = 0, .high = 1},
    {"fill", OPTION_CHOICE, "auto|frequencies", "auto",
     .help = "auto lets a missing call with no known frequency take the mean of 50 or more others"},
    {"male-x", OPTION_INTEGER, "N", "2",
     "copies that a male's allele on X counts as, outside the pseudoautosomal regions", .low = 1,
     .high = 2},
    {"sex", OPTION_TABLE, "FILE", NULL,
     .help = "sample_id and sex, for male-x 1 where the genotype files give no sex"},
    {"match-report", OPTION_FLAG, NULL, "false",
     .help = "give the outcome of every row of every score"},
    {"explain", OPTION_TEXT, "SAMPLE", NULL,
     .help = "give this person's contribution at every site"},
    {"save-piece", OPTION_TEXT, "FILE", NULL,
     .help = "save the partial sums, to be merged later, in place of a result"},
    {"piece", OPTION_TEXT, "K/N", "1/1",
     .help = "which piece this is, of those for the same people"},
    {"piece-share", OPTION_FLAG, NULL, "false",
     .help = "piece K/N takes only the Kth of N equal ranges of the sites, to divide one file"},
    {"batch", OPTION_TEXT, "J/M", "1/1",
     .help = "which batch of people this piece is for, when a cohort is also split by person"},
    {0}};

static int add_listed(person_list *list, span identifier, uint8_t sex, cairs_error *error)
{
    size_t count = list->people.count;
    size_t number = names_add(&list->people, identifier);
    if (number == count)
        buffer_append(&list->sexes, &sex, 1);
    if (number == NOT_FOUND || list->sexes.failed)
        return FAIL_MEMORY(error);
    if (list->sexes.bytes[number] != (char)sex)
        list->sexes.bytes[number] = SEX_UNKNOWN;
    return CAIRS_OK;
}

static int list_from_table(person_list *list, const cairs_table *table, bool with_sex,
                           cairs_error *error)
{
    size_t identifiers = table_find(table, "IID");
    size_t sexes = NOT_FOUND;
    if (identifiers == NOT_FOUND && cairs_table_column_count(table) == 1)
        identifiers = 0;
    if (identifiers == NOT_FOUND)
        TRY(table_require(table, "sample_id", &identifiers, error));
    if (with_sex)
        TRY(table_require(table, "sex", &sexes, error));
    for (size_t row = 0; row < cairs_table_row_count(table); row++) {
        char scratch[2][NUMBER_SIZE];
        span identifier = table_cell_text(table, identifiers, row, scratch[0]);
        span sex = with_sex ? table_cell_text(table, sexes, row, scratch[1]) : span_of("");
        if (identifier.size)
            TRY(add_listed(list, identifier, sex.size ? sex_code_parse(sex) : SEX_UNKNOWN, error));
    }
    return CAIRS_OK;
}

static span cut_word(span *rest)
{
    size_t size = 0;
    while (size < rest->size && !strchr(" \t,;", rest->bytes[size]))
        size++;
    span word = {rest->bytes, size};
    *rest = span_trim(span_skip(*rest, size + (size < rest->size)));
    bool quoted = size >= 2 && word.bytes[0] == '"' && word.bytes[size - 1] == '"';
    return quoted ? (span){word.bytes + 1, size - 2} : word;
}

static bool is_listed_as(const person_list *list, buffer *scratch, span family, span identifier)
{
    scratch->size = 0;
    buffer_append(scratch, family.bytes, family.size);
    buffer_append_text(scratch, "\t");
    buffer_append(scratch, identifier.bytes, identifier.size);
    return !scratch->failed &&
           names_find(&list->people, (span){scratch->bytes, scratch->size}) != NOT_FOUND;
}

bool person_is_listed(const person_list *list, buffer *scratch, span family, span identifier)
{
    return names_find(&list->people, identifier) != NOT_FOUND ||
           is_listed_as(list, scratch, family, identifier);
}

/* A line is an identifier, which may hold spaces, or FID and IID as PLINK has it. The pair is kept
 * in each form that a person can have: with their family, without one, and joined as for repeated
 * IIDs. */
static int list_from_lines(person_list *list, span text, cairs_error *error)
{
    buffer forms = {0};
    while (text.size) {
        span line = span_trim(span_cut_line(&text));
        span rest = line;
        span first = cut_word(&rest);
        span second = cut_word(&rest);
        span whole = second.size ? line : first;
        buffer_printf(&forms, "%.*s\n", (int)whole.size, whole.bytes);
        if (second.size)
            buffer_printf(&forms, "%.*s\t%.*s\n\t%.*s\n%.*s_%.*s\n", (int)first.size, first.bytes,
                          (int)second.size, second.bytes, (int)second.size, second.bytes,
                          (int)first.size, first.bytes, (int)second.size, second.bytes);
    }
    int status = forms.failed ? FAIL_MEMORY(error) : CAIRS_OK;
    for (span rest = {forms.bytes, forms.size}; rest.size && status == CAIRS_OK;)
        status = add_listed(list, span_cut(&rest, '\n'), SEX_UNKNOWN, error);
    buffer_release(&forms);
    return status;
}

/* A list of people has no header as a rule, so it is a table only if it starts with sample_id. */
static int list_from_file(person_list *list, const char *path, bool *is_table, cairs_error *error)
{
    stream *input;
    buffer text = {0};
    TRY(stream_open_path(&input, path, error));
    int status = stream_read_all(input, &text, LONGEST_LINE, error);
    if (status == CAIRS_OK && memchr(text.bytes, '\0', text.size))
        status = FAIL(error, CAIRS_ERROR_FORMAT, "%s: not UTF-8 text", path);
    if (status == CAIRS_OK) {
        span lines = span_without_mark((span){text.bytes, text.size});
        span rest = lines;
        rest = span_cut_line(&rest);
        *is_table = span_is_caseless(cut_word(&rest), "sample_id");
        status = *is_table ? CAIRS_OK : list_from_lines(list, lines, error);
    }
    buffer_release(&text);
    stream_close(input);
    return status;
}

static int read_list(person_list *list, const settings *chosen, const char *name,
                     cairs_error *error)
{
    size_t count = setting_count(chosen, name);
    if (count == 0)
        return CAIRS_OK;
    bool with_sex = strcmp(name, "sex") == 0;
    bool is_table = with_sex || setting_table_at(chosen, name, count - 1);
    list->given = true;
    if (!is_table)
        TRY(list_from_file(list, setting_text(chosen, name), &is_table, error));
    if (!is_table)
        return CAIRS_OK;
    const cairs_table *table;
    cairs_table *owned;
    TRY(table_from_setting(&table, &owned, chosen, name, count - 1, error));
    int status = list_from_table(list, table, with_sex, error);
    cairs_table_free(owned);
    return status;
}

static int read_ordinal(ordinal *out, const settings *chosen, const char *name, cairs_error *error)
{
    span rest = span_of(setting_text(chosen, name));
    uint64_t index;
    uint64_t count;
    if (!number_parse_unsigned(span_cut(&rest, '/'), &index) ||
        !number_parse_unsigned(rest, &count) || index < 1 || index > count || count > MOST_PIECES)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s takes a number and a total, as in 3/22",
                    name);
    *out = (ordinal){(uint32_t)index, (uint32_t)count};
    return CAIRS_OK;
}

int rules_read(rules *out, const settings *chosen, cairs_error *error)
{
    const char *build = setting_text(chosen, "build");
    *out = (rules){.chosen = chosen,
                   .build = build ? build_parse(span_of(build)) : BUILD_UNKNOWN,
                   .absent_is_reference = setting_flag(chosen, "absent-is-reference"),
                   .male_x_once = setting_number(chosen, "male-x") == 1,
                   .fills_with_mean = setting_choice(chosen, "fill") == 0,
                   .strand = (strand_rule)setting_choice(chosen, "ambiguous"),
                   .quality_floor = setting_number(chosen, "min-imputation-quality"),
                   .fasta = setting_text(chosen, "fasta"),
                   .explained = setting_text(chosen, "explain"),
                   .reports_matches = setting_flag(chosen, "match-report"),
                   .piece_path = setting_text(chosen, "save-piece"),
                   .piece_takes_share = setting_flag(chosen, "piece-share")};
    if (build && !out->build)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option build takes GRCh37 or GRCh38, not '%s'",
                    build);
    TRY(read_ordinal(&out->piece, chosen, "piece", error));
    TRY(read_ordinal(&out->batch, chosen, "batch", error));
    if (!out->piece_path && (out->piece.count > 1 || out->batch.count > 1))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "options piece and batch need save-piece");
    if (out->piece_path && !setting_count(chosen, "piece"))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "option save-piece needs piece K/N, so that a merge can tell what is missing");
    if (out->piece_path && (out->explained || out->reports_matches))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "a piece has no report of its own: ask the merge for the match report, or a "
                    "whole run for an explanation");
    TRY(read_list(&out->keep, chosen, "keep", error));
    TRY(read_list(&out->remove, chosen, "remove", error));
    return read_list(&out->sexes, chosen, "sex", error);
}

void rules_release(rules *asked)
{
    person_list *lists[] = {&asked->keep, &asked->remove, &asked->sexes};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        names_release(&lists[i]->people);
        buffer_release(&lists[i]->sexes);
    }
}
