#include "ingest/format/convert.h"

#include "types/datetime.h"
#include "types/numeric.h"

#include <ctype.h>
#include <stdio.h>

/* Debezium takes these from PostgreSQL's JDBC driver, and sends them whatever the unit. */
#define WIRE_INFINITY INT64_C(9223372036825200000)
#define WIRE_MINUS_INFINITY INT64_C(-9223372036832400000)

enum { TYPMOD_HEADER = 4, MILLISECOND_DIGITS = 3, SHOWN_BYTES = 40 };

struct conversion {
    const struct field *field;
    const struct column *column;
    struct slice text; /* of a string, without escapes, or of a number */
    struct arena *arena;
    struct value *out;
    struct error *err;
};

bool convert_is_placeholder(const struct field *field)
{
    return json_is(&field->value, "__debezium_unavailable_value") ||
           json_is(&field->value, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==");
}

static int mismatch(const struct conversion *c)
{
    static const char *const wire_names[] = {
        [WIRE_BYTES] = "bytes",
        [WIRE_DECIMAL] = "a decimal",
        [WIRE_DAYS] = "a date",
        [WIRE_MILLISECONDS] = "a timestamp",
        [WIRE_MICROSECONDS] = "a timestamp",
        [WIRE_NANOSECONDS] = "a timestamp",
        [WIRE_OTHER] = "a value of another logical type",
    };
    const char *what = wire_names[c->field->wire];
    return error_set(c->err, "42804", "Declare the column with its type in the source.",
                     "cannot read %s as type %s", what ? what : json_kind_name(c->field->value.kind),
                     c->column->type->sql_name);
}

static bool is_string(const struct conversion *c)
{
    return c->field->value.kind == JSON_STRING;
}

static bool is_number(const struct conversion *c)
{
    return c->field->value.kind == JSON_NUMBER;
}

static int parse(const struct conversion *c, struct slice text)
{
    if (is_string(c) && text_check(text, c->err) != 0)
        return -1;
    return value_from_text(c->column->type, c->column->typmod, text, &format_default, c->arena, c->out,
                           c->err);
}

static int fit(const struct conversion *c)
{
    return value_fit(c->column->type, c->column->typmod, false, c->arena, c->out, c->err);
}

static int base64_digit(uint8_t byte)
{
    if (byte >= 'a' && byte <= 'z')
        return byte - 'a' + 26;
    if (byte >= 'A' && byte <= 'Z')
        return byte - 'A';
    if (byte >= '0' && byte <= '9')
        return byte - '0' + 52;
    return byte == '+' ? 62 : byte == '/' ? 63 : -1;
}

static size_t base64_unpadded_size(struct slice text)
{
    size_t size = text.size;
    while (size > 0 && text.size - size < 2 && text.data[size - 1] == '=')
        size--;
    return size;
}

static bool is_base64(struct slice text)
{
    for (size_t i = base64_unpadded_size(text); i-- > 0;)
        if (base64_digit(text.data[i]) < 0)
            return false;
    return text.size % 4 == 0;
}

static int decode_base64(const struct conversion *c, struct slice text, struct slice *bytes)
{
    if (!is_base64(text))
        return error_set(c->err, "22P02", NULL, "the value is not valid base64");
    uint8_t *out = arena_alloc(c->arena, text.size);
    if (!out)
        return error_no_memory(c->err);
    size_t size = 0, digit_count = base64_unpadded_size(text);
    uint32_t bits = 0;
    for (size_t i = 0; i < digit_count; i++) {
        bits = bits << 6 | (uint32_t)base64_digit(text.data[i]);
        if (i % 4 != 0)
            out[size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    *bytes = slice_of(out, size);
    return 0;
}

static int decode_decimal(const struct conversion *c, struct slice base64, int32_t scale)
{
    struct slice bytes;
    if (decode_base64(c, base64, &bytes) != 0)
        return -1;
    if (bytes.size == 0)
        return error_set(c->err, "22P02", NULL, "the decimal is empty");
    return numeric_from_unscaled(bytes, scale, c->arena, c->out, c->err);
}

/* {"scale": 2, "value": "AJw="}, for a numeric with no declared scale. */
static int decode_variable_decimal(const struct conversion *c)
{
    struct json json = json_of(c->field->value.text);
    struct json_value name, scale = {0}, digits = {0};
    for (json_enter(&json, JSON_OBJECT); json_next_member(&json, &name);) {
        struct json_value value = json_read(&json);
        if (json_is(&name, "scale"))
            scale = value;
        else if (json_is(&name, "value"))
            digits = value;
    }
    int64_t number;
    struct slice base64;
    if (!json_integer(&scale, &number) || number < INT16_MIN || number > INT16_MAX ||
        digits.kind != JSON_STRING)
        return mismatch(c);
    return json_string(&digits, c->arena, &base64, c->err) == 0 ? decode_decimal(c, base64, (int32_t)number)
                                                                : -1;
}

/* Whether text made of base64's alphabet is a number too, such as "1234". */
static bool is_also_number(struct slice text)
{
    size_t at = text.data[0] == '+', first = at;
    while (at < text.size && isdigit(text.data[at]))
        at++;
    return (at > first && at == text.size) || slice_equal(text, slice_of_string("Infinity"));
}

/* Without a schema, a string is base64 in Debezium's precise mode and a number in its string mode. */
static int convert_schemaless_decimal(const struct conversion *c, enum decimal_mode *decimals)
{
    int32_t typmod = c->column->typmod;
    bool base64 = c->text.size > 0 && is_base64(c->text), either = base64 && is_also_number(c->text);
    if (*decimals == DECIMALS_UNSTATED && either && typmod != NO_TYPMOD)
        return error_set(c->err, "22P02",
                         "Declare the table WITH (decimals = 'precise') or (decimals = 'string').",
                         "\"%.*s\" could be a number or a decimal in base64",
                         (int)(c->text.size < SHOWN_BYTES ? c->text.size : SHOWN_BYTES), c->text.data);
    if (*decimals == DECIMALS_UNSTATED && !either)
        *decimals = base64 ? DECIMALS_PRECISE : DECIMALS_STRING;
    if (!base64 || (either && *decimals != DECIMALS_PRECISE))
        return parse(c, c->text);
    if (*decimals == DECIMALS_STRING)
        return error_set(c->err, "22P02", NULL,
                         "a decimal is in base64 where decimals are numbers in strings");
    if (typmod == NO_TYPMOD)
        return error_set(c->err, "22P02", "Declare the column with the source's precision and scale.",
                         "a decimal in base64 has no scale without a schema");
    int32_t scale = (((typmod - TYPMOD_HEADER) & 0x7ff) ^ 0x400) - 0x400; /* eleven bits with a sign */
    return decode_decimal(c, c->text, scale) == 0 ? fit(c) : -1;
}

static int convert_numeric(const struct conversion *c, enum decimal_mode *decimals)
{
    enum wire_type wire = c->field->wire;
    if (c->field->value.kind == JSON_OBJECT)
        return decode_variable_decimal(c) == 0 ? fit(c) : -1;
    if (is_string(c) && wire == WIRE_DECIMAL)
        return decode_decimal(c, c->text, c->field->scale) == 0 ? fit(c) : -1;
    if (is_string(c) && wire == WIRE_UNKNOWN)
        return convert_schemaless_decimal(c, decimals);
    return is_number(c) || (is_string(c) && wire == WIRE_PLAIN) ? parse(c, c->text) : mismatch(c);
}

/* 7.0 is a whole number too. */
static struct slice without_zero_fraction(struct slice number)
{
    size_t size = number.size;
    while (size > 1 && number.data[size - 1] == '0')
        size--;
    return number.data[size - 1] == '.' ? slice_of(number.data, size - 1) : number;
}

/* A decimal from the schema goes through its text, which an integer accepts only if it has no fraction. */
static int convert_number(const struct conversion *c)
{
    bool is_float = c->column->type->family == KEY_FLOAT;
    if (is_string(c) && c->field->wire == WIRE_DECIMAL) {
        struct buffer text = {0};
        if (decode_decimal(c, c->text, c->field->scale) != 0)
            return -1;
        value_to_text(&type_numeric, c->out, &format_default, &text);
        int status =
            text.failed ? error_no_memory(c->err) : parse(c, without_zero_fraction(buffer_slice(&text)));
        buffer_free(&text);
        return status;
    }
    if (is_number(c))
        return parse(c, without_zero_fraction(c->text));
    const struct json_value *value = &c->field->value;
    bool special = json_is(value, "NaN") || json_is(value, "Infinity") || json_is(value, "-Infinity");
    return is_float && special ? parse(c, c->text) : mismatch(c);
}

/* MySQL's booleans are small integers. */
static int convert_bool(const struct conversion *c)
{
    int64_t flag = c->text.size > 0 && c->text.data[0] == 't';
    if (c->field->value.kind != JSON_BOOL &&
        !(json_integer(&c->field->value, &flag) && flag >= 0 && flag <= 1))
        return mismatch(c);
    *c->out = value_integer(flag);
    return 0;
}

static int convert_bytea(const struct conversion *c)
{
    struct slice bytes;
    if (!is_string(c))
        return mismatch(c);
    if (c->field->wire != WIRE_BYTES && c->field->wire != WIRE_UNKNOWN)
        return error_set(c->err, "42804", "Leave the connector's binary.handling.mode at \"bytes\".",
                         "cannot read a string as type bytea");
    if (decode_base64(c, c->text, &bytes) != 0)
        return -1;
    *c->out = value_bytes(bytes.data, bytes.size);
    return 0;
}

/* ISO 8601 as Java writes it: "+" before a year of five digits, and years 0 and below for BC. */
static int parse_iso_time(const struct conversion *c)
{
    struct slice text = c->text;
    if (c->column->type == &type_date && text.size > 0 && text.data[text.size - 1] == 'Z')
        text.size--;
    bool sign = text.size > 1 && (text.data[0] == '+' || text.data[0] == '-') && isdigit(text.data[1]);
    size_t at = sign;
    int year = 0;
    for (; at < text.size && at < 9 && isdigit(text.data[at]); at++)
        year = year * 10 + (text.data[at] - '0');
    if (json_is(&c->field->value, "infinity") || json_is(&c->field->value, "-infinity"))
        return parse(c, text);
    /* PostgreSQL reads more, but "01/02/2024" would be a guess, and "now" would make a replay differ. */
    if (at - sign < 4 || at == text.size || text.data[at] != '-')
        return error_set(c->err, "22007", NULL, "a %s in a string must be in ISO 8601, as in 2024-01-31",
                         c->column->type->name);
    char written[96];
    bool before_christ = text.data[0] == '-' || (year == 0 && at == 4);
    if ((!sign && !before_christ) || text.size > sizeof written / 2 || memchr(text.data, 0, text.size))
        return parse(c, text);
    snprintf(written, sizeof written, "%04d%.*s%s", year + before_christ, (int)(text.size - at),
             text.data + at, before_christ ? " BC" : "");
    return parse(c, slice_of_string(written));
}

static int convert_date(const struct conversion *c)
{
    int64_t days;
    if (is_string(c))
        return parse_iso_time(c);
    if (!json_integer(&c->field->value, &days) ||
        (c->field->wire != WIRE_DAYS && c->field->wire > WIRE_PLAIN))
        return mismatch(c);
    return date_from_unix_days(days, c->out, c->err);
}

/* Without a logical type the unit follows the column's precision, as it does in Debezium. */
static int convert_timestamp(const struct conversion *c)
{
    int64_t count;
    enum wire_type unit = c->field->wire;
    int32_t precision = c->column->typmod;
    if (is_string(c))
        return parse_iso_time(c);
    if (unit <= WIRE_PLAIN)
        unit =
            precision != NO_TYPMOD && precision <= MILLISECOND_DIGITS ? WIRE_MILLISECONDS : WIRE_MICROSECONDS;
    if (!json_integer(&c->field->value, &count) || unit < WIRE_MILLISECONDS || unit > WIRE_NANOSECONDS)
        return mismatch(c);
    if (count == WIRE_INFINITY || count == INT64_MAX || count == WIRE_MINUS_INFINITY || count == INT64_MIN) {
        *c->out = value_integer(count > 0 ? TIMESTAMP_INFINITY : TIMESTAMP_MINUS_INFINITY);
        return 0;
    }
    __int128 us = unit == WIRE_MILLISECONDS ? (__int128)count * 1000
                  : unit == WIRE_MICROSECONDS
                      ? count
                      : floor_divide(count, 1000) + (floor_modulo(count, 1000) >= 500);
    return timestamp_make(us + UNIX_EPOCH_DAY * US_PER_DAY, c->out, c->err) == 0 ? fit(c) : -1;
}

int convert_field(const struct field *field, const struct column *column, enum decimal_mode *decimals,
                  struct arena *arena, struct value *out, struct error *err)
{
    struct conversion c = {field, column, field->value.text, arena, out, err};
    if (field->value.kind == JSON_NULL) {
        *out = value_null();
        return 0;
    }
    if (field->value.escaped && json_string(&field->value, arena, &c.text, err) != 0)
        return -1;
    switch (column->type->family) {
    case KEY_BOOL:
        return convert_bool(&c);
    case KEY_INTEGER:
    case KEY_FLOAT:
        return convert_number(&c);
    case KEY_NUMERIC:
        return convert_numeric(&c, decimals);
    case KEY_BYTEA:
        return convert_bytea(&c);
    case KEY_DATE:
        return convert_date(&c);
    case KEY_TIMESTAMP:
    case KEY_TIMESTAMPTZ:
        return convert_timestamp(&c);
    default:
        break;
    }
    return is_string(&c) && field->wire != WIRE_BYTES && field->wire != WIRE_DECIMAL ? parse(&c, c.text)
                                                                                     : mismatch(&c);
}
