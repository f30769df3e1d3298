#include "base/json_pattern.h"
#include "check.h"

/* The text is copied to the heap, so that ASan sees a read past its end. */
static bool is_valid(const char *text, size_t size)
{
    struct error err;
    char *copy = malloc(size ? size : 1);
    memcpy(copy, text, size);
    struct json json = json_of(slice_of(copy, size));
    enum json_kind kind = json_read(&json).kind;
    bool valid = json_finish(&json, &err) == 0;
    CHECK(valid ? kind != JSON_NONE : error_is(&err, "22P02"), "a text gives a value or a fault");
    free(copy);
    return valid;
}

static void test_grammar(void)
{
    static const char *const good[] = {
        "0",
        "-0",
        "1.5e-3",
        "1E+9",
        " true\r\n",
        "false",
        "null",
        "\"\"",
        "[]",
        "{}",
        "[[],{}]",
        "[ 1 , 2 ]",
        "{\"a\" : {\"b\":[null]},\"\":1}",
        "\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u00E9\"",
        "\"d\xc3\xa9j\xc3\xa0 vu, \x7f\"",
    };
    static const char *const bad[] = {
        "",           " ",        "01",
        "-",          "1.",       ".5",
        "1e",         "+1",       "NaN",
        "tru",        "nul",      "truth",
        "'a'",        "\"a",      "\"\\x\"",
        "\"\\u12\"",  "\"a\tb\"", "[",
        "[1,]",       "[,1]",     "[1 2]",
        "[1}",        "{\"a\"}",  "{\"a\":}",
        "{\"a\":1,}", "{a:1}",    "{\"a\":1 \"b\":2}",
        "{}{}",       "[[]1]",    "[{}{}]",
        "{1:1}",      "]",        "[]]",
    };
    for (size_t i = 0; i < COUNT_OF(good); i++)
        CHECK(is_valid(good[i], strlen(good[i])), good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK(!is_valid(bad[i], strlen(bad[i])), bad[i]);

    const char *whole = "{\"key\":[1.25e+2,true,false,null,\"a long \\u00e9 \\\"string\\\"\"],\"o\":{}}";
    for (size_t size = 0; size <= strlen(whole); size++)
        CHECK(is_valid(whole, size) == (size == strlen(whole)), "no prefix of an object is valid");
}

static void test_every_byte_at_every_place_in_a_string(void)
{
    for (size_t place = 1; place < 20; place++)
        for (int byte = 0; byte < 256; byte++) {
            char text[] = "\"!#!#!#!#!#]!#!#!#!#!#\"";
            text[place] = (char)byte;
            CHECK(is_valid(text, sizeof text - 1) == (byte >= ' ' && byte != '"' && byte != '\\'),
                  "only quotes, backslashes and control characters are special");
        }
}

static void test_every_byte_at_every_place_in_a_number(void)
{
    for (size_t place = 1; place < 36; place++)
        for (int byte = 0; byte < 256; byte++) {
            char text[] = "1234567890123456789012345678901234567";
            text[place] = (char)byte;
            CHECK(is_valid(text, sizeof text - 1) == (byte && strchr("0123456789.eE", byte)),
                  "only digits, a point and an exponent continue a number");
        }
}

static void test_depth(void)
{
    static char text[2 * 100000];
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        memset(text, '[', depth);
        memset(text + depth, ']', depth);
        CHECK(is_valid(text, 2 * depth) == (depth == JSON_MAX_DEPTH), "depth is allowed up to the limit");
    }
    memset(text, '[', sizeof text);
    CHECK(!is_valid(text, sizeof text), "endless nesting is refused");
}

static struct json_value value_of(const char *text)
{
    struct json json = json_of(slice_of_string(text));
    return json_read(&json);
}

static void test_strings(void)
{
    static const struct {
        const char *json, *text;
    } cases[] = {
        {"\"plain\"", "plain"},
        {"\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"", "\"\\/\b\f\n\r\t"},
        {"\"\\u0041\\u00e9\\u20AC\"", "A\xc3\xa9\xe2\x82\xac"},
        {"\"\\ud83d\\ude00!\"", "\xf0\x9f\x98\x80!"},
        {"\"\\ud83d\"", NULL},
        {"\"\\ude00\\ude00\"", NULL},
        {"\"\\ud83d\\u0041\"", NULL},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct slice text;
        struct json_value value = value_of(cases[i].json);
        int status = json_string(&value, &arena, &text, &err);
        CHECK(cases[i].text ? status == 0 && slice_equal(text, slice_of_string(cases[i].text)) : status == -1,
              cases[i].json);
    }
    arena_free(&arena);
}

static void test_integers(void)
{
    static const struct {
        const char *json;
        bool fits;
        int64_t integer;
    } cases[] = {
        {"9007199254740993", true, 9007199254740993},
        {"9223372036854775807", true, INT64_MAX},
        {"-9223372036854775808", true, INT64_MIN},
        {"9223372036854775808"},
        {"-9223372036854775809"},
        {"18446744073709551617"},
        {"1.0"},
        {"1e3"},
        {"\"1\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t integer = 0;
        struct json_value value = value_of(cases[i].json);
        CHECK(json_integer(&value, &integer) == cases[i].fits && integer == cases[i].integer, cases[i].json);
    }
}

static void test_walking(void)
{
    struct error err;
    struct json_value name;
    struct json json = json_of(slice_of_string("{\"a\": {\"x\":1}, \"b\":[7], \"c\":?}"));
    CHECK(json_enter(&json, JSON_OBJECT) && json_next_member(&json, &name) && json_is(&name, "a"),
          "first member");
    CHECK(!json_skip_known(&json, slice_of_string("{\"x\":2}")), "other bytes are not skipped");
    CHECK(json_skip_known(&json, slice_of_string("{\"x\":1}")), "known bytes are skipped");
    CHECK(json_next_member(&json, &name) && !json_enter(&json, JSON_OBJECT), "another kind is read past");
    CHECK(json_next_member(&json, &name) && json_is(&name, "c"), "the walk goes on after it");
    CHECK(json_read(&json).kind == JSON_NONE && !json_next_member(&json, &name), "a fault ends the loop");
    CHECK(json_finish(&json, &err) == -1 && strstr(err.message, "byte 29"), "the first fault is reported");
}

static bool fits_pattern(const char *learned, const char *text)
{
    struct json_pattern pattern;
    struct json first = json_of(slice_of_string(learned)), second = json_of(slice_of_string(text));
    return json_pattern_learn(&pattern, &first) && json_pattern_skip(&pattern, &second) &&
           second.at == second.end;
}

static void test_patterns(void)
{
#define OBJECT(name, number, string)                                                                         \
    "{\"a name long enough\":null,\"" name "\":" number ",\"s\":\"" string "\"}"
    static const struct {
        const char *claim, *text;
        bool fits;
    } cases[] = {
        {"the same object fits", OBJECT("n1", "120", "a07"), true},
        {"digits of values may change", OBJECT("n1", "909", "a90"), true},
        {"those of names may not", OBJECT("n2", "120", "a07"), false},
        {"a number cannot gain a leading zero", OBJECT("n1", "020", "a07"), false},
        {"a digit stays a digit", OBJECT("n1", "120", "a0:"), false},
        {"a letter stays as it is", OBJECT("n1", "120", "b07"), false},
        {"a shorter text does not fit", OBJECT("n1", "12", "a07"), false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(fits_pattern(cases[0].text, cases[i].text) == cases[i].fits, cases[i].claim);
    CHECK(!fits_pattern(OBJECT("n", "01", ""), OBJECT("n", "01", "")), "a malformed object is not learned");
}

int main(void)
{
    test_grammar();
    test_every_byte_at_every_place_in_a_string();
    test_every_byte_at_every_place_in_a_number();
    test_depth();
    test_strings();
    test_integers();
    test_walking();
    test_patterns();
    return 0;
}
