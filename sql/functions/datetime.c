/* Date arithmetic, casts among dates and timestamps, and zone conversion. */
#include "sql/functions/datetime.h"

#include <math.h>
#include <stdlib.h>

#include "sql/functions/implementation.h"
#include "types/datetime.h"
#include "types/interval.h"
#include "types/zone.h"

int named_zone_find(struct slice name, struct named_zone *out, struct error *err)
{
    int32_t offset = 0;
    int found = zone_abbreviation(name, &offset, err);
    *out = (struct named_zone){.offset_us = offset * US_PER_SECOND};
    if (found)
        return found < 0 ? -1 : 0;
    if (zone_by_name(name, &out->zone, err) != 0)
        return -1;
    if (!out->zone)
        return error_set(err, "22023", NULL, "time zone \"%.*s\" not recognized", (int)name.size,
                         (const char *)name.data);
    return 0;
}

int named_zone_of(const struct call *call, struct named_zone *out)
{
    if (call->routine->arg_types[0] != &type_interval)
        return named_zone_find(arg_slice(call, 0), out, call->err);
    struct interval offset = interval_of(&call->args[0]);
    *out = (struct named_zone){.offset_us = offset.us / US_PER_SECOND * US_PER_SECOND};
    if (offset.months == 0 && offset.days == 0 && llabs(out->offset_us) > INT32_MAX * US_PER_SECOND)
        return error_set(call->err, "22008", NULL, "interval out of range");
    if (offset.months == 0 && offset.days == 0)
        return 0;
    struct buffer text = {0};
    value_to_text(&type_interval, &call->args[0], &format_default, &text);
    error_describe(call->err, "22023", NULL, "interval time zone \"%s\" must not include months or days",
                   buffer_string(&text));
    buffer_free(&text);
    return -1;
}

int date_as_timestamp(int64_t date, const struct time_zone *zone, struct value *out, struct error *err)
{
    if (!date_in_range(date))
        return result_integer(out, date < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY);
    __int128 us = timestamp_from_local((__int128)date * US_PER_DAY, zone);
    if (date >= TIMESTAMP_END_DAY || !timestamp_in_range(us))
        return error_set(err, "22008", NULL, "date out of range for timestamp");
    return result_integer(out, (int64_t)us);
}

static int date_to_timestamp(const struct call *call, struct value *out)
{
    return date_as_timestamp(call->args[0].integer, zone_for(call, call->routine->result_type), out,
                             call->err);
}

static int timestamp_to_date(const struct call *call, struct value *out)
{
    int64_t us = call->args[0].integer;
    if (!timestamp_is_finite(us))
        return result_integer(out, us < 0 ? DATE_MINUS_INFINITY : DATE_INFINITY);
    int64_t local = timestamp_to_local(us, zone_for(call, call->routine->arg_types[0]));
    return date_make(floor_divide(local, US_PER_DAY), out, call->err);
}

/* From timestamp to timestamptz or back, as the result type says. */
static int convert(const struct call *call, int64_t us, struct named_zone named, struct value *out)
{
    if (call->routine->result_type == &type_timestamptz)
        return timestamp_make(timestamp_from_local(us, named.zone) - named.offset_us, out, call->err);
    return timestamp_make((__int128)timestamp_to_local(us, named.zone) + named.offset_us, out, call->err);
}

static int in_session_zone(const struct call *call, struct value *out)
{
    if (!timestamp_is_finite(call->args[0].integer))
        return first_argument(call, out);
    return convert(call, call->args[0].integer, (struct named_zone){call->environment->format.zone}, out);
}

static int at_time_zone(const struct call *call, struct value *out)
{
    if (!timestamp_is_finite(call->args[1].integer))
        return result_value(out, call->args[1]);
    struct named_zone named;
    if (named_zone_of(call, &named) != 0)
        return -1;
    return convert(call, call->args[1].integer, named, out);
}

static int shift_date(const struct call *call, int64_t date, int64_t days, struct value *out)
{
    return date_in_range(date) ? date_make(date + days, out, call->err) : result_integer(out, date);
}

static int date_plus_days(const struct call *call, struct value *out)
{
    return shift_date(call, call->args[0].integer, call->args[1].integer, out);
}

static int days_plus_date(const struct call *call, struct value *out)
{
    return shift_date(call, call->args[1].integer, call->args[0].integer, out);
}

static int date_minus_days(const struct call *call, struct value *out)
{
    return shift_date(call, call->args[0].integer, -call->args[1].integer, out);
}

static int days_between(const struct call *call, struct value *out)
{
    if (!date_in_range(call->args[0].integer) || !date_in_range(call->args[1].integer))
        return error_set(call->err, "22008", NULL, "cannot subtract infinite dates");
    return result_integer(out, call->args[0].integer - call->args[1].integer);
}

static int date_finite(const struct call *call, struct value *out)
{
    return result_integer(out, date_in_range(call->args[0].integer));
}

static int timestamp_finite(const struct call *call, struct value *out)
{
    return result_integer(out, timestamp_is_finite(call->args[0].integer));
}

static int from_unix_seconds(const struct call *call, struct value *out)
{
    double seconds = call->args[0].real;
    if (isnan(seconds))
        return error_set(call->err, "22008", NULL, "timestamp cannot be NaN");
    if (isinf(seconds))
        return result_integer(out, seconds < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY);
    double us = rint((seconds + (double)UNIX_EPOCH_DAY * SECONDS_PER_DAY) * (double)US_PER_SECOND);
    if (fabs(us) >= 0x1p63 || !timestamp_in_range((int64_t)us))
        return error_set(call->err, "22008", NULL, "timestamp out of range: \"%g\"", seconds);
    return result_integer(out, (int64_t)us);
}

const struct implementation datetime_functions[] = {
    {"+", "di", date_plus_days},
    {"+", "id", days_plus_date},
    {"-", "di", date_minus_days},
    {"-", "dd", days_between},
    {"date", "m", timestamp_to_date},
    {"date", "z", timestamp_to_date},
    {"timestamp", "d", date_to_timestamp},
    {"timestamp", "z", in_session_zone},
    {"timestamptz", "d", date_to_timestamp},
    {"timestamptz", "m", in_session_zone},
    {"timezone", "?m", at_time_zone},
    {"timezone", "?z", at_time_zone},
    {"isfinite", "d", date_finite},
    {"isfinite", "m", timestamp_finite},
    {"isfinite", "z", timestamp_finite},
    {"to_timestamp", "f", from_unix_seconds},
    {0},
};
