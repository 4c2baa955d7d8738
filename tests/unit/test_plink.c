/* bed and pgen, and the lists that go with them. */
#include "base/number.h"
#include "support/scanned.h"

#include <math.h>
#include <stdio.h>
#include <zstd.h>

static scanned found, other;

static void release_scans(void)
{
    scanned_release(&found);
    scanned_release(&other);
}

#define FAM "f a 0 0 1 -9\nf b 0 0 2 -9\ng c 0 0 0 -9\ng d 0 0 0 -9\n"
#define PSAM "#IID\na\nb\nc\nd\n"
#define PVAR "#CHROM\tPOS\tID\tREF\tALT\n"

/* In every row the four people have the codes 0, 1, 2 and 3. */
static const char *write_bed(const char *fam, const char *bim, size_t rows)
{
    buffer bytes = {0};
    buffer_append_text(&bytes, "\x6c\x1b\x01");
    memset(buffer_reserve(&bytes, rows), 0xe4, rows);
    scratch_text("set.fam", fam);
    scratch_text("set.bim", bim);
    const char *path = scratch_write("set.bed", bytes.bytes, 3 + rows);
    buffer_release(&bytes);
    return path;
}

static int read_bed(const char *fam, const char *bim, size_t rows)
{
    return scanned_read_file(&found, write_bed(fam, bim, rows), (scan_plan){0});
}

static int read_pgen(const char *pvar, const uint8_t *bytes, size_t size)
{
    scratch_text("set.psam", PSAM);
    scratch_text("set.pvar", pvar);
    return scanned_read_file(&found, scratch_write("set.pgen", bytes, size),
                             (scan_plan){.needs_quality = true});
}

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define HEADER(mode, variants, layout) 0x6c, 0x1b, mode, variants, 0, 0, 0, 4, 0, 0, 0, layout
#define OFFSET(low) low, 0, 0, 0, 0, 0, 0, 0

START_TEST(bed_counts_either_allele)
{
    assert_ok(read_bed(FAM, "1 rs7 0 100 G A\n25 x 0 7 T C\n", 2));
    assert_scanned(&found, "1:100 A,G 2 . 1 0;X:7 C,T 2 . 1 0;");
    ck_assert_double_eq(scanned_copies(&found, 0, 0, 3), 2);
    ck_assert_uint_eq(found.records[0].facts.rsid, 7);
    ck_assert_uint_eq(found.records[0].facts.flags, 0);
    ck_assert_mem_eq(found.source->sexes, ((uint8_t[]){SEX_MALE, SEX_FEMALE, 0, 0}), 4);
    ck_assert_mem_eq(found.source->families.bytes, "f\0f\0g\0g", 8);
    ck_assert_uint_eq(found.source->facts.chromosomes, 1U << 1 | 1U << CHROMOSOME_X);
}
END_TEST

START_TEST(lists_are_read_as_people_save_them)
{
    assert_ok(read_bed("\xef\xbb\xbf"
                       "0\t007\t0\t0\t1\t-9\r\n0  7 0 0 2 -9 \r\n\r\n"
                       "0 1e3 0 0 0 -9\r\n0 NA 0 0 0 -9",
                       "\xef\xbb\xbf"
                       "chr1\t.\t0\t1e+05\tg\ta\r\n\r\n 1  . 0.5  200 T C \r\n\n",
                       2));
    assert_scanned(&found, "1:200 C,T 2 . 1 0;1:100000 a,g 2 . 1 0;");
    ck_assert_mem_eq(found.source->people.text.bytes,
                     "007\0"
                     "7\0"
                     "1e3\0NA",
                     13);
    ck_assert_uint_eq(found.source->families.size, 0);
}
END_TEST

START_TEST(unknown_alleles_and_unplaced_rows)
{
    assert_ok(read_bed(FAM,
                       "1 a 0 -5 G A\n1 b 0 0 G A\n0 c 0 9 G A\n1 d 0 10 0 A\n1 e 0 11 G 0\n"
                       "1 f 0 12 0 0\n1 g 0 13 <DEL> A\n",
                       7));
    assert_scanned(&found, "1:10 A . . . 2;1:11 G 2 . . .;1:12 ;1:13 A,<DEL> . . . 0;");
    ck_assert_uint_eq(found.records[0].facts.flags, VARIANT_CLOSED);
    ck_assert_uint_eq(found.source->facts.records, 7);
}
END_TEST

START_TEST(repeated_identifiers_take_their_families)
{
    const char *bim = "1 a 0 1 G A\n";
    assert_ok(read_bed("f 1 0 0 1 0\nf 2 0 0 1 0\ng 1 0 0 1 0\n", bim, 1));
    ck_assert_mem_eq(found.source->people.text.bytes, "f_1\0f_2\0g_1", 12);
    assert_fails(read_bed("f 1 0 0 1 0\ng 1 0 0 1 0\nf 1 0 0 1 0\n", bim, 1), CAIRS_ERROR_DATA,
                 "samples 1 and 3 have the same ID");
}
END_TEST

START_TEST(bad_bed_sets_are_refused)
{
    const char *bim = "1 a 0 1 G A\n1 b 0 2 G A\n";
    assert_fails(read_bed(FAM, bim, 1), CAIRS_ERROR_FORMAT, "need 5: it is truncated");
    assert_fails(read_bed(FAM, bim, 3), CAIRS_ERROR_FORMAT, "a list is truncated");
    assert_fails(read_bed(FAM "h e 0 0 0 0\n", bim, 2), CAIRS_ERROR_FORMAT, "the 5 samples of");
    assert_fails(read_bed("", bim, 2), CAIRS_ERROR_FORMAT, "lists no samples");
    assert_fails(read_bed(FAM "h e f 0 0 0 0\n", bim, 2), CAIRS_ERROR_FORMAT, "set.fam, line 5: 7");
    assert_fails(read_bed(FAM, "1 a 0 1 G A\n1 b 0 2 G", 2), CAIRS_ERROR_FORMAT, "bim, line 2: 5");
    assert_fails(read_bed(FAM, "1 a 0 1 G A\n1 b c 0 2 G A", 2), CAIRS_ERROR_FORMAT, "line 2: 7");
    assert_fails(read_bed(FAM, "1 a 0 x G A\n", 1), CAIRS_ERROR_FORMAT, "POS is not a position");
    assert_fails(read_bed(FAM, "1 a 0 1 G,T A\n", 1), CAIRS_ERROR_FORMAT, "the two alleles");
    const char *path = scratch_write("set.bed", BYTES(0x6c, 0x1b, 0, 0));
    assert_fails(scanned_read_file(&found, path, (scan_plan){0}), CAIRS_ERROR_FORMAT, "obsolete");
    path = scratch_write("alone.bed", BYTES(0x6c, 0x1b, 1, 0));
    assert_fails(scanned_read_file(&found, path, (scan_plan){0}), CAIRS_ERROR_FILE,
                 "alone.bim is missing");
    assert_fails(scanned_read_buffer(&found, "\x6c\x1b\x01", 3, (scan_plan){0}),
                 CAIRS_ERROR_ARGUMENT, "by their path");
}
END_TEST

START_TEST(a_locus_is_whole_in_an_unsorted_list)
{
    const char *path = write_bed(FAM,
                                 "1 . 0 50 C A\n1 . 0 90 G A\n2 rs5 0 7 G A\n1 . 0 50 A ATT\n"
                                 "1 . 0 70 C A\n2 . 0 3 G A\n1 . 0 90 T A\n2 . 0 7 T A\n",
                                 8);
    const uint64_t asked[] = {place_of(1, 52), place_of(1, 90), place_of(CHROMOSOME_RSID, 5)};
    wanted some = {.by_rsid = true, .lists = {{asked, 3}}};
    assert_ok(scanned_read_file(&found, path, (scan_plan){.asked = &some}));
    assert_scanned(&found, "1:50 A,C 2 . 1 0;1:50 ATT,A 2 . 1 0;1:90 A,G 2 . 1 0;"
                           "1:90 A,T 2 . 1 0;2:7 A,G 2 . 1 0;2:7 A,T 2 . 1 0;");
    for (size_t i = 0; i < found.count; i++)
        ck_assert_uint_eq(found.records[i].locus_size, 2);
    ck_assert_uint_eq(found.source->facts.records, 8);
}
END_TEST

/* The list is long enough to be parsed in several stretches, which cut through loci. */
START_TEST(a_long_list_keeps_loci_and_line_numbers)
{
    enum { ROWS = 70000, EACH = 7 };
    buffer bim = {0};
    for (size_t row = 0; row < ROWS; row++)
        buffer_printf(&bim, "3\t%s\t0\t%zu\tG\tA\n", row % EACH == 3 ? "rs1" : "unnamed",
                      row / EACH + 1);
    const uint64_t named = place_of(CHROMOSOME_RSID, 1);
    scan_plan plan = {.asked = &(wanted){.by_rsid = true, .lists = {{&named, 1}}}, .threads = 3};
    assert_ok(scanned_read_file(&found, write_bed(FAM, bim.bytes, ROWS), plan));
    size_t whole = 0;
    for (size_t i = 0; i < found.count; i++)
        whole += found.records[i].locus_size == EACH;
    ck_assert_uint_eq(whole, ROWS);
    buffer_append_text(&bim, "3 x\n");
    assert_fails(scanned_read_file(&found, write_bed(FAM, bim.bytes, ROWS + 1), plan),
                 CAIRS_ERROR_FORMAT, "line 70001");
    buffer_release(&bim);
}
END_TEST

START_TEST(pvar_gives_filter_quality_reference_and_build)
{
    assert_ok(read_pgen("##contig=<ID=chr1,length=248956422>\n##INFO=<ID=PR,Number=0>\n"
                        "#CHROM ID POS ALT REF QUAL FILTER INFO FORMAT s\n"
                        "1 a 1 G A . PASS AF=0.1;R2=0.3\n1 b 2 G A . LowQual .\n"
                        "PAR1 c 3 . A . . ER2=0.1;PR GT\n",
                        BYTES(HEADER(2, 3, 0), 0xe4, 0xe4, 0xc0)));
    assert_scanned(&found, "1:1 A,G 0 1 2 .;1:2 A,G . . . .;X:3 A 2 2 2 .;");
    ck_assert_int_eq(found.source->build, BUILD_GRCH38);
    ck_assert_double_eq(found.records[0].facts.quality, 0.3);
    ck_assert_double_nan(found.records[2].facts.quality);
    ck_assert_uint_eq(found.records[0].facts.flags, VARIANT_HAS_REFERENCE);
    ck_assert_uint_eq(found.records[2].facts.flags, VARIANT_CLOSED);
    assert_fails(read_pgen("##contig=<ID=1,length=248956422>\n##contig=<ID=2,length=243199373>\n",
                           BYTES(HEADER(2, 0, 0))),
                 CAIRS_ERROR_FORMAT, "line 2: the contigs have lengths");
}
END_TEST

START_TEST(pvar_may_be_compressed)
{
    const char *pvar = PVAR "1\t5\t.\tA\tG\n";
    char packed[200];
    scratch_write("set.pvar.zst", packed,
                  ZSTD_compress(packed, sizeof packed, pvar, strlen(pvar), 1));
    scratch_text("set.psam", "#FID IID SID SEX age\nf a 1 M 3\nf b 1 F 4\nf c 1 NA 5\nf d 1 2 6\n");
    const char *path = scratch_write("set.pgen", BYTES(HEADER(2, 1, 0x40), 0xe4));
    assert_ok(scanned_read_file(&found, path, (scan_plan){0}));
    assert_scanned(&found, "1:5 A,G 0 1 2 .;");
    ck_assert_mem_eq(found.source->sexes, ((uint8_t[]){SEX_MALE, SEX_FEMALE, 0, SEX_FEMALE}), 4);
}
END_TEST

START_TEST(every_pgen_mode)
{
    const char *pvar = PVAR "1 5 . A G\n";
    assert_ok(
        read_pgen(pvar, BYTES(HEADER(3, 1, 0x80), 0xf4, 0, 0x10, 0, 0x40, 0, 0x60, 255, 255)));
    assert_scanned(&found, "1:5 A,G 0.25 1 1.5 .;");
    ck_assert_uint_eq(found.records[0].facts.flags, 0);
    assert_ok(read_pgen(
        pvar, BYTES(HEADER(4, 1, 0xc0), 0, 0xf4, 0, 0x10, 0, 0x40, 0, 0x60, 255, 255, OFFSET(0))));
    assert_scanned(&found, "1:5 A,G 0.25 1 1.5 .;");
    ck_assert_uint_eq(found.records[0].facts.flags, VARIANT_HAS_REFERENCE);

    /* A stored allele count and a provisional REF, then extensions before and after the record. */
    assert_ok(read_pgen(pvar, BYTES(HEADER(0x11, 1, 0xd0), OFFSET(26), 0, 1, 2, 1, 9, 9, 0xe4, 9)));
    assert_scanned(&found, "1:5 A,G 0 1 2 .;");
    ck_assert_uint_eq(found.records[0].facts.flags, 0);

    assert_fails(read_pgen(pvar, BYTES(0x6c, 0x1b, 0x20, 0x1b)), CAIRS_ERROR_FILE,
                 "pgi is missing");
    scratch_write("set.pgen.pgi", BYTES(HEADER(0x30, 1, 0x40), OFFSET(3), 0, 1));
    assert_ok(read_pgen(pvar, BYTES(0x6c, 0x1b, 0x20, 0x1b)));
    assert_scanned(&found, "1:5 A,G . 2 1 0;");
    assert_fails(read_pgen(pvar, BYTES(0x6c, 0x1b, 0x21, 0x1b)), CAIRS_ERROR_FORMAT,
                 "not the index");
}
END_TEST

START_TEST(bad_pgen_sets_are_refused)
{
    const char *pvar = PVAR "1 5 . A G\n";
    const int code = CAIRS_ERROR_FORMAT;
    assert_fails(read_pgen(pvar, BYTES(HEADER(5, 1, 0), 0)), code, "mode 0x05");
    assert_fails(read_pgen(pvar, BYTES(HEADER(2, 1, 8), 0)), code, "not supported");
    assert_fails(read_pgen(pvar, BYTES(HEADER(2, 2, 0), 0, 0)), code, "has 2 variants, but");
    assert_fails(read_pgen(pvar, BYTES(HEADER(2, 1, 0), 0, 0)), code, "1 bytes follow");
    assert_fails(read_pgen(pvar, BYTES(0x6c, 0x1b, 2, 1, 0, 0, 0, 3, 0, 0, 0, 0, 0)), code,
                 "has 3 samples, but");
    assert_fails(read_pgen("#CHROM POS ID REF\n", BYTES(HEADER(2, 0, 0))), code,
                 "POS, REF and ALT");
    /* One record: its type, its length and its bytes. */
#define RECORD(...) BYTES(HEADER(0x10, 1, 4), OFFSET(22), __VA_ARGS__)
    assert_ok(read_pgen(pvar, RECORD(4, 3, 1, 3, 2)));
    assert_scanned(&found, "1:5 A,G 0 0 0 2;");
    assert_fails(read_pgen(pvar, RECORD(4, 3, 1, 4, 2)), code, "1:5 is corrupt");
    assert_fails(read_pgen(pvar, RECORD(5, 1, 0)), code, "1:5 is corrupt");
    assert_fails(read_pgen(pvar, RECORD(0, 2, 0, 0)), code, "1:5 is corrupt");
    assert_fails(read_pgen(pvar, RECORD(2, 1, 0)), code, "index does not add up");
    assert_fails(read_pgen(pvar, RECORD(0x60, 4, 0, 1, 1, 0x80)), code, "1:5 is corrupt");
    assert_fails(read_pgen(pvar, RECORD(8, 3, 1, 0xf0, 1)), code, "the alleles that are listed");
    assert_fails(read_pgen(PVAR "1 5 . A G,T\n", RECORD(0x60, 2, 0, 0)), code, "several ALT");
}
END_TEST

static void assert_pgen_is_vcf(const char *pgen, const char *vcf, double tolerance)
{
    assert_ok(scanned_read_file(&found, pgen, (scan_plan){0}));
    assert_scanned_as_vcf(&found, vcf, tolerance);
    for (cpu_kind cpu = CPU_AVX2; cpu < CPU_KINDS; cpu++) {
        if (!cpu_has(cpu))
            continue;
        assert_ok(scanned_read_file(&other, pgen, (scan_plan){.cpu = cpu, .threads = 3}));
        assert_same_scans(&found, &other);
    }
}

START_TEST(simulated_pgen_sets_equal_their_vcfs)
{
    assert_pgen_is_vcf("tests/fixtures/pgen/calls.pgen", "tests/fixtures/pgen/calls.vcf.gz", 0);
    assert_pgen_is_vcf("tests/fixtures/pgen/dosages.pgen", "tests/fixtures/pgen/dosages.vcf.gz", 0);
}
END_TEST

START_TEST(a_linked_record_finds_a_base_that_was_not_wanted)
{
    const char *path = "tests/fixtures/pgen/calls.pgen";
    assert_ok(scanned_read_file(&found, path, (scan_plan){0}));
    for (size_t i = 0; i < found.count; i++) {
        uint64_t place = place_of(1, found.records[i].facts.position);
        scan_plan plan = {.asked = &(wanted){.lists = {{&place, 1}}}, .cpu = cpu_best()};
        assert_ok(scanned_read_file(&other, path, plan));
        scanned one = {found.source, &found.records[i], 1, 1};
        assert_same_scans(&one, &other);
    }
}
END_TEST

static const char *copy_fixture(const char *from, const char *name)
{
    buffer bytes = read_whole(from);
    const char *path = scratch_write(name, bytes.bytes, bytes.size);
    buffer_release(&bytes);
    return path;
}

START_TEST(a_cut_pgen_is_refused_even_if_nothing_is_wanted)
{
    copy_fixture("tests/fixtures/pgen/dosages.psam", "set.psam");
    copy_fixture("tests/fixtures/pgen/dosages.pvar", "set.pvar");
    buffer bytes = read_whole("tests/fixtures/pgen/dosages.pgen");
    for (size_t size = 2; size < bytes.size; size += size < 80 ? 1 : 97) {
        const char *path = scratch_write("set.pgen", bytes.bytes, size);
        assert_fails(scanned_read_file(&found, path, (scan_plan){.asked = &(wanted){0}}),
                     CAIRS_ERROR_FORMAT, "truncated");
    }
    buffer_release(&bytes);
}
END_TEST

START_TEST(a_damaged_pgen_gets_one_verdict_from_every_kernel)
{
    copy_fixture("tests/fixtures/pgen/calls.psam", "set.psam");
    copy_fixture("tests/fixtures/pgen/calls.pvar", "set.pvar");
    buffer bytes = read_whole("tests/fixtures/pgen/calls.pgen");
    size_t refused = 0;
    for (size_t at = 3; at < bytes.size; at += 211) {
        bytes.bytes[at] ^= (char)0x81;
        const char *path = scratch_write("set.pgen", bytes.bytes, bytes.size);
        bytes.bytes[at] ^= (char)0x81;
        int status = scanned_read_file(&found, path, (scan_plan){0});
        ck_assert_int_eq(scanned_read_file(&other, path, (scan_plan){.cpu = cpu_best()}), status);
        if (status == CAIRS_OK)
            assert_same_scans(&found, &other);
        refused += status == CAIRS_ERROR_FORMAT;
    }
    ck_assert_uint_gt(refused, 10);
    buffer_release(&bytes);
}
END_TEST

static const char *written(const char *name, const char *ending)
{
    char path[100];
    (void)snprintf(path, sizeof path, "conformance/plink2-written/%s%s", name, ending);
    return data_path(path);
}

START_TEST(sets_written_by_plink2)
{
    const char *const hard[] = {"hard_n1",    "hard_n255", "hard_n256",  "hard_n257",
                                "hard_n1500", "twoblocks", "wide_n65536"};
    for (size_t i = 0; i < COUNT_OF(hard); i++)
        assert_pgen_is_vcf(written(hard[i], ".pgen"), written(hard[i], ".vcf.gz"), 0);
    const char *const imputed[] = {"dosage", "dosage_unphased", "hds"};
    for (size_t i = 0; i < COUNT_OF(imputed); i++)
        assert_pgen_is_vcf(written(imputed[i], ".pgen"), written(imputed[i], ".vcf.gz"), 3.1e-5);
    const char *const biallelic[] = {"biallelic.bed", "fixed2.pgen", "someref.pgen"};
    for (size_t i = 0; i < COUNT_OF(biallelic); i++)
        assert_pgen_is_vcf(written(biallelic[i], ""), written("biallelic", ".vcf.gz"), 0);
}
END_TEST

static void assert_pgen_is_traw(const char *name)
{
    assert_ok(scanned_read_file(&found, written(name, ".pgen"), (scan_plan){0}));
    buffer traw = read_whole(written(name, ".traw"));
    span rest = {traw.bytes, traw.size};
    span_cut_line(&rest);
    ck_assert_uint_eq(found.count, 2);
    for (size_t row = 0; row < found.count; row++) {
        span line = span_cut_line(&rest);
        for (int i = 0; i < 6; i++)
            span_cut(&line, '\t');
        for (size_t person = 0; line.size; person++) {
            double expected;
            if (number_parse(span_cut(&line, '\t'), &expected))
                ck_assert_double_eq_tol(scanned_copies(&found, row, 0, person), expected, 1e-4);
            else
                ck_assert_double_nan(scanned_copies(&found, row, 0, person));
        }
    }
    buffer_release(&traw);
}

START_TEST(rare_modes_are_read_as_plink2_reads_them)
{
    const char *const sets[] = {"mode03", "mode04", "mode20", "type40"};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        assert_pgen_is_traw(sets[i]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release_scans);
    tcase_add_test(tests, bed_counts_either_allele);
    tcase_add_test(tests, lists_are_read_as_people_save_them);
    tcase_add_test(tests, unknown_alleles_and_unplaced_rows);
    tcase_add_test(tests, repeated_identifiers_take_their_families);
    tcase_add_test(tests, bad_bed_sets_are_refused);
    tcase_add_test(tests, a_locus_is_whole_in_an_unsorted_list);
    tcase_add_test(tests, a_long_list_keeps_loci_and_line_numbers);
    tcase_add_test(tests, pvar_gives_filter_quality_reference_and_build);
    tcase_add_test(tests, pvar_may_be_compressed);
    tcase_add_test(tests, every_pgen_mode);
    tcase_add_test(tests, bad_pgen_sets_are_refused);
    tcase_add_test(tests, simulated_pgen_sets_equal_their_vcfs);
    tcase_add_test(tests, a_linked_record_finds_a_base_that_was_not_wanted);
    tcase_add_test(tests, a_cut_pgen_is_refused_even_if_nothing_is_wanted);
    tcase_add_test(tests, a_damaged_pgen_gets_one_verdict_from_every_kernel);
    add_data_test(tests, sets_written_by_plink2);
    add_data_test(tests, rare_modes_are_read_as_plink2_reads_them);
}
