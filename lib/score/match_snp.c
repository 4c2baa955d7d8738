/* Matching a site that is a SNP. */
#include "score/match_parts.h"

/* A consumer file shows only the person's own alleles, so each must be one that the site has. */
void match_observed(match *out, const locus *records, const alleles *sought)
{
    uint8_t allowed = sought->other_bases ? sought->effect_base | sought->other_bases : 15;
    out->found = OUTCOME_MISMATCH;
    for (size_t i = 0; i < records->count; i++) {
        const variant *record = &records->records[i];
        uint8_t shown = 0;
        uint32_t effect_allele = UINT32_MAX;
        for (uint32_t allele = 0; allele < record->allele_count; allele++) {
            span text = record->alleles[allele];
            uint8_t base = single_base(text);
            shown |= base ? base : 16;
            effect_allele = base == sought->effect_base ? allele : effect_allele;
        }
        /* Two bases are all that a site has, whatever the score leaves unsaid. */
        if (!sought->other_bases && effect_allele == UINT32_MAX && record->allele_count == 2)
            out->found = shown & bases_complement(sought->effect_base) ? OUTCOME_OTHER_STRAND
                                                                       : OUTCOME_MISMATCH;
        else if (!(shown & ~allowed))
            add(out, record, effect_allele == UINT32_MAX ? 0 : effect_allele,
                effect_allele == UINT32_MAX, 0);
        else if (!(shown & ~bases_complement(allowed)))
            out->found = OUTCOME_OTHER_STRAND;
        out->ambiguous |=
            out->count && !sought->other_bases && shown & bases_complement(sought->effect_base);
    }
    if (out->count)
        out->found = sought->other_bases ? OUTCOME_MATCHED : OUTCOME_EFFECT_ONLY;
}

/* Whether a change of several bases replaces or removes the one at `position`. */
static bool overlaps_base(const change *found, uint32_t position)
{
    size_t offset = (size_t)position - found->position;
    if (found->to_base || is_star(found->to) || !(found->record->flags & VARIANT_HAS_REFERENCE) ||
        offset >= found->from.size)
        return false;
    return (offset && found->from.size != found->to.size) ||
           base_of(found->from.bytes[offset]) != base_of(found->to.bytes[offset]);
}

static bool is_overlapped(const locus *records, uint32_t position)
{
    for (change found = {0}; next_change(records, &found);)
        if (overlaps_base(&found, position))
            return true;
    return false;
}

/* Whether a substitution of several bases replaces the one at `position`, and if so by which. */
static bool substitutes_base(change *found, uint32_t position)
{
    size_t offset = (size_t)position - found->position;
    if (found->to_base || found->from.size != found->to.size || found->from.size < 2 ||
        offset >= found->from.size ||
        base_of(found->from.bytes[offset]) == base_of(found->to.bytes[offset]))
        return false;
    found->from_base = base_of(found->from.bytes[offset]);
    found->to_base = base_of(found->to.bytes[offset]);
    return true;
}

/* Steps through the changes of the base at `position`: SNPs, and longer substitutions. */
static bool next_base_change(const locus *records, change *found, uint32_t position)
{
    while (next_change(records, found))
        if (found->to_base ? change_is_at(found, position) : substitutes_base(found, position))
            return true;
    return false;
}

/* The SNPs at a position: the first, the bases of all, and those of their first alleles. */
typedef struct snps {
    change first;
    uint8_t bases, firsts;
} snps;

static snps find_snps(const locus *records, uint32_t position)
{
    snps own = {0};
    for (change found = {0}; next_change(records, &found);)
        if (found.to_base && change_is_at(&found, position)) {
            own.first = own.bases ? own.first : found;
            own.bases |= found.from_base | found.to_base;
            own.firsts |= found.from_base;
        }
    return own;
}

/* A longer substitution whose alleles are as long as the SNP's is of the same call, so nothing
 * counts twice. Any other may restate a SNP that gives the same base. */
static void add_base_change(match *out, change found, const snps *own)
{
    if (found.from.size == 1)
        add(out, found.record, found.allele, false, found.to_base);
    else if (found.record->alleles[0].size == own->first.record->alleles[0].size)
        add(out, found.record, found.allele, false, change_identity(&found));
    else
        add_aside(out, &found, found.to_base & own->bases ? PART_MAY_RESTATE : PART_ADDS);
}

/* In a format with no reference allele, a longer substitution is read only from the base that is
 * known to be the reference, or else from an allele that it shares with the SNP. 0 if neither. */
static uint8_t shared_base(const change *longer, const change *snp, uint8_t reference)
{
    uint8_t both = (longer->from_base | longer->to_base) & (snp->from_base | snp->to_base);
    if (reference & both)
        return reference;
    for (size_t side = 0; side < 2; side++)
        for (size_t own = 0; own < 2; own++)
            if (span_equal_caseless(longer->record->alleles[side ? longer->allele : 0],
                                    snp->record->alleles[own ? snp->allele : 0]))
                return side ? longer->to_base : longer->from_base;
    /* Where only one base is in both, it is the one that both depart from. */
    return is_single(both) ? both : 0;
}

/* Returns the base that the locus's changes start from, if a longer substitution makes that
 * necessary in a format that does not say. Failing that, the site is unresolved. */
static uint8_t infer_reference(match *out, const locus *records, const change *snp,
                               uint32_t position, uint8_t reference)
{
    uint8_t inferred = 0;
    for (change found = {0}; next_base_change(records, &found, position);) {
        if (found.from.size == 1 || found.record->flags & VARIANT_HAS_REFERENCE)
            continue;
        uint8_t shared = shared_base(&found, snp, reference);
        if (!shared || (inferred && shared != inferred))
            out->found = OUTCOME_UNRESOLVED;
        inferred = shared;
    }
    return inferred;
}

/* `effect` is an allele of the locus. In split records it has several partners, and is what they
 * leave, whichever allele each record puts first. An indel at the position leaves the base. */
static void collect_base(match *out, const locus *records, const snps *own, uint32_t position,
                         uint8_t effect, uint8_t reference)
{
    if (!own->bases)
        return;
    uint8_t inferred = infer_reference(out, records, &own->first, position, reference);
    bool leads = false;
    for (change found = {0}; next_base_change(records, &found, position);) {
        bool is_oriented =
            found.record->flags & VARIANT_HAS_REFERENCE || found.record->allele_count > 2;
        if (found.to_base != effect && found.from_base != effect)
            continue;
        if (inferred ? effect != inferred : found.to_base == effect && is_oriented)
            add_base_change(out, found.to_base == effect ? found : change_reversed(found), own);
        else
            leads = true;
    }
    if (out->count || !leads)
        return;
    for (change found = {0}; next_base_change(records, &found, position);)
        if (found.from_base == effect || found.to_base == effect)
            add_base_change(out, found.from_base == effect ? found : change_reversed(found), own);
    match_add_stars(out, records, (span){0}, effect, position);
    match_take_remainder(out);
}

/* Puts first the record that has the site's own other allele, whose quality is the site's. */
static void lead_with(match *out, uint8_t others)
{
    for (size_t i = 1; i < out->count && i < MOST_INGREDIENTS; i++)
        if (out->ingredients[i].identity <= BASE_T && out->ingredients[i].identity & others) {
            ingredient own = out->ingredients[i];
            out->ingredients[i] = out->ingredients[0];
            out->ingredients[0] = own;
            return;
        }
}

void match_reference_base(match *out, const alleles *sought, uint8_t reference)
{
    uint8_t known = sought->effect_base | sought->other_bases;
    bool direct = reference & known || !sought->other_bases;
    bool flipped = !direct && bases_complement(reference) & known && is_single(sought->other_bases);
    out->found = !reference ? OUTCOME_NO_REFERENCE
                 : direct   ? OUTCOME_IMPLIED
                 : flipped  ? OUTCOME_IMPLIED_FLIPPED
                            : OUTCOME_MISMATCH;
    out->remainder = (flipped ? bases_complement(reference) : reference) == sought->effect_base;
    out->ambiguous = !is_single(sought->other_bases)
                         ? bases_complement(reference) == sought->effect_base
                         : bases_complement(sought->other_bases) == sought->effect_base;
}

/* The locus does not list the site's alleles, but `voucher` says that it lists all there are. */
static void imply_base(match *out, const locus *records, const snps *listed, const variant *voucher,
                       const alleles *sought, uint32_t position, uint8_t reference)
{
    bool own = position == 0 || position == voucher->position;
    if (own && voucher->allele_count && voucher->alleles[0].size &&
        (voucher->flags & (VARIANT_HAS_REFERENCE | VARIANT_BLOCK) || voucher->alleles[0].size == 1))
        reference = base_of(voucher->alleles[0].bytes[0]);
    match_reference_base(out, sought, reference);
    if (out->found == OUTCOME_IMPLIED_FLIPPED &&
        !(voucher->flags & (VARIANT_HAS_REFERENCE | VARIANT_BLOCK)))
        out->found = OUTCOME_OTHER_STRAND;
    if (!outcome_is_counted(out->found))
        return;
    bool is_reference = out->remainder;
    uint8_t effect = out->found == OUTCOME_IMPLIED_FLIPPED ? bases_complement(sought->effect_base)
                                                           : sought->effect_base;
    out->remainder = false;
    collect_base(out, records, listed, position, effect, reference);
    if (out->count)
        return;
    out->remainder = is_reference;
    if (is_reference)
        match_add_stars(out, records, (span){0}, effect, position);
    if (!out->count)
        add(out, voucher, 0, true, 0);
}

void match_snp(match *out, const locus *records, const alleles *sought, uint32_t position,
               uint8_t reference, bool closed)
{
    snps listed = find_snps(records, position);
    uint8_t bases = listed.bases;
    uint8_t effect = sought->effect_base;
    uint8_t others = sought->other_bases ? sought->other_bases : 15 & ~effect;
    uint8_t turned = bases_complement(effect);
    bool fits_turned = bases & turned && bases & bases_complement(others) &&
                       listed.firsts & bases_complement(effect | others);
    const variant *voucher;
    out->involved = bases & effect;
    if (bases & effect && bases & others) {
        out->found = sought->other_bases ? OUTCOME_MATCHED : OUTCOME_EFFECT_ONLY;
        out->ambiguous = bases & others & turned;
        collect_base(out, records, &listed, position, effect, reference);
        lead_with(out, sought->other_bases);
    } else if (fits_turned && is_single(sought->other_bases)) {
        out->found = OUTCOME_FLIPPED;
        collect_base(out, records, &listed, position, turned, reference);
        lead_with(out, bases_complement(others));
    } else if (fits_turned && !sought->other_bases) {
        out->found = OUTCOME_OTHER_STRAND;
    } else if (is_overlapped(records, position)) {
        out->found = OUTCOME_UNRESOLVED;
    } else if ((voucher = match_find_voucher(records, position, closed))) {
        imply_base(out, records, &listed, voucher, sought, position, reference);
    } else if (bases || position == 0 || position == records->records->position) {
        out->found = fits_turned ? OUTCOME_OTHER_STRAND : OUTCOME_MISMATCH;
    }
}
