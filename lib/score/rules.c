#include "score/rules.h"

#include "base/number.h"
#include "score/sums.h"

const option SUMS_OPTIONS[] = {
    {"build", OPTION_TEXT, "NAME", NULL,
     .help = "the genotypes' genome build, GRCh37 or GRCh38; inferred if not given"},
    {"keep", OPTION_TABLE, "FILE", NULL,
     .help = "only these people: an identifier, or FID and IID, a line"},
    {"remove", OPTION_TABLE, "FILE", NULL, .help = "all but these people"},
    {"absent-is-reference", OPTION_FLAG, NULL, "false",
     .help = "a site with no record, on a chromosome that has some, is homozygous reference; for "
             "variant-only whole-genome VCFs, never for exomes or arrays"},
    {"fasta", OPTION_TEXT, "FILE", NULL,
     .help = "the indexed reference genome, for the reference allele of sites without a record"},
    {"ambiguous", OPTION_CHOICE, "evidence|forward|drop", "evidence",
     .help =
         "A/T and C/G SNPs: keep them if the other SNPs show that both files are on one strand, "
         "always, or never"},
    {"min-imputation-quality", OPTION_NUMBER, "R2", "0",
     "treat sites imputed worse than this as absent", .low = 0, .high = 1},
    {"fill", OPTION_CHOICE, "auto|frequencies", "auto",
     .help = "auto lets a missing call with no known frequency take the mean of 50 or more others"},
    {"male-x", OPTION_INTEGER, "N", "2",
     "copies that a male's allele on X counts as, outside the pseudoautosomal regions", .low = 1,
     .high = 2},
    {"sex", OPTION_TABLE, "FILE", NULL,
     .help = "sample_id and sex, for male-x 1 where the genotype files give no sex"},
    {"match-report", OPTION_FLAG, NULL, "false",
     .help = "give the outcome of every row of every score"},
    {"explain", OPTION_TEXT, "SAMPLE", NULL,
     .help = "give this person's contribution at every site"},
    {"save-piece", OPTION_TEXT, "FILE", NULL,
     .help = "save the partial sums, to be merged later, in place of a result"},
    {"piece", OPTION_TEXT, "K/N", "1/1",
     .help = "which piece this is, of those for the same people"},
    {"piece-share", OPTION_FLAG, NULL, "false",
     .help = "piece K/N takes only the Kth of N equal ranges of the sites, to divide one file"},
    {"batch", OPTION_TEXT, "J/M", "1/1",
     .help = "which batch of people this piece is for, when a cohort is also split by person"},
    {0}};

static int read_ordinal(ordinal *out, const settings *chosen, const char *name, cairs_error *error)
{
    span rest = span_of(setting_text(chosen, name));
    uint64_t index;
    uint64_t count;
    if (!number_parse_unsigned(span_cut(&rest, '/'), &index) ||
        !number_parse_unsigned(rest, &count) || index < 1 || index > count || count > MOST_PIECES)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s takes a number and a total, as in 3/22",
                    name);
    *out = (ordinal){(uint32_t)index, (uint32_t)count};
    return CAIRS_OK;
}

int rules_read(rules *out, const settings *chosen, cairs_error *error)
{
    const char *build = setting_text(chosen, "build");
    *out = (rules){.chosen = chosen,
                   .build = build ? build_parse(span_of(build)) : BUILD_UNKNOWN,
                   .absent_is_reference = setting_flag(chosen, "absent-is-reference"),
                   .male_x_once = setting_number(chosen, "male-x") == 1,
                   .fills_with_mean = setting_choice(chosen, "fill") == 0,
                   .strand = (strand_rule)setting_choice(chosen, "ambiguous"),
                   .quality_floor = setting_number(chosen, "min-imputation-quality"),
                   .fasta = setting_text(chosen, "fasta"),
                   .explained = setting_text(chosen, "explain"),
                   .reports_matches = setting_flag(chosen, "match-report"),
                   .piece_path = setting_text(chosen, "save-piece"),
                   .piece_takes_share = setting_flag(chosen, "piece-share")};
    if (build && !out->build)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option build takes GRCh37 or GRCh38, not '%s'",
                    build);
    TRY(read_ordinal(&out->piece, chosen, "piece", error));
    TRY(read_ordinal(&out->batch, chosen, "batch", error));
    if (!out->piece_path && (out->piece.count > 1 || out->batch.count > 1))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "options piece and batch need save-piece");
    if (out->piece_path && !setting_count(chosen, "piece"))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "option save-piece needs piece K/N, so that a merge can tell what is missing");
    if (out->piece_path && (out->explained || out->reports_matches))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "a piece has no report of its own: ask the merge for the match report, or a "
                    "whole run for an explanation");
    TRY(person_list_read(&out->keep, chosen, "keep", error));
    TRY(person_list_read(&out->remove, chosen, "remove", error));
    return person_list_read(&out->sexes, chosen, "sex", error);
}

void rules_release(rules *asked)
{
    person_list_release(&asked->keep);
    person_list_release(&asked->remove);
    person_list_release(&asked->sexes);
}
