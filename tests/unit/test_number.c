#include "base/random.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>

static double random_double(generator *source, int round)
{
    if (round % 2)
        return random_normal(source) * pow(10, (double)random_below(source, 36) - 18);
    return ldexp(round % 4 ? random_uniform(source) : 1, (int)random_below(source, 2000) - 1000);
}

START_TEST(parsing_agrees_with_strtod)
{
    generator source = {1};
    for (int round = 0; round < 200000; round++) {
        char text[64];
        double value = 0;
        snprintf(text, sizeof text, "%.*g", 1 + round % 23, random_double(&source, round));
        if (!number_parse(span_of(text), &value) || value != strtod(text, NULL))
            ck_abort_msg("%s was read as %.17g", text, value);
    }
}

START_TEST(printing_reads_back_and_is_short)
{
    generator source = {2};
    for (int round = 0; round < 200000; round++) {
        char text[NUMBER_SIZE];
        char reference[64];
        double value = random_double(&source, round);
        number_format(text, value);
        if (strtod(text, NULL) != value)
            ck_abort_msg("%.17g was written as %s", value, text);
        snprintf(reference, sizeof reference, "%.*g", 1 + round % 15, random_normal(&source) + 5);
        number_format(text, strtod(reference, NULL));
        if (!strchr(reference, 'e') && strcmp(text, reference) != 0)
            ck_abort_msg("%s was written as %s", reference, text);
    }
}

START_TEST(spellings)
{
    ck_assert_str_eq(NUMBER_TEXT(0.000123456, 3), "0.000123");
    ck_assert_str_eq(NUMBER_TEXT(-1.5e-7, 3), "-1.5e-07");
    ck_assert_str_eq(NUMBER_TEXT(1234567, 2), "1200000");
    ck_assert_str_eq(NUMBER_TEXT(0, 2), "0");
    ck_assert_str_eq(NUMBER_TEXT(NAN, 2), "NA");
    const char *refused[] = {"", "-", ".", "1e", "nan", "inf", "0x10", "1,5", "1e999", "1 "};
    double value;
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        ck_assert_msg(!number_parse(span_of(refused[i]), &value), "%s", refused[i]);
    ck_assert_uint_eq(number_scan(span_of("5,25 mmol/L"), ',', &value), 4);
    ck_assert_double_eq(value, 5.25);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, parsing_agrees_with_strtod);
    tcase_add_test(tests, printing_reads_back_and_is_short);
    tcase_add_test(tests, spellings);
}
