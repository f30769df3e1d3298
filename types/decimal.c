#include "types/decimal.h"

#include <math.h>
#include <stdio.h>

#include "types/digits.h"

/* A byte holds more than two digits, so no numeric is longer. */
enum { MAX_UNSCALED_BYTES = (NUMERIC_MAX_WHOLE_DIGITS + NUMERIC_MAX_SCALE) / 2 };

int numeric_overflow(struct error *err)
{
    return error_set(err, "22003", NULL, "value overflows numeric format");
}

void decimal_open(struct decimal *decimal, const struct value *value)
{
    decimal->scale = value->scale;
    if (value->form == NUMERIC_SMALL) {
        mpz_init_set_si(decimal->unscaled, value->integer);
        return;
    }
    mpz_init(decimal->unscaled);
    mpz_import(decimal->unscaled, value->size, 1, 1, 1, 0, value->data);
    if (value->form == NUMERIC_LARGE_NEGATIVE)
        mpz_neg(decimal->unscaled, decimal->unscaled);
}

void decimal_close(struct decimal *decimal)
{
    mpz_clear(decimal->unscaled);
}

/* GMP's count can be one too high. */
static int count_digits(const mpz_t number)
{
    size_t count = mpz_sizeinbase(number, 10);
    mpz_t least;
    mpz_init(least);
    mpz_ui_pow_ui(least, 10, count - 1);
    count -= count > 1 && mpz_cmpabs(number, least) < 0;
    mpz_clear(least);
    return (int)count;
}

static bool overflows(const struct decimal *decimal)
{
    int64_t most_digits = (int64_t)NUMERIC_MAX_WHOLE_DIGITS + decimal->scale;
    if (decimal->scale > NUMERIC_MAX_SCALE)
        return true;
    return mpz_sgn(decimal->unscaled) != 0 && (int64_t)mpz_sizeinbase(decimal->unscaled, 10) > most_digits &&
           count_digits(decimal->unscaled) > most_digits;
}

static int pack(struct decimal *decimal, struct arena *arena, struct value *out, struct error *err)
{
    if (overflows(decimal))
        return numeric_overflow(err);
    if (decimal->scale < 0)
        decimal_rescale(decimal, 0, ROUND_NEAREST);
    if (mpz_fits_slong_p(decimal->unscaled)) {
        *out = numeric_small(mpz_get_si(decimal->unscaled), decimal->scale);
        return 0;
    }
    size_t size = (mpz_sizeinbase(decimal->unscaled, 2) + 7) / 8;
    uint8_t *magnitude = arena_alloc(arena, size);
    if (!magnitude)
        return error_no_memory(err);
    mpz_export(magnitude, NULL, 1, 1, 1, 0, decimal->unscaled);
    *out = value_bytes(magnitude, size);
    out->scale = (int16_t)decimal->scale;
    out->form = mpz_sgn(decimal->unscaled) < 0 ? NUMERIC_LARGE_NEGATIVE : NUMERIC_LARGE_POSITIVE;
    return 0;
}

int decimal_finish(struct decimal *decimal, struct arena *arena, struct value *out, struct error *err)
{
    int status = pack(decimal, arena, out, err);
    decimal_close(decimal);
    return status;
}

static void shift_left(mpz_t number, int64_t digits)
{
    if (digits == 0 || mpz_sgn(number) == 0)
        return;
    mpz_t power;
    mpz_init(power);
    mpz_ui_pow_ui(power, 10, (unsigned long)digits);
    mpz_mul(number, number, power);
    mpz_clear(power);
}

static void divide(mpz_t number, const mpz_t divisor, enum rounding rounding)
{
    int sign = mpz_sgn(number) * mpz_sgn(divisor);
    mpz_t rest;
    mpz_init(rest);
    mpz_tdiv_qr(number, rest, number, divisor);
    mpz_mul_2exp(rest, rest, 1);
    bool away = rounding == ROUND_NEAREST
                    ? mpz_cmpabs(rest, divisor) >= 0
                    : mpz_sgn(rest) != 0 && rounding == (sign < 0 ? ROUND_DOWN : ROUND_UP);
    if (sign < 0)
        mpz_sub_ui(number, number, away);
    else
        mpz_add_ui(number, number, away);
    mpz_clear(rest);
}

void decimal_rescale(struct decimal *decimal, int scale, enum rounding rounding)
{
    if (scale >= decimal->scale) {
        shift_left(decimal->unscaled, (int64_t)scale - decimal->scale);
    } else {
        mpz_t power;
        mpz_init(power);
        mpz_ui_pow_ui(power, 10, (unsigned long)(decimal->scale - scale));
        divide(decimal->unscaled, power, rounding);
        mpz_clear(power);
    }
    decimal->scale = scale;
}

void decimal_align(struct decimal *a, struct decimal *b)
{
    if (a->scale < b->scale)
        decimal_rescale(a, b->scale, ROUND_NEAREST);
    else
        decimal_rescale(b, a->scale, ROUND_NEAREST);
}

void decimal_divide(struct decimal *dividend, struct decimal *divisor, int scale, enum rounding rounding)
{
    int shift = scale + divisor->scale - dividend->scale;
    if (shift >= 0)
        shift_left(dividend->unscaled, shift);
    else
        shift_left(divisor->unscaled, -shift);
    divide(dividend->unscaled, divisor->unscaled, rounding);
    dividend->scale = scale;
}

void numeric_append_digits(const struct value *value, struct buffer *out)
{
    if (value->form == NUMERIC_SMALL) {
        uint8_t *to = buffer_reserve(out, DIGITS_MAX);
        if (to)
            out->size = (size_t)(digits_put(to, magnitude_of(value->integer), 1) - out->data);
        return;
    }
    struct decimal decimal;
    decimal_open(&decimal, value);
    mpz_abs(decimal.unscaled, decimal.unscaled);
    char *to = (char *)buffer_reserve(out, mpz_sizeinbase(decimal.unscaled, 10) + 2);
    if (to)
        out->size += strlen(mpz_get_str(to, 10, decimal.unscaled));
    decimal_close(&decimal);
}

int numeric_count_digits(const struct value *value)
{
    if (value->form == NUMERIC_SMALL)
        return digits_count(magnitude_of(value->integer));
    struct decimal decimal;
    decimal_open(&decimal, value);
    int count = count_digits(decimal.unscaled);
    decimal_close(&decimal);
    return count;
}

int numeric_from_unscaled(struct slice big_endian_twos_complement, int32_t scale, struct arena *arena,
                          struct value *out, struct error *err)
{
    struct slice bytes = big_endian_twos_complement;
    if (bytes.size == 0)
        return error_set(err, "22P03", NULL, "decimal value has no bytes");
    if (bytes.size > MAX_UNSCALED_BYTES)
        return numeric_overflow(err);
    bool negative = bytes.data[0] & 0x80;
    if (bytes.size <= sizeof(int64_t) && scale >= 0 && scale <= NUMERIC_MAX_SCALE) {
        uint64_t bits = negative ? UINT64_MAX : 0;
        for (size_t i = 0; i < bytes.size; i++)
            bits = bits << 8 | bytes.data[i];
        *out = numeric_small((int64_t)bits, scale);
        return 0;
    }
    struct decimal decimal = {.scale = scale};
    mpz_init(decimal.unscaled);
    mpz_import(decimal.unscaled, bytes.size, 1, 1, 1, 0, bytes.data);
    if (negative) /* Rounding the quotient up leaves the number less 2^bits. */
        mpz_cdiv_r_2exp(decimal.unscaled, decimal.unscaled, 8 * bytes.size);
    return decimal_finish(&decimal, arena, out, err);
}

int numeric_from_int128(__int128 unscaled, int scale, struct arena *arena, struct value *out,
                        struct error *err)
{
    if (unscaled == (int64_t)unscaled && scale >= 0 && scale <= NUMERIC_MAX_SCALE) {
        *out = numeric_small((int64_t)unscaled, scale);
        return 0;
    }
    uint8_t bytes[sizeof unscaled];
    store_be64(bytes, (uint64_t)((unsigned __int128)unscaled >> 64));
    store_be64(bytes + 8, (uint64_t)unscaled);
    return numeric_from_unscaled(slice_of(bytes, sizeof bytes), scale, arena, out, err);
}

int numeric_from_real(double real, int digits, struct arena *arena, struct value *out, struct error *err)
{
    char text[32] = "NaN";
    if (!isnan(real))
        snprintf(text, sizeof text, "%.*g", digits, real);
    return value_from_text(&type_numeric, NO_TYPMOD, slice_of_string(text), &format_default, arena, out, err);
}
