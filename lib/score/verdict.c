#include "score/verdict.h"

#include <stdlib.h>

enum {
    /* Were the strands random, this many SNPs would all read forward once in 256 times. */
    FEWEST_FOR_STRAND = 8,
    FORWARD_PER_FLIP = 100,
    /* Matches in both builds conflict unless they are fewer than this, or one has this many times
       more. */
    FEWEST_FOR_BUILD = 5,
    BUILD_MARGIN = 4
};

static uint8_t state_of(const tally *counted, size_t list, size_t index)
{
    return atomic_load_explicit(&counted->states[list][index], memory_order_relaxed);
}

static int pool_evidence(verdict *reached, cairs_error *error)
{
    reached->evidence = reached->tallies[0];
    if (reached->tally_count == 1)
        return CAIRS_OK;
    TRY(tally_new(&reached->evidence, reached->set, reached->tallies[0]->people, error));
    reached->evidence->references = reached->tallies[0]->references;
    for (size_t i = 0; i < reached->tally_count; i++)
        TRY(tally_add_evidence(reached->evidence, reached->tallies[i], error));
    return CAIRS_OK;
}

/* A reference block fits either build, so only a record's own alleles count. */
static bool shows_build(const tally *evidence, size_t list, size_t index)
{
    const stored_site *held = &evidence->set->sites[index];
    outcome found = state_of(evidence, list, index) & STATE_OUTCOME;
    return (found == OUTCOME_MATCHED || found == OUTCOME_EFFECT_ONLY || found == OUTCOME_FLIPPED) &&
           held->positions[0] != held->positions[1];
}

static int decide_build(verdict *reached, cairs_error *error)
{
    const scoreset *set = reached->set;
    const tally *evidence = reached->evidence;
    const char *origin = evidence->origin.bytes;
    TRY(list_for_build(&reached->list, set, evidence->build, origin, error));
    size_t matches[SITE_BUILDS] = {0};
    if (reached->list == NOT_FOUND) {
        for (size_t index = 0; index < set->site_count; index++)
            for (size_t list = 0; list < SITE_BUILDS; list++)
                matches[list] += shows_build(evidence, list, index);
        reached->list = matches[1] > matches[0];
        size_t fewer = matches[!reached->list];
        if (fewer >= FEWEST_FOR_BUILD && fewer * BUILD_MARGIN > matches[reached->list])
            return FAIL(
                error, CAIRS_ERROR_DATA,
                "%s: the genome build is unclear: %zu sites match in %s and %zu in %s; check "
                "that every file is in one build, or state it with --build",
                origin, matches[0], build_name(set->builds[0]), matches[1],
                build_name(set->builds[1]));
    } else {
        size_t other = !reached->list;
        for (size_t item = 0; item < set->lists[other].count; item += probe_stride(set, other))
            for (size_t list = 0; list < SITE_BUILDS; list++)
                matches[list] += shows_build(evidence, list, listed_site(set, other, item));
        if (matches[other] >= FEWEST_FOR_BUILD &&
            matches[other] > matches[reached->list] * BUILD_MARGIN)
            return FAIL(
                error, CAIRS_ERROR_DATA,
                "%s: the genome build is stated to be %s, but the positions are those of %s",
                origin, build_name(evidence->build), build_name(set->builds[other]));
    }
    reached->build = evidence->build ? evidence->build : set->builds[reached->list];
    return CAIRS_OK;
}

static bool chromosome_was_given(const verdict *reached, size_t index)
{
    const stored_site *held = &reached->set->sites[index];
    return held->positions[reached->list] &&
           reached->evidence->facts.chromosomes >> held->chromosome & 1;
}

static site_verdict assume_reference(const verdict *reached, size_t index)
{
    match assumed;
    alleles sought = site_alleles(reached->set, index);
    match_reference(&assumed, &sought,
                    tally_reference(reached->evidence, index, &sought, reached->list));
    return (site_verdict){assumed.found, assumed.ambiguous, assumed.remainder ? 2 : 0};
}

site_verdict verdict_on_site(const verdict *reached, size_t index)
{
    uint8_t state = state_of(reached->evidence, reached->list, index);
    if (state)
        return (site_verdict){state & STATE_OUTCOME, state & STATE_AMBIGUOUS, -1};
    const stored_site *held = &reached->set->sites[index];
    if (held->excluded || !site_place(reached->set, held, reached->list))
        return (site_verdict){
            FATE_EXCLUDED + (held->excluded ? held->excluded : EXCLUDED_NO_POSITION), false, -1};
    if (reached->asked->absent_is_reference && chromosome_was_given(reached, index))
        return assume_reference(reached, index);
    return (site_verdict){OUTCOME_ABSENT, false, -1};
}

/* Sites that were chosen beforehand, as an array's are, lack an ALT allele in everyone about as
 * often as they have just one. In a caller's output they never do. */
static bool lacks_reference_records(rarity records, size_t people)
{
    return records.rare >= (people == 1 ? 14 : 50) && records.reference * 30 < records.rare;
}

static bool looks_variant_only(const tally *evidence)
{
    const scan_facts *facts = &evidence->facts;
    size_t people = evidence->people->count;
    return facts->blocks == 0 && (lacks_reference_records(facts->sampled, people) ||
                                  lacks_reference_records(facts->decoded, people));
}

/* Whether a reference call has no record of its own, and so no rsID. */
static bool omits_reference_calls(const verdict *reached)
{
    return reached->evidence->facts.blocks || reached->asked->absent_is_reference;
}

static bool knows_any_reference(const verdict *reached)
{
    for (size_t index = 0; index < reached->set->site_count; index++)
        if (site_alleles(reached->set, index).references[reached->list])
            return true;
    return reached->evidence->references;
}

/* Refuses the cases in which filling what is absent would give a biased sum. */
static int check_absences(const verdict *reached, bool some_absent, bool some_lack_reference,
                          cairs_error *error)
{
    const char *origin = reached->evidence->origin.bytes;
    if (some_absent && looks_variant_only(reached->evidence))
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "%s is a variant-only file: it leaves out the sites that match the reference, so "
            "they cannot be told from those that were not read. Give the gVCF or, for a whole "
            "genome, state --absent-is-reference",
            origin);
    if (some_lack_reference && !knows_any_reference(reached))
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "%s: sites without a record of their own are homozygous reference, but the scores "
            "do not say which allele that is: give the genome with --fasta, or a scoring file "
            "with ref and alt columns",
            origin);
    return CAIRS_OK;
}

/* Most sites are SNPs that simply matched. Every score starts as if all of its sites were such, and
 * only the others are then looked at. */
static inline bool is_ordinary(const verdict *reached, size_t index)
{
    const tally *evidence = reached->evidence;
    const stored_site *held = &reached->set->sites[index];
    int expected = OUTCOME_MATCHED | code_is_ambiguous(held->alleles) * STATE_AMBIGUOUS;
    int state = state_of(evidence, reached->list, index);
    return (state & ~(STATE_INVOLVED | STATE_COHORT_MEAN)) == expected &&
           held->alleles < SNP_CODES && held->chromosome != CHROMOSOME_X &&
           !evidence->qualities[reached->list][index];
}

static void weigh_strand(score_verdict *score, site_verdict found, const stored_site *held)
{
    /* An indel has no other strand to fit, and a lone allele tells only against a record's own. */
    bool telling = held->alleles < SNP_CODES && (alleles_of_code(held->alleles).other_bases ||
                                                 found.fate == OUTCOME_EFFECT_ONLY);
    --*(code_is_ambiguous(held->alleles) ? &score->ambiguous : &score->forward);
    if (found.ambiguous)
        score->ambiguous += fate_is_counted(found.fate);
    else if (found.fate == OUTCOME_FLIPPED || found.fate == OUTCOME_IMPLIED_FLIPPED ||
             found.fate == OUTCOME_OTHER_STRAND)
        score->flipped++;
    else if (fate_is_counted(found.fate))
        score->forward += telling;
}

static bool starts_effect(const scoreset *set, size_t index, size_t at)
{
    return at == set->first_terms[index] || set->keys[at] >> 2 != set->keys[at - 1] >> 2;
}

static void count_mean(verdict *reached, size_t index)
{
    const scoreset *set = reached->set;
    if (state_of(reached->evidence, reached->list, index) & STATE_COHORT_MEAN)
        for (size_t at = set->first_terms[index]; at < set->first_terms[index + 1]; at++)
            reached->scores[set->keys[at] >> 2].rows_with_mean += starts_effect(set, index, at);
}

static int decide_strands(verdict *reached, bool *all_ordinary, cairs_error *error)
{
    const scoreset *set = reached->set;
    bool some_absent = false;
    bool some_lack_reference = false;
    for (size_t index = 0; index < set->site_count; index++) {
        count_mean(reached, index);
        if (is_ordinary(reached, index))
            continue;
        *all_ordinary = false;
        if (state_of(reached->evidence, reached->list, index) & STATE_REPEATED)
            return fail_repeated(set, index, reached->list, reached->evidence->origin.bytes, error);
        site_verdict found = verdict_on_site(reached, index);
        some_absent |= found.fate == OUTCOME_ABSENT && (set->sites[index].positions[reached->list]
                                                            ? chromosome_was_given(reached, index)
                                                            : !omits_reference_calls(reached));
        some_lack_reference |= found.fate == OUTCOME_NO_REFERENCE &&
                               set->sites[index].alleles < SNP_CODES &&
                               omits_reference_calls(reached);
        for (size_t at = set->first_terms[index]; at < set->first_terms[index + 1]; at++)
            if (starts_effect(set, index, at))
                weigh_strand(&reached->scores[set->keys[at] >> 2], found, &set->sites[index]);
    }
    for (size_t i = 0; i < set->score_names.count; i++) {
        score_verdict *score = &reached->scores[i];
        bool evident = score->forward >= FEWEST_FOR_STRAND &&
                       score->flipped * FORWARD_PER_FLIP <= score->forward;
        score->keeps_ambiguous = reached->asked->strand == STRAND_BY_EVIDENCE
                                     ? evident
                                     : reached->asked->strand == STRAND_FORWARD;
    }
    return check_absences(reached, some_absent, some_lack_reference, error);
}

static void rank_heaviest(score_verdict *score, size_t index, int64_t share)
{
    size_t at = HEAVIEST;
    for (; at > 0 && share > score->heaviest[at - 1].share; at--)
        if (at < HEAVIEST)
            score->heaviest[at] = score->heaviest[at - 1];
    if (at < HEAVIEST) {
        score->heaviest[at].site = index;
        score->heaviest[at].share = share;
    }
}

static void settle_lost(const verdict *reached, score_verdict *score, size_t index,
                        const effect *of, bool hemizygous)
{
    const scoreset *set = reached->set;
    int64_t share = effect_share(set, index, of);
    score->lost += share;
    for (size_t group = 0; group < set->groups; group++)
        score->losses[group] += effect_share_in(set, index, of, group);
    if (set->sites[index].positions[reached->list] && !chromosome_was_given(reached, index))
        score->lost_with_chromosomes += share;
    rank_heaviest(score, index, share);
    if (!site_has_frequencies(set, index)) {
        score->unfilled |= of->weights[0] || of->weights[1] || of->weights[2];
        return;
    }
    score->constants[hemizygous] += of->weights[FEATURE_CALLED];
    for (size_t group = 0; group < set->groups; group++)
        score->fills[hemizygous][group] +=
            effect_fill(of, set->frequencies[index * set->groups + group]);
}

static void note_odd(score_verdict *score, size_t index, int64_t share)
{
    if (score->odd_rows++ == 0 || share > score->heaviest_odd_share) {
        score->heaviest_odd = index;
        score->heaviest_odd_share = share;
    }
}

static int settle_site(const verdict *reached, size_t index, cairs_error *error)
{
    const scoreset *set = reached->set;
    site_verdict found = verdict_on_site(reached, index);
    bool hemizygous = reached->asked->male_x_once && site_is_hemizygous(set, index, reached->list);
    uint16_t quality = reached->evidence->qualities[reached->list][index] % QUALITY_ODD_FREQUENCY;
    bool odd = reached->evidence->qualities[reached->list][index] & QUALITY_ODD_FREQUENCY;
    bool with_mean = state_of(reached->evidence, reached->list, index) & STATE_COHORT_MEAN;
    uint32_t position = set->sites[index].positions[reached->list];
    if (reached->asked->male_x_once && set->sites[index].chromosome == CHROMOSOME_X &&
        !set->builds[reached->list] &&
        is_pseudoautosomal(BUILD_GRCH37, position) != is_pseudoautosomal(BUILD_GRCH38, position))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "male-x 1 needs the scores' build, on which it depends whether X:%u is "
                    "pseudoautosomal: state it in the scoring file, as in #genome_build=GRCh38",
                    position);
    if (hemizygous && set->sites[index].action != ACTION_ADDITIVE)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "male-x 1 has no meaning for a dominant, recessive or per-dosage weight on X");
    for (size_t at = set->first_terms[index], end = set->first_terms[index + 1]; at < end;) {
        effect of = effect_next(set, &at, end);
        score_verdict *score = &reached->scores[of.score];
        unsigned fate = fate_for(found, score);
        score->rows[OUTCOME_MATCHED]--;
        score->constants[0] -= of.weights[FEATURE_CALLED];
        score->rows[fate]++;
        score->has_hemizygous |= hemizygous;
        score->absent_by_rsid += fate == OUTCOME_ABSENT && !position;
        if (!fate_is_counted(fate)) {
            score->rows_with_mean -= with_mean;
            if (score_is_filled(set, of.score))
                settle_lost(reached, score, index, &of, hemizygous);
            continue;
        }
        score->constants[hemizygous] += of.weights[FEATURE_CALLED];
        if (found.assumed_copies == 2)
            score->constants[hemizygous] +=
                2 * of.weights[FEATURE_COPIES] + of.weights[FEATURE_TWO_COPIES];
        if (odd && score_is_filled(set, of.score))
            note_odd(score, index, effect_share(set, index, &of));
        if (quality && score_is_filled(set, of.score)) {
            score->has_quality = true;
            score->blurred +=
                effect_variance(set, index, &of) * (QUALITY_STEPS + 1 - quality) / QUALITY_STEPS;
        }
    }
    return CAIRS_OK;
}

/* Any position is likely to be homozygous reference, so a score in another build seems to be found
 * in full. But it meets no variants, and half of its alleles seem to be on the other strand. */
static flaw find_flaw(const verdict *reached, const score_verdict *score, size_t rows)
{
    const size_t *fates = score->rows;
    size_t listed = fates[OUTCOME_MATCHED] + fates[OUTCOME_FLIPPED] + fates[OUTCOME_EFFECT_ONLY];
    size_t flipped = fates[OUTCOME_IMPLIED_FLIPPED];
    size_t implied = fates[OUTCOME_IMPLIED] + flipped;
    bool unchecked = omits_reference_calls(reached) && !verdict_build_is_certain(reached);
    if (listed * 20 < implied &&
        ((flipped >= 2 && flipped * 5 >= implied) || (unchecked && implied >= 30)))
        return FLAW_MISPLACED;
    return omits_reference_calls(reached) && score->absent_by_rsid * 20 > rows ? FLAW_UNPLACED
                                                                               : FLAW_NONE;
}

int verdict_reach(verdict *out, tally *const *tallies, size_t count, const rules *asked,
                  cairs_error *error)
{
    const scoreset *set = tallies[0]->set;
    *out = (verdict){set, asked, tallies, count};
    if (!(out->scores = array_new(set->score_names.count, sizeof *out->scores)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < set->score_names.count; i++) {
        out->scores[i].rows[OUTCOME_MATCHED] = set->facts[i].rows;
        out->scores[i].ambiguous = set->facts[i].ambiguous_rows;
        out->scores[i].forward = set->facts[i].rows - set->facts[i].ambiguous_rows;
        out->scores[i].constants[0] = set->facts[i].constant;
    }
    TRY(pool_evidence(out, error));
    TRY(decide_build(out, error));
    bool all_ordinary = true;
    TRY(decide_strands(out, &all_ordinary, error));
    bool some_drop = false;
    for (size_t i = 0; i < set->score_names.count; i++)
        some_drop |= out->scores[i].ambiguous && !out->scores[i].keeps_ambiguous;
    for (size_t index = 0; (some_drop || !all_ordinary) && index < set->site_count; index++)
        if (!is_ordinary(out, index) || (some_drop && code_is_ambiguous(set->sites[index].alleles)))
            TRY(settle_site(out, index, error));
    for (size_t i = 0; i < set->score_names.count; i++)
        if ((out->scores[i].flawed = find_flaw(out, &out->scores[i], set->facts[i].rows)))
            out->scores[i].lost = (int64_t)ALL_VARIANCE;
    return CAIRS_OK;
}

void verdict_release(verdict *reached)
{
    if (reached->tally_count > 1 && reached->evidence != reached->tallies[0])
        tally_free(reached->evidence);
    free(reached->scores);
}
