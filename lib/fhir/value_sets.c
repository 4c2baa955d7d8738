#include "fhir/value_sets.h"

#include "base/number.h"
#include "io/embed.h"

#include <stdlib.h>

EMBED_FILE(value_sets, "fhir/value_sets.tsv");

const char *const SET_NAMES[SETS] = {"total_cholesterol",
                                     "hdl_cholesterol",
                                     "ldl_cholesterol",
                                     "systolic_bp",
                                     "bmi",
                                     "egfr",
                                     "creatinine",
                                     "uacr",
                                     "hba1c",
                                     "smoker",
                                     "bp_treated",
                                     "statin",
                                     "lipid_treated",
                                     "diabetes",
                                     "prior_ascvd",
                                     "prior_heart_failure",
                                     "familial_hypercholesterolaemia",
                                     "prior_crc",
                                     "family_history",
                                     "endoscopy",
                                     "revascularisation",
                                     "panel",
                                     "current_smoker",
                                     "non_smoker",
                                     "first_degree_relative",
                                     "large_bowel",
                                     "cancer",
                                     "artery",
                                     "artery_repair",
                                     "hypertension",
                                     "unrelated_condition",
                                     "unrelated_medicine"};

enum { LONGEST_CODE = 64, LONGEST_SYSTEM = 256, MOST_WORDS = 3 };

static const char NAME[] = "name";

/* ---- Systems and their codes ---- */

/* The product in the dihedral group of order 10. */
static int dihedral(int left, int right)
{
    return (left + (left < 5 ? right : 10 - right)) % 5 + 5 * ((left < 5) != (right < 5));
}

/* An identifier ends with Verhoeff's check digit, which shows one that a spreadsheet rounded. */
static bool is_snomed(span code)
{
    int check = 0;
    for (size_t place = 0; place < code.size; place++) {
        if (!is_digit(code.bytes[code.size - 1 - place]))
            return false;
        int digit = code.bytes[code.size - 1 - place] - '0';
        for (size_t turn = 0; turn < place % 8; turn++)
            digit = "1576283094"[digit] - '0';
        check = dihedral(check, digit);
    }
    return code.size >= 6 && check == 0;
}

static bool is_whole_number(span code)
{
    return number_parse_unsigned(code, &(uint64_t){0});
}

static bool is_loinc(span code)
{
    return is_whole_number(span_cut(&code, '-')) && code.size == 1 && is_digit(code.bytes[0]);
}

static bool is_icd(span code)
{
    return code.size >= 3 && !is_digit(code.bytes[0]) && is_digit(code.bytes[1]);
}

static const struct code_system {
    const char *name, *address, *other_address;
    bool (*is_code)(span code);
} SYSTEMS[] = {
    {"LOINC", "http://loinc.org", "urn:oid:2.16.840.1.113883.6.1", is_loinc},
    {"SNOMED", "http://snomed.info/sct", "urn:oid:2.16.840.1.113883.6.96", is_snomed},
    {"ICD-10-CM", "http://hl7.org/fhir/sid/icd-10-cm", "urn:oid:2.16.840.1.113883.6.90", is_icd},
    {"RxNorm", "http://www.nlm.nih.gov/research/umls/rxnorm", "urn:oid:2.16.840.1.113883.6.88",
     is_whole_number},
    {"RoleCode", "http://terminology.hl7.org/CodeSystem/v3-RoleCode",
     "urn:oid:2.16.840.1.113883.5.111"}};

static const struct code_system *system_find(span text)
{
    for (const struct code_system *each = SYSTEMS; each < SYSTEMS + COUNT_OF(SYSTEMS); each++)
        if (span_is_caseless(text, each->name) || span_is(text, each->address) ||
            span_is(text, each->other_address))
            return each;
    return NULL;
}

/* ---- Keys ---- */

static void key_begin(buffer *key, span system)
{
    const struct code_system *known = system_find(system);
    system = known ? span_of(known->name) : system;
    key->size = 0;
    buffer_append(key, system.bytes, system.size);
    buffer_append_text(key, "\n");
}

/* ICD's codes are written with and without their dot, and in either case. */
static void key_add_code(buffer *key, span system, span code)
{
    const struct code_system *known = system_find(system);
    bool is_loose = known && known->is_code == is_icd;
    for (size_t i = 0; i < code.size; i++) {
        char letter = to_upper(code.bytes[i]);
        if (!is_loose || letter != '.')
            buffer_append(key, is_loose ? &letter : &code.bytes[i], 1);
    }
}

static bool is_letter(char letter)
{
    return (to_lower(letter) >= 'a' && to_lower(letter) <= 'z') || (unsigned char)letter >= 0xc3;
}

/* A word is a run of letters, or of digits. */
static span take_word(span *rest)
{
    while (rest->size && !is_letter(rest->bytes[0]) && !is_digit(rest->bytes[0]))
        *rest = span_skip(*rest, 1);
    span word = {rest->bytes, 0};
    while (word.size < rest->size &&
           (is_digit(word.bytes[0]) ? is_digit : is_letter)(word.bytes[word.size]))
        word.size++;
    *rest = span_skip(*rest, word.size);
    return word;
}

static void key_add_word(buffer *key, span word)
{
    for (size_t i = 0; i < word.size; i++)
        buffer_append(key, (char[]){to_lower(word.bytes[i])}, 1);
    buffer_append_text(key, " ");
}

static void key_look_up(const value_sets *sets, membership *found)
{
    if (sets->key.failed)
        return;
    size_t index = names_find(&sets->keys, (span){sets->key.bytes, sets->key.size});
    if (index != NOT_FOUND) {
        found->sure |= sets->members[index].sure;
        found->maybe |= sets->members[index].maybe;
    }
}

static int key_store(value_sets *sets, membership added, cairs_error *error)
{
    size_t count = sets->keys.count;
    if (sets->key.failed || !ARRAY_RESERVE(sets->members, sets->capacity, count + 1))
        return FAIL_MEMORY(error);
    size_t index = names_add(&sets->keys, (span){sets->key.bytes, sets->key.size});
    if (index == NOT_FOUND)
        return FAIL_MEMORY(error);
    if (index == count)
        sets->members[index] = (membership){0};
    sets->members[index].sure |= added.sure;
    sets->members[index].maybe |= added.maybe;
    return CAIRS_OK;
}

/* ---- Loading ---- */

typedef struct set_row {
    span set, system, code, answer;
} set_row;

static int store_name(value_sets *sets, span words, membership added, cairs_error *error)
{
    size_t count = 0;
    for (span word; (word = take_word(&words)).size; count++)
        key_add_word(&sets->key, word);
    if (!count || count > MOST_WORDS)
        return FAIL(error, CAIRS_ERROR_DATA, "a name has from 1 to %d words", MOST_WORDS);
    return key_store(sets, added, error);
}

/* Skips a row of the sets `skipped`, and adds any other's set to `seen`. */
static int store_row(value_sets *sets, set_row row, set_mask skipped, set_mask *seen,
                     cairs_error *error)
{
    set_id id = 0;
    while (id < SETS && !span_is_caseless(row.set, SET_NAMES[id]))
        id++;
    if (id == SETS)
        return FAIL(error, CAIRS_ERROR_DATA, "there is no value set named '%.*s'",
                    SPAN_PRINT(row.set));
    if (skipped & SET_BIT(id))
        return CAIRS_OK;
    *seen |= SET_BIT(id);

    const struct code_system *known = system_find(row.system);
    bool is_name = span_is_caseless(row.system, NAME);
    bool is_maybe = span_is_caseless(row.answer, "maybe");
    if (row.answer.size && !is_maybe && !span_is_caseless(row.answer, "yes"))
        return FAIL(error, CAIRS_ERROR_DATA, "the answer is neither yes nor maybe");
    if (!known && !is_name &&
        (!memchr(row.system.bytes, ':', row.system.size) || row.system.size > LONGEST_SYSTEM))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the system is not LOINC, SNOMED, ICD-10-CM, RxNorm, RoleCode, name or a URI");
    if (!row.code.size || row.code.size > LONGEST_CODE)
        return FAIL(error, CAIRS_ERROR_DATA, "a code has from 1 to %d characters", LONGEST_CODE);
    if (known && known->is_code && !known->is_code(row.code))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "'%.*s' is not a code of %s; a spreadsheet may have taken it for a number or "
                    "a date",
                    SPAN_PRINT(row.code), known->name);

    /* For the system as a whole, `sure` marks the sets that list families of its codes. */
    bool is_family = row.code.bytes[row.code.size - 1] == '*';
    key_begin(&sets->key, is_name ? span_of(NAME) : row.system);
    TRY(key_store(sets, (membership){is_family ? SET_BIT(id) : 0, SET_BIT(id)}, error));
    membership added = {is_maybe ? 0 : SET_BIT(id), is_maybe ? SET_BIT(id) : 0};
    if (is_name)
        return store_name(sets, row.code, added, error);
    key_add_code(&sets->key, row.system, row.code);
    return key_store(sets, added, error);
}

static int store_table(value_sets *sets, const cairs_table *table, set_mask skipped, set_mask *seen,
                       cairs_error *error)
{
    size_t columns[] = {0, 0, 0, table_find(table, "answer")};
    TRY(table_require(table, "set", &columns[0], error));
    TRY(table_require(table, "system", &columns[1], error));
    TRY(table_require(table, "code", &columns[2], error));
    for (size_t row = 0; row < cairs_table_row_count(table); row++) {
        char scratch[COUNT_OF(columns)][NUMBER_SIZE];
        span cells[COUNT_OF(columns)];
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            cells[i] = columns[i] == NOT_FOUND
                           ? (span){0}
                           : table_cell_text(table, columns[i], row, scratch[i]);
            cells[i] = cells[i].bytes ? span_trim(cells[i]) : span_of("");
        }
        int status = store_row(sets, (set_row){cells[0], cells[1], cells[2], cells[3]}, skipped,
                               seen, error);
        if (status != CAIRS_OK) {
            char place[300];
            error_prefix(error, "%s", table_locate(table, row, place, sizeof place));
            return status;
        }
    }
    return CAIRS_OK;
}

static int store_option(value_sets *sets, const settings *chosen, const char *name, set_mask *seen,
                        cairs_error *error)
{
    int status = CAIRS_OK;
    for (size_t i = 0; i < setting_count(chosen, name) && status == CAIRS_OK; i++) {
        const cairs_table *table = NULL;
        cairs_table *owned = NULL;
        status = table_from_setting(&table, &owned, chosen, name, i, error);
        if (status == CAIRS_OK && !cairs_table_row_count(table))
            status = FAIL(error, CAIRS_ERROR_DATA, "the table given as %s has no rows", name);
        if (status == CAIRS_OK)
            status = store_table(sets, table, 0, seen, error);
        cairs_table_free(owned);
    }
    return status;
}

int value_sets_load(value_sets *sets, const settings *chosen, cairs_error *error)
{
    set_mask replaced = 0;
    set_mask extended = 0;
    TRY(store_option(sets, chosen, "value-sets", &replaced, error));
    TRY(store_option(sets, chosen, "extra-codes", &extended, error));
    cairs_table *built_in = NULL;
    TRY(table_read_text(&built_in, "value_sets.tsv", EMBEDDED(value_sets), error));
    int status = store_table(sets, built_in, replaced, &extended, error);
    cairs_table_free(built_in);
    return status;
}

void value_sets_release(value_sets *sets)
{
    names_release(&sets->keys);
    free(sets->members);
    buffer_release(&sets->key);
}

/* ---- Looking up ---- */

static void add_code(meaning *known, value_sets *sets, span system, span code)
{
    if (!code.size || code.size > LONGEST_CODE || system.size > LONGEST_SYSTEM ||
        span_is(system, NAME))
        return;
    membership users = {0};
    key_begin(&sets->key, system);
    key_look_up(sets, &users);
    known->in_system |= users.maybe;
    known->in_families |= users.sure;
    size_t start = sets->key.size;
    key_add_code(&sets->key, system, code);
    key_look_up(sets, &known->by_code);
    for (size_t end = sets->key.size; users.sure && end > start && !sets->key.failed; end--) {
        sets->key.size = end;
        buffer_append_text(&sets->key, "*");
        key_look_up(sets, &known->by_code);
    }
}

void meaning_add_codes(meaning *known, value_sets *sets, const json_t *concept)
{
    const json_t *codings = json_object_get(concept, "coding");
    for (size_t i = 0; i < json_array_size(codings); i++) {
        const json_t *coding = json_array_get(codings, i);
        const char *code = json_text(coding, "code");
        add_code(known, sets, span_trim(span_of(json_text(coding, "system"))),
                 span_trim(span_of(code)));
        known->code = known->code ? known->code : code;
    }
}

void meaning_add_name(meaning *known, value_sets *sets, const char *name)
{
    for (span rest = span_of(name); rest.size; take_word(&rest)) {
        span ahead = rest;
        key_begin(&sets->key, span_of(NAME));
        for (size_t count = 0; count < MOST_WORDS; count++) {
            span word = take_word(&ahead);
            if (!word.size)
                break;
            key_add_word(&sets->key, word);
            key_look_up(sets, &known->by_name);
            known->name = known->name || !is_letter(word.bytes[0]) ? known->name : name;
        }
    }
}

void meaning_add(meaning *known, value_sets *sets, const json_t *concept)
{
    const json_t *codings = json_object_get(concept, "coding");
    meaning_add_codes(known, sets, concept);
    meaning_add_name(known, sets, json_text(concept, "text"));
    for (size_t i = 0; i < json_array_size(codings); i++)
        meaning_add_name(known, sets, json_text(json_array_get(codings, i), "display"));
}

set_mask sets_of_codes(value_sets *sets, const json_t *concept)
{
    meaning known = {0};
    meaning_add_codes(&known, sets, concept);
    return known.by_code.sure;
}

membership meaning_sets(const meaning *known)
{
    set_mask uncoded = ~(known->by_code.sure | known->by_code.maybe);
    set_mask sure = known->by_code.sure | (known->by_name.sure & uncoded);
    return (membership){sure, (known->by_code.maybe | (known->by_name.maybe & uncoded)) & ~sure};
}

set_mask meaning_unchecked(const meaning *known, value_sets *sets)
{
    if (known->by_code.sure & (SET_BIT(SET_UNRELATED_CONDITION) | SET_BIT(SET_UNRELATED_MEDICINE)))
        return 0;
    membership by_names = {0};
    key_begin(&sets->key, span_of(NAME));
    key_look_up(sets, &by_names);
    return ~known->in_system |
           (known->name || known->by_code.sure ? 0 : by_names.maybe & ~known->in_families);
}
