/* The records of a BCF 2 file (VCF specification, section 6). */
#include "genotype/vcf.h"
#include "io/little_endian.h"

#include <math.h>

/* Where a record's fixed fields are. The first two are the sizes of what follows them. */
enum {
    AT_SITE_SIZE = 0,
    AT_SAMPLES_SIZE = 4,
    AT_CONTIG = 8,
    AT_POSITION = 12,
    AT_INFO_COUNT = 24,
    AT_ALLELE_COUNT = 26,
    AT_PEOPLE = 28,
    AT_FIELD_COUNT = 31,
    FIXED_SIZE = 32
};

enum { TYPE_NONE, TYPE_INT8, TYPE_INT16, TYPE_INT32, TYPE_FLOAT = 5, TYPE_TEXT = 7 };
enum { FLOAT_END_OF_VECTOR = 0x7f800002, INTEGER_MISSING = INT32_MIN, INTEGER_END };

static const uint8_t TYPE_SIZES[16] = {
    [TYPE_INT8] = 1, [TYPE_INT16] = 2, [TYPE_INT32] = 4, [TYPE_FLOAT] = 4, [TYPE_TEXT] = 1};

static bool is_integer_type(uint8_t type)
{
    return type >= TYPE_INT8 && type <= TYPE_INT32;
}

/* The markers of the narrow types become those of the widest. */
static int32_t integer_at(bcf_vector vector, size_t index)
{
    if (vector.type == TYPE_INT32)
        return (int32_t)little_32(vector.bytes + 4 * index);
    bool narrow = vector.type == TYPE_INT8;
    int32_t value = narrow ? (int32_t)(int8_t)vector.bytes[index]
                           : (int16_t)little_16(vector.bytes + 2 * index);
    int32_t above_least = value - (narrow ? INT8_MIN : INT16_MIN);
    return above_least < 2 ? INT32_MIN + above_least : value;
}

static inline bool take_values(span *rest, bcf_vector *vector, size_t repeats)
{
    uint64_t size = (uint64_t)vector->count * TYPE_SIZES[vector->type] * repeats;
    if (size > rest->size || (vector->count && !TYPE_SIZES[vector->type]))
        return false;
    vector->bytes = rest->bytes;
    *rest = span_skip(*rest, (size_t)size);
    return true;
}

static inline bool take_type(span *rest, bcf_vector *vector)
{
    if (rest->size == 0)
        return false;
    *vector = (bcf_vector){.count = (uint8_t)*rest->bytes >> 4, .type = *rest->bytes & 15};
    *rest = span_skip(*rest, 1);
    return true;
}

static inline bool take_number(span *rest, uint32_t *number)
{
    bcf_vector vector;
    if (!take_type(rest, &vector) || vector.count != 1 || !is_integer_type(vector.type) ||
        !take_values(rest, &vector, 1))
        return false;
    *number = (uint32_t)integer_at(vector, 0);
    return *number <= INT32_MAX;
}

/* A type and a length, followed by that many values `repeats` times. */
static inline bool take_vector(span *rest, bcf_vector *vector, size_t repeats)
{
    return take_type(rest, vector) && (vector->count < 15 || take_number(rest, &vector->count)) &&
           take_values(rest, vector, repeats);
}

static inline bool take_text(span *rest, span *text)
{
    bcf_vector vector;
    if (!take_vector(rest, &vector, 1) || (vector.count && vector.type != TYPE_TEXT))
        return false;
    *text = (span){vector.bytes, vector.count};
    while (text->size && text->bytes[text->size - 1] == '\0')
        text->size--;
    return true;
}

static uint8_t meaning_of(const vcf_dictionary *dictionary, uint32_t number)
{
    return number < dictionary->count ? dictionary->meanings[number] : UNDEFINED_IN_HEADER;
}

static int fail_corrupt(const char *part, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "corrupt: its %s cannot be read", part);
}

/* 0 if the sizes are impossible. */
static size_t record_size(const char *record)
{
    uint64_t site = little_32(record + AT_SITE_SIZE);
    uint64_t size = AT_CONTIG + site + little_32(record + AT_SAMPLES_SIZE);
    return site < FIXED_SIZE - AT_CONTIG || size > LONGEST_LINE ? 0 : (size_t)size;
}

/* Cuts before the last locus, which may go on. */
static size_t cut_records(void *scanning, span bytes)
{
    const vcf_reader *file = *(const vcf_reader **)scanning;
    size_t locus_start = 0;
    uint64_t last = 0;
    for (size_t at = 0, size; at + FIXED_SIZE <= bytes.size; at += size) {
        const char *record = bytes.bytes + at;
        if ((size = record_size(record)) == 0)
            return bytes.size;
        uint8_t chromosome = meaning_of(&file->contigs, little_32(record + AT_CONTIG));
        uint32_t position = little_32(record + AT_POSITION) + 1;
        if (place_of(chromosome, position) != last || !chromosome || !position)
            locus_start = at;
        last = place_of(chromosome, position);
    }
    return locus_start;
}

static span site_of(const char *record)
{
    return (span){record + FIXED_SIZE, AT_CONTIG + little_32(record + AT_SITE_SIZE) - FIXED_SIZE};
}

static int outline_record(const vcf_reader *file, span rest, vcf_outline *out, cairs_error *error)
{
    size_t size = rest.size < FIXED_SIZE ? FIXED_SIZE : record_size(rest.bytes);
    if (size == 0)
        return fail_corrupt("size", error);
    if (size > rest.size)
        return FAIL(error, CAIRS_ERROR_FORMAT, "truncated: the last record is cut short");
    size_t people = little_32(rest.bytes + AT_PEOPLE) & 0xffffff;
    if (people != file->common.people.count)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the record has %zu samples, but the header has %zu",
                    people, file->common.people.count);
    uint8_t chromosome = meaning_of(&file->contigs, little_32(rest.bytes + AT_CONTIG));
    if (chromosome == UNDEFINED_IN_HEADER)
        return FAIL(error, CAIRS_ERROR_FORMAT, "its contig is not in the header");
    uint32_t position = little_32(rest.bytes + AT_POSITION) + 1;
    if (position > INT32_MAX)
        return fail_corrupt("position", error);
    span site = site_of(rest.bytes);
    span identifier, reference, alternate = {0};
    if (!take_text(&site, &identifier) || !take_text(&site, &reference) ||
        (little_16(rest.bytes + AT_ALLELE_COUNT) > 1 && !take_text(&site, &alternate)))
        return fail_corrupt("alleles", error);
    *out = (vcf_outline){.bytes = rest.bytes,
                         .size = (uint32_t)size,
                         .position = position,
                         .last = position + (uint32_t)reference.size - 1,
                         .chromosome = chromosome,
                         .needs_parsing = !reference.size || !alternate.size ||
                                          *alternate.bytes == '<' || *alternate.bytes == '.'};
    return CAIRS_OK;
}

static int outline_records(vcf_worker *worker, span *rest, vcf_outline *outlines, size_t room,
                           size_t *count, cairs_error *error)
{
    for (*count = 0; *count < room && rest->size; ++*count) {
        TRY(outline_record(worker->file, *rest, &outlines[*count], error));
        *rest = span_skip(*rest, outlines[*count].size);
    }
    return CAIRS_OK;
}

static bool read_filters(const vcf_reader *file, span *site, variant *out, vcf_record *record)
{
    bcf_vector filters;
    if (!take_vector(site, &filters, 1) || (filters.count && !is_integer_type(filters.type)))
        return false;
    if (filters.count == 0 || integer_at(filters, 0) == INTEGER_MISSING)
        return true;
    for (size_t i = 0; i < filters.count; i++) {
        uint8_t meaning = meaning_of(&file->keys, (uint32_t)integer_at(filters, i));
        record->is_rejected_candidate = filters.count == 1 && meaning == KEY_REFERENCE_CALL;
        if (meaning != KEY_PASS && meaning != KEY_REFERENCE_CALL)
            out->flags |= VARIANT_FILTERED;
    }
    return true;
}

static bool read_info(const vcf_reader *file, span site, size_t count, variant *out)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t key;
        bcf_vector value;
        if (!take_number(&site, &key) || !take_vector(&site, &value, 1))
            return false;
        uint8_t meaning = meaning_of(&file->keys, key);
        if (meaning == KEY_END && value.count && is_integer_type(value.type) &&
            integer_at(value, 0) > 0)
            out->last = (uint32_t)integer_at(value, 0);
        if (meaning == KEY_QUALITY && value.type == TYPE_FLOAT)
            for (size_t j = 0; j < value.count; j++)
                out->quality = vcf_lower_quality(out->quality, little_float(value.bytes + 4 * j));
    }
    return true;
}

static int parse_site(vcf_worker *worker, const vcf_outline *outline, variant *out,
                      vcf_record *record, cairs_error *error)
{
    const scan *request = worker->request;
    span site = site_of(outline->bytes);
    record->samples = (span){site.bytes + site.size, little_32(outline->bytes + AT_SAMPLES_SIZE)};
    record->field_count = (uint8_t)outline->bytes[AT_FIELD_COUNT];
    span text;
    if (take_text(&site, &text) && (request->asked->by_rsid || request->asked->everything))
        out->rsid = vcf_first_rsid(text);
    for (size_t i = 0; i < little_16(outline->bytes + AT_ALLELE_COUNT); i++) {
        if (!take_text(&site, &text))
            return fail_corrupt("alleles", error);
        if (!vcf_add_allele(worker, i && !text.size ? span_of(".") : text))
            return FAIL_MEMORY(error);
    }
    if (!read_filters(worker->file, &site, out, record))
        return fail_corrupt("FILTER", error);
    if ((outline->needs_parsing || request->needs_quality) &&
        !read_info(worker->file, site, little_16(outline->bytes + AT_INFO_COUNT), out))
        return fail_corrupt("INFO", error);
    return CAIRS_OK;
}

static int lay_out_fields(vcf_worker *worker, const vcf_record *record, cairs_error *error)
{
    vcf_layout *layout = &worker->layout;
    span rest = record->samples;
    layout->fields = 0;
    for (size_t i = 0; i < record->field_count; i++) {
        uint32_t key;
        bcf_vector vector;
        if (!take_number(&rest, &key) ||
            !take_vector(&rest, &vector, worker->file->common.people.count))
            return fail_corrupt("FORMAT fields", error);
        uint8_t field = meaning_of(&worker->file->keys, key);
        if (field >= FIELD_COUNT || vector.count == 0)
            continue;
        if (field == FIELD_GT ? !is_integer_type(vector.type)
                              : (field == FIELD_FT) != (vector.type == TYPE_TEXT))
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s has the wrong Type in the header",
                        VCF_FIELD_NAMES[field]);
        layout->fields |= 1u << field;
        layout->vectors[field] = vector;
    }
    return CAIRS_OK;
}

static bool person_passes(bcf_vector filters, size_t person)
{
    span padded = {filters.bytes + person * filters.count, filters.count};
    return filter_passes(span_cut(&padded, '\0'));
}

/* Returns how many values the person has. BCF 2.1 pads a short GT with missing values. */
static size_t read_values(bcf_vector vector, size_t person, bool is_genotype, float *values)
{
    size_t count = 0;
    for (size_t at = person * vector.count; count < vector.count; count++, at++) {
        float value;
        if (vector.type == TYPE_FLOAT) {
            if (little_32(vector.bytes + 4 * at) == FLOAT_END_OF_VECTOR)
                break;
            value = little_float(vector.bytes + 4 * at);
        } else {
            int32_t whole = integer_at(vector, at);
            if (whole == INTEGER_END || (is_genotype && whole == INTEGER_MISSING))
                break;
            int32_t allele = whole < 0 ? -1 : whole / 2 - 1;
            value = is_genotype ? (whole == 0 || whole == 1 ? NAN : (float)allele)
                                : (whole == INTEGER_MISSING ? NAN : (float)whole);
        }
        if (count < MOST_CALL_VALUES)
            values[count] = value;
    }
    return count;
}

static int read_person(vcf_worker *worker, const vcf_record *record, size_t person, unsigned fields,
                       cairs_error *error)
{
    (void)record;
    (void)error;
    call_values *call = &worker->call;
    call->present = fields;
    for (; fields; fields &= fields - 1) {
        vcf_field field = (vcf_field)__builtin_ctz(fields);
        bcf_vector vector = worker->layout.vectors[field];
        if (field == FIELD_FT) {
            call->counts[field] = 1;
            call->values[field][0] = person_passes(vector, person) ? 0 : 1;
        } else {
            call->counts[field] =
                read_values(vector, person, field == FIELD_GT, call->values[field]);
        }
    }
    return CAIRS_OK;
}

static void run_gate(bcf_vector vector, float least, size_t people, uint32_t *dosages)
{
    for (size_t person = 0; person < people; person++) {
        size_t at = person * vector.count;
        bool passes = vector.type == TYPE_TEXT    ? person_passes(vector, person)
                      : vector.type == TYPE_FLOAT ? little_float(vector.bytes + 4 * at) >= least
                                                  : (float)integer_at(vector, at) >= least;
        dosages[person] = passes ? dosages[person] : DOSAGE_UNSURE;
    }
}

static bool run_kernels(vcf_worker *worker, const vcf_record *record, const call_task *task,
                        vcf_field from)
{
    (void)record;
    const bcf_vector *vectors = worker->layout.vectors;
    size_t people = worker->file->common.people.count;
    uint32_t *dosages = task->out->dosages;
    const char *pairs = has_field(task->fields, FIELD_GT) ? vectors[FIELD_GT].bytes : NULL;
    if (pairs && (vectors[FIELD_GT].type != TYPE_INT8 || vectors[FIELD_GT].count != 2))
        return false;
    if (from == FIELD_GT)
        worker->kernels->binary_calls(pairs, people, vcf_counted_allele(task, 62), dosages);
    else if (vectors[from].type != TYPE_FLOAT || vectors[from].count != (from == FIELD_GP ? 3 : 1))
        return false;
    else if (from == FIELD_GP)
        worker->kernels->binary_probabilities(vectors[FIELD_GP].bytes, people, task->allele == 0,
                                              dosages);
    else
        worker->kernels->binary_dosages(pairs, vectors[FIELD_DS].bytes, people, task->allele == 0,
                                        dosages);
    for (unsigned gates = vcf_gates(task, from); gates; gates &= gates - 1) {
        vcf_field field = (vcf_field)__builtin_ctz(gates);
        run_gate(vectors[field], call_field_floor(task->rules, field), people, dosages);
    }
    return true;
}

const vcf_encoding BCF_ENCODING = {"record",       cut_records, outline_records, parse_site,
                                   lay_out_fields, read_person, run_kernels};
