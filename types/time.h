/* types/time.h: times of day, from 00:00:00 to 24:00:00, without and with an offset from Greenwich. */
#pragma once

#include "types/calendar.h"
#include "types/type.h"

struct timetz {
    int64_t us;
    int32_t offset_seconds; /* east of Greenwich */
};

/* These fail with 22008 outside the day, and with 22009 for an offset of 16 hours or more. */
int time_make(int64_t us, struct value *out, struct error *err);
int timetz_make(struct timetz time, struct value *out, struct error *err);

/* Unchecked: the time is within the day, and the offset is a zone's. */
struct value timetz_value(struct timetz time);
struct timetz timetz_of(const struct value *value);
