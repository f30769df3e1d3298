/* types/zone_file.h: reads zones from the system's TZif files (RFC 8536). Private to types/. */
#pragma once

#include "base/buffer.h"
#include "types/zone_rule.h"

enum { ZONE_NAME_MAX_BYTES = 255 };

struct zone_transition {
    int64_t instant;
    int32_t offset;
    char label[ZONE_LABEL_BYTES];
};

struct time_zone {
    const struct time_zone *next; /* in its bucket of the cache */
    char name[ZONE_NAME_MAX_BYTES + 1];
    int32_t first_offset; /* before the first transition */
    char first_label[ZONE_LABEL_BYTES];
    struct zone_rule rule; /* from the last transition on */
    bool has_leap_seconds;
    size_t transition_count;
    struct zone_transition transitions[];
};

/* Reads the zone whose path in the zone folder is `name`, in any case. The caller frees `*zone`, which is
 * NULL if there is no such zone. Returns an errno value if it cannot tell, and otherwise 0. */
int zone_file_load(const char *name, struct time_zone **zone);

/* The same from a file's contents, leaving the name empty. */
int zone_file_decode(struct slice contents, struct time_zone **zone);
