/* The aggregates of two variables, Y and X. Sums of squares are kept by Youngs and Cramer's update. */
#include <math.h>

#include "sql/functions/implementation.h"

struct moments {
    double count, x, y;
    double xx, yy, xy; /* of the distances from the means */
};

static int step(const struct call *call, void *state)
{
    struct moments *sums = state, old = *sums;
    double y = call->args[0].real, x = call->args[1].real;
    sums->count++;
    sums->x += x;
    sums->y += y;
    if (old.count == 0) {
        sums->xx = isfinite(x) ? 0 : NAN;
        sums->yy = isfinite(y) ? 0 : NAN;
        sums->xy = sums->xx + sums->yy;
        return 0;
    }
    double dx = x * sums->count - sums->x, dy = y * sums->count - sums->y,
           weight = 1 / (sums->count * old.count);
    sums->xx += dx * dx * weight;
    sums->yy += dy * dy * weight;
    sums->xy += dx * dy * weight;
    bool x_finite = !isinf(old.x) && !isinf(x), y_finite = !isinf(old.y) && !isinf(y);
    if ((x_finite && (isinf(sums->x) || isinf(sums->xx))) ||
        (y_finite && (isinf(sums->y) || isinf(sums->yy))) || (x_finite && y_finite && isinf(sums->xy)))
        return error_set(call->err, "22003", NULL, "value out of range: overflow");
    sums->xx = isinf(sums->xx) ? NAN : sums->xx;
    sums->yy = isinf(sums->yy) ? NAN : sums->yy;
    sums->xy = isinf(sums->xy) ? NAN : sums->xy;
    return 0;
}

static struct value real_if(bool defined, double real)
{
    return defined ? value_real(real) : value_null();
}

static int finish(const struct call *call, const void *state, struct value *out)
{
    const struct moments s = *(const struct moments *)state;
    bool any = s.count > 0, sloped = any && s.xx != 0;
    const struct {
        const char *name;
        struct value value;
    } results[] = {
        {"regr_count", value_integer((int64_t)s.count)},
        {"regr_sxx", real_if(any, s.xx)},
        {"regr_syy", real_if(any, s.yy)},
        {"regr_sxy", real_if(any, s.xy)},
        {"regr_avgx", real_if(any, s.x / s.count)},
        {"regr_avgy", real_if(any, s.y / s.count)},
        {"covar_pop", real_if(any, s.xy / s.count)},
        {"covar_samp", real_if(s.count > 1, s.xy / (s.count - 1))},
        {"corr", real_if(sloped && s.yy != 0, s.xy / sqrt(s.xx * s.yy))},
        {"regr_r2", real_if(sloped, s.yy == 0 ? 1 : s.xy * s.xy / (s.xx * s.yy))},
        {"regr_slope", real_if(sloped, s.xy / s.xx)},
        {"regr_intercept", real_if(sloped, (s.y - s.x * s.xy / s.xx) / s.count)},
    };
    size_t wanted = 0;
    while (wanted + 1 < COUNT_OF(results) && strcmp(results[wanted].name, call->routine->name) != 0)
        wanted++;
    return result_value(out, results[wanted].value);
}

/* Counting cannot overflow. */
static int count_step(const struct call *call, void *state)
{
    (void)call;
    ((struct moments *)state)->count++;
    return 0;
}

static const struct aggregate_methods moments = {sizeof(struct moments), step, finish};
static const struct aggregate_methods count = {sizeof(struct moments), count_step, finish};

const struct implementation regression_aggregates[] = {
    {"regr_count", "ff", .aggregate = &count},
    {"regr_sxx", "ff", .aggregate = &moments},
    {"regr_syy", "ff", .aggregate = &moments},
    {"regr_sxy", "ff", .aggregate = &moments},
    {"regr_avgx", "ff", .aggregate = &moments},
    {"regr_avgy", "ff", .aggregate = &moments},
    {"covar_pop", "ff", .aggregate = &moments},
    {"covar_samp", "ff", .aggregate = &moments},
    {"corr", "ff", .aggregate = &moments},
    {"regr_r2", "ff", .aggregate = &moments},
    {"regr_slope", "ff", .aggregate = &moments},
    {"regr_intercept", "ff", .aggregate = &moments},
    {0},
};
