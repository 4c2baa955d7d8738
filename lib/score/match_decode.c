/* Turning a match's ingredients into copies of the effect allele. */
#include "score/match.h"

/* Split records whose dosages were rounded one by one may add up to a little over two. */
enum { ROUNDING_SLACK = DOSAGE_ONE / 10 };

#define DOSAGE_DISPUTED (DOSAGE_MISSING - 1)

static int decode_ingredient(const ingredient *part, const locus *records, size_t people,
                             calls *out, cairs_error *error)
{
    out->codes = NULL;
    out->has_two_copies = false;
    if (part->record->allele_count == 0) {
        memset(out->dosages, 0xff, people * sizeof *out->dosages);
        return CAIRS_OK;
    }
    TRY(records->decode(records->decoder, part->record, part->allele, out, error));
    if (!part->none)
        return CAIRS_OK;
    out->has_two_copies = false;
    for (size_t code = 0; code < 4; code++)
        out->meaning[code] = out->meaning[code] == CALL_MISSING ? CALL_MISSING : 0;
    for (size_t person = 0; !out->codes && person < people; person++)
        out->dosages[person] = out->dosages[person] == DOSAGE_MISSING ? DOSAGE_MISSING : 0;
    return CAIRS_OK;
}

/* Repeats count once if those that are called agree. */
static int decode_repeats(const match *matched, uint64_t identity, const locus *records,
                          size_t people, uint32_t *const scratch[2], cairs_error *error)
{
    uint32_t *agreed = scratch[0];
    memset(agreed, 0xff, people * sizeof *agreed);
    for (size_t i = 0; i < matched->count; i++) {
        if (matched->ingredients[i].identity != identity)
            continue;
        calls one = {.dosages = scratch[1]};
        TRY(decode_ingredient(&matched->ingredients[i], records, people, &one, error));
        for (size_t person = 0; person < people; person++) {
            uint32_t dosage = calls_dosage(&one, person);
            if (dosage != DOSAGE_MISSING && dosage != agreed[person])
                agreed[person] = agreed[person] == DOSAGE_MISSING ? dosage : DOSAGE_DISPUTED;
        }
    }
    return CAIRS_OK;
}

static bool is_first_of_its_kind(const match *matched, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (matched->ingredients[i].identity == matched->ingredients[index].identity)
            return false;
    return true;
}

int match_decode(const match *matched, const locus *records, size_t people, calls *out,
                 uint32_t *const scratch[2], cairs_error *error)
{
    if (matched->count == 1 && !matched->remainder)
        return decode_ingredient(matched->ingredients, records, people, out, error);
    uint32_t *total = out->dosages;
    out->codes = NULL;
    out->has_two_copies = false;
    memset(total, 0, people * sizeof *total);
    for (size_t i = 0; i < matched->count; i++) {
        if (!is_first_of_its_kind(matched, i))
            continue;
        TRY(decode_repeats(matched, matched->ingredients[i].identity, records, people, scratch,
                           error));
        for (size_t person = 0; person < people; person++) {
            bool known = total[person] != DOSAGE_MISSING && scratch[0][person] <= TWO_COPIES;
            total[person] = known ? total[person] + scratch[0][person] : DOSAGE_MISSING;
        }
    }
    for (size_t person = 0; person < people; person++) {
        uint32_t copies = total[person] < TWO_COPIES ? total[person] : TWO_COPIES;
        total[person] = total[person] > TWO_COPIES + ROUNDING_SLACK ? DOSAGE_MISSING
                        : matched->remainder                        ? TWO_COPIES - copies
                                                                    : copies;
    }
    return CAIRS_OK;
}
