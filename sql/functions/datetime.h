/* sql/functions/datetime.h: what the date and time functions share. */
#pragma once

#include "sql/functions/routine.h"

/* A zone named by an argument: an abbreviation's fixed offset (with a NULL zone), or else a zone. */
struct named_zone {
    const struct time_zone *zone;
    int64_t offset_us;
};

int named_zone_find(struct slice name, struct named_zone *out, struct error *err);
/* The first argument of AT TIME ZONE, which is a name or an interval. */
int named_zone_of(const struct call *call, struct named_zone *out);

/* The session's zone for a timestamptz, and none for other types. */
static inline const struct time_zone *zone_for(const struct call *call, const struct type *type)
{
    return type == &type_timestamptz ? call->environment->format.zone : NULL;
}

/* A date's midnight. The infinities stay infinite. */
int date_as_timestamp(int64_t date, const struct time_zone *zone, struct value *out, struct error *err);

/* 1 in a call of +, and -1 in a call of -. */
static inline int operator_sign(const struct call *call)
{
    return call->routine->name[0] == '-' ? -1 : 1;
}
