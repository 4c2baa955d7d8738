#include "genotype/vcf_calls.h"

#include <math.h>

const char *const VCF_FIELD_NAMES[FIELD_COUNT] = {"DS",  "HDS",    "GP", "GT",  "GQ", "RGQ",
                                                  "GQX", "MIN_DP", "DP", "LEN", "FT"};

/* What one field says: the dosage and the chance of two copies, or DOSAGE_MISSING for either. */
typedef struct estimate {
    uint32_t dosage, two_copies;
} estimate;

static const estimate NO_ESTIMATE = {DOSAGE_MISSING, DOSAGE_MISSING};

unsigned call_fields_needed(const call_rules *rules, const variant *record, unsigned fields)
{
    if (rules->least_quality == 0 || !has_field(rules->sources & fields, FIELD_GT))
        fields &= ~(unsigned)(FIELDS_QUALITY | FIELDS_DEPTH);
    /* A variant's call that has a quality is judged by that, since it may have been imputed. */
    if (!(record->flags & VARIANT_BLOCK) && record->allele_count > 1 && fields & FIELDS_QUALITY)
        fields &= ~(1u << FIELD_DP);
    if (!(record->flags & VARIANT_BLOCK))
        fields &= ~(1u << FIELD_LEN);
    /* Imputed fields that may not be used still excuse a call from the floor. */
    if (!(fields & (FIELDS_QUALITY | FIELDS_DEPTH)))
        fields &= rules->sources | ~(unsigned)FIELDS_IMPUTED;
    return fields;
}

float call_field_floor(const call_rules *rules, vcf_field field)
{
    return has_field(FIELDS_DEPTH, field) ? 1 : rules->least_quality;
}

bool filter_is_harmless(span name)
{
    return span_is(name, "PASS") || span_is(name, ".") || span_is(name, "RefCall") ||
           span_is(name, "GENOTYPED") || span_is(name, "GENOTYPED_ONLY");
}

bool filter_passes(span filters)
{
    if (span_is(filters, "PASS") || span_is(filters, "."))
        return true;
    while (filters.size)
        if (!filter_is_harmless(span_cut(&filters, ';')))
            return false;
    return true;
}

/* The length of a list without the missing values that pad it, or 0 if it cannot be used. */
static size_t list_length(const call_values *call, vcf_field field)
{
    size_t count = has_field(call->present, field) ? call->counts[field] : 0;
    if (count > MOST_CALL_VALUES)
        return 0;
    while (count && isnan(call->values[field][count - 1]))
        count--;
    for (size_t i = 0; i < count; i++)
        if (isnan(call->values[field][i]))
            return 0;
    return count;
}

static uint32_t clamped_dosage(float copies)
{
    return dosage_of_copies(copies < 0 ? 0 : copies > 2 ? 2 : copies);
}

/* Most programs write a lone '.' for a missing diploid call too. plink2 keeps it for a haploid one,
 * and puts it beside a dosage that is far from whole. */
static size_t ploidy_of(const call_task *task, const call_values *call)
{
    size_t count = has_field(call->present, FIELD_GT) ? call->counts[FIELD_GT] : 0;
    if (count > 1 || (count == 1 && !isnan(call->values[FIELD_GT][0])))
        return count;
    bool haploid =
        list_length(call, FIELD_HDS) == 1 ||
        list_length(call, FIELD_GP) == task->record->allele_count ||
        (count == 1 && task->rules->from_plink2 && task->record->chromosome >= CHROMOSOME_X);
    return haploid ? 1 : 2;
}

static int from_dosages(const call_task *task, const call_values *call, estimate *found,
                        cairs_error *error)
{
    size_t count = list_length(call, FIELD_DS);
    if (count == 0 || count != task->record->allele_count - 1)
        return CAIRS_OK;
    const float *values = call->values[FIELD_DS];
    size_t ploidy = ploidy_of(task, call);
    float scale = 2.0f / (float)ploidy;
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] < -CALL_ROUNDING || values[i] > (float)ploidy + CALL_ROUNDING)
            return FAIL(error, CAIRS_ERROR_FORMAT, "DS is not between 0 and the call's ploidy, %zu",
                        ploidy);
        total += clamped_dosage(values[i] * scale);
    }
    found->dosage = task->allele         ? clamped_dosage(values[task->allele - 1] * scale)
                    : total < TWO_COPIES ? TWO_COPIES - total
                                         : 0;
    return CAIRS_OK;
}

static int from_haplotypes(const call_task *task, const call_values *call, estimate *found,
                           cairs_error *error)
{
    size_t count = list_length(call, FIELD_HDS);
    if (count == 0 || count > 2 || task->record->allele_count != 2)
        return CAIRS_OK;
    float first = call->values[FIELD_HDS][0];
    float second = call->values[FIELD_HDS][count - 1];
    if (first < -CALL_ROUNDING || second < -CALL_ROUNDING || first > 1 + CALL_ROUNDING ||
        second > 1 + CALL_ROUNDING)
        return FAIL(error, CAIRS_ERROR_FORMAT, "HDS is not between 0 and 1");
    found->dosage = clamped_dosage(first + second);
    if (task->allele == 0) {
        found->dosage = TWO_COPIES - found->dosage;
        first = 1 - first;
        second = 1 - second;
    }
    found->two_copies = clamped_dosage(count == 1 ? first : first * second);
    return CAIRS_OK;
}

/* Phred-scaled values add up to 6 or more, so they are never taken for probabilities. */
static estimate from_probabilities(const call_task *task, const call_values *call)
{
    size_t count = list_length(call, FIELD_GP);
    size_t alleles = task->record->allele_count;
    bool haploid = count == alleles;
    if (alleles < 2 || (!haploid && count != alleles * (alleles + 1) / 2))
        return NO_ESTIMATE;
    const float *value = call->values[FIELD_GP];
    float total = 0, own = 0, alternate = 0, both = 0;
    for (size_t high = 0; high < alleles; high++)
        for (size_t low = haploid ? high : 0; low <= high; low++, value++) {
            if (*value < 0)
                return NO_ESTIMATE;
            total += *value;
            own += *value * (float)((low == task->allele) + (high == task->allele));
            alternate += *value * (float)((low != 0) + (high != 0));
            if (low == task->allele && high == task->allele)
                both = *value;
        }
    if (fabsf(total - 1) > CALL_ROUNDING)
        return NO_ESTIMATE;
    return (estimate){task->allele ? clamped_dosage(own) : TWO_COPIES - clamped_dosage(alternate),
                      clamped_dosage(both)};
}

static bool is_below_floor(const call_task *task, const call_values *call)
{
    for (unsigned left = call->present & (FIELDS_QUALITY | FIELDS_DEPTH); left; left &= left - 1) {
        vcf_field field = (vcf_field)__builtin_ctz(left);
        if (call->counts[field] && call->values[field][0] < call_field_floor(task->rules, field))
            return true;
    }
    return false;
}

static int from_hard_call(const call_task *task, const call_values *call, bool imputed,
                          uint32_t *dosage, cairs_error *error)
{
    const variant *record = task->record;
    size_t ploidy = has_field(call->present, FIELD_GT) ? call->counts[FIELD_GT] : 0;
    size_t copies = 0, unknown = 0;
    bool symbolic = false;
    if (ploidy > MOST_CALL_VALUES)
        return FAIL(error, CAIRS_ERROR_LIMIT, "GT has more than %d alleles", MOST_CALL_VALUES);
    for (size_t i = 0; i < ploidy; i++) {
        float value = call->values[FIELD_GT][i];
        if (isnan(value)) {
            unknown++;
        } else if (value == 1 && record->allele_count == 1) {
            symbolic = true; /* the unknown allele that ALT '.' stands for */
        } else if (value < 0 || value >= (float)record->allele_count) {
            return FAIL(error, CAIRS_ERROR_FORMAT, "GT names an allele that the record lacks");
        } else {
            copies += (uint32_t)value == task->allele;
            symbolic |= record->alleles[(uint32_t)value].bytes[0] == '<';
        }
    }
    if (unknown == ploidy || symbolic)
        return CAIRS_OK;
    if (unknown) {
        task->facts->half_calls++;
    } else if (!imputed && is_below_floor(task, call)) {
        task->facts->low_quality_calls++;
    } else {
        task->facts->from_hard_calls++;
        *dosage = (uint32_t)(ploidy == 2 ? copies * DOSAGE_ONE
                                         : (copies * TWO_COPIES + ploidy / 2) / ploidy);
    }
    return CAIRS_OK;
}

/* Takes the dosage from the first field that has one and may be used. Two copies come from GP
 * before HDS, which can only assume that the haplotypes are independent. */
static int from_imputed(const call_task *task, const call_values *call, estimate *chosen,
                        bool *imputed, cairs_error *error)
{
    estimate found[] = {NO_ESTIMATE, NO_ESTIMATE, from_probabilities(task, call)};
    TRY(from_dosages(task, call, &found[FIELD_DS], error));
    TRY(from_haplotypes(task, call, &found[FIELD_HDS], error));
    for (vcf_field field = FIELD_DS; field <= FIELD_GP; field++) {
        *imputed |= found[field].dosage != DOSAGE_MISSING;
        if (found[field].dosage == DOSAGE_MISSING || !has_field(task->rules->sources, field))
            continue;
        chosen->two_copies = found[field].two_copies;
        if (chosen->dosage != DOSAGE_MISSING)
            continue;
        chosen->dosage = found[field].dosage;
        ++*(field == FIELD_GP ? &task->facts->from_probabilities : &task->facts->from_dosages);
    }
    return CAIRS_OK;
}

static bool first_is_below(const call_values *call, vcf_field field, float limit)
{
    return has_field(call->present, field) && call->counts[field] && call->values[field][0] < limit;
}

int call_decide(const call_task *task, const call_values *call, size_t person, cairs_error *error)
{
    const variant *record = task->record;
    estimate chosen = NO_ESTIMATE;
    bool imputed = false;
    if (has_field(call->present, FIELD_FT) && !first_is_below(call, FIELD_FT, 1)) {
        task->facts->low_quality_calls++;
    } else if (!first_is_below(call, FIELD_LEN, (float)(record->last - record->position + 1))) {
        if (call->present & FIELDS_IMPUTED)
            TRY(from_imputed(task, call, &chosen, &imputed, error));
        if (chosen.dosage == DOSAGE_MISSING && has_field(task->rules->sources, FIELD_GT))
            TRY(from_hard_call(task, call, imputed, &chosen.dosage, error));
    }
    task->out->dosages[person] = chosen.dosage;
    if (task->out->has_two_copies) {
        /* Whatever is known, the chance lies between these. The least is exact for a hard call. */
        uint32_t most = chosen.dosage == DOSAGE_MISSING ? 0 : chosen.dosage / 2;
        uint32_t least = most >= DOSAGE_ONE / 2 ? chosen.dosage - DOSAGE_ONE : 0;
        uint32_t chance = chosen.two_copies == DOSAGE_MISSING ? least : chosen.two_copies;
        task->out->two_copies[person] = chance > most ? most : chance < least ? least : chance;
    }
    return CAIRS_OK;
}
