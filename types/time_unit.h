/* types/time_unit.h: the units that intervals, date_trunc() and extract() name. */
#pragma once

#include "base/bytes.h"

/* The order matters: date_trunc() takes those up to MILLENNIUM, and knows of those up to ZONE_MINUTE. */
enum unit {
    MICROSECOND,
    MILLISECOND,
    SECOND,
    MINUTE,
    HOUR,
    DAY,
    WEEK,
    MONTH,
    QUARTER,
    YEAR,
    DECADE,
    CENTURY,
    MILLENNIUM,
    ZONE,
    ZONE_HOUR,
    ZONE_MINUTE,
    DAY_OF_WEEK,
    ISO_DAY_OF_WEEK,
    DAY_OF_YEAR,
    ISO_YEAR,
    JULIAN,
    EPOCH,
    NO_UNIT
};

/* In any case and any of its spellings. */
enum unit time_unit_named(struct slice text);
