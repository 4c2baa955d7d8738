/* Matching a site that is an insertion, a deletion or a longer substitution. */
#include "score/match_parts.h"

static bool is_among(span allele, span alternatives)
{
    for (span rest = alternatives; rest.size;)
        if (span_equal_caseless(span_cut(&rest, '/'), allele))
            return true;
    return alternatives.size == 0;
}

/* 0 if the change is not the site, else which of the site's alleles is the record's first. */
static int pair_side(const change *found, const alleles *sought, uint32_t position)
{
    bool loose = sought->form == SHAPE_LOOSE;
    span from = loose ? found->record->alleles[0] : found->from;
    span to = loose ? found->record->alleles[found->allele] : found->to;
    if (position && (loose ? found->record->position : found->position) != position)
        return 0;
    if (span_equal_caseless(from, sought->effect) && is_among(to, sought->other))
        return REFERENCE_IS_EFFECT;
    return span_equal_caseless(to, sought->effect) && is_among(from, sought->other)
               ? REFERENCE_IS_OTHER
               : 0;
}

/* The changes that take a copy from the reference allele of a site that is not a SNP. */
static void collect_rivals(match *out, const locus *records, span own, uint32_t position,
                           bool with_snps)
{
    for (change found = {0}; next_change(records, &found);)
        if (!is_star(found.to) && change_is_at(&found, position) && (with_snps || !found.to_base))
            add(out, found.record, found.allele, false, change_identity(&found));
    match_add_stars(out, records, own, 0, 0);
}

/* The same in a format with no reference allele, where an allele that two records share is taken
 * for it. A lone base could also be what two deletions leave, so it must come first in both, in a
 * format that puts the reference or the commoner allele there. */
static void collect_partners(match *out, const locus *records, const change *own, uint32_t effect)
{
    span shared = own->record->alleles[effect];
    bool any_order = shared.size > 1 || own->to_base;
    bool by_order = effect == 0 && !(own->record->flags & VARIANT_ANY_ORDER);
    for (change found = {0}; next_change(records, &found);) {
        const variant *record = found.record;
        if (!found.to_base != !own->to_base || record->allele_count > 2 || is_star(found.from) ||
            is_star(found.to))
            continue;
        uint32_t partner = span_equal_caseless(record->alleles[0], shared) ? found.allele : 0;
        if (!span_equal_caseless(record->alleles[partner ? 0 : found.allele], shared))
            continue;
        found.from = shared;
        found.to = record->alleles[partner];
        if (span_equal_caseless(found.to, own->record->alleles[!effect]) || any_order ||
            (by_order && partner))
            add(out, record, partner, false, change_identity(&found));
    }
    match_add_stars(out, records, shared, 0, 0);
}

static uint8_t side_of(span allele, const alleles *sought)
{
    if (span_equal_caseless(allele, sought->effect))
        return REFERENCE_IS_EFFECT;
    return sought->other.size && is_among(allele, sought->other) ? REFERENCE_IS_OTHER : 0;
}

void match_pair(match *out, const locus *records, const alleles *sought, uint32_t position,
                uint8_t reference, bool closed)
{
    int sides = 0;
    change first = {0};
    bool snp = false;
    for (change found = {0}; next_change(records, &found);) {
        int side = pair_side(&found, sought, position);
        /* An insertion and a deletion of the same bases are different variants. */
        if (!side ||
            (reference && side != reference && found.record->flags & VARIANT_HAS_REFERENCE &&
             found.from.size != found.to.size))
            continue;
        first = sides ? first : found;
        sides |= side;
        snp |= found.to_base != 0;
        if (side == REFERENCE_IS_OTHER)
            add(out, found.record, found.allele, false, 0);
    }
    const variant *voucher = sides ? NULL : match_find_voucher(records, position, closed);
    if (sides == (REFERENCE_IS_EFFECT | REFERENCE_IS_OTHER)) {
        out->found = OUTCOME_UNRESOLVED;
    } else if (sides) {
        out->found = sought->other.size ? OUTCOME_MATCHED : OUTCOME_EFFECT_ONLY;
        out->ambiguous = snp && bases_complement(first.from_base) == first.to_base;
        if (!(first.record->flags & VARIANT_HAS_REFERENCE) && first.record->allele_count == 2) {
            out->count = 0;
            collect_partners(out, records, &first, sides == REFERENCE_IS_EFFECT ? 0 : first.allele);
            match_take_remainder(out);
        } else if (sides == REFERENCE_IS_EFFECT) {
            collect_rivals(out, records, first.record->alleles[0], first.position, snp);
            match_take_remainder(out);
        }
    } else if (voucher && !(voucher->flags & VARIANT_OBSERVED)) {
        if (!(voucher->flags & (VARIANT_HAS_REFERENCE | VARIANT_BLOCK)))
            reference = voucher->allele_count ? side_of(voucher->alleles[0], sought) : 0;
        match_reference(out, sought, reference);
        if (out->remainder)
            collect_rivals(out, records, sought->effect, position, false);
        if (!out->count)
            add(out, voucher, 0, true, 0);
    } else if (position == 0 || position == records->records->position) {
        out->found = OUTCOME_MISMATCH;
    }
}
