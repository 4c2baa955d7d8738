#include "score/placement.h"

#include "genotype/chain.h"
#include "genotype/fasta.h"
#include "score/tally.h"

#include <stdlib.h>

/* Longer alleles keep the place and the reference allele that they were written with. */
enum { LONGEST_ALLELE = 1000 };

static int genome_has(bool *has, fasta *genome, uint64_t place, span allele, cairs_error *error)
{
    char bases[LONGEST_ALLELE];
    TRY(fasta_fetch(genome, place_chromosome(place), place_position(place), allele.size, bases,
                    error));
    *has = span_equal_caseless((span){bases, allele.size}, allele);
    return CAIRS_OK;
}

/* Where both alleles fit, the site may be an insertion or a deletion, and the genome cannot tell.
 */
static int find_reference(uint8_t *reference, fasta *genome, uint64_t place, const alleles *sought,
                          cairs_error *error)
{
    if (sought->form == SHAPE_SNP) {
        char base;
        TRY(fasta_fetch(genome, place_chromosome(place), place_position(place), 1, &base, error));
        *reference = base_of(base);
    } else if (sought->form == SHAPE_PAIR && sought->effect.size <= LONGEST_ALLELE &&
               sought->other.size <= LONGEST_ALLELE) {
        bool has_effect;
        bool has_other;
        TRY(genome_has(&has_effect, genome, place, sought->effect, error));
        TRY(genome_has(&has_other, genome, place, sought->other, error));
        if (has_effect != has_other)
            *reference = has_effect ? REFERENCE_IS_EFFECT : REFERENCE_IS_OTHER;
    }
    return CAIRS_OK;
}

static int fill_references(uint8_t *references, genome_build *build, const scoreset *set,
                           fasta *genome, const char *path, cairs_error *error)
{
    genome_build own = fasta_build(genome);
    if (own && *build && own != *build)
        return FAIL(error, CAIRS_ERROR_DATA, "%s is in %s, but the build option says %s", path,
                    build_name(own), build_name(*build));
    *build = own ? own : *build;
    size_t list;
    TRY(list_for_build(&list, set, *build, path, error));
    if (list == NOT_FOUND)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%s: its genome build is not known: state it with --build", path);
    for (size_t item = 0; item < set->lists[list].count; item++) {
        uint64_t place = set->lists[list].items[item];
        size_t index = listed_site(set, list, item);
        alleles sought = site_alleles(set, index);
        if (place_chromosome(place) != CHROMOSOME_RSID)
            TRY(find_reference(&references[index], genome, place, &sought, error));
    }
    return CAIRS_OK;
}

int find_references(uint8_t **out, genome_build *build, const scoreset *set, const char *path,
                    cairs_error *error)
{
    fasta *genome;
    TRY(fasta_open(&genome, path, error));
    *out = array_new(set->site_count, 1);
    int status = *out ? fill_references(*out, build, set, genome, path, error) : FAIL_MEMORY(error);
    fasta_close(genome);
    return status;
}

/* ---- Lifting ---- */

/* The reference allele may differ in the new build, so it is forgotten. An indel on a reversed
 * stretch would need a new anchor base, which a chain file does not have. */
static int lift_site(scoreset_builder *builder, size_t index, const chain *map, cairs_error *error)
{
    stored_site *held = &builder->set->sites[index];
    site written = scoreset_site(builder->set, index);
    bool is_snp = held->alleles < SNP_CODES;
    lifted to;
    if (!chain_map(map, held->chromosome, held->positions[0], held->positions[0], &to) ||
        (to.reversed && !is_snp)) {
        held->excluded = EXCLUDED_NOT_LIFTED;
        return CAIRS_OK;
    }
    if (to.reversed) {
        alleles forward = alleles_of_code(held->alleles);
        alleles_spell_code((uint32_t)__builtin_ctz(bases_complement(forward.effect_base)) |
                               (uint32_t)bases_complement(forward.other_bases) << 2,
                           &written);
    }
    written.chromosome = to.chromosome;
    written.positions[0] = to.position;
    written.references[0] = span_of("");
    return scoreset_replace_site(builder, index, &written, error);
}

int lift_sites(scoreset_builder *builder, const char *chain_path, cairs_error *error)
{
    scoreset *set = builder->set;
    chain *map;
    TRY(chain_open(&map, chain_path, error));
    genome_build from = chain_source_build(map);
    int status = CAIRS_OK;
    if (from && set->builds[0] && from != set->builds[0])
        status = FAIL(error, CAIRS_ERROR_DATA, "%s lifts from %s, but the scores are in %s",
                      chain_path, build_name(from), build_name(set->builds[0]));
    for (size_t index = 0; status == CAIRS_OK && index < set->site_count; index++)
        if (set->sites[index].positions[0] && !set->sites[index].excluded)
            status = lift_site(builder, index, map, error);
    set->builds[0] = chain_target_build(map);
    chain_close(map);
    return status;
}

/* ---- Left-aligning ---- */

/* An insertion or deletion of `unit` after an anchor base can move left while the anchor equals the
 * unit's last base: the longer allele then loses its last base and gains the one before it. */
static int left_align_site(scoreset_builder *builder, size_t index, fasta *genome,
                           cairs_error *error)
{
    alleles trimmed = site_alleles(builder->set, index);
    bool effect_is_longer = trimmed.effect.size > 1;
    span longer = effect_is_longer ? trimmed.effect : trimmed.other;
    span shorter = effect_is_longer ? trimmed.other : trimmed.effect;
    if (trimmed.form != SHAPE_PAIR || shorter.size != 1 || longer.size > LONGEST_ALLELE ||
        longer.bytes[longer.size - 1] != shorter.bytes[0])
        return CAIRS_OK;
    site written = scoreset_site(builder->set, index);
    uint32_t position = written.positions[0] + trimmed.shift;
    char bases[LONGEST_ALLELE];
    char anchor = shorter.bytes[0];
    memcpy(bases, longer.bytes, longer.size);
    while (position > 1 && bases[longer.size - 1] == anchor) {
        TRY(fasta_fetch(genome, written.chromosome, --position, 1, &anchor, error));
        if (!base_of(anchor))
            return CAIRS_OK;
        memmove(bases + 1, bases, longer.size - 1);
        bases[0] = anchor;
    }
    span moved[] = {{bases, longer.size}, {&anchor, 1}};
    written.positions[0] = position;
    written.effect = moved[!effect_is_longer];
    written.other = moved[effect_is_longer];
    if (trimmed.references[0])
        written.references[0] =
            trimmed.references[0] == REFERENCE_IS_EFFECT ? written.effect : written.other;
    return scoreset_replace_site(builder, index, &written, error);
}

int left_align_sites(scoreset_builder *builder, const char *fasta_path, cairs_error *error)
{
    const scoreset *set = builder->set;
    fasta *genome;
    TRY(fasta_open(&genome, fasta_path, error));
    int status = CAIRS_OK;
    for (size_t index = 0; status == CAIRS_OK && index < set->site_count; index++) {
        const stored_site *held = &set->sites[index];
        if (held->alleles >= SNP_CODES && held->positions[0] && !held->excluded)
            status = left_align_site(builder, index, genome, error);
    }
    fasta_close(genome);
    return status;
}
