#include "base/number.h"
#include "genotype/vcf_text.h"

#include <float.h>
#include <math.h>

/* Lines mostly repeat the FORMAT of the one before. */
int vcf_text_lay_out(vcf_worker *worker, const vcf_record *record, cairs_error *error)
{
    vcf_layout *layout = &worker->layout;
    span format = record->format;
    bool same = format.size == layout->format.size;
    for (size_t i = 0; same && i < format.size; i++)
        same = format.bytes[i] == layout->format.bytes[i];
    if (same)
        return CAIRS_OK;
    layout->fields = 0;
    layout->order_count = layout->format.size = 0;
    buffer_append(&layout->format, format.bytes, format.size);
    for (uint32_t index = 0; format.size; index++) {
        span key = span_cut(&format, ':');
        for (vcf_field field = 0; key.size && field < FIELD_COUNT; field++)
            if (key.bytes[0] == VCF_FIELD_NAMES[field][0] && span_is(key, VCF_FIELD_NAMES[field]) &&
                !has_field(layout->fields, field)) {
                layout->fields |= 1u << field;
                layout->indexes[field] = index;
                layout->order[layout->order_count++] = (uint8_t)field;
            }
    }
    return layout->format.failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

static sample_columns columns_of(vcf_worker *worker, const vcf_record *record)
{
    if (worker->columns_text != record->samples.bytes)
        worker->kernels->find_columns(record->samples, worker->starts);
    worker->columns_text = record->samples.bytes;
    return (sample_columns){record->samples.bytes, worker->starts,
                            worker->file->common.people.count};
}

static span column_of(vcf_worker *worker, const vcf_record *record, size_t person)
{
    if (worker->file->common.people.count == 1)
        return record->samples;
    if (worker->even_text == record->samples.bytes)
        return (span){record->samples.bytes + 4 * person, 3};
    sample_columns columns = columns_of(worker, record);
    return (span){columns.text + columns.starts[person],
                  columns.starts[person + 1] - columns.starts[person] - 1};
}

static bool joins(char letter)
{
    return letter == '/' || letter == '|';
}

/* Each of the next three returns where the field ends, or NULL if it is malformed. */
static const char *read_genotype(const char *at, const char *end, float *values, size_t *count)
{
    at += joins(*at); /* VCF 4.4 may give the first allele's phasing */
    for (*count = 0; at < end; at++) {
        const char *start = at;
        uint32_t allele = 0;
        for (; at < end && is_digit(*at) && allele < MOST_ALLELES; at++)
            allele = allele * 10 + (uint32_t)(*at - '0');
        if (at == start && *at++ != '.')
            return NULL;
        if (*count < MOST_CALL_VALUES)
            values[*count] = *start == '.' ? NAN : (float)allele;
        ++*count;
        if (at == end || !joins(*at))
            return at;
    }
    return NULL;
}

static const char *read_numbers(const char *at, const char *end, float *values, size_t *count)
{
    for (*count = 0;; at++) {
        span rest = {at, (size_t)(end - at)};
        double number = NAN;
        size_t size = number_scan(rest, '.', &number);
        if (size == 0) {
            while (size < rest.size && at[size] != ',' && at[size] != ':')
                size++;
            rest.size = size;
            if (size && !span_is(rest, ".") && !span_is_caseless(rest, "nan") &&
                !span_is_caseless(rest, "-nan"))
                return NULL;
        }
        if (*count < MOST_CALL_VALUES)
            values[*count] = fabs(number) > FLT_MAX ? FLT_MAX : (float)number;
        ++*count;
        at += size;
        if (at == end || *at != ',')
            return at;
    }
}

static const char *read_filter(const char *at, const char *end, float *values, size_t *count)
{
    span rest = {at, (size_t)(end - at)};
    span filter = span_cut(&rest, ':');
    *values = filter_passes(filter) ? 0 : 1;
    *count = 1;
    return at + filter.size;
}

int vcf_text_read_call(vcf_worker *worker, const vcf_record *record, size_t person, unsigned fields,
                       cairs_error *error)
{
    const vcf_layout *layout = &worker->layout;
    call_values *call = &worker->call;
    span column = column_of(worker, record, person);
    const char *at = column.bytes;
    const char *end = at + column.size;
    uint32_t index = 0;
    call->present = 0;
    for (size_t i = 0; i < layout->order_count; i++) {
        vcf_field field = layout->order[i];
        if (!has_field(fields, field))
            continue;
        for (; index < layout->indexes[field] && at < end; at++)
            index += *at == ':';
        if (at == end || *at == ':')
            continue;
        float *values = call->values[field];
        size_t *count = &call->counts[field];
        at = field == FIELD_GT   ? read_genotype(at, end, values, count)
             : field == FIELD_FT ? read_filter(at, end, values, count)
                                 : read_numbers(at, end, values, count);
        if (!at || (at < end && *at != ':'))
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s is not %s", VCF_FIELD_NAMES[field],
                        field == FIELD_GT ? "a genotype" : "a number");
        call->present |= 1u << field;
    }
    return CAIRS_OK;
}

bool vcf_text_run_kernels(vcf_worker *worker, const vcf_record *record, const call_task *task,
                          vcf_field from)
{
    const vcf_kernels *kernels = worker->kernels;
    const uint32_t *indexes = worker->layout.indexes;
    uint32_t *dosages = task->out->dosages;
    size_t people = worker->file->common.people.count;
    if (from != FIELD_GP && indexes[has_field(task->fields, FIELD_GT) ? FIELD_GT : FIELD_DS] != 0)
        return false;
    counted_allele counted = vcf_counted_allele(task, 10);
    if (task->fields == 1u << FIELD_GT && record->samples.size == 4 * people - 1 &&
        kernels->even_text_calls(record->samples.bytes, people, counted, dosages)) {
        worker->even_text = record->samples.bytes;
        return true;
    }
    sample_columns columns = columns_of(worker, record);
    if (from == FIELD_GT)
        kernels->text_calls(&columns, counted, dosages);
    else if (from == FIELD_GP)
        kernels->text_probabilities(&columns, indexes[FIELD_GP], task->allele == 0, dosages);
    else
        kernels->text_dosages(&columns, indexes[FIELD_DS], task->allele == 0, dosages);
    for (unsigned gates = vcf_gates(task, from); gates; gates &= gates - 1) {
        vcf_field field = (vcf_field)__builtin_ctz(gates);
        float least = field == FIELD_FT ? 0 : ceilf(call_field_floor(task->rules, field));
        kernels->text_gate(&columns, indexes[field], (uint32_t)least, dosages);
    }
    return true;
}
