/* Opens a VCF or BCF file, reading as far as its list of people. */
#include "base/number.h"
#include "genotype/roster.h"
#include "genotype/vcf.h"
#include "io/little_endian.h"

#include <stdlib.h>

enum { MOST_DICTIONARY_ENTRIES = 1 << 22, LARGEST_BCF_HEADER = 1 << 28, BCF_PREFIX_SIZE = 9 };

uint8_t vcf_key_meaning(span key)
{
    if (span_is(key, "END"))
        return KEY_END;
    if (span_is(key, "R2") || span_is(key, "DR2") || span_is(key, "INFO"))
        return KEY_QUALITY;
    if (span_is(key, "RefCall"))
        return KEY_REFERENCE_CALL;
    return filter_is_harmless(key) ? KEY_PASS : KEY_OTHER;
}

/* The value of a key in "<ID=x,Description="a, b">", or nothing. */
static span attribute(span list, const char *key)
{
    bool quoted = false;
    size_t start = 1;
    for (size_t at = 1; at < list.size; at++) {
        char letter = list.bytes[at];
        quoted ^= letter == '"';
        at += quoted && letter == '\\';
        if (quoted || (letter != ',' && letter != '>'))
            continue;
        span value = {list.bytes + start, at - start};
        if (span_is(span_trim(span_cut(&value, '=')), key))
            return span_trim(value);
        start = at + 1;
    }
    return span_of("");
}

/* A name is numbered by its IDX, or else by its first appearance. */
static int define(vcf_dictionary *dictionary, span name, span stated, uint8_t meaning,
                  cairs_error *error)
{
    uint64_t number = names_add(&dictionary->seen, name);
    if (number == NOT_FOUND)
        return FAIL_MEMORY(error);
    if ((stated.size && !number_parse_unsigned(stated, &number)) ||
        number >= MOST_DICTIONARY_ENTRIES)
        return FAIL(error, CAIRS_ERROR_FORMAT, "IDX is not a number below %d",
                    MOST_DICTIONARY_ENTRIES);
    if (!ARRAY_RESERVE(dictionary->meanings, dictionary->capacity, (size_t)number + 1))
        return FAIL_MEMORY(error);
    while (dictionary->count <= number)
        dictionary->meanings[dictionary->count++] = UNDEFINED_IN_HEADER;
    dictionary->meanings[number] = meaning;
    return CAIRS_OK;
}

int vcf_note_contig(genome_build *build, span list, cairs_error *error)
{
    uint8_t chromosome = chromosome_parse(attribute(list, "ID"));
    uint64_t length;
    if (!chromosome || !number_parse_unsigned(attribute(list, "length"), &length))
        return CAIRS_OK;
    genome_build shown = build_from_length(chromosome, length);
    if (shown && *build && shown != *build)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the contigs have lengths from both %s and %s",
                    build_name(*build), build_name(shown));
    *build = shown ? shown : *build;
    return CAIRS_OK;
}

static int read_contig(vcf_reader *self, span list, cairs_error *error)
{
    TRY(vcf_note_contig(&self->common.build, list, error));
    if (self->is_text)
        return CAIRS_OK;
    span name = attribute(list, "ID");
    return define(&self->contigs, name, attribute(list, "IDX"), chromosome_parse(name), error);
}

static int read_key(vcf_reader *self, span list, bool is_format, cairs_error *error)
{
    span name = attribute(list, "ID");
    /* An array's GQ is a clustering score, on a scale of its own. */
    if (is_format && (span_is(name, "BAF") || span_is(name, "LRR") || span_is(name, "IGC")))
        self->rules.least_quality = 0;
    self->has_block_lengths |= is_format && span_is(name, "LEN");
    if (self->is_text)
        return CAIRS_OK;
    uint8_t meaning = vcf_key_meaning(name);
    for (size_t field = 0; field < FIELD_COUNT; field++)
        if (span_is(name, VCF_FIELD_NAMES[field]))
            meaning = (uint8_t)field;
    return define(&self->keys, name, attribute(list, "IDX"), meaning, error);
}

/* Takes the fixed columns off the #CHROM line. */
static int read_columns(span *line, cairs_error *error)
{
    static const char *const COLUMNS[] = {"#CHROM", "POS",    "ID",   "REF",   "ALT",
                                          "QUAL",   "FILTER", "INFO", "FORMAT"};

    for (size_t i = 0; i < COUNT_OF(COLUMNS) && (line->size || i + 1 < COUNT_OF(COLUMNS)); i++)
        if (!span_is(span_cut(line, '\t'), COLUMNS[i]))
            return FAIL(error, CAIRS_ERROR_FORMAT,
                        "column %zu should be %s, with tabs between them", i + 1, COLUMNS[i]);
    return CAIRS_OK;
}

static int read_people(vcf_reader *self, span line, cairs_error *error)
{
    const char *name = self->common.name;
    roster people = {0};
    int status = CAIRS_OK;
    while (line.size && status == CAIRS_OK)
        status = roster_add(&people, name, span_of(""), span_cut(&line, '\t'), SEX_UNKNOWN, error);
    if (status == CAIRS_OK)
        status = roster_give(&people, name, &self->common, error);
    roster_release(&people);
    return status;
}

static int read_meta(vcf_reader *self, span line, cairs_error *error)
{
    if (line.size && line.bytes[0] != '#')
        return FAIL(error, CAIRS_ERROR_FORMAT, "the #CHROM line should come before the records");
    span kind = span_cut(&line, '=');
    self->rules.from_plink2 |= span_is(kind, "##source") && span_starts_with(line, "PLINKv2");
    if (span_is(kind, "##contig"))
        return read_contig(self, line, error);
    if (span_is(kind, "##FORMAT") || span_is(kind, "##INFO") || span_is(kind, "##FILTER"))
        return read_key(self, line, span_is(kind, "##FORMAT"), error);
    return CAIRS_OK;
}

static int read_header_line(vcf_reader *self, span line, bool *done, cairs_error *error)
{
    const char *name = self->common.name;
    if (!line.bytes)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated: the header has no #CHROM line",
                    name);
    self->header_lines++;
    *done = span_starts_with(line, "#CHROM");
    int status = *done ? read_columns(&line, error) : read_meta(self, line, error);
    if (status != CAIRS_OK)
        error_prefix(error, "%s, line %llu", name, (unsigned long long)self->header_lines);
    return status == CAIRS_OK && *done ? read_people(self, line, error) : status;
}

static int read_text_header(vcf_reader *self, cairs_error *error)
{
    for (bool done = false; !done;) {
        span line;
        TRY(feed_line(self->contents, &line, error));
        TRY(read_header_line(self, line, &done, error));
    }
    return CAIRS_OK;
}

static int read_binary_header(vcf_reader *self, cairs_error *error)
{
    const char *name = self->common.name;
    span text;
    TRY(feed_peek(self->contents, BCF_PREFIX_SIZE, &text, error));
    size_t size = BCF_PREFIX_SIZE;
    if (text.size >= size) {
        if (text.bytes[3] != 2 || text.bytes[4] < 1 || text.bytes[4] > 2)
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s: only BCF 2.1 and 2.2 can be read", name);
        size += little_32(text.bytes + 5);
    }
    if (size > LARGEST_BCF_HEADER)
        return FAIL(error, CAIRS_ERROR_LIMIT, "%s: the header is larger than the limit of %d MB",
                    name, LARGEST_BCF_HEADER >> 20);
    TRY(feed_peek(self->contents, size, &text, error));
    if (text.size < size)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated: the header stops early", name);
    feed_skip(self->contents, size);
    text = span_skip((span){text.bytes, size}, BCF_PREFIX_SIZE);
    text = span_cut(&text, '\0');
    TRY(define(&self->keys, span_of("PASS"), span_of(""), KEY_PASS, error));
    for (bool done = false; !done;)
        TRY(read_header_line(self, text.size ? span_cut_line(&text) : (span){0}, &done, error));
    return CAIRS_OK;
}

static void release_dictionary(vcf_dictionary *dictionary)
{
    free(dictionary->meanings);
    names_release(&dictionary->seen);
}

static void release(reader *common)
{
    vcf_reader *self = (vcf_reader *)common;
    feed_close(self->contents);
    release_dictionary(&self->contigs);
    release_dictionary(&self->keys);
}

static int open_encoding(reader **out, feed *contents, bool is_text, const settings *chosen,
                         cairs_error *error)
{
    vcf_reader *self = reader_new(sizeof *self, is_text ? "VCF" : "BCF", contents->input);
    if (!self)
        return FAIL_MEMORY(error);
    self->common.scan = vcf_scan;
    self->common.release = release;
    self->contents = contents;
    self->is_text = is_text;
    int forced = setting_choice(chosen, "genotype-field");
    self->rules.sources = forced > 0 ? 1u << (forced - 1) : FIELDS_GENOTYPE;
    self->rules.least_quality = (float)setting_number(chosen, "min-call-quality");
    int status = is_text ? read_text_header(self, error) : read_binary_header(self, error);
    if (status == CAIRS_OK) {
        *out = &self->common;
        return CAIRS_OK;
    }
    self->contents = NULL;
    reader_discard(&self->common);
    return status;
}

int vcf_open(reader **out, feed *contents, const settings *chosen, cairs_error *error)
{
    return open_encoding(out, contents, true, chosen, error);
}

int bcf_open(reader **out, feed *contents, const settings *chosen, cairs_error *error)
{
    return open_encoding(out, contents, false, chosen, error);
}
