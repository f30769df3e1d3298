/* types/datetime_parse.h: reads the text of a date, time or timestamp. Private to types/. */
#pragma once

#include "types/methods.h"

struct parsed_datetime {
    int infinity;        /* its sign, or 0 */
    int64_t day;         /* not range-checked */
    int64_t time_us;     /* can be a day or more */
    int64_t fraction_us; /* apart, because rounding up to a second does not affect the zone's offset */
    /* The zone given, or else the session's. If an offset was given instead, it is NULL. */
    const struct time_zone *zone;
    int32_t offset_seconds;
};

/* For a time, `day` is today unless one was given, and the time is within the day. */
int datetime_parse(const struct input *input, struct parsed_datetime *out);
