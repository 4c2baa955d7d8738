/* The table handle, and delimited text in and out. */
#include "base/random.h"
#include "io/table.h"
#include "support/patients.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <zlib.h>

static int collect(void *text, const char *bytes, size_t size)
{
    buffer_append(text, bytes, size);
    return 0;
}

static void assert_written(const cairs_table *table, const char *format, const char *expected)
{
    buffer text = {0};
    assert_ok(
        cairs_table_stream(table, collect, &text, options_of("format", format, NULL), &error));
    ck_assert_str_eq(text.bytes, expected);
    buffer_release(&text);
}

/* ---- Reading ---- */

#define CLEAN "id\tage\tnote\n007\t55\ta b\n8\tNA\tNA\n"

static const char *const SAVED[] = {
    CLEAN,
    "id,age,note\n007,55,a b\n8,,",
    "\xef\xbb\xbfid;age;note\r\n007;55;a b\r\n8;N/A;NULL\r\n",
    "id|age|note\r007|55|a b\r8|.|#N/A\r",
    "\"id\",\"age\",\"note\"\n\"007\",\"55\",\"a b\"\n\"8\",\"NA\",\"\"\n",
    " id , age,\xc2\xa0note\n 007 , \"55\" ,a b\xc2\xa0\n8, ,\n",
    "id   age  note\n007  55   \"a b\"\n  8  NA   NA \n",
    "sep=;\nid;age;note\n007;55;a b\n8;;\n",
    "Patients, March 2024\n\nid,age,note\n\n007,55,a b\n,,\n8,,\n\n",
    "Clinic list;;\nExported;2024;\nid;age;note\n007;55;a b\n8;;\n",
    "## made by a program\n#id\tage\tnote\n007\t55\ta b\n# a remark\n8\t\t\n",
    "id,age,note,,\n=\"007\",55,a b,,\n8,,,,\n"};

START_TEST(the_way_a_table_was_saved_does_not_matter)
{
    assert_written(table_holding(SAVED[_i]), "tsv", CLEAN);
}

START_TEST(a_compressed_table_is_read)
{
    gzFile file = gzopen(scratch_path("table.gz"), "wb");
    gzputs(file, SAVED[2]);
    gzclose(file);
    assert_written(table_at(scratch_path("table.gz")), "tsv", CLEAN);
}

START_TEST(quotes_hold_separators_and_line_ends)
{
    const cairs_table *table = table_holding(
        "Title\nid,note\n\"a,b\",\"say \"\"no\"\"\r\nagain\"\n\n#2,5'10\"\nNan,\"big\" Zoë\n");
    ck_assert_str_eq(cairs_table_text(table, 0, "id"), "a,b");
    ck_assert_str_eq(cairs_table_text(table, 0, "note"), "say \"no\"\r\nagain");
    ck_assert_str_eq(cairs_table_text(table, 1, "id"), "#2");
    ck_assert_str_eq(cairs_table_text(table, 1, "note"), "5'10\"");
    ck_assert_pstr_eq(cairs_table_text(table, 2, "id"), "Nan");
    ck_assert_str_eq(cairs_table_text(table, 2, "note"), "\"big\" Zoë");
    assert_contains(table_locate(table, 0, (char[200]){0}, 200), "patients.csv, line 3");
    assert_contains(table_locate(table, 2, (char[200]){0}, 200), "patients.csv, line 7");
}

#define WITH_SIZE(text)                                                                            \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static const struct {
    span text;
    const char *words;
} REFUSED[] = {
    {WITH_SIZE(""), "it has no header"},
    {WITH_SIZE("a,b,c\n1,2,3\n1,2\n1,2,3\n"),
     "line 3: the header has 3 columns and this row has 2; "
     "it ends before column 'c'"},
    {WITH_SIZE("a,b\n1,2\n1,2,5\n1,2\n"), "line 3: the header has 2 columns and this row has 3"},
    {WITH_SIZE("a,b\n1,2\n#1,2,5\n1,2\n"), "line 3: the header has 2 columns"},
    {WITH_SIZE("a,b\n1,2\n1,\"2\n3,4\n"), "line 3: a quote opens a cell"},
    {WITH_SIZE("a,b\n1,2\na,b\n3,4\n"), "line 3: the header comes again"},
    {WITH_SIZE("Age,b,age\n1,2,3\n"), "line 1: columns 1 and 3 have the same name"},
    {WITH_SIZE("a,b\r\n1,é\r\n2,Zo\xeb\r\n"), "line 3: this is not UTF-8"},
    {WITH_SIZE("a,b\n1,\xed\xa0\x80\n"), "line 2: this is not UTF-8"},
    {WITH_SIZE("a,b\n1,2\n3,4\n\0\0\0"), "line 4: this is not UTF-8"},
    {WITH_SIZE("\xff\xfe\x61\0,\0b\0\n\0"), "line 1: this is not UTF-8"},
    {WITH_SIZE("a\0,\0b\0\n\0"), "line 1: this is not UTF-8"}};

START_TEST(a_broken_table_is_refused_with_its_line)
{
    cairs_table *table = NULL;
    assert_fails(table_read_text(&table, "given", REFUSED[_i].text, &error), CAIRS_ERROR_FORMAT,
                 REFUSED[_i].words);
    ck_assert_ptr_null(table);
}

/* The first row of column x, or NaN where the table does not settle what it is. */
static const struct {
    const char *text;
    double value;
} NUMBERS[] = {{"x,y\n1.234,1\n", 1.234},         {"x;y\n1,234;1\n", 1.234},
               {"x\ty\n1,234\t5,2\n", 1.234},     {"x\ty\n-0,375\t5.2\n", -0.375},
               {"x\ty\n1,234,567\t1\n", 1234567}, {"x;y\n1.234,5;1\n", 1234.5},
               {"x;y\n1,5E-3;1\n", 0.0015},       {"x,y\nTRUE,1\n", 1},
               {"x,y\n\"1,234\",1\n", NAN},       {"x;y\n1.234;5,2\n", NAN},
               {"x;y\n1,234;5.2\n", NAN}};

START_TEST(a_decimal_mark_is_settled_or_asked_about)
{
    double *values = NULL;
    int status = table_numbers(&values, table_holding(NUMBERS[_i].text), 0, NULL, &error);
    if (isnan(NUMBERS[_i].value)) {
        assert_fails(status, CAIRS_ERROR_DATA, "line 2, column 'x': the value is ambiguous");
    } else {
        assert_ok(status);
        ck_assert_double_eq(values[0], NUMBERS[_i].value);
    }
    free(values);
}

/* ---- Writing ---- */

/* Text, and its field in TSV and in CSV where that is something else. */
static const char *const FIELDS[][3] = {{"Zoë"},
                                        {"12"},
                                        {"-1.5"},
                                        {"0.1.0"},
                                        {"007", NULL, "\"=\"\"007\"\"\""},
                                        {"1e5", NULL, "\"=\"\"1e5\"\"\""},
                                        {"1.10", NULL, "\"=\"\"1.10\"\"\""},
                                        {"3-4", NULL, "\"=\"\"3-4\"\"\""},
                                        {"MAR1", NULL, "\"=\"\"MAR1\"\"\""},
                                        {"1234567890123456", NULL, "\"=\"\"1234567890123456\"\"\""},
                                        {"-", NULL, "\"'-\""},
                                        {"-a1", NULL, "\"'-a1\""},
                                        {"=1+1", "\"'=1+1\"", "\"'=1+1\""},
                                        {"@SUM(A1)", "\"'@SUM(A1)\"", "\"'@SUM(A1)\""},
                                        {"\t+a|b!c", "\"'\t+a|b!c\"", "\"'\t+a|b!c\""},
                                        {"'-1", "\"''-1\"", "\"''-1\""},
                                        {"=\"007\"", "\"'=\"\"007\"\"\"", "\"'=\"\"007\"\"\""},
                                        {"a;b", NULL, "\"a;b\""},
                                        {"a\xc2\xa0", "\"a\xc2\xa0\"", "\"a\xc2\xa0\""},
                                        {"a\"b\nc", "\"a\"\"b\nc\"", "\"a\"\"b\nc\""}};

START_TEST(text_stays_text_and_reads_back)
{
    const char *text = FIELDS[_i][0];
    cairs_table *table = NULL;
    assert_ok(cairs_table_new(&table, 0, &error));
    assert_ok(cairs_table_set_text(table, 0, "id", text, &error));
    assert_ok(cairs_table_set_number(table, 0, "x", -0.1, &error));
    for (int csv = 0; csv <= 1; csv++) {
        const char *field = FIELDS[_i][1 + csv] ? FIELDS[_i][1 + csv] : text;
        buffer expected = {0};
        buffer_printf(&expected, csv ? "id,x\n%s,-0.1\n" : "id\tx\n%s\t-0.1\n", field);
        assert_written(table, csv ? "csv" : "tsv", expected.bytes);
        ck_assert_str_eq(cairs_table_text(table_holding(expected.bytes), 0, "id"), text);
        buffer_release(&expected);
    }
    cairs_table_free(table);
}

START_TEST(json_keeps_types_apart)
{
    cairs_table *table = NULL;
    assert_ok(cairs_table_new(&table, 3, &error));
    assert_ok(cairs_table_add_levels(table, "i\"d", (int32_t[]){1, -1, 0},
                                     "é\\\n\0"
                                     "007",
                                     9, &error));
    assert_ok(cairs_table_add_numbers(table, "x", (double[]){0.1 + 0.2, NAN, INFINITY}, &error));
    assert_written(table, "json",
                   "[\n{\"i\\\"d\":\"007\",\"x\":0.30000000000000004},\n"
                   "{\"i\\\"d\":null,\"x\":null},\n{\"i\\\"d\":\"é\\\\\\n\",\"x\":null}\n]\n");
    assert_ok(cairs_table_set_text(table, 1, "i\"d", "Zo\xeb", &error));
    assert_fails(
        cairs_table_write(table, scratch_path("out"), options_of("format", "json", NULL), &error),
        CAIRS_ERROR_DATA, "column 1 has text that is not UTF-8");
    cairs_table_free(table);
}

/* ---- Both ---- */

/* Cells that never repeat, that do, and that are mostly quotes, separators and line ends. */
static cairs_table *awkward_table(size_t rows)
{
    static const char *const PIECES[] = {"\"", ",", "\t", "\n", "\r", " ", "'", "=", "é", "1", "#"};
    generator draws = {3};
    cairs_table *table = NULL;
    buffer text = {0};
    assert_ok(cairs_table_new(&table, rows, &error));
    int status = CAIRS_OK;
    for (size_t row = 0; row < rows; row++) {
        text.size = 0;
        buffer_printf(&text, "prefixed%06zusuffixed", row);
        status |= cairs_table_set_text(table, row, "id", text.bytes, &error);
        status |= cairs_table_set_number(table, row, "x", random_normal(&draws), &error);
        status |= cairs_table_set_number(table, row, "n", (double)(row % 40009), &error);
        text.size = 0;
        for (size_t left = random_below(&draws, 9); left; left--)
            buffer_append_text(&text, PIECES[random_below(&draws, COUNT_OF(PIECES))]);
        status |= cairs_table_set_text(table, row, "note", text.size ? text.bytes : NULL, &error);
    }
    assert_ok(status);
    buffer_release(&text);
    return table;
}

static size_t count_differences(const cairs_table *left, const cairs_table *right)
{
    size_t count = 0;
    for (size_t column = 0; column < cairs_table_column_count(left); column++)
        for (size_t row = 0; row < cairs_table_row_count(left); row++) {
            span first = table_cell_text(left, column, row, (char[32]){0});
            count += !span_is(span_of(table_cell(right, column, row).bytes),
                              first.bytes ? first.bytes : "");
        }
    return count;
}

START_TEST(a_table_of_many_blocks_reads_back)
{
    static const char *const WAYS[][3] = {{"tsv", "1", "portable"}, {"csv", "3", "auto"}};
    const char *const *way = WAYS[_i];
    const char *path = scratch_path("long");
    cairs_table *table = awkward_table(50000);
    cairs_table *read = NULL;
    assert_ok(cairs_table_write(table, path, options_of("format", way[0], "threads", way[1], NULL),
                                &error));
    assert_ok(cairs_table_read(&read, path, options_of("threads", way[1], "kernel", way[2], NULL),
                               &error));
    ck_assert_uint_eq(cairs_table_row_count(read), 50000);
    ck_assert_uint_eq(count_differences(table, read), 0);
    cairs_table_free(table);
    cairs_table_free(read);
}

static long allocations_left;

static void *allocate_until_none(size_t size)
{
    return allocations_left-- == 0 ? NULL : malloc(size);
}

/* Only text beyond ASCII reaches Jansson. */
START_TEST(a_lack_of_memory_is_not_taken_for_bad_text)
{
    json_set_alloc_funcs(allocate_until_none, free);
    for (long failing = 0; allocations_left < 0 || !failing; failing++) {
        cairs_table *table = NULL;
        buffer text = {0};
        allocations_left = failing;
        int status = table_read_text(&table, "given", span_of("é,b\nZoë,1\n"), &error);
        if (status == CAIRS_OK)
            status = cairs_table_stream(table, collect, &text, options_of("format", "json", NULL),
                                        &error);
        ck_assert_int_eq(status, allocations_left < 0 ? CAIRS_ERROR_MEMORY : CAIRS_OK);
        ck_assert(failing || status != CAIRS_OK);
        cairs_table_free(table);
        buffer_release(&text);
    }
    json_set_alloc_funcs(malloc, free);
}

START_TEST(cells_are_set_in_any_order)
{
    cairs_table *table = NULL;
    assert_ok(cairs_table_new(&table, 0, &error));
    assert_ok(cairs_table_set_number(table, 0, "HDL-C", 50, &error));
    assert_ok(cairs_table_set_quantity(table, 2, "HDL-C", 1.3, "mmol/L", &error));
    assert_ok(cairs_table_set_text(table, 1, "copy", cairs_table_text(table, 2, "HDL-C"), &error));
    assert_written(table, "tsv", "HDL-C\tcopy\n50\tNA\nNA\t1.3 mmol/L\n1.3 mmol/L\tNA\n");
    ck_assert_uint_eq(table_find(table, "hdl_c"), 0);
    ck_assert_ptr_null(cairs_table_text(table, 3, "copy"));
    ck_assert_double_nan(cairs_table_number(table, 0, "absent"));
    assert_fails(cairs_table_add_numbers(table, "copy", (double[3]){0}, &error),
                 CAIRS_ERROR_ARGUMENT, "already has a column");
    assert_fails(cairs_table_add_levels(table, "new", (int32_t[]){0, 1, 0}, "a", 2, &error),
                 CAIRS_ERROR_ARGUMENT, "codes[1]");
    assert_fails(cairs_table_set_number(table, SIZE_MAX, "x", 1, &error), CAIRS_ERROR_LIMIT,
                 "rows");
    ck_assert_uint_eq(cairs_table_column_count(table), 2);
    cairs_table_free(table);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_way_a_table_was_saved_does_not_matter, 0, COUNT_OF(SAVED));
    tcase_add_test(tests, a_compressed_table_is_read);
    tcase_add_test(tests, quotes_hold_separators_and_line_ends);
    tcase_add_loop_test(tests, a_broken_table_is_refused_with_its_line, 0, COUNT_OF(REFUSED));
    tcase_add_loop_test(tests, a_decimal_mark_is_settled_or_asked_about, 0, COUNT_OF(NUMBERS));
    tcase_add_loop_test(tests, text_stays_text_and_reads_back, 0, COUNT_OF(FIELDS));
    tcase_add_test(tests, json_keeps_types_apart);
    tcase_add_loop_test(tests, a_table_of_many_blocks_reads_back, 0, 2);
    tcase_add_test(tests, a_lack_of_memory_is_not_taken_for_bad_text);
    tcase_add_test(tests, cells_are_set_in_any_order);
}
