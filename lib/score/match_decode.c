/* Turning a match's ingredients into copies of the effect allele. */
#include "score/match.h"

/* Split records whose dosages were rounded one by one may add up to a little over two. */
enum { ROUNDING_SLACK = DOSAGE_ONE / 10 };

/* A call that could lie anywhere in a range this wide is missing. */
enum { WIDEST_DOUBT = DOSAGE_ONE / 2 };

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

typedef struct mixer {
    const match *matched;
    const locus *records;
    size_t people;
    uint32_t *one, *agreed, *most_stars; /* scratch */
} mixer;

static uint32_t lesser(uint32_t left, uint32_t right)
{
    return left < right ? left : right;
}

static uint32_t greater(uint32_t left, uint32_t right)
{
    return left > right ? left : right;
}

/* Repeats count once if those that are called agree. Stars need not: see add_stars. */
static int decode_repeats(const mixer *work, const ingredient *first, cairs_error *error)
{
    const ingredient *end = work->matched->ingredients + work->matched->count;
    uint32_t *agreed = work->agreed;
    memset(agreed, 0xff, work->people * sizeof *agreed);
    if (first->role == PART_STAR)
        memset(work->most_stars, 0, work->people * sizeof *work->most_stars);
    for (const ingredient *part = first; part < end; part++) {
        if (part->identity != first->identity || part->role != first->role)
            continue;
        calls one = {.dosages = work->one};
        TRY(decode_ingredient(part, work->records, work->people, &one, error));
        for (size_t person = 0; person < work->people; person++) {
            uint32_t dosage = calls_dosage(&one, person);
            if (dosage == DOSAGE_MISSING)
                continue;
            if (first->role == PART_STAR) {
                agreed[person] = lesser(agreed[person], dosage);
                work->most_stars[person] = greater(work->most_stars[person], dosage);
            } else if (dosage != agreed[person]) {
                agreed[person] = agreed[person] == DOSAGE_MISSING ? dosage : DOSAGE_DISPUTED;
            }
        }
    }
    return CAIRS_OK;
}

static bool is_first_of_its_kind(const match *matched, const ingredient *part)
{
    for (const ingredient *earlier = matched->ingredients; earlier < part; earlier++)
        if (earlier->identity == part->identity && earlier->role == part->role)
            return false;
    return true;
}

static size_t count_role(const match *matched, part_role role)
{
    size_t count = 0;
    for (size_t i = 0; i < matched->count; i++)
        count += matched->ingredients[i].role == role;
    return count;
}

/* Only a missing call among those that simply add makes the total missing. */
static int add_up(uint32_t *total, const mixer *work, part_role role, cairs_error *error)
{
    const match *matched = work->matched;
    memset(total, 0, work->people * sizeof *total);
    for (size_t i = 0; i < matched->count; i++) {
        const ingredient *part = &matched->ingredients[i];
        if (part->role != role || !is_first_of_its_kind(matched, part))
            continue;
        TRY(decode_repeats(work, part, error));
        for (size_t person = 0; person < work->people; person++) {
            if (work->agreed[person] <= TWO_COPIES && total[person] != DOSAGE_MISSING)
                total[person] += work->agreed[person];
            else if (role == PART_ADDS)
                total[person] = DOSAGE_MISSING;
        }
    }
    return CAIRS_OK;
}

/* The copies are the greater of the two if one restates the other, and otherwise their sum. */
static int add_restated(uint32_t *total, uint32_t *more, const mixer *work, cairs_error *error)
{
    TRY(add_up(more, work, PART_MAY_RESTATE, error));
    for (size_t person = 0; person < work->people; person++) {
        if (total[person] == DOSAGE_MISSING)
            continue;
        uint32_t least = greater(total[person], more[person]);
        uint32_t most = lesser(total[person] + more[person], TWO_COPIES);
        total[person] = most < least + WIDEST_DOUBT ? least : DOSAGE_MISSING;
    }
    return CAIRS_OK;
}

/* In atomized records a star also stands for the other records' alleles. So of several stars the
 * fewest copies count, and no more than those alleles leave room for. Stars that differ by more
 * than those alleles explain are in conflict. */
static int add_stars(uint32_t *total, uint32_t *others, const mixer *work, cairs_error *error)
{
    const ingredient *first = work->matched->ingredients;
    while (first->role != PART_STAR)
        first++;
    bool several = count_role(work->matched, PART_STAR) > 1;
    TRY(add_up(others, work, PART_LIMITS_STARS, error));
    TRY(decode_repeats(work, first, error));
    for (size_t person = 0; person < work->people; person++) {
        uint32_t stars = work->agreed[person];
        if (total[person] == DOSAGE_MISSING || stars == DOSAGE_MISSING ||
            work->most_stars[person] > stars + total[person] + others[person] + ROUNDING_SLACK) {
            total[person] = DOSAGE_MISSING;
            continue;
        }
        uint32_t room = TWO_COPIES - lesser(total[person] + others[person], TWO_COPIES);
        total[person] += several ? lesser(stars, room) : stars;
    }
    return CAIRS_OK;
}

int match_decode(const match *matched, const locus *records, size_t people, calls *out,
                 uint32_t *const scratch[MATCH_SCRATCH], cairs_error *error)
{
    if (matched->count == 1 && !matched->remainder)
        return decode_ingredient(matched->ingredients, records, people, out, error);
    mixer work = {matched, records, people, scratch[0], scratch[1], scratch[3]};
    uint32_t *total = out->dosages;
    out->codes = NULL;
    out->has_two_copies = false;
    TRY(add_up(total, &work, PART_ADDS, error));
    if (count_role(matched, PART_MAY_RESTATE))
        TRY(add_restated(total, scratch[2], &work, error));
    if (count_role(matched, PART_STAR))
        TRY(add_stars(total, scratch[2], &work, error));
    for (size_t person = 0; person < people; person++) {
        uint32_t copies = lesser(total[person], TWO_COPIES);
        total[person] = total[person] > TWO_COPIES + ROUNDING_SLACK ? DOSAGE_MISSING
                        : matched->remainder                        ? TWO_COPIES - copies
                                                                    : copies;
    }
    return CAIRS_OK;
}
