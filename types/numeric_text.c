/* numeric's text form, and its binary form: four 16-bit fields (count, weight, sign, scale), and then `count`
 * groups of four decimal digits, the first worth 10,000^weight. */
#include <limits.h>
#include <sys/param.h>

#include "base/reader.h"
#include "types/ascii.h"
#include "types/decimal.h"
#include "types/quick_text.h"

enum { MAX_SMALL_DIGITS = 18, MAX_EXPONENT = INT_MAX / 2 - 1, GROUP_DIGITS = 4, GROUP_BASE = 10000 };

enum {
    SIGN_POSITIVE = 0x0000,
    SIGN_NEGATIVE = 0x4000,
    SIGN_NAN = 0xc000,
    SIGN_INFINITY = 0xd000,
    SIGN_MINUS_INFINITY = 0xf000,
    INFINITY_WIRE_SCALE = 32, /* what PostgreSQL happens to send */
};

/* A number as it was written. */
struct literal {
    bool negative;
    struct slice mantissa; /* with its point, if any */
    size_t significant;    /* digits from the first that is not zero */
    uint64_t unscaled;     /* valid up to MAX_SMALL_DIGITS of them */
    int64_t scale;
};

static const uint8_t *scan_sign(const uint8_t *at, const uint8_t *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at + (*negative || (at < end && *at == '+'));
}

/* The scanners return the address after what they read, or NULL if it has no digit. */
static const uint8_t *scan_mantissa(const uint8_t *start, const uint8_t *end, struct literal *literal)
{
    const uint8_t *at = start;
    bool after_point = false;
    for (; at < end && (ascii_is_digit(*at) || (*at == '.' && !after_point)); at++) {
        if (*at == '.') {
            after_point = true;
            continue;
        }
        literal->unscaled = literal->unscaled * 10 + (uint64_t)(*at - '0');
        literal->significant += literal->significant || *at != '0';
        literal->scale += after_point;
    }
    literal->mantissa = slice_of(start, (size_t)(at - start));
    return at - start > after_point ? at : NULL;
}

static const uint8_t *scan_exponent(const uint8_t *at, const uint8_t *end, int64_t *exponent)
{
    while (at < end && ascii_is_space(*at))
        at++;
    bool negative;
    const uint8_t *first = scan_sign(at, end, &negative);
    for (at = first; at < end && ascii_is_digit(*at); at++)
        *exponent = MIN(*exponent * 10 + (*at - '0'), INT_MAX);
    *exponent *= negative ? -1 : 1;
    return at > first ? at : NULL;
}

static int from_long_literal(const struct literal *literal, const struct input *input, struct value *out)
{
    if (literal->scale > NUMERIC_MAX_SCALE ||
        (literal->significant && (int64_t)literal->significant - literal->scale > NUMERIC_MAX_WHOLE_DIGITS))
        return numeric_overflow(input->err);
    char *digits = arena_alloc(input->arena, literal->significant + 2);
    if (!digits)
        return error_no_memory(input->err);
    digits[0] = '0';
    digits[literal->significant + 1] = '\0';
    const uint8_t *from = literal->mantissa.data + literal->mantissa.size;
    for (size_t left = literal->significant; left;)
        if (*--from != '.')
            digits[left--] = (char)*from;

    struct decimal decimal = {.scale = (int)literal->scale};
    mpz_init_set_str(decimal.unscaled, digits, 10);
    if (literal->negative)
        mpz_neg(decimal.unscaled, decimal.unscaled);
    return decimal_finish(&decimal, input->arena, out, input->err);
}

static int from_word(const struct input *input, struct slice text, struct value *out)
{
    bool negative;
    const uint8_t *end = text.data + text.size, *word = scan_sign(text.data, end, &negative);
    struct slice unsigned_text = slice_of(word, (size_t)(end - word));
    if (ascii_is_word(text, "nan"))
        *out = numeric_special(NUMERIC_NAN);
    else if (ascii_is_word(unsigned_text, "infinity") || ascii_is_word(unsigned_text, "inf"))
        *out = numeric_special(negative ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY);
    else
        return input_invalid(input);
    return 0;
}

int numeric_from_text(const struct input *input, struct value *out)
{
    struct slice text = ascii_trim(input->bytes);
    struct literal literal = {0};
    const uint8_t *end = text.data + text.size;
    const uint8_t *at = scan_mantissa(scan_sign(text.data, end, &literal.negative), end, &literal);
    if (!at)
        return from_word(input, text, out);
    int64_t exponent = 0;
    if (at < end && ascii_lower(*at) == 'e')
        at = scan_exponent(at + 1, end, &exponent);
    if (magnitude_of(exponent) > MAX_EXPONENT)
        return numeric_overflow(input->err);
    if (at != end)
        return input_invalid(input);
    literal.scale -= exponent;
    if (literal.significant > MAX_SMALL_DIGITS || literal.scale < 0 || literal.scale > NUMERIC_MAX_SCALE)
        return from_long_literal(&literal, input, out);
    *out = numeric_small((int64_t)literal.unscaled * (literal.negative ? -1 : 1), (int)literal.scale);
    return 0;
}

void numeric_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    uint8_t *to = numeric_is_short(value) ? buffer_reserve(out, QUICK_TEXT_BYTES) : NULL;
    if (to) {
        out->size += (size_t)(quick_numeric(value, to) - to);
        return;
    }
    if (numeric_sign(value) < 0)
        buffer_append_byte(out, '-');
    if (!numeric_is_finite(value)) {
        buffer_append_string(out, value->form == NUMERIC_NAN ? "NaN" : "Infinity");
        return;
    }
    size_t start = out->size, scale = (size_t)value->scale;
    numeric_append_digits(value, out);
    size_t count = out->size - start, decimals = MIN(count, scale);
    size_t added = count > scale ? 1 : scale - count + 2; /* the point, and zeros around it */
    if (scale == 0 || !buffer_reserve(out, added))
        return;
    uint8_t *fraction = out->data + out->size - decimals;
    memmove(fraction + added, fraction, decimals);
    for (size_t i = 0; i < added; i++)
        fraction[i] = '0';
    out->size += added;
    out->data[out->size - scale - 1] = '.';
}

static int invalid_binary(const struct input *input, const char *field)
{
    return error_set(input->err, "22P03", NULL, "invalid %s in external \"numeric\" value", field);
}

/* Digits beyond the scale are cut off. */
static int from_groups(const struct input *input, struct slice groups, int weight, bool negative, int scale,
                       struct value *out)
{
    size_t count = groups.size / 2;
    uint8_t *digits = arena_alloc(input->arena, GROUP_DIGITS * count + sizeof "-0"), *to = digits;
    if (!digits)
        return error_no_memory(input->err);
    if (negative)
        *to++ = '-';
    *to++ = '0';
    for (size_t i = 0; i < count; i++) {
        uint16_t group = load_be16(groups.data + 2 * i);
        if (group >= GROUP_BASE)
            return invalid_binary(input, "digit");
        to = digits_put(to, group, GROUP_DIGITS);
    }
    *to = '\0';
    struct decimal decimal = {.scale = GROUP_DIGITS * ((int)count - 1 - weight)};
    mpz_init_set_str(decimal.unscaled, (const char *)digits, 10);
    decimal_rescale(&decimal, scale, ROUND_TOWARD_ZERO);
    return decimal_finish(&decimal, input->arena, out, input->err);
}

int numeric_from_binary(const struct input *input, struct value *out)
{
    struct reader reader = reader_of(input->bytes);
    size_t count = reader_be16(&reader);
    int weight = (int16_t)reader_be16(&reader), sign = reader_be16(&reader), scale = reader_be16(&reader);
    struct slice groups = reader_bytes(&reader, 2 * count);
    if (!reader_finished(&reader))
        return reader.failed ? input_truncated(input) : input_overlong(input);
    if (scale > NUMERIC_MAX_SCALE)
        return invalid_binary(input, "scale");
    if (sign == SIGN_POSITIVE || sign == SIGN_NEGATIVE)
        return from_groups(input, groups, weight, sign == SIGN_NEGATIVE, scale, out);
    if (sign == SIGN_NAN)
        *out = numeric_special(NUMERIC_NAN);
    else if (sign == SIGN_INFINITY || sign == SIGN_MINUS_INFINITY)
        *out = numeric_special(sign == SIGN_INFINITY ? NUMERIC_INFINITY : NUMERIC_MINUS_INFINITY);
    else
        return invalid_binary(input, "sign");
    return 0;
}

static void append_header(struct buffer *out, int count, int weight, int sign, int scale)
{
    buffer_append_be16(out, (uint16_t)count);
    buffer_append_be16(out, (uint16_t)weight);
    buffer_append_be16(out, (uint16_t)sign);
    buffer_append_be16(out, (uint16_t)scale);
}

static void append_groups(const struct value *value, struct slice digits, struct buffer *out)
{
    int count = (int)digits.size, exponent = count - 1 - value->scale;
    int weight = (exponent - (exponent < 0 ? GROUP_DIGITS - 1 : 0)) / GROUP_DIGITS;
    int leading_zeros = GROUP_DIGITS - 1 - (exponent - GROUP_DIGITS * weight);
    while (digits.data[count - 1] == '0')
        count--;
    append_header(out, (leading_zeros + count + GROUP_DIGITS - 1) / GROUP_DIGITS, weight,
                  numeric_sign(value) < 0 ? SIGN_NEGATIVE : SIGN_POSITIVE, value->scale);
    for (int first = -leading_zeros; first < count; first += GROUP_DIGITS) {
        int group = 0;
        for (int i = first; i < first + GROUP_DIGITS; i++)
            group = group * 10 + (i >= 0 && i < count ? digits.data[i] - '0' : 0);
        buffer_append_be16(out, (uint16_t)group);
    }
}

void numeric_to_binary(const struct value *value, struct buffer *out)
{
    int sign = numeric_sign(value);
    if (sign == 0) {
        append_header(out, 0, 0, value->form == NUMERIC_NAN ? SIGN_NAN : SIGN_POSITIVE, value->scale);
        return;
    }
    if (!numeric_is_finite(value)) {
        append_header(out, 0, 0, sign < 0 ? SIGN_MINUS_INFINITY : SIGN_INFINITY, INFINITY_WIRE_SCALE);
        return;
    }
    uint8_t space[64];
    struct buffer digits = buffer_over(space, sizeof space);
    numeric_append_digits(value, &digits);
    if (digits.failed)
        out->failed = true;
    else
        append_groups(value, buffer_slice(&digits), out);
    buffer_free(&digits);
}
