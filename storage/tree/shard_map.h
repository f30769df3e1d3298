/* storage/tree/shard_map.h: the top level of a distributed hash map or B-tree: which shard has which keys,
 * and which nodes have its copies. Every node has every map.
 *
 * A map never changes, apart from its notes of sizes. Its owner keeps a chain of them, so each snapshot finds
 * the shards of its own epoch.
 *
 * Both layouts are cut into ranges of *routes*. A sorted key is its own route. A hashed key's is the four
 * bytes of its hash in reverse, so that shards go by the low bits and leave the high ones to buckets. */
#pragma once

#include "storage/tree/shard.h"

enum { HASHED_SHARD_COUNT = 8 }; /* at first */

struct shard_range {
    struct shard *shard; /* this node's copy, or NULL */
    struct slice low;    /* its lowest route; empty for the first */
    uint64_t id;
    const struct copy *copies;
    size_t copy_count;
    _Atomic uint64_t entry_count, bytes; /* as its owner last reported */
    uint64_t unsplit_bytes;              /* the sequencer's: its size when it was found to have one route */
};

struct shard_map {
    struct object object;
    size_t size_bytes;
    bool hashed;
    size_t count;
    struct shard_range ranges[];
};

/* Copies `low`, `id` and the copies of each range. Where this node is a home, the shard is the one that
 * `previous`, which may be NULL, has under that copy's id, or else a new and empty one. */
struct shard_map *shard_map_create(struct writer *writer, bool hashed, const struct shard_range *ranges,
                                   size_t count, const struct shard_map *previous);

static inline struct slice route_of(bool hashed, struct slice key, uint8_t space[HASH_BYTES])
{
    if (!hashed)
        return key;
    store_be32(space, __builtin_bswap32(load_be32(key.data)));
    return slice_of(space, HASH_BYTES);
}

/* The position of the shard in which a probe for a route lies. */
static inline size_t shard_map_route(const struct shard_map *map, const struct probe *route)
{
    size_t low = 0, high = map->count - 1;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (probe_compare(map->ranges[middle].low, route) <= 0)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* The same for a probe for a key. */
static inline size_t shard_map_position(const struct shard_map *map, const struct probe *probe)
{
    uint8_t space[HASH_BYTES];
    return shard_map_route(map, &(struct probe){route_of(map->hashed, probe->key, space), probe->after});
}

static inline const struct shard_range *shard_map_pick(const struct shard_map *map, struct slice key)
{
    return &map->ranges[shard_map_position(map, &(struct probe){.key = key})];
}

/* Points `from` at the range: at this node's copy, or else through its borrower at another's. */
static inline void shard_view_enter(struct shard_view *from, const struct shard_range *range)
{
    from->shard = range->shard;
    if (!range->shard)
        borrower_enter(from->borrower, range->copies, range->copy_count);
}

/* Exact for the shards that are here, and as last reported for the others. */
uint64_t shard_map_entry_count(const struct shard_map *map, struct view view);
