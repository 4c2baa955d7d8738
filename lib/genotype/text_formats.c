#include "genotype/text_formats.h"

#include "genotype/consumer.h"
#include "genotype/vcf.h"

const option READER_OPTIONS[] = {
    {"genotype-field", OPTION_CHOICE, "auto|DS|HDS|GP|GT", "auto",
     "The VCF or BCF field that gives each call. With auto, it is the first of DS, HDS, GP and GT "
     "that the call has; with any other, a call that lacks the field is missing."},
    {"min-call-quality", OPTION_NUMBER, "PHRED", "20",
     "A sequencing call is missing if its GQ, RGQ or GQX is below this, or if it is a reference "
     "call with no reads. Imputed and array calls are exempt, and 0 turns both rules off.",
     0, 999},
    {"sample-file", OPTION_TEXT, "FILE", NULL,
     "The .sample file that names the people in BGEN files, when it is not NAME.sample beside "
     "each."},
    {0}};

static int open_contents(reader **out, feed *contents, const settings *chosen, cairs_error *error)
{
    span start;
    TRY(feed_peek_start(contents, &start, error));
    if (span_starts_with(start, "BCF"))
        return bcf_open(out, contents, chosen, error);

    if (span_starts_with(start, "\xff\xfe") || span_starts_with(start, "\xfe\xff"))
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the text is UTF-16; save it as UTF-8",
                    contents->input->name);
    if (span_starts_with(start, "##fileformat=VCF") || span_starts_with(start, "#CHROM\t"))
        return vcf_open(out, contents, chosen, error);
    return consumer_open(out, contents, error);
}

int text_reader_open(reader **out, source *input, const settings *chosen, cairs_error *error)
{
    feed *contents;
    *out = NULL;
    TRY(feed_open(&contents, input, error));
    int status = open_contents(out, contents, chosen, error);
    if (status != CAIRS_OK)
        feed_close(contents);
    return status;
}
