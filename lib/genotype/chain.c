#include "genotype/chain.h"

#include "base/number.h"
#include "genotype/wanted.h"
#include "io/feed.h"

#include <stdlib.h>

enum { MOST_BLOCKS = 1 << 24, HEADER_WORDS = 12 };

/* An aligned block. Its offsets are 0-based, and the target's is on the strand that it aligns to.
 */
typedef struct aligned {
    uint64_t start, end; /* places in the source; `end` is not included */
    uint32_t target_start, target_length;
    uint8_t target_chromosome;
    bool reversed;
    /* Among this block and those that start before it, the one that ends last and the next end. */
    uint32_t furthest;
    uint64_t second_end;
} aligned;

struct chain {
    aligned *blocks;
    size_t count, capacity;
    genome_build source_build, target_build;
};

/* One side of the chain that is being read. */
typedef struct side {
    uint8_t chromosome;
    bool reversed;
    uint64_t length, at, end;
} side;

typedef struct chain_state {
    side from, to;
    bool inside;
} chain_state;

static size_t split_words(span line, span *words, size_t room)
{
    size_t count = 0;
    for (; count < room && (line = span_trim(line)).size; count++) {
        size_t size = 0;
        while (size < line.size && !is_blank(line.bytes[size]))
            size++;
        words[count] = (span){line.bytes, size};
        line = span_skip(line, size);
    }
    return count;
}

/* The words are a name, a length, a strand, a start and an end. */
static bool read_side(const span *words, side *out, genome_build *build)
{
    out->chromosome = chromosome_parse(words[0]);
    out->reversed = span_is(words[2], "-");
    if (!number_parse_unsigned(words[1], &out->length) || out->length > INT32_MAX ||
        !number_parse_unsigned(words[3], &out->at) || !number_parse_unsigned(words[4], &out->end))
        return false;
    if (*build == BUILD_UNKNOWN)
        *build = build_from_length(out->chromosome, out->length);
    return (out->reversed || span_is(words[2], "+")) && out->at <= out->end &&
           out->end <= out->length;
}

static bool advance(side *one, span word)
{
    uint64_t size;
    if (!number_parse_unsigned(word, &size) || size > one->end - one->at)
        return false;
    one->at += size;
    return true;
}

/* A block's size, followed by the gaps on both sides unless it is the chain's last. */
static int read_block(chain *map, chain_state *state, const span *words, size_t count,
                      cairs_error *error)
{
    side *from = &state->from;
    side *to = &state->to;
    aligned block = {.start = place_of(from->chromosome, (uint32_t)from->at),
                     .target_start = (uint32_t)to->at,
                     .target_length = (uint32_t)to->length,
                     .target_chromosome = to->chromosome,
                     .reversed = to->reversed};
    bool fits = (count == 1 || count == 3) && advance(from, words[0]) && advance(to, words[0]);
    block.end = place_of(from->chromosome, (uint32_t)from->at);
    state->inside = count == 3;
    if (!fits || (state->inside ? !advance(from, words[1]) || !advance(to, words[2])
                                : from->at != from->end || to->at != to->end))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the block does not fit its chain");
    if (from->chromosome == CHROMOSOME_OTHER || block.end == block.start)
        return CAIRS_OK;
    if (map->count == MOST_BLOCKS)
        return FAIL(error, CAIRS_ERROR_LIMIT, "more than the limit of %d blocks", MOST_BLOCKS);
    if (!ARRAY_RESERVE(map->blocks, map->capacity, map->count + 1))
        return FAIL_MEMORY(error);
    map->blocks[map->count++] = block;
    return CAIRS_OK;
}

static int read_line(chain *map, chain_state *state, span line, cairs_error *error)
{
    span words[HEADER_WORDS];
    size_t count = split_words(line, words, HEADER_WORDS);
    if (count == 0 || words[0].bytes[0] == '#')
        return CAIRS_OK;
    if (state->inside)
        return read_block(map, state, words, count, error);
    state->inside = count == HEADER_WORDS && span_is(words[0], "chain") &&
                    read_side(words + 2, &state->from, &map->source_build) &&
                    read_side(words + 7, &state->to, &map->target_build) && !state->from.reversed;
    return state->inside ? CAIRS_OK
                         : FAIL(error, CAIRS_ERROR_FORMAT, "not the header of a UCSC chain");
}

static int read_chains(chain *map, feed *text, cairs_error *error)
{
    const char *name = text->input->name;
    chain_state state = {0};
    span line;
    TRY(feed_peek_start(text, &line, error));
    for (size_t number = 1; line.bytes; number++) {
        TRY(feed_line(text, &line, error));
        int status = read_line(map, &state, line, error);
        if (status != CAIRS_OK) {
            error_prefix(error, "%s, line %zu", name, number);
            return status;
        }
    }
    if (state.inside)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated: the last chain stops early", name);
    if (map->count == 0)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: no chain starts from a chromosome", name);
    return CAIRS_OK;
}

static int compare_starts(const void *left, const void *right)
{
    uint64_t one = ((const aligned *)left)->start;
    uint64_t other = ((const aligned *)right)->start;
    return (one > other) - (one < other);
}

static void index_blocks(chain *map)
{
    aligned *blocks = map->blocks;
    qsort(blocks, map->count, sizeof *blocks, compare_starts);
    for (uint32_t i = 1; i < map->count; i++) {
        const aligned *before = &blocks[i - 1];
        uint64_t furthest_end = blocks[before->furthest].end;
        bool leads = blocks[i].end > furthest_end;
        uint64_t loser = leads ? furthest_end : blocks[i].end;
        blocks[i].furthest = leads ? i : before->furthest;
        blocks[i].second_end = loser > before->second_end ? loser : before->second_end;
    }
}

int chain_open(chain **out, const char *path, cairs_error *error)
{
    source *input = NULL;
    feed *text = NULL;
    chain *map = array_new(1, sizeof *map);
    int status = map ? source_open(&input, path, error) : FAIL_MEMORY(error);
    *out = NULL;
    if (status == CAIRS_OK)
        status = feed_open(&text, input, error);
    if (status == CAIRS_OK)
        status = read_chains(map, text, error);
    if (status == CAIRS_OK) {
        index_blocks(map);
        *out = map;
    } else {
        chain_close(map);
    }
    feed_close(text);
    source_close(input);
    return status;
}

void chain_close(chain *map)
{
    if (map)
        free(map->blocks);
    free(map);
}

genome_build chain_source_build(const chain *map)
{
    return map->source_build;
}

genome_build chain_target_build(const chain *map)
{
    return map->target_build;
}

bool chain_map(const chain *map, uint8_t chromosome, uint32_t first, uint32_t last, lifted *out)
{
    if (first == 0 || last < first)
        return false;
    uint64_t start = place_of(chromosome, first - 1);
    uint64_t end = place_of(chromosome, last);
    size_t low = 0;
    for (size_t high = map->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (map->blocks[middle].start < end)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || map->blocks[low - 1].second_end > start)
        return false;
    const aligned *block = &map->blocks[map->blocks[low - 1].furthest];
    if (block->start > start || block->end < end || block->target_chromosome == CHROMOSOME_OTHER)
        return false;
    uint32_t position = block->target_start + (uint32_t)(start - block->start) + 1;
    if (block->reversed)
        position = block->target_length + 1 - position - (last - first);
    *out = (lifted){block->target_chromosome, position, block->reversed};
    return true;
}
