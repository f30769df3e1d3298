/* The numeric type: its keys, stored form and typmod.
 *
 * A key is a class byte. Finite values other than zero go on with the power of ten of their first digit (as
 * an integer's key), their digits in pairs (each pair plus one, with no trailing zeros) and a zero byte, all
 * of which is inverted if they are negative.
 *
 * The stored form is a varint of the scale and form, and then the integer or the magnitude's bytes. */
#include "types/decimal.h"
#include "types/stored.h"

enum { CLASS_MINUS_INFINITY = 1, CLASS_NEGATIVE, CLASS_ZERO, CLASS_POSITIVE, CLASS_INFINITY, CLASS_NAN };
enum { MAX_PRECISION = 1000, MAX_DECLARED_SCALE = 1000, TYPMOD_SCALE_MASK = 0x7ff };

static void append_key_digits(struct slice digits, int scale, struct buffer *out)
{
    struct value exponent = value_integer((int64_t)digits.size - scale);
    integer_keys.append(&exponent, out);
    while (digits.data[digits.size - 1] == '0')
        digits.size--;
    for (size_t i = 0; i < digits.size; i += 2) {
        int pair = 10 * (digits.data[i] - '0') + (i + 1 < digits.size ? digits.data[i + 1] - '0' : 0);
        buffer_append_byte(out, (uint8_t)(pair + 1));
    }
    buffer_append_byte(out, 0);
}

static void append_key(const struct value *value, struct buffer *out)
{
    int sign = numeric_sign(value), class = CLASS_ZERO + (numeric_is_finite(value) ? sign : 2 * sign);
    buffer_append_byte(out, (uint8_t)(value->form == NUMERIC_NAN ? CLASS_NAN : class));
    if (class != CLASS_NEGATIVE && class != CLASS_POSITIVE)
        return;
    uint8_t space[64];
    struct buffer digits = buffer_over(space, sizeof space);
    numeric_append_digits(value, &digits);
    size_t start = out->size;
    if (digits.failed)
        out->failed = true;
    else
        append_key_digits(buffer_slice(&digits), value->scale, out);
    if (sign < 0)
        key_invert(out, start);
    buffer_free(&digits);
}

static const uint8_t *skip_key(const uint8_t *part, uint8_t flip)
{
    uint8_t class = *part++ ^ flip;
    if (class == CLASS_NEGATIVE)
        flip ^= 0xff;
    else if (class != CLASS_POSITIVE)
        return part;
    return key_skip_terminated(integer_keys.skip(part, flip), flip);
}

static void store(const struct value *value, struct buffer *out)
{
    buffer_append_varint(out, (uint64_t)value->scale << NUMERIC_FORM_BITS | value->form);
    if (value->size)
        bytes_store(value, out);
    else
        integer_store(value, out);
}

static const uint8_t *load(const uint8_t *stored, struct value *out)
{
    uint64_t header;
    stored = load_varint(stored, &header);
    uint8_t form = header & ((1 << NUMERIC_FORM_BITS) - 1);
    bool large = form == NUMERIC_LARGE_POSITIVE || form == NUMERIC_LARGE_NEGATIVE;
    stored = large ? bytes_load(stored, out) : integer_load(stored, out);
    out->scale = (int16_t)(header >> NUMERIC_FORM_BITS);
    out->form = form;
    return stored;
}

static int make_typmod(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                       struct error *err)
{
    (void)type;
    if (count > 2)
        return error_set(err, "22023", NULL, "invalid NUMERIC type modifier");
    int32_t precision = modifiers[0], scale = count == 2 ? modifiers[1] : 0;
    if (precision < 1 || precision > MAX_PRECISION)
        return error_set(err, "22023", NULL, "NUMERIC precision %d must be between 1 and %d", precision,
                         MAX_PRECISION);
    if (scale < -MAX_DECLARED_SCALE || scale > MAX_DECLARED_SCALE)
        return error_set(err, "22023", NULL, "NUMERIC scale %d must be between %d and %d", scale,
                         -MAX_DECLARED_SCALE, MAX_DECLARED_SCALE);
    *typmod = (precision << 16 | (scale & TYPMOD_SCALE_MASK)) + TYPMOD_BIAS;
    return 0;
}

static int typmod_precision(int32_t typmod)
{
    return (typmod - TYPMOD_BIAS) >> 16;
}

static int typmod_scale(int32_t typmod)
{
    int scale = (typmod - TYPMOD_BIAS) & TYPMOD_SCALE_MASK;
    return scale > MAX_DECLARED_SCALE ? scale - TYPMOD_SCALE_MASK - 1 : scale;
}

static void describe(const struct type *type, int32_t typmod, struct buffer *out)
{
    buffer_printf(out, "%s(%d,%d)", type->sql_name, typmod_precision(typmod), typmod_scale(typmod));
}

static int fit(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
               struct error *err)
{
    (void)explicit_cast;
    int scale = typmod_scale(typmod);
    if (numeric_round(value, scale, ROUND_NEAREST, arena, value, err) != 0)
        return -1;
    if (numeric_sign(value) != 0 && (!numeric_is_finite(value) || numeric_count_digits(value) - value->scale >
                                                                      typmod_precision(typmod) - scale))
        return error_set(err, "22003", NULL, "numeric field overflow");
    return 0;
}

static const struct key_methods keys = {numeric_compare, append_key, skip_key};
static const struct typmod_methods typmod_methods = {make_typmod, describe, fit};
static const struct type_methods methods = {
    numeric_from_text, numeric_to_text, numeric_from_binary, numeric_to_binary, store, load, &keys,
    &typmod_methods};

const struct type type_numeric = {1700, "numeric", "numeric", -1, KEY_NUMERIC, false, &methods};
