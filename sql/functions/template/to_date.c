/* to_date() and to_timestamp(): makes one moment of the fields that were found. */
#include <inttypes.h>

#include "sql/functions/template/read_date.h"
#include "types/datetime.h"

enum { MAX_ZONE_HOURS = 15 };

#define SOURCE_TEXT(call) (int)(call)->args[0].size, (const char *)(call)->args[0].data

struct moment {
    int64_t day, time_us;
    struct found_fields found;
};

static int out_of_range(const struct call *call)
{
    return error_set(call->err, "22008", NULL, "date/time field value out of range: \"%.*s\"",
                     SOURCE_TEXT(call));
}

/* A century counts only with a year of at most two digits. */
static int64_t year_of(const struct found_fields *found)
{
    int64_t sign = found->numbers[ERA] ? -1 : 1, year = found->numbers[YEAR],
            century = sign * found->numbers[CENTURY];
    if (century == 0 || (year && found->year_width > 2))
        return sign * year + (sign * year < 0);
    int64_t within = year == 0 ? (century > 0 ? 1 : 100) : year % 100 ? year % 100 : 100;
    return century > 0 ? (century - 1) * 100 + within : (century + 1) * 100 - within + 1;
}

/* A day of the year gives way to a month, or a day of the month, other than the first. */
static void apply_day_of_year(int64_t number, struct civil_date *date)
{
    int month = 1;
    for (; month <= 12 && number > calendar_month_length(date->year, month); month++)
        number -= calendar_month_length(date->year, month);
    date->month = date->month <= 1 ? month : date->month;
    date->day = date->day <= 1 ? (int)number : date->day;
}

static int find_day(const struct call *call, const struct found_fields *found, int64_t *day)
{
    const int64_t *numbers = found->numbers;
    bool iso = found->style == ISO_WEEKS, whole = numbers[JULIAN_DAY] || (iso && numbers[WEEK_OF_YEAR]);
    struct civil_date date = {year_of(found), 1, 1};
    int64_t in_year = numbers[DAY_OF_YEAR], weeks = numbers[WEEK_OF_YEAR], weekday = numbers[DAY_OF_WEEK];
    int64_t in_month = numbers[WEEK_OF_MONTH] ? numbers[WEEK_OF_MONTH] * 7 - 6 : numbers[DAY_OF_MONTH];
    if (in_month != (int32_t)in_month || weeks != (int16_t)weeks)
        return out_of_range(call);
    if (numbers[JULIAN_DAY])
        date = calendar_date(numbers[JULIAN_DAY] + JULIAN_EPOCH_DAY);
    if (weeks && iso)
        date = calendar_date(calendar_iso_start(date.year) + (weeks - 1) * 7 +
                             (weekday > 1 ? weekday - 2
                              : weekday   ? 6
                                          : 0));
    else if (weeks)
        in_year = weeks * 7 - 6;
    date.day = in_month ? (int)in_month : date.day;
    date.month = numbers[MONTH] ? (int)numbers[MONTH] : date.month;
    if (in_year && (date.month <= 1 || date.day <= 1)) {
        if (date.year == 0 && !numbers[ERA])
            return error_set(call->err, "22007", NULL,
                             "cannot calculate day of year without year information");
        if (iso)
            date = calendar_date(calendar_iso_start(date.year) + in_year - 1);
        else
            apply_day_of_year(in_year, &date);
    }
    /* With no year, a day may run past the end of its month. */
    whole |= numbers[YEAR] || numbers[CENTURY];
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > (whole ? calendar_month_length(date.year, date.month) : 31))
        return out_of_range(call);
    *day = calendar_day(date.year, date.month, date.day);
    return 0;
}

static int find_moment(const struct call *call, struct moment *moment)
{
    if (template_read_date(call, &moment->found) != 0)
        return -1;
    const int64_t *numbers = moment->found.numbers, all = numbers[SECOND_OF_DAY];
    int64_t hours = numbers[HOUR_24] ? numbers[HOUR_24] : all / 3600;
    int64_t minutes = numbers[MINUTE] ? numbers[MINUTE] : all / 60 % 60;
    int64_t seconds = numbers[SECOND] ? numbers[SECOND] : all % 60,
            us = numbers[MILLISECOND] * 1000 + numbers[MICROSECOND];
    if (moment->found.twelve_hours) {
        if (hours < 1 || hours > 12)
            return error_set(call->err, "22007", "Use the 24-hour clock, or give an hour between 1 and 12.",
                             "hour \"%" PRId64 "\" is invalid for the 12-hour clock", hours);
        hours = hours % 12 + 12 * numbers[MERIDIEM];
    }
    if (find_day(call, &moment->found, &moment->day) != 0)
        return -1;
    if ((hours | minutes | seconds | us) < 0 || hours >= 24 || minutes >= 60 || seconds >= 60 ||
        us >= US_PER_SECOND)
        return out_of_range(call);
    if ((numbers[ZONE_HOUR] | numbers[ZONE_MINUTE]) < 0 || numbers[ZONE_HOUR] > MAX_ZONE_HOURS ||
        numbers[ZONE_MINUTE] >= 60)
        return error_set(call->err, "22009", NULL, "time zone displacement out of range: \"%.*s\"",
                         SOURCE_TEXT(call));
    moment->time_us = hours * US_PER_HOUR + minutes * US_PER_MINUTE + seconds * US_PER_SECOND + us;
    return 0;
}

static int to_date(const struct call *call, struct value *out)
{
    struct moment moment;
    if (find_moment(call, &moment) != 0)
        return -1;
    if (!date_in_range(moment.day))
        return error_set(call->err, "22008", NULL, "date out of range: \"%.*s\"", SOURCE_TEXT(call));
    return result_integer(out, moment.day);
}

static int to_timestamp(const struct call *call, struct value *out)
{
    struct moment moment;
    if (find_moment(call, &moment) != 0)
        return -1;
    const struct found_fields *found = &moment.found;
    __int128 us = (__int128)moment.day * US_PER_DAY + moment.time_us;
    if (found->zone_sign)
        us -= (__int128)found->zone_sign *
              (found->numbers[ZONE_HOUR] * US_PER_HOUR + found->numbers[ZONE_MINUTE] * US_PER_MINUTE);
    else if (date_in_range(moment.day))
        us = timestamp_from_local(us, call->environment->format.zone);
    if (timestamp_make(us, out, call->err) != 0)
        return -1;
    return value_fit(&type_timestamptz, found->precision ? found->precision : NO_TYPMOD, true, call->arena,
                     out, call->err);
}

const struct implementation date_reading_functions[] = {
    {"to_date", "tt", to_date},
    {"to_timestamp", "tt", to_timestamp},
    {0},
};
