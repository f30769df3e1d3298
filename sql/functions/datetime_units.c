/* date_trunc(), extract() and date_part(). */
#include <math.h>
#include <sys/param.h>

#include "sql/functions/datetime.h"
#include "sql/functions/implementation.h"
#include "types/ascii.h"
#include "types/datetime.h"
#include "types/interval.h"
#include "types/numeric.h"
#include "types/text.h"
#include "types/time.h"
#include "types/time_unit.h"

static const int64_t unit_us[DAY] = {1, 1000, US_PER_SECOND, US_PER_MINUTE, US_PER_HOUR};
static const int32_t unit_months[] = {
    [MONTH] = 1, [QUARTER] = 3, [YEAR] = 12, [DECADE] = 120, [CENTURY] = 1200, [MILLENNIUM] = 12000};

static int refuse_unit(const struct call *call, const struct type *type, bool recognized)
{
    struct slice text = text_as_name(arg_slice(call, 0));
    char lower[NAME_MAX_BYTES + 1] = "";
    for (size_t i = 0; i < text.size; i++)
        lower[i] = (char)ascii_lower(text.data[i]);
    return error_set(call->err, recognized ? "0A000" : "22023", NULL, "unit \"%s\" not %s for type %s", lower,
                     recognized ? "supported" : "recognized", type->sql_name);
}

static int64_t monday_of(int64_t day)
{
    return day - (calendar_weekday(day) + 6) % 7;
}

/* The first day of the week, month or longer unit that holds `day`. */
static int64_t first_day_of(enum unit unit, int64_t day)
{
    struct civil_date date = calendar_date(day);
    switch (unit) {
    case WEEK:
        return monday_of(day);
    case MONTH:
        return calendar_day(date.year, date.month, 1);
    case QUARTER:
        return calendar_day(date.year, date.month - (date.month - 1) % 3, 1);
    case YEAR:
        return calendar_day(date.year, 1, 1);
    case DECADE:
        return calendar_day(date.year - floor_modulo(date.year, 10), 1, 1);
    case CENTURY:
        return calendar_day(date.year - floor_modulo(date.year - 1, 100), 1, 1);
    case MILLENNIUM:
        return calendar_day(date.year - floor_modulo(date.year - 1, 1000), 1, 1);
    default:
        return day;
    }
}

static int date_trunc(const struct call *call, struct value *out)
{
    const struct type *type = call->routine->result_type;
    int64_t us = call->args[1].integer;
    if (!timestamp_is_finite(us))
        return result_integer(out, us);
    struct named_zone named = {type == &type_timestamptz ? call->environment->format.zone : NULL};
    if (call->routine->arg_count == 3 && named_zone_find(arg_slice(call, 2), &named, call->err) != 0)
        return -1;
    enum unit unit = time_unit_named(arg_slice(call, 0));
    if (unit > MILLENNIUM)
        return refuse_unit(call, type, unit <= ZONE_MINUTE);
    int64_t local = timestamp_to_local(us, named.zone) + named.offset_us;
    if (unit < DAY) /* These keep the offset, even across a change of the clocks. */
        return timestamp_make(us - floor_modulo(local, unit_us[unit]), out, call->err);
    int64_t midnight = first_day_of(unit, floor_divide(local, US_PER_DAY)) * US_PER_DAY;
    return timestamp_make(timestamp_from_local(midnight, named.zone) - named.offset_us, out, call->err);
}

/* A finite date or timestamp as a clock shows it. */
struct moment {
    int64_t day, time_us, offset_seconds;
};

/* There is no year, century or millennium 0. */
static int64_t ordinal(int64_t year, int64_t span)
{
    return floor_divide(year - 1, span) + (year > 0);
}

static int64_t whole_field(enum unit unit, struct moment moment)
{
    struct civil_date date = calendar_date(moment.day);
    int64_t thursday = monday_of(moment.day) + 3; /* which decides the week's year */
    switch (unit) {
    case MINUTE:
        return moment.time_us / US_PER_MINUTE % 60;
    case HOUR:
        return moment.time_us / US_PER_HOUR;
    case DAY:
        return date.day;
    case WEEK:
        return (thursday - first_day_of(YEAR, thursday)) / 7 + 1;
    case MONTH:
        return date.month;
    case QUARTER:
        return (date.month + 2) / 3;
    case YEAR:
        return ordinal(date.year, 1);
    case DECADE:
        return floor_divide(date.year, 10);
    case CENTURY:
        return ordinal(date.year, 100);
    case MILLENNIUM:
        return ordinal(date.year, 1000);
    case ZONE:
        return moment.offset_seconds;
    case ZONE_HOUR:
        return moment.offset_seconds / 3600;
    case ZONE_MINUTE:
        return moment.offset_seconds / 60 % 60;
    case DAY_OF_WEEK:
        return calendar_weekday(moment.day);
    case ISO_DAY_OF_WEEK:
        return moment.day - monday_of(moment.day) + 1;
    case DAY_OF_YEAR:
        return moment.day - first_day_of(YEAR, moment.day) + 1;
    case ISO_YEAR:
        return ordinal(calendar_date(thursday).year, 1);
    case JULIAN:
        return moment.day - JULIAN_EPOCH_DAY;
    case EPOCH:
        return (moment.day - UNIX_EPOCH_DAY) * SECONDS_PER_DAY;
    default:
        return moment.time_us % US_PER_MINUTE;
    }
}

/* The sums are grouped as PostgreSQL groups them, so that they round alike. */
static double real_field(enum unit unit, int64_t us, struct moment moment)
{
    int64_t day_seconds = moment.time_us / US_PER_SECOND;
    double seconds = (double)(day_seconds % 60), fraction_us = (double)(moment.time_us % US_PER_SECOND);
    int64_t unix_us;
    switch (unit) {
    case MILLISECOND:
        return seconds * 1e3 + fraction_us / 1e3;
    case SECOND:
        return seconds + fraction_us / 1e6;
    case JULIAN:
        return (double)whole_field(unit, moment) +
               ((double)day_seconds + fraction_us / 1e6) / SECONDS_PER_DAY;
    case EPOCH:
        if (__builtin_sub_overflow(us, timestamp_of_clock(0), &unix_us))
            return ((double)us - (double)timestamp_of_clock(0)) / 1e6;
        return (double)unix_us / 1e6;
    default:
        return (double)whole_field(unit, moment);
    }
}

/* Beyond 64 bits PostgreSQL divides, which loses the last decimals. */
static int exact_epoch(const struct call *call, int64_t us, struct value *out)
{
    struct value million = value_integer(US_PER_SECOND);
    if (numeric_from_int128((__int128)us - timestamp_of_clock(0), 0, call->arena, out, call->err) != 0)
        return -1;
    if (out->form == NUMERIC_SMALL)
        return result_value(out, numeric_small(out->integer, 6));
    if (numeric_divide(out, &million, call->arena, out, call->err) != 0)
        return -1;
    return numeric_round(out, 6, ROUND_NEAREST, call->arena, out, call->err);
}

static int exact_field(const struct call *call, enum unit unit, int64_t us, struct moment moment,
                       struct value *out)
{
    if (unit == EPOCH)
        return exact_epoch(call, us, out);
    *out = numeric_small(whole_field(unit, moment), unit <= SECOND ? 3 * (int)(unit - MICROSECOND) : 0);
    if (unit != JULIAN)
        return 0;
    struct value fraction = value_integer(moment.time_us), day = value_integer(US_PER_DAY);
    if (numeric_divide(&fraction, &day, call->arena, &fraction, call->err) != 0)
        return -1;
    return numeric_add(out, &fraction, call->arena, out, call->err);
}

/* Fields that only grow are infinite, and those that go round are NULL. */
static int infinite_field(const struct call *call, enum unit unit, bool negative, struct value *out)
{
    if (unit < ISO_YEAR && (unit < YEAR || unit > MILLENNIUM))
        return result_value(out, value_null());
    if (call->routine->result_type == &type_float8)
        return result_value(out, value_real(negative ? -INFINITY : INFINITY));
    return result_value(out, numeric_special(negative ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY));
}

/* Fields have one more name than date_trunc()'s units do. */
static enum unit find_field(const struct call *call)
{
    return ascii_is_word(arg_slice(call, 0), "mm") ? MINUTE : time_unit_named(arg_slice(call, 0));
}

static bool is_zone_field(enum unit unit)
{
    return unit >= ZONE && unit <= ZONE_MINUTE;
}

static int field_of(const struct call *call, const struct type *type, int64_t us, struct value *out)
{
    enum unit unit = find_field(call);
    if (unit == NO_UNIT)
        return refuse_unit(call, type, false);
    if (!timestamp_is_finite(us))
        return infinite_field(call, unit, us < 0, out);
    if (type == &type_timestamp && is_zone_field(unit))
        return refuse_unit(call, type, true);
    int64_t local = type == &type_timestamp ? us : timestamp_to_local(us, call->environment->format.zone);
    struct moment moment = {floor_divide(local, US_PER_DAY), floor_modulo(local, US_PER_DAY),
                            (local - us) / US_PER_SECOND};
    if (call->routine->result_type == &type_float8)
        return result_value(out, value_real(real_field(unit, us, moment)));
    return exact_field(call, unit, us, moment, out);
}

static int timestamp_field(const struct call *call, struct value *out)
{
    return field_of(call, call->routine->arg_types[1], call->args[1].integer, out);
}

static int midnight_field(const struct call *call, struct value *out)
{
    struct value midnight;
    if (date_as_timestamp(call->args[1].integer, NULL, &midnight, call->err) != 0)
        return -1;
    return field_of(call, &type_timestamp, midnight.integer, out);
}

static int date_field(const struct call *call, struct value *out)
{
    enum unit unit = find_field(call);
    int64_t date = call->args[1].integer;
    if (unit == NO_UNIT || unit < DAY || is_zone_field(unit))
        return refuse_unit(call, &type_date, unit != NO_UNIT);
    if (!date_in_range(date))
        return infinite_field(call, unit, date < 0, out);
    return result_integer(out, whole_field(unit, (struct moment){date}));
}

static int result_whole(const struct call *call, int64_t number, struct value *out)
{
    return result_value(out, call->routine->result_type == &type_float8 ? value_real((double)number)
                                                                        : value_integer(number));
}

/* An hour or less of a time or an interval. */
static int clock_field(const struct call *call, enum unit unit, int64_t us, struct value *out)
{
    struct moment moment = {.time_us = us};
    if (call->routine->result_type == &type_float8)
        return result_value(out, value_real(real_field(unit, us, moment)));
    return exact_field(call, unit, us, moment, out);
}

static int time_field(const struct call *call, struct value *out)
{
    const struct type *type = call->routine->arg_types[1];
    struct timetz time =
        type == &type_timetz ? timetz_of(&call->args[1]) : (struct timetz){call->args[1].integer};
    enum unit unit = find_field(call);
    int64_t us = time.us - time.offset_seconds * US_PER_SECOND;
    if (unit == EPOCH)
        return result_value(out, call->routine->result_type == &type_float8
                                     ? value_real((double)time.us / 1e6 - time.offset_seconds)
                                     : numeric_small(us, 6));
    if (type == &type_timetz && is_zone_field(unit))
        return result_whole(call, whole_field(unit, (struct moment){.offset_seconds = time.offset_seconds}),
                            out);
    return unit < DAY ? clock_field(call, unit, time.us, out) : refuse_unit(call, type, unit != NO_UNIT);
}

/* A year has 365.25 days here, and any other month 30. */
static int interval_epoch(const struct call *call, struct interval given, struct value *out)
{
    int64_t years = given.months / 12, months = given.months % 12;
    int64_t seconds[] = {years * (1461 * SECONDS_PER_DAY / 4), months * DAYS_PER_MONTH * SECONDS_PER_DAY,
                         (int64_t)given.days * SECONDS_PER_DAY};
    if (call->routine->result_type == &type_float8)
        return result_value(out, value_real((double)given.us / 1e6 + (double)seconds[0] + (double)seconds[1] +
                                            (double)seconds[2]));
    return numeric_from_int128((__int128)(seconds[0] + seconds[1] + seconds[2]) * US_PER_SECOND + given.us, 6,
                               call->arena, out, call->err);
}

static int interval_field(const struct call *call, struct value *out)
{
    struct interval given = interval_of(&call->args[1]);
    enum unit unit = find_field(call);
    if (unit == EPOCH)
        return interval_epoch(call, given, out);
    if (unit == WEEK || unit > MILLENNIUM)
        return refuse_unit(call, &type_interval, unit != NO_UNIT);
    if (unit <= DAY)
        return unit == DAY ? result_whole(call, given.days, out) : clock_field(call, unit, given.us, out);
    return result_whole(
        call, (unit < YEAR ? given.months % 12 : given.months) / unit_months[unit] + (unit == QUARTER), out);
}

static int interval_trunc(const struct call *call, struct value *out)
{
    struct interval given = interval_of(&call->args[1]);
    enum unit unit = time_unit_named(arg_slice(call, 0));
    if (unit == WEEK || unit > MILLENNIUM)
        return refuse_unit(call, &type_interval, unit <= ZONE_MINUTE);
    given.us = unit < DAY ? given.us - given.us % unit_us[unit] : 0;
    if (unit > DAY)
        given = (struct interval){given.months - given.months % unit_months[unit]};
    return interval_make(given, call->arena, out, call->err);
}

const struct implementation datetime_unit_functions[] = {
    {"date_trunc", "tm", date_trunc},     {"date_trunc", "tz*", date_trunc},
    {"extract", "td", date_field},        {"extract", "tm", timestamp_field},
    {"extract", "tz", timestamp_field},   {"date_part", "td", midnight_field},
    {"date_part", "tm", timestamp_field}, {"date_part", "tz", timestamp_field},
    {"date_trunc", "tv", interval_trunc}, {"extract", "tv", interval_field},
    {"date_part", "tv", interval_field},  {"extract", "th", time_field},
    {"date_part", "th", time_field},      {"extract", "tw", time_field},
    {"date_part", "tw", time_field},      {0},
};
