/* types/datetime.h: dates (days since 2000) and timestamps (microseconds since 2000), and their ranges. */
#pragma once

#include "types/calendar.h"
#include "types/type.h"

#define DATE_MINUS_INFINITY INT32_MIN
#define DATE_INFINITY INT32_MAX
#define TIMESTAMP_MINUS_INFINITY INT64_MIN
#define TIMESTAMP_INFINITY INT64_MAX

/* Both start on 4714-11-24 BC. Dates end with the year 5874897, and timestamps with 294276. */
enum { FIRST_DAY = JULIAN_EPOCH_DAY, DATE_END_DAY = 2145031949, TIMESTAMP_END_DAY = 106751983 };

/* Each of these is false for the infinities. */
static inline bool date_in_range(int64_t date)
{
    return date >= FIRST_DAY && date < DATE_END_DAY;
}

static inline bool timestamp_in_range(__int128 timestamp)
{
    return timestamp >= FIRST_DAY * US_PER_DAY && timestamp < TIMESTAMP_END_DAY * US_PER_DAY;
}

static inline bool timestamp_is_finite(int64_t timestamp)
{
    return timestamp != TIMESTAMP_MINUS_INFINITY && timestamp != TIMESTAMP_INFINITY;
}

/* For a clock's reading, which is always in range. */
static inline int64_t timestamp_of_clock(int64_t unix_us)
{
    return unix_us + UNIX_EPOCH_DAY * US_PER_DAY;
}

/* These make finite values, and fail with 22008 outside the range. Timestamps may be with or without zone. */
int date_make(int64_t days, struct value *out, struct error *err);
int timestamp_make(__int128 us, struct value *out, struct error *err);

/* What a clock in the zone shows at a finite instant, and the reverse. The results are not range-checked. */
int64_t timestamp_to_local(int64_t instant, const struct time_zone *zone);
__int128 timestamp_from_local(__int128 local, const struct time_zone *zone);
