#include "support/exercises.h"

#include "io/table.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define FIXTURES "tests/fixtures/small"
#define SCORE "score weights=weights.txt min-coverage=0 "
#define VALIDATE "validate table=cohort.tsv time=years horizon=10 risk=old risk=new by=sex "

const exercise EXERCISES[] = {
    {"vcf", "people.vcf", SCORE "people.vcf match-report=true explain=SIM002"},
    {"vcf", "person.g.vcf", SCORE "person.g.vcf fasta=genome.fa"},
    {"vcf", "people.vcf.gz", SCORE "people.vcf.gz"},
    {"vcf", "gzip.vcf.gz", SCORE "gzip.vcf.gz"},
    {"bcf", "people.bcf", SCORE "people.bcf", WRAPPED_IN_BGZF},
    {"bed", "hard.bed", SCORE "hard.bed"},
    {"bed", "hard.bim", SCORE "hard.bed"},
    {"bed", "hard.fam", SCORE "hard.bed keep=keep.txt"},
    {"pgen", "several.pgen", SCORE "several.pgen"},
    {"pgen", "dosed.pgen", SCORE "dosed.pgen"},
    {"pgen", "several.pvar", SCORE "several.pgen"},
    {"pgen", "several.psam", SCORE "several.pgen"},
    {"pgen", "dosed.pvar.zst", SCORE "dosed.pgen"},
    {"bgen", "plain.bgen", SCORE "plain.bgen min-imputation-quality=0.1"},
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
    {"chain", "lift.chain", SCORE "hard.bed liftover=lift.chain"},
    {"chain", "genome.fa.fai", SCORE "person.g.vcf fasta=genome.fa"},
    {"table", "patients.csv", "risk model=cad.json table=patients.csv"},
    {"table", "cohort.tsv", VALIDATE "bootstrap=3 score=z covariate=sex"},
    {"model", "cad.model", "risk model=cad.model table=clinic.csv people.vcf", WRAPPED_IN_CHECKSUM},
    {"model", "cad.json", "risk model=cad.json table=patients.csv"},
    {"model", "crc.json", "risk model=crc.json table=patients.csv"},
    {"model", "crc_rates.tsv", "risk model=crc.json table=patients.csv"},
    {"model", "cad_weights.tsv", "pack model=whole.json"},
    {"model", "cad_groups.tsv", "check model=cad.json"},
    {"model", "panel_sites.tsv", "ancestry model=whole.json people.vcf"},
    {"model", "panel_points.tsv", "check model=whole.json"},
    {"piece", "people.piece", SCORE "people.piece match-report=true", WRAPPED_IN_CHECKSUM},
    {NULL, "people.vcf", SCORE "people.vcf piece=1/2 save-piece=saved"},
    {NULL, "people.vcf", SCORE "people.vcf consumer.txt"},
    {NULL, "cad.model", "sites model=cad.model"},
    {NULL, "cad.model", "describe model=cad.model"},
};

const size_t EXERCISE_COUNT = COUNT_OF(EXERCISES);

/* ---- Files ---- */

static buffer read_file(const char *path, bool inflated)
{
    buffer contents = {0};
    source *raw = NULL;
    stream *input = NULL;
    size_t got = 0;
    bool fine = source_open(&raw, path, NULL) == CAIRS_OK;
    if (fine && inflated)
        fine = stream_open(&input, raw, NULL) == CAIRS_OK &&
               stream_read_all(input, &contents, LONGEST_LINE, NULL) == CAIRS_OK;
    else if (fine)
        fine = buffer_reserve(&contents, raw->size) &&
               source_read(raw, contents.bytes, raw->size, &got, NULL) == CAIRS_OK;
    if (!fine)
        abort();
    contents.size += got;
    stream_close(input);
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
        buffer contents = read_file(path, false);
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        write_file(path, (span){contents.bytes, contents.size}, contents.size);
        buffer_release(&contents);
    }
    closedir(fixtures);
    return chdir(folder) == 0;
}

buffer exercise_contents(const exercise *chosen, bool unwrap)
{
    return read_file(chosen->file, unwrap && chosen->wrapped == WRAPPED_IN_BGZF);
}

/* Small stored blocks, so that records straddle them, and then the end marker. */
static void wrap_in_bgzf(buffer *wrapped, span contents)
{
    while (contents.size) {
        uint16_t size = (uint16_t)(contents.size < 300 ? contents.size : 300);
        const uint16_t block_size = (uint16_t)(size + 30);
        const uint16_t lengths[] = {size, (uint16_t)~size};
        const uint32_t trailer[] = {(uint32_t)crc32(0, (const Bytef *)contents.bytes, size), size};
        buffer_append(wrapped, "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0", 16);
        buffer_append(wrapped, &block_size, sizeof block_size);
        buffer_append(wrapped, "\1", 1);
        buffer_append(wrapped, lengths, sizeof lengths);
        buffer_append(wrapped, contents.bytes, size);
        buffer_append(wrapped, trailer, sizeof trailer);
        contents = span_skip(contents, size);
    }
    buffer_append(wrapped,
                  "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0", 28);
}

static uint64_t digest(uint64_t so_far, const void *bytes, size_t size)
{
    return (uint64_t)crc32(so_far >> 32, bytes, (uInt)size) << 32 |
           adler32(so_far & UINT32_MAX, bytes, (uInt)size);
}

/* By the layout that lib/io/archive.c documents, for sections under a MiB. */
static void mend_checksum(buffer *file)
{
    uint64_t directory_size;
    if (file->size < 64)
        return;
    memcpy(&directory_size, file->bytes + 24, sizeof directory_size);
    if (directory_size > file->size - 64)
        return;
    uint64_t checksum = digest(digest(1, file->bytes + 8, 16), file->bytes + 64, directory_size);
    size_t offset = 64 + (directory_size + 63) / 64 * 64;
    for (span rest = {file->bytes + 64, directory_size}; rest.size > 8;) {
        uint64_t size;
        memcpy(&size, rest.bytes, sizeof size);
        if (offset > file->size || size > file->size - offset)
            return;
        uint64_t part = digest(1, file->bytes + offset, size);
        checksum = size ? digest(checksum, &part, sizeof part) : checksum;
        offset += (size + 63) / 64 * 64;
        rest = span_skip(rest, sizeof size);
        span_cut(&rest, '\0');
    }
    memcpy(file->bytes + 40, &checksum, sizeof checksum);
}

void exercise_damage(const exercise *chosen, span contents, bool wrap)
{
    buffer wrapped = {0};
    if (wrap && chosen->wrapped == WRAPPED_IN_BGZF)
        wrap_in_bgzf(&wrapped, contents);
    else
        buffer_append(&wrapped, contents.bytes, contents.size);
    if (wrap && chosen->wrapped == WRAPPED_IN_CHECKSUM)
        mend_checksum(&wrapped);
    write_file(chosen->file, (span){wrapped.bytes, wrapped.size}, wrapped.size);
    buffer_release(&wrapped);
}

void exercise_cut(const exercise *chosen, size_t size)
{
    write_file(chosen->file, span_of(""), size);
}

/* ---- Calls ---- */

typedef struct handles {
    cairs_options *options;
    cairs_genotypes *genotypes;
    cairs_model *model, *made;
    cairs_table *table, *result;
} handles;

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
        return cairs_model_open(&held->model, value, error);
    if (strcmp(word, "table") == 0)
        return cairs_table_read(&held->table, value, NULL, error);
    return cairs_options_set(held->options, word, value, error);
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
    if (span_is(name, "validate"))
        return cairs_validate(result, held->table, held->model, held->options, error);
    if (span_is(name, "sites"))
        return cairs_model_sites(result, held->model, NULL, error);
    if (span_is(name, "check"))
        return cairs_model_check(result, held->model, error);
    if (span_is(name, "pack"))
        TRY(cairs_model_pack(held->model, "packed", error));
    return cairs_model_describe(result, held->model, error);
}

static int run(handles *held, const exercise *chosen, const char *threads, cairs_error *error)
{
    span words = span_of(chosen->call);
    span name = span_cut(&words, ' ');
    TRY(cairs_options_new(&held->options, error));
    TRY(cairs_options_set(held->options, "threads", threads, error));
    while (words.size) {
        char word[128];
        span next = span_cut(&words, ' ');
        snprintf(word, sizeof word, "%.*s", (int)next.size, next.bytes);
        TRY(take_word(held, word, error));
    }
    return make_call(held, name, error);
}

int exercise_run(const exercise *chosen, const char *threads, buffer *output, cairs_error *error)
{
    handles held = {0};
    buffer discarded = {0};
    int status = run(&held, chosen, threads, error);
    if (status == CAIRS_OK)
        status = table_append_tsv(output ? output : &discarded, held.result, error);
    buffer_release(&discarded);
    cairs_table_free(held.result);
    cairs_table_free(held.table);
    cairs_model_free(held.model);
    cairs_model_free(held.made);
    cairs_genotypes_free(held.genotypes);
    cairs_options_free(held.options);
    return status;
}
