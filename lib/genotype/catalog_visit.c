#include "genotype/catalog.h"

#include <stdlib.h>

enum {
    WINDOW_SIZE = 1 << 19, /* few reads, and still in cache when it is visited */
    WIDEST_GAP = 1 << 13,  /* bytes that are cheaper to read than to skip */
    CACHE_LINE = 64,
    CALLS_PER_TASK = 1 << 24,
    MOST_ENTRIES_PER_TASK = 1 << 13,
    TASKS_PER_THREAD = 8
};

struct fetcher {
    const source *input;
    const entry *next, *end; /* what is left of the worker's task */
    buffer window;
    const uint8_t *bytes;
    uint64_t start, stop;
};

typedef struct visitor {
    const catalog_format *format;
    fetcher input;
    void *scratch;
    variant *records;
    pick *picks;
    span *alleles;
    size_t records_capacity, picks_capacity, alleles_capacity;
    scan_facts facts;
    char apart_from_the_next[CACHE_LINE];
} visitor;

typedef struct tour {
    const catalog *kept;
    const reader *self;
    const scan *request;
    size_t entries_per_task;
    visitor *visitors;
} tour;

void pick_describe(const pick *record, const char *problem, cairs_error *error)
{
    error_describe(error, CAIRS_ERROR_FORMAT, "%s: the variant at %s:%lu %s", record->self->name,
                   chromosome_name(record->item->chromosome), (unsigned long)record->item->position,
                   problem);
}

void biallelic_dosages(uint32_t *dosages, size_t people, const span *alleles, uint32_t allele)
{
    uint32_t least = allele_is_unusable(alleles[0]) ? 3 * DOSAGE_ONE / 2 + 1 : 0;
    uint32_t most = allele_is_unusable(alleles[1]) ? DOSAGE_ONE / 2 - 1 : 2 * DOSAGE_ONE;
    for (size_t i = 0; i < people; i++) {
        uint32_t second = dosages[i];
        uint32_t copies = allele ? second : 2 * DOSAGE_ONE - second;
        dosages[i] = second < least || second > most ? DOSAGE_MISSING : copies;
    }
}

static uint64_t extend_read(const fetcher *input, uint64_t start, uint64_t stop)
{
    for (const entry *item = input->next; item < input->end; item++) {
        uint64_t end = item->offset + item->size;
        if (item->flags & VARIANT_FILTERED || (item->offset >= start && end <= stop))
            continue;
        if (item->offset < start || item->offset > stop + WIDEST_GAP || end - start > WINDOW_SIZE)
            break;
        stop = end;
    }
    return stop;
}

static int fill_window(fetcher *input, uint64_t offset, size_t size, cairs_error *error)
{
    uint64_t stop = extend_read(input, offset, offset + size);
    input->start = input->stop = 0;
    char *space = buffer_reserve(&input->window, stop - offset + CACHE_LINE);
    if (!space)
        return FAIL_MEMORY(error);
    /* The system copies fastest between addresses that are aligned alike. */
    space += (offset - (uintptr_t)space) % CACHE_LINE;
    TRY(source_read_at(input->input, offset, space, stop - offset, error));
    memset(space + (stop - offset), 0, BUFFER_SLACK);
    input->bytes = (const uint8_t *)space;
    input->start = offset;
    input->stop = stop;
    return CAIRS_OK;
}

int fetch_bytes(fetcher *input, uint64_t offset, size_t size, const uint8_t **bytes,
                cairs_error *error)
{
    if (input->input->memory && offset + size + BUFFER_SLACK <= input->input->size) {
        *bytes = (const uint8_t *)input->input->memory + offset;
        return CAIRS_OK;
    }
    if (!input->bytes || offset < input->start || offset + size > input->stop)
        TRY(fill_window(input, offset, size, error));
    *bytes = input->bytes + (offset - input->start);
    return CAIRS_OK;
}

/* A variant-only VCF is no less so for having been converted. */
static void count_rarity(rarity *records, const calls *copies, uint32_t allele, size_t people)
{
    size_t called = 0;
    size_t alternates = 0;
    for (size_t person = 0; person < people; person++) {
        uint32_t dosage = calls_dosage(copies, person);
        if (dosage == DOSAGE_MISSING)
            continue;
        called++;
        alternates += ((allele ? dosage : TWO_COPIES - dosage) + DOSAGE_ONE / 2) / DOSAGE_ONE;
    }
    rarity_count(records, called, alternates);
}

static int sample_calls(visitor *worker, const pick *record, cairs_error *error)
{
    _Alignas(CACHE_LINE) uint32_t dosages[256];
    calls copies = {dosages};
    TRY(worker->format->decode(record, 1, &copies, error));
    count_rarity(&worker->facts.sampled, &copies, 1, record->self->people.count);
    return CAIRS_OK;
}

static int decode_record(void *decoder, const variant *record, uint32_t allele, calls *out,
                         cairs_error *error)
{
    visitor *worker = decoder;
    const pick *picked = record->record;
    uint32_t in_file = allele;
    if (record->flags & VARIANT_CLOSED) {
        in_file = 0;
        while (in_file + 1 < picked->item->allele_count &&
               picked->alleles[in_file].bytes != record->alleles[allele].bytes)
            in_file++;
    }
    out->codes = NULL;
    out->has_two_copies = false;
    TRY(worker->format->decode(picked, in_file, out, error));
    if (picked->self->people.count <= FEW_PEOPLE && entry_shows_rarity(picked->item))
        count_rarity(&worker->facts.decoded, out, in_file, picked->self->people.count);
    return CAIRS_OK;
}

/* `alleles` has room for twice the entry's: as they are in the file, then the known ones. */
static variant describe_entry(const catalog *kept, const entry *item, span *alleles)
{
    span *known = alleles + item->allele_count;
    variant record = {.chromosome = item->chromosome,
                      .flags = item->flags,
                      .position = item->position,
                      .rsid = item->rsid,
                      .alleles = known,
                      .quality = item->quality};
    const char *text = kept->text.bytes + item->text;
    for (uint32_t i = 0; i < item->allele_count; i++) {
        alleles[i] = (span){text, text[0] && !text[1] ? 1 : strlen(text)};
        text += alleles[i].size + 1;
        if (allele_is_unknown(alleles[i]))
            record.flags |= VARIANT_CLOSED;
        else
            known[record.allele_count++] = alleles[i];
    }
    if (allele_is_unknown(alleles[0]))
        record.flags &= (uint8_t)~VARIANT_HAS_REFERENCE;
    /* PLINK writes no allele where nobody was called. */
    if (record.allele_count == 0)
        record.flags |= VARIANT_FILTERED;
    record.last = entry_last(item, alleles);
    return record;
}

static int visit_locus(const tour *shared, size_t index, size_t start, size_t end,
                       cairs_error *error)
{
    visitor *worker = &shared->visitors[index];
    const entry *items = shared->kept->entries + start;
    size_t count = end - start;
    size_t allele_count = 0;
    bool is_wanted = false;
    for (size_t i = 0; i < count; i++) {
        allele_count += items[i].allele_count;
        is_wanted |= items[i].is_wanted;
    }
    if (!ARRAY_RESERVE(worker->records, worker->records_capacity, count) ||
        !ARRAY_RESERVE(worker->picks, worker->picks_capacity, count) ||
        !ARRAY_RESERVE(worker->alleles, worker->alleles_capacity, 2 * allele_count))
        return FAIL_MEMORY(error);

    worker->input.next = items;
    span *alleles = worker->alleles;
    for (size_t i = 0; i < count; i++) {
        variant *record = &worker->records[i];
        *record = describe_entry(shared->kept, &items[i], alleles);
        record->record = &worker->picks[i];
        worker->picks[i] = (pick){shared->self, shared->request, &items[i],     start + i,
                                  alleles,      worker->scratch, &worker->input};
        if (shared->request->needs_quality && worker->format->measure_quality)
            TRY(worker->format->measure_quality(&worker->picks[i], &record->quality, error));
        if (items[i].is_sampled)
            TRY(sample_calls(worker, &worker->picks[i], error));
        alleles += 2 * (size_t)items[i].allele_count;
    }
    locus found = {worker->records, count, decode_record, worker};
    return is_wanted ? shared->request->visit(shared->request->context, index, &found, error)
                     : CAIRS_OK;
}

/* A locus belongs to the task in which it starts. */
static size_t task_start(const tour *shared, size_t task)
{
    size_t index = task * shared->entries_per_task;
    if (index >= shared->kept->count)
        return shared->kept->count;
    return index ? catalog_locus_end(shared->kept, index - 1) : 0;
}

static int visit_task(void *context, size_t index, size_t task, cairs_error *error)
{
    const tour *shared = context;
    visitor *worker = &shared->visitors[index];
    if (!worker->scratch && !(worker->scratch = array_new(1, worker->format->scratch_size)))
        return FAIL_MEMORY(error);
    size_t stop = task_start(shared, task + 1);
    worker->input.end = shared->kept->entries + stop;
    for (size_t start = task_start(shared, task), end; start < stop; start = end) {
        end = catalog_locus_end(shared->kept, start);
        TRY(visit_locus(shared, index, start, end, error));
    }
    return CAIRS_OK;
}

static size_t choose_task_size(size_t entries, size_t people, size_t threads)
{
    size_t size = CALLS_PER_TASK / (people ? people : 1);
    size_t share = entries / (threads * TASKS_PER_THREAD);
    if (threads > 1 && size > share)
        size = share;
    return size == 0 ? 1 : size < MOST_ENTRIES_PER_TASK ? size : MOST_ENTRIES_PER_TASK;
}

int catalog_visit(const catalog *kept, reader *self, const source *input,
                  const catalog_format *format, const scan *request, cairs_error *error)
{
    size_t threads = request->work->threads;
    tour shared = {kept, self, request, choose_task_size(kept->count, self->people.count, threads),
                   array_new(threads, sizeof *shared.visitors)};
    if (!shared.visitors)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < threads; i++)
        shared.visitors[i] = (visitor){.format = format, .input.input = input};
    size_t tasks = (kept->count + shared.entries_per_task - 1) / shared.entries_per_task;
    /* A pipe is visited a batch at a time, and reports its own progress. */
    const char *stage = input == self->input ? "reading genotypes" : NULL;
    int status = job_run(request->work, stage, tasks, visit_task, &shared, error);
    for (size_t i = 0; i < threads; i++) {
        visitor *worker = &shared.visitors[i];
        scan_facts_add(&self->facts, &worker->facts);
        if (worker->scratch && format->release_scratch)
            format->release_scratch(worker->scratch);
        free(worker->scratch);
        free(worker->records);
        free(worker->picks);
        free(worker->alleles);
        buffer_release(&worker->input.window);
    }
    free(shared.visitors);
    return status;
}
