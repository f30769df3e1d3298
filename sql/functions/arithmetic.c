/* Divisors, factorials, buckets and random numbers. */
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

#include "sql/functions/implementation.h"
#include "types/digits.h"
#include "types/numeric.h"

static uint64_t common_divisor(const struct call *call)
{
    uint64_t a = magnitude_of(call->args[0].integer), b = magnitude_of(call->args[1].integer);
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static int integer_gcd(const struct call *call, struct value *out)
{
    return result_checked_integer(call, common_divisor(call), out);
}

static int integer_lcm(const struct call *call, struct value *out)
{
    uint64_t divisor = common_divisor(call);
    __int128 part = divisor ? magnitude_of(call->args[0].integer) / divisor : 0;
    return result_checked_integer(call, part * magnitude_of(call->args[1].integer), out);
}

static int exact_gcd(const struct call *call, struct value *out)
{
    return numeric_gcd(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int exact_lcm(const struct call *call, struct value *out)
{
    return numeric_lcm(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int factorial(const struct call *call, struct value *out)
{
    return numeric_factorial(call->args[0].integer, call->arena, out, call->err);
}

/* What the arguments of width_bucket() are, whichever their type. */
static int check_buckets(const struct call *call, bool has_nan, bool finite_bounds)
{
    const char *problem = NULL;
    if (call->args[3].integer <= 0)
        problem = "count must be greater than zero";
    else if (has_nan)
        problem = "operand, lower bound, and upper bound cannot be NaN";
    else if (!finite_bounds)
        problem = "lower and upper bounds must be finite";
    else if (value_compare(call->routine->arg_types[0], &call->args[1], &call->args[2]) == 0)
        problem = "lower bound cannot equal upper bound";
    return problem ? error_set(call->err, "2201G", NULL, "%s", problem) : 0;
}

/* The bucket before or after the bounds, or -1 for an operand between them. */
static int64_t outer_bucket(const struct call *call)
{
    const struct type *type = call->routine->arg_types[0];
    const struct value *args = call->args;
    int direction = value_compare(type, &args[1], &args[2]) < 0 ? 1 : -1;
    if (value_compare(type, &args[0], &args[1]) * direction < 0)
        return 0;
    return value_compare(type, &args[0], &args[2]) * direction >= 0 ? args[3].integer + 1 : -1;
}

static int float_bucket(const struct call *call, struct value *out)
{
    double operand = call->args[0].real, first = call->args[1].real, last = call->args[2].real;
    if (check_buckets(call, isnan(operand) || isnan(first) || isnan(last),
                      isfinite(first) && isfinite(last)) != 0)
        return -1;
    int64_t outer = outer_bucket(call);
    if (outer >= 0)
        return result_checked_integer(call, outer, out);
    double place = (double)call->args[3].integer * (operand - first) / (last - first) + 1;
    return result_checked_integer(call, place < 0x1p31 ? (int64_t)place : INT64_MAX, out);
}

static int exact_bucket(const struct call *call, struct value *out)
{
    const struct value *args = call->args;
    bool has_nan = args[0].form == NUMERIC_NAN || args[1].form == NUMERIC_NAN || args[2].form == NUMERIC_NAN;
    if (check_buckets(call, has_nan, numeric_is_finite(&args[1]) && numeric_is_finite(&args[2])) != 0)
        return -1;
    int64_t outer = outer_bucket(call);
    if (outer >= 0)
        return result_checked_integer(call, outer, out);
    struct value place, width;
    if (numeric_subtract(&args[0], &args[1], call->arena, &place, call->err) != 0 ||
        numeric_subtract(&args[2], &args[1], call->arena, &width, call->err) != 0 ||
        numeric_multiply(&place, &args[3], call->arena, &place, call->err) != 0 ||
        numeric_divide(&place, &width, call->arena, &place, call->err) != 0 ||
        numeric_round(&place, 0, ROUND_DOWN, call->arena, &place, call->err) != 0)
        return -1;
    return result_checked_integer(call, place.integer + 1, out);
}

/* Each thread draws from the kernel a block at a time. */
static int random_bytes(const struct call *call, void *to, size_t size)
{
    static _Thread_local uint8_t block[256];
    static _Thread_local size_t left;
    if (left < size) {
        if (getrandom(block, sizeof block, 0) != (ssize_t)sizeof block)
            return error_set(call->err, "XX000", NULL, "could not generate random values");
        left = sizeof block;
    }
    left -= size;
    memcpy(to, block + left, size);
    return 0;
}

static int random_fraction(const struct call *call, struct value *out)
{
    uint64_t bits;
    return random_bytes(call, &bits, sizeof bits) != 0
               ? -1
               : result_value(out, value_real((double)(bits >> 11) * 0x1p-53));
}

static int random_uuid(const struct call *call, struct value *out)
{
    uint8_t *bytes = result_allocate(call, (size_t)type_uuid.length, out);
    if (!bytes || random_bytes(call, bytes, out->size) != 0)
        return -1;
    bytes[6] = (bytes[6] & 0x0f) | 0x40; /* version 4 */
    bytes[8] = (bytes[8] & 0x3f) | 0x80; /* the variant of RFC 4122 */
    return 0;
}

const struct implementation arithmetic_functions[] = {
    {"gcd", "ii", integer_gcd},
    {"lcm", "ii", integer_lcm},
    {"gcd", "nn", exact_gcd},
    {"lcm", "nn", exact_lcm},
    {"factorial", "i", factorial},
    {"width_bucket", "fffi", float_bucket},
    {"width_bucket", "nnni", exact_bucket},
    {"random", "", random_fraction},
    {"gen_random_uuid", "", random_uuid},
    {0},
};
