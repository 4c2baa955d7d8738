#include "support/exercises.h"

#include "io/table.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIXTURES "tests/fixtures/small"
#define SCORE "score weights=weights.txt min-coverage=0 "
#define VALIDATE "validate table=cohort.tsv time=years horizon=10 risk=old risk=new by=sex "
#define REFERENCE "study.bed labels=study.tsv reference-build=GRCh37 "
#define FIT "fit table=study.tsv " REFERENCE
#define SUPPLIED                                                                                   \
    "weights=candidates.txt baseline=supplied set=prior_ascvd=no "                                 \
    "set=lipid_treated=no "
#define RISK "risk model=cad.model table=clinic.csv "

const exercise EXERCISES[] = {
    {"vcf", "people.vcf", SCORE "people.vcf match-report=true explain=SIM002"},
    {"vcf", "person.g.vcf", SCORE "person.g.vcf fasta=genome.fa"},
    {"vcf", "wide.vcf", SCORE "wide.vcf"},
    {"vcf", "wide.vcf", SCORE "wide.vcf kernel=portable genotype-field=GT"},
    {"vcf", "people.vcf.gz", SCORE "people.vcf.gz"},
    {"vcf", "people.vcf.gz", SCORE "people.vcf.gz min-call-quality=20", WRAPPED_IN_BGZF},
    {"vcf", "gzip.vcf.gz", SCORE "gzip.vcf.gz"},
    {"bcf", "people.bcf", SCORE "people.bcf min-call-quality=20", WRAPPED_IN_BGZF},
    {"bcf", "wide.bcf", SCORE "wide.bcf", WRAPPED_IN_BGZF},
    {"plink", "hard.bed", SCORE "hard.bed"},
    {"plink", "hard.bim", SCORE "hard.bed"},
    {"plink", "hard.fam", SCORE "hard.bed keep=keep.txt"},
    {"plink", "several.pgen", SCORE "several.pgen"},
    {"plink", "dosed.pgen", SCORE "dosed.pgen"},
    {"plink", "wide.pgen", SCORE "wide.pgen"},
    {"plink", "wide.pgen", SCORE "wide.pgen kernel=portable remove=keep.txt"},
    {"plink", "several.pvar", SCORE "several.pgen"},
    {"plink", "several.psam", SCORE "several.pgen"},
    {"plink", "dosed.pvar.zst", SCORE "dosed.pgen"},
    {"bgen", "plain.bgen", SCORE "plain.bgen min-imputation-quality=0.1"},
    {"bgen", "wide.bgen", SCORE "wide.bgen"},
    {"bgen", "old.bgen", SCORE "old.bgen"},
    {"bgen", "zlib.bgen", SCORE "zlib.bgen"},
    {"bgen", "zstd.bgen", SCORE "zstd.bgen"},
    {"bgen", "zlib.sample", SCORE "zlib.bgen"},
    {"consumer", "consumer.txt", SCORE "consumer.txt"},
    {"consumer", "consumer.csv", SCORE "consumer.csv"},
    {"consumer", "consumer.zip", SCORE "consumer.zip"},
    {"index", "people.vcf.gz.tbi", SCORE "people.vcf.gz", WRAPPED_IN_BGZF},
    {"index", "people.bcf.csi", SCORE "people.bcf", WRAPPED_IN_BGZF},
    {"index", "plain.bgen.bgi", SCORE "plain.bgen"},
    {"scoring", "weights.txt", SCORE "people.vcf fasta=genome.fa absent-is-reference=true"},
    {"scoring", "weights.csv", SCORE "weights=weights.csv hard.bed match-report=true"},
    {"scoring", "frequencies.txt", SCORE "hard.bed frequencies=frequencies.txt"},
    {"scoring", "keep.txt", SCORE "people.vcf remove=keep.txt"},
    {"genome", "lift.chain", SCORE "hard.bed liftover=lift.chain"},
    {"genome", "genome.fa", SCORE "person.g.vcf fasta=genome.fa"},
    {"genome", "genome.fa.fai", SCORE "person.g.vcf fasta=genome.fa"},
    {"genome", "genome.fa.gz", SCORE "person.g.vcf fasta=genome.fa.gz", WRAPPED_IN_BGZF},
    {"genome", "genome.fa.gz.gzi", SCORE "person.g.vcf fasta=genome.fa.gz"},
    {"table", "patients.csv", "risk model=cad.json table=patients.csv format=json"},
    {"table", "spreadsheet.txt", "risk model=crc.json table=spreadsheet.txt format=csv"},
    {"table", "cohort.tsv", VALIDATE "bootstrap=3 score=z covariate=sex report=page",
     .sample = 150},
    {"manifest", "cad.json", "risk model=cad.json table=patients.csv"},
    {"manifest", "crc.json", "risk model=crc.json table=patients.csv"},
    {"manifest", "crc_rates.tsv", "risk model=crc.json table=patients.csv"},
    {"manifest", "cad_groups.tsv", "check model=cad.json"},
    {"manifest", "cad_weights.tsv", "describe model=whole.json"},
    {"manifest", "panel_sites.tsv", "ancestry model=whole.json clinic.vcf"},
    {"manifest", "panel_points.tsv", "check model=whole.json"},
    {"fhir", "bundle.json", "report model=cad.json complete=all bundle=bundle.json"},
    {"fhir", "codes.csv", "fhir value-sets=codes.csv as-of=2025-06-02 bundle=bundle.json"},
    {"stored", "cad.model", RISK "clinic.vcf", WRAPPED_AS_EDITS},
    {"stored", "cad.model", "check model=cad.model", WRAPPED_AS_EDITS},
    {"stored", "cad.model", "sites model=cad.model", WRAPPED_AS_EDITS},
    {"stored", "people.piece", SCORE "people.piece match-report=true", WRAPPED_AS_EDITS},
    {"stored", "stored.csv", "risk model=cad.model table=stored.csv", WRAPPED_WITH_VALUE},
    {NULL, NULL, SCORE "people.vcf piece=1/2 save-piece=saved"},
    {NULL, NULL, SCORE "people.vcf consumer.txt"},
    {NULL, NULL, VALIDATE "score=z strata=sex prevalence=0.1 report=page.html", .sample = 150},
    {NULL, NULL, VALIDATE "min-cell=2 by=z:0 report=page.html", .sample = 150},
    {NULL, NULL,
     "validate table=patients.csv join=patients.csv model=crc.json event=smoker@0 time=age@1 "
     "horizon=12 time-unit=months set=age=40 analysis=calibration"},
    {NULL, NULL, "report model=crc.json table=patients.csv"},
    {NULL, NULL, "pack model=crc.json output=packed"},
    {NULL, NULL, "self_test", .sample = 12},
    {NULL, NULL, "build " REFERENCE "template=cad.json weights=single.txt effect=1.5",
     .sample = 12},
    {NULL, NULL,
     "fit table=crowd.tsv crowd.bed labels=crowd.tsv reference-build=GRCh37 "
     "template=cad.json " SUPPLIED "recipe=cairs folds=2 min-cases=20",
     .sample = 12},
    {NULL, NULL, FIT SUPPLIED "template=cad.json recipe=gpsmult candidates=candidates.tsv",
     .sample = 12},
    {NULL, NULL,
     FIT
     "recipe=crc template=crc.json weights=single.txt min-cases=20 set=prior_crc=no set=race=white",
     .sample = 12},
    {NULL, NULL,
     "calibrate model=cad.json table=study.tsv min-cases=20 method=slope baseline=supplied "
     "set=prior_ascvd=no "
     "column=prs_z=z column=ancestry=group"},
};

const size_t EXERCISE_COUNT = COUNT_OF(EXERCISES);

/* ---- Files ---- */

buffer fixture_read(const char *path)
{
    buffer contents = {0};
    source *raw = NULL;
    if (source_open(&raw, path, NULL) != CAIRS_OK || !buffer_reserve(&contents, raw->size) ||
        source_read(raw, contents.bytes, raw->size, &contents.size, NULL) != CAIRS_OK)
        abort();
    contents.bytes[contents.size] = '\0';
    source_close(raw);
    return contents;
}

/* Writes `contents` over the start of a file of `size` bytes. Every file gets one date, so that no
 * index looks stale. */
static void write_file(const char *path, span contents, size_t size)
{
    const struct timespec dates[2] = {{1000000000}, {1000000000}};
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    if (file < 0 || write(file, contents.bytes, contents.size) != (ssize_t)contents.size ||
        ftruncate(file, (off_t)size) != 0 || futimens(file, dates) != 0 || close(file) != 0)
        abort();
}

void fixture_write(const char *path, const buffer *contents)
{
    write_file(path, span_in(contents), contents->size);
}

void fixture_cut(const char *path, size_t size)
{
    write_file(path, span_of(""), size);
}

/* The first patient, with the stored genetic value of their genotypes. */
static bool write_stored_patient(void)
{
    buffer risks = {0};
    buffer stored = {0};
    buffer patients = fixture_read("clinic.csv");
    bool made = exercise_run(RISK "clinic.vcf store-genetics=true", "1", &risks, NULL) == CAIRS_OK;
    const char *value = made ? strstr(risks.bytes, "cairs1.") : NULL;
    span rows = span_in(&patients);
    span header = span_cut_line(&rows);
    span first = span_cut_line(&rows);
    if (value) {
        buffer_printf(&stored, "%.*s,genetics\n%.*s,%.*s\n", (int)header.size, header.bytes,
                      (int)first.size, first.bytes, (int)strcspn(value, "\t\n"), value);
        fixture_write("stored.csv", &stored);
    }
    buffer_release(&risks);
    buffer_release(&stored);
    buffer_release(&patients);
    return value != NULL;
}

enum { STUDY_PEOPLE = 300, CROWD_COPIES = 12 };

static void write_crowd_lines(const char *from, const char *to, bool has_header)
{
    buffer study = fixture_read(from);
    buffer crowd = {0};
    span rest = span_in(&study);
    if (has_header)
        buffer_append(&crowd, study.bytes, span_cut(&rest, '\n').size + 1);
    for (size_t copy = 0; copy < CROWD_COPIES; copy++) {
        size_t start = crowd.size; /* SIM001 becomes SaM001, SbM001 and so on */
        buffer_append(&crowd, rest.bytes, rest.size);
        for (char *name = crowd.bytes + start;
             (name = memchr(name, 'I', (size_t)(crowd.bytes + crowd.size - name)));)
            *name = (char)('a' + copy);
    }
    fixture_write(to, &crowd);
    buffer_release(&crowd);
    buffer_release(&study);
}

/* The caIRS recipe needs thousands of people, who here are copies of the study's. */
static void write_crowd(void)
{
    enum { MAGIC_SIZE = 3, ROW_SIZE = STUDY_PEOPLE / 4 };
    buffer study = fixture_read("study.bed");
    buffer crowd = {0};
    buffer_append(&crowd, study.bytes, MAGIC_SIZE);
    for (size_t at = MAGIC_SIZE; at < study.size; at += ROW_SIZE)
        for (size_t copy = 0; copy < CROWD_COPIES; copy++)
            buffer_append(&crowd, study.bytes + at, ROW_SIZE);
    fixture_write("crowd.bed", &crowd);
    buffer_release(&crowd);
    buffer_release(&study);
    write_crowd_lines("study.fam", "crowd.fam", false);
    write_crowd_lines("study.tsv", "crowd.tsv", true);
    buffer variants = fixture_read("study.bim");
    fixture_write("crowd.bim", &variants);
    buffer_release(&variants);
}

bool exercises_enter(const char *folder)
{
    DIR *fixtures = opendir(FIXTURES);
    if (!fixtures)
        return false;
    for (const struct dirent *entry; (entry = readdir(fixtures));) {
        char path[1024];
        if (entry->d_name[0] == '.' || entry->d_name[0] == '_')
            continue;
        snprintf(path, sizeof path, FIXTURES "/%s", entry->d_name);
        buffer contents = fixture_read(path);
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        fixture_write(path, &contents);
        buffer_release(&contents);
    }
    closedir(fixtures);
    if (chdir(folder) != 0)
        return false;
    write_crowd();
    return exercise_run("pack model=whole.json output=cad.model", "1", NULL, NULL) == CAIRS_OK &&
           exercise_run(SCORE "people.vcf piece=1/1 save-piece=people.piece", "1", NULL, NULL) ==
               CAIRS_OK &&
           write_stored_patient();
}

/* ---- Calls ---- */

typedef struct handles {
    cairs_options *options, *writing;
    cairs_genotypes *genotypes;
    cairs_model *model, *made;
    cairs_table *table, *result;
    char output[128];
} handles;

/* The options so far are the Bundle's. */
static int read_bundle(handles *held, const char *path, cairs_error *error)
{
    stream *input = NULL;
    source *raw = NULL;
    buffer text = {0};
    TRY(cairs_options_set(held->options, "threads", NULL, error));
    int status = source_open(&raw, path, error);
    if (status == CAIRS_OK)
        status = stream_open(&input, raw, error);
    if (status == CAIRS_OK)
        status = stream_read_all(input, &text, LONGEST_LINE, error);
    if (status == CAIRS_OK)
        status = cairs_fhir_read(&held->table, text.bytes, text.size, held->options, error);
    buffer_release(&text);
    stream_close(input);
    source_close(raw);
    return status;
}

/* Each format of the first patient's report becomes a cell of the result. */
static int make_reports(handles *held, cairs_error *error)
{
    static const char *const FORMATS[] = {"html", "fhir", "json"};
    TRY(cairs_table_set_text(held->table, 0, "prs_z", "1.5", error));
    TRY(cairs_table_set_text(held->table, 0, "ancestry", "EUR", error));
    TRY(cairs_risk(&held->result, held->model, held->table, NULL, NULL, error));
    int status = CAIRS_OK;
    for (size_t i = 0; i < COUNT_OF(FORMATS) && status == CAIRS_OK; i++) {
        char *text = NULL;
        TRY(cairs_options_set(held->writing, "format", FORMATS[i], error));
        TRY(cairs_report(&text, held->model, held->table, held->result, 0, held->writing, error));
        status = cairs_table_set_text(held->result, 0, FORMATS[i], text, error);
        cairs_text_free(text);
    }
    return status == CAIRS_OK ? cairs_options_set(held->writing, "format", NULL, error) : status;
}

static int take_word(handles *held, char *word, cairs_error *error)
{
    char *value = strchr(word, '=');
    if (!value) {
        if (!held->genotypes)
            TRY(cairs_genotypes_new(&held->genotypes, error));
        return cairs_genotypes_add_file(held->genotypes, word, error);
    }
    *value++ = '\0';
    if (strcmp(word, "model") == 0)
        return cairs_model_open(&held->model, value, NULL, error);
    if (strcmp(word, "bundle") == 0)
        return read_bundle(held, value, error);
    if (strcmp(word, "table") == 0)
        return cairs_table_read(&held->table, value, NULL, error);
    if (strcmp(word, "output") != 0)
        return cairs_options_set(strcmp(word, "format") ? held->options : held->writing, word,
                                 value, error);
    snprintf(held->output, sizeof held->output, "%s", value);
    return CAIRS_OK;
}

static int make_call(handles *held, span name, cairs_error *error)
{
    cairs_table **result = &held->result;
    if (span_is(name, "score"))
        return cairs_score(result, held->genotypes, held->options, error);
    if (span_is(name, "ancestry"))
        return cairs_ancestry(result, held->model, held->genotypes, held->options, error);
    if (span_is(name, "risk"))
        return cairs_risk(result, held->model, held->table, held->genotypes, held->options, error);
    if (span_is(name, "report"))
        return make_reports(held, error);
    if (span_is(name, "fhir")) {
        *result = held->table;
        held->table = NULL;
        return CAIRS_OK;
    }
    if (span_is(name, "validate"))
        return cairs_validate(result, held->table, held->model, held->options, error);
    if (span_is(name, "build"))
        return cairs_model_build(&held->made, result, held->genotypes, held->options, error);
    if (span_is(name, "fit"))
        return cairs_fit(&held->made, result, held->table, held->genotypes, held->genotypes,
                         held->options, error);
    if (span_is(name, "calibrate"))
        return cairs_calibrate(&held->made, result, held->model, held->table, held->genotypes,
                               held->options, error);
    if (span_is(name, "self_test"))
        return cairs_self_test(result, error);
    if (span_is(name, "sites"))
        return cairs_model_sites(result, held->model, NULL, error);
    if (span_is(name, "check"))
        return cairs_model_check(result, held->model, error);
    if (span_is(name, "pack"))
        TRY(cairs_model_pack(held->model, held->output, error));
    if (span_is(name, "unpack"))
        TRY(cairs_model_unpack(held->model, held->output, error));
    *held->output = '\0';
    return cairs_model_describe(result, held->model, error);
}

static int collect(void *output, const char *bytes, size_t size)
{
    if (output)
        buffer_append(output, bytes, size);
    return 0;
}

static int run(handles *held, span words, const char *threads, buffer *output, cairs_error *error)
{
    span name = span_cut(&words, ' ');
    TRY(cairs_options_new(&held->options, error));
    TRY(cairs_options_new(&held->writing, error));
    TRY(cairs_options_set(held->options, "threads", threads, error));
    while (words.size) {
        char word[128];
        span next = span_cut(&words, ' ');
        snprintf(word, sizeof word, "%.*s", (int)next.size, next.bytes);
        TRY(take_word(held, word, error));
    }
    TRY(make_call(held, name, error));
    if (*held->output)
        TRY(cairs_table_write(held->result, held->output, held->writing, error));
    TRY(cairs_table_stream(held->result, collect, output, held->writing, error));
    const char *text;
    for (size_t i = 0; (text = cairs_table_attachment_name(held->result, i)); i++)
        TRY(cairs_table_stream(cairs_table_attachment(held->result, text), collect, output,
                               held->writing, error));
    for (size_t i = 0; (text = cairs_table_note(held->result, i)); i++)
        collect(output, text, strlen(text));
    return output && output->failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

int exercise_run(const char *call, const char *threads, buffer *output, cairs_error *error)
{
    handles held = {0};
    int status = run(&held, span_of(call), threads, output, error);
    cairs_table_free(held.result);
    cairs_table_free(held.table);
    cairs_model_free(held.model);
    cairs_model_free(held.made);
    cairs_genotypes_free(held.genotypes);
    cairs_options_free(held.options);
    cairs_options_free(held.writing);
    return status;
}
