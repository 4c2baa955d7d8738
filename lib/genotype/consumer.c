#include "genotype/consumer.h"

#include "genotype/roster.h"
#include "io/path.h"
#include "io/zip.h"

#include <math.h>
#include <stdlib.h>

/* A vendor's download unpacks to about a tenth of this. */
enum { LARGEST_ZIP = 1 << 28, PROBES_PER_TASK = 1 << 14 };

/* Well-known SNPs from dbSNP: their positions in GRCh37 and GRCh38, and for two in NCBI36. */
static const struct {
    uint32_t rsid;
    uint8_t chromosome;
    uint32_t positions[3];
} LANDMARKS[] = {
    {3094315, 1, {752566, 817186, 742429}}, {2341354, 1, {918573, 983193, 908436}},
    {11591147, 1, {55505647, 55039974}},    {9349379, 6, {12903957, 12903725}},
    {10455872, 6, {161010118, 160589086}},  {2107595, 7, {19049388, 19009765}},
    {11556924, 7, {129663496, 130023656}},  {964184, 11, {116648917, 116778201}},
    {7412, 19, {45412079, 44908822}},       {16892766, 8, {117630683, 116618444}},
    {6983267, 8, {128413305, 127401060}},
};

typedef struct consumer_reader {
    reader common;
    probes list;
    const scan *request;
} consumer_reader;

/* Converted files can name the wrong build, so the positions vote. Three landmarks that are in
 * neither of the recent builds mean an older one. */
static genome_build infer_build(const probes *list)
{
    size_t votes[BUILD_OLDER + 1] = {0};
    uint64_t sieve[64] = {0};
    for (size_t i = 0; i < COUNT_OF(LANDMARKS); i++)
        sieve[LANDMARKS[i].rsid % 64] |= UINT64_C(1) << LANDMARKS[i].rsid / 64 % 64;
    for (const probe *at = list->items; at < list->items + list->count; at++) {
        if (!(sieve[at->rsid % 64] >> at->rsid / 64 % 64 & 1))
            continue;
        for (size_t i = 0; i < COUNT_OF(LANDMARKS); i++) {
            if (at->rsid != LANDMARKS[i].rsid || at->chromosome != LANDMARKS[i].chromosome)
                continue;
            genome_build build = BUILD_OLDER;
            while (build != BUILD_UNKNOWN && LANDMARKS[i].positions[build - 1] != at->position)
                build--;
            votes[build]++;
        }
    }
    if (votes[BUILD_UNKNOWN] >= 3)
        votes[BUILD_OLDER] += votes[BUILD_UNKNOWN];
    genome_build best = BUILD_GRCH37;
    for (genome_build build = BUILD_GRCH38; build <= BUILD_OLDER; build++)
        best = votes[build] > votes[best] ? build : best;
    return votes[best] ? best : BUILD_UNKNOWN;
}

static uint64_t probe_place(const probe *item)
{
    return place_of(item->chromosome, item->position);
}

static int compare_probes(const void *left, const void *right)
{
    uint64_t one = probe_place(left);
    uint64_t other = probe_place(right);
    return (one > other) - (one < other);
}

static void sort_probes(probes *list)
{
    for (size_t i = 1; i < list->count; i++)
        if (compare_probes(&list->items[i - 1], &list->items[i]) > 0) {
            qsort(list->items, list->count, sizeof *list->items, compare_probes);
            return;
        }
}

/* The probes at one place all get the call of those that have one, or none if those disagree. */
static void reconcile_probes(probes *list)
{
    for (size_t start = 0, end; start < list->count; start = end) {
        probe *items = list->items;
        char agreed[2] = {0};
        bool agree = true;
        for (end = start; end < list->count && !compare_probes(&items[start], &items[end]); end++) {
            if (!agreed[0])
                memcpy(agreed, items[end].bases, 2);
            agree &= !items[end].bases[0] || memcmp(agreed, items[end].bases, 2) == 0;
        }
        for (size_t i = start; i < end; i++)
            memcpy(items[i].bases, agree ? agreed : "\0", 2);
    }
}

static int decode_probe(void *decoder, const variant *record, uint32_t allele, calls *out,
                        cairs_error *error)
{
    (void)decoder;
    (void)allele;
    (void)error;
    out->codes = NULL;
    out->has_two_copies = false;
    out->dosages[0] = record->allele_count ? 2 * DOSAGE_ONE / record->allele_count : DOSAGE_MISSING;
    return CAIRS_OK;
}

/* The probes at a place make one record, under the lowest of their rsIDs that is asked for. */
static int visit_place(const scan *request, size_t worker, wanted_cursor *cursor,
                       const probe *first, size_t count, cairs_error *error)
{
    const wanted *asked = request->asked;
    uint32_t rsid = 0;
    bool named = false;
    for (const probe *at = first; at < first + count; at++) {
        wanted_cursor unused = {0};
        bool is_named = asked->by_rsid && wanted_has(asked, &unused, 0, 0, 0, at->rsid);
        if (at->rsid && (is_named > named || (is_named == named && at->rsid - 1 < rsid - 1))) {
            rsid = at->rsid;
            named = is_named;
        }
    }
    if (!wanted_has(asked, cursor, first->chromosome, first->position, first->position, rsid))
        return CAIRS_OK;
    const span alleles[] = {{first->bases, 1}, {first->bases + 1, 1}};
    bool called = first->bases[0] != 0;
    variant record = {.chromosome = first->chromosome,
                      .flags = VARIANT_CLOSED | VARIANT_OBSERVED | (called ? 0 : VARIANT_FILTERED),
                      .position = first->position,
                      .last = first->position,
                      .rsid = rsid,
                      .allele_count = called ? 1 + (first->bases[0] != first->bases[1]) : 0,
                      .alleles = alleles,
                      .quality = NAN};
    return request->visit(request->context, worker, &(locus){&record, 1, decode_probe}, error);
}

/* A task has the places whose first probe is among its own. */
static int visit_probes(void *context, size_t worker, size_t task, cairs_error *error)
{
    const consumer_reader *self = context;
    const probe *items = self->list.items;
    size_t count = self->list.count;
    wanted_cursor cursor = {0};
    for (size_t at = task * PROBES_PER_TASK; at < count && at / PROBES_PER_TASK == task; at++) {
        if (at && !compare_probes(&items[at - 1], &items[at]))
            continue;
        size_t end = at + 1;
        while (end < count && !compare_probes(&items[at], &items[end]))
            end++;
        TRY(visit_place(self->request, worker, &cursor, &items[at], end - at, error));
    }
    return CAIRS_OK;
}

static uint32_t chromosomes_from(const probes *list, size_t first)
{
    uint32_t chromosomes = 0;
    for (size_t i = first; i < list->count; i++)
        chromosomes |= 1u << list->items[i].chromosome;
    return chromosomes;
}

static int scan_probes(reader *common, const scan *request, cairs_error *error)
{
    consumer_reader *self = (consumer_reader *)common;
    self->request = request;
    common->facts.records = self->list.count;
    common->facts.chromosomes = chromosomes_from(&self->list, 0);
    return job_run(request->work, "reading genotypes", self->list.count / PROBES_PER_TASK + 1,
                   visit_probes, self, error);
}

static int read_member(probes *list, const char *archive_name, span name, span bytes,
                       cairs_error *error)
{
    buffer label = {0};
    source *input = NULL;
    feed *text = NULL;
    buffer_printf(&label, "%s (%.*s)", archive_name, SPAN_PRINT(name));
    int status = label.failed
                     ? FAIL_MEMORY(error)
                     : source_open_memory(&input, label.bytes, bytes.bytes, bytes.size, error);
    if (status == CAIRS_OK)
        status = feed_open(&text, input, error);
    if (status == CAIRS_OK)
        status = probes_read(list, text, error);
    feed_close(text);
    source_close(input);
    buffer_release(&label);
    return status;
}

/* X may be in a file of its own. Files that are not raw data, such as a note, are passed over. */
static int read_members(probes *list, zip *members, buffer *bytes, cairs_error *error)
{
    for (uint32_t seen = 0; members->files_left;) {
        span name;
        size_t first = list->count;
        TRY(zip_next(members, &name, bytes, error));
        TRY(read_member(list, members->name, name, (span){bytes->bytes, bytes->size}, error));
        uint32_t chromosomes = chromosomes_from(list, first);
        if (seen & chromosomes & ((1u << CHROMOSOME_X) - 1))
            return FAIL(error, CAIRS_ERROR_FORMAT,
                        "%s: the zip archive holds more than one genome; unzip it first",
                        members->name);
        seen |= chromosomes;
    }
    if (!list->vendor)
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: the zip archive holds no consumer raw data; unzip any other format first",
                    members->name);
    return CAIRS_OK;
}

static int read_zip(probes *list, feed *contents, cairs_error *error)
{
    const char *name = contents->input->name;
    span whole = {0};
    if (contents->input->size < LARGEST_ZIP)
        TRY(feed_peek(contents, LARGEST_ZIP, &whole, error));
    if (!whole.size || whole.size >= LARGEST_ZIP)
        return FAIL(error, CAIRS_ERROR_LIMIT,
                    "%s: the zip archive is larger than the limit of %d MB; unzip it first", name,
                    LARGEST_ZIP >> 20);
    zip members;
    TRY(zip_open(&members, name, whole, LARGEST_ZIP, error));
    buffer bytes = {0};
    int status = read_members(list, &members, &bytes, error);
    buffer_release(&bytes);
    return status;
}

/* By the file, without its endings: jane.doe and jane.roe are two people. */
static int name_person(reader *common, cairs_error *error)
{
    static const char *const ENDINGS[] = {".zip", ".gz", ".zst", ".txt", ".csv", ".tsv"};
    span name = path_file_name(common->name);
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        if (span_has_ending(name, ENDINGS[i]) && name.size > strlen(ENDINGS[i]))
            name.size -= strlen(ENDINGS[i]);
    return names_add(&common->people, name) == NOT_FOUND ? FAIL_MEMORY(error) : CAIRS_OK;
}

static int load(consumer_reader *self, feed *contents, cairs_error *error)
{
    const char *name = self->common.name;
    probes *list = &self->list;
    TRY(zip_is(contents->input->head) ? read_zip(list, contents, error)
                                      : probes_read(list, contents, error));
    if (!list->vendor)
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: not a known genotype format: VCF, BCF, PLINK bed or pgen, BGEN, or raw "
                    "data from 23andMe, AncestryDNA, MyHeritage or FamilyTreeDNA",
                    name);
    if (list->count == 0)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the raw data has no genotypes", name);
    self->common.format = list->vendor;
    self->common.build = infer_build(list);
    sort_probes(list);
    reconcile_probes(list);
    return name_person(&self->common, error);
}

static void release(reader *common)
{
    free(((consumer_reader *)common)->list.items);
}

int consumer_open(reader **out, feed *contents, cairs_error *error)
{
    consumer_reader *self = reader_new(sizeof *self, NULL, contents->input);
    if (!self)
        return FAIL_MEMORY(error);
    self->common.scan = scan_probes;
    self->common.release = release;
    int status = load(self, contents, error);
    if (status != CAIRS_OK) {
        reader_discard(&self->common);
        return status;
    }
    feed_close(contents);
    *out = &self->common;
    return CAIRS_OK;
}
