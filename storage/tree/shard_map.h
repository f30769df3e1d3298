/* storage/tree/shard_map.h: the top level of a distributed hash map or B-tree: which shard has which keys.
 * A map never changes. Its owner keeps a chain of them, so each snapshot finds the shards of its own epoch.
 */
#pragma once

#include "storage/tree/shard.h"

enum { HASHED_SHARD_COUNT = 8 };

struct shard_map {
    struct object object;
    size_t size_bytes;
    bool hashed;
    size_t count;
    struct shard_range {
        struct shard *shard;
        struct slice low; /* of a sorted shard's keys; empty for the first */
    } ranges[];
};

/* New empty shards. A sorted map is cut at `cuts`, which ascend and are copied; a hashed one takes none. */
struct shard_map *shard_map_create(struct writer *writer, bool hashed, const struct slice *cuts,
                                   size_t cut_count);

/* The position of the shard in which the probe lies. */
static inline size_t shard_map_position(const struct shard_map *map, const struct probe *probe)
{
    /* Buckets use the hash's high bits. */
    if (map->hashed)
        return load_be32(probe->key.data) % HASHED_SHARD_COUNT;
    size_t low = 0, high = map->count - 1;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (probe_compare(map->ranges[middle].low, probe) <= 0)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static inline struct shard *shard_map_pick(const struct shard_map *map, struct slice key)
{
    return map->ranges[shard_map_position(map, &(struct probe){.key = key})].shard;
}

uint64_t shard_map_entry_count(const struct shard_map *map, struct view view);
