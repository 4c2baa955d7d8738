#include "score/match_parts.h"

static bool is_ingredient(const match *out, const change *found)
{
    for (size_t i = 0; i < out->count && i < MOST_INGREDIENTS; i++)
        if (out->ingredients[i].record == found->record &&
            out->ingredients[i].allele == found->allele)
            return true;
    return false;
}

/* Adds the other alleles that take the place of the one beside a star. */
static void limit_stars(match *out, const locus *records, span beside)
{
    for (change found = {0}; next_change(records, &found);) {
        const variant *record = found.record;
        bool forward = record->flags & VARIANT_HAS_REFERENCE ||
                       span_equal_caseless(record->alleles[0], beside);
        change other = forward ? found : change_reversed(found);
        if (!is_star(found.from) && !is_star(found.to) && !is_ingredient(out, &other) &&
            (forward || span_equal_caseless(record->alleles[found.allele], beside)))
            add_aside(out, &other, PART_LIMITS_STARS);
    }
}

void match_add_stars(match *out, const locus *records, span partner, uint8_t base,
                     uint32_t position)
{
    enum { STAR_IDENTITY = '*' << 4 | 15 };
    size_t stars = 0;
    for (change found = {0}; next_change(records, &found);) {
        span beside = is_star(found.to) ? found.from : found.to;
        size_t offset = position ? (size_t)position - found.position : 0;
        if (!(is_star(found.from) || is_star(found.to)) ||
            !(found.record->flags & VARIANT_HAS_REFERENCE || span_equal_caseless(beside, partner) ||
              (offset < beside.size && base_of(beside.bytes[offset]) & base)))
            continue;
        add_part(out, (ingredient){found.record, is_star(found.to) ? found.allele : 0, false,
                                   STAR_IDENTITY, PART_STAR});
        if (++stars == 2)
            limit_stars(out, records, beside);
    }
}

const variant *match_find_voucher(const locus *records, uint32_t position, bool closed)
{
    const variant *block = NULL;
    for (size_t i = 0; i < records->count; i++) {
        const variant *record = &records->records[i];
        if (record->flags & VARIANT_BLOCK)
            block = position <= record->last ? record : block;
        else if ((position == 0 || position == record->position) &&
                 (record->flags & VARIANT_CLOSED ||
                  (closed && record->flags & VARIANT_HAS_REFERENCE)))
            return record;
    }
    return block;
}

static bool lists_only(const variant *record, size_t count)
{
    size_t real = 0;
    for (uint32_t allele = 1; allele < record->allele_count; allele++)
        real += !is_symbolic(record->alleles[allele]);
    return real == count;
}

void match_take_remainder(match *out)
{
    const ingredient *first = &out->ingredients[0];
    bool whole_record = out->count <= MOST_INGREDIENTS && lists_only(first->record, out->count);
    for (size_t i = 0; whole_record && i < out->count; i++)
        whole_record = out->ingredients[i].record == first->record && !out->ingredients[i].none;
    out->remainder = !whole_record;
    if (whole_record) {
        out->ingredients[0].allele = out->count == 1 && first->allele == 0;
        out->count = 1;
    }
}

static void start(match *out)
{
    out->found = OUTCOME_ABSENT;
    out->ambiguous = out->involved = out->remainder = false;
    out->count = 0;
}

void match_reference(match *out, const alleles *sought, uint8_t reference)
{
    start(out);
    if (sought->form == SHAPE_SNP) {
        match_reference_base(out, sought, reference);
    } else {
        out->found = reference ? OUTCOME_IMPLIED : OUTCOME_NO_REFERENCE;
        out->remainder = reference == REFERENCE_IS_EFFECT;
    }
}

/* Drops the ingredients whose record failed its filters, unless one has no sound repeat. */
static void apply_filters(match *out)
{
    size_t kept = 0;
    bool lost = false;
    for (size_t i = 0; i < out->count; i++) {
        bool covered = !(out->ingredients[i].record->flags & VARIANT_FILTERED);
        for (size_t j = 0; !covered && j < out->count; j++)
            covered = out->ingredients[j].identity == out->ingredients[i].identity &&
                      !(out->ingredients[j].record->flags & VARIANT_FILTERED);
        lost |= !covered;
    }
    for (size_t i = 0; i < out->count; i++)
        if (!(out->ingredients[i].record->flags & VARIANT_FILTERED))
            out->ingredients[kept++] = out->ingredients[i];
    out->count = kept;
    if (lost)
        out->found = OUTCOME_FILTERED;
}

/* Nearly every site is a SNP that meets one unfiltered record with the same two bases. */
static bool match_plainly(match *out, const variant *record, const alleles *sought,
                          uint32_t position)
{
    if (record->allele_count != 2 || record->position != position ||
        record->flags & (VARIANT_FILTERED | VARIANT_OBSERVED) || record->alleles[0].size != 1 ||
        record->alleles[1].size != 1)
        return false;
    uint8_t first = base_of(record->alleles[0].bytes[0]);
    uint8_t second = base_of(record->alleles[1].bytes[0]);
    if (!first || !second || first == second ||
        (first | second) != (sought->effect_base | sought->other_bases))
        return false;
    out->found = OUTCOME_MATCHED;
    out->involved = true;
    out->ambiguous = bases_complement(first) == second;
    add(out, record, second == sought->effect_base, false, 0);
    return true;
}

void match_site(match *out, const locus *records, const alleles *sought, uint32_t position,
                uint8_t reference, bool closed)
{
    start(out);
    if (records->count == 1 && match_plainly(out, records->records, sought, position))
        return;
    if (sought->form != SHAPE_SNP) {
        match_pair(out, records, sought, position, reference, closed);
    } else if (records->records->flags & VARIANT_OBSERVED) {
        out->ambiguous = sought->other_bases & bases_complement(sought->effect_base);
        match_observed(out, records, sought);
    } else {
        match_snp(out, records, sought, position, reference, closed);
    }
    if (out->count > MOST_INGREDIENTS || (outcome_is_counted(out->found) && !out->count))
        out->found = OUTCOME_UNRESOLVED;
    if (outcome_is_counted(out->found))
        apply_filters(out);
}
