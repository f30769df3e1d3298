/* Powers and logarithms. MPFR finds each with digits to spare, and the result is rounded to the scale that
 * PostgreSQL would choose. That scale comes from a rough estimate, which has to be as rough here. */
#include <math.h>
#include <mpfr.h>
#include <sys/param.h>

#include "types/decimal.h"

enum {
    SIGNIFICANT_DIGITS = 16,
    MAX_RESULT_SCALE = 1000,
    SPARE_DIGITS = 40,
    MAX_EXPONENT = 6000, /* of e */
    MAX_EXACT_DIGITS = 300000,
};

enum operation { EXP, LN, LOG, POWER };

static const double LOG10_E = 0.434294481903252;
static const struct value one = {.integer = 1}, minus_one = {.integer = -1};

static int give(struct value *out, struct value result)
{
    *out = result;
    return 0;
}

static void load(mpfr_t number, const struct value *value, mpfr_prec_t bits)
{
    struct decimal decimal;
    decimal_open(&decimal, value);
    mpfr_init2(number, bits);
    mpfr_set_z(number, decimal.unscaled, MPFR_RNDN);
    mpz_ui_pow_ui(decimal.unscaled, 10, (unsigned long)decimal.scale);
    mpfr_div_z(number, number, decimal.unscaled, MPFR_RNDN);
    decimal_close(&decimal);
}

static double as_double(const struct value *value)
{
    mpfr_t number;
    load(number, value, 128);
    double real = mpfr_get_d(number, MPFR_RNDN);
    mpfr_clear(number);
    return real;
}

/* The result has at most about `whole_digits` before its point. */
static int compute(enum operation operation, const struct value *a, const struct value *b, int whole_digits,
                   int scale, struct arena *arena, struct value *out, struct error *err)
{
    mpfr_prec_t bits =
        4 * (mpfr_prec_t)(MAX(whole_digits, 0) + scale + 2 * a->scale + b->scale + SPARE_DIGITS);
    mpfr_t x, y;
    load(x, a, bits);
    load(y, b, bits);
    if (operation == EXP)
        mpfr_exp(x, x, MPFR_RNDN);
    else if (operation == POWER)
        mpfr_pow(x, x, y, MPFR_RNDN);
    else
        mpfr_log(x, x, MPFR_RNDN);
    if (operation == LOG) {
        mpfr_log(y, y, MPFR_RNDN);
        mpfr_div(x, y, x, MPFR_RNDN);
    }
    /* Rounding twice lets an exact half be seen as one. */
    struct decimal result = {.scale = scale + SPARE_DIGITS / 2};
    mpz_init(result.unscaled);
    mpz_ui_pow_ui(result.unscaled, 10, (unsigned long)result.scale);
    mpfr_mul_z(x, x, result.unscaled, MPFR_RNDN);
    mpfr_get_z(result.unscaled, x, MPFR_RNDN);
    mpfr_clear(x);
    mpfr_clear(y);
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
    decimal_rescale(&result, scale, ROUND_NEAREST);
    return decimal_finish(&result, arena, out, err);
}

static int result_scale(int weight, const struct value *a, const struct value *b)
{
    return MIN(MAX(SIGNIFICANT_DIGITS - weight, MAX(a->scale, b->scale)), MAX_RESULT_SCALE);
}

int numeric_leading_power(const struct value *value)
{
    return numeric_count_digits(value) - 1 - value->scale;
}

/* About the power of ten of ln(value), for a value above zero. */
static int logarithm_weight(const struct value *value, struct arena *arena, int *weight, struct error *err)
{
    struct value low = numeric_small(9, 1), high = numeric_small(11, 1), part;
    if (numeric_compare(value, &low) >= 0 && numeric_compare(value, &high) <= 0) {
        if (numeric_subtract(value, &one, arena, &part, err) != 0)
            return -1;
        *weight = numeric_sign(&part) ? numeric_leading_power(&part) : 0;
        return 0;
    }
    int dropped = (numeric_leading_power(value) & ~3) - 4; /* all but two groups of four digits */
    struct decimal decimal;
    decimal_open(&decimal, value);
    decimal_rescale(&decimal, -dropped, ROUND_TOWARD_ZERO);
    *weight = (int)log10(fabs(log(mpz_get_d(decimal.unscaled)) + dropped * M_LN10));
    decimal_close(&decimal);
    return 0;
}

int numeric_exp(const struct value *value, struct arena *arena, struct value *out, struct error *err)
{
    if (!numeric_is_finite(value))
        return give(out, value->form == NUMERIC_MINUS_INFINITY ? value_integer(0) : *value);
    double exponent = as_double(value);
    if (exponent >= MAX_EXPONENT)
        return numeric_overflow(err);
    if (exponent <= -MAX_EXPONENT)
        return give(out, numeric_small(0, MAX_RESULT_SCALE));
    int weight = (int)(exponent * LOG10_E);
    return compute(EXP, value, &one, weight, result_scale(weight, value, &one), arena, out, err);
}

static int no_logarithm(bool negative, struct error *err)
{
    return error_set(err, "2201E", NULL, "cannot take logarithm of %s",
                     negative ? "a negative number" : "zero");
}

int numeric_ln(const struct value *value, struct arena *arena, struct value *out, struct error *err)
{
    if (value->form == NUMERIC_NAN || value->form == NUMERIC_INFINITY)
        return give(out, *value);
    if (numeric_sign(value) <= 0)
        return no_logarithm(numeric_sign(value) < 0, err);
    int weight;
    if (logarithm_weight(value, arena, &weight, err) != 0)
        return -1;
    return compute(LN, value, &one, weight, result_scale(weight, value, &one), arena, out, err);
}

int numeric_log(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                struct error *err)
{
    if (a->form == NUMERIC_NAN || b->form == NUMERIC_NAN)
        return give(out, numeric_special(NUMERIC_NAN));
    bool finite = numeric_is_finite(a) && numeric_is_finite(b);
    if (numeric_sign(a) <= 0 || numeric_sign(b) <= 0)
        return no_logarithm(numeric_sign(a) < 0 || (numeric_sign(b) < 0 && (numeric_sign(a) || !finite)),
                            err);
    if (!finite)
        return give(out, numeric_is_finite(a)   ? *b
                         : numeric_is_finite(b) ? value_integer(0)
                                                : numeric_special(NUMERIC_NAN));
    if (numeric_compare(a, &one) == 0)
        return error_set(err, "22012", NULL, "division by zero");
    int base_weight, weight;
    if (logarithm_weight(a, arena, &base_weight, err) != 0 || logarithm_weight(b, arena, &weight, err) != 0)
        return -1;
    weight -= base_weight;
    return compute(LOG, a, b, weight, result_scale(weight, a, b), arena, out, err);
}

struct exponent {
    bool whole, odd, small; /* small: it is whole and fits 32 bits */
    int32_t integer;
};

static struct exponent classify(const struct value *value)
{
    if (!numeric_is_finite(value))
        return (struct exponent){.whole = true};
    struct decimal down, up;
    decimal_open(&down, value);
    decimal_open(&up, value);
    decimal_rescale(&down, 0, ROUND_DOWN);
    decimal_rescale(&up, 0, ROUND_UP);
    bool whole = mpz_cmp(down.unscaled, up.unscaled) == 0, small = whole && mpz_fits_sint_p(up.unscaled);
    struct exponent exponent = {whole, whole && mpz_odd_p(up.unscaled), small,
                                small ? (int32_t)mpz_get_si(up.unscaled) : 0};
    decimal_close(&down);
    decimal_close(&up);
    return exponent;
}

static struct value infinite_power(const struct value *a, const struct value *b, struct exponent exponent)
{
    if (numeric_compare(a, &one) == 0 || numeric_sign(b) == 0 || numeric_compare(a, &minus_one) == 0)
        return one;
    bool large = numeric_compare(a, &one) > 0 || numeric_compare(a, &minus_one) < 0;
    if (large != (numeric_sign(b) > 0))
        return value_integer(0);
    return numeric_special(numeric_sign(a) < 0 && exponent.odd ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY);
}

static double decimal_logarithm(const struct value *value)
{
    struct decimal decimal;
    decimal_open(&decimal, value);
    long twos;
    double fraction = mpz_get_d_2exp(&twos, decimal.unscaled);
    decimal_close(&decimal);
    return log10(fabs(fraction)) + (double)twos * log10(2) - value->scale;
}

static int whole_power(const struct value *a, int32_t times, struct arena *arena, struct value *out,
                       struct error *err)
{
    int scale = result_scale(0, a, &one);
    double weight = numeric_sign(a) ? times * decimal_logarithm(a) : 0;
    if (weight > NUMERIC_MAX_WHOLE_DIGITS + 1)
        return numeric_overflow(err);
    if (weight < -scale - 2)
        return give(out, numeric_small(0, scale));
    struct value exponent = value_integer(times);
    int64_t count = times < 0 ? -(int64_t)times : times;
    if (count * MAX(numeric_count_digits(a), a->scale) > MAX_EXACT_DIGITS)
        return compute(POWER, a, &exponent, (int)weight, scale, arena, out, err);
    struct decimal power, unit;
    decimal_open(&power, a);
    decimal_open(&unit, &one);
    mpz_pow_ui(power.unscaled, power.unscaled, (unsigned long)count);
    power.scale *= (int)count;
    struct decimal *dividend = times < 0 ? &unit : &power, *divisor = times < 0 ? &power : &unit;
    decimal_divide(dividend, divisor, scale, ROUND_NEAREST);
    decimal_close(divisor);
    return decimal_finish(dividend, arena, out, err);
}

/* The estimate of ln(|a|) * b is to about eight digits, and its last decides the scale of 100 ^ 0.5. */
static int general_power(const struct value *a, const struct value *b, bool negative, struct arena *arena,
                         struct value *out, struct error *err)
{
    struct value base = *a, rough;
    int weight;
    if ((numeric_sign(a) < 0 && numeric_negate(a, arena, &base, err) != 0) ||
        logarithm_weight(&base, arena, &weight, err) != 0)
        return -1;
    int rough_scale = MIN(MAX(8 - weight, 0), NUMERIC_MAX_SCALE);
    if (compute(LN, &base, &one, weight, rough_scale, arena, &rough, err) != 0 ||
        numeric_multiply(&rough, b, arena, &rough, err) != 0 ||
        numeric_round(&rough, rough_scale, ROUND_NEAREST, arena, &rough, err) != 0)
        return -1;
    double exponent = as_double(&rough);
    if (exponent >= MAX_EXPONENT)
        return numeric_overflow(err);
    if (exponent <= -MAX_EXPONENT)
        return give(out, numeric_small(0, MAX_RESULT_SCALE));
    weight = (int)(exponent * LOG10_E);
    if (compute(POWER, &base, b, weight, result_scale(weight, a, b), arena, out, err) != 0)
        return -1;
    return negative ? numeric_negate(out, arena, out, err) : 0;
}

int numeric_power(const struct value *a, const struct value *b, struct arena *arena, struct value *out,
                  struct error *err)
{
    if (a->form == NUMERIC_NAN || b->form == NUMERIC_NAN) {
        bool is_one = numeric_compare(a, &one) == 0 || (b->form != NUMERIC_NAN && numeric_sign(b) == 0);
        return give(out, is_one ? one : numeric_special(NUMERIC_NAN));
    }
    struct exponent exponent = classify(b);
    if (numeric_sign(a) == 0 && numeric_sign(b) < 0)
        return error_set(err, "2201F", NULL, "zero raised to a negative power is undefined");
    if (numeric_sign(a) < 0 && !exponent.whole)
        return error_set(err, "2201F", NULL,
                         "a negative number raised to a non-integer power yields a complex result");
    if (!numeric_is_finite(a) || !numeric_is_finite(b))
        return give(out, infinite_power(a, b, exponent));
    if (exponent.small)
        return whole_power(a, exponent.integer, arena, out, err);
    if (numeric_sign(a) == 0)
        return give(out, numeric_small(0, SIGNIFICANT_DIGITS));
    return general_power(a, b, numeric_sign(a) < 0 && exponent.odd, arena, out, err);
}
