/* BGEN, from files that are written here by the specification and from published examples. */
#include "base/random.h"
#include "support/scanned.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#ifdef CAIRS_HAVE_SQLITE
#include <sqlite3.h>
#endif

enum { NONE, ZLIB, ZSTD, MISSING = 128 };

static scanned found, other;
static buffer file;
static buffer index_rows; /* SQL that indexes the blocks written so far */
static unsigned packing;
static size_t people;

static void release_all(void)
{
    scanned_release(&found);
    scanned_release(&other);
    buffer_release(&file);
    buffer_release(&index_rows);
}

static void put(buffer *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_append(bytes, &(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
}

static void put_text(buffer *bytes, span text, size_t length_size)
{
    put(bytes, text.size, length_size);
    buffer_append(bytes, text.bytes, text.size);
}

/* `identifiers` has a letter for each person, or is NULL. */
static void start_file(size_t variants, size_t count, unsigned layout, unsigned compression,
                       const char *identifiers)
{
    size_t block = identifiers ? 8 + 3 * count : 0;
    file.size = index_rows.size = 0;
    packing = compression;
    people = count;
    put(&file, 20 + block, 4);
    put(&file, 20, 4);
    put(&file, variants, 4);
    put(&file, count, 4);
    buffer_append_text(&file, "bgen");
    put(&file, compression | layout << 2 | (identifiers ? 1U << 31 : 0), 4);
    put(&file, block | (uint64_t)count << 32, identifiers ? 8 : 0);
    for (size_t i = 0; identifiers && i < count; i++)
        put_text(&file, (span){identifiers + i, 1}, 2);
}

/* Each letter of `alleles` is one. */
static void put_heading(uint32_t position, const char *alleles, bool counts_alleles)
{
    char name[20];
    (void)snprintf(name, sizeof name, "rs%u", position);
    put_text(&file, span_of(""), 2);
    put_text(&file, span_of(name), 2);
    put_text(&file, span_of("01"), 2);
    put(&file, position, 4);
    put(&file, strlen(alleles), counts_alleles ? 2 : 0);
    for (; *alleles; alleles++)
        put_text(&file, (span){alleles, 1}, 4);
}

static void put_payload(const buffer *payload)
{
    if (packing == NONE) {
        put_text(&file, (span){payload->bytes, payload->size}, 4);
        return;
    }
    uLongf size = 2 * payload->size + 100;
    uint8_t *packed = malloc(size);
    if (packing == ZLIB)
        compress(packed, &size, (const Bytef *)payload->bytes, payload->size);
    else
        size = ZSTD_compress(packed, size, payload->bytes, payload->size, 1);
    put(&file, size + 4, 4);
    put(&file, payload->size, 4);
    buffer_append(&file, packed, size);
    free(packed);
}

/* `ploidies` is NULL if everyone is diploid and called. */
static void add_block(uint32_t position, const char *alleles, const uint8_t *ploidies, bool phased,
                      unsigned bits, const uint32_t *values, size_t count)
{
    size_t start = file.size;
    buffer payload = {0};
    put(&payload, people, 4);
    put(&payload, strlen(alleles), 2);
    put(&payload, 0x0202, 2);
    for (size_t i = 0; i < people; i++) {
        put(&payload, ploidies ? ploidies[i] : 2, 1);
        if (ploidies && ploidies[i] % MISSING != 2)
            memcpy(payload.bytes + 6, (uint8_t[]){0, 63}, 2);
    }
    put(&payload, phased | bits << 8, 2);
    uint64_t pending = 0;
    unsigned held = 0;
    for (size_t i = 0; i < count; i++) {
        pending |= (uint64_t)values[i] << held;
        for (held += bits; held >= 8; held -= 8, pending >>= 8)
            put(&payload, pending, 1);
    }
    put(&payload, pending, held > 0);
    put_heading(position, alleles, true);
    put_payload(&payload);
    buffer_release(&payload);
    buffer_printf(&index_rows, "INSERT INTO Variant VALUES ('01',%u,'rs%u',%zu,'%c','%c',%zu,%zu);",
                  position, position, strlen(alleles), alleles[0], alleles[1], start,
                  file.size - start);
}

#define VALUES(...)                                                                                \
    (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

static int read_written(scan_plan plan)
{
    return scanned_read_buffer(&found, file.bytes, file.size, plan);
}

static const char *save(void)
{
    return scratch_write("set.bgen", file.bytes, file.size);
}

static void write_mixture(unsigned compression)
{
    start_file(5, 3, 2, compression, "abc");
    add_block(900, "AG", (uint8_t[]){2, 2, 2 | MISSING}, false, 8, VALUES(255, 0, 51, 102, 0, 0));
    add_block(20000, "AG", (uint8_t[]){1, 3, 0}, false, 2, VALUES(1, 0, 3, 0));
    add_block(30000, "ACT", NULL, false, 1, VALUES(0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0));
    add_block(40000, "AG", (uint8_t[]){2, 1, 2}, true, 4, VALUES(15, 0, 3, 3, 6));
    add_block(900, "AC", NULL, true, 8, VALUES(0, 0, 255, 0, 204, 255));
}

#define MIXTURE                                                                                    \
    "1:900 A,G 0 1.2 .;1:900 A,C 2 1 0.2;1:20000 A,G 1.333 0.6667 .;1:30000 A,C,T 1 0 2;"          \
    "1:40000 A,G 1 1.6 1.4;"

START_TEST(any_ploidy_phase_and_compression)
{
    for (unsigned compression = NONE; compression <= ZSTD; compression++) {
        write_mixture(compression);
        assert_ok(read_written((scan_plan){.needs_two_copies = true}));
        assert_scanned(&found, MIXTURE);
        ck_assert_uint_eq(found.records[0].locus_size, 2);
        ck_assert_uint_eq(found.records[0].facts.rsid, 900);
        ck_assert_uint_eq(found.records[0].two_copies[3 + 1], (uint32_t)lrint(0.4 * DOSAGE_ONE));
        ck_assert_uint_eq(found.records[4].two_copies[3 + 2], (uint32_t)lrint(0.48 * DOSAGE_ONE));
        ck_assert_mem_eq(found.source->people.text.bytes, "a\0b\0c", 6);
    }
}
END_TEST

START_TEST(layout_one_is_scaled_to_one)
{
    start_file(1, 3, 1, NONE, NULL);
    memset(file.bytes + 16, 0, 4);
    put(&file, 3, 4);
    put_heading(5, "AG", false);
    const uint16_t values[] = {0, 8192, 24576, 0, 0, 0, 8192, 8192, 0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        put(&file, values[i], 2);
    assert_ok(read_written((scan_plan){0}));
    assert_scanned(&found, "1:5 A,G 1.75 . 0.5;");
    ck_assert_str_eq(found.source->format, "BGEN 1.1");
    ck_assert_str_eq(names_at(&found.source->people, 2).bytes, "anonymous_3");
}
END_TEST

static void assert_random_block(unsigned bits, bool phased, cpu_kind cpu)
{
    enum { PEOPLE = 1100 };
    static uint32_t values[2 * PEOPLE];
    static uint8_t ploidies[PEOPLE];
    static double expected[PEOPLE];
    generator draws = {bits};
    size_t whole = ((size_t)1 << bits) - 1;
    double called = 0;
    double copies = 0;
    double variance = 0;
    for (size_t i = 0; i < PEOPLE; i++) {
        values[2 * i] = (uint32_t)random_below(&draws, whole + 1);
        values[2 * i + 1] =
            (uint32_t)random_below(&draws, whole + 1 - (phased ? 0 : values[2 * i]));
        double first = values[2 * i] / (double)whole;
        double second = values[2 * i + 1] / (double)whole;
        double two = phased ? first * second : first;
        ploidies[i] = i % 37 ? 2 : 2 | MISSING;
        expected[i] = phased ? first + second : 2 * first + second;
        if (ploidies[i] == 2) {
            called += 2;
            copies += expected[i];
            variance += expected[i] + 2 * two - expected[i] * expected[i];
        }
    }
    start_file(1, PEOPLE, 2, ZLIB, NULL);
    add_block(1, "AG", ploidies, phased, bits, values, COUNT_OF(values));
    assert_ok(read_written((scan_plan){.cpu = cpu, .needs_quality = true}));
    const uint32_t *dosages = found.records[0].dosages;
    size_t right = 0;
    for (size_t i = 0; i < PEOPLE; i++) {
        uint32_t first = (uint32_t)lrint(expected[i] * DOSAGE_ONE);
        right += ploidies[i] == 2
                     ? dosages[i] == first && dosages[PEOPLE + i] == 2 * DOSAGE_ONE - first
                     : dosages[i] == DOSAGE_MISSING;
    }
    ck_assert_uint_eq(right, PEOPLE);
    double frequency = copies / called;
    ck_assert_double_eq_tol(found.records[0].facts.quality,
                            fmax(0, 1 - variance / (called * frequency * (1 - frequency))), 1e-9);
}

START_TEST(dosages_and_info_at_every_depth)
{
    for (int phased = 0; phased < 2; phased++)
        for (unsigned bits = 1; bits <= 32; bits++)
            for (cpu_kind cpu = 0; cpu < CPU_KINDS; cpu++)
                if (cpu_has(cpu))
                    assert_random_block(bits, phased, cpu);
    write_mixture(ZLIB);
    assert_ok(read_written((scan_plan){.needs_quality = true}));
    ck_assert_double_nan(found.records[0].facts.quality);
}
END_TEST

static int read_through_pipe(size_t size)
{
    const char *path = scratch_path("pipe");
    (void)remove(path);
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    pid_t writer = fork();
    if (writer == 0) {
        FILE *sink = fopen(path, "wb");
        _exit(!sink || fwrite(file.bytes, 1, size, sink) != size || fclose(sink));
    }
    int status = scanned_read_file(&other, path, (scan_plan){.threads = 2, .cpu = cpu_best()});
    ck_assert_int_eq(waitpid(writer, NULL, 0), writer);
    return status;
}

START_TEST(a_pipe_keeps_loci_across_its_batches)
{
    enum { PEOPLE = 20000, VARIANTS = 168 };
    static uint32_t values[2 * PEOPLE];
    start_file(VARIANTS, PEOPLE, 2, NONE, NULL);
    for (uint32_t i = 0; i < VARIANTS; i++) {
        values[i] = i / 2;
        add_block(1 + i / 8, "AG", NULL, false, 8, values, COUNT_OF(values));
    }
    assert_ok(read_written((scan_plan){0}));
    assert_ok(read_through_pipe(file.size));
    assert_same_scans(&found, &other);
    ck_assert_uint_eq(other.source->facts.records, VARIANTS);
    assert_fails(read_through_pipe(file.size - 1), CAIRS_ERROR_FORMAT, "in variant 168 of 168");
    put(&file, 0, 1);
    assert_fails(read_through_pipe(file.size), CAIRS_ERROR_FORMAT, "more bytes follow");
}
END_TEST

START_TEST(damage_is_refused)
{
    scan_plan nothing = {.asked = &(wanted){0}};
    write_mixture(ZLIB);
    for (size_t size = 20; size < file.size; size++)
        assert_fails(scanned_read_buffer(&found, file.bytes, size, nothing), CAIRS_ERROR_FORMAT,
                     "truncated");
    file.bytes[file.size - 1] ^= 1;
    assert_fails(read_written((scan_plan){0}), CAIRS_ERROR_FORMAT,
                 "1:900 is corrupt: it cannot be");
    put(&file, 0, 1);
    assert_fails(read_written(nothing), CAIRS_ERROR_FORMAT, "more bytes follow the 5 variants");
    for (unsigned bits = 8; bits <= 9; bits++) {
        start_file(1, 1, 2, NONE, "a");
        add_block(5, "AG", NULL, false, bits, VALUES(1U << (bits - 1), 1U << (bits - 1)));
        assert_fails(read_written((scan_plan){0}), CAIRS_ERROR_FORMAT, "more than 1");
    }
    start_file(1, 1, 2, NONE, "a");
    add_block(5, "AG", NULL, false, 8, VALUES(0));
    assert_fails(read_written((scan_plan){0}), CAIRS_ERROR_FORMAT, "do not agree with its size");
    start_file(0, 1, 0, NONE, NULL);
    assert_fails(read_written(nothing), CAIRS_ERROR_FORMAT, "obsolete");
    start_file(0, MOST_PEOPLE + 1, 2, NONE, NULL);
    assert_fails(read_written(nothing), CAIRS_ERROR_LIMIT, "limit");
}
END_TEST

START_TEST(any_changed_byte_is_read_or_refused)
{
    write_mixture(NONE);
    for (size_t bit = 0; bit < 8 * file.size; bit++) {
        file.bytes[bit / 8] ^= (char)(1 << bit % 8);
        int status = read_written((scan_plan){0});
        ck_assert(status == CAIRS_OK || status >= CAIRS_ERROR_FORMAT);
        file.bytes[bit / 8] ^= (char)(1 << bit % 8);
    }
}
END_TEST

static int read_with_samples(const char *text)
{
    scratch_text("set.sample", text);
    return scanned_read_file(&found, save(), (scan_plan){0});
}

START_TEST(a_sample_file_names_the_people)
{
    write_mixture(ZLIB);
    assert_ok(
        read_with_samples("ID_1 ID_2 missing sex\r\n0 0 0 D\r\nf 01 0 1\r\nf -2 0 2\r\ng 3 0 NA"));
    ck_assert_mem_eq(found.source->people.text.bytes,
                     "01\0-2\0"
                     "3",
                     8);
    ck_assert_mem_eq(found.source->sexes, ((uint8_t[]){SEX_MALE, SEX_FEMALE, 0}), 3);
    assert_fails(read_with_samples("id\n0\nx\ny\n"), CAIRS_ERROR_FORMAT, "has 3 samples, but");
    assert_fails(read_with_samples("id\nx\ny\nz\n"), CAIRS_ERROR_FORMAT, "line 2");
    assert_fails(read_with_samples("id\n0\nb\na\nc\n"), CAIRS_ERROR_DATA, "different order");
    const char *elsewhere = scratch_text("elsewhere.txt", "id\n0\nx\ny\nz\n");
    assert_ok(read_written((scan_plan){.options = options_of("sample-file", elsewhere, NULL)}));
    ck_assert_mem_eq(found.source->people.text.bytes, "x\0y\0z", 6);
}
END_TEST

#ifdef CAIRS_HAVE_SQLITE
static void write_index(const char *change)
{
    buffer script = {0};
    buffer_printf(&script,
                  "CREATE TABLE Metadata (file_size INT, first_1000_bytes BLOB);"
                  "CREATE TABLE Variant (chromosome TEXT, position INT, rsid TEXT, "
                  "number_of_alleles INT, allele1 TEXT, allele2 TEXT, file_start_position INT, "
                  "size_in_bytes INT, PRIMARY KEY (chromosome, position, rsid, allele1, allele2, "
                  "file_start_position)) WITHOUT ROWID;%sINSERT INTO Metadata VALUES (%zu, x'",
                  index_rows.bytes, file.size);
    for (size_t i = 0; i < file.size && i < 1000; i++)
        buffer_printf(&script, "%02x", (uint8_t)file.bytes[i]);
    buffer_printf(&script, "');%s", change);
    sqlite3 *database;
    ck_assert_int_eq(sqlite3_open(scratch_text("set.bgen.bgi", ""), &database), SQLITE_OK);
    sqlite3_exec(database, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    ck_assert_int_eq(sqlite3_exec(database, script.bytes, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    buffer_release(&script);
}

#define DROP_LAST "DELETE FROM Variant WHERE position = 40000;"

START_TEST(an_index_is_used_only_while_it_is_current)
{
    const uint64_t first[] = {place_of(1, 900), place_of(1, 30000), place_of(2, 5)};
    const uint64_t second[] = {place_of(1, 20000), place_of(1, 40000)};
    scan_plan plan = {.asked = &(wanted){.lists = {{first, 3}, {second, 2}}}};
    write_mixture(ZLIB);
    const char *const harmless[] = {
        "",
        DROP_LAST "UPDATE Metadata SET file_size = 7",
        DROP_LAST "UPDATE Metadata SET first_1000_bytes = zeroblob(1000)",
        "UPDATE Variant SET position = position + 1",
        "UPDATE Variant SET size_in_bytes = 9999 WHERE position = 40000",
        "DROP TABLE Metadata"};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        write_index(harmless[i]);
        assert_ok(scanned_read_file(&found, save(), plan));
        assert_scanned(&found, MIXTURE);
        ck_assert_uint_eq(found.source->facts.records, 5);
        for (size_t record = 0; record < found.count; record++)
            ck_assert(found.records[record].facts.flags & VARIANT_ANY_ORDER);
    }
    scratch_text("set.bgen.bgi", "not a database");
    assert_ok(scanned_read_file(&found, save(), plan));
    assert_scanned(&found, MIXTURE);

    write_index(DROP_LAST);
    assert_ok(scanned_read_file(&found, save(), plan));
    ck_assert_uint_eq(found.count, 4);
    write_index("UPDATE Variant SET allele2 = 'T' WHERE position = 40000");
    assert_fails(scanned_read_file(&found, save(), plan), CAIRS_ERROR_FORMAT, "remake the index");

    const uint64_t named = place_of(CHROMOSOME_RSID, 20000);
    plan.asked = &(wanted){.by_rsid = true, .lists = {{&named, 1}}};
    assert_ok(scanned_read_file(&found, save(), plan));
    assert_scanned(&found, "1:20000 A,G 1.333 0.6667 .;");
}
END_TEST
#endif

static const char *published(const char *name)
{
    char path[100];
    (void)snprintf(path, sizeof path, "conformance/%s", name);
    return data_path(path);
}

static void assert_line_of_gen(span line, bool *seen, double tolerance)
{
    for (int i = 0; i < 3; i++)
        span_cut(&line, ' ');
    char *at;
    unsigned long position = strtoul(line.bytes, &at, 10);
    size_t record = 0;
    while (record + 1 < found.count &&
           (seen[record] || found.records[record].facts.position != position))
        record++;
    seen[record] = true;
    at += strlen(" A G");
    for (size_t person = 0; person < found.source->people.count; person++) {
        double chances[3];
        for (int i = 0; i < 3; i++)
            chances[i] = strtod(at, &at);
        double copies = scanned_copies(&found, record, 0, person);
        double two = found.records[record].two_copies[person] / (double)DOSAGE_ONE;
        bool is_missing = chances[0] + chances[1] + chances[2] == 0;
        if (is_missing ? !isnan(copies)
                       : !(fabs(copies - 2 * chances[0] - chances[1]) <= 2 * tolerance &&
                           fabs(two - chances[0]) <= tolerance))
            ck_abort_msg("%s: position %lu, person %zu", found.source->name, position, person);
    }
}

START_TEST(published_examples_equal_their_gen_file)
{
    /* The depth's own rounding, and 6e-5 because the .gen file's triples do not add up to 1. */
    const struct {
        const char *name;
        double tolerance;
    } examples[] = {{"bgen/example.v11.bgen", 0},        {"bgen/example.32bits.bgen", 0},
                    {"bgen/example.16bits.bgen", 1e-5},  {"bgen/example.16bits.zstd.bgen", 1e-5},
                    {"bgen/example.11bits.bgen", 35e-5}, {"bgen/example.8bits.bgen", 27e-4},
                    {"bgen/example.3bits.bgen", 0.096},  {"bgen/example.1bits.bgen", 0.67}};
    buffer gen = read_whole(published("bgen/example.gen"));
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        const char *path = published(examples[i].name);
        assert_ok(scanned_read_file(&found, path, (scan_plan){.needs_two_copies = true}));
        ck_assert_uint_eq(found.count, 199);
        bool seen[199] = {0};
        for (span rest = {gen.bytes, gen.size}; rest.size;)
            assert_line_of_gen(span_cut_line(&rest), seen, examples[i].tolerance + 6e-5);
        uint64_t all[199];
        for (size_t record = 0; record < found.count; record++)
            all[record] = place_of(1, found.records[record].facts.position);
        scan_plan plan = {
            .asked = &(wanted){.lists = {{all, 199}}}, .threads = 2, .cpu = cpu_best()};
        assert_ok(scanned_read_file(&other, path, plan));
        assert_same_scans(&found, &other);
    }
    buffer_release(&gen);
}
END_TEST

START_TEST(published_complex_files_equal_their_vcf)
{
    uint64_t all[10];
    for (uint32_t i = 0; i < COUNT_OF(all); i++)
        all[i] = place_of(1, i + 1);
    scan_plan plan = {.asked = &(wanted){.lists = {{all, COUNT_OF(all)}}}};
    for (int bits = 0; bits <= 32; bits++) {
        char name[40] = "bgen/complex.bgen";
        if (bits)
            (void)snprintf(name, sizeof name, "bgen/complex.%dbits.bgen", bits);
        assert_ok(scanned_read_file(&found, published(name), plan));
        assert_scanned_as_vcf(&found, published("bgen/complex.vcf"), 0.5 / DOSAGE_ONE);
    }
    assert_ok(scanned_read_file(&found, published("bgen/haplotypes.bgen"), plan));
    assert_scanned(&found, "1:1 A,G 0 1 1 2;1:2 A,G 1 1 2 0;1:3 A,G 1 2 0 1;1:4 A,G 2 0 1 1;");
}
END_TEST

START_TEST(files_written_by_plink2_equal_their_vcf)
{
    const char *const paths[] = {
        "plink2-written/dosage_v11.bgen", "plink2-written/dosage_v12_b16_reffirst.bgen",
        "plink2-written/dosage_v13_b13.bgen", "plink2-written/dosage_v12_b8.bgen"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_ok(scanned_read_file(&found, published(paths[i]), (scan_plan){.cpu = cpu_best()}));
        assert_scanned_as_vcf(&found, published("plink2-written/dosage.vcf.gz"),
                              i < 3 ? 2e-4 : 4e-3);
    }
    const char *path = published("plink2-written/dosage_unphased_v13_b8.bgen");
    assert_ok(scanned_read_file(&found, path, (scan_plan){.cpu = cpu_best()}));
    assert_scanned_as_vcf(&found, published("plink2-written/dosage_unphased.vcf.gz"), 4e-3);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release_all);
    tcase_add_test(tests, any_ploidy_phase_and_compression);
    tcase_add_test(tests, layout_one_is_scaled_to_one);
    tcase_add_test(tests, dosages_and_info_at_every_depth);
    tcase_add_test(tests, a_pipe_keeps_loci_across_its_batches);
    tcase_add_test(tests, damage_is_refused);
    tcase_add_test(tests, any_changed_byte_is_read_or_refused);
    tcase_add_test(tests, a_sample_file_names_the_people);
#ifdef CAIRS_HAVE_SQLITE
    tcase_add_test(tests, an_index_is_used_only_while_it_is_current);
#endif
    add_data_test(tests, published_examples_equal_their_gen_file);
    add_data_test(tests, published_complex_files_equal_their_vcf);
    add_data_test(tests, files_written_by_plink2_equal_their_vcf);
}
