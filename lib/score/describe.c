#include "score/describe.h"

#include "base/number.h"

#include <math.h>

static const struct {
    const char *name, *words;
} FATE_TEXTS[FATES] = {
    [OUTCOME_ABSENT] = {"absent", "absent from the genotypes"},
    [OUTCOME_NO_REFERENCE] = {"reference_unknown",
                              "homozygous for a reference allele that is not known (see --fasta)"},
    [OUTCOME_MISMATCH] = {"allele_mismatch", "with other alleles"},
    [OUTCOME_OTHER_STRAND] = {"other_strand", "that fit only the other strand, too weakly to flip"},
    [OUTCOME_UNRESOLVED] = {"unresolved",
                            "that fit in more than one way or lie inside a longer variant"},
    [OUTCOME_FILTERED] = {"filtered", "that failed FILTER"},
    [OUTCOME_LOW_QUALITY] = {"low_imputation_quality", "below the imputation quality floor"},
    [OUTCOME_MATCHED] = {"matched", "matched"},
    [OUTCOME_FLIPPED] = {"flipped", "flipped to the other strand"},
    [OUTCOME_EFFECT_ONLY] = {"matched_effect_allele_only", "matched on the effect allele alone"},
    [OUTCOME_IMPLIED] = {"reference", "implied by the reference"},
    [OUTCOME_IMPLIED_FLIPPED] = {"reference_flipped", "implied by the reference's other strand"},
    [FATE_AMBIGUOUS] = {"ambiguous_strand", "A/T or C/G on a strand that is not certain"},
    [FATE_EXCLUDED + EXCLUDED_NO_POSITION] = {"no_position", "with no position"},
    [FATE_EXCLUDED + EXCLUDED_OTHER_CONTIG] = {"other_contig", "on no main chromosome"},
    [FATE_EXCLUDED + EXCLUDED_NOT_DNA] = {"not_dna", "whose alleles are not DNA sequences"},
    [FATE_EXCLUDED +
        EXCLUDED_COMPOSITE] = {"composite", "for haplotypes, interactions or conditions"},
    [FATE_EXCLUDED + EXCLUDED_DUPLICATE] = {"duplicate", "that repeat one another"},
    [FATE_EXCLUDED + EXCLUDED_NOT_LIFTED] = {"not_lifted", "that could not be lifted"}};

static const char *const FLAW_TEXTS[] = {
    [FLAW_MISPLACED] =
        "hardly any site meets a variant, so the score seems to be in another genome "
        "build; check and state its build, as in #genome_build=GRCh38",
    [FLAW_UNPLACED] = "these genotypes have rsIDs only where they differ from the reference, so "
                      "the score needs positions, as the PGS Catalog's _hmPOS_ files have"};

const char *fate_name(unsigned fate)
{
    return FATE_TEXTS[fate].name;
}

static size_t count_rows(const score_verdict *score, bool counted)
{
    size_t rows = 0;
    for (unsigned fate = 0; fate < FATES; fate++)
        rows += fate_is_counted(fate) == counted ? score->rows[fate] : 0;
    return rows;
}

static void list_fates(buffer *text, const score_verdict *score, bool counted)
{
    const char *separator = "";
    for (unsigned fate = 0; fate < FATES; fate++)
        if (score->rows[fate] && fate_is_counted(fate) == counted) {
            buffer_printf(text, "%s%zu %s", separator, score->rows[fate], FATE_TEXTS[fate].words);
            separator = ", ";
        }
}

static void list_chromosomes(buffer *text, uint32_t chromosomes)
{
    int left = __builtin_popcount(chromosomes);
    buffer_append_text(text, left == 1 ? "chromosome " : "chromosomes ");
    for (unsigned i = 1; i < CHROMOSOME_COUNT; i++)
        if (chromosomes >> i & 1) {
            left--;
            buffer_printf(text, "%s%s", chromosome_name((uint8_t)i),
                          left > 1 ? ", "
                          : left   ? " and "
                                   : "");
        }
    buffer_append_text(text, __builtin_popcount(chromosomes) == 1 ? " was" : " were");
}

static void blame_chromosomes(buffer *text, const verdict *reached)
{
    const uint32_t autosomes_and_x = (UINT32_C(1) << CHROMOSOME_Y) - 2;
    uint32_t given = reached->evidence->facts.chromosomes & ~UINT32_C(1);
    uint32_t lacking = autosomes_and_x & ~given;
    if (given == 0) {
        buffer_append_text(text, "the genotypes have no variant on a main chromosome; ");
    } else if (__builtin_popcount(given) <= __builtin_popcount(lacking)) {
        buffer_append_text(text, "only ");
        list_chromosomes(text, given);
        buffer_append_text(text, " given; ");
    } else if (lacking) {
        list_chromosomes(text, lacking);
        buffer_append_text(text, " not given; ");
    }
}

/* Another score, such as an ancestry panel, may match where this one does not. */
static bool build_is_evident(const verdict *reached)
{
    enum { FEWEST_MATCHES = 20 };
    for (size_t i = 0; i < reached->set->score_names.count; i++) {
        size_t matched = reached->scores[i].rows[OUTCOME_MATCHED];
        if (matched >= FEWEST_MATCHES && 2 * matched > reached->set->facts[i].rows)
            return true;
    }
    return verdict_build_is_certain(reached);
}

/* With many people, a file of variants alone cannot be told from one of chosen sites. */
static bool may_be_variant_only(const verdict *reached)
{
    const scan_facts *facts = &reached->evidence->facts;
    return facts->from_hard_calls && !facts->from_dosages && !facts->from_probabilities &&
           !facts->blocks && !reached->asked->absent_is_reference &&
           reached->evidence->people->count > FEW_PEOPLE;
}

static void guess_cause(buffer *text, const verdict *reached, const score_verdict *score)
{
    double lost = (double)score->lost / ALL_VARIANCE;
    double lost_with_chromosomes = (double)score->lost_with_chromosomes / ALL_VARIANCE;
    double found_where_given = (1 - lost) / (1 - lost_with_chromosomes);
    size_t not_there = score->rows[OUTCOME_ABSENT] + score->rows[OUTCOME_MISMATCH];
    uint64_t records = reached->evidence->facts.records;
    if (lost_with_chromosomes > 0.01)
        blame_chromosomes(text, reached);
    if (lost_with_chromosomes > 0.999 || not_there * 2 < count_rows(score, false))
        return;
    bool like_array = records > 10000 && records < 3000000 &&
                      __builtin_popcount(reached->evidence->facts.chromosomes) >= 22;
    if (found_where_given < 0.05 && !build_is_evident(reached))
        buffer_printf(text,
                      "hardly any position matches, so %s, or the genome build may be wrong; ",
                      like_array ? "this is an unimputed array or an exome"
                                 : "the genotypes cover other sites");
    else if (found_where_given < 0.75 && like_array)
        buffer_append_text(text, "this looks like an unimputed array or an exome; ");
    else if (found_where_given < 0.05)
        buffer_append_text(text, "the genotypes lack the score's sites, and may need imputing; ");
    else if (found_where_given < 0.99 && may_be_variant_only(reached))
        buffer_append_text(text, "whole genomes that list only their variants need "
                                 "--absent-is-reference; ");
}

static void name_site(buffer *text, const verdict *reached, size_t index)
{
    site lost = scoreset_site(reached->set, index);
    if (lost.rsid)
        buffer_printf(text, "rs%u", lost.rsid);
    else if (lost.positions[reached->list])
        buffer_printf(text, "%s:%u", chromosome_name(lost.chromosome),
                      lost.positions[reached->list]);
    else
        buffer_printf(text, "allele %.*s", SPAN_PRINT(lost.effect));
}

void describe_losses(buffer *text, const verdict *reached, size_t score_index)
{
    const score_verdict *score = &reached->scores[score_index];
    size_t lost = count_rows(score, false);
    if (score->flawed) {
        buffer_append_text(text, FLAW_TEXTS[score->flawed]);
        return;
    }
    guess_cause(text, reached, score);
    buffer_printf(text, "%zu of %zu rows not used (", lost, lost + count_rows(score, true));
    list_fates(text, score, false);
    buffer_append_text(text, ")");
    for (size_t i = 0; i < HEAVIEST && score->heaviest[i].share; i++) {
        buffer_append_text(text, i ? ", " : "; the heaviest: ");
        name_site(text, reached, score->heaviest[i].site);
        buffer_printf(text, " (%s%%%s)",
                      NUMBER_TEXT(100 * (double)score->heaviest[i].share / ALL_VARIANCE, 2),
                      i ? "" : " of the variance");
    }
}

static void describe_score(buffer *notes, const verdict *reached, size_t index)
{
    const score_verdict *score = &reached->scores[index];
    const char *name = scoreset_score_name(reached->set, index);
    size_t counted = count_rows(score, true);
    buffer_printf(notes, "%s: %zu rows used", name, counted);
    if (counted > score->rows[OUTCOME_MATCHED]) {
        buffer_append_text(notes, " (");
        list_fates(notes, score, true);
        buffer_append_text(notes, ")");
    }
    if (score->has_quality)
        buffer_printf(notes, ", mean imputation quality %s",
                      NUMBER_TEXT(verdict_quality(score, &reached->set->facts[index]), 3));
    if (count_rows(score, false) || score->flawed) {
        buffer_append_text(notes, "; ");
        describe_losses(notes, reached, index);
    }
    if (score->lost && !score->flawed)
        buffer_printf(notes, "; what they would add has an SD of %s of the score's",
                      NUMBER_TEXT(sqrt((double)score->lost / ALL_VARIANCE), 2));
    buffer_append_text(notes, "\n");
    if (score->ambiguous)
        buffer_printf(notes,
                      "%s: %zu A/T and C/G SNPs %s (%zu other SNPs read forward, %zu reversed)\n",
                      name, score->ambiguous,
                      score->keeps_ambiguous ? "kept as forward" : "left out; see --ambiguous",
                      score->forward, score->flipped);
    if (score->flipped >= 5 && score->flipped * 3 > score->forward &&
        score->forward * 3 > score->flipped)
        buffer_printf(notes,
                      "%s: warning: about half of the matches are on the other strand, which "
                      "suggests mixed strands or the wrong genome build\n",
                      name);
    if (score->odd_rows) {
        buffer_printf(notes,
                      "%s: warning: at %zu sites the cohort's frequency is over 0.5 from every "
                      "reference group's, as with exchanged alleles or strands; the heaviest is ",
                      name, score->odd_rows);
        name_site(notes, reached, score->heaviest_odd);
        buffer_append_text(notes, "\n");
    }
    if (score->rows_with_mean)
        buffer_printf(notes,
                      "%s: at %zu sites with no known frequency, missing calls took the "
                      "cohort's mean, so those sums depend on the batch; see --frequencies\n",
                      name, score->rows_with_mean);
}

void describe_pass(buffer *notes, const verdict *reached)
{
    const tally *evidence = reached->evidence;
    const scan_facts *facts = &evidence->facts;
    buffer_printf(notes, "%s: genome build %s%s\n", evidence->origin.bytes,
                  build_name(reached->build),
                  reached->build && !evidence->build ? ", going by the scores' positions" : "");
    if (facts->from_dosages || facts->from_probabilities)
        buffer_printf(
            notes, "calls read: %llu from dosages, %llu from probabilities, %llu from GT\n",
            (unsigned long long)facts->from_dosages, (unsigned long long)facts->from_probabilities,
            (unsigned long long)facts->from_hard_calls);
    if (facts->half_calls || facts->low_quality_calls)
        buffer_printf(
            notes, "taken as missing: %llu half calls, %llu filtered or low-quality calls\n",
            (unsigned long long)facts->half_calls, (unsigned long long)facts->low_quality_calls);
    if (facts->without_calls)
        buffer_printf(notes,
                      "warning: %llu records give no calls: they lack GT, DS, HDS and GP, or the "
                      "one that --genotype-field names\n",
                      (unsigned long long)facts->without_calls);
    size_t conflicts = 0;
    for (size_t i = 0; i < reached->tally_count; i++)
        conflicts += reached->tallies[i]->sex_conflicts;
    if (conflicts)
        buffer_printf(notes,
                      "warning: males have %zu heterozygous calls on X outside the pseudoautosomal "
                      "regions, each counted as half a copy; check the sexes\n",
                      conflicts);
    if (reached->asked->absent_is_reference)
        buffer_append_text(notes,
                           "sites with no record were taken as homozygous reference, as asked\n");
    for (size_t score = 0; score < reached->set->score_names.count; score++)
        if (score_is_filled(reached->set, score))
            describe_score(notes, reached, score);
}
