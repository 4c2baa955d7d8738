#include "predict/inputs.h"

#include "base/number.h"

#include <stdlib.h>

static const unit YEARS[] = {{"years", "years|year|yrs|yr|y|a", 1, 0}, {0}};
static const unit CHOLESTEROL[] = {
    {"mg/dL", "mgdl", 1, 0}, {"mmol/L", "mmoll", CHOLESTEROL_MMOL, 0}, {"g/L", "gl", 0.01, 0}, {0}};
static const unit PRESSURE[] = {{"mmHg", "mmhg", 1, 0}, {"kPa", "kpa", 0.133322, 0}, {0}};
static const unit BODY_MASS[] = {{"kg/m2", "kgm2", 1, 0}, {0}};
static const unit FILTRATION[] = {{"mL/min/1.73m2", "mlmin173m2|mlmin173|mlmin", 1, 0}, {0}};
static const unit CREATININE[] = {
    {"mg/dL", "mgdl", 1, 0}, {"umol/L", "umoll", 88.4, 0}, {"mmol/L", "mmoll", 0.0884, 0}, {0}};
/* A millimole of creatinine is 0.11312 g. */
static const unit ALBUMIN_RATIO[] = {{"mg/g", "mgg|mggcreat|mggcreatinine|ugmg", 1, 0},
                                     {"mg/mmol", "mgmmol|mgmmolcreat|mgmmolcreatinine", 0.11312, 0},
                                     {0}};
/* The master equation between the NGSP and IFCC scales. */
static const unit HBA1C[] = {
    {"%", "percent|pct", 1, 0}, {"mmol/mol", "mmolmol", 1 / 0.09148, 2.152}, {0}};
static const unit SHARE[] = {{"fraction", "fraction", 1, 0}, {"%", "percent|pct", 100, 0}, {0}};

/* The ranges are those that the PCE and PREVENT share; age is the plan's to set. */
static const input STANDARD[IN_FRACTIONS] = {
    [IN_SAMPLE_ID] = {"sample_id", KIND_TEXT, NULL, "patientid|iid|id"},
    [IN_AGE] = {"age", KIND_NUMBER, YEARS, NULL, 0, MOST_AGES, .whole_years = true},
    [IN_SEX] = {"sex", KIND_SEX},
    [IN_RACE] = {"race", KIND_RACE},
    [IN_TOTAL_CHOLESTEROL] = {"total_cholesterol", KIND_NUMBER, CHOLESTEROL, "tc", 130, 320},
    [IN_HDL_CHOLESTEROL] = {"hdl_cholesterol", KIND_NUMBER, CHOLESTEROL, "hdl|hdlc", 20, 100},
    [IN_SYSTOLIC_BP] = {"systolic_bp", KIND_NUMBER, PRESSURE, "sbp", 90, 200},
    [IN_BP_TREATED] = {"bp_treated", KIND_FLAG, NULL, "bptx"},
    [IN_SMOKER] = {"smoker", KIND_SMOKING},
    [IN_DIABETES] = {"diabetes", KIND_FLAG},
    [IN_STATIN] = {"statin", KIND_FLAG, NULL, "statins|onstatin"},
    [IN_BMI] = {"bmi", KIND_NUMBER, BODY_MASS, NULL, 18.5, 39.9},
    [IN_EGFR] = {"egfr", KIND_NUMBER, FILTRATION, NULL, 15, 140},
    [IN_CREATININE] = {"creatinine", KIND_NUMBER, CREATININE, NULL, 0.1, 15},
    [IN_UACR] = {"uacr", KIND_NUMBER, ALBUMIN_RATIO, NULL, 0.1, 25000},
    [IN_HBA1C] = {"hba1c", KIND_NUMBER, HBA1C, NULL, 3, 15},
    [IN_SDI] = {"sdi", KIND_NUMBER, NULL, "sdidecile", 1, 10},
    [IN_CLINICAL_RISK] = {"clinical_risk", KIND_NUMBER, SHARE, NULL, 0, 0.9999},
    [IN_PRIOR] = {NULL, KIND_FLAG},
    [IN_PRIOR_HEART_FAILURE] = {"prior_heart_failure", KIND_FLAG},
    [IN_LIPID_TREATED] = {"lipid_treated", KIND_FLAG, NULL, "lipidlowering|lipidtreatment"},
    [IN_HYPERCHOLESTEROLAEMIA] = {"familial_hypercholesterolaemia", KIND_FLAG, NULL,
                                  "familialhypercholesterolemia"},
    [IN_LDL_CHOLESTEROL] = {"ldl_cholesterol", KIND_NUMBER, CHOLESTEROL, "ldl|ldlc", 15, 1500},
    [IN_GENETICS] = {"genetics", KIND_TEXT},
    [IN_PRS_Z] = {"prs_z", KIND_NUMBER, NULL, NULL, -8, 8},
    [IN_ANCESTRY] = {"ancestry", KIND_TEXT}};

void inputs_declare(input inputs[INPUTS], const cairs_model *model)
{
    memcpy(inputs, STANDARD, sizeof STANDARD);
    inputs[IN_PRIOR].name = model->prior;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        inputs[IN_FRACTIONS + group] =
            (input){GROUP_COLUMNS[group], KIND_NUMBER, SHARE, NULL, 0, 1};
    for (size_t c = 0; c < MOST_COVARIATES; c++) {
        inputs[IN_COVARIATES + c] = (input){0};
        if (!model->absolute || c >= model->absolute->covariate_count)
            continue;
        const covariate *factor = &model->absolute->covariates[c];
        inputs[IN_COVARIATES + c] = (input){factor->name, factor->is_flag ? KIND_FLAG : KIND_NUMBER,
                                            .low = factor->low, .high = factor->high};
    }
}

/* ---- Spellings ---- */

span spelling_key(char key[KEY_SIZE], span text)
{
    static const char PERCENT[] = "percent";
    size_t size = 0;
    for (size_t i = 0; i < text.size && size + sizeof PERCENT < KEY_SIZE; i++) {
        char letter = to_lower(text.bytes[i]);
        span rest = span_skip(text, i);
        if ((letter >= 'a' && letter <= 'z') || is_digit(letter)) {
            key[size++] = letter;
        } else if (letter == '%') {
            memcpy(key + size, PERCENT, sizeof PERCENT);
            size += sizeof PERCENT - 1;
        } else if (span_starts_with(rest, "µ") || span_starts_with(rest, "μ")) {
            key[size++] = 'u';
        } else if (span_starts_with(rest, "²")) {
            key[size++] = '2';
        } else if ((unsigned char)letter >= 0xc3 && !span_starts_with(rest, "\xe2\x80")) {
            /* Any other letter matches nothing; spaces, dashes and quotation marks are dropped. */
            key[size++] = '?';
        }
    }
    key[size] = '\0';
    return (span){key, size};
}

bool key_among(span key, const char *keys)
{
    for (const char *at = keys; at && key.size; at = at ? at + 1 : NULL) {
        size_t same = 0;
        while (same < key.size && at[same] == key.bytes[same])
            same++;
        if (same == key.size && (at[same] == '|' || !at[same]))
            return true;
        at = strchr(at + same, '|');
    }
    return false;
}

const unit *unit_find(const input *field, span key)
{
    for (const unit *each = field->units; each && each->name; each++)
        if (key_among(key, each->keys))
            return each;
    return NULL;
}

/* The code of a word is its place in the list. */
static const char *const SEX_WORDS[] = {"female|f|woman", "male|m|man", NULL};
static const char *const FLAG_WORDS[] = {"no|false|n|f", "yes|true|y|t", NULL};
static const char *const SMOKING_WORDS[] = {
    "no|false|n|f|never|former|neversmoker|formersmoker|exsmoker|nonsmoker",
    "yes|true|y|t|current|currentsmoker|smoker", NULL};
static const char *const RACE_WORDS[RACES + 1] = {
    "white|w|caucasian|nonhispanicwhite|whitenonhispanic|whitecaucasian|whitebritish|european",
    "black|b|africanamerican|blackorafricanamerican|blackafricanamerican|nonhispanicblack|"
    "blacknonhispanic|blackbritish|blackafrican|blackcaribbean",
    "hispanic|latino|latina|latinx|hispanicorlatino|hispaniclatino|mexicanamerican",
    "asian|asianamerican|eastasian|southasian|nonhispanicasian|asianorpacificislander|"
    "asianpacificislander",
    "other|otherrace|americanindian|americanindianoralaskanative|alaskanative|nativeamerican|"
    "nativehawaiian|pacificislander|nativehawaiianorotherpacificislander",
    NULL};
static const char UNKNOWN_WORDS[] = "na|nan|null|unknown|unk|missing|notknown|declined";

/* ---- Cells ---- */

span input_text(const input *field, const cairs_table *patients, size_t row, char *scratch)
{
    if (!field->present || field->constant.bytes)
        return field->present ? field->constant : span_of("");
    span cell = table_cell_text(patients, field->column, row, scratch);
    return cell.bytes ? span_trim(cell) : span_of("");
}

static cause unreadable(span text)
{
    span key = spelling_key((char[KEY_SIZE]){0}, text);
    bool is_mark = text.size == 1 && !key.size;
    return is_mark || key_among(key, UNKNOWN_WORDS) ? CAUSE_MISSING : CAUSE_UNREADABLE;
}

static cause read_word(const input *field, span text, double *value)
{
    static const char *const *const WORDS[] = {[KIND_FLAG] = FLAG_WORDS,
                                               [KIND_SMOKING] = SMOKING_WORDS,
                                               [KIND_SEX] = SEX_WORDS,
                                               [KIND_RACE] = RACE_WORDS};
    char room[KEY_SIZE];
    span key = spelling_key(room, text);
    /* "no?" and "?yes" are no answers. */
    bool is_doubtful = memchr(text.bytes, '?', text.size) != NULL;
    for (int code = 0; WORDS[field->kind][code] && !is_doubtful; code++) {
        if (key_among(key, WORDS[field->kind][code])) {
            *value = code;
            return CAUSE_NONE;
        }
    }
    return unreadable(text);
}

static bool within(const input *field, double value)
{
    /* A limit that is converted to another unit and back may be off in its last bit. */
    double slack = 1e-12 * field->high;
    return value >= field->low - slack * (field->low != 0) &&
           (field->whole_years ? value < field->high + 1 : value <= field->high + slack);
}

static double convert(const unit *from, double number)
{
    return from ? number / from->divisor + from->offset : number;
}

static cause accept_number(const input *field, const unit *stated, double number, double *value)
{
    if (field->kind != KIND_NUMBER) {
        if (field->kind == KIND_SEX || field->kind == KIND_RACE || (number != 0 && number != 1))
            return CAUSE_UNREADABLE;
        *value = number;
        return CAUSE_NONE;
    }
    double converted = convert(stated, number);
    if (within(field, converted)) {
        *value = converted;
        return CAUSE_NONE;
    }
    if (stated || !field->units || !field->units[1].name)
        return CAUSE_OUT_OF_RANGE;
    double otherwise = convert(&field->units[1], number);
    bool would_fit = number > 0 && otherwise >= field->low / 2 && otherwise <= field->high * 1.5;
    return would_fit ? CAUSE_NEEDS_UNIT : CAUSE_OUT_OF_RANGE;
}

/* Such as 1,234, which is a number with either mark. */
static bool is_ambiguous(span text)
{
    double number;
    return number_scan(text, '.', &number) == text.size ||
           number_scan(text, ',', &number) == text.size;
}

static cause read_text(const input *field, const cairs_table *patients, span text, double *value)
{
    if (!text.size)
        return CAUSE_MISSING;
    if (field->kind != KIND_NUMBER && !is_digit(text.bytes[0]))
        return read_word(field, text, value);
    double number;
    size_t used = field->constant.bytes ? number_scan(text, '.', &number)
                                        : table_scan_number(patients, text, &number);
    if (!used)
        return is_ambiguous(text) ? CAUSE_AMBIGUOUS : unreadable(text);
    if (used == text.size)
        return accept_number(field, field->stated, number, value);
    span rest = span_skip(text, used);
    span key = spelling_key((char[KEY_SIZE]){0}, rest);
    if (!field->units || !key.size || is_digit(key.bytes[0]))
        return CAUSE_UNREADABLE;
    const unit *own = unit_find(field, key);
    return own ? accept_number(field, own, number, value) : CAUSE_UNKNOWN_UNIT;
}

cause input_parse(const input *field, const cairs_table *patients, size_t row, double *value)
{
    *value = NAN;
    if (!field->present)
        return CAUSE_MISSING;
    if (field->numbers)
        return isnan(field->numbers[row])
                   ? CAUSE_MISSING
                   : accept_number(field, field->stated, field->numbers[row], value);
    span text = field->constant.bytes ? field->constant : table_cell(patients, field->column, row);
    return read_text(field, patients, span_trim(text), value);
}

int input_prepare(input *field, const cairs_table *patients, cairs_error *error)
{
    if (!field->present || field->numbers || field->constant.bytes || field->kind == KIND_TEXT)
        return CAIRS_OK;
    size_t count = table_level_count(patients, field->column);
    if (count >= cairs_table_row_count(patients) / 4)
        return CAIRS_OK;
    field->codes = cairs_table_codes(patients, field->column);
    field->level_values = array_new(count, sizeof *field->level_values);
    if (!field->level_values)
        return FAIL_MEMORY(error);
    for (size_t code = 0; code < count; code++) {
        field->level_values[code] = NAN;
        read_text(field, patients, span_trim(table_level(patients, field->column, code)),
                  &field->level_values[code]);
    }
    return CAIRS_OK;
}

void inputs_release(input inputs[INPUTS])
{
    for (size_t id = 0; id < INPUTS; id++)
        free(inputs[id].level_values);
}
