/* types/interval.h: spans of time. The three fields are independent, and each has a sign of its own. */
#pragma once

#include "types/calendar.h"
#include "types/type.h"

/* Wherever a month has to be given a length. */
enum { DAYS_PER_MONTH = 30 };

struct interval {
    int32_t months, days;
    int64_t us;
};

/* Fails only if the arena is full. */
int interval_make(struct interval interval, struct arena *arena, struct value *out, struct error *err);
/* The same, and with 22008 if a field does not fit. */
int interval_make_checked(__int128 months, __int128 days, __int128 us, struct arena *arena, struct value *out,
                          struct error *err);
struct interval interval_of(const struct value *value);
