/* float4 and float8. Where IEEE arithmetic overflows or underflows in silence, SQL's fails. */
#include <math.h>

#include "sql/functions/implementation.h"

static int add(const struct call *call, struct value *out)
{
    double a = call->args[0].real, b = call->args[1].real;
    return result_checked_real(call, a + b, isinf(a) || isinf(b), true, out);
}

static int subtract(const struct call *call, struct value *out)
{
    double a = call->args[0].real, b = call->args[1].real;
    return result_checked_real(call, a - b, isinf(a) || isinf(b), true, out);
}

static int multiply(const struct call *call, struct value *out)
{
    double a = call->args[0].real, b = call->args[1].real;
    return result_checked_real(call, a * b, isinf(a) || isinf(b), a == 0 || b == 0, out);
}

static int divide(const struct call *call, struct value *out)
{
    double a = call->args[0].real, b = call->args[1].real;
    if (b == 0 && !isnan(a))
        return error_division_by_zero(call);
    return result_checked_real(call, a / b, isinf(a), a == 0 || isinf(b), out);
}

static int negate(const struct call *call, struct value *out)
{
    return result_value(out, value_real(-call->args[0].real));
}

static int absolute(const struct call *call, struct value *out)
{
    return result_value(out, value_real(fabs(call->args[0].real)));
}

static int round_to_even(const struct call *call, struct value *out)
{
    return result_value(out, value_real(rint(call->args[0].real)));
}

static int round_toward_zero(const struct call *call, struct value *out)
{
    return result_value(out, value_real(trunc(call->args[0].real)));
}

static int round_up(const struct call *call, struct value *out)
{
    return result_value(out, value_real(ceil(call->args[0].real)));
}

static int round_down(const struct call *call, struct value *out)
{
    return result_value(out, value_real(floor(call->args[0].real)));
}

static int sign(const struct call *call, struct value *out)
{
    double a = call->args[0].real;
    return result_value(out, value_real((a > 0) - (a < 0)));
}

static int square_root(const struct call *call, struct value *out)
{
    if (call->args[0].real < 0)
        return error_set(call->err, "2201F", NULL, "cannot take square root of a negative number");
    return result_value(out, value_real(sqrt(call->args[0].real)));
}

static int cube_root(const struct call *call, struct value *out)
{
    return result_value(out, value_real(cbrt(call->args[0].real)));
}

static int power(const struct call *call, struct value *out)
{
    double a = call->args[0].real, b = call->args[1].real;
    if (a == 0 && b < 0)
        return error_set(call->err, "2201F", NULL, "zero raised to a negative power is undefined");
    if (a < 0 && !isnan(b) && floor(b) != b)
        return error_set(call->err, "2201F", NULL,
                         "a negative number raised to a non-integer power yields a complex result");
    bool infinite = isinf(a) || isinf(b);
    return result_checked_real(call, pow(a, b), infinite, infinite || a == 0, out);
}

static int exponential(const struct call *call, struct value *out)
{
    double a = call->args[0].real;
    return result_checked_real(call, exp(a), isinf(a), isinf(a), out);
}

static int logarithm(const struct call *call, double (*function)(double), struct value *out)
{
    double a = call->args[0].real;
    if (a <= 0)
        return error_set(call->err, "2201E", NULL, "cannot take logarithm of %s",
                         a == 0 ? "zero" : "a negative number");
    return result_value(out, value_real(function(a)));
}

static int natural_logarithm(const struct call *call, struct value *out)
{
    return logarithm(call, log, out);
}

static int decimal_logarithm(const struct call *call, struct value *out)
{
    return logarithm(call, log10, out);
}

static int pi(const struct call *call, struct value *out)
{
    (void)call;
    return result_value(out, value_real(M_PI));
}

const struct implementation float_functions[] = {
    {"+", "ff", add},
    {"-", "ff", subtract},
    {"*", "ff", multiply},
    {"/", "ff", divide},
    {"+", "f", first_argument},
    {"-", "f", negate},
    {"@", "f", absolute},
    {"abs", "f", absolute},
    {"round", "f", round_to_even},
    {"trunc", "f", round_toward_zero},
    {"ceil", "f", round_up},
    {"ceiling", "f", round_up},
    {"floor", "f", round_down},
    {"sign", "f", sign},
    {"sqrt", "f", square_root},
    {"|/", "f", square_root},
    {"cbrt", "f", cube_root},
    {"||/", "f", cube_root},
    {"^", "ff", power},
    {"power", "ff", power},
    {"pow", "ff", power},
    {"exp", "f", exponential},
    {"ln", "f", natural_logarithm},
    {"log", "f", decimal_logarithm},
    {"log10", "f", decimal_logarithm},
    {"pi", "", pi},
    {0},
};
