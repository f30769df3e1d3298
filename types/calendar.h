/* types/calendar.h: the Gregorian calendar, extended to all years. Days count from 2000-01-01. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define US_PER_SECOND INT64_C(1000000)
#define US_PER_MINUTE (60 * US_PER_SECOND)
#define US_PER_HOUR (60 * US_PER_MINUTE)
#define US_PER_DAY (24 * US_PER_HOUR)

enum { SECONDS_PER_DAY = 86400, UNIX_EPOCH_DAY = -10957, JULIAN_EPOCH_DAY = -2451545 };

/* Year 0 is 1 BC. */
struct civil_date {
    int64_t year;
    int month, day;
};

/* `divisor` is above zero. */
static inline int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static inline int64_t floor_modulo(int64_t number, int64_t divisor)
{
    return number % divisor + (number % divisor < 0 ? divisor : 0);
}

/* The month is from 1 to 12. The day may run past its end. */
int64_t calendar_day(int64_t year, int month, int day);
struct civil_date calendar_date(int64_t day);
int calendar_month_length(int64_t year, int month);

/* Sunday is 0. */
static inline int calendar_weekday(int64_t day)
{
    return (int)floor_modulo(day + 6, 7);
}

/* ISO 8601's years start on the Monday of the week that holds 4 January. */
int64_t calendar_iso_start(int64_t iso_year);
int64_t calendar_iso_year(int64_t day);
