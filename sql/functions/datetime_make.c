/* Making dates, times and intervals of their fields. */
#include <math.h>

#include "sql/functions/datetime.h"
#include "sql/functions/implementation.h"
#include "types/ascii.h"
#include "types/datetime.h"
#include "types/interval.h"
#include "types/time.h"

/* Negative years are BC. */
static int make_date(const struct call *call, struct value *out)
{
    int64_t given_year = call->args[0].integer, year = given_year + (given_year < 0);
    int month = (int)call->args[1].integer, day = (int)call->args[2].integer;
    bool valid =
        given_year != 0 && month >= 1 && month <= 12 && day >= 1 && day <= calendar_month_length(year, month);
    if (valid && date_in_range(calendar_day(year, month, day)))
        return result_integer(out, calendar_day(year, month, day));
    return error_set(call->err, "22008", NULL, "date %sout of range: %d-%02d-%02d",
                     valid ? "" : "field value ",
                     (int)(call->routine->result_type == &type_date ? year : given_year), month, day);
}

/* From three arguments, starting at `first`. */
static int read_time(const struct call *call, size_t first, int64_t *us)
{
    int64_t hours = call->args[first].integer, minutes = call->args[first + 1].integer;
    double seconds = call->args[first + 2].real, seconds_us = rint(seconds * (double)US_PER_SECOND);
    bool valid = hours >= 0 && hours <= 24 && minutes >= 0 && minutes < 60 && seconds_us >= 0 &&
                 seconds_us <= (double)US_PER_MINUTE;
    *us = valid ? hours * US_PER_HOUR + minutes * US_PER_MINUTE + (int64_t)seconds_us : 0;
    if (valid && *us <= US_PER_DAY)
        return 0;
    return error_set(call->err, "22008", NULL, "time field value out of range: %d:%02d:%02g", (int)hours,
                     (int)minutes, seconds);
}

static int make_time(const struct call *call, struct value *out)
{
    *out = value_integer(0);
    return read_time(call, 0, &out->integer);
}

/* Here, unlike in AT TIME ZONE, +05:30 is east of Greenwich. */
static int read_zone(const struct call *call, struct slice name, struct named_zone *named)
{
    if (name.size && ascii_is_digit(name.data[0]))
        return error_set(call->err, "22023",
                         "Numeric time zones must have \"-\" or \"+\" as first character.",
                         "invalid input syntax for type numeric time zone: \"%.*s\"", (int)name.size,
                         (const char *)name.data);
    if (name.size == 0 || !strchr("+-", name.data[0]))
        return named_zone_find(name, named, call->err);
    struct buffer text = {0};
    struct value time;
    buffer_printf(&text, "00:00%.*s", (int)name.size, (const char *)name.data);
    if (result_buffer(call, &text, &time) != 0)
        return -1;
    if (value_from_text(&type_timetz, NO_TYPMOD, value_slice(&time), &format_default, call->arena, &time,
                        call->err) != 0)
        return error_set(call->err, "22023", NULL, "numeric time zone \"%.*s\" out of range", (int)name.size,
                         (const char *)name.data);
    *named = (struct named_zone){.offset_us = timetz_of(&time).offset_seconds * US_PER_SECOND};
    return 0;
}

static int make_timestamp(const struct call *call, struct value *out)
{
    int64_t us;
    struct named_zone named = {zone_for(call, call->routine->result_type)};
    if (make_date(call, out) != 0 || read_time(call, 3, &us) != 0 ||
        timestamp_make((__int128)out->integer * US_PER_DAY + us, out, call->err) != 0 ||
        (call->routine->arg_count == 7 && read_zone(call, arg_slice(call, 6), &named) != 0))
        return -1;
    return timestamp_make(timestamp_from_local(out->integer, named.zone) - named.offset_us, out, call->err);
}

static int make_interval(const struct call *call, struct value *out)
{
    enum { YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, SECONDS };
    __int128 given[SECONDS] = {0};
    for (size_t i = 0; i < SECONDS && i < call->routine->arg_count; i++)
        given[i] = call->args[i].integer;
    double us =
        call->routine->arg_count > SECONDS ? rint(call->args[SECONDS].real * (double)US_PER_SECOND) : 0;
    if (!(fabs(us) < 0x1p63))
        return error_set(call->err, "22008", NULL, "interval out of range");
    return interval_make_checked(given[YEARS] * 12 + given[MONTHS], given[WEEKS] * 7 + given[DAYS],
                                 given[HOURS] * US_PER_HOUR + given[MINUTES] * US_PER_MINUTE + (int64_t)us,
                                 call->arena, out, call->err);
}

const struct implementation datetime_making_functions[] = {
    {"make_date", "iii", make_date},         {"make_time", "iif", make_time},
    {"make_timestamp", "*", make_timestamp}, {"make_timestamptz", "*", make_timestamp},
    {"make_interval", "*", make_interval},   {0},
};
