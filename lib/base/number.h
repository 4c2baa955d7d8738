/* Numbers to and from text: exact, quick, and the same in every locale. */
#ifndef CAIRS_BASE_NUMBER_H
#define CAIRS_BASE_NUMBER_H

#include "base/span.h"

#include <stdint.h>

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

enum { NUMBER_SIZE = 32 };

/* Reads the finite decimal number that `text` starts with, correctly rounded, and returns how many
 * bytes it took: 0 if there is none. `point` is the decimal mark. */
size_t number_scan(span text, char point, double *value);

/* These are true only if the whole of `text` is the number. */
bool number_parse(span text, double *value);
bool number_parse_unsigned(span text, uint64_t *value);

/* Reads yes/no, true/false, y/n, t/f or 1/0 in either case. */
bool flag_parse(span text, bool *value);

/* Writes the shortest text that reads back as `value`, or "NA", and returns its length. */
size_t number_format(char text[NUMBER_SIZE], double value);

/* For prose: rounded to `digits` significant digits. */
const char *number_format_rounded(char text[NUMBER_SIZE], double value, int digits);

/* An argument for "%s" that lives to the end of the enclosing block. */
#define NUMBER_TEXT(value, digits) number_format_rounded((char[NUMBER_SIZE]){0}, value, digits)

/* Eight characters at once, the first in the low byte, after an exclusive or with ZERO_DIGITS. */
#define ZERO_DIGITS UINT64_C(0x3030303030303030)

/* The top bit of the first byte that is no digit, and perhaps of later ones. */
static inline uint64_t not_digits(uint64_t digits)
{
    return ((digits + UINT64_C(0x7676767676767676)) | digits) & UINT64_C(0x8080808080808080);
}

static inline uint64_t join_digits(uint64_t digits)
{
    digits = (digits * (10 << 8 | 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
    return (digits * (UINT64_C(10000) << 32 | 1)) >> 32;
}

#endif
