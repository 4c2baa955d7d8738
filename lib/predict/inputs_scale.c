/* Columns on another scale. A value out of range withholds its own row, but where many are, those
 * in range cannot be trusted either: of smokers coded 0, 1 and 2, the 1s are the former ones. */
#include "predict/inputs.h"

enum { MOST_SAMPLED = 4096 };

typedef struct rival_scale {
    double low, high;     /* of the values that fit both scales, with another meaning in each */
    double highest;       /* of those that fit the rival alone */
    bool spares_negative; /* one value below 0 rules the rival out */
    size_t fewest;        /* such values that make a pattern, where one could be a slip */
    const char *advice;
} rival_scale;

static const rival_scale *rival_of(const input *field, input_id id)
{
    static const rival_scale CODES = {
        1, 1, 5, false, 2, "has codes besides 0 and 1, so 1 may not mean yes; write yes and no"};
    static const rival_scale PERCENTAGES = {
        0,
        0.9999,
        100,
        false,
        1,
        "has values of 1 or more, so it may hold percentages; say which with the option unit "
        "clinical_risk=% or clinical_risk=fraction"};
    static const rival_scale CENTILES = {
        1, 10, 100, false, 2, "has values above 10, so it may hold centiles; give deciles"};
    static const rival_scale PERCENTILES = {
        0,    8, 100,
        true, 2, "has values above 8, so it may hold percentiles; give SDs from the mean"};
    if (field->kind == KIND_FLAG || field->kind == KIND_SMOKING)
        return &CODES;
    if (id == IN_CLINICAL_RISK)
        return &PERCENTAGES;
    if (id == IN_SDI)
        return &CENTILES;
    return id == IN_PRS_Z ? &PERCENTILES : NULL;
}

/* The first row that fits the rival alone, if there are enough of them; else NOT_FOUND. */
static size_t find_rival(const input *field, const rival_scale *rival, const cairs_table *patients)
{
    input bare = {.low = -1e9, .high = 1e9, .present = true};
    bare.column = field->column;
    bare.numbers = field->numbers;
    size_t rows = cairs_table_row_count(patients);
    size_t doubtful = 0;
    size_t beyond = 0;
    size_t first = NOT_FOUND;
    for (size_t row = 0; row < rows; row += rows / MOST_SAMPLED + 1) {
        double value;
        input_parse(&bare, patients, row, &value);
        if (value < 0 && rival->spares_negative)
            return NOT_FOUND;
        doubtful += value >= rival->low && value <= rival->high;
        if (value > rival->high && value <= rival->highest && !beyond++)
            first = row;
    }
    return doubtful && beyond >= rival->fewest && beyond * 10 > doubtful ? first : NOT_FOUND;
}

int inputs_check_scales(const input inputs[INPUTS], const cairs_table *patients, cairs_error *error)
{
    for (input_id id = 0; id < INPUTS && cairs_table_row_count(patients) > 1; id++) {
        const input *field = &inputs[id];
        const rival_scale *rival = rival_of(field, id);
        if (!rival || !field->present || field->constant.bytes || field->stated ||
            field->need == NEED_ADVISORY)
            continue;
        size_t row = find_rival(field, rival, patients);
        if (row != NOT_FOUND)
            return FAIL(error, CAIRS_ERROR_DATA, "%s: the column '%.60s' %s",
                        table_locate(patients, row, (char[200]){0}, 200),
                        cairs_table_column_name(patients, field->column), rival->advice);
    }
    return CAIRS_OK;
}
