/* Simulated genotypes and scoring files for the benchmark. Everything follows from the seed.
 *
 * Linkage: within a block of variants each haplotype has one place on a circle, and a variant's
 * carriers are an arc of it, so variants with overlapping arcs are correlated. */
#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>

static const char USAGE[] =
    "usage: simulate bed PREFIX | vcf | weights PREFIX  [NAME=VALUE...]\n"
    "  people=1000 variants=1000 seed=1\n"
    "  missing=0.003    the share of calls that are missing\n"
    "  fractional=0     vcf: the share of dosages that are not whole; above 0 gives GT:DS\n"
    "  groups=1 fst=0.1 populations of equal size; bed also writes PREFIX.labels.tsv\n"
    "  scores=1 step=1  weights: columns, and a row for every step'th variant\n"
    "vcf goes to standard output. weights writes PREFIX.txt and its twin, PREFIX.plink.\n";

enum { BLOCK = 40, CIRCLE = 65536, AUTOSOMES = 22 };
enum { STREAM_SITE, STREAM_ARC, STREAM_PLACE, STREAM_NOISE, STREAM_WEIGHT, STREAMS };

static const unsigned LENGTHS[AUTOSOMES] = {
    249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022,
    141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753,
    81195210,  78077248,  59128983,  63025520,  48129895,  51304566};

typedef struct design {
    size_t people, variants, groups, scores, step, seed;
    double missing, fractional, fst;
} design;

typedef struct locus {
    size_t chromosome, position;
    char ref, alt;
} locus;

typedef struct cohort {
    const design *plan;
    uint16_t *first, *second; /* each person's two places */
    uint8_t *copies;          /* 0, 1, 2, or 3 for missing */
    uint16_t start;
    double frequency;
} cohort;

static void *need(void *pointer, const char *what)
{
    if (!pointer) {
        perror(what);
        exit(1);
    }
    return pointer;
}

static FILE *create(const char *prefix, const char *suffix)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s", prefix, suffix);
    return need(fopen(path, "wb"), path);
}

static void finish(FILE *file)
{
    if (ferror(file) || fclose(file) != 0)
        need(NULL, "write");
}

static generator stream_of(const design *plan, size_t purpose, size_t index)
{
    return random_stream(plan->seed, index * STREAMS + purpose);
}

/* Two thirds are transitions and a sixth are strand-ambiguous, as in people. */
static locus locus_at(const design *plan, size_t variant)
{
    static const char *const CHANGES[] = {"AG", "GA", "CT", "TC", "AG", "GA", "CT", "TC",
                                          "AG", "GA", "CT", "TC", "AG", "GA", "CT", "TC",
                                          "AC", "CA", "GT", "TG", "AT", "TA", "CG", "GC"};
    generator source = stream_of(plan, STREAM_SITE, variant);
    size_t each = (plan->variants + AUTOSOMES - 1) / AUTOSOMES;
    size_t gap = (LENGTHS[variant / each] - 20000) / each;
    const char *change = CHANGES[random_below(&source, 24)];
    size_t position = 10000 + variant % each * gap + random_below(&source, gap);
    return (locus){variant / each + 1, position, change[0], change[1]};
}

static size_t group_start(const design *plan, size_t group)
{
    return plan->people * group / plan->groups;
}

/* The distance to the next event, where each person has one with this chance. */
static size_t random_gap(generator *source, double chance)
{
    return (size_t)(log(random_uniform(source)) / log1p(-chance));
}

static void draw_places(cohort *people, size_t block)
{
    generator source = stream_of(people->plan, STREAM_PLACE, block);
    for (size_t i = 0; i < people->plan->people; i++) {
        uint64_t bits = random_bits(&source);
        people->first[i] = (uint16_t)bits;
        people->second[i] = (uint16_t)(bits >> 16);
    }
}

/* A third of variants nearly repeat their neighbour. The rest are mostly uncommon. */
static void draw_arc(cohort *people, generator *source, bool starts_block)
{
    if (!starts_block && random_uniform(source) < 1.0 / 3) {
        people->frequency *= 1 - 0.1 * random_uniform(source);
        return;
    }
    double minor = 0.005 + 0.495 * pow(random_uniform(source), 2);
    people->frequency = random_uniform(source) < 0.15 ? 1 - minor : minor;
    people->start = (uint16_t)random_bits(source);
}

static void count_copies(const cohort *people, size_t from, size_t to, double frequency)
{
    uint16_t start = people->start, length = (uint16_t)(frequency * (CIRCLE - 1));
    const uint16_t *first = people->first, *second = people->second;
    uint8_t *copies = people->copies;
    for (size_t i = from; i < to; i++)
        copies[i] = (uint8_t)(((uint16_t)(first[i] - start) < length) +
                              ((uint16_t)(second[i] - start) < length));
}

static void draw_variant(cohort *people, size_t variant)
{
    const design *plan = people->plan;
    generator source = stream_of(plan, STREAM_ARC, variant);
    if (variant % BLOCK == 0)
        draw_places(people, variant / BLOCK);
    draw_arc(people, &source, variant % BLOCK == 0);
    double mean = people->frequency;
    double spread = plan->groups > 1 ? sqrt(plan->fst * mean * (1 - mean)) : 0;
    for (size_t group = 0; group < plan->groups; group++) {
        double frequency = fmin(fmax(mean + spread * random_normal(&source), 0.001), 0.999);
        count_copies(people, group_start(plan, group), group_start(plan, group + 1), frequency);
    }
    if (plan->missing > 0)
        for (size_t i = random_gap(&source, plan->missing); i < plan->people;
             i += 1 + random_gap(&source, plan->missing))
            people->copies[i] = 3;
}

static cohort cohort_new(const design *plan)
{
    return (cohort){.plan = plan,
                    .first = need(calloc(plan->people, 2), "memory"),
                    .second = need(calloc(plan->people, 2), "memory"),
                    .copies = need(calloc(plan->people + 4, 1), "memory")};
}

static void cohort_release(cohort *people)
{
    free(people->first);
    free(people->second);
    free(people->copies);
}

static void write_people(const design *plan, const char *prefix)
{
    static const char *const GROUPS[] = {"AFR", "AMR", "EAS", "EUR", "SAS"};
    FILE *fam = create(prefix, ".fam"), *labels = create(prefix, ".labels.tsv");
    fputs("sample_id\tgroup\n", labels);
    for (size_t group = 0; group < plan->groups; group++)
        for (size_t i = group_start(plan, group); i < group_start(plan, group + 1); i++) {
            fprintf(fam, "sim%zu\tsim%zu\t0\t0\t0\t-9\n", i, i);
            fprintf(labels, "sim%zu\t%s\n", i, GROUPS[group]);
        }
    finish(fam);
    finish(labels);
}

static void write_bed(const design *plan, const char *prefix)
{
    static const uint8_t CODES[] = {3, 2, 0, 1};
    FILE *bed = create(prefix, ".bed"), *bim = create(prefix, ".bim");
    size_t size = (plan->people + 3) / 4;
    uint8_t *row = need(calloc(size, 1), "memory");
    cohort people = cohort_new(plan);
    memset(people.copies + plan->people, 2, 4); /* the padding bits are zero */
    fputs("\x6c\x1b\x01", bed);
    for (size_t variant = 0; variant < plan->variants; variant++) {
        locus at = locus_at(plan, variant);
        fprintf(bim, "%zu\trs%zu\t0\t%zu\t%c\t%c\n", at.chromosome, variant + 1, at.position,
                at.alt, at.ref);
        draw_variant(&people, variant);
        for (size_t i = 0; i < size; i++) {
            const uint8_t *four = people.copies + 4 * i;
            row[i] = (uint8_t)(CODES[four[0]] | CODES[four[1]] << 2 | CODES[four[2]] << 4 |
                               CODES[four[3]] << 6);
        }
        fwrite(row, 1, size, bed);
    }
    finish(bed);
    finish(bim);
    free(row);
    cohort_release(&people);
    write_people(plan, prefix);
}

/* A fractional dosage has three decimals, and is usually near its call. */
static char *put_dosage(char *next, unsigned copies, uint64_t bits, double fractional)
{
    *next++ = ':';
    if (copies == 3 || (double)(uint32_t)bits >= fractional * 0x1p32) {
        *next++ = "012."[copies];
        return next;
    }
    unsigned shift = 1 + ((unsigned)(bits >> 32 & 0xff) >> (bits >> 40 & 7));
    bool is_raised = copies == 0 || (copies == 1 && bits >> 63);
    unsigned thousandths = is_raised ? copies * 1000 + shift : copies * 1000 - shift;
    *next++ = (char)('0' + thousandths / 1000);
    *next++ = '.';
    for (unsigned unit = 100; unit && thousandths % (10 * unit); unit /= 10)
        *next++ = (char)('0' + thousandths / unit % 10);
    return next;
}

static void write_vcf_header(const design *plan)
{
    puts("##fileformat=VCFv4.2\n##source=simulated");
    for (size_t i = 0; i < AUTOSOMES; i++)
        printf("##contig=<ID=%zu,length=%u>\n", i + 1, LENGTHS[i]);
    puts("##FORMAT=<ID=GT,Number=1,Type=String,Description=\"Genotype\">");
    if (plan->fractional > 0)
        puts("##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"Dosage\">");
    fputs("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", stdout);
    for (size_t i = 0; i < plan->people; i++)
        printf("\tsim%zu", i);
    putchar('\n');
}

static void write_vcf(const design *plan)
{
    static const char CALLS[4][4] = {"\t0/0", "\t0/1", "\t1/1", "\t./."};
    char *line = need(calloc(plan->people + 1, 10), "memory");
    cohort people = cohort_new(plan);
    write_vcf_header(plan);
    for (size_t variant = 0; variant < plan->variants; variant++) {
        locus at = locus_at(plan, variant);
        generator noise = stream_of(plan, STREAM_NOISE, variant);
        printf("%zu\t%zu\trs%zu\t%c\t%c\t.\tPASS\t.\t%s", at.chromosome, at.position, variant + 1,
               at.ref, at.alt, plan->fractional > 0 ? "GT:DS" : "GT");
        draw_variant(&people, variant);
        char *next = line;
        for (size_t i = 0; i < plan->people; i++) {
            memcpy(next, CALLS[people.copies[i]], 4);
            next += 4;
            if (plan->fractional > 0)
                next = put_dosage(next, people.copies[i], random_bits(&noise), plan->fractional);
        }
        *next++ = '\n';
        fwrite(line, 1, (size_t)(next - line), stdout);
    }
    finish(stdout);
    free(line);
    cohort_release(&people);
}

static void put_both(FILE *first, FILE *second, const char *text)
{
    fputs(text, first);
    fputs(text, second);
}

static void write_weights(const design *plan, const char *prefix)
{
    FILE *catalog = create(prefix, ".txt"), *twin = create(prefix, ".plink");
    char text[64] = "\teffect_weight";
    fputs("#format_version=2.0\n#trait_reported=Simulated\n#genome_build=GRCh37\n"
          "rsID\tchr_name\tchr_position\teffect_allele\tother_allele",
          catalog);
    fputs("ID\tA1", twin);
    for (size_t score = 0; score < plan->scores; score++) {
        if (plan->scores > 1)
            snprintf(text, sizeof text, "\teffect_weight_s%zu", score + 1);
        put_both(catalog, twin, text);
    }
    put_both(catalog, twin, "\n");
    for (size_t variant = 0; variant < plan->variants; variant += plan->step) {
        locus at = locus_at(plan, variant);
        generator source = stream_of(plan, STREAM_WEIGHT, variant);
        bool is_alt = random_bits(&source) & 1;
        fprintf(catalog, "rs%zu\t%zu\t%zu\t%c\t%c", variant + 1, at.chromosome, at.position,
                is_alt ? at.alt : at.ref, is_alt ? at.ref : at.alt);
        fprintf(twin, "rs%zu\t%c", variant + 1, is_alt ? at.alt : at.ref);
        for (size_t score = 0; score < plan->scores; score++) {
            double size = 1e-4 * exp(random_normal(&source));
            snprintf(text, sizeof text, "\t%.6e", size * random_normal(&source));
            put_both(catalog, twin, text);
        }
        put_both(catalog, twin, "\n");
    }
    finish(catalog);
    finish(twin);
}

static double argument(char **arguments, const char *name, double fallback)
{
    for (; *arguments; arguments++) {
        span value = span_of(*arguments);
        if (span_is(span_cut(&value, '='), name))
            return strtod(value.bytes, NULL);
    }
    return fallback;
}

int main(int count, char **arguments)
{
    design plan = {.people = (size_t)argument(arguments, "people", 1000),
                   .variants = (size_t)argument(arguments, "variants", 1000),
                   .groups = (size_t)argument(arguments, "groups", 1),
                   .scores = (size_t)argument(arguments, "scores", 1),
                   .step = (size_t)argument(arguments, "step", 1),
                   .seed = (size_t)argument(arguments, "seed", 1),
                   .missing = argument(arguments, "missing", 0.003),
                   .fractional = argument(arguments, "fractional", 0),
                   .fst = argument(arguments, "fst", 0.1)};
    bool is_sound = plan.people && plan.variants && plan.step && plan.groups && plan.groups <= 5;
    span command = span_of(count > 1 && is_sound ? arguments[1] : "");
    if (span_is(command, "vcf"))
        write_vcf(&plan);
    else if (span_is(command, "bed") && count > 2)
        write_bed(&plan, arguments[2]);
    else if (span_is(command, "weights") && count > 2)
        write_weights(&plan, arguments[2]);
    else {
        fputs(USAGE, stderr);
        return 2;
    }
    return 0;
}
