/* Circular and hyperbolic functions. */
#include <math.h>

#include "sql/functions/implementation.h"

static const double RADIANS_PER_DEGREE = M_PI / 180;

/* The functions in degrees are scaled to be exact at 30, 45, 60 and 90, as PostgreSQL's are. Each of these
 * takes an angle of the first quadrant. */
static double small_sine(double degrees)
{
    return sin(degrees * RADIANS_PER_DEGREE) / sin(30 * RADIANS_PER_DEGREE) / 2;
}

static double small_cosine(double degrees)
{
    return 1 - (1 - cos(degrees * RADIANS_PER_DEGREE)) / (1 - cos(60 * RADIANS_PER_DEGREE)) / 2;
}

static double quadrant_sine(double degrees)
{
    return degrees <= 30 ? small_sine(degrees) : small_cosine(90 - degrees);
}

static double quadrant_cosine(double degrees)
{
    return degrees <= 60 ? small_cosine(degrees) : small_sine(90 - degrees);
}

struct point {
    double sine, cosine;
};

static struct point on_circle(double degrees)
{
    double angle = fmod(degrees, 360), sine_sign = angle < 0 ? -1 : 1, cosine_sign = 1;
    angle *= sine_sign;
    if (angle > 180) {
        angle = 360 - angle;
        sine_sign = -sine_sign;
    }
    if (angle > 90) {
        angle = 180 - angle;
        cosine_sign = -1;
    }
    return (struct point){sine_sign * quadrant_sine(angle), cosine_sign * quadrant_cosine(angle)};
}

static double sine_of_degrees(double degrees)
{
    return on_circle(degrees).sine;
}

static double cosine_of_degrees(double degrees)
{
    return on_circle(degrees).cosine;
}

/* Adding 0 turns -0 into 0. */
static double tangent_of_degrees(double degrees)
{
    struct point point = on_circle(degrees), diagonal = on_circle(45);
    return point.sine / point.cosine / (diagonal.sine / diagonal.cosine) + 0.0;
}

static double cotangent_of_degrees(double degrees)
{
    struct point point = on_circle(degrees), diagonal = on_circle(45);
    return point.cosine / point.sine / (diagonal.cosine / diagonal.sine) + 0.0;
}

static double arcsine_in_degrees(double x)
{
    double size = fabs(x);
    return copysign(size <= 0.5 ? asin(size) / asin(0.5) * 30 : 90 - acos(size) / acos(0.5) * 60, x);
}

static double arccosine_in_degrees(double x)
{
    return x <= 0.5 ? 90 - arcsine_in_degrees(x) : acos(x) / acos(0.5) * 60;
}

static double arctangent_in_degrees(double x)
{
    return atan(x) / atan(1) * 45;
}

static double cotangent(double x)
{
    return 1 / tan(x);
}

/* The argument is out of range wherever the function makes a NaN of a number. */
static int apply(const struct call *call, double (*function)(double), struct value *out)
{
    double result = function(call->args[0].real);
    if (isnan(result) && !isnan(call->args[0].real))
        return error_set(call->err, "22003", NULL, "input is out of range");
    return result_value(out, value_real(result));
}

#define DEFINE_CALL(function)                                                                                \
    static int call_##function(const struct call *call, struct value *out)                                   \
    {                                                                                                        \
        return apply(call, function, out);                                                                   \
    }

DEFINE_CALL(sin)
DEFINE_CALL(cos)
DEFINE_CALL(tan)
DEFINE_CALL(cotangent)
DEFINE_CALL(asin)
DEFINE_CALL(acos)
DEFINE_CALL(atan)
DEFINE_CALL(sinh)
DEFINE_CALL(cosh)
DEFINE_CALL(tanh)
DEFINE_CALL(asinh)
DEFINE_CALL(acosh)
DEFINE_CALL(atanh)
DEFINE_CALL(sine_of_degrees)
DEFINE_CALL(cosine_of_degrees)
DEFINE_CALL(tangent_of_degrees)
DEFINE_CALL(cotangent_of_degrees)
DEFINE_CALL(arcsine_in_degrees)
DEFINE_CALL(arccosine_in_degrees)
DEFINE_CALL(arctangent_in_degrees)

static int direction(const struct call *call, struct value *out)
{
    return result_value(out, value_real(atan2(call->args[0].real, call->args[1].real)));
}

static int direction_in_degrees(const struct call *call, struct value *out)
{
    return result_value(out, value_real(atan2(call->args[0].real, call->args[1].real) / atan(1) * 45));
}

static int to_degrees(const struct call *call, struct value *out)
{
    double a = call->args[0].real;
    return result_checked_real(call, a / RADIANS_PER_DEGREE, isinf(a), a == 0, out);
}

static int to_radians(const struct call *call, struct value *out)
{
    double a = call->args[0].real;
    return result_checked_real(call, a * RADIANS_PER_DEGREE, isinf(a), a == 0, out);
}

const struct implementation trigonometric_functions[] = {
    {"sin", "f", call_sin},
    {"cos", "f", call_cos},
    {"tan", "f", call_tan},
    {"cot", "f", call_cotangent},
    {"asin", "f", call_asin},
    {"acos", "f", call_acos},
    {"atan", "f", call_atan},
    {"atan2", "ff", direction},
    {"sinh", "f", call_sinh},
    {"cosh", "f", call_cosh},
    {"tanh", "f", call_tanh},
    {"asinh", "f", call_asinh},
    {"acosh", "f", call_acosh},
    {"atanh", "f", call_atanh},
    {"sind", "f", call_sine_of_degrees},
    {"cosd", "f", call_cosine_of_degrees},
    {"tand", "f", call_tangent_of_degrees},
    {"cotd", "f", call_cotangent_of_degrees},
    {"asind", "f", call_arcsine_in_degrees},
    {"acosd", "f", call_arccosine_in_degrees},
    {"atand", "f", call_arctangent_in_degrees},
    {"atan2d", "ff", direction_in_degrees},
    {"degrees", "f", to_degrees},
    {"radians", "f", to_radians},
    {0},
};
