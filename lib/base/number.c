#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* 5^27 is the last power of five within 64 bits, which bounds the exact 128-bit paths. */
enum { MOST_FIVES = 27, EXACT_TENS = 22, MOST_DIGITS = 19, SLOW_DIGITS = 780 };

static const uint64_t POWERS_OF_FIVE[MOST_FIVES + 1] = {1u,
                                                        5u,
                                                        25u,
                                                        125u,
                                                        625u,
                                                        3125u,
                                                        15625u,
                                                        78125u,
                                                        390625u,
                                                        1953125u,
                                                        9765625u,
                                                        48828125u,
                                                        244140625u,
                                                        1220703125u,
                                                        6103515625u,
                                                        30517578125u,
                                                        152587890625u,
                                                        762939453125u,
                                                        3814697265625u,
                                                        19073486328125u,
                                                        95367431640625u,
                                                        476837158203125u,
                                                        2384185791015625u,
                                                        11920928955078125u,
                                                        59604644775390625u,
                                                        298023223876953125u,
                                                        1490116119384765625u,
                                                        7450580596923828125u};

static const double POWERS_OF_TEN[EXACT_TENS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                     1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                     1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* strtod is correctly rounded, and with no decimal mark in its input the locale plays no part. */
static double convert_slowly(span digits, long exponent)
{
    char plain[SLOW_DIGITS + 32];
    size_t count = 0;
    bool dropped = false;
    for (size_t i = 0; i < digits.size; i++) {
        char digit = digits.bytes[i];
        if (!is_digit(digit) || (digit == '0' && count == 0))
            continue;
        if (count < SLOW_DIGITS) {
            plain[count++] = digit;
        } else {
            dropped |= digit != '0';
            exponent++;
        }
    }
    snprintf(plain + count, sizeof plain - count, "%ce%ld", dropped ? '1' : '0', exponent - 1);
    return strtod(plain, NULL);
}

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* mantissa / 10^tens. The quotient keeps 62 bits or more, and its last bit stands for the rest. */
static double divide_exactly(uint64_t mantissa, int tens)
{
    uint64_t divisor = POWERS_OF_FIVE[tens];
    int shift = __builtin_clzll(mantissa) + 62 - __builtin_clzll(divisor);
    uint128 dividend = (uint128)mantissa << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    quotient |= (uint64_t)dividend != quotient * divisor;
    return (double)quotient * power_of_two(-shift - tens);
}

/* Reads "e-12" and returns its length, or 0. */
static size_t scan_exponent(span text, long *exponent)
{
    if (text.size < 2 || to_lower(text.bytes[0]) != 'e')
        return 0;
    size_t first = text.bytes[1] == '-' || text.bytes[1] == '+' ? 2 : 1;
    size_t at = first;
    long value = 0;
    for (; at < text.size && is_digit(text.bytes[at]); at++)
        if (value < 100000000)
            value = value * 10 + (text.bytes[at] - '0');
    *exponent += text.bytes[1] == '-' ? -value : value;
    return at > first ? at : 0;
}

/* Appends the digits at `at` to a number that may wrap, and returns where they end. */
static inline const char *scan_digits(const char *at, const char *end, uint64_t *number)
{
    static const uint32_t TENS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (; end - at >= 8; at += 8) {
        uint64_t digits;
        memcpy(&digits, at, sizeof digits);
        digits ^= ZERO_DIGITS;
        uint64_t others = not_digits(digits);
        size_t count = others ? (size_t)__builtin_ctzll(others) / 8 : 8;
        if (count)
            *number = *number * TENS[count] + join_digits(digits << (64 - 8 * count));
        if (others)
            return at + count;
    }
    for (; at < end && is_digit(*at); at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    return at;
}

size_t number_scan(span text, char point, double *value)
{
    const char *at = text.bytes;
    const char *end = at + text.size;
    if (at == end)
        return 0;
    /* Signs come at random, so nothing branches on them. */
    bool negative = *at == '-';
    at += negative | (*at == '+');

    const char *first = at;
    uint64_t mantissa = 0;
    for (; at < end && is_digit(*at); at++)
        mantissa = mantissa * 10 + (uint64_t)(*at - '0');
    long count = at - first;
    long exponent = 0;
    if (at < end && *at == point) {
        const char *fraction = ++at;
        at = scan_digits(at, end, &mantissa);
        exponent = fraction - at;
        count -= exponent;
    }
    if (count == 0)
        return 0;
    span digits = {first, (size_t)(at - first)};
    at += scan_exponent((span){at, (size_t)(end - at)}, &exponent);
    for (; count > MOST_DIGITS && (*first == '0' || *first == point); first++)
        count -= *first == '0';

    double magnitude;
    bool fits = count <= MOST_DIGITS;
    if (fits && mantissa >> 53 == 0 && labs(exponent) <= EXACT_TENS)
        magnitude = exponent < 0 ? (double)mantissa / POWERS_OF_TEN[-exponent]
                                 : (double)mantissa * POWERS_OF_TEN[exponent];
    else if (fits && mantissa && exponent < 0 && exponent >= -MOST_FIVES)
        magnitude = divide_exactly(mantissa, (int)-exponent);
    else
        magnitude = convert_slowly(digits, exponent);
    if (isinf(magnitude))
        return 0;
    *value = magnitude * (1 - 2 * negative);
    return (size_t)(at - text.bytes);
}

bool number_parse(span text, double *value)
{
    return text.size && number_scan(text, '.', value) == text.size;
}

bool number_parse_unsigned(span text, uint64_t *value)
{
    uint64_t total = 0;
    if (!text.size ||
        scan_digits(text.bytes, text.bytes + text.size, &total) != text.bytes + text.size)
        return false;
    *value = total;
    return text.size <= MOST_DIGITS;
}

bool flag_parse(span text, bool *value)
{
    static const char *const WORDS[] = {"0", "1", "no", "yes", "false", "true", "n", "y", "f", "t"};
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        if (span_is_caseless(text, WORDS[i])) {
            *value = i % 2;
            return true;
        }
    return false;
}

/* digits x 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static decimal round_to_digits(double magnitude, int count)
{
    char printed[48];
    snprintf(printed, sizeof printed, "%.*e", count - 1, magnitude);
    decimal rounded = {0, 0};
    const char *at = printed;
    for (; *at != 'e'; at++)
        if (is_digit(*at))
            rounded.digits = rounded.digits * 10 + (uint64_t)(*at - '0');
    rounded.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
    return rounded;
}

static decimal shortest_slowly(double magnitude)
{
    for (int count = 15;; count++) {
        decimal rounded = round_to_digits(magnitude, count);
        char plain[48];
        snprintf(plain, sizeof plain, "%llue%d", (unsigned long long)rounded.digits,
                 rounded.exponent);
        if (count == 17 || strtod(plain, NULL) == magnitude)
            return rounded;
    }
}

/* Scales the interval that rounds to `magnitude` up to 17 or 18 digits, exactly, then drops digits
 * while a whole number is left inside it. */
static decimal shortest(double magnitude)
{
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    int twos = (int)(bits >> 52) - 1023;
    if (twos < -36 || twos > 49)
        return shortest_slowly(magnitude);
    uint64_t fraction = bits & ((UINT64_C(1) << 52) - 1);
    int tens = 16 - (((twos + 4096) * 1233 >> 12) - 1233);
    int shift = 54 - twos - tens;
    uint128 unit = POWERS_OF_FIVE[tens];
    uint128 middle = ((fraction | UINT64_C(1) << 52) << 2) * unit;
    uint64_t below = (uint64_t)((middle - (fraction ? 2 : 1) * unit) >> shift);
    uint64_t above = (uint64_t)((middle + 2 * unit - 1) >> shift);
    uint64_t digits = (uint64_t)(middle >> shift);
    bool up = (middle >> (shift - 1)) & 1;
    while (above / 10 > below / 10) {
        up = digits % 10 >= 5;
        digits /= 10;
        above /= 10;
        below /= 10;
        tens--;
    }
    digits += up;
    digits = digits > above ? above : digits;
    return (decimal){digits <= below ? below + 1 : digits, -tens};
}

/* The reverse of join_digits. */
static uint64_t split_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return tens | (twos - 10 * tens) << 8;
}

static size_t write_decimal(char *text, bool negative, decimal number)
{
    for (; number.digits && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    char padded[24];
    const uint64_t parts[] = {number.digits / 10000000000000000,
                              number.digits / 100000000 % 100000000, number.digits % 100000000};
    int zeros = 0;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        uint64_t eight = split_digits(parts[i]);
        zeros += zeros < 8 * i ? 0 : eight ? __builtin_ctzll(eight) / 8 : 8 - (i == 2);
        eight ^= ZERO_DIGITS;
        memcpy(padded + 8 * i, &eight, sizeof eight);
    }
    const char *digits = padded + zeros;
    int count = 24 - zeros;

    int whole = count + number.exponent;
    bool scientific = whole < -4 || whole > 16;
    int before_point = scientific ? 1 : whole;
    char *at = text;
    if (negative)
        *at++ = '-';
    if (before_point <= 0) {
        memcpy(at, "0.0000", 7);
        at += 2 - before_point;
    } else {
        for (int i = 0; i < before_point; i++)
            *at++ = (char)(i < count ? digits[i] : '0');
        if (count > before_point)
            *at++ = '.';
    }
    int written = before_point < 0 ? 0 : before_point;
    if (count > written) {
        memcpy(at, digits + written, (size_t)(count - written));
        at += count - written;
    }
    *at = '\0';
    if (scientific)
        at += snprintf(at, 8, "e%+03d", (whole - 1) % 1000);
    return (size_t)(at - text);
}

size_t number_format(char text[NUMBER_SIZE], double value)
{
    if (!isfinite(value)) {
        const char *word = isnan(value) ? "NA" : value < 0 ? "-Inf" : "Inf";
        memcpy(text, word, strlen(word) + 1);
        return strlen(word);
    }
    double magnitude = fabs(value);
    bool whole = magnitude < 1e15 && magnitude == (double)(int64_t)magnitude;
    return write_decimal(text, value < 0,
                         whole ? (decimal){(uint64_t)magnitude, 0} : shortest(magnitude));
}

const char *number_format_rounded(char text[NUMBER_SIZE], double value, int digits)
{
    if (isfinite(value) && value != 0)
        write_decimal(text, value < 0, round_to_digits(fabs(value), digits));
    else
        number_format(text, value);
    return text;
}
