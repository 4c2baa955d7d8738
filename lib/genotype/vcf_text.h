/* The FORMAT and sample columns of a VCF line: the text encoding's part of vcf_encoding. */
#ifndef CAIRS_GENOTYPE_VCF_TEXT_H
#define CAIRS_GENOTYPE_VCF_TEXT_H

#include "genotype/vcf.h"

int vcf_text_lay_out(vcf_worker *worker, const vcf_record *record, cairs_error *error);
int vcf_text_read_call(vcf_worker *worker, const vcf_record *record, size_t person, unsigned fields,
                       cairs_error *error);
bool vcf_text_run_kernels(vcf_worker *worker, const vcf_record *record, const call_task *task,
                          vcf_field from);

#endif
