/* What the matching of SNPs and of longer alleles share. */
#ifndef CAIRS_SCORE_MATCH_PARTS_H
#define CAIRS_SCORE_MATCH_PARTS_H

#include "score/match.h"

/* One allele of a record set against the record's first allele, without their padding. */
typedef struct change {
    const variant *record;
    uint32_t allele;
    uint32_t position;
    span from, to;
    uint8_t from_base, to_base; /* both are set for a SNP, and neither otherwise */
} change;

static inline bool is_symbolic(span allele)
{
    return allele.size == 0 || allele.bytes[0] == '<';
}

static inline bool is_single(uint8_t bases)
{
    return bases && !(bases & (bases - 1));
}

static inline bool is_star(span allele)
{
    return allele.size == 1 && allele.bytes[0] == '*';
}

/* Steps through the changes of a locus. Starts zeroed. */
static inline bool next_change(const locus *records, change *found)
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

/* The same from the other side, for a record whose first allele need not be the reference. */
static inline change change_reversed(change found)
{
    return (change){found.record,   0, found.position, found.to, found.from, found.to_base,
                    found.from_base};
}

static inline bool change_is_at(const change *found, uint32_t position)
{
    return position == 0 || found->position == position;
}

static inline uint64_t change_identity(const change *found)
{
    uint64_t identity = found->from.size;
    for (size_t i = 0; i < found->to.size; i++)
        identity = identity * 1000003 + (uint8_t)to_upper(found->to.bytes[i]);
    return identity << 4 | 15;
}

static inline void add_part(match *out, ingredient part)
{
    if (out->count < MOST_INGREDIENTS)
        out->ingredients[out->count] = part;
    out->count++;
}

static inline void add(match *out, const variant *record, uint32_t allele, bool none,
                       uint64_t identity)
{
    add_part(out, (ingredient){record, allele, none, identity});
}

/* A part that only qualifies the others is left out if its record failed its filters. */
static inline void add_aside(match *out, const change *found, part_role role)
{
    if (!(found->record->flags & VARIANT_FILTERED))
        add_part(out,
                 (ingredient){found->record, found->allele, false, change_identity(found), role});
}

/* '*' is a deletion further up, which takes a copy from the reference allele. In a format that has
 * none, it can come first, and takes one only from the allele beside it: `partner`, or one that has
 * `base` at `position`. */
void match_add_stars(match *out, const locus *records, span partner, uint8_t base,
                     uint32_t position);

/* The record that vouches for what the locus does not list at `position`, or NULL. A variant's
 * record speaks before a block. */
const variant *match_find_voucher(const locus *records, uint32_t position, bool closed);

/* The effect allele is what the ingredients leave. Where they are the whole of one record, that
 * record's first allele is read instead, which keeps its genotype probabilities. */
void match_take_remainder(match *out);

/* The two kinds of site, with the arguments of match_site. */
void match_snp(match *out, const locus *records, const alleles *sought, uint32_t position,
               uint8_t reference, bool closed);
void match_pair(match *out, const locus *records, const alleles *sought, uint32_t position,
                uint8_t reference, bool closed);

void match_observed(match *out, const locus *records, const alleles *sought);
void match_reference_base(match *out, const alleles *sought, uint8_t reference);

#endif
