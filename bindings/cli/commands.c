/* Each command: the library calls that it makes, and what counts as a result. */
#include "cli.h"

#include <math.h>
#include <string.h>

/* ---- Inputs ---- */

static int require(invocation *run, const char *name)
{
    if (flag_value(run, name))
        return CAIRS_OK;
    return fail(run, CAIRS_ERROR_ARGUMENT, "--%s %s is needed", name, flag_find(run, name)->value);
}

static int open_model(invocation *run, const char *name)
{
    cairs_options *options = NULL;
    const char *threads = flag_value(run, "threads");
    if (!name)
        return CAIRS_OK;
    TRY(cairs_options_new(&options, &run->error));
    int status = threads ? cairs_options_set(options, "threads", threads, &run->error)
                         : cairs_options_set_number(options, "threads", (double)usable_processors(),
                                                    &run->error);
    if (status == CAIRS_OK)
        status = cairs_model_open(&run->model, name, options, &run->error);
    cairs_options_free(options);
    return status;
}

static int add_genotypes(invocation *run, cairs_genotypes **genotypes, const char *word)
{
    if (!*genotypes)
        TRY(cairs_genotypes_new(genotypes, &run->error));
    return cairs_genotypes_add_file(*genotypes, input_path(word), &run->error);
}

/* The operands from `first` on. With none, the handle stays NULL. */
static int open_genotypes(invocation *run, size_t first)
{
    for (size_t i = first; i < run->operand_count; i++)
        TRY(add_genotypes(run, &run->genotypes, run->operands[i]));
    return CAIRS_OK;
}

static int read_table(invocation *run, const char *word)
{
    return cairs_table_read(&run->input, input_path(word), options_for(run, "table_read"),
                            &run->error);
}

static int read_patients(invocation *run)
{
    const char *patients = flag_value(run, "patients"), *bundle = flag_value(run, "fhir");
    size_t size;
    if (patients && bundle)
        return fail(run, CAIRS_ERROR_ARGUMENT, "give --patients or --fhir, not both");
    if (!bundle)
        TRY(flags_refuse_for(run, "fhir_read", "fhir"));
    if (patients)
        return read_table(run, patients);
    if (!bundle)
        return flag_value(run, "save-piece") ? CAIRS_OK : require(run, "patients");
    TRY(read_whole(run, input_path(bundle), &run->bundle, &size));
    return cairs_fhir_read(&run->input, run->bundle, size, options_for(run, "fhir_read"),
                           &run->error);
}

/* ---- Results ---- */

static bool has_number(const cairs_table *table, const char *name)
{
    for (size_t row = 0; row < cairs_table_row_count(table); row++)
        if (!isnan(cairs_table_number(table, row, name)))
            return true;
    return false;
}

/* A score is a column that is followed by its coverage. */
static bool has_score(const cairs_table *table)
{
    for (size_t column = 0; column + 1 < cairs_table_column_count(table); column++) {
        const char *name = cairs_table_column_name(table, column);
        const char *next = cairs_table_column_name(table, column + 1);
        if (strncmp(next, name, strlen(name)) == 0 &&
            strcmp(next + strlen(name), "_coverage") == 0 && has_number(table, name))
            return true;
    }
    return false;
}

/* Writes the result where --output or `flag_name` says. The summary comes last, to stay in view. */
static int deliver_to(invocation *run, const char *flag_name)
{
    const char *path = flag_value(run, flag_name);
    const cairs_table *explanation = cairs_table_attachment(run->result, "explanation");
    if (!flag_value(run, "save-piece")) {
        TRY(write_attachments(run));
        if (run->report)
            TRY(write_text(run, run->report, path));
        else if (explanation && !flag_value(run, "attachment"))
            TRY(write_table(run, explanation, path));
        else
            TRY(write_table(run, run->result, path));
    }
    write_notes(run, run->input);
    write_notes(run, run->result);
    return CAIRS_OK;
}

static int deliver(invocation *run, bool anyone_has_result)
{
    TRY(deliver_to(run, "output"));
    if (anyone_has_result || flag_value(run, "save-piece"))
        return CAIRS_OK;
    return fail(run, CAIRS_ERROR_DATA, "%s",
                cairs_table_row_count(run->result) ? "every result is withheld"
                                                   : "the input holds nobody");
}

static int deliver_checks(invocation *run)
{
    TRY(deliver_to(run, "output"));
    for (size_t row = 0; row < cairs_table_row_count(run->result); row++)
        if (strncmp(cairs_table_text(run->result, row, "status"), "fail", 4) == 0)
            return fail(run, CAIRS_ERROR_DATA, "a check failed: %s",
                        cairs_table_text(run->result, row, "check"));
    return CAIRS_OK;
}

static int deliver_model(invocation *run)
{
    TRY(cairs_model_pack(run->made_model, flag_value(run, "output"), &run->error));
    return deliver_to(run, "summary");
}

/* ---- Scores, ancestry and risk ---- */

static int run_score(invocation *run)
{
    TRY(require(run, "weights"));
    TRY(open_genotypes(run, 0));
    TRY(cairs_score(&run->result, run->genotypes, options_for(run, "score"), &run->error));
    return deliver(run, has_score(run->result));
}

static int run_ancestry(invocation *run)
{
    const char *model = flag_value(run, "model");
    TRY(open_model(run, model ? model : flag_find(run, "model")->fallback));
    TRY(open_genotypes(run, 0));
    TRY(cairs_ancestry(&run->result, run->model, run->genotypes, options_for(run, "ancestry"),
                       &run->error));
    return deliver(run, has_number(run->result, "pc1"));
}

static int find_reported_row(invocation *run, size_t *row)
{
    const char *wanted = flag_value(run, "report-on");
    size_t count = cairs_table_row_count(run->result);
    if (!wanted && count != 1)
        return fail(run, CAIRS_ERROR_ARGUMENT,
                    "a report is for one patient, but there are %zu; choose with --report-on",
                    count);
    for (*row = 0; *row < count; ++*row) {
        const char *sample = cairs_table_text(run->result, *row, "sample_id");
        if (!wanted || (sample && strcmp(sample, wanted) == 0))
            return CAIRS_OK;
    }
    return fail(run, CAIRS_ERROR_DATA, "no patient has the sample_id given to --report-on");
}

/* Gives --format to the report or to the table writer. JSON is a report when the flags name one
 * patient, and never because a table happens to have one row. */
static int choose_format(invocation *run, bool *is_report)
{
    const char *format = flag_value(run, "format");
    bool one_patient = flag_value(run, "fhir") || flag_value(run, "report-on");
    *is_report = format && (strcmp(format, "fhir") == 0 || strcmp(format, "html") == 0 ||
                            (strcmp(format, "json") == 0 && one_patient));
    if (!*is_report && flag_value(run, "report-on"))
        return fail(run, CAIRS_ERROR_ARGUMENT, "--report-on needs --format fhir, html or json");
    if (!*is_report)
        TRY(flags_refuse_for(run, "report", "format fhir, html or json"));
    if (!*is_report && format && strcmp(format, "tsv") != 0 && strcmp(format, "csv") != 0 &&
        strcmp(format, "json") != 0)
        return fail(run, CAIRS_ERROR_ARGUMENT, "--format takes one of %s, not '%s'",
                    flag_find(run, "format")->value, format);
    return cairs_options_set(options_for(run, *is_report ? "report" : "table_write"), "format",
                             format, &run->error);
}

static int run_risk(invocation *run)
{
    bool is_report;
    TRY(choose_format(run, &is_report));
    TRY(require(run, "model"));
    TRY(open_model(run, flag_value(run, "model")));
    TRY(read_patients(run));
    TRY(open_genotypes(run, 0));
    TRY(cairs_risk(&run->result, run->model, run->input, run->genotypes, options_for(run, "risk"),
                   &run->error));
    if (is_report) {
        size_t row = 0;
        TRY(find_reported_row(run, &row));
        TRY(cairs_report(&run->report, run->model, run->input, run->result, row,
                         options_for(run, "report"), &run->error));
    }
    return deliver(run, has_number(run->result, "clinical_risk") ||
                            has_number(run->result, "integrated_risk"));
}

static int run_merge(invocation *run)
{
    bool is_report;
    if (!flag_value(run, "weights") == !flag_value(run, "model"))
        return fail(run, CAIRS_ERROR_ARGUMENT,
                    "give either the --weights or the --model that the pieces were made with");
    if (flag_value(run, "model")) {
        TRY(flags_refuse_for(run, "score", "weights"));
        return run_risk(run);
    }
    TRY(flags_refuse_for(run, "risk report fhir_read", "model"));
    TRY(choose_format(run, &is_report));
    if (is_report || flag_value(run, "patients") || flag_value(run, "fhir"))
        return fail(run, CAIRS_ERROR_ARGUMENT, "patients and reports need --model");
    return run_score(run);
}

/* ---- Validation and fitting ---- */

static int run_validate(invocation *run)
{
    TRY(open_model(run, flag_value(run, "model")));
    TRY(read_table(run, run->operands[0]));
    TRY(cairs_validate(&run->result, run->input, run->model, options_for(run, "validate"),
                       &run->error));
    return deliver(run, has_number(run->result, "estimate"));
}

static int run_calibrate(invocation *run)
{
    TRY(require(run, "model"));
    TRY(require(run, "output"));
    TRY(open_model(run, flag_value(run, "model")));
    TRY(read_table(run, run->operands[0]));
    TRY(open_genotypes(run, 1));
    TRY(cairs_calibrate(&run->made_model, &run->result, run->model, run->input, run->genotypes,
                        options_for(run, "calibrate"), &run->error));
    return deliver_model(run);
}

static int run_fit(invocation *run)
{
    TRY(require(run, "output"));
    TRY(read_table(run, run->operands[0]));
    TRY(open_genotypes(run, 1));
    for (size_t i = 0; i < run->argument_count; i++)
        if (strcmp(run->arguments[i].which->name, "panel-genotypes") == 0)
            TRY(add_genotypes(run, &run->panel_genotypes, run->arguments[i].value));
    TRY(cairs_fit(&run->made_model, &run->result, run->input, run->genotypes, run->panel_genotypes,
                  options_for(run, "fit"), &run->error));
    return deliver_model(run);
}

/* ---- Models ---- */

static int run_model_show(invocation *run)
{
    TRY(open_model(run, run->operands[0]));
    TRY(cairs_model_describe(&run->result, run->model, &run->error));
    return deliver(run, true);
}

static int run_model_sites(invocation *run)
{
    TRY(open_model(run, run->operands[0]));
    TRY(cairs_model_sites(&run->result, run->model, options_for(run, "model_sites"), &run->error));
    return deliver(run, true);
}

static int run_model_check(invocation *run)
{
    TRY(open_model(run, run->operands[0]));
    TRY(cairs_model_check(&run->result, run->model, &run->error));
    return deliver_checks(run);
}

static int run_model_pack(invocation *run)
{
    TRY(require(run, "output"));
    TRY(open_model(run, run->operands[0]));
    return cairs_model_pack(run->model, flag_value(run, "output"), &run->error);
}

static int run_model_unpack(invocation *run)
{
    TRY(require(run, "output"));
    TRY(open_model(run, run->operands[0]));
    return cairs_model_unpack(run->model, flag_value(run, "output"), &run->error);
}

static int run_model_build(invocation *run)
{
    TRY(require(run, "output"));
    TRY(open_genotypes(run, 0));
    TRY(cairs_model_build(&run->made_model, &run->result, run->genotypes,
                          options_for(run, "model_build"), &run->error));
    return deliver_model(run);
}

static int run_self_test(invocation *run)
{
    TRY(cairs_self_test(&run->result, &run->error));
    return deliver_checks(run);
}

/* ---- The table of commands ---- */

static const flag OUTPUT = {"output", "FILE", "write the result here, not to standard output"};
static const flag OUTPUT_MODEL = {"output", "FILE", "save the model here, packed"};
static const flag OUTPUT_FOLDER = {"output", "FOLDER", "the new folder"};
static const flag SUMMARY = {"summary", "FILE",
                             "write the summary table here, not to standard output"};
static const flag ATTACHMENT = {"attachment", "NAME=FILE",
                                "write one of the further tables that come with the result",
                                .repeats = true};
static const flag MODEL = {"model", "MODEL",
                           "cad, crc, a packed model, or a manifest or its folder"};
static const flag PANEL_MODEL = {"model", "MODEL", "the model whose ancestry panel is used", "cad"};
static const flag VALIDATED_MODEL = {"model", "MODEL",
                                     "a model that gives each person's risk up to their own exit"};
static const flag PATIENTS = {"patients", "FILE", "a table of clinical values, one row a patient"};
static const flag FHIR = {"fhir", "BUNDLE", "one patient as a FHIR R4 Bundle, in place of a table"};
static const flag RISK_FORMAT = {
    "format", "tsv|csv|json|fhir|html",
    "a table, or one patient's FHIR RiskAssessment or HTML report; with --fhir or --report-on, "
    "json is a report too"};
static const flag REPORT_ON = {"report-on", "SAMPLE", "the patient whom the report is for"};
static const flag PANEL_GENOTYPES = {"panel-genotypes", "FILE",
                                     "labelled reference genotypes to fit the ancestry panel on",
                                     .repeats = true};

/* clang-format off */
const command COMMANDS[] = {
    {"score", "-w WEIGHTS [-w ...] [FLAGS] GENOTYPES...",
     "sum polygenic scores for each person",
     "cairs score -w PGS000018.txt.gz cohort.vcf.gz -o scores.tsv",
     1, SIZE_MAX, {"score", "table_write"}, {&OUTPUT, &ATTACHMENT}, run_score},
    {"ancestry", "[-m MODEL] [FLAGS] GENOTYPES...",
     "project people on a model's ancestry panel",
     "cairs ancestry cohort.pgen -o ancestry.tsv",
     1, SIZE_MAX, {"ancestry", "table_write"}, {&PANEL_MODEL, &OUTPUT, &ATTACHMENT}, run_ancestry},
    {"risk", "-m MODEL {-p PATIENTS | --fhir BUNDLE} [FLAGS] [GENOTYPES...]",
     "give each patient's absolute risk, with and without the score",
     "cairs risk -m cad -p patients.csv cohort.vcf.gz -o risks.tsv",
     0, SIZE_MAX, {"risk", "fhir_read", "report", "table_read", "table_write"},
     {&MODEL, &PATIENTS, &FHIR, &OUTPUT, &RISK_FORMAT, &REPORT_ON, &ATTACHMENT}, run_risk},
    {"merge", "{-w WEIGHTS [-w ...] | -m MODEL -p PATIENTS} [FLAGS] PIECES...",
     "join pieces saved by score or risk into the result of a single run",
     "cairs merge -w PGS000018.txt.gz chr*.piece -o scores.tsv",
     1, SIZE_MAX, {"score", "risk", "fhir_read", "report", "table_read", "table_write"},
     {&MODEL, &PATIENTS, &FHIR, &OUTPUT, &RISK_FORMAT, &REPORT_ON, &ATTACHMENT}, run_merge},
    {"validate", "[FLAGS] COHORT",
     "measure how well risks predict a cohort's outcomes",
     "cairs validate cohort.tsv --time years --event cad --risk integrated_risk --horizon 10",
     1, 1, {"validate", "table_read", "table_write"}, {&VALIDATED_MODEL, &OUTPUT, &ATTACHMENT},
     run_validate},
    {"calibrate", "-m MODEL -o FILE [FLAGS] COHORT [GENOTYPES...]",
     "recalibrate a model to a cohort",
     "cairs calibrate -m cad --time years --event cad cohort.tsv cohort.pgen -o local.cairs",
     1, SIZE_MAX, {"calibrate", "table_read", "table_write"},
     {&MODEL, &OUTPUT_MODEL, &SUMMARY, &ATTACHMENT}, run_calibrate},
    {"fit", "--recipe RECIPE -o FILE [FLAGS] COHORT [GENOTYPES...]",
     "fit a model to a cohort by one of the papers' methods",
     "cairs fit --recipe cairs -w a.txt -w b.txt --time years --event cad cohort.tsv cohort.pgen "
     "--panel-genotypes reference.pgen --labels groups.tsv --reference-build GRCh38 -o my.cairs",
     1, SIZE_MAX, {"fit", "table_read", "table_write"},
     {&OUTPUT_MODEL, &PANEL_GENOTYPES, &SUMMARY, &ATTACHMENT}, run_fit},
    {"model show", "[FLAGS] MODEL",
     "describe a model: its outcome, population, status and sources",
     "cairs model show cad",
     1, 1, {"table_write"}, {&OUTPUT}, run_model_show},
    {"model sites", "[FLAGS] MODEL",
     "list the sites that a laboratory must supply",
     "cairs model sites cad -o sites.tsv",
     1, 1, {"model_sites", "table_write"}, {&OUTPUT}, run_model_sites},
    {"model check", "[FLAGS] MODEL",
     "check that a model's figures are consistent",
     "cairs model check crc",
     1, 1, {"table_write"}, {&OUTPUT}, run_model_check},
    {"model pack", "-o FILE MODEL",
     "save a model as one checksummed file",
     "cairs model pack my-model -o my-model.cairs",
     1, 1, {0}, {&OUTPUT_MODEL}, run_model_pack},
    {"model unpack", "-o FOLDER MODEL",
     "save a model as a manifest and text tables",
     "cairs model unpack crc -o my-crc-model",
     1, 1, {0}, {&OUTPUT_FOLDER}, run_model_unpack},
    {"model build", "-w WEIGHTS -o FILE [FLAGS] [GENOTYPES...]",
     "make a model from a scoring file, reference genotypes and published effects",
     "cairs model build -w a.txt --effect 1.5 --labels groups.tsv --reference-build GRCh38 "
     "reference.pgen -o my.cairs",
     0, SIZE_MAX, {"model_build", "table_write"}, {&OUTPUT_MODEL, &SUMMARY, &ATTACHMENT},
     run_model_build},
    {"self-test", "[FLAGS]",
     "verify this installation against known answers",
     "cairs self-test",
     0, 0, {"table_write"}, {&OUTPUT}, run_self_test},
    {0}};
/* clang-format on */
