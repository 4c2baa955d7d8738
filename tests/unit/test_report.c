/* What only a host can get wrong in reading FHIR and reporting. The command's tests hold the rest.
 */
#include "support/exercises.h"
#include "support/patients.h"

static const char MEN[] =
    CAD_HEADER "\n007," GUIDELINE_MAN "\n008,55,male,white,213,50,160,no,no,no,no\n";

static char *report;

START_TEST(a_report_refuses_risks_that_are_not_of_its_patients_model_and_options)
{
    const cairs_model *cad = model_named("cad");
    const cairs_table *men = table_holding(MEN);
    const cairs_table *risks = risks_for(cad, men, NULL);
    const cairs_table *renamed =
        table_holding(CAD_HEADER "\n7," GUIDELINE_MAN "\n008," GUIDELINE_MAN "\n");
    assert_fails(cairs_report(&report, cad, renamed, risks, 0, NULL, &error), CAIRS_ERROR_DATA,
                 "different sample_ids");
    assert_fails(cairs_report(&report, cad, renamed, risks, 1, NULL, &error), CAIRS_ERROR_DATA,
                 "not made from these patients");
    assert_fails(cairs_report(&report, model_named("crc"), men, risks, 0, NULL, &error),
                 CAIRS_ERROR_DATA, "another model");
    assert_fails(cairs_report(&report, cad, men, men, 0, NULL, &error), CAIRS_ERROR_DATA,
                 "not a table that cairs_risk made");
    assert_fails(cairs_report(&report, cad, men, risks, 2, NULL, &error), CAIRS_ERROR_ARGUMENT,
                 "one of the 2 risks");
    assert_fails(cairs_report(&report, cad, NULL, risks, 0, NULL, &error), CAIRS_ERROR_ARGUMENT,
                 "NULL");

    const cairs_options *smoking = options_of("set", "smoker=yes", NULL);
    risks = risks_for(cad, men, smoking);
    assert_fails(cairs_report(&report, cad, men, risks, 0, NULL, &error), CAIRS_ERROR_DATA,
                 "give the report the same");
    ck_assert_ptr_null(report);
    assert_ok(cairs_report(&report, cad, men, risks, 0, smoking, &error));
    assert_contains(report, "Current smoker</th><td>yes");
    cairs_text_free(report);
}

START_TEST(risks_that_were_saved_give_the_same_report)
{
    const cairs_model *cad = model_named("cad");
    const cairs_table *men = table_holding(MEN);
    const cairs_table *risks = risks_for(cad, men, NULL);
    const cairs_options *json = options_of("format", "json", NULL);
    char *later = NULL;
    assert_ok(cairs_table_write(risks, scratch_path("risks.tsv"), NULL, &error));
    assert_ok(cairs_report(&report, cad, men, risks, 0, json, &error));
    assert_ok(cairs_report(&later, cad, men, table_at(scratch_path("risks.tsv")), 0, json, &error));
    assert_contains(report, "\"clinical_risk\": 0.05378");
    ck_assert_str_eq(later, report);
    cairs_text_free(report);
    cairs_text_free(later);
}

START_TEST(a_cell_that_the_host_changes_is_no_longer_the_bundles)
{
    const cairs_model *cad = model_named("cad");
    buffer bundle = fixture_read("examples/demo/bundle.json");
    cairs_table *patient = NULL;
    assert_ok(cairs_fhir_read(&patient, bundle.bytes, bundle.size,
                              options_of("complete", "all", NULL), &error));
    buffer_release(&bundle);
    assert_ok(cairs_table_set_quantity(patient, 0, "systolic_bp", 150, "mm[Hg]", &error));
    assert_ok(cairs_report(&report, cad, patient, risks_for(cad, patient, NULL), 0, NULL, &error));
    assert_contains(report, "<td>150 mmHg</td><td></td><td>given by the caller");
    assert_contains(report, "<td>182 mg/dL</td><td>2024-11-04");
    cairs_text_free(report);

    /* Otherwise one patient's risk could be filed under another's reference. */
    assert_ok(cairs_table_set_text(patient, 0, "sample_id", "SIM007", &error));
    assert_fails(
        cairs_report(&report, cad, patient, risks_for(cad, patient, NULL), 0, NULL, &error),
        CAIRS_ERROR_DATA, "not of this sample_id");
    cairs_table_free(patient);
}

START_TEST(a_bundle_past_the_limit_is_refused_unread)
{
    cairs_table *patient = NULL;
    assert_fails(cairs_fhir_read(&patient, "{", (128 << 20) + 1, NULL, &error), CAIRS_ERROR_LIMIT,
                 "128 MiB");
    assert_fails(cairs_fhir_read(&patient, NULL, 1, NULL, &error), CAIRS_ERROR_ARGUMENT, "NULL");
    assert_fails(cairs_fhir_read(&patient, NULL, 0, NULL, &error), CAIRS_ERROR_FORMAT, "Bundle");
    ck_assert_ptr_null(patient);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_report_refuses_risks_that_are_not_of_its_patients_model_and_options);
    tcase_add_test(tests, risks_that_were_saved_give_the_same_report);
    tcase_add_test(tests, a_cell_that_the_host_changes_is_no_longer_the_bundles);
    tcase_add_test(tests, a_bundle_past_the_limit_is_refused_unread);
}
