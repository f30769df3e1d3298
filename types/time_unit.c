#include "types/time_unit.h"

#include <sys/param.h>

#include "types/ascii.h"

enum { UNIT_SIGNIFICANT_BYTES = 10, MAX_SPELLINGS = 6 };

static const char spellings[NO_UNIT][MAX_SPELLINGS][UNIT_SIGNIFICANT_BYTES + 1] = {
    [MICROSECOND] = {"microsecon", "us", "usec", "usecond", "useconds", "usecs"},
    [MILLISECOND] = {"millisecon", "ms", "msec", "msecond", "mseconds", "msecs"},
    [SECOND] = {"second", "s", "sec", "seconds", "secs"},
    [MINUTE] = {"minute", "m", "min", "mins", "minutes"},
    [HOUR] = {"hour", "h", "hours", "hr", "hrs"},
    [DAY] = {"day", "d", "days"},
    [WEEK] = {"week", "w", "weeks"},
    [MONTH] = {"month", "mon", "mons", "months"},
    [QUARTER] = {"quarter", "qtr"},
    [YEAR] = {"year", "y", "years", "yr", "yrs"},
    [DECADE] = {"decade", "dec", "decades", "decs"},
    [CENTURY] = {"century", "c", "cent", "centuries"},
    [MILLENNIUM] = {"millennium", "mil", "millennia", "mils"},
    [ZONE] = {"timezone"},
    [ZONE_HOUR] = {"timezone_h"},
    [ZONE_MINUTE] = {"timezone_m"},
    [DAY_OF_WEEK] = {"dow"},
    [ISO_DAY_OF_WEEK] = {"isodow"},
    [DAY_OF_YEAR] = {"doy"},
    [ISO_YEAR] = {"isoyear"},
    [JULIAN] = {"julian", "j", "jd"},
    [EPOCH] = {"epoch"},
};

enum unit time_unit_named(struct slice text)
{
    char lower[UNIT_SIGNIFICANT_BYTES + 1] = "";
    for (size_t i = 0; i < MIN(text.size, UNIT_SIGNIFICANT_BYTES); i++)
        lower[i] = (char)ascii_lower(text.data[i]);
    for (enum unit unit = 0; unit < NO_UNIT; unit++)
        for (size_t i = 0; i < MAX_SPELLINGS && spellings[unit][i][0]; i++)
            if (memcmp(spellings[unit][i], lower, sizeof lower) == 0)
                return unit;
    return NO_UNIT;
}
