/* sql/run/ranges.h: the ranges of keys that a scan reads: one for each key of its IN or ANY, or just one. */
#pragma once

#include "sql/run/cursor.h"
#include "storage/scan.h"

enum { INLINE_KEY_BYTES = 48 };

/* It starts zeroed, and must not move. */
struct ranges {
    struct cursor *cursor;
    struct slice *list; /* those keys, in the index's order; made once if they are constant */
    size_t count;
    struct buffer low, high;
    uint8_t low_space[INLINE_KEY_BYTES], high_space[INLINE_KEY_BYTES];
};

/* At each start of the scan. */
int ranges_start(struct ranges *self, struct cursor *scan);
/* Returns 1, 0 if no row can match, or -1. The range lasts until the next is made. */
int ranges_make(struct ranges *self, size_t number, struct key_range *range);
void ranges_free(struct ranges *self);
