#include "genotype/text_formats.h"

#include "genotype/consumer.h"
#include "genotype/vcf.h"

const option READER_OPTIONS[] = {
    {"genotype-field", OPTION_CHOICE, "auto|DS|HDS|GP|GT", "auto",
     .help = "the VCF or BCF field that gives each call; auto takes the first of DS, HDS, GP and "
             "GT that the call has"},
    {"min-call-quality", OPTION_NUMBER, "PHRED", "20",
     .help = "a sequencing call is missing if its GQ, RGQ or GQX is below this, or if it has "
             "no reads and is in a reference block or has no such quality; 0 turns both rules off",
     .low = 0, .high = 999},
    {"sample-file", OPTION_TEXT, "FILE", NULL,
     .help = "the .sample file that names the people in BGEN files, if it is not NAME.sample "
             "beside each"},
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
