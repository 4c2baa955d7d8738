/* FASTA files and chain files. */
#include "base/random.h"
#include "genotype/chain.h"
#include "genotype/fasta.h"
#include "support/transcript.h"

enum { LENGTH = 100000, LINE_BASES = 60, BLOCK_SIZE = 7001 };

static char base_at(uint32_t position)
{
    generator seeded = random_stream(1, position);
    return "ACGT"[random_below(&seeded, 4)];
}

/* The second sequence is chr2, in lower case on every other line. */
static buffer make_fasta(void)
{
    buffer text = {0};
    buffer_append_text(&text, ">decoy\nAC\n>chr2 x\n");
    for (uint32_t i = 0; i < LENGTH; i++) {
        char base = base_at(i + 1);
        buffer_append(&text, (char[]){(char)(i / LINE_BASES % 2 ? to_lower(base) : base), '\n'},
                      1 + (i % LINE_BASES == LINE_BASES - 1));
    }
    return text;
}

static const char *write_bgzipped(span text)
{
    buffer packed = {0}, index = {0};
    append_bgzf(&packed, text, BLOCK_SIZE);
    uint64_t blocks = text.size / BLOCK_SIZE;
    buffer_append(&index, &blocks, sizeof blocks);
    for (uint64_t i = 1, offset = 0; i <= blocks; i++) {
        offset +=
            1u + (uint8_t)packed.bytes[offset + 16] + 256u * (uint8_t)packed.bytes[offset + 17];
        buffer_append(&index, (uint64_t[]){offset, i * BLOCK_SIZE}, 16);
    }
    scratch_write("genome.gzi", index.bytes, index.size);
    const char *path = scratch_write("genome", packed.bytes, packed.size);
    buffer_release(&packed);
    buffer_release(&index);
    return path;
}

START_TEST(bases_are_fetched_through_the_index)
{
    buffer text = make_fasta();
    const char *path =
        _i ? write_bgzipped((span){text.bytes, text.size}) : scratch_text("genome", text.bytes);
    buffer_release(&text);
    fasta *genome;
    assert_fails(fasta_open(&genome, path, &error), CAIRS_ERROR_FILE, "samtools faidx");
    scratch_text("genome.fai",
                 "decoy\t2\t7\t2\t3\nchr2\t100000\t18\t60\t61\n3\t198295559\t20\t60\t61\n");
    assert_ok(fasta_open(&genome, path, &error));
    ck_assert_int_eq(fasta_build(genome), BUILD_GRCH38);
    char bases[130];
    for (uint32_t step = 0; step < 300; step++) {
        uint32_t position = step ? step * 7919 % LENGTH + 1 : LENGTH - 5;
        assert_ok(fasta_fetch(genome, 2, position, sizeof bases, bases, &error));
        char expected[sizeof bases];
        for (uint32_t i = 0; i < sizeof bases; i++)
            expected[i] = (char)(position + i > LENGTH ? 'N' : base_at(position + i));
        ck_assert_mem_eq(bases, expected, sizeof bases);
    }
    assert_ok(fasta_fetch(genome, 1, 1, 1, bases, &error));
    ck_assert_int_eq(bases[0], 'N');
    assert_fails(fasta_fetch(genome, 3, 1, 1, bases, &error), CAIRS_ERROR_FORMAT,
                 "does not fit its index");
    fasta_close(genome);
}
END_TEST

static void assert_lifts(const chain *map, uint32_t first, uint32_t last, lifted expected)
{
    lifted found = {0};
    ck_assert(chain_map(map, 1, first, last, &found) == (expected.position != 0));
    ck_assert_uint_eq(found.chromosome, expected.chromosome);
    ck_assert_uint_eq(found.position, expected.position);
    ck_assert(found.reversed == expected.reversed);
}

START_TEST(a_chain_maps_what_lies_in_exactly_one_block)
{
    chain *map;
    const char *path = scratch_text(
        "chain", "# simulated\n"
                 "chain 9 chr1 249250621 + 100 150 chr1 248956422 + 200 245 1\n20 10 5\n20\n\n"
                 "chain 8 chr1 249250621 + 300 400 chr2 1000 - 10 110 2\r\n100\r\n"
                 "chain 7 chr1 249250621 + 350 360 chr3 1000 + 0 10 3\n10\n"
                 "chain 6 chr1 249250621 + 500 510 chrUn 1000 + 0 10 4\n10\n");
    assert_ok(chain_open(&map, path, &error));
    ck_assert_int_eq(chain_source_build(map), BUILD_GRCH37);
    ck_assert_int_eq(chain_target_build(map), BUILD_GRCH38);
    assert_lifts(map, 101, 101, (lifted){1, 201});
    assert_lifts(map, 119, 120, (lifted){1, 219});
    assert_lifts(map, 131, 131, (lifted){1, 226});
    assert_lifts(map, 301, 301, (lifted){2, 990, true});
    assert_lifts(map, 361, 363, (lifted){2, 928, true});
    static const uint32_t UNMAPPED[][2] = {{100, 100}, {120, 121}, {125, 125},
                                           {151, 151}, {355, 355}, {505, 505}};
    for (size_t i = 0; i < COUNT_OF(UNMAPPED); i++)
        assert_lifts(map, UNMAPPED[i][0], UNMAPPED[i][1], (lifted){0});
    chain_close(map);
}
END_TEST

START_TEST(bad_chains_are_refused)
{
    static const char *const CASES[][2] = {
        {"chain 9 chr1 99 + 0 50 chr1 99 + 0 50 1\n20 10 10\n", "the last chain stops early"},
        {"chain 9 chr1 99 + 0 50 chr1 99 + 0 50 1\n20\n", "line 2: the block does not fit"},
        {"chr1\t5\t6\n", "line 1: not the header of a UCSC chain"},
        {"", "no chain starts from a chromosome"}};
    chain *map;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_fails(chain_open(&map, scratch_text("bad", CASES[i][0]), &error), CAIRS_ERROR_FORMAT,
                     CASES[i][1]);
}
END_TEST

/* rs3094315 and rs2341354, as dbSNP places them. */
START_TEST(the_ucsc_chain_lifts_known_snps)
{
    chain *map;
    assert_ok(chain_open(&map, data_path("ancestry/hg19ToHg38.over.chain.gz"), &error));
    assert_lifts(map, 752566, 752566, (lifted){1, 817186});
    assert_lifts(map, 918573, 918573, (lifted){1, 983193});
    chain_close(map);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bases_are_fetched_through_the_index, 0, 2);
    tcase_add_test(tests, a_chain_maps_what_lies_in_exactly_one_block);
    tcase_add_test(tests, bad_chains_are_refused);
    add_data_test(tests, the_ucsc_chain_lifts_known_snps);
}
