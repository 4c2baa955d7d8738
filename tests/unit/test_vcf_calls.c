/* What VCF and BCF records mean. Each case is read for one person, which takes the rules alone, and
 * for many copies of that person, which takes each processor's kernels. */
#include "support/transcript.h"

enum { COPIES = 70 };

static const char HEADER[] = "##fileformat=VCFv4.3\n"
                             "##contig=<ID=1,length=249250621>\n"
                             "##contig=<ID=chrX>\n"
                             "##contig=<ID=decoy>\n"
                             "##FILTER=<ID=RefCall,Description=\"a, \\\"b\\\",IDX=9\">\n"
                             "##FILTER=<ID=LowQual,Description=\"\">\n"
                             "##INFO=<ID=END,Number=1,Type=Integer,Description=\"\">\n"
                             "##INFO=<ID=ER2,Number=1,Type=Float,Description=\"\">\n"
                             "##INFO=<ID=R2,Number=1,Type=Float,Description=\"\">\n"
                             "##INFO=<ID=DR2,Number=A,Type=Float,Description=\"\">\n"
                             "##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">\n"
                             "##FORMAT=<ID=FT,Number=1,Type=String,Description=\"\">\n"
                             "##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"\">\n"
                             "##FORMAT=<ID=HDS,Number=.,Type=Float,Description=\"\">\n"
                             "##FORMAT=<ID=GP,Number=G,Type=Float,Description=\"\">\n"
                             "##FORMAT=<ID=AD,Number=R,Type=Integer,Description=\"\">\n"
                             "##FORMAT=<ID=GQ,Number=1,Type=Integer,Description=\"\">\n"
                             "##FORMAT=<ID=RGQ,Number=1,Type=Integer,Description=\"\">\n"
                             "##FORMAT=<ID=GQX,Number=1,Type=Integer,Description=\"\">\n"
                             "##FORMAT=<ID=DP,Number=1,Type=Integer,Description=\"\">\n"
                             "##FORMAT=<ID=MIN_DP,Number=1,Type=Integer,Description=\"\">\n";

/* `records` has spaces for tabs, and one person's column, which is repeated. */
static const char *write_vcf(const char *more_header, const char *records, size_t people)
{
    buffer text = {0};
    buffer_printf(&text, "%s%s#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", HEADER,
                  more_header);
    for (size_t i = 0; i < people; i++)
        buffer_printf(&text, "\tp%zu", i);
    for (span rest = span_of(records); rest.size;) {
        span line = span_cut_line(&rest);
        for (size_t i = 0; i < 9; i++) {
            span column = span_cut(&line, ' ');
            buffer_printf(&text, "%c%.*s", i ? '\t' : '\n', SPAN_PRINT(column));
        }
        for (size_t i = 0; i < people; i++)
            buffer_printf(&text, "\t%.*s", SPAN_PRINT(line));
    }
    buffer_append_text(&text, "\n");
    const char *path = scratch_text("case.vcf", text.bytes);
    buffer_release(&text);
    return path;
}

static void repeat_calls(buffer *out, const char *expected, size_t people)
{
    buffer_append_text(out, "");
    for (const char *at = expected; *at; at++) {
        buffer_append(out, at, 1);
        for (size_t i = 1; *at == '=' && i < people; i++)
            buffer_printf(out, "%.*s,", (int)strcspn(at + 1, " \n"), at + 1);
    }
}

static void check_with(const char *more_header, reading how, const char *records,
                       const char *expected)
{
    for (size_t people = 1; people <= COPIES; people += COPIES - 1) {
        buffer repeated = {0};
        repeat_calls(&repeated, expected, people);
        const char *path = write_vcf(more_header, records, people);
        const char *binary = scratch_path("case.bcf");
        run_program("bcftools", "view", "-Ob", "-o", binary, path, NULL);
        for (how.cpu = 0; how.cpu < CPU_KINDS; how.cpu++)
            if (cpu_has(how.cpu)) {
                assert_transcript(path, how, repeated.bytes);
                assert_transcript(binary, how, repeated.bytes);
            }
        buffer_release(&repeated);
    }
}

static void check(const char *records, const char *expected)
{
    check_with("", (reading){0}, records, expected);
}

static scan_facts facts_of(const char *records, size_t people)
{
    transcript found;
    assert_ok(transcribe(&found, write_vcf("", records, people), (reading){.cpu = cpu_best()}));
    transcript_release(&found);
    return found.facts;
}

START_TEST(hard_calls_count_each_allele)
{
    check("1 1 rs5;x A C . . . GT 0/0\n1 2 x;rs6 A C . . . GT 1|0\n1 3 . a c . . . GT 1/1\n"
          "1 4 . A C . . . GT ./.\n1 5 . AT A,ATT . . . GT 1/2\n1 6 . A C . . . GT 0/0/0/1\n"
          "1 123456789 . A C,G,T,AA,AC,AG,AT,CA,CC,CG . . . GT 10/1\n"
          "chrX 7 . A C . . . GT 1\nchrX 8 . A C . . . GT .\ndecoy 9 . A C . . . GT 0/1",
          "1:1 rs5 A=2 C=0\n1:2 rs6 A=1 C=1\n1:3 a=0 c=2\n1:4 A=. C=.\n1:5-6 AT=0 A=1 ATT=1\n"
          "1:6 A=1.5 C=0.5\n1:123456789 A=0 C=1 G=0 T=0 AA=0 AC=0 AG=0 AT=0 CA=0 CC=0 CG=1\n"
          "X:7 A=0 C=2\nX:8 A=. C=.");
}
END_TEST

START_TEST(half_calls_are_missing_and_odd_alleles_keep_their_places)
{
    const char *records = "1 1 . A C . . . GT ./1\n1 2 . A *,C . . . GT 1/2\n"
                          "1 3 . A <DEL>,C . . . GT 0/2\n1 4 . A C,<NON_REF> . . . GT 0/2";
    check(records, "1:1 A=. C=.\n1:2 A=0 *=1 C=1\n1:3 A=1 <DEL>=0 C=1\n1:4 C A=. C=. <NON_REF>=.");
    /* The transcript decodes each of the two alleles. */
    ck_assert_uint_eq(facts_of(records, COPIES).half_calls, (uint64_t)2 * COPIES);
}
END_TEST

START_TEST(each_call_takes_its_best_field)
{
    const char *records = "1 1 . A C . . . GT:DS:GP 0/0:0.25:0,1,0\n"
                          "1 2 . A C . . . GT:DS:HDS:GP 0|0:.:0.5,0.25:0,1,0\n"
                          "1 3 . A C . . . GT:DS:GP 0/0:.:0.25,0.25,0.5\n"
                          "1 4 . A C . . . GT:DS 0/1\n"
                          "1 5 . A C . . . GT:GP 1/1:450,60,0\n"
                          "1 6 . A C . . . GT:DS ./.:1.5\n"
                          "1 7 . A C . . . GT:DS ./.:.";
    check(records, "1:1 A=1.75 C=0.25\n1:2 A=1.25 C=0.75\n1:3 A=0.75 C=1.25\n1:4 A=1 C=1\n"
                   "1:5 A=0 C=2\n1:6 A=0.5 C=1.5\n1:7 A=. C=.");
    for (size_t people = 1; people <= COPIES; people += COPIES - 1) {
        scan_facts facts = facts_of(records, people);
        ck_assert_uint_eq(facts.from_dosages, 6 * people);
        ck_assert_uint_eq(facts.from_probabilities, 2 * people);
        ck_assert_uint_eq(facts.from_hard_calls, 4 * people);
    }
}
END_TEST

START_TEST(a_field_can_be_forced)
{
    const char *records = "1 1 . A C . . . GT:GQ:DS:HDS:GP 0|0:3:0.25:0.25,0.25:0,1,0\n"
                          "1 2 . A C . . . GT 0/1";
    const char *cases[][2] = {{"GT", "1:1 A=2 C=0\n1:2 A=1 C=1"},
                              {"DS", "1:1 A=1.75 C=0.25\n1:2 A=. C=."},
                              {"HDS", "1:1 A=1.5 C=0.5\n1:2 A=. C=."},
                              {"GP", "1:1 A=1 C=1\n1:2 A=. C=."}};
    check_with("", (reading){.options = options_of("genotype-field", cases[_i][0], NULL)}, records,
               cases[_i][1]);
}
END_TEST

START_TEST(dosages_are_read_however_they_are_written)
{
    check(
        "1 1 . A C . . . GT:DS 0/1:1\n1 2 . A C . . . GT:DS 0/1:1.\n1 3 . A C . . . GT:DS 0/1:.5\n"
        "1 4 . A C . . . GT:DS 0/0:6.25e-02\n1 5 . A C . . . GT:DS 0/1:1.03125\n"
        "1 6 . A C . . . GT:DS 0/1:1.250000001\n1 7 . A C . . . GT:DS 1/1:2.001\n"
        "1 8 . A C . . . GT:DS 0/0:-0.000\n1 9 . A C . . . DS 0.5\n"
        "1 10 . A C . . . GT:AD:DS 0/1:3,4:0.75\n1 11 . A C,G . . . GT:DS 1/2:0.5,1.25\n"
        "chrX 1 . A C . . . GT:DS 1:0.75\nchrX 2 . A C . . . GT:DS:GP 1:1:0,1\n"
        "chrX 3 . A C . . . GP 0.25,0.75\nchrX 4 . A C . . . DS:HDS 0.25:0.25\n"
        "chrX 5 . A C . . . GT:DS .:0.25",
        "1:1 A=1 C=1\n1:2 A=1 C=1\n1:3 A=1.5 C=0.5\n1:4 A=1.9375 C=0.0625\n"
        "1:5 A=0.96875 C=1.03125\n1:6 A=0.75 C=1.25\n1:7 A=0 C=2\n1:8 A=2 C=0\n1:9 A=1.5 C=0.5\n"
        "1:10 A=1.25 C=0.75\n1:11 A=0.25 C=0.5 G=1.25\nX:1 A=0.5 C=1.5\nX:2 A=0 C=2\n"
        "X:3 A=0.5 C=1.5\nX:4 A=1.5 C=0.5\nX:5 A=1.75 C=0.25");
    check_with("##source=PLINKv2.00\n", (reading){0},
               "1 1 . A C . . . GT:DS .:0.25\nchrX 2 . A C . . . GT:DS .:0.25\n"
               "chrX 3 . A C . . . GT:DS ./.:0.25",
               "1:1 A=1.75 C=0.25\nX:2 A=1.5 C=0.5\nX:3 A=1.75 C=0.25");
}
END_TEST

START_TEST(probabilities_are_used_if_they_add_up_to_one)
{
    check(
        "1 1 . A C . . . GT:GP 0/0:0.7,0.2,0.1\n1 2 . A C . . . GP 0,0.01,1\n"
        "1 3 . A C . . . GT:GP 0/1:0,0,0\n1 4 . A C . . . GT:GP:GQ 0/1:0,3,9:3\n"
        "1 5 . A C . . . GT:GP:AD 1:0,1:0,0\n1 6 . A C . . . GT:GP 0/1:0.5,0.5,0,0",
        "1:1 A=1.60001 C=0.39999\n1:2 A=0 C=2\n1:3 A=1 C=1\n1:4 A=. C=.\n1:5 A=0 C=2\n1:6 A=1 C=1");
}
END_TEST

START_TEST(probabilities_give_the_chance_of_two_copies)
{
    check_with(
        "", (reading){.two_copies = true},
        "1 1 . A C . . . GT:DS:GP 0/1:1.25:0.25,0.25,0.5\n1 2 . A C . . . GT:HDS 0|1:0.5,0.75\n"
        "1 3 . A C . . . GT:GP 1/1:.\n1 4 . A C,G . . . GP 0.125,0,0.25,0,0.125,0.5",
        "1:1 A=0.75/0.25 C=1.25/0.5\n1:2 A=0.75/0.125 C=1.25/0.375\n1:3 A=0/0 C=2/1\n"
        "1:4 A=0.25/0.125 C=0.625/0.25 G=1.125/0.5");
}
END_TEST

START_TEST(calls_without_evidence_are_missing)
{
    const char *records = "1 1 . A <NON_REF> . . END=9 GT:DP:GQ:MIN_DP 0/0:0:0:0\n"
                          "1 10 . A <*> . . END=19 GT:GQ:MIN_DP 0/0:50:0\n"
                          "1 20 . A . . . . GT:DP:RGQ 0/0:4:12\n"
                          "1 21 . A . . . . GT:DP 0/0:0\n"
                          "1 22 . A C . . . GT:GQ:GQX 0/1:99:19\n"
                          "1 23 . A C . . . GT:AD:GQ 0/1:9,9:20\n"
                          "1 24 . A C . . . GT:DP:GQ 0/1:0:.\n"
                          "1 25 . A C . . . GT:GQ:DS 0/1:0:1\n"
                          "1 26 . A C . . . GT:GQ:DS 0/1:0:.\n"
                          "1 27 . A C . . . GT:GQ 0/1:1000\n"
                          "1 28 . A C . . . GT:DP 0/0:0";
    const char *unfloored =
        "1:1-9 CB A=2 <NON_REF>=0\n1:10-19 CB A=2 <*>=0\n1:20 C A=2\n1:21 C A=2\n"
        "1:22 A=1 C=1\n1:23 A=1 C=1\n1:24 A=1 C=1\n1:25 A=1 C=1\n1:26 A=1 C=1\n"
        "1:27 A=1 C=1\n1:28 A=2 C=0";
    check(records, "1:1-9 CB A=. <NON_REF>=.\n1:10-19 CB A=. <*>=.\n1:20 C A=.\n1:21 C A=.\n"
                   "1:22 A=. C=.\n1:23 A=1 C=1\n1:24 A=1 C=1\n1:25 A=1 C=1\n1:26 A=. C=.\n"
                   "1:27 A=1 C=1\n1:28 A=. C=.");
    ck_assert_uint_eq(facts_of(records, COPIES).low_quality_calls, (uint64_t)12 * COPIES);
    check_with("", (reading){.options = options_of("min-call-quality", "0", NULL)}, records,
               unfloored);
    check_with("##FORMAT=<ID=BAF,Number=1,Type=Float,Description=\"\">\n", (reading){0}, records,
               unfloored);
}
END_TEST

START_TEST(filters_make_calls_missing)
{
    check("1 1 . A C . PASS . GT 0/1\n1 2 . A C . RefCall . GT 0/0\n1 3 . A C . LowQual . GT 0/0\n"
          "1 4 . A C . RefCall;LowQual . GT 0/0\n1 5 . A C . . . GT:FT 0/1:PASS\n"
          "1 6 . A C . . . GT:FT 0/1:PASSED\n1 7 . A C . . . GT:DS:FT 0/1:1:lowGQ\n"
          "1 8 . A C . . . GT:FT 0/1:.\n1 9 . A C . . . GT:FT 0/1",
          "1:1 A=1 C=1\n1:2 A=2 C=0\n1:3 F A=. C=.\n1:4 F A=. C=.\n1:5 A=1 C=1\n1:6 A=. C=.\n"
          "1:7 A=. C=.\n1:8 A=1 C=1\n1:9 A=1 C=1");
}
END_TEST

START_TEST(blocks_are_found_from_within)
{
    const uint64_t sites[] = {place_of(1, 150), place_of(1, 250), place_of(1, 302),
                              place_of(1, 450), place_of(1, 509), place_of(1, 610)};
    wanted asked = {.lists = {{sites, COUNT_OF(sites)}}};
    check_with("##FORMAT=<ID=LEN,Number=1,Type=Integer,Description=\"\">\n",
               (reading){.asked = &asked},
               "1 100 . A <NON_REF> . . END=150 GT 0/0\n1 200 . A <DEL> . . END=299 GT 0/0\n"
               "1 300 . ACG . . . . GT 0/0\n1 400 . A . . . END=499 GT ./.\n"
               "1 500 . A <*> . . . GT:LEN 0/0:10\n1 600 . A <*> . . . GT:LEN 0/0:10",
               "1:100-150 CB A=2 <NON_REF>=0\n1:300-302 CB A=2\n1:400-499 CB A=.\n"
               "1:500-509 CB A=2 <*>=0");
}
END_TEST

START_TEST(a_locus_is_given_whole)
{
    const uint64_t sites[] = {place_of(1, 11), place_of(CHROMOSOME_RSID, 7)};
    const char *records =
        "1 10 . A C . . . GT 0/1\n1 10 . AT A . . . GT 0/1\n1 12 rs7 A C . . . GT 1/1";
    wanted asked = {.lists = {{0}, {sites, COUNT_OF(sites)}}};
    check_with("", (reading){.asked = &asked}, records, "1:10 A=1 C=1 & 1:10-11 AT=1 A=1");
    asked.by_rsid = true;
    check_with("", (reading){.asked = &asked}, records,
               "1:10 A=1 C=1 & 1:10-11 AT=1 A=1\n1:12 rs7 A=0 C=2");
}
END_TEST

START_TEST(imputation_quality_is_the_lowest_given)
{
    check("1 1 . A C . . ER2=0.1;R2=0.7 GT 0/1\n1 2 . A C,G . . DR2=0.9,0.35 GT 0/1",
          "1:1 q0.7 A=1 C=1\n1:2 q0.35 A=1 C=1 G=0");
}
END_TEST

START_TEST(reference_calls_are_counted_for_a_few_people)
{
    const char *records = "1 1 . A C . . . GT 0/1\n1 2 . A C . RefCall . GT 0/0\n"
                          "1 3 . A C . . . GT 0|0\n1 4 . A <*> . . END=9 GT 0/0\n"
                          "chrX 5 . A C . . . DS 0\ndecoy 5 . A C . . . GT 0/0\n"
                          "chrX 6 . A C . LowQual . GT 0/0";
    scan_facts facts = facts_of(records, 2);
    ck_assert_uint_eq(facts.records, 7);
    ck_assert_uint_eq(facts.sampled.rare, 2);
    ck_assert_uint_eq(facts_of(records, 1).sampled.rare, 3);
    ck_assert_uint_eq(facts.sampled.reference, 2);
    ck_assert_uint_eq(facts.blocks, 1);
    ck_assert_uint_eq(facts.chromosomes, 1u << 1 | 1u << CHROMOSOME_X);
    ck_assert_uint_eq(facts_of(records, FEW_PEOPLE + 1).sampled.rare, 0);
}
END_TEST

START_TEST(bad_values_are_refused)
{
    static const char *const CASES[][2] = {
        {"1 1 . A C . . . GT 0/2", "line 23: sample 1: GT names an allele that the record lacks"},
        {"1 1 . A C . . . GT A/C", "GT is not a genotype"},
        {"1 1 . A C . . . GT 0/", "GT is not a genotype"},
        {"1 1 . A C . . . GT:DS 0/1:2.5", "DS is not between 0 and the call's ploidy, 2"},
        {"1 1 . A C . . . GT:DS 1:2", "DS is not between 0 and the call's ploidy, 1"},
        {"1 1 . A C . . . GT:DS 0/1:1x", "DS is not a number"},
        {"1 1 . A C . . . GT:HDS 0/1:2,0", "HDS is not between 0 and 1"},
        {"1 1e3 . A C . . . GT 0/1", "line 23: POS is not a position"},
        {"1 4294967297 . A C . . . GT 0/1", "POS is not a position"},
        {"1 1 .  C . . . GT 0/1", "an allele is empty"},
        {"1 9 . A <*> . . END=5 GT 0/0", "END is before its POS"},
        {"1 9 . A <*> . . END=x GT 0/0", "END is not a position"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_refused(write_vcf("", CASES[i][0], 1), (reading){0}, CASES[i][1]);
        assert_refused(write_vcf("", CASES[i][0], COPIES), (reading){.cpu = cpu_best()},
                       CASES[i][1]);
    }
}
END_TEST

START_TEST(the_build_comes_from_contig_lengths)
{
    transcript found;
    assert_ok(transcribe(&found, write_vcf("##reference=GRCh38\n", "", 1), (reading){0}));
    ck_assert_int_eq(found.build, BUILD_GRCH37);
    transcript_release(&found);
    assert_refused(write_vcf("##contig=<ID=chr2,length=242193529>\n", "", 1), (reading){0},
                   "line 22: the contigs have lengths from both GRCh37 and GRCh38");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, hard_calls_count_each_allele);
    tcase_add_test(tests, half_calls_are_missing_and_odd_alleles_keep_their_places);
    tcase_add_test(tests, each_call_takes_its_best_field);
    tcase_add_loop_test(tests, a_field_can_be_forced, 0, 4);
    tcase_add_test(tests, dosages_are_read_however_they_are_written);
    tcase_add_test(tests, probabilities_are_used_if_they_add_up_to_one);
    tcase_add_test(tests, probabilities_give_the_chance_of_two_copies);
    tcase_add_test(tests, calls_without_evidence_are_missing);
    tcase_add_test(tests, filters_make_calls_missing);
    tcase_add_test(tests, blocks_are_found_from_within);
    tcase_add_test(tests, a_locus_is_given_whole);
    tcase_add_test(tests, imputation_quality_is_the_lowest_given);
    tcase_add_test(tests, reference_calls_are_counted_for_a_few_people);
    tcase_add_test(tests, bad_values_are_refused);
    tcase_add_test(tests, the_build_comes_from_contig_lengths);
}
