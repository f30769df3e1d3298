/* types/zone.h: time zones, from the system's TZif files or from POSIX rules. Safe on any thread.
 *
 * Times here are seconds since 2000, and offsets are seconds east of Greenwich. A NULL zone is UTC. */
#pragma once

#include "types/type.h"

int32_t zone_offset_at(const struct time_zone *zone, int64_t instant);
/* Such as CEST. It lives for ever. */
const char *zone_label_at(const struct time_zone *zone, int64_t instant);
/* The offset to read a clock's time with. A skipped time takes the offset before the change, and a repeated
 * time the one after it. */
int32_t zone_offset_of_local(const struct time_zone *zone, int64_t local);

/* Finds a file's name or a POSIX rule, in any case. Sets `*zone` to NULL if it is neither. */
int zone_by_name(struct slice name, const struct time_zone **zone, struct error *err);

/* Looks among PostgreSQL's default abbreviations. Returns 1 if it is one, and 0 if not. It fails with 0A000
 * for those whose meaning has changed over time. */
int zone_abbreviation(struct slice name, int32_t *offset, struct error *err);

enum { ZONE_OFFSET_MAX_BYTES = sizeof "+167:59:59" };

/* Writes "+05", "+05:30" or "+05:30:15", and returns the address after it. */
uint8_t *zone_put_offset(uint8_t *to, int32_t offset);
