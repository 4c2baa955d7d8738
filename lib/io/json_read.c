#include "io/json_read.h"

#include "base/number.h"
#include "io/unicode.h"

typedef struct parser {
    span whole, rest;
    buffer key, string;
    json_t *root;
    json_t *open[DEEPEST_JSON]; /* the arrays and objects that are being filled */
    size_t depth;
    cairs_error *error;
} parser;

static int refuse(const parser *self, const char *fault)
{
    size_t line = 1;
    for (size_t i = 0; i < self->whole.size - self->rest.size; i++)
        line += self->whole.bytes[i] == '\n';
    return FAIL(self->error, CAIRS_ERROR_FORMAT, "line %zu is not JSON: %s", line,
                self->rest.size ? fault : "the text stops early");
}

static bool take(parser *self, const char *word)
{
    bool found = span_starts_with(self->rest, word);
    self->rest = span_skip(self->rest, found ? strlen(word) : 0);
    return found;
}

static void skip_blanks(parser *self)
{
    while (self->rest.size && is_blank(self->rest.bytes[0]))
        self->rest = span_skip(self->rest, 1);
}

static bool take_mark(parser *self, const char *mark)
{
    skip_blanks(self);
    return take(self, mark);
}

/* The four digits after \u; 0 if they are not there. */
static uint32_t take_code_unit(parser *self)
{
    uint32_t unit = 0;
    if (self->rest.size < 4)
        return 0;
    for (size_t i = 0; i < 4; i++) {
        char digit = to_lower(self->rest.bytes[i]);
        if (!is_digit(digit) && (digit < 'a' || digit > 'f'))
            return 0;
        unit = unit << 4 | (uint32_t)(is_digit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    self->rest = span_skip(self->rest, 4);
    return unit;
}

static void append_character(buffer *text, uint32_t code)
{
    static const uint8_t LEADS[] = {0, 0xC0, 0xE0, 0xF0};
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(LEADS[more] | code >> 6 * more)};
    for (size_t i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3F));
    buffer_append(text, bytes, 1 + more);
}

/* What follows a backslash. */
static bool take_escape(parser *self, buffer *text)
{
    static const char LETTERS[] = "\"\\/bfnrt";
    static const char MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter =
        self->rest.size ? memchr(LETTERS, self->rest.bytes[0], sizeof LETTERS - 1) : NULL;
    if (letter) {
        buffer_append(text, MEANINGS + (letter - LETTERS), 1);
        self->rest = span_skip(self->rest, 1);
        return true;
    }
    uint32_t code = take(self, "u") ? take_code_unit(self) : 0;
    if (code >> 10 == 0xD800 >> 10) {
        uint32_t low = take(self, "\\u") ? take_code_unit(self) : 0;
        code = low >> 10 == 0xDC00 >> 10 ? 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF)) : 0;
    }
    append_character(text, code);
    return code && code >> 10 != 0xDC00 >> 10;
}

/* What follows an opening quote. */
static int take_string(parser *self, buffer *text)
{
    for (text->size = 0;;) {
        span plain = {self->rest.bytes, 0};
        while (plain.size < self->rest.size && (uint8_t)plain.bytes[plain.size] >= ' ' &&
               plain.bytes[plain.size] != '"' && plain.bytes[plain.size] != '\\')
            plain.size++;
        buffer_append(text, plain.bytes, plain.size);
        self->rest = span_skip(self->rest, plain.size);
        if (take(self, "\""))
            return text->failed ? FAIL_MEMORY(self->error) : CAIRS_OK;
        if (!take(self, "\\"))
            return refuse(self, "a string holds a line break or another control character");
        if (!take_escape(self, text))
            return refuse(self, "a backslash in a string stands for no character");
    }
}

/* JSON has no +1, 01, .5 or 5., though number_scan takes them. */
static bool take_number(parser *self, double *value)
{
    span number = {self->rest.bytes, number_scan(self->rest, '.', value)};
    span digits = span_skip(number, span_starts_with(number, "-"));
    if (!digits.size || !is_digit(digits.bytes[0]) ||
        (digits.size > 1 && digits.bytes[0] == '0' && is_digit(digits.bytes[1])))
        return false;
    const char *point = memchr(digits.bytes, '.', digits.size);
    if (point && (point + 1 == digits.bytes + digits.size || !is_digit(point[1])))
        return false;
    self->rest = span_skip(self->rest, number.size);
    return true;
}

/* Of an array or an object, this takes only the opening bracket. */
static int take_value(parser *self, json_t **value)
{
    double number;
    if (take_mark(self, "\"")) {
        TRY(take_string(self, &self->string));
        *value = json_stringn_nocheck(self->string.bytes, self->string.size);
    } else if (take(self, "{")) {
        *value = json_object();
    } else if (take(self, "[")) {
        *value = json_array();
    } else if (take(self, "true")) {
        *value = json_true();
    } else if (take(self, "false")) {
        *value = json_false();
    } else if (take(self, "null")) {
        *value = json_null();
    } else if (take_number(self, &number)) {
        *value = json_real(number);
    } else {
        return refuse(self, "a value was expected");
    }
    return *value ? CAIRS_OK : FAIL_MEMORY(self->error);
}

static int take_key(parser *self, const json_t *object)
{
    if (!take_mark(self, "\""))
        return refuse(self, "a key in quotes was expected");
    TRY(take_string(self, &self->key));
    if (json_object_get(object, self->key.bytes))
        return refuse(self, "an object has a duplicate key");
    return take_mark(self, ":") ? CAIRS_OK : refuse(self, "a colon was expected");
}

/* `parent` is NULL for the root. */
static int take_member(parser *self, json_t *parent)
{
    json_t *value = NULL;
    if (json_is_object(parent))
        TRY(take_key(self, parent));
    TRY(take_value(self, &value));
    if (!parent)
        self->root = value;
    else if (json_is_object(parent) ? json_object_set_new_nocheck(parent, self->key.bytes, value)
                                    : json_array_append_new(parent, value))
        return FAIL_MEMORY(self->error);
    if (!json_is_object(value) && !json_is_array(value))
        return CAIRS_OK;
    if (self->depth == DEEPEST_JSON)
        return FAIL(self->error, CAIRS_ERROR_LIMIT, "the JSON is nested more than %d deep",
                    DEEPEST_JSON);
    self->open[self->depth++] = value;
    return CAIRS_OK;
}

static int take_document(parser *self)
{
    size_t valid;
    if (!utf8_measure(self->rest, &valid))
        return FAIL_MEMORY(self->error);
    if (valid < self->rest.size) {
        self->rest = span_skip(self->rest, valid);
        return refuse(self, "the text is not UTF-8; save it as UTF-8");
    }
    TRY(take_member(self, NULL));
    while (self->depth) {
        json_t *parent = self->open[self->depth - 1];
        bool is_object = json_is_object(parent);
        bool is_empty = (is_object ? json_object_size(parent) : json_array_size(parent)) == 0;
        if (take_mark(self, is_object ? "}" : "]"))
            self->depth--;
        else if (is_empty || take(self, ","))
            TRY(take_member(self, parent));
        else
            return refuse(self, "a comma or a closing bracket was expected");
    }
    skip_blanks(self);
    return self->rest.size ? refuse(self, "more follows the end") : CAIRS_OK;
}

int json_read(json_t **out, span text, cairs_error *error)
{
    parser self = {text, span_without_mark(text), .error = error};
    int status = take_document(&self);
    buffer_release(&self.key);
    buffer_release(&self.string);
    if (status != CAIRS_OK)
        json_decref(self.root);
    *out = status == CAIRS_OK ? self.root : NULL;
    return status;
}
