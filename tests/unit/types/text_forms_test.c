#include "check.h"
#include "types/datetime.h"
#include "types/numeric.h"

static struct arena arena;
static struct error err;

/* Whether the value prints as `expected`, or after a failure, whether that is the SQLSTATE. */
static bool gives(int status, const struct type *type, const struct value *value, const struct format *format,
                  const char *expected)
{
    struct buffer text = {0};
    if (status == 0)
        value_to_text(type, value, format, &text);
    const char *got = status == 0 ? buffer_string(&text) : err.sqlstate;
    bool same = strcmp(got, expected) == 0;
    if (!same)
        fprintf(stderr, "got %s, not %s\n", got, expected);
    buffer_free(&text);
    return same;
}

/* The outcomes are PostgreSQL 15's. */
static const struct {
    const struct type *type;
    const char *input, *outcome, *zone;
} cases[] = {
    {&type_bool, "Tr", "t"},
    {&type_bool, "o", "22P02"},
    {&type_int2, "-32768", "-32768"},
    {&type_int2, "32768", "22003"},
    {&type_int4, "+007", "7"},
    {&type_int4, "1.0", "22P02"},
    {&type_int8, "-9223372036854775808", "-9223372036854775808"},
    {&type_int8, "9223372036854775808", "22003"},
    {&type_float4, "16777217", "1.6777216e+07"},
    {&type_float4, "1e-45", "1e-45"},
    {&type_float4, "1e39", "22003"},
    {&type_float8, "1e23", "9.999999999999999e+22"},
    {&type_float8, "0.0001", "0.0001"},
    {&type_float8, "0.00001", "1e-05"},
    {&type_float8, "123456789012345", "123456789012345"},
    {&type_float8, "1e15", "1e+15"},
    {&type_float8, "-0", "-0"},
    {&type_float8, "4.9e-324", "5e-324"},
    {&type_float8, "1e-400", "22003"},
    {&type_float8, "-inf", "-Infinity"},
    {&type_numeric, "-0.00", "0.00"},
    {&type_numeric, "1.50e1", "15.0"},
    {&type_numeric, "15e-5", "0.00015"},
    {&type_numeric, ".5e30", "500000000000000000000000000000"},
    {&type_numeric, "-12345678901234567890.123456789", "-12345678901234567890.123456789"},
    {&type_numeric, "1e131072", "22003"},
    {&type_numeric, "1e-16384", "22003"},
    {&type_numeric, "nan", "NaN"},
    {&type_numeric, "1.2.3", "22P02"},
    {&type_bytea, "a\\\\\\001", "\\x615c01"},
    {&type_bytea, "\\xA", "22023"},
    {&type_uuid, "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
    {&type_uuid, "a0eebc99", "22P02"},
    {&type_date, "January 8, 99 BC", "0099-01-08 BC"},
    {&type_date, "1/8/69", "2069-01-08"},
    {&type_date, "1999.008", "1999-01-08"},
    {&type_date, "2023-02-29", "22008"},
    {&type_date, "4714-11-23 BC", "22008"},
    {&type_date, "5874897-12-31", "5874897-12-31"},
    {&type_date, "soon", "22007"},
    {&type_timestamp, "20240131T123059.5+09", "2024-01-31 12:30:59.5"},
    {&type_timestamp, "1999-12-31 24:00", "2000-01-01 00:00:00"},
    {&type_timestamp, "Fri 8 Jan 1999 12:05 am", "1999-01-08 00:05:00"},
    {&type_timestamp, "294277-01-01", "22008"},
    {&type_timestamp, "-infinity", "-infinity"},
    {&type_timestamptz, "epoch", "1970-01-01 05:30:00+05:30", "Asia/Kolkata"},
    {&type_timestamptz, "2024-03-10 02:30", "2024-03-10 03:30:00-04", "America/New_York"},
    {&type_timestamptz, "2024-11-03 01:30", "2024-11-03 01:30:00-05", "america/new_york"},
    {&type_timestamptz, "2024-11-03 00:59:59.9999999", "2024-11-03 01:00:00-04", "America/New_York"},
    {&type_timestamptz, "1800-01-01", "1800-01-01 00:00:00+00:09:21", "Europe/Paris"},
    {&type_timestamptz, "2500-07-01", "2500-07-01 00:00:00+01", "Europe/Dublin"},
    {&type_timestamptz, "2500-01-01", "2500-01-01 00:00:00+11", "Australia/Lord_Howe"},
    {&type_timestamptz, "2024-01-01 PST", "2024-01-01 07:00:00-01", "GMT+01:00"},
    {&type_timestamptz, "2024-07-01 Asia/Tokyo", "2024-06-30 20:30:00+05:30", "5.5"},
    {&type_timestamptz, "2024-07-01", "2024-07-01 00:00:00-02", "AAA3BBB"},
    {&type_timestamptz, "2024-01-01 12:00+16", "22009"},
    {&type_timestamptz, "2024-01-01 Mars/Base", "22023"},
};

static void test_input_and_output(void)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct format format = format_default;
        CHECK(!cases[i].zone || time_zone_find(cases[i].zone, &format.zone, &err) == 0, cases[i].zone);
        struct value value;
        int status = value_from_text(cases[i].type, NO_TYPMOD, slice_of_string(cases[i].input), &format,
                                     &arena, &value, &err);
        CHECK(gives(status, cases[i].type, &value, &format, cases[i].outcome), cases[i].input);
    }
}

static void test_assignment_to_typmods(void)
{
    static const struct {
        const struct type *type;
        int32_t modifiers[2];
        size_t count;
        const char *input, *outcome;
    } fits[] = {
        {&type_numeric, {4, 2}, 2, "-99.994", "-99.99"},
        {&type_numeric, {4, 2}, 2, "99.995", "22003"},
        {&type_numeric, {2, -2}, 2, "1250", "1300"},
        {&type_numeric, {4}, 1, "Infinity", "22003"},
        {&type_varchar, {2}, 1, "éé  ", "éé"},
        {&type_varchar, {2}, 1, "abc", "22001"},
        {&type_bpchar, {3}, 1, "é", "é  "},
        {&type_timestamp, {0}, 1, "1999-12-31 23:59:59.5", "1999-12-31 23:59:59"},
    };
    for (size_t i = 0; i < COUNT_OF(fits); i++) {
        int32_t typmod;
        CHECK(type_make_typmod(fits[i].type, fits[i].modifiers, fits[i].count, &typmod, &err) == 0,
              fits[i].input);
        struct value value;
        int status = value_from_text(fits[i].type, typmod, slice_of_string(fits[i].input), &format_default,
                                     &arena, &value, &err);
        CHECK(gives(status, fits[i].type, &value, &format_default, fits[i].outcome), fits[i].input);
    }
}

static bool unscaled_gives(const char *bytes, size_t size, int32_t scale, const char *expected)
{
    struct value value;
    int status = numeric_from_unscaled(slice_of(bytes, size), scale, &arena, &value, &err);
    return gives(status, &type_numeric, &value, &format_default, expected);
}

static void test_change_event_forms(void)
{
    CHECK(unscaled_gives("\xff\x85", 2, 2, "-1.23"), "the sign is extended");
    CHECK(unscaled_gives("\x07", 1, -3, "7000"), "a negative scale adds zeros");
    CHECK(unscaled_gives("\xff\0\0\0\0\0\0\0\0", 9, 1, "-1844674407370955161.6"), "long decimals are exact");
    CHECK(unscaled_gives("\x01", 1, INT32_MIN, "22003"), "a huge exponent is refused");
    CHECK(unscaled_gives("\0", 1, INT32_MIN, "0"), "zero takes any exponent");
    CHECK(unscaled_gives("\x01", 1, INT32_MAX, "22003"), "a huge scale is refused");
    CHECK(unscaled_gives("", 0, 0, "22P03"), "no bytes are no number");
}

static void test_invalid_utf8(void)
{
    static const char *const invalid[] = {"\x80", "12345678\xc3", "\xc0\xaf", "\xed\xa0\x80",
                                          "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        CHECK(text_check(slice_of_string(invalid[i]), &err) && error_is(&err, "22021"),
              "bad UTF-8 is refused");
    CHECK(text_check(slice_of("1234\0"
                              "5678",
                              9),
                     &err),
          "a zero byte is refused");
    CHECK(text_check(slice_of_string("plain text, é日😀"), &err) == 0, "characters of every size pass");
}

int main(void)
{
    test_input_and_output();
    test_assignment_to_typmods();
    test_change_event_forms();
    test_invalid_utf8();
    arena_free(&arena);
    return 0;
}
