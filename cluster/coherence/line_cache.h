/* cluster/coherence/line_cache.h: the lines of other nodes that this one shares, each with the range of
 * epochs that it is valid for. Any thread may call.
 *
 * It is set-associative, so its size is fixed and nothing is ever rehashed. Readers copy a line out under one
 * of many locks, so any line can be dropped at once. Each has a heat, which hits raise and misses in its set
 * lower. A scan takes only cold places and lowers no heat, so it cannot flush the hot set. */
#pragma once

#include "storage/line/line.h"

struct line_name {
    uint64_t copy_id;
    line_id id;
};

struct line_cache;

/* NULL if there is no memory. Lines are allocated as they come. */
struct line_cache *line_cache_create(size_t budget_bytes);
void line_cache_destroy(struct line_cache *cache);
/* On the thread that fills. */
void line_cache_empty(struct line_cache *cache);

bool line_cache_read(struct line_cache *cache, struct line_name name, uint64_t epoch, bool scanning,
                     struct line *line);

/* Makes a slot for the line before it is asked for, so that an INV that overtakes the answer is not lost.
 * Returns false if it will not be cached. `ticket` is not 0. */
bool line_cache_reserve(struct line_cache *cache, struct line_name name, uint64_t epoch, bool scanning,
                        uint64_t ticket);
/* Fills that slot, if it is still there, narrowing its range to end at `until`. NULL gives the slot up. */
void line_cache_fill(struct line_cache *cache, struct line_name name, uint64_t ticket, const void *line,
                     uint64_t until);

/* The line changes in `epoch`. Older snapshots go on using it. */
void line_cache_close(struct line_cache *cache, struct line_name name, uint64_t epoch, bool pending_too);

struct cache_counts {
    uint64_t bytes, hits, fetches, invalidations;
};

struct cache_counts line_cache_count(const struct line_cache *cache);

static inline uint64_t line_name_hash(struct line_name name)
{
    uint64_t mixed = (name.copy_id * 2 + !!(name.id & LINE_BUCKET)) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) + (name.id & (LINE_BUCKET - 1));
}
