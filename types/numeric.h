/* types/numeric.h: exact decimal arithmetic, with PostgreSQL's result scales and errors.
 *
 * A finite numeric is an integer divided by 10^scale, where the scale (0 or more) is also the number of
 * decimals printed. So value_integer(n) is a numeric too. Arithmetic on NUMERIC_SMALL values allocates
 * nothing while the result is small. `out` may be one of the operands, and may point into one or into the
 * arena. */
#pragma once

#include "types/type.h"

/* value.form. The large forms keep the integer's magnitude in `data`, the highest byte first. */
enum numeric_form {
    NUMERIC_SMALL, /* whenever the integer fits in `integer` */
    NUMERIC_LARGE_POSITIVE,
    NUMERIC_LARGE_NEGATIVE,
    NUMERIC_MINUS_INFINITY,
    NUMERIC_INFINITY,
    NUMERIC_NAN,
};

enum { NUMERIC_MAX_SCALE = 16383, NUMERIC_MAX_WHOLE_DIGITS = 131072 };

static inline struct value numeric_small(int64_t unscaled, int scale)
{
    return (struct value){.integer = unscaled, .scale = (int16_t)scale};
}

static inline struct value numeric_special(enum numeric_form form)
{
    return (struct value){.form = (uint8_t)form};
}

static inline bool numeric_is_finite(const struct value *value)
{
    return value->form < NUMERIC_MINUS_INFINITY;
}

/* -1, 0 or 1. NaN gives 0. */
int numeric_sign(const struct value *value);
int numeric_compare(const struct value *a, const struct value *b);

/* The integer divided by 10^scale, as Kafka Connect and Avro send decimals. The scale may be negative. */
int numeric_from_unscaled(struct slice big_endian_twos_complement, int32_t scale, struct arena *arena,
                          struct value *out, struct error *err);
/* Keeps that many significant digits, up to 17. */
int numeric_from_real(double real, int digits, struct arena *arena, struct value *out, struct error *err);
int numeric_from_int128(__int128 unscaled, int scale, struct arena *arena, struct value *out,
                        struct error *err);

typedef int numeric_operator(const struct value *a, const struct value *b, struct arena *arena,
                             struct value *out, struct error *err);
numeric_operator numeric_add, numeric_subtract, numeric_multiply, numeric_divide, numeric_modulo;
/* div(): the quotient without its fraction. */
numeric_operator numeric_divide_whole;

int numeric_negate(const struct value *value, struct arena *arena, struct value *out, struct error *err);

/* ROUND_NEAREST takes halves away from zero. */
enum rounding { ROUND_NEAREST, ROUND_TOWARD_ZERO, ROUND_DOWN, ROUND_UP };

/* A negative scale rounds to tens, hundreds and so on. */
int numeric_round(const struct value *value, int32_t scale, enum rounding rounding, struct arena *arena,
                  struct value *out, struct error *err);

/* The square root of a finite value that is not negative, rounded to `scale` decimals. */
int numeric_square_root(const struct value *value, int scale, struct arena *arena, struct value *out,
                        struct error *err);
/* The scale that sqrt() gives. */
int numeric_root_scale(const struct value *value);

/* numeric_log() takes the base first. */
numeric_operator numeric_power, numeric_log, numeric_gcd, numeric_lcm;
int numeric_exp(const struct value *value, struct arena *arena, struct value *out, struct error *err);
int numeric_ln(const struct value *value, struct arena *arena, struct value *out, struct error *err);
int numeric_factorial(int64_t number, struct arena *arena, struct value *out, struct error *err);
/* The fewest decimals that hold a finite value. */
int numeric_least_scale(const struct value *value);
/* The power of ten of the first digit of a finite value other than zero. */
int numeric_leading_power(const struct value *value);
