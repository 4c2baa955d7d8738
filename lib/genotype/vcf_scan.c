/* Walks the records of a VCF or BCF file, and hands the wanted loci to the visitor. */
#include "base/number.h"
#include "genotype/tabix.h"
#include "genotype/vcf.h"
#include "io/shares.h"

#include <math.h>
#include <stdlib.h>

enum {
    OUTLINE_BATCH = 256,
/* A piece fits the second-level cache, unless the records are too long for that. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    SMALLEST_PIECE = 256, /* so that a small input is cut into several */
#else
    SMALLEST_PIECE = 3 << 17,
#endif
    LARGEST_PIECE = 1 << 23,
    PIECE_BYTES_PER_PERSON = 16,
    /* Whether a file lists only variants is judged from the records that start this early. They
     * are read with an index too, so that the index cannot change the verdict. */
    SAMPLED_BYTES_PER_PERSON = 1 << 19
};

typedef struct scanning {
    const vcf_reader *file; /* first, for vcf_encoding.cut */
    const scan *request;
    vcf_worker **workers;
} scanning;

static size_t sampled_bytes(const vcf_reader *file)
{
    size_t people = file->common.people.count;
    return people <= FEW_PEOPLE ? people * SAMPLED_BYTES_PER_PERSON : 0;
}

uint32_t vcf_first_rsid(span identifiers)
{
    uint32_t rsid = 0;
    while (identifiers.size && !rsid)
        rsid = rsid_parse(span_cut(&identifiers, ';'));
    return rsid;
}

double vcf_lower_quality(double lowest, float value)
{
    /* Rounding undoes the float, so that 0.7 passes a floor of 0.7. */
    return isfinite(value) ? fmin(lowest, round((double)value * 1e6) / 1e6) : lowest;
}

double vcf_lower_quality_text(double lowest, span values)
{
    double number;
    while (values.size)
        if (number_parse(span_cut(&values, ','), &number) && fabs(number) < 1e6)
            lowest = vcf_lower_quality(lowest, (float)number);
    return lowest;
}

static bool is_unspecified(span allele)
{
    return allele.bytes[0] == '<' && (span_is(allele, "<NON_REF>") || span_is(allele, "<*>"));
}

/* The longest of the people's own lengths for a block, or 0. */
static int longest_length(vcf_worker *worker, const vcf_record *record, uint32_t *longest,
                          cairs_error *error)
{
    const vcf_reader *file = worker->file;
    const call_values *call = &worker->call;
    TRY(file->encoding->lay_out(worker, record, error));
    if (!has_field(worker->layout.fields, FIELD_LEN))
        return CAIRS_OK;
    for (size_t person = 0; person < file->common.people.count; person++) {
        TRY(file->encoding->read_call(worker, record, person, 1u << FIELD_LEN, error));
        float length = call->present && call->counts[FIELD_LEN] ? call->values[FIELD_LEN][0] : 0;
        if (length > (float)*longest && length < (float)INT32_MAX)
            *longest = (uint32_t)length;
    }
    return CAIRS_OK;
}

/* Works out how far a record with no real ALT reaches. `end` is INFO's, or 0. */
static int measure_block(vcf_worker *worker, variant *out, vcf_record *record, uint32_t end,
                         cairs_error *error)
{
    uint32_t length = 0;
    if (worker->file->has_block_lengths)
        TRY(longest_length(worker, record, &length, error));
    if (length)
        end = out->position + length - 1;
    if (end && end < out->position)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the reference block's END is before its POS");
    if (end)
        out->last = end;
    record->is_gvcf_block = end || out->allele_count > 1;
    if (record->is_gvcf_block || out->last > out->position) {
        out->flags |= VARIANT_BLOCK;
        worker->alleles[record->first_allele].size = 1;
    }
    return CAIRS_OK;
}

static int parse_record(vcf_worker *worker, const vcf_outline *outline, variant *out,
                        vcf_record *record, cairs_error *error)
{
    *out = (variant){.chromosome = outline->chromosome,
                     .flags = VARIANT_HAS_REFERENCE,
                     .position = outline->position,
                     .quality = NAN,
                     .record = record};
    TRY(worker->file->encoding->parse(worker, outline, out, record, error));
    const span *alleles = worker->alleles + record->first_allele;
    size_t count = worker->allele_count - record->first_allele;
    if (count == 0 || count > MOST_ALLELES)
        return FAIL(error, CAIRS_ERROR_FORMAT, "a record must have 1 to %d alleles", MOST_ALLELES);
    size_t unspecified = 0;
    for (size_t i = 0; i < count; i++) {
        if (alleles[i].size == 0)
            return FAIL(error, CAIRS_ERROR_FORMAT, "an allele is empty");
        unspecified += i && is_unspecified(alleles[i]);
    }
    if (count == 2 && span_is(alleles[1], "."))
        count = 1;
    uint32_t end = out->last;
    out->allele_count = (uint32_t)count;
    out->last = out->position + (uint32_t)alleles[0].size - 1;
    if (unspecified || count == 1)
        out->flags |= VARIANT_CLOSED;
    return unspecified == count - 1 ? measure_block(worker, out, record, end, error) : CAIRS_OK;
}

/* Fills the worker's variants from the records that start at unit `first` of the share. */
static int parse_records(vcf_worker *worker, const vcf_outline *outlines, size_t count,
                         uint64_t first, cairs_error *error)
{
    if (!ARRAY_RESERVE(worker->variants, worker->variant_capacity, count) ||
        !ARRAY_RESERVE(worker->records, worker->record_capacity, count))
        return FAIL_MEMORY(error);
    worker->allele_count = 0;
    for (size_t i = 0; i < count; i++) {
        vcf_record *record = &worker->records[i];
        *record = (vcf_record){.unit = first + i, .first_allele = worker->allele_count};
        int status = parse_record(worker, &outlines[i], &worker->variants[i], record, error);
        if (status != CAIRS_OK) {
            worker->faulty_unit = first + i + 1;
            return status;
        }
    }
    for (size_t i = 0; i < count; i++)
        worker->variants[i].alleles = worker->alleles + worker->records[i].first_allele;
    return CAIRS_OK;
}

/* A caller that lists only variants also lists the candidates that it rejected or filtered, so
 * those are no sign that it lists reference calls. */
static int sample_record(vcf_worker *worker, cairs_error *error)
{
    const vcf_reader *file = worker->file;
    const vcf_record *record = worker->records;
    const call_values *call = &worker->call;
    TRY(file->encoding->lay_out(worker, record, error));
    if (!has_field(worker->layout.fields, FIELD_GT) || record->is_rejected_candidate ||
        worker->variants->flags & VARIANT_FILTERED)
        return CAIRS_OK;
    size_t called = 0;
    size_t alternates = 0;
    for (size_t person = 0; alternates < 2 && person < file->common.people.count; person++) {
        TRY(file->encoding->read_call(worker, record, person, 1u << FIELD_GT, error));
        size_t ploidy = call->present ? call->counts[FIELD_GT] : 0;
        for (size_t i = 0; i < ploidy && i < MOST_CALL_VALUES; i++) {
            called += !isnan(call->values[FIELD_GT][i]);
            alternates += call->values[FIELD_GT][i] > 0;
        }
    }
    rarity_count(&worker->facts.sampled, called, alternates);
    return CAIRS_OK;
}

/* Parses a record for what its outline cannot tell. */
static int look_closer(vcf_worker *worker, vcf_outline *outline, uint64_t unit, bool sampled,
                       uint32_t *rsid, cairs_error *error)
{
    TRY(parse_records(worker, outline, 1, unit, error));
    outline->last = worker->variants->last;
    *rsid = worker->variants->rsid;
    worker->facts.blocks += worker->records->is_gvcf_block;
    int status = sampled ? sample_record(worker, error) : CAIRS_OK;
    if (status != CAIRS_OK)
        worker->faulty_unit = unit + 1;
    return status;
}

/* Most records of a sorted file fall in the same gap between wanted places as the one before. */
static bool is_wanted(vcf_worker *worker, const vcf_outline *outline, uint32_t rsid)
{
    const wanted *asked = worker->request->asked;
    if (asked->by_rsid || asked->everything)
        return wanted_has(asked, &worker->cursor, outline->chromosome, outline->position,
                          outline->last, rsid);
    uint64_t place = place_of(outline->chromosome, outline->position);
    if (place < worker->gap_start || place > worker->gap_end) {
        worker->gap_start = place;
        worker->gap_end = UINT64_MAX;
        for (size_t i = 0; i < WANTED_LISTS; i++) {
            places list = asked->lists[i];
            size_t at = list.count ? places_seek(list, &worker->cursor.at[i], place) : 0;
            if (at < list.count && list.items[at] < worker->gap_end)
                worker->gap_end = list.items[at];
        }
    }
    return worker->gap_end <= place_of(outline->chromosome, outline->last);
}

static bool is_placed(const vcf_outline *outline)
{
    return outline->chromosome != CHROMOSOME_OTHER && outline->position != 0;
}

static bool same_locus(const vcf_outline *one, const vcf_outline *other)
{
    return one->position == other->position && one->chromosome == other->chromosome &&
           is_placed(one);
}

static int walk_locus(vcf_worker *worker, vcf_outline *outlines, size_t count, uint64_t first,
                      const char *sample_end, cairs_error *error)
{
    const scan *request = worker->request;
    bool any_wanted = false;
    worker->facts.records += outlines->size ? count : 0;
    if (!is_placed(outlines))
        return CAIRS_OK;
    worker->facts.chromosomes |= 1u << outlines->chromosome;
    for (size_t i = 0; i < count; i++) {
        uint32_t rsid = 0;
        bool sampled = outlines[i].bytes < sample_end;
        if (outlines[i].needs_parsing || sampled || request->asked->by_rsid)
            TRY(look_closer(worker, &outlines[i], first + i, sampled, &rsid, error));
        any_wanted |= is_wanted(worker, &outlines[i], rsid);
    }
    if (!any_wanted)
        return CAIRS_OK;
    TRY(parse_records(worker, outlines, count, first, error));
    locus found = {worker->variants, count, vcf_decode, worker};
    return request->visit(request->context, worker->index, &found, error);
}

/* Passes quickly over lone records that lie within the current gap, but never the last. */
static size_t pass_unwanted(vcf_worker *worker, const vcf_outline *outlines, size_t start,
                            size_t count)
{
    uint8_t chromosome = place_chromosome(worker->gap_start);
    uint32_t from = place_position(worker->gap_start);
    uint32_t to = place_chromosome(worker->gap_end) == chromosome ? place_position(worker->gap_end)
                                                                  : UINT32_MAX;
    const vcf_outline *at = outlines + start;
    while (chromosome && at + 1 < outlines + count && at->last < to && at->position >= from &&
           at->chromosome == chromosome && !at->needs_parsing && at[1].position != at->position)
        at++;
    worker->facts.records += (size_t)(at - outlines) - start;
    return (size_t)(at - outlines);
}

/* Outlines are made in batches. The last locus of a batch may go on, so it waits for the next. */
static int walk_share(vcf_worker *worker, share *part, cairs_error *error)
{
    const vcf_reader *file = worker->file;
    span rest = part->bytes;
    size_t sampled =
        part->offset < sampled_bytes(file) ? sampled_bytes(file) - (size_t)part->offset : 0;
    const char *sample_end = rest.bytes + (sampled < rest.size ? sampled : rest.size);
    for (size_t held = 0; rest.size;) {
        size_t room = OUTLINE_BATCH + held;
        size_t count;
        if (!ARRAY_RESERVE(worker->outlines, worker->outline_capacity, held + room))
            return FAIL_MEMORY(error);
        vcf_outline *outlines = worker->outlines;
        int status = file->encoding->outline(worker, &rest, outlines + held, room, &count, error);
        count += held;
        if (status != CAIRS_OK) {
            worker->faulty_unit = part->units + count + 1;
            return status;
        }
        size_t start = 0;
        for (size_t end = 1; end <= count; end++) {
            if (end == start + 1 && outlines[start].bytes >= sample_end)
                end = (start = pass_unwanted(worker, outlines, start, count)) + 1;
            if (end < count ? same_locus(&outlines[start], &outlines[end]) : rest.size != 0)
                continue;
            TRY(walk_locus(worker, outlines + start, end - start, part->units + start, sample_end,
                           error));
            start = end;
        }
        held = count - start;
        memmove(outlines, outlines + start, held * sizeof *outlines);
        part->units += start;
    }
    return CAIRS_OK;
}

static void free_worker(vcf_worker *worker)
{
    free(worker->outlines);
    free(worker->variants);
    free(worker->records);
    free(worker->alleles);
    free(worker->starts);
    free(worker->unsure);
    free(worker->codes);
    buffer_release(&worker->layout.format);
    free(worker);
}

static vcf_worker *new_worker(const scanning *state, size_t index)
{
    size_t room = state->file->common.people.count + 256;
    vcf_worker *worker = array_new(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->file = state->file;
    worker->request = state->request;
    worker->kernels = vcf_kernels_for(state->request->work->cpu);
    worker->index = index;
    worker->starts = array_new(room, sizeof *worker->starts);
    worker->unsure = array_new(room, sizeof *worker->unsure);
    worker->codes = array_new(room / 4 + 64, 1);
    if (worker->starts && worker->unsure && worker->codes)
        return worker;
    free_worker(worker);
    return NULL;
}

static int parse_share(void *context, size_t index, share *part, cairs_error *error)
{
    scanning *state = context;
    if (!state->workers[index] && !(state->workers[index] = new_worker(state, index)))
        return FAIL_MEMORY(error);
    vcf_worker *worker = state->workers[index];
    worker->columns_text = worker->even_text = NULL;
    int status = walk_share(worker, part, error);
    part->faulty = status != CAIRS_OK && worker->faulty_unit;
    if (part->faulty)
        part->units = worker->faulty_unit - 1;
    return status;
}

static int run_workers(vcf_reader *self, const scan *request, cairs_error *error)
{
    size_t threads = request->work->threads;
    scanning state = {self, request, array_new(threads, sizeof(vcf_worker *))};
    if (!state.workers)
        return FAIL_MEMORY(error);
    size_t piece = self->common.people.count * PIECE_BYTES_PER_PERSON;
    share_plan plan = {.work = request->work,
                       .piece_size = piece < SMALLEST_PIECE  ? SMALLEST_PIECE
                                     : piece > LARGEST_PIECE ? LARGEST_PIECE
                                                             : piece,
                       .unit = self->encoding->unit,
                       .units_before = self->is_text ? self->header_lines : 0,
                       .cut = self->encoding->cut,
                       .parse = parse_share,
                       .context = &state};
    int status = shares_run(self->contents, &plan, error);
    for (size_t i = 0; i < threads; i++)
        if (state.workers[i]) {
            scan_facts_add(&self->common.facts, &state.workers[i]->facts);
            free_worker(state.workers[i]);
        }
    free(state.workers);
    return status;
}

/* Filling calls that are missing because they are 0/0 would give a biased sum. */
static int check_gaps(const reader *self, cairs_error *error)
{
    const scan_facts *facts = &self->facts;
    if (facts->with_gaps_instead < 20 ||
        facts->with_reference_calls * 30 >= facts->with_gaps_instead)
        return CAIRS_OK;
    return FAIL(error, CAIRS_ERROR_DATA,
                "%s: many calls are missing and hardly any is homozygous reference, as when "
                "variant-only files are merged or every 0/0 is below --min-call-quality. Give the "
                "gVCFs or, for whole genomes, each person's own file with --absent-is-reference",
                self->name);
}

int vcf_scan(reader *common, const scan *request, cairs_error *error)
{
    vcf_reader *self = (vcf_reader *)common;
    self->encoding = self->is_text ? vcf_text_encoding(request->work->cpu) : &BCF_ENCODING;
    tabix_selection selection = {0};
    /* Most indexers do not know that LEN extends a record. */
    if (self->contents->is_bgzf && !self->has_block_lengths) {
        tabix_query query = {.asked = request->asked,
                             .chromosomes = self->contigs.meanings,
                             .contig_count = self->contigs.count,
                             .leading_bytes = sampled_bytes(self)};
        TRY(tabix_select(&selection, common->input, &query, error));
    }
    if (selection.ranges)
        feed_select(self->contents, selection.ranges, selection.count);
    int status = run_workers(self, request, error);
    common->facts.chromosomes |= selection.chromosomes;
    if (selection.records > common->facts.records)
        common->facts.records = selection.records;
    free(selection.ranges);
    return status == CAIRS_OK ? check_gaps(common, error) : status;
}
