/* float4 and float8. A float4 is held as the double of the same value. */
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "types/ascii.h"
#include "types/digits.h"
#include "types/methods.h"
#include "types/shortest.h"

enum { FLOAT_TEXT_MAX_BYTES = 32 };

/* NaN equals itself and is above everything else. */
static int compare(const struct value *a, const struct value *b)
{
    if (isnan(a->real) || isnan(b->real))
        return (isnan(a->real) != 0) - (isnan(b->real) != 0);
    return (a->real > b->real) - (a->real < b->real);
}

static uint64_t bits_of(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static void append_key(const struct value *value, struct buffer *out)
{
    uint64_t sign = (uint64_t)1 << 63, bits = bits_of(value->real);
    if (isnan(value->real))
        bits = UINT64_MAX;
    else
        bits = value->real < 0 ? ~bits : bits | sign; /* -0 comes out as 0 does */
    buffer_append_byte(out, KEY_TAG);
    buffer_append_be64(out, bits);
}

static const uint8_t *skip_key(const uint8_t *part, uint8_t flip)
{
    (void)flip;
    return part + 1 + sizeof(double);
}

static int parse(const struct input *input, const char *text, struct value *out)
{
    bool single = input->type == &type_float4;
    char *end;
    errno = 0;
    double real = single ? strtof(text, &end) : strtod(text, &end);
    /* Subnormal numbers are reported as out of range too, but are valid. */
    if (errno == ERANGE && (real == 0 || isinf(real))) {
        struct slice shown = single ? input->bytes : slice_of(text, (size_t)(end - text));
        return error_set(input->err, "22003", NULL, "\"%.*s\" is out of range for type %s", QUOTED(shown),
                         input->type->sql_name);
    }
    if (end == text || *end)
        return input_invalid(input);
    *out = value_real(real);
    return 0;
}

static int from_text(const struct input *input, struct value *out)
{
    uint8_t space[64];
    struct buffer copy = buffer_over(space, sizeof space);
    struct slice text = ascii_trim(input->bytes);
    buffer_append(&copy, text.data, text.size);
    const char *terminated = buffer_string(&copy);
    int status = copy.failed ? error_no_memory(input->err) : parse(input, terminated, out);
    buffer_free(&copy);
    return status;
}

/* Writes `number` with its last `decimals` digits after a point. */
static uint8_t *put_with_point(uint8_t *to, uint64_t number, int decimals)
{
    uint8_t *end = digits_put(to, number, decimals + 1);
    if (decimals == 0)
        return end;
    memmove(end - decimals + 1, end - decimals, (size_t)decimals);
    end[-decimals] = '.';
    return end + 1;
}

static uint8_t *put_shortest(uint8_t *to, double magnitude, bool single)
{
    struct shortest decimal = shortest_decimal(magnitude, single);
    int count = digits_count(decimal.digits), leading = decimal.exponent + count - 1;
    if (leading >= -4 && leading < (single ? FLT_DIG : DBL_DIG)) {
        if (decimal.exponent >= 0)
            return digits_put(to, decimal.digits * powers_of_ten[decimal.exponent], 1);
        return put_with_point(to, decimal.digits, -decimal.exponent);
    }
    to = put_with_point(to, decimal.digits, count - 1);
    *to++ = 'e';
    *to++ = leading < 0 ? '-' : '+';
    return digits_put(to, magnitude_of(leading), 2);
}

static void print(double real, bool single, const struct format *format, struct buffer *out)
{
    if (isnan(real)) {
        buffer_append_string(out, "NaN");
    } else if (isinf(real)) {
        buffer_append_string(out, real < 0 ? "-Infinity" : "Infinity");
    } else if (real == 0) {
        buffer_append_string(out, signbit(real) ? "-0" : "0");
    } else if (format->extra_float_digits <= 0) {
        int precision = (single ? FLT_DIG : DBL_DIG) + format->extra_float_digits;
        buffer_printf(out, "%.*g", precision < 1 ? 1 : precision, real);
    } else {
        uint8_t text[FLOAT_TEXT_MAX_BYTES] = "-";
        buffer_append(out, text, (size_t)(put_shortest(text + (real < 0), fabs(real), single) - text));
    }
}

static void float4_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    print(value->real, true, format, out);
}

static void float8_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    print(value->real, false, format, out);
}

/* The stored form is the binary form. */
static void float4_store(const struct value *value, struct buffer *out)
{
    float real = (float)value->real;
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    buffer_append_be32(out, bits);
}

static void float8_store(const struct value *value, struct buffer *out)
{
    buffer_append_be64(out, bits_of(value->real));
}

static const uint8_t *float4_load(const uint8_t *stored, struct value *out)
{
    uint32_t bits = load_be32(stored);
    float real;
    memcpy(&real, &bits, sizeof real);
    *out = value_real(real);
    return stored + sizeof real;
}

static const uint8_t *float8_load(const uint8_t *stored, struct value *out)
{
    uint64_t bits = load_be64(stored);
    double real;
    memcpy(&real, &bits, sizeof real);
    *out = value_real(real);
    return stored + sizeof real;
}

static int from_binary(const struct input *input, struct value *out)
{
    input->type->methods->load(input->bytes.data, out);
    return 0;
}

static const struct key_methods keys = {compare, append_key, skip_key};
static const struct type_methods float4_methods = {from_text,    float4_to_text, from_binary, float4_store,
                                                   float4_store, float4_load,    &keys};
static const struct type_methods float8_methods = {from_text,    float8_to_text, from_binary, float8_store,
                                                   float8_store, float8_load,    &keys};

const struct type type_float4 = {700, "float4", "real", 4, KEY_FLOAT, false, &float4_methods};
const struct type type_float8 = {701, "float8", "double precision", 8, KEY_FLOAT, false, &float8_methods};
