/* Each operation deals with NaN and the infinities, then tries 128-bit integers, and then asks GMP. */
#include <assert.h>
#include <sys/param.h>

#include "types/decimal.h"
#include "types/digits.h"

enum {
    MAX_NATIVE_SHIFT = 18, /* an int64 times 10^18 leaves room in 128 bits for a sum */
    MIN_QUOTIENT_DIGITS = 16,
    MAX_QUOTIENT_SCALE = 1000,
    MAX_FACTORIAL = 32177, /* the last that has few enough digits */
};

static bool both_small(const struct value *a, const struct value *b)
{
    return (a->form | b->form) == NUMERIC_SMALL;
}

/* The unscaled integers at the higher of the two scales, if that can be done natively. */
static inline bool align_small(const struct value *a, const struct value *b, __int128 *x, __int128 *y)
{
    int scale = MAX(a->scale, b->scale);
    if (!both_small(a, b) || scale - MIN(a->scale, b->scale) > MAX_NATIVE_SHIFT)
        return false;
    *x = (__int128)a->integer * (int64_t)powers_of_ten[scale - a->scale];
    *y = (__int128)b->integer * (int64_t)powers_of_ten[scale - b->scale];
    return true;
}

static int with_aligned(void (*operation)(mpz_ptr, mpz_srcptr, mpz_srcptr), const struct value *a,
                        const struct value *b, struct arena *arena, struct value *out, struct error *err)
{
    struct decimal x, y;
    decimal_open(&x, a);
    decimal_open(&y, b);
    decimal_align(&x, &y);
    operation(x.unscaled, x.unscaled, y.unscaled);
    decimal_close(&y);
    return decimal_finish(&x, arena, out, err);
}

static int give(struct value *out, struct value result)
{
    *out = result;
    return 0;
}

/* The infinity of that sign, or NaN for 0. */
static struct value infinity_of(int sign)
{
    if (sign == 0)
        return numeric_special(NUMERIC_NAN);
    return numeric_special(sign < 0 ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY);
}

static bool either_nan(const struct value *a, const struct value *b)
{
    return a->form == NUMERIC_NAN || b->form == NUMERIC_NAN;
}

static bool both_finite(const struct value *a, const struct value *b)
{
    return numeric_is_finite(a) && numeric_is_finite(b);
}

/* 0 for a finite value. */
static int infinite_sign(const struct value *value)
{
    return numeric_is_finite(value) ? 0 : numeric_sign(value);
}

int numeric_sign(const struct value *value)
{
    if (value->form == NUMERIC_SMALL || value->form == NUMERIC_NAN)
        return (value->integer > 0) - (value->integer < 0);
    return value->form == NUMERIC_LARGE_NEGATIVE || value->form == NUMERIC_MINUS_INFINITY ? -1 : 1;
}

int numeric_compare(const struct value *a, const struct value *b)
{
    __int128 small_a, small_b;
    if (align_small(a, b, &small_a, &small_b))
        return (small_a > small_b) - (small_a < small_b);
    if (either_nan(a, b))
        return (a->form == NUMERIC_NAN) - (b->form == NUMERIC_NAN);
    if (!both_finite(a, b))
        return infinite_sign(a) - infinite_sign(b);
    struct decimal x, y;
    decimal_open(&x, a);
    decimal_open(&y, b);
    decimal_align(&x, &y);
    int order = mpz_cmp(x.unscaled, y.unscaled);
    decimal_close(&x);
    decimal_close(&y);
    return order;
}

static inline int add_signed(const struct value *a, int sign, const struct value *b, struct arena *arena,
                             struct value *out, struct error *err)
{
    __int128 x, y;
    if (align_small(a, b, &x, &y))
        return numeric_from_int128(x + sign * y, MAX(a->scale, b->scale), arena, out, err);
    if (!both_finite(a, b))
        return give(out, infinity_of(either_nan(a, b) ? 0 : infinite_sign(a) + sign * infinite_sign(b)));
    return with_aligned(sign > 0 ? mpz_add : mpz_sub, a, b, arena, out, err);
}

int numeric_add(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                struct error *err)
{
    return add_signed(a, 1, b, arena, out, err);
}

int numeric_subtract(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                     struct error *err)
{
    return add_signed(a, -1, b, arena, out, err);
}

int numeric_negate(const struct value *value, struct arena *arena, struct value *out, struct error *err)
{
    struct value zero = numeric_small(0, value->scale);
    return numeric_subtract(&zero, value, arena, out, err);
}

int numeric_multiply(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                     struct error *err)
{
    int scale = a->scale + b->scale;
    if (both_small(a, b) && scale <= NUMERIC_MAX_SCALE)
        return numeric_from_int128((__int128)a->integer * b->integer, scale, arena, out, err);
    if (!both_finite(a, b))
        return give(out, infinity_of(numeric_sign(a) * numeric_sign(b)));
    struct decimal x, y;
    decimal_open(&x, a);
    decimal_open(&y, b);
    mpz_mul(x.unscaled, x.unscaled, y.unscaled);
    decimal_close(&y);
    x.scale = scale;
    decimal_rescale(&x, MIN(scale, NUMERIC_MAX_SCALE), ROUND_NEAREST);
    return decimal_finish(&x, arena, out, err);
}

/* `divisor` is above zero. */
static __int128 divide_native(__int128 dividend, __int128 divisor, enum rounding rounding)
{
    int sign = dividend < 0 ? -1 : 1;
    __int128 quotient = dividend / divisor, rest = sign * (dividend - quotient * divisor);
    bool away = rounding == ROUND_NEAREST ? 2 * rest >= divisor
                                          : rest != 0 && rounding == (sign < 0 ? ROUND_DOWN : ROUND_UP);
    return away ? quotient + sign : quotient;
}

/* PostgreSQL holds digits in groups of four, and the scale of its quotients shows it. */
struct leading_group {
    int weight; /* the power of 10,000 */
    uint64_t digits;
};

static struct leading_group leading_group(const struct value *value)
{
    if (numeric_sign(value) == 0)
        return (struct leading_group){0, 0};
    int exponent = numeric_count_digits(value) - 1 - value->scale;
    int weight = (exponent - (exponent < 0 ? 3 : 0)) / 4, dropped = 4 * weight + value->scale;
    if (value->form == NUMERIC_SMALL) {
        uint64_t magnitude = magnitude_of(value->integer);
        return (struct leading_group){weight, dropped < 0 ? magnitude * powers_of_ten[-dropped]
                                                          : magnitude / powers_of_ten[dropped]};
    }
    struct decimal decimal;
    decimal_open(&decimal, value);
    decimal_rescale(&decimal, -4 * weight, ROUND_TOWARD_ZERO);
    struct leading_group group = {weight, mpz_get_ui(decimal.unscaled)};
    decimal_close(&decimal);
    return group;
}

static int quotient_scale(const struct value *a, const struct value *b)
{
    struct leading_group x = leading_group(a), y = leading_group(b);
    int scale = MIN_QUOTIENT_DIGITS - 4 * (x.weight - y.weight - (x.digits <= y.digits));
    return MIN(MAX(scale, MAX(a->scale, b->scale)), MAX_QUOTIENT_SCALE);
}

static int division_by_zero(struct error *err)
{
    return error_set(err, "22012", NULL, "division by zero");
}

static bool shift_native(int64_t number, int digits, __int128 *shifted)
{
    if (digits < 0 || digits + digits_count(magnitude_of(number)) > 2 * MAX_NATIVE_SHIFT)
        return false;
    *shifted = (__int128)number * powers_of_ten[digits / 2] * powers_of_ten[digits - digits / 2];
    return true;
}

static int divide(const struct value *a, const struct value *b, bool whole, struct arena *arena,
                  struct value *out, struct error *err)
{
    if (either_nan(a, b))
        return give(out, numeric_special(NUMERIC_NAN));
    if (numeric_sign(b) == 0)
        return division_by_zero(err);
    if (!numeric_is_finite(b))
        return give(out, numeric_is_finite(a) ? value_integer(0) : numeric_special(NUMERIC_NAN));
    if (!numeric_is_finite(a))
        return give(out, infinity_of(numeric_sign(a) * numeric_sign(b)));

    int scale = whole ? 0 : quotient_scale(a, b);
    enum rounding rounding = whole ? ROUND_TOWARD_ZERO : ROUND_NEAREST;
    __int128 shifted;
    if (both_small(a, b) && shift_native(a->integer, scale + b->scale - a->scale, &shifted)) {
        __int128 quotient = divide_native(shifted * numeric_sign(b), magnitude_of(b->integer), rounding);
        return numeric_from_int128(quotient, scale, arena, out, err);
    }
    struct decimal x, y;
    decimal_open(&x, a);
    decimal_open(&y, b);
    decimal_divide(&x, &y, scale, rounding);
    decimal_close(&y);
    return decimal_finish(&x, arena, out, err);
}

int numeric_divide(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                   struct error *err)
{
    return divide(a, b, false, arena, out, err);
}

int numeric_divide_whole(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                         struct error *err)
{
    return divide(a, b, true, arena, out, err);
}

int numeric_modulo(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                   struct error *err)
{
    if (!either_nan(a, b) && numeric_sign(b) == 0)
        return division_by_zero(err);
    if (either_nan(a, b) || !numeric_is_finite(a))
        return give(out, numeric_special(NUMERIC_NAN));
    if (!numeric_is_finite(b))
        return give(out, *a);
    __int128 x, y;
    if (align_small(a, b, &x, &y))
        return numeric_from_int128(x % y, MAX(a->scale, b->scale), arena, out, err);
    return with_aligned(mpz_tdiv_r, a, b, arena, out, err);
}

int numeric_round(const struct value *value, int32_t scale, enum rounding rounding, struct arena *arena,
                  struct value *out, struct error *err)
{
    if (!numeric_is_finite(value) || value->scale == scale)
        return give(out, *value);
    scale = MAX(-NUMERIC_MAX_WHOLE_DIGITS - 1, MIN(scale, NUMERIC_MAX_SCALE));
    int dropped = value->scale - scale;
    if (value->form == NUMERIC_SMALL && MAX(dropped, -dropped) <= MAX_NATIVE_SHIFT) {
        __int128 unscaled = dropped < 0 ? (__int128)value->integer * powers_of_ten[-dropped]
                                        : divide_native(value->integer, powers_of_ten[dropped], rounding);
        return numeric_from_int128(unscaled, scale, arena, out, err);
    }
    struct decimal decimal;
    decimal_open(&decimal, value);
    decimal_rescale(&decimal, scale, rounding);
    return decimal_finish(&decimal, arena, out, err);
}

int numeric_square_root(const struct value *value, int scale, struct arena *arena, struct value *out,
                        struct error *err)
{
    assert(numeric_is_finite(value) && numeric_sign(value) >= 0);
    /* The root cut off after one more decimal rounds as the exact root does. */
    struct decimal decimal;
    decimal_open(&decimal, value);
    decimal_rescale(&decimal, 2 * (scale + 1), ROUND_TOWARD_ZERO);
    mpz_sqrt(decimal.unscaled, decimal.unscaled);
    decimal.scale = scale + 1;
    decimal_rescale(&decimal, scale, ROUND_NEAREST);
    return decimal_finish(&decimal, arena, out, err);
}

int numeric_root_scale(const struct value *value)
{
    int scale = MIN_QUOTIENT_DIGITS - (2 * leading_group(value).weight + 1);
    return MIN(MAX(scale, value->scale), MAX_QUOTIENT_SCALE);
}

int numeric_gcd(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                struct error *err)
{
    return both_finite(a, b) ? with_aligned(mpz_gcd, a, b, arena, out, err)
                             : give(out, numeric_special(NUMERIC_NAN));
}

int numeric_lcm(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                struct error *err)
{
    return both_finite(a, b) ? with_aligned(mpz_lcm, a, b, arena, out, err)
                             : give(out, numeric_special(NUMERIC_NAN));
}

int numeric_factorial(int64_t number, struct arena *arena, struct value *out, struct error *err)
{
    if (number < 0)
        return error_set(err, "22003", NULL, "factorial of a negative number is undefined");
    if (number > MAX_FACTORIAL)
        return numeric_overflow(err);
    struct decimal product = {.scale = 0};
    mpz_init(product.unscaled);
    mpz_fac_ui(product.unscaled, (unsigned long)number);
    return decimal_finish(&product, arena, out, err);
}

int numeric_least_scale(const struct value *value)
{
    if (numeric_sign(value) == 0)
        return 0;
    struct decimal decimal;
    mpz_t ten;
    decimal_open(&decimal, value);
    mpz_init_set_ui(ten, 10);
    int zeros = (int)mpz_remove(decimal.unscaled, decimal.unscaled, ten);
    mpz_clear(ten);
    decimal_close(&decimal);
    return MAX(value->scale - zeros, 0);
}
