/* sql/run/group_cache.h: finds the groups of a batch's rows without building their keys.
 *
 * It remembers the very bits of a few short columns. Values that are equal but differ in those, as 1.0 and
 * 1.00 do, merely miss, and the caller finds their group in the usual way. */
#pragma once

#include "sql/run/cursor.h"
#include "storage/batch.h"

enum { GROUP_CACHE_MAX_KEYS = 4 };

struct group_cache {
    bool is_made;
    size_t key_count; /* 0 if the keys do not suit it */
    const struct value *columns[GROUP_CACHE_MAX_KEYS];
    uint64_t *entries; /* two words for each key, and the group */
    unsigned hash_shift;
};

/* It lasts for the aggregation's pass, and serves that one batch, as it is refilled. */
int group_cache_init(struct group_cache *cache, struct cursor *aggregation, const struct list *keys,
                     const struct range *range, const struct batch *batch);

/* Gives each row's group, or NULL. Returns whether it knew them all. */
bool group_cache_find(const struct group_cache *cache, const struct batch *batch, uint8_t **groups);
void group_cache_add(struct group_cache *cache, size_t place, uint8_t *group);
