/* Years are counted from March here, which puts the leap day last. The months from March then have lengths
 * that repeat every five months, or 153 days. */
#include "types/calendar.h"

enum { DAYS_PER_400_YEARS = 146097, MARCH_2000 = 60 };

static int64_t days_before_year(int64_t year_of_cycle)
{
    return year_of_cycle * 365 + year_of_cycle / 4 - year_of_cycle / 100 + year_of_cycle / 400;
}

static int days_before_month(int months_after_march)
{
    return (153 * months_after_march + 2) / 5;
}

int64_t calendar_day(int64_t year, int month, int day)
{
    int64_t years = year - 2000 - (month <= 2);
    return MARCH_2000 + floor_divide(years, 400) * DAYS_PER_400_YEARS +
           days_before_year(floor_modulo(years, 400)) + days_before_month((month + 9) % 12) + day - 1;
}

struct civil_date calendar_date(int64_t day)
{
    int64_t cycles = floor_divide(day - MARCH_2000, DAYS_PER_400_YEARS);
    int64_t day_of_cycle = day - MARCH_2000 - cycles * DAYS_PER_400_YEARS, year = day_of_cycle / 365;
    year -= days_before_year(year) > day_of_cycle;
    int day_of_year = (int)(day_of_cycle - days_before_year(year)), months = (5 * day_of_year + 2) / 153;
    return (struct civil_date){2000 + 400 * cycles + year + (months >= 10), (months + 2) % 12 + 1,
                               day_of_year - days_before_month(months) + 1};
}

int calendar_month_length(int64_t year, int month)
{
    return (int)(calendar_day(year + (month == 12), month % 12 + 1, 1) - calendar_day(year, month, 1));
}

int64_t calendar_iso_start(int64_t iso_year)
{
    int64_t fourth = calendar_day(iso_year, 1, 4);
    return fourth - (calendar_weekday(fourth) + 6) % 7;
}

int64_t calendar_iso_year(int64_t day)
{
    int64_t thursday = day - (calendar_weekday(day) + 6) % 7 + 3;
    return calendar_date(thursday).year;
}
