#include "ingest/format/conversion.h"
#include "ingest/format/encodings.h"
#include "types/numeric.h"

#include <ctype.h>

enum { TYPMOD_HEADER = 4, SHOWN_BYTES = 40 };

static int decode_decimal(const struct conversion *c, struct slice base64, int32_t scale)
{
    struct slice bytes;
    if (bytes_from_base64(base64, BASE64_STANDARD, c->arena, &bytes, c->err) != 0)
        return -1;
    if (bytes.size == 0)
        return error_set(c->err, "22P02", NULL, "the decimal is empty");
    return numeric_from_unscaled(bytes, scale, c->arena, c->out, c->err);
}

/* {"scale": 2, "value": "AJw="}, for a numeric with no declared scale. */
static int decode_variable_decimal(const struct conversion *c)
{
    struct json json = json_of(c->value.text);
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
        return conversion_mismatch(c);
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
static int convert_schemaless_decimal(const struct conversion *c)
{
    enum decimal_mode *decimals = &c->reading->decimals;
    int32_t typmod = c->typmod;
    if (*decimals == DECIMALS_UNSTATED && c->reading->dialect != DIALECT_CONNECT)
        *decimals = DECIMALS_STRING;
    bool base64 = c->text.size > 0 && is_base64(c->text, BASE64_STANDARD),
         either = base64 && is_also_number(c->text);
    if (*decimals == DECIMALS_UNSTATED && either && typmod != NO_TYPMOD)
        return error_set(c->err, "22P02",
                         "Declare the table WITH (decimals = 'precise') or (decimals = 'string').",
                         "\"%.*s\" could be a number or a decimal in base64",
                         (int)(c->text.size < SHOWN_BYTES ? c->text.size : SHOWN_BYTES), c->text.data);
    if (*decimals == DECIMALS_UNSTATED && !either)
        *decimals = base64 ? DECIMALS_PRECISE : DECIMALS_STRING;
    if (!base64 || (either && *decimals != DECIMALS_PRECISE))
        return conversion_parse(c, c->text);
    if (*decimals == DECIMALS_STRING)
        return error_set(c->err, "22P02", "Declare the table WITH (decimals = 'precise').",
                         "a decimal is in base64 where decimals are numbers in strings");
    if (typmod == NO_TYPMOD)
        return error_set(c->err, "22P02", "Declare the column with the source's precision and scale.",
                         "a decimal in base64 has no scale without a schema");
    int32_t scale = (((typmod - TYPMOD_HEADER) & 0x7ff) ^ 0x400) - 0x400; /* eleven bits with a sign */
    return decode_decimal(c, c->text, scale) == 0 ? conversion_fit(c) : -1;
}

static int decode_bits(const struct conversion *c)
{
    struct slice bytes;
    if (conversion_bits(c, 1, &bytes) != 0)
        return -1;
    return numeric_from_unscaled(bytes, 0, c->arena, c->out, c->err);
}

/* Makes a numeric of what is not written in digits. Returns 1 if the value was such, 0 if not, or -1. */
static int decode_encoded(const struct conversion *c)
{
    int64_t wrapped;
    int status;
    if (c->value.kind == JSON_OBJECT)
        status = decode_variable_decimal(c);
    else if (c->value.kind == JSON_STRING && c->schema->meaning == MEANS_DECIMAL)
        status = decode_decimal(c, c->text, c->schema->scale);
    else if (c->value.kind == JSON_STRING && c->schema->meaning == MEANS_BITS)
        status = decode_bits(c);
    else if (schema_is_unsigned_bigint(c->schema) && json_integer(&c->value, &wrapped))
        status = numeric_from_int128((uint64_t)wrapped, 0, c->arena, c->out, c->err);
    else
        return 0;
    return status == 0 ? 1 : -1;
}

int convert_numeric(const struct conversion *c)
{
    int encoded = decode_encoded(c);
    if (encoded != 0)
        return encoded > 0 ? conversion_fit(c) : -1;
    bool is_string = c->value.kind == JSON_STRING;
    if (is_string && c->schema->wire == WIRE_UNKNOWN)
        return convert_schemaless_decimal(c);
    return c->value.kind == JSON_NUMBER || (is_string && c->schema->wire != WIRE_BYTES)
               ? conversion_parse(c, c->text)
               : conversion_mismatch(c);
}

/* 7.0 is a whole number too. */
static struct slice without_zero_fraction(struct slice number)
{
    size_t size = number.size;
    while (size > 1 && number.data[size - 1] == '0')
        size--;
    return size > 0 && number.data[size - 1] == '.' ? slice_of(number.data, size - 1) : number;
}

/* A decimal goes through its text, which an integer accepts only if it has no fraction. */
static int reread_numeric(const struct conversion *c)
{
    struct buffer text = {0};
    value_to_text(&type_numeric, c->out, &format_default, &text);
    int status = text.failed ? error_no_memory(c->err)
                             : conversion_parse(c, without_zero_fraction(buffer_slice(&text)));
    buffer_free(&text);
    return status;
}

/* Most numbers are whole and fit, and need not go through the type's own reading. */
static bool take_plain_integer(const struct conversion *c)
{
    int64_t number, beyond = c->type->length < 8 ? INT64_C(1) << (8 * c->type->length - 1) : INT64_MAX;
    if (!json_integer(&c->value, &number) || number < 0 || number >= beyond)
        return false;
    *c->out = value_integer(number);
    return true;
}

int convert_number(const struct conversion *c)
{
    if (c->type->family == KEY_INTEGER && take_plain_integer(c))
        return 0;
    int encoded = decode_encoded(c);
    if (encoded != 0)
        return encoded > 0 ? reread_numeric(c) : -1;
    if (c->value.kind == JSON_NUMBER)
        return conversion_parse(c, without_zero_fraction(c->text));
    if (c->value.kind != JSON_STRING)
        return conversion_mismatch(c);
    bool special =
        json_is(&c->value, "NaN") || json_is(&c->value, "Infinity") || json_is(&c->value, "-Infinity");
    bool in_digits = c->schema->wire == WIRE_UNKNOWN
                         ? c->reading->dialect != DIALECT_CONNECT || c->reading->decimals == DECIMALS_STRING
                         : c->schema->wire == WIRE_STRING;
    return in_digits || (special && c->type->family == KEY_FLOAT)
               ? conversion_parse(c, without_zero_fraction(c->text))
               : conversion_mismatch(c);
}
