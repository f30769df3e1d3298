/* Casts and arithmetic on times of day. */
#include "types/time.h"

#include <stdlib.h>

#include "sql/functions/datetime.h"
#include "sql/functions/implementation.h"
#include "types/datetime.h"
#include "types/interval.h"
#include "types/zone.h"

enum { MAX_OFFSET_SECONDS = 16 * 3600 - 1 };

/* A plain time has an offset of 0. */
static struct timetz arg_time(const struct call *call, size_t index)
{
    const struct value *value = &call->args[index];
    return call->routine->arg_types[index] == &type_timetz ? timetz_of(value)
                                                           : (struct timetz){value->integer};
}

static int result_time(const struct call *call, struct timetz time, struct value *out)
{
    return result_value(out, call->routine->result_type == &type_timetz ? timetz_value(time)
                                                                        : value_integer(time.us));
}

static int from_timestamp(const struct call *call, struct value *out)
{
    int64_t us = call->args[0].integer;
    if (!timestamp_is_finite(us))
        return result_value(out, value_null());
    bool zoned = call->routine->arg_types[0] == &type_timestamptz;
    int64_t local = timestamp_to_local(us, zoned ? call->environment->format.zone : NULL);
    return result_time(
        call, (struct timetz){floor_modulo(local, US_PER_DAY), (int32_t)((local - us) / US_PER_SECOND)}, out);
}

static int from_interval(const struct call *call, struct value *out)
{
    int64_t us = interval_of(&call->args[0]).us;
    /* Within a day of the least interval, PostgreSQL overflows. */
    return time_make(us < INT64_MIN + US_PER_DAY ? us : floor_modulo(us, US_PER_DAY), out, call->err);
}

static int without_offset(const struct call *call, struct value *out)
{
    return result_time(call, arg_time(call, 0), out);
}

/* The offset is the one that the session's zone has at that time today. */
static int with_offset(const struct call *call, struct value *out)
{
    const struct format *format = &call->environment->format;
    int64_t us = call->args[0].integer;
    int64_t today = floor_divide(timestamp_to_local(format->now, format->zone), US_PER_DAY);
    int32_t offset = zone_offset_of_local(format->zone, today * SECONDS_PER_DAY + us / US_PER_SECOND);
    return result_time(call, (struct timetz){us, offset}, out);
}

/* A zone's name stands for the offset that it has now. */
static int at_time_zone(const struct call *call, struct value *out)
{
    struct named_zone named;
    if (named_zone_of(call, &named) != 0)
        return -1;
    struct timetz time = arg_time(call, 1);
    int64_t offset = zone_offset_at(named.zone, floor_divide(call->environment->format.now, US_PER_SECOND)) +
                     named.offset_us / US_PER_SECOND;
    if (llabs(offset) > MAX_OFFSET_SECONDS)
        return error_set(call->err, "22009", NULL, "time zone displacement out of range");
    int64_t us = floor_modulo(time.us + (offset - time.offset_seconds) * US_PER_SECOND, US_PER_DAY);
    return result_time(call, (struct timetz){us, (int32_t)offset}, out);
}

/* The clock goes round, and so does the sum, as PostgreSQL's does. */
static int shift(const struct call *call, struct value *out)
{
    size_t place = call->routine->arg_types[0] == &type_interval;
    struct timetz time = arg_time(call, place);
    uint64_t by = (uint64_t)interval_of(&call->args[1 - place]).us * (uint64_t)operator_sign(call);
    time.us = floor_modulo((int64_t)((uint64_t)time.us + by), US_PER_DAY);
    return result_time(call, time, out);
}

static int on_date(const struct call *call, struct value *out)
{
    size_t place = call->routine->arg_types[0] == &type_date;
    struct timetz time = arg_time(call, place);
    if (date_as_timestamp(call->args[1 - place].integer, NULL, out, call->err) != 0)
        return -1;
    if (!timestamp_is_finite(out->integer))
        return 0;
    int64_t us = out->integer + time.us - time.offset_seconds * US_PER_SECOND;
    if (call->routine->result_type == &type_timestamptz && !timestamp_in_range(us))
        return error_set(call->err, "22008", NULL, "date out of range for timestamp");
    return timestamp_make(us, out, call->err);
}

const struct implementation time_functions[] = {
    {"time", "m", from_timestamp},
    {"time", "z", from_timestamp},
    {"timetz", "z", from_timestamp},
    {"time", "v", from_interval},
    {"time", "w", without_offset},
    {"timetz", "h", with_offset},
    {"+", "hv", shift},
    {"+", "wv", shift},
    {"+", "vh", shift},
    {"+", "vw", shift},
    {"-", "hv", shift},
    {"-", "wv", shift},
    {"+", "dh", on_date},
    {"+", "dw", on_date},
    {"+", "hd", on_date},
    {"+", "wd", on_date},
    {"timezone", "?w", at_time_zone},
    {0},
};
