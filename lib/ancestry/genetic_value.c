/* A person's genetic result as text that a host stores: "cairs1." and then, in URL-safe base 64,
 * genetics_identity, two statuses, the figures' bits and a CRC-32, least significant byte first.
 */
#include "ancestry/genetics.h"

#include <math.h>
#include <zlib.h>

static const char PREFIX[] = "cairs1.";
static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

enum {
    FIGURES = MOST_PCS + ANCESTRY_GROUPS + 11,
    STATUSES_AT = 8,
    FIGURES_AT = STATUSES_AT + 2,
    CHECK_AT = FIGURES_AT + 8 * FIGURES,
    VALUE_BYTES = CHECK_AT + 4,
    PREFIX_SIZE = sizeof PREFIX - 1,
    TEXT_SIZE = PREFIX_SIZE + VALUE_BYTES / 3 * 4
};
_Static_assert(VALUE_BYTES % 3 == 0 && (int)TEXT_SIZE < (int)GENETIC_VALUE_SIZE, "it fits exactly");

static void list_figures(double *figures[FIGURES], genetic_result *result)
{
    placement *ancestry = &result->ancestry;
    double *single[] = {&result->term,     &result->term_sd,   &result->z,         &result->z_error,
                        &result->coverage, &result->raw_score, &result->quality,   &ancestry->sites,
                        &ancestry->error,  &ancestry->misfit,  &ancestry->distance};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(single); i++)
        figures[count++] = single[i];
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        figures[count++] = &ancestry->fractions[group];
    for (size_t pc = 0; pc < MOST_PCS; pc++)
        figures[count++] = &ancestry->pcs[pc];
}

static void put_bytes(uint8_t *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

static uint64_t get_bytes(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

void genetic_value_encode(char text[GENETIC_VALUE_SIZE], const genetic_result *result,
                          uint64_t identity)
{
    uint8_t bytes[VALUE_BYTES];
    genetic_result copy = *result;
    double *figures[FIGURES];
    list_figures(figures, &copy);
    put_bytes(bytes, identity, 8);
    bytes[STATUSES_AT] = (uint8_t)copy.status;
    bytes[STATUSES_AT + 1] = (uint8_t)copy.ancestry.status;
    for (size_t i = 0; i < FIGURES; i++) {
        /* Processors disagree on the sign of a NaN. */
        uint64_t bits = UINT64_C(0x7ff8000000000000);
        if (!isnan(*figures[i]))
            memcpy(&bits, figures[i], sizeof bits);
        put_bytes(bytes + FIGURES_AT + 8 * i, bits, 8);
    }
    put_bytes(bytes + CHECK_AT, crc32(0, bytes, CHECK_AT), 4);
    memcpy(text, PREFIX, PREFIX_SIZE);
    for (size_t i = 0; i < TEXT_SIZE - PREFIX_SIZE; i++)
        text[PREFIX_SIZE + i] = DIGITS[get_bytes(bytes + i / 4 * 3, 3) >> 6 * (i % 4) & 63];
    text[TEXT_SIZE] = '\0';
}

static bool decode_digits(uint8_t bytes[VALUE_BYTES], const char *text)
{
    for (size_t at = 0; at < VALUE_BYTES; at += 3) {
        uint64_t bits = 0;
        for (size_t i = 0; i < 4; i++) {
            const char *digit = memchr(DIGITS, *text++, sizeof DIGITS - 1);
            if (!digit)
                return false;
            bits |= (uint64_t)(digit - DIGITS) << 6 * i;
        }
        put_bytes(bytes + at, bits, 3);
    }
    return crc32(0, bytes, CHECK_AT) == get_bytes(bytes + CHECK_AT, 4);
}

#define FAIL_DAMAGED(error)                                                                        \
    FAIL(error, CAIRS_ERROR_FORMAT, "the stored genetic result is damaged or cut short")

int genetic_value_decode(genetic_result *out, span text, uint64_t identity, cairs_error *error)
{
    uint8_t bytes[VALUE_BYTES];
    text = span_trim(text);
    if (!span_starts_with(text, "cairs") || text.size < PREFIX_SIZE || !is_digit(text.bytes[5]))
        return FAIL(error, CAIRS_ERROR_FORMAT, "this is not a stored genetic result");
    if (!span_starts_with(text, PREFIX))
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "the stored genetic result is from a newer release of the library");
    if (text.size != TEXT_SIZE || !decode_digits(bytes, text.bytes + PREFIX_SIZE))
        return FAIL_DAMAGED(error);
    if (get_bytes(bytes, 8) != identity)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the stored genetic result was made with another model, whose weights or "
                    "genetic figures differ; "
                    "compute it again from the genotypes");
    genetic_result result = {.status = (genetic_status)bytes[STATUSES_AT]};
    double *figures[FIGURES];
    result.ancestry.status = (genetic_status)bytes[STATUSES_AT + 1];
    list_figures(figures, &result);
    for (size_t i = 0; i < FIGURES; i++) {
        uint64_t bits = get_bytes(bytes + FIGURES_AT + 8 * i, 8);
        memcpy(figures[i], &bits, sizeof bits);
    }
    bool has_term = isfinite(result.term) && isfinite(result.term_sd) && isfinite(result.z);
    if (result.status >= GENETIC_STATUSES || result.ancestry.status >= GENETIC_STATUSES ||
        genetic_is_usable(result.status) != has_term)
        return FAIL_DAMAGED(error);
    *out = result;
    return CAIRS_OK;
}
