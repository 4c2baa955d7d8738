#include "score/match.h"

/* One allele of a record set against the record's first allele, without their padding. */
typedef struct change {
    const variant *record;
    uint32_t allele;
    uint32_t position;
    span from, to;
    uint8_t from_base, to_base; /* both are set for a SNP, and neither otherwise */
} change;

static bool is_symbolic(span allele)
{
    return allele.size == 0 || allele.bytes[0] == '<';
}

static bool is_single(uint8_t bases)
{
    return bases && !(bases & (bases - 1));
}

static bool is_star(span allele)
{
    return allele.size == 1 && allele.bytes[0] == '*';
}

/* Steps through the changes of a locus. Starts zeroed. */
static bool next_change(const locus *records, change *found)
{
    const variant *record = found->record ? found->record : records->records;
    uint32_t allele = found->allele + 1;
    for (; record < records->records + records->count; record++, allele = 1)
        for (; allele < record->allele_count; allele++) {
            if (is_symbolic(record->alleles[allele]))
                continue;
            *found = (change){
                record, allele, record->position, record->alleles[0], record->alleles[allele],
                0,      0};
            found->position += alleles_trim(&found->from, &found->to);
            if (single_base(found->from) && single_base(found->to)) {
                found->from_base = base_of(found->from.bytes[0]);
                found->to_base = base_of(found->to.bytes[0]);
            }
            return true;
        }
    return false;
}

static bool change_is_at(const change *found, uint32_t position)
{
    return position == 0 || found->position == position;
}

static uint64_t change_identity(const change *found)
{
    uint64_t identity = found->from.size;
    for (size_t i = 0; i < found->to.size; i++)
        identity = identity * 1000003 + (uint8_t)to_upper(found->to.bytes[i]);
    return identity << 4 | 15;
}

static void add(match *out, const variant *record, uint32_t allele, bool none, uint64_t identity)
{
    if (out->count < MOST_INGREDIENTS)
        out->ingredients[out->count] = (ingredient){record, allele, none, identity};
    out->count++;
}

/* '*' is a deletion further up, which takes a copy from the reference allele. In a format that has
 * none, it can come first, and takes one only from the allele beside it: `partner` or its base. */
static void add_stars(match *out, const locus *records, span partner, uint8_t base)
{
    enum { STAR_IDENTITY = '*' << 4 | 15 };
    for (change found = {0}; next_change(records, &found);) {
        span beside = is_star(found.to) ? found.from : found.to;
        if ((is_star(found.from) || is_star(found.to)) &&
            (found.record->flags & VARIANT_HAS_REFERENCE || span_equal_caseless(beside, partner) ||
             base_of(beside.bytes[0]) & base))
            add(out, found.record, is_star(found.to) ? found.allele : 0, false, STAR_IDENTITY);
    }
}

/* The record that vouches for what the locus does not list at `position`, or NULL. A variant's
 * record speaks before a block. */
static const variant *find_voucher(const locus *records, uint32_t position, bool closed)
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

/* The effect allele is what the ingredients leave. Where they are the whole of one record, that
 * record's first allele is read instead, which keeps its genotype probabilities. */
static void take_remainder(match *out)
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

/* ---- SNPs ---- */

/* A consumer file shows only the person's own alleles, so each must be one that the site has. */
static void match_observed(match *out, const locus *records, const alleles *sought)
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

/* Steps through the changes of the base at `position`. A longer substitution is among them if its
 * REF is `width` long, as the SNP's is: those are alleles of one call, so nothing counts twice. */
static bool next_base_change(const locus *records, change *found, uint32_t position, size_t width)
{
    while (next_change(records, found)) {
        if (found->to_base && change_is_at(found, position))
            return true;
        if (found->record->alleles[0].size == width && found->from.size == found->to.size &&
            overlaps_base(found, position)) {
            found->from_base = base_of(found->from.bytes[position - found->position]);
            found->to_base = base_of(found->to.bytes[position - found->position]);
            return true;
        }
    }
    return false;
}

static uint64_t base_identity(const change *found, uint8_t base)
{
    return found->from.size > 1 ? change_identity(found) : base;
}

/* `effect` is an allele of the locus. In split records it has several partners, and is what they
 * leave, whichever allele each record puts first. An indel at the position leaves the base. */
static void collect_base(match *out, const locus *records, uint32_t position, uint8_t effect)
{
    change found = {0};
    size_t width =
        next_base_change(records, &found, position, 0) ? found.record->alleles[0].size : 0;
    bool leads = false;
    for (found = (change){0}; next_base_change(records, &found, position, width);) {
        if (found.to_base == effect &&
            (found.record->flags & VARIANT_HAS_REFERENCE || found.record->allele_count > 2)) {
            add(out, found.record, found.allele, false, base_identity(&found, effect));
        } else if (found.to_base == effect || found.from_base == effect) {
            leads = true;
        }
    }
    if (out->count || !leads)
        return;
    for (found = (change){0}; next_base_change(records, &found, position, width);) {
        if (found.from_base == effect)
            add(out, found.record, found.allele, false, base_identity(&found, found.to_base));
        else if (found.to_base == effect)
            add(out, found.record, 0, false, found.from_base);
    }
    add_stars(out, records, (span){0}, effect);
    take_remainder(out);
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

static void match_reference_base(match *out, const alleles *sought, uint8_t reference)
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
static void imply_base(match *out, const locus *records, const variant *voucher,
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
    collect_base(out, records, position, effect);
    if (out->count)
        return;
    out->remainder = is_reference;
    if (is_reference)
        add_stars(out, records, (span){0}, effect);
    if (!out->count)
        add(out, voucher, 0, true, 0);
}

static void match_snp(match *out, const locus *records, const alleles *sought, uint32_t position,
                      uint8_t reference, bool closed)
{
    uint8_t firsts = 0;
    uint8_t bases = 0;
    for (change found = {0}; next_change(records, &found);)
        if (change_is_at(&found, position)) {
            firsts |= found.from_base;
            bases |= found.from_base | found.to_base;
        }
    uint8_t effect = sought->effect_base;
    uint8_t others = sought->other_bases ? sought->other_bases : 15 & ~effect;
    uint8_t turned = bases_complement(effect);
    bool fits_turned = bases & turned && bases & bases_complement(others) &&
                       firsts & bases_complement(effect | others);
    const variant *voucher;
    out->involved = bases & effect;
    if (bases & effect && bases & others) {
        out->found = sought->other_bases ? OUTCOME_MATCHED : OUTCOME_EFFECT_ONLY;
        out->ambiguous = bases & others & turned;
        collect_base(out, records, position, effect);
        lead_with(out, sought->other_bases);
    } else if (fits_turned && is_single(sought->other_bases)) {
        out->found = OUTCOME_FLIPPED;
        collect_base(out, records, position, turned);
        lead_with(out, bases_complement(others));
    } else if (fits_turned && !sought->other_bases) {
        out->found = OUTCOME_OTHER_STRAND;
    } else if (is_overlapped(records, position)) {
        out->found = OUTCOME_UNRESOLVED;
    } else if ((voucher = find_voucher(records, position, closed))) {
        imply_base(out, records, voucher, sought, position, reference);
    } else if (bases || position == 0 || position == records->records->position) {
        out->found = fits_turned ? OUTCOME_OTHER_STRAND : OUTCOME_MISMATCH;
    }
}

/* ---- Insertions, deletions and longer substitutions ---- */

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
    add_stars(out, records, own, 0);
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
    add_stars(out, records, shared, 0);
}

static uint8_t side_of(span allele, const alleles *sought)
{
    if (span_equal_caseless(allele, sought->effect))
        return REFERENCE_IS_EFFECT;
    return sought->other.size && is_among(allele, sought->other) ? REFERENCE_IS_OTHER : 0;
}

static void match_pair(match *out, const locus *records, const alleles *sought, uint32_t position,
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
    const variant *voucher = sides ? NULL : find_voucher(records, position, closed);
    if (sides == (REFERENCE_IS_EFFECT | REFERENCE_IS_OTHER)) {
        out->found = OUTCOME_UNRESOLVED;
    } else if (sides) {
        out->found = sought->other.size ? OUTCOME_MATCHED : OUTCOME_EFFECT_ONLY;
        out->ambiguous = snp && bases_complement(first.from_base) == first.to_base;
        if (!(first.record->flags & VARIANT_HAS_REFERENCE) && first.record->allele_count == 2) {
            out->count = 0;
            collect_partners(out, records, &first, sides == REFERENCE_IS_EFFECT ? 0 : first.allele);
            take_remainder(out);
        } else if (sides == REFERENCE_IS_EFFECT) {
            collect_rivals(out, records, first.record->alleles[0], first.position, snp);
            take_remainder(out);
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

/* ---- Both ---- */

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
