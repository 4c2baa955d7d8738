/* The JSON reader, beside Jansson's own. */
#include "base/buffer.h"
#include "base/random.h"
#include "io/json_read.h"
#include "support/harness.h"

static const char SOUND[] =
    "{\"a\": [0, -0.5, 1e3, 12.25E-2, 123456789012345678901, true, false, null, [], {}],\r\n"
    "\t\"b\": {\"\": \"\\\"\\\\\\/\\b\\f\\n\\r\\t\", \"c\": "
    "\"\\u0041\\u00e9\\u20AC\\ud83d\\ude00 \xc3\xa9\xf0\x9f\x98\x80\"}}";

/* Returns whether they accept it. */
static bool assert_both_agree(const char *text, size_t size)
{
    json_t *ours = NULL;
    json_t *theirs = json_loadb(
        text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_DECODE_ANY, NULL);
    int status = json_read(&ours, (span){text, size}, &error);
    if (theirs ? !json_equal(ours, theirs) : status != CAIRS_ERROR_FORMAT || ours)
        ck_abort_msg("they differ on %.*s", (int)size, text);
    json_decref(ours);
    json_decref(theirs);
    return status == CAIRS_OK;
}

START_TEST(damaged_documents_are_read_as_jansson_reads_them)
{
    static const char LETTERS[] = "\"\\{}[],:.-+eEu0189dcab \n\x01\x80\xc3\xed";
    generator draws = {1};
    size_t accepted = 0;
    for (size_t size = 0; size < sizeof SOUND; size++)
        ck_assert(assert_both_agree(SOUND, size) == (size == strlen(SOUND)));
    for (size_t turn = 0; turn < 40000; turn++) {
        char text[sizeof SOUND];
        memcpy(text, SOUND, sizeof text);
        for (size_t change = 0; change <= turn % 2; change++)
            text[random_below(&draws, strlen(SOUND))] =
                LETTERS[random_below(&draws, strlen(LETTERS))];
        accepted += assert_both_agree(text, strlen(SOUND));
    }
    ck_assert_uint_gt(accepted, 1000);
}

START_TEST(a_message_gives_the_line_and_none_of_the_text)
{
    json_t *value;
    ck_assert_int_eq(json_read(&value, span_of("{\n\"ldl\":\n 190mg}"), &error),
                     CAIRS_ERROR_FORMAT);
    ck_assert_str_eq(error.message,
                     "line 3 is not JSON: a comma or a closing bracket was expected");
    assert_fails(json_read(&value, span_of("[\"\\u0000\"]"), &error), CAIRS_ERROR_FORMAT,
                 "backslash");
    assert_fails(json_read(&value, span_of("[1e999]"), &error), CAIRS_ERROR_FORMAT, "a value");
}

START_TEST(nesting_is_limited)
{
    char text[2 * DEEPEST_JSON + 2];
    json_t *value;
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    assert_fails(json_read(&value, (span){text, sizeof text}, &error), CAIRS_ERROR_LIMIT, "deep");
    ck_assert(assert_both_agree(text + 1, sizeof text - 2));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, damaged_documents_are_read_as_jansson_reads_them);
    tcase_add_test(tests, a_message_gives_the_line_and_none_of_the_text);
    tcase_add_test(tests, nesting_is_limited);
}
