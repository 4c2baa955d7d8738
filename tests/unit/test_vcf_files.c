/* VCF and BCF files as wholes: their packings, threads, indexes and damage. */
#include "base/random.h"
#include "io/stream.h"
#include "support/transcript.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

static const char HEADER[] = "##fileformat=VCFv4.3\n##contig=<ID=1>\n##contig=<ID=2>\n"
                             "##INFO=<ID=END,Number=1,Type=Integer,Description=\"\">\n"
                             "##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">\n"
                             "##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"\">\n"
                             "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT";

/* A simulated file, and the transcript that it should give. */
typedef struct simulation {
    buffer text, expected;
} simulation;

static uint32_t draw(uint32_t limit)
{
    static generator seeded = {1};
    return (uint32_t)random_below(&seeded, limit);
}

static void append_expected(buffer *list, size_t person, double dosage)
{
    buffer_append_text(list, person ? "," : "=");
    if (isnan(dosage))
        buffer_append_text(list, ".");
    else
        buffer_append_number(list, round(dosage * 1e5 / DOSAGE_ONE) / 1e5);
}

static void simulate_calls(simulation *made, size_t people, bool with_dosages)
{
    buffer alternate = {0};
    buffer_append_text(&made->text, with_dosages ? "\tGT:DS" : "\tGT");
    for (size_t person = 0; person < people; person++) {
        uint32_t first = draw(2), second = draw(2), thousandths = draw(2001);
        double dosage = (first + second) * DOSAGE_ONE;
        if (draw(50) == 0) {
            buffer_append_text(&made->text, "\t./.");
            dosage = NAN;
        } else {
            buffer_append(&made->text, (char[]){'\t', "01"[first], '|', "01"[second]}, 4);
            if (with_dosages) {
                buffer_append_text(&made->text, ":");
                buffer_append_number(&made->text, thousandths / 1000.0);
                dosage = round(thousandths / 1000.0 * DOSAGE_ONE);
            }
        }
        append_expected(&made->expected, person, 2 * DOSAGE_ONE - dosage);
        append_expected(&alternate, person, dosage);
    }
    buffer_printf(&made->expected, " C%s", alternate.bytes);
    buffer_append_text(&made->text, "\n");
    buffer_release(&alternate);
}

/* About half of the records share their position with the one before. */
static simulation simulate(size_t people, size_t records)
{
    simulation made = {0};
    buffer_append_text(&made.text, HEADER);
    for (size_t person = 0; person < people; person++)
        buffer_printf(&made.text, "\tp%zu", person);
    buffer_append_text(&made.text, "\n");
    for (uint32_t i = 0, position = 0; i < records; i++) {
        bool joined = i && draw(2);
        position += joined ? 0 : 1 + draw(500);
        buffer_printf(&made.text, "1\t%u\t.\tA\tC\t.\t.\t.", position);
        buffer_printf(&made.expected, "%s1:%u A", joined ? " & " : i ? "\n" : "", position);
        simulate_calls(&made, people, draw(2));
    }
    return made;
}

static void release(simulation *made)
{
    buffer_release(&made->text);
    buffer_release(&made->expected);
}

static const char *write_bgzf(const char *name, span text, size_t block_size)
{
    buffer packed = {0};
    append_bgzf(&packed, text, block_size);
    const char *path = scratch_write(name, packed.bytes, packed.size);
    buffer_release(&packed);
    return path;
}

static const char *write_gzip(span text)
{
    const char *path = scratch_path("gzip.vcf.gz");
    gzFile file = gzopen(path, "wb1");
    ck_assert_int_eq(gzwrite(file, text.bytes, (unsigned)text.size), (int)text.size);
    gzclose(file);
    return path;
}

static const char *write_zstd(span text)
{
    buffer packed = {0};
    size_t room = ZSTD_compressBound(text.size);
    size_t size = ZSTD_compress(buffer_reserve(&packed, room), room, text.bytes, text.size, 1);
    const char *path = scratch_write("zstd.vcf.zst", packed.bytes, size);
    buffer_release(&packed);
    return path;
}

static const char *convert(const char *path, const char *type, const char *name)
{
    const char *converted = scratch_path(name);
    run_program("bcftools", "view", type, "-o", converted, path, NULL);
    return converted;
}

static span span_of_buffer(const buffer *text)
{
    return (span){text->bytes, text->size};
}

static buffer read_unpacked(const char *path)
{
    buffer bytes = {0};
    stream *input;
    assert_ok(stream_open_path(&input, path, &error));
    assert_ok(stream_read_all(input, &bytes, 1 << 20, &error));
    stream_close(input);
    return bytes;
}

/* Short lines, lines of many to a piece, and loci longer than a piece. */
START_TEST(every_packing_gives_the_same_calls)
{
    static const size_t SHAPES[][2] = {{1, 30000}, {257, 600}, {20000, 14}};
    simulation made = simulate(SHAPES[_i][0], SHAPES[_i][1]);
    span text = span_of_buffer(&made.text);
    const char *plain = scratch_write("plain.vcf", text.bytes, text.size);
    const char *paths[] = {plain,
                           write_bgzf("blocks.vcf.gz", text, 9973),
                           write_gzip(text),
                           write_zstd(text),
                           convert(plain, "-Ob1", "packed.bcf"),
                           convert(plain, "-Ou", "plain.bcf")};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const char *expected = made.expected.bytes;
        assert_transcript(paths[i], (reading){.in_memory = i % 2}, expected);
        assert_transcript(paths[i],
                          (reading){.threads = 2 + i, .cpu = cpu_best(), .through_pipe = i != 0},
                          expected);
    }
    if (cpu_has(CPU_AVX2))
        assert_transcript(plain, (reading){.threads = 3, .cpu = CPU_AVX2}, made.expected.bytes);
    release(&made);
}
END_TEST

START_TEST(the_first_bad_line_is_named_on_any_number_of_threads)
{
    enum { FIRST_BAD = 2000 };
    simulation made = simulate(100, 4000);
    span rest = span_of_buffer(&made.text);
    for (size_t number = 1; rest.size; number++) {
        span line = span_cut_line(&rest);
        char *last_tab = made.text.bytes + (line.bytes - made.text.bytes) + line.size;
        while (number >= FIRST_BAD && *last_tab != '\t')
            last_tab--;
        if (number >= FIRST_BAD)
            *last_tab = ':';
    }
    const char *path = write_bgzf("short.vcf.gz", span_of_buffer(&made.text), 60000);
    for (size_t threads = 1; threads <= 8; threads++)
        assert_refused(path, (reading){.threads = threads, .asked = &(wanted){0}},
                       "short.vcf.gz, line 2000: the line has 99 samples, but the header has 100");
    release(&made);
}
END_TEST

START_TEST(damaged_blocks_are_refused)
{
    simulation made = simulate(100, 2000);
    buffer packed = {0};
    append_bgzf(&packed, span_of_buffer(&made.text), 60000);
    for (size_t threads = 1; threads <= 4; threads += 3) {
        reading piped = {.threads = threads, .through_pipe = true, .asked = &(wanted){0}};
        reading direct = {.threads = threads, .asked = &(wanted){0}};
        const char *path = scratch_write("cut.vcf.gz", packed.bytes, packed.size - 28);
        assert_refused(path, direct, "cut.vcf.gz: truncated: the BGZF end marker is missing");
        assert_refused(path, piped, "truncated: the BGZF end marker is missing");
        assert_refused(scratch_write("cut.vcf.gz", packed.bytes, packed.size - 40), piped,
                       "is truncated");
        packed.bytes[packed.size - 36] ^= 1;
        assert_refused(scratch_write("bad.vcf.gz", packed.bytes, packed.size), direct,
                       "is corrupt: its data or CRC is wrong");
        packed.bytes[packed.size - 36] ^= 1;
    }
    buffer_release(&packed);
    release(&made);
}
END_TEST

static const char *write_ending(const char *ending)
{
    buffer text = {0};
    buffer_printf(&text, "\xef\xbb\xbf%s\tp\r\n\r\n1\t5\t.\tA\tC\t.\t.\t.\t%s", HEADER, ending);
    const char *path = scratch_text("ending.vcf", text.bytes);
    buffer_release(&text);
    return path;
}

START_TEST(a_last_line_must_look_whole)
{
    static const char *const CUT[] = {"GT",         "GT\t",        "GT\t1",        "GT\t0/",
                                      "GT:DS\t0/1", "GT:DS\t0/1:", "GT:DS\t0/1:0."};
    for (size_t i = 0; i < COUNT_OF(CUT); i++)
        assert_refused(write_ending(CUT[i]), (reading){0},
                       "line 9: truncated: the last line is cut short");
    assert_transcript(write_ending("GT\t0/1"), (reading){0}, "1:5 A=1 C=1");
    assert_transcript(write_ending("GT:DS\t0/1\r\n\n"), (reading){0}, "1:5 A=1 C=1");
    assert_refused(write_ending("GT\t0/1\n##fileformat=VCFv4.3\n"), (reading){0},
                   "line 10: a header line is among the records");
}
END_TEST

START_TEST(bad_headers_are_refused)
{
    static const char *const CASES[][2] = {
        {"##fileformat=VCFv4.3\n", "the header has no #CHROM line"},
        {"##fileformat=VCFv4.3\n1\t2\n", "line 2: the #CHROM line should come before"},
        {"##fileformat=VCFv4.3\n#CHROM POS ID\n", "column 1 should be #CHROM, with tabs"},
        {"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\ta\n", "samples 1 and 2"},
        {"BCF\4\1 of an old kind", "only BCF 2.1 and 2.2"},
        {"\xff\xfe#", "UTF-16"},
        {"sample\tage\n", "not a known genotype format"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_refused(scratch_text("bad", CASES[i][0]), (reading){0}, CASES[i][1]);
}
END_TEST

/* Only a cut between two records can pass, and no changed byte may upset the sanitizers. */
START_TEST(a_damaged_bcf_is_read_safely)
{
    enum { RECORDS = 4 };
    simulation made = simulate(5, RECORDS);
    const char *text = scratch_text("small.vcf", made.text.bytes);
    const char *path = scratch_path("small.bcf");
    run_program("bcftools", "view", "--no-version", "-Ou", "-o", path, text, NULL);
    buffer bytes = read_unpacked(path);
    size_t accepted = 0;
    for (size_t at = 1; at < bytes.size; at++) {
        transcript found;
        accepted += !transcribe(&found, scratch_write("cut", bytes.bytes, at), (reading){0});
        transcript_release(&found);
        char change = (char)(1 + draw(255));
        bytes.bytes[at] = (char)(bytes.bytes[at] ^ change);
        transcribe(&found, scratch_write("changed", bytes.bytes, bytes.size), (reading){0});
        transcript_release(&found);
        bytes.bytes[at] = (char)(bytes.bytes[at] ^ change);
    }
    ck_assert_uint_eq(accepted, RECORDS);
    assert_refused(scratch_write("cut", bytes.bytes, bytes.size - 1), (reading){0},
                   "record 4: truncated");
    buffer_release(&bytes);
    release(&made);
}
END_TEST

START_TEST(changed_text_reads_alike_on_every_processor)
{
    static const char LETTERS[] = "\t\n\r:/|.,0129-eA<#\xff";
    simulation made = simulate(40, 4);
    for (size_t round = 0; round < 1500; round++) {
        char *changed =
            made.text.bytes + sizeof HEADER + draw((uint32_t)(made.text.size - sizeof HEADER));
        char original = *changed;
        *changed = LETTERS[draw(sizeof LETTERS - 1)];
        const char *path = scratch_text("changed.vcf", made.text.bytes);
        transcript plain, quick;
        int status = transcribe(&plain, path, (reading){0});
        ck_assert_int_eq(transcribe(&quick, path, (reading){.cpu = cpu_best()}), status);
        ck_assert(strcmp(plain.text.bytes, quick.text.bytes) == 0);
        transcript_release(&plain);
        transcript_release(&quick);
        *changed = original;
    }
    release(&made);
}
END_TEST

/* A gVCF whose blocks are from one base to several windows of an index long. */
static const char *write_genome(size_t records)
{
    buffer text = {0};
    buffer_printf(&text, "%s\tp\n", HEADER);
    for (uint32_t chromosome = 1; chromosome <= 2; chromosome++)
        for (uint32_t i = 0, position = 1; i < records; i++) {
            uint32_t length = 1 + draw(draw(200) ? 100 : 100000);
            buffer_printf(&text, "%u\t%u\t%x%x%x\tA\t<*>\t.\t.\tEND=%u\tGT\t0/0\n", chromosome,
                          position, draw(1u << 30), draw(1u << 30), draw(1u << 30),
                          position + length - 1);
            position += length;
        }
    const char *path = write_bgzf("genome.vcf.gz", span_of_buffer(&text), 20000);
    buffer_release(&text);
    return path;
}

static uint64_t blocks_read(const char *path, reading how, const transcript *whole)
{
    transcript found;
    assert_ok(transcribe(&found, path, how));
    ck_assert_str_eq(found.text.bytes, whole->text.bytes);
    ck_assert_uint_eq(found.facts.records, whole->facts.records);
    ck_assert_uint_eq(found.facts.chromosomes, whole->facts.chromosomes);
    ck_assert_uint_eq(found.facts.sampled.rare, whole->facts.sampled.rare);
    transcript_release(&found);
    return found.facts.blocks;
}

START_TEST(an_index_changes_only_how_much_is_read)
{
    enum { RECORDS = 50000, SITES = 12 };
    const char *path = write_genome(RECORDS);
    if (_i == 2)
        path = convert(path, "-Ob1", "genome.bcf");
    uint64_t sites[SITES];
    for (uint32_t i = 0; i < SITES; i++)
        sites[i] = place_of(2, 1 + i * 1000000 + draw(1000000));
    reading how = {.threads = 2, .asked = &(wanted){.lists = {{sites, SITES}}}};
    transcript whole;
    assert_ok(transcribe(&whole, path, how));
    ck_assert_uint_ge(whole.text.size, SITES * strlen("2:1-2 CB A=2 <*>=0"));

    run_program("bcftools", "index", _i ? "--csi" : "--tbi", path, NULL);
    ck_assert_uint_lt(blocks_read(path, how, &whole), RECORDS * 3 / 2);

    char index[4096];
    (void)snprintf(index, sizeof index, "%s.%s", path, _i ? "csi" : "tbi");
    ck_assert_int_eq(utimensat(AT_FDCWD, index, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    ck_assert_uint_eq(blocks_read(path, how, &whole), (uint64_t)2 * RECORDS);
    transcript_release(&whole);

    /* A newer index, but of an earlier version of the file. */
    path = write_genome(RECORDS / 2);
    assert_ok(transcribe(&whole, path, (reading){.asked = how.asked, .in_memory = true}));
    ck_assert_int_eq(utimensat(AT_FDCWD, index, NULL, 0), 0);
    ck_assert_uint_eq(blocks_read(path, how, &whole), RECORDS);
    transcript_release(&whole);
}
END_TEST

static int cancel(void *context, const char *stage, double fraction)
{
    (void)context;
    (void)stage;
    return fraction > 0;
}

START_TEST(a_scan_can_be_cancelled)
{
    assert_refused(write_genome(10000), (reading){.progress = cancel}, "cancelled");
}
END_TEST

START_TEST(the_specifications_files_are_accepted)
{
    static const char *const VERSIONS[] = {"4.2", "4.3", "4.5"};
    size_t accepted = 0;
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        char path[4096];
        (void)snprintf(path, sizeof path, "%s/%s", data_path("conformance/vcf"), VERSIONS[i]);
        size_t length = strlen(path);
        DIR *folder = opendir(path);
        for (struct dirent *file; folder && (file = readdir(folder));) {
            if (file->d_name[0] == '.')
                continue;
            transcript found;
            (void)snprintf(path + length, sizeof path - length, "/%s", file->d_name);
            assert_ok(transcribe(&found, path, (reading){.cpu = cpu_best()}));
            transcript_release(&found);
            accepted++;
        }
        if (folder)
            closedir(folder);
    }
    ck_assert_uint_eq(accepted, 51);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_packing_gives_the_same_calls, 0, 3);
    tcase_add_test(tests, the_first_bad_line_is_named_on_any_number_of_threads);
    tcase_add_test(tests, damaged_blocks_are_refused);
    tcase_add_test(tests, a_last_line_must_look_whole);
    tcase_add_test(tests, bad_headers_are_refused);
    tcase_add_test(tests, a_damaged_bcf_is_read_safely);
    tcase_add_loop_test(tests, an_index_changes_only_how_much_is_read, 0, 3);
    tcase_add_test(tests, changed_text_reads_alike_on_every_processor);
    tcase_add_test(tests, a_scan_can_be_cancelled);
    add_data_test(tests, the_specifications_files_are_accepted);
}
