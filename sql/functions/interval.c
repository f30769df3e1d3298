/* Arithmetic on intervals, and between them and timestamps. */
#include "types/interval.h"

#include <math.h>
#include <sys/param.h>

#include "sql/functions/datetime.h"
#include "sql/functions/implementation.h"
#include "types/datetime.h"

static int result_interval(const struct call *call, __int128 months, __int128 days, __int128 us,
                           struct value *out)
{
    return interval_make_checked(months, days, us, call->arena, out, call->err);
}

static int add(const struct call *call, struct value *out)
{
    struct interval a = interval_of(&call->args[0]), b = interval_of(&call->args[1]);
    __int128 sign = operator_sign(call);
    return result_interval(call, a.months + sign * b.months, a.days + sign * b.days, a.us + sign * b.us, out);
}

static int negate(const struct call *call, struct value *out)
{
    struct interval a = interval_of(&call->args[0]);
    return result_interval(call, -(__int128)a.months, -(__int128)a.days, -(__int128)a.us, out);
}

static double to_millionths(double number)
{
    return rint(number * 1e6) / 1e6;
}

/* Fractions of months pass down to days, and those of days to the time. Nothing passes up. */
static int result_scaled(const struct call *call, double months, double days, double us, struct value *out)
{
    if (!(months >= INT32_MIN && months < 0x1p31 && days >= INT32_MIN && days < 0x1p31))
        return error_set(call->err, "22008", NULL, "interval out of range");
    double spare_days = to_millionths((months - trunc(months)) * DAYS_PER_MONTH);
    double spare_seconds =
        to_millionths((days - trunc(days) + spare_days - trunc(spare_days)) * SECONDS_PER_DAY);
    double whole_days = trunc(spare_seconds / SECONDS_PER_DAY);
    us = rint(us + (spare_seconds - whole_days * SECONDS_PER_DAY) * (double)US_PER_SECOND);
    return result_interval(call, (int64_t)months, (int64_t)days + (int64_t)whole_days + (int64_t)spare_days,
                           fabs(us) <= 0x1p63 ? (__int128)us : UINT64_MAX, out);
}

static int multiply(const struct call *call, struct value *out)
{
    size_t place = call->routine->arg_types[1] == &type_interval;
    struct interval a = interval_of(&call->args[place]);
    double factor = call->args[1 - place].real;
    return result_scaled(call, a.months * factor, a.days * factor, (double)a.us * factor, out);
}

static int result_quotient(const struct call *call, struct interval a, double divisor, struct value *out)
{
    if (divisor == 0)
        return error_division_by_zero(call);
    return result_scaled(call, a.months / divisor, a.days / divisor, (double)a.us / divisor, out);
}

static int divide(const struct call *call, struct value *out)
{
    return result_quotient(call, interval_of(&call->args[0]), call->args[1].real, out);
}

struct total {
    struct interval sum;
    int64_t count;
};

static int total_step(const struct call *call, void *state)
{
    struct total *total = state;
    struct interval more = interval_of(&call->args[0]), *sum = &total->sum;
    total->count++;
    if (__builtin_add_overflow(sum->months, more.months, &sum->months) ||
        __builtin_add_overflow(sum->days, more.days, &sum->days) ||
        __builtin_add_overflow(sum->us, more.us, &sum->us))
        return error_set(call->err, "22008", NULL, "interval out of range");
    return 0;
}

static int sum_finish(const struct call *call, const void *state, struct value *out)
{
    const struct total *total = state;
    return total->count ? interval_make(total->sum, call->arena, out, call->err)
                        : result_value(out, value_null());
}

static int average_finish(const struct call *call, const void *state, struct value *out)
{
    const struct total *total = state;
    return total->count ? result_quotient(call, total->sum, (double)total->count, out)
                        : result_value(out, value_null());
}

static const struct aggregate_methods sum = {sizeof(struct total), total_step, sum_finish};
static const struct aggregate_methods average = {sizeof(struct total), total_step, average_finish};

/* Moves the date that a clock in the zone shows, and keeps its time. The day is cut to fit a shorter month.
 */
static int move_date(struct value *instant, const struct time_zone *zone, int64_t months, int64_t days,
                     struct error *err)
{
    if (months == 0 && days == 0)
        return 0;
    int64_t local = timestamp_to_local(instant->integer, zone);
    struct civil_date date = calendar_date(floor_divide(local, US_PER_DAY));
    int64_t year = date.year + floor_divide(date.month - 1 + months, 12);
    int month = (int)floor_modulo(date.month - 1 + months, 12) + 1;
    int64_t day = calendar_day(year, month, MIN(date.day, calendar_month_length(year, month))) + days;
    return timestamp_make(
        timestamp_from_local((__int128)day * US_PER_DAY + floor_modulo(local, US_PER_DAY), zone), instant,
        err);
}

/* The months, the days and the time are added in turn, which matters where a zone's offset changes. */
static int shift(const struct call *call, struct value *out)
{
    size_t place = call->routine->arg_types[0] == &type_interval;
    const struct type *type = call->routine->arg_types[place];
    struct interval by = interval_of(&call->args[1 - place]);
    int64_t sign = operator_sign(call);
    *out = call->args[place];
    if (type == &type_date && date_as_timestamp(out->integer, NULL, out, call->err) != 0)
        return -1;
    if (!timestamp_is_finite(out->integer))
        return 0;
    const struct time_zone *zone = type == &type_timestamptz ? call->environment->format.zone : NULL;
    if (move_date(out, zone, sign * by.months, 0, call->err) != 0 ||
        move_date(out, zone, 0, sign * by.days, call->err) != 0)
        return -1;
    /* PostgreSQL's negation leaves the least number as it is. */
    return timestamp_make((__int128)out->integer + (by.us == INT64_MIN ? by.us : sign * by.us), out,
                          call->err);
}

static int between(const struct call *call, struct value *out)
{
    int64_t later = call->args[0].integer, earlier = call->args[1].integer, us;
    if (!timestamp_is_finite(later) || !timestamp_is_finite(earlier))
        return error_set(call->err, "22008", NULL, "cannot subtract infinite timestamps");
    if (__builtin_sub_overflow(later, earlier, &us))
        return error_set(call->err, "22008", NULL, "interval out of range");
    return result_interval(call, 0, us / US_PER_DAY, us % US_PER_DAY, out);
}

static int time_between(const struct call *call, struct value *out)
{
    return result_interval(call, 0, 0, call->args[0].integer - call->args[1].integer, out);
}

static int from_time(const struct call *call, struct value *out)
{
    return result_interval(call, 0, 0, call->args[0].integer, out);
}

static int is_finite(const struct call *call, struct value *out)
{
    (void)call;
    return result_integer(out, true);
}

const struct implementation interval_functions[] = {
    {"+", "vv", add},
    {"-", "vv", add},
    {"-", "v", negate},
    {"*", "vf", multiply},
    {"*", "fv", multiply},
    {"/", "vf", divide},
    {"+", "dv", shift},
    {"+", "mv", shift},
    {"+", "zv", shift},
    {"+", "vd", shift},
    {"+", "vm", shift},
    {"+", "vz", shift},
    {"-", "dv", shift},
    {"-", "mv", shift},
    {"-", "zv", shift},
    {"-", "mm", between},
    {"-", "zz", between},
    {"-", "hh", time_between},
    {"interval", "h", from_time},
    {"isfinite", "v", is_finite},
    {"sum", "v", .aggregate = &sum},
    {"avg", "v", .aggregate = &average},
    {0},
};
