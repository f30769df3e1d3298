#include "types/numeric.h"

#include "sql/functions/implementation.h"

static int add(const struct call *call, struct value *out)
{
    return numeric_add(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int subtract(const struct call *call, struct value *out)
{
    return numeric_subtract(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int multiply(const struct call *call, struct value *out)
{
    return numeric_multiply(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int divide(const struct call *call, struct value *out)
{
    return numeric_divide(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int divide_whole(const struct call *call, struct value *out)
{
    return numeric_divide_whole(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int modulo(const struct call *call, struct value *out)
{
    return numeric_modulo(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int negate(const struct call *call, struct value *out)
{
    return numeric_negate(&call->args[0], call->arena, out, call->err);
}

static int absolute(const struct call *call, struct value *out)
{
    return numeric_sign(&call->args[0]) < 0 ? negate(call, out) : first_argument(call, out);
}

static int sign(const struct call *call, struct value *out)
{
    return call->args[0].form == NUMERIC_NAN ? first_argument(call, out)
                                             : result_integer(out, numeric_sign(&call->args[0]));
}

static int scale(const struct call *call, struct value *out)
{
    return result_value(out, numeric_is_finite(&call->args[0]) ? value_integer(call->args[0].scale)
                                                               : value_null());
}

static int round_as(const struct call *call, enum rounding rounding, struct value *out)
{
    int32_t decimals = call->routine->arg_count > 1 ? (int32_t)call->args[1].integer : 0;
    return numeric_round(&call->args[0], decimals, rounding, call->arena, out, call->err);
}

static int round_nearest(const struct call *call, struct value *out)
{
    return round_as(call, ROUND_NEAREST, out);
}

static int round_toward_zero(const struct call *call, struct value *out)
{
    return round_as(call, ROUND_TOWARD_ZERO, out);
}

static int round_up(const struct call *call, struct value *out)
{
    return round_as(call, ROUND_UP, out);
}

static int round_down(const struct call *call, struct value *out)
{
    return round_as(call, ROUND_DOWN, out);
}

static int square_root(const struct call *call, struct value *out)
{
    const struct value *value = &call->args[0];
    if (numeric_sign(value) < 0)
        return error_set(call->err, "2201F", NULL, "cannot take square root of a negative number");
    if (!numeric_is_finite(value))
        return first_argument(call, out);
    return numeric_square_root(value, numeric_root_scale(value), call->arena, out, call->err);
}

static int power(const struct call *call, struct value *out)
{
    return numeric_power(&call->args[0], &call->args[1], call->arena, out, call->err);
}

static int exponential(const struct call *call, struct value *out)
{
    return numeric_exp(&call->args[0], call->arena, out, call->err);
}

static int natural_logarithm(const struct call *call, struct value *out)
{
    return numeric_ln(&call->args[0], call->arena, out, call->err);
}

static int logarithm(const struct call *call, struct value *out)
{
    size_t last = call->routine->arg_count - 1;
    struct value base = last ? call->args[0] : value_integer(10);
    return numeric_log(&base, &call->args[last], call->arena, out, call->err);
}

static int least_scale(const struct call *call, struct value *out)
{
    const struct value *value = &call->args[0];
    return result_value(out,
                        numeric_is_finite(value) ? value_integer(numeric_least_scale(value)) : value_null());
}

static int trim_scale(const struct call *call, struct value *out)
{
    const struct value *value = &call->args[0];
    if (!numeric_is_finite(value))
        return first_argument(call, out);
    return numeric_round(value, numeric_least_scale(value), ROUND_NEAREST, call->arena, out, call->err);
}

const struct implementation numeric_functions[] = {
    {"+", "nn", add},
    {"-", "nn", subtract},
    {"*", "nn", multiply},
    {"/", "nn", divide},
    {"%", "nn", modulo},
    {"mod", "nn", modulo},
    {"div", "nn", divide_whole},
    {"+", "n", first_argument},
    {"-", "n", negate},
    {"@", "n", absolute},
    {"abs", "n", absolute},
    {"sign", "n", sign},
    {"scale", "n", scale},
    {"round", "n*", round_nearest},
    {"trunc", "n*", round_toward_zero},
    {"ceil", "n", round_up},
    {"ceiling", "n", round_up},
    {"floor", "n", round_down},
    {"sqrt", "n", square_root},
    {"^", "nn", power},
    {"power", "nn", power},
    {"pow", "nn", power},
    {"exp", "n", exponential},
    {"ln", "n", natural_logarithm},
    {"log", "n*", logarithm},
    {"log10", "n", logarithm},
    {"min_scale", "n", least_scale},
    {"trim_scale", "n", trim_scale},
    {0},
};
