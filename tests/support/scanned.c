#include "support/scanned.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <zlib.h>

typedef struct collector {
    scanned *found;
    bool needs_two_copies;
    pthread_mutex_t lock;
} collector;

static int decode_allele(const locus *place, const variant *record, uint32_t allele, size_t people,
                         scanned_record *kept, cairs_error *failure)
{
    size_t room = (people + 255) / 256 * 256;
    calls out = {.dosages = array_new(room, sizeof(uint32_t)),
                 .two_copies = kept->two_copies ? array_new(room, sizeof(uint32_t)) : NULL};
    int status = place->decode(place->decoder, record, allele, &out, failure);
    kept->had_codes = out.codes != NULL;
    for (size_t i = 0; status == CAIRS_OK && i < people; i++) {
        uint32_t dosage = out.dosages[i];
        if (out.codes) {
            uint32_t copies = out.meaning[out.codes[i / 4] >> i % 4 * 2 & 3];
            dosage = copies == CALL_MISSING ? DOSAGE_MISSING : copies * DOSAGE_ONE;
        }
        kept->dosages[allele * people + i] = dosage;
        if (out.two_copies && out.has_two_copies)
            kept->two_copies[allele * people + i] = out.two_copies[i];
    }
    free(out.dosages);
    free(out.two_copies);
    return status;
}

static int collect(void *context, size_t worker, const locus *place, cairs_error *failure)
{
    (void)worker;
    collector *shared = context;
    scanned *found = shared->found;
    size_t people = found->source->people.count;
    int status = CAIRS_OK;
    for (size_t i = 0; i < place->count && status == CAIRS_OK; i++) {
        const variant *record = &place->records[i];
        size_t cells = record->allele_count * people;
        scanned_record kept = {.facts = *record, .locus_size = place->count};
        kept.dosages = memset(array_new(cells, sizeof(uint32_t)), 0xff, cells * sizeof(uint32_t));
        kept.two_copies = shared->needs_two_copies ? array_new(cells, sizeof(uint32_t)) : NULL;
        buffer alleles = {0};
        buffer_append_text(&alleles, "");
        for (uint32_t allele = 0; allele < record->allele_count && status == CAIRS_OK; allele++) {
            buffer_append_text(&alleles, allele ? "," : "");
            buffer_append(&alleles, record->alleles[allele].bytes, record->alleles[allele].size);
            if (!(record->flags & VARIANT_FILTERED))
                status = decode_allele(place, record, allele, people, &kept, failure);
        }
        kept.alleles = alleles.bytes;
        pthread_mutex_lock(&shared->lock);
        if (!ARRAY_RESERVE(found->records, found->capacity, found->count + 1))
            abort();
        kept.arrival = found->count;
        found->records[found->count++] = kept;
        pthread_mutex_unlock(&shared->lock);
    }
    return status;
}

static int compare_records(const void *left, const void *right)
{
    const scanned_record *first = left;
    const scanned_record *second = right;
    uint64_t one = place_of(first->facts.chromosome, first->facts.position);
    uint64_t other = place_of(second->facts.chromosome, second->facts.position);
    if (one != other)
        return one < other ? -1 : 1;
    return first->arrival < second->arrival ? -1 : 1;
}

int scanned_read(scanned *found, const cairs_genotypes *genotypes, scan_plan plan)
{
    static const option *const GROUPS[] = {READER_OPTIONS, JOB_OPTIONS, NULL};
    static const wanted EVERYTHING = {.everything = true};
    scanned_release(found);
    settings chosen;
    source *input;
    TRY(settings_check(&chosen, plan.options, GROUPS, &error));
    TRY(genotypes_open_source(&input, genotypes, 0, &error));
    TRY(genotypes_open_reader(&found->source, genotypes, 0, input, &chosen, &error));
    chosen.work.threads = plan.threads ? plan.threads : 1;
    chosen.work.cpu = plan.cpu;
    collector shared = {found, plan.needs_two_copies, PTHREAD_MUTEX_INITIALIZER};
    scan request = {plan.asked ? plan.asked : &EVERYTHING, &chosen.work, plan.needs_quality,
                    collect, &shared};
    TRY(found->source->scan(found->source, &request, &error));
    if (found->count)
        qsort(found->records, found->count, sizeof *found->records, compare_records);
    return CAIRS_OK;
}

int scanned_read_file(scanned *found, const char *path, scan_plan plan)
{
    cairs_genotypes *genotypes;
    assert_ok(cairs_genotypes_new(&genotypes, &error));
    assert_ok(cairs_genotypes_add_file(genotypes, path, &error));
    int status = scanned_read(found, genotypes, plan);
    cairs_genotypes_free(genotypes);
    return status;
}

int scanned_read_buffer(scanned *found, const void *bytes, size_t size, scan_plan plan)
{
    cairs_genotypes *genotypes;
    assert_ok(cairs_genotypes_new(&genotypes, &error));
    assert_ok(cairs_genotypes_add_buffer(genotypes, bytes, size, &error));
    int status = scanned_read(found, genotypes, plan);
    cairs_genotypes_free(genotypes);
    return status;
}

void scanned_release(scanned *found)
{
    for (size_t i = 0; i < found->count; i++) {
        free(found->records[i].alleles);
        free(found->records[i].dosages);
        free(found->records[i].two_copies);
    }
    free(found->records);
    reader_close(found->source);
    *found = (scanned){0};
}

double scanned_copies(const scanned *found, size_t record, size_t allele, size_t person)
{
    uint32_t dosage = found->records[record].dosages[allele * found->source->people.count + person];
    return dosage == DOSAGE_MISSING ? NAN : (double)dosage / DOSAGE_ONE;
}

void assert_scanned(const scanned *found, const char *expected)
{
    buffer text = {0};
    buffer_append_text(&text, "");
    for (size_t i = 0; i < found->count; i++) {
        const variant *facts = &found->records[i].facts;
        buffer_printf(&text, "%s:%u %s", chromosome_name(facts->chromosome), facts->position,
                      found->records[i].alleles);
        for (size_t person = 0; facts->allele_count && person < found->source->people.count;
             person++) {
            double copies = scanned_copies(found, i, facts->allele_count - 1, person);
            if (isnan(copies))
                buffer_append_text(&text, " .");
            else
                buffer_printf(&text, " %.4g", copies);
        }
        buffer_append_text(&text, ";");
    }
    ck_assert_str_eq(text.bytes, expected);
    buffer_release(&text);
}

void assert_same_scans(const scanned *left, const scanned *right)
{
    size_t people = left->source->people.count;
    ck_assert_uint_eq(right->source->people.count, people);
    ck_assert_uint_eq(right->count, left->count);
    for (size_t i = 0; i < left->count; i++) {
        const scanned_record *one = &left->records[i];
        const scanned_record *other = &right->records[i];
        if (one->facts.chromosome != other->facts.chromosome ||
            one->facts.position != other->facts.position || one->locus_size != other->locus_size ||
            strcmp(one->alleles, other->alleles) != 0 ||
            memcmp(one->dosages, other->dosages,
                   one->facts.allele_count * people * sizeof *one->dosages) != 0)
            ck_abort_msg("record %zu differs", i);
    }
}

buffer read_whole(const char *path)
{
    enum { STEP = 1 << 16 };
    buffer text = {0};
    gzFile file = gzopen(path, "rb");
    ck_assert_msg(file, "cannot open %s", path);
    for (int got; (got = gzread(file, buffer_reserve(&text, STEP), STEP)) > 0;)
        text.size += (size_t)got;
    text.bytes[text.size] = '\0';
    gzclose(file);
    return text;
}

static double copies_in_cell(span format, span cell, size_t allele)
{
    span call = span_cut(&cell, ':');
    double sum = 0;
    if (span_is(format, "GT:DS") || span_is(format, "GT:HDS")) {
        if (cell.size == 0 || cell.bytes[0] == '.')
            return NAN;
        while (cell.size)
            sum += strtod(span_cut(&cell, ',').bytes, NULL);
        return allele ? sum : 2 - sum;
    }
    double ploidy = 0;
    for (const char *at = call.bytes; at < call.bytes + call.size; ploidy++) {
        char *end;
        if (*at == '.')
            return NAN;
        sum += strtoul(at, &end, 10) == allele;
        at = end + 1;
    }
    return 2 * sum / ploidy;
}

static size_t find_allele(span listed, span allele)
{
    for (size_t i = 0; listed.size; i++)
        if (span_equal_caseless(span_cut(&listed, ','), allele))
            return i;
    ck_abort_msg("allele %.*s is absent", SPAN_PRINT(allele));
    return 0;
}

static void compare_line(const scanned *found, size_t index, span line, double tolerance)
{
    enum { POS = 1, REF = 3, ALT, FORMAT = 8, FIXED };
    span fields[FIXED];
    for (size_t i = 0; i < FIXED; i++)
        fields[i] = span_cut(&line, '\t');
    if (index >= found->count ||
        found->records[index].facts.position != strtoul(fields[POS].bytes, NULL, 10))
        ck_abort_msg("record %zu is absent", index);
    span text = fields[REF];
    for (size_t allele = 0; text.size; allele++, text = span_cut(&fields[ALT], ',')) {
        size_t ours = find_allele(span_of(found->records[index].alleles), text);
        span cells = line;
        for (size_t person = 0; person < found->source->people.count; person++) {
            double expected = copies_in_cell(fields[FORMAT], span_cut(&cells, '\t'), allele);
            double copies = scanned_copies(found, index, ours, person);
            if (isnan(expected) != isnan(copies) || fabs(copies - expected) > tolerance)
                ck_abort_msg("%s: record %zu, allele %zu, person %zu: %g, not %g",
                             found->source->name, index, allele, person, copies, expected);
        }
    }
}

void assert_scanned_as_vcf(const scanned *found, const char *path, double tolerance)
{
    buffer text = read_whole(path);
    size_t count = 0;
    for (span rest = {text.bytes, text.size}; rest.size;) {
        span line = span_cut_line(&rest);
        if (line.bytes[0] != '#')
            compare_line(found, count++, line, tolerance);
    }
    ck_assert_uint_eq(found->count, count);
    buffer_release(&text);
}
