/* Counts one allele of a VCF or BCF record in everyone. */
#include "genotype/vcf.h"

/* For fewer people the kernels cost more than they save. */
enum { FEWEST_FOR_KERNELS = 4 };

counted_allele vcf_counted_allele(const call_task *task, uint32_t most)
{
    uint32_t plain = 0;
    while (plain < task->record->allele_count && plain < most &&
           task->record->alleles[plain].bytes[0] != '<')
        plain++;
    return (counted_allele){task->allele, plain};
}

/* The field from which a kernel can take the plain calls, or FIELD_COUNT. */
static vcf_field kernel_field(const call_task *task)
{
    unsigned usable = task->fields & task->rules->sources;
    if (task->out->has_two_copies || has_field(task->fields, FIELD_LEN))
        return FIELD_COUNT;
    /* Without GT, only HDS or GP can show that a call is haploid. */
    bool knows_ploidy =
        has_field(task->fields, FIELD_GT) || (task->fields & FIELDS_IMPUTED) == 1u << FIELD_DS;
    if (has_field(usable, FIELD_DS) && task->record->allele_count == 2 && knows_ploidy)
        return FIELD_DS;
    if ((usable & FIELDS_IMPUTED) == 1u << FIELD_GP && task->record->allele_count == 2)
        return FIELD_GP;
    return usable == 1u << FIELD_GT ? FIELD_GT : FIELD_COUNT;
}

static int decide_person(vcf_worker *worker, const call_task *task, size_t person,
                         cairs_error *error)
{
    int status = worker->file->encoding->read_call(worker, task->record->record, person,
                                                   task->fields, error);
    if (status == CAIRS_OK)
        status = call_decide(task, &worker->call, person, error);
    if (status != CAIRS_OK)
        error_prefix(error, "sample %zu", person + 1);
    return status;
}

static int finish_kernels(vcf_worker *worker, const call_task *task, vcf_field from,
                          cairs_error *error)
{
    size_t people = worker->file->common.people.count;
    calls *out = task->out;
    size_t missing;
    size_t unsure = worker->kernels->find_unsure(out->dosages, people, worker->unsure, &missing);
    scan_facts *facts = task->facts;
    *(from == FIELD_DS   ? &facts->from_dosages
      : from == FIELD_GP ? &facts->from_probabilities
                         : &facts->from_hard_calls) += people - unsure - missing;
    for (size_t i = 0; i < unsure; i++)
        TRY(decide_person(worker, task, worker->unsure[i], error));
    if (from == FIELD_GT && worker->kernels->pack_calls(out->dosages, people, worker->codes)) {
        out->codes = worker->codes;
        memcpy(out->meaning, (uint8_t[]){0, 1, 2, CALL_MISSING}, sizeof out->meaning);
    }
    return CAIRS_OK;
}

/* One patient's hard call is the commonest thing to be asked for, and is over in a few steps. */
static bool decode_lone_call(vcf_worker *worker, const variant *record, uint32_t allele, calls *out)
{
    const vcf_record *columns = record->record;
    if (columns->samples.size != 3 || !span_is(columns->format, "GT") ||
        record->allele_count != 2 || record->alleles[0].bytes[0] == '<' ||
        record->alleles[1].bytes[0] == '<' || !has_field(worker->file->rules.sources, FIELD_GT))
        return false;
    const char *text = columns->samples.bytes;
    uint32_t first = (uint8_t)text[0] ^ '0';
    uint32_t second = (uint8_t)text[2] ^ '0';
    if ((first | second) > 1 || (text[1] != '/' && text[1] != '|'))
        return false;
    out->dosages[0] = (allele ? first + second : 2 - first - second) * DOSAGE_ONE;
    worker->facts.from_hard_calls++;
    return true;
}

static int decode(vcf_worker *worker, const variant *record, uint32_t allele, calls *out,
                  cairs_error *error)
{
    const vcf_reader *file = worker->file;
    size_t people = file->common.people.count;
    out->codes = NULL;
    out->has_two_copies = false;
    if (record->flags & VARIANT_FILTERED) {
        memset(out->dosages, 0xff, people * sizeof *out->dosages);
        return CAIRS_OK;
    }
    if (people == 1 && decode_lone_call(worker, record, allele, out))
        return CAIRS_OK;
    TRY(file->encoding->lay_out(worker, record->record, error));
    unsigned fields = call_fields_needed(&file->rules, record, worker->layout.fields);
    worker->facts.without_calls += !(fields & file->rules.sources);
    call_task task = {&file->rules, record, allele, fields, out, &worker->facts};
    out->has_two_copies =
        out->two_copies && (fields & file->rules.sources & (1u << FIELD_HDS | 1u << FIELD_GP));
    vcf_field from = people < FEWEST_FOR_KERNELS ? FIELD_COUNT : kernel_field(&task);
    if (from != FIELD_COUNT && file->encoding->run_kernels(worker, record->record, &task, from))
        return finish_kernels(worker, &task, from, error);
    for (size_t person = 0; person < people; person++)
        TRY(decide_person(worker, &task, person, error));
    return CAIRS_OK;
}

/* It usually stops at one of the first few people. */
static void look_for_reference(vcf_worker *worker, const calls *copies, uint32_t allele)
{
    size_t people = worker->file->common.people.count;
    size_t missing = 0;
    for (size_t person = 0; person < people; person++) {
        uint32_t dosage = calls_dosage(copies, person);
        if (dosage != DOSAGE_MISSING && (allele ? dosage : TWO_COPIES - dosage) < DOSAGE_ONE / 2) {
            worker->facts.with_reference_calls++;
            return;
        }
        missing += dosage == DOSAGE_MISSING;
    }
    worker->facts.with_gaps_instead += missing < people && missing * 20 >= people;
}

int vcf_decode(void *worker, const variant *record, uint32_t allele, calls *out, cairs_error *error)
{
    int status = decode(worker, record, allele, out, error);
    if (status != CAIRS_OK)
        ((vcf_worker *)worker)->faulty_unit = ((const vcf_record *)record->record)->unit + 1;
    else if (((vcf_worker *)worker)->file->common.people.count > 1 && record->allele_count == 2)
        look_for_reference(worker, out, allele);
    return status;
}
