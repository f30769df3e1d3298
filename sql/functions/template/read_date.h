/* sql/functions/template/read_date.h: the fields that to_date() and to_timestamp() find in their text. */
#pragma once

#include "sql/functions/template/template.h"

enum calendar_style { EITHER_STYLE, GREGORIAN, ISO_WEEKS };

struct found_fields {
    /* By pattern, and 0 where there was none. Each field has one place: HOUR_24 for any hour, YEAR, MONTH,
     * WEEK_OF_YEAR, DAY_OF_YEAR, and DAY_OF_WEEK, where Sunday is 1. ERA is 1 for BC and MERIDIEM for PM. */
    int64_t numbers[FIXED];
    enum calendar_style style;
    bool twelve_hours;
    int year_width, precision, zone_sign;
};

int template_read_date(const struct call *call, struct found_fields *found);
