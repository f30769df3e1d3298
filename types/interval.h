/* types/interval.h: spans of time. The three fields are independent, and each has a sign of its own. */
#pragma once

#include "types/calendar.h"
#include "types/type.h"

struct interval {
    int32_t months, days;
    int64_t us;
};

/* Fails only if the arena is full. */
int interval_make(struct interval interval, struct arena *arena, struct value *out, struct error *err);
struct interval interval_of(const struct value *value);
