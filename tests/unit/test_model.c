/* Opening, saving and describing models. */
#include "model/manifest.h"
#include "support/patients.h"

#include <dirent.h>
#include <stdio.h>

static const char *const BUILT_IN[] = {"cad", "crc"};

static buffer file_bytes(const char *path)
{
    buffer bytes = {0};
    char block[4096];
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    while (!feof(file) && !ferror(file))
        buffer_append(&bytes, block, fread(block, 1, sizeof block, file));
    fclose(file);
    return bytes;
}

static size_t count_entries(const char *path)
{
    size_t count = 0;
    DIR *folder = opendir(path);
    ck_assert_ptr_nonnull(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2;
}

/* The value of the first row whose `key` column is `word`. */
static const char *look_up(const cairs_table *table, const char *key, const char *word,
                           const char *value)
{
    for (size_t row = 0; row < cairs_table_row_count(table); row++)
        if (strcmp(cairs_table_text(table, row, key), word) == 0)
            return cairs_table_text(table, row, value);
    return "absent";
}

START_TEST(every_way_of_opening_gives_one_checksum)
{
    const cairs_model *model = model_named(BUILT_IN[_i]);
    const char *packed = scratch_path("packed");
    assert_ok(cairs_model_pack(model, packed, &error));
    assert_ok(cairs_model_unpack(model_named(packed), scratch_path("folder/"), &error));
    ck_assert_uint_eq(model_named(packed)->checksum, model->checksum);
    ck_assert_uint_eq(model_named(scratch_path("folder"))->checksum, model->checksum);
    ck_assert_uint_eq(model_named(scratch_path("folder/manifest.json"))->checksum, model->checksum);

    buffer bytes = file_bytes(packed);
    cairs_model *copy = NULL;
    assert_ok(cairs_model_open_buffer(&copy, bytes.bytes, bytes.size, NULL, &error));
    ck_assert_uint_eq(copy->checksum, model->checksum);
    cairs_model_free(copy);
    ck_assert_int_eq(cairs_model_open_buffer(&copy, bytes.bytes, bytes.size - 1, NULL, &error),
                     CAIRS_ERROR_FORMAT);
    bytes.bytes[bytes.size / 2] ^= 1;
    ck_assert_int_eq(cairs_model_open_buffer(&copy, bytes.bytes, bytes.size, NULL, &error),
                     CAIRS_ERROR_FORMAT);
    buffer_release(&bytes);

    job alone = job_alone();
    assert_ok(model_make(&copy, &(model_parts){model->manifest, .base = model}, &alone, &error));
    ck_assert_uint_eq(copy->checksum, model->checksum);
    cairs_model_free(copy);
}

#define ABSOLUTE "'form': 'absolute', 'outcome': 'gout', 'years': 1, 'rates': 'rates.tsv'"
#define RATES "sex\tage\tincidence\tmortality\nmale\t40\t0.001\t0.02\nmale\t41\t0.002\t0.03\n"

START_TEST(the_checksum_follows_the_figures_and_not_their_layout)
{
    scratch_text("rates.tsv", RATES);
    uint64_t checksum = model_named(manifest_with_risk(ABSOLUTE))->checksum;
    scratch_text(
        "rates.tsv",
        "Age;Sex;Incidence;Mortality;Note\r\n40;Male;0,0010;0,02;x\r\n41;Male;0,002;0,03;y\r\n");
    const char *reordered = manifest_with_risk(
        "'years':1.0,\r\n'rates':'rates.tsv','outcome':'gout','form':'absolute'");
    ck_assert_uint_eq(model_named(reordered)->checksum, checksum);
    scratch_text("rates.tsv", RATES "male\t42\t0.002\t0.03\n");
    ck_assert_uint_ne(model_named(reordered)->checksum, checksum);
}

START_TEST(saving_destroys_nothing)
{
    const cairs_model *model = model_named("crc");
    const char *folder = scratch_path("folder");
    const char *manifest = scratch_path("folder/manifest.json");
    assert_ok(cairs_model_unpack(model, folder, &error));
    assert_fails(cairs_model_unpack(model_named("cad"), folder, &error), CAIRS_ERROR_FILE,
                 "already exists");
    assert_fails(cairs_model_unpack(model, manifest, &error), CAIRS_ERROR_FILE, "already exists");
    assert_fails(cairs_model_pack(model, manifest, &error), CAIRS_ERROR_FILE, "not a packed model");
    assert_fails(cairs_model_unpack(model, scratch_path("no/such"), &error), CAIRS_ERROR_FILE,
                 "cannot make");
    ck_assert_uint_eq(model_named(folder)->checksum, model->checksum);
    ck_assert_uint_eq(count_entries(scratch_path(".")), 1);
}

static const char *const BAD_RISKS[][2] = {
    {"'bta': 1", "unknown member \"bta\""},
    {"'beta': 1, 'beta': 2", "duplicate"},
    {"'beta': '1'", "\"beta\" takes numbers"},
    {"'baseline': 'qrisk'", "\"baseline\" takes one of"},
    {"'years': 30", "10-year risk only"},
    {"'baseline': 'prevent', 'outcome': 'stroke'", "not one for the outcome stroke"},
    {"'strata': {'edges': [0.2, 0.1], 'constants': [0, 0, 0]}", "rising order"},
    {"'strata': {'edges': [0.2], 'constants': [0]}", "one more constant"},
    {"'age_effect': {'ages': [40, 60], 'multipliers': [1]}", "a multiplier for each age"},
    {"'categories': {'names': ['a'], 'cuts': [0.1]}", "one more name"},
    {"'form': 'cox', 'cox': {'clinical': 1, 'score': 1}", "\"survival\" is missing"},
    {"'form': 'cox', 'beta': 2", "unknown member \"beta\""},
    {"'beta': [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested"},
    {"'form': 'absolute', 'rates': '../rates.tsv'", "beside the manifest"},
    {"'form': 'absolute', 'rates': '/rates.tsv'", "beside the manifest"},
    {"'form': 'absolute', 'rates': 'GROUPS.tsv'", "named twice"},
    {"'form': 'absolute', 'rates': 'other.tsv'", "other.tsv"},
    {ABSOLUTE ", 'ages': [30, 41]", "\"ages\" takes numbers from 40 to 41"},
    {ABSOLUTE ", 'covariates': [{'name': 'kin', 'ratio': 2}]", "kin needs a \"prevalence\""},
    {ABSOLUTE ", 'covariates': [{'name': 'kin', 'ratio': {'male': 2}}]", "\"female\" is missing"},
    {ABSOLUTE
     ", 'covariates': [{'name': 'kin', 'ratio': 2, 'prevalence': {'ages': [41], 'shares': [1]}}]",
     "from the first age"}};

START_TEST(a_bad_manifest_is_refused)
{
    cairs_model *model = NULL;
    scratch_text("rates.tsv", RATES);
    ck_assert_int_ne(cairs_model_open(&model, manifest_with_risk(BAD_RISKS[_i][0]), NULL, &error),
                     CAIRS_OK);
    assert_contains(error.message, "manifest.json: ");
    assert_contains(error.message, BAD_RISKS[_i][1]);
    ck_assert_ptr_null(model);
}

static const char *const BAD_RATES[][2] = {
    {RATES "male\t43\t0.002\t0.03\n", "every year of age from 40 to 43"},
    {RATES "male\t41\t0.002\t0.03\n", "line 4: this age has rates already"},
    {RATES "male\t42\t35.2\t0.03\n", "not per 100,000"},
    {RATES "male\t42\tNA\t0.03\n", "line 4: incidence is missing"},
    {RATES "both\t42\t0.002\t0.03\n", "sex must be one of"}};

START_TEST(bad_rates_are_refused)
{
    cairs_model *model = NULL;
    scratch_text("rates.tsv", BAD_RATES[_i][0]);
    assert_fails(cairs_model_open(&model, manifest_with_risk(ABSOLUTE), NULL, &error),
                 CAIRS_ERROR_FORMAT, BAD_RATES[_i][1]);
}

START_TEST(what_is_no_model_is_named)
{
    cairs_model *model = NULL;
    assert_fails(cairs_model_open(&model, "stroke", NULL, &error), CAIRS_ERROR_FILE, "cad and crc");
    assert_fails(cairs_model_open(&model, manifest_holding("{'format': 2}"), NULL, &error),
                 CAIRS_ERROR_FORMAT, "newer");
    assert_fails(cairs_model_open(&model, manifest_holding("{\n'format' 1}"), NULL, &error),
                 CAIRS_ERROR_FORMAT, "line 2");
    assert_fails(cairs_model_open(&model, manifest_holding(""), NULL, &error), CAIRS_ERROR_FORMAT,
                 "JSON");
    assert_fails(cairs_model_open(&model, NULL, NULL, &error), CAIRS_ERROR_ARGUMENT, "NULL");
}

START_TEST(a_revision_records_its_origin)
{
    const cairs_model *crc = model_named("crc");
    json_t *changes = json_pack("{sf sn}", "hazard_multiplier", 1.5, "threshold");
    json_t *record = json_pack("{si}", "people", 1234);
    cairs_model *revised = NULL;
    cairs_table *fields = NULL;
    job alone = job_alone();
    assert_ok(model_revise(&revised, crc, "local", changes, record, &alone, &error));
    ck_assert_double_eq_tol(revised->absolute->strata[MALE][RACE_WHITE].baselines[TIER_FULL][0],
                            1.5 * crc->absolute->strata[MALE][RACE_WHITE].baselines[TIER_FULL][0],
                            1e-18);
    assert_ok(cairs_model_describe(&fields, revised, &error));
    ck_assert_str_eq(look_up(fields, "field", "name", "value"), "local");
    ck_assert_str_eq(look_up(fields, "field", "threshold", "value"), "absent");
    assert_contains(look_up(fields, "field", "calibration", "value"), "\"people\": 1234");
    assert_contains(look_up(fields, "field", "calibration", "value"), crc->checksum_text);
    assert_contains(look_up(fields, "field", "source", "value"), "Terms: ");
    cairs_table_free(fields);
    cairs_model_free(revised);
    json_decref(changes);
    json_decref(record);
}

START_TEST(the_built_in_models_pass_their_checks)
{
    cairs_table *checks = NULL;
    assert_ok(cairs_model_check(&checks, model_named(BUILT_IN[_i]), &error));
    ck_assert_uint_ge(cairs_table_row_count(checks), 5);
    ck_assert_str_eq(look_up(checks, "status", "warning", "detail"), "absent");
    cairs_table_free(checks);
}

static const char *const DOUBTFUL[][2] = {
    {"", "sources"},
    {"'beta': 4", "effects"},
    {"'beta': -1", "effects"},
    {"'strata': {'edges': [0.1], 'constants': [-0.08, 0.9]}", "constants"},
    {"'recalibration': {'clinical': {'intercept': -1}}", "recalibration"},
    {"'form': 'cox', 'cox': {'clinical': 9, 'score': 0.5, 'interaction': -2, 'survival': 0.9}",
     "cox"}};

START_TEST(doubtful_figures_are_pointed_out)
{
    cairs_table *checks = NULL;
    assert_ok(cairs_model_check(&checks, model_named(manifest_with_risk(DOUBTFUL[_i][0])), &error));
    ck_assert_str_eq(look_up(checks, "check", DOUBTFUL[_i][1], "status"), "warning");
    cairs_table_free(checks);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_way_of_opening_gives_one_checksum, 0, COUNT_OF(BUILT_IN));
    tcase_add_test(tests, the_checksum_follows_the_figures_and_not_their_layout);
    tcase_add_test(tests, saving_destroys_nothing);
    tcase_add_loop_test(tests, a_bad_manifest_is_refused, 0, COUNT_OF(BAD_RISKS));
    tcase_add_loop_test(tests, bad_rates_are_refused, 0, COUNT_OF(BAD_RATES));
    tcase_add_test(tests, what_is_no_model_is_named);
    tcase_add_test(tests, a_revision_records_its_origin);
    tcase_add_loop_test(tests, the_built_in_models_pass_their_checks, 0, COUNT_OF(BUILT_IN));
    tcase_add_loop_test(tests, doubtful_figures_are_pointed_out, 0, COUNT_OF(DOUBTFUL));
}
