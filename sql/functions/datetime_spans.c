/* Spans of time: age(), the justify functions, date_bin() and OVERLAPS. */
#include "sql/functions/datetime.h"
#include "sql/functions/implementation.h"
#include "types/datetime.h"
#include "types/interval.h"
#include "types/zone.h"

struct reading {
    struct civil_date date;
    int64_t us;
};

/* PostgreSQL 15 takes infinity for the moment that its 64 bits stand for. */
static struct reading read_clock(int64_t instant, const struct time_zone *zone)
{
    int64_t us = floor_modulo(instant, US_PER_DAY) +
                 zone_offset_at(zone, floor_divide(instant, US_PER_SECOND)) * US_PER_SECOND;
    return (struct reading){calendar_date(floor_divide(instant, US_PER_DAY) + floor_divide(us, US_PER_DAY)),
                            floor_modulo(us, US_PER_DAY)};
}

/* Days are borrowed from the month of the earlier moment. */
static int age_between(const struct call *call, int64_t end, int64_t start, struct value *out)
{
    if (end == TIMESTAMP_MINUS_INFINITY || start == TIMESTAMP_MINUS_INFINITY)
        return error_set(call->err, "22008", NULL, "timestamp out of range");
    const struct time_zone *zone = zone_for(call, call->routine->arg_types[0]);
    int64_t sign = end < start ? -1 : 1;
    struct reading later = read_clock(sign > 0 ? end : start, zone),
                   earlier = read_clock(sign > 0 ? start : end, zone);
    struct civil_date to = later.date, from = earlier.date;
    int64_t us = later.us - earlier.us;
    int64_t days = to.day - from.day - (us < 0), months = (to.year - from.year) * 12 + to.month - from.month;
    for (; days < 0; months--)
        days += calendar_month_length(from.year, from.month);
    return interval_make((struct interval){(int32_t)(sign * months), (int32_t)(sign * days),
                                           sign * floor_modulo(us, US_PER_DAY)},
                         call->arena, out, call->err);
}

static int age(const struct call *call, struct value *out)
{
    return age_between(call, call->args[0].integer, call->args[1].integer, out);
}

static int age_today(const struct call *call, struct value *out)
{
    const struct format *format = &call->environment->format;
    int64_t today = floor_divide(timestamp_to_local(format->now, format->zone), US_PER_DAY);
    if (date_as_timestamp(today, zone_for(call, call->routine->arg_types[0]), out, call->err) != 0)
        return -1;
    return age_between(call, out->integer, call->args[0].integer, out);
}

/* Each of these adds up some fields and shares the total out again, so that they have one sign. */
static int justify_hours(const struct call *call, struct value *out)
{
    struct interval given = interval_of(&call->args[0]);
    __int128 us = (__int128)given.days * US_PER_DAY + given.us;
    return interval_make_checked(given.months, us / US_PER_DAY, us % US_PER_DAY, call->arena, out, call->err);
}

static int justify_days(const struct call *call, struct value *out)
{
    struct interval given = interval_of(&call->args[0]);
    int64_t days = (int64_t)given.months * DAYS_PER_MONTH + given.days;
    return interval_make_checked(days / DAYS_PER_MONTH, days % DAYS_PER_MONTH, given.us, call->arena, out,
                                 call->err);
}

static int justify(const struct call *call, struct value *out)
{
    struct interval given = interval_of(&call->args[0]);
    __int128 us = ((__int128)given.months * DAYS_PER_MONTH + given.days) * US_PER_DAY + given.us,
             days = us / US_PER_DAY;
    return interval_make_checked(days / DAYS_PER_MONTH, days % DAYS_PER_MONTH, us % US_PER_DAY, call->arena,
                                 out, call->err);
}

static int bin(const struct call *call, struct value *out)
{
    struct interval stride = interval_of(&call->args[0]);
    int64_t source = call->args[1].integer, origin = call->args[2].integer, stride_us, distance;
    if (!timestamp_is_finite(source))
        return result_integer(out, source);
    if (!timestamp_is_finite(origin))
        return error_set(call->err, "22008", NULL, "origin out of range");
    if (stride.months)
        return error_set(call->err, "0A000", NULL,
                         "timestamps cannot be binned into intervals containing months or years");
    bool overflows = __builtin_mul_overflow(stride.days, US_PER_DAY, &stride_us) ||
                     __builtin_add_overflow(stride_us, stride.us, &stride_us);
    if (!overflows && stride_us <= 0)
        return error_set(call->err, "22008", NULL, "stride must be greater than zero");
    if (overflows || __builtin_sub_overflow(source, origin, &distance))
        return error_set(call->err, "22008", NULL, "interval out of range");
    return timestamp_make((__int128)source - floor_modulo(distance, stride_us), out, call->err);
}

/* If only one bound is known, it is the start. */
struct period {
    struct value start, end;
};

static int read_period(const struct call *call, size_t first, struct period *period)
{
    const struct type *const *types = call->routine->arg_types + first;
    struct value start = call->args[first], end = call->args[first + 1];
    if (types[1] == &type_interval && start.null) {
        end = start;
    } else if (types[1] == &type_interval && !end.null) {
        struct routine plus = {"+", types, 2, types[0]};
        struct call addition = {&plus, call->args + first, call->arena, call->environment, call->err};
        if (implementation_find("+", types, 2)->scalar(&addition, &end) != 0)
            return -1;
    }
    bool reversed = start.null || (!end.null && value_compare(types[0], &start, &end) > 0);
    *period = reversed ? (struct period){end, start} : (struct period){start, end};
    return 0;
}

static int overlaps(const struct call *call, struct value *out)
{
    const struct type *type = call->routine->arg_types[0];
    struct period a, b;
    if (read_period(call, 0, &a) != 0 || read_period(call, 2, &b) != 0)
        return -1;
    if (a.start.null || b.start.null)
        return result_value(out, value_null());
    int order = value_compare(type, &a.start, &b.start);
    const struct period *earlier = order < 0 ? &a : &b, *later = order < 0 ? &b : &a;
    if (order && !earlier->end.null && value_compare(type, &later->start, &earlier->end) < 0)
        return result_integer(out, true);
    return result_value(out, a.end.null || b.end.null ? value_null() : value_integer(order == 0));
}

const struct implementation span_functions[] = {
    {"age", "mm", age},
    {"age", "zz", age},
    {"age", "m", age_today},
    {"age", "z", age_today},
    {"justify_hours", "v", justify_hours},
    {"justify_days", "v", justify_days},
    {"justify_interval", "v", justify},
    {"date_bin", "v??", bin},
    {"overlaps", "????", overlaps},
    {0},
};
