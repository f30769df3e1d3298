#include "storage/warmer.h"

#include "storage/table/state.h"
#include "storage/tree/warming.h"

#include <stdlib.h>

enum { CACHED_ENTRIES_MAX = 10000 };

struct warmer {
    struct snapshot *snapshot;
    struct warming warming;
    uint8_t keys[WARMING_KEYS][HASH_BYTES + WARMER_KEY_MAX_BYTES];
};

struct warmer *warmer_create(struct store *store, struct error *err)
{
    struct warmer *warmer = calloc(1, sizeof *warmer);
    if (!warmer)
        error_no_memory(err);
    else if ((warmer->snapshot = snapshot_create(store, err)))
        return warmer;
    free(warmer);
    return NULL;
}

void warmer_destroy(struct warmer *warmer)
{
    if (warmer)
        snapshot_destroy(warmer->snapshot);
    free(warmer);
}

const struct catalog *warmer_catalog(struct warmer *warmer)
{
    if (!warmer->snapshot->catalog)
        snapshot_pin(warmer->snapshot);
    return warmer->snapshot->catalog;
}

bool warmer_is_full(const struct warmer *warmer)
{
    return warmer->warming.count == WARMING_KEYS;
}

static void add(struct warmer *warmer, const struct access *index, struct slice key)
{
    if (key.size == 0 || key.size > WARMER_KEY_MAX_BYTES || warmer_is_full(warmer))
        return;
    uint8_t *space = warmer->keys[warmer->warming.count];
    key = index->contents->hashed ? hash_put_in_front(key, space)
                                  : slice_of(memcpy(space, key.data, key.size), key.size);
    const struct shard_map *shards = access_shards(index, warmer->snapshot->view);
    warming_add(&warmer->warming, shard_map_pick(shards, key)->shard, key);
}

void warmer_add(struct warmer *warmer, const struct index *index, struct slice key)
{
    add(warmer, index->access, key);
}

void warmer_run(struct warmer *warmer)
{
    if (!warmer->snapshot->catalog)
        return;
    warming_run(&warmer->warming, warmer->snapshot->view);
    snapshot_unpin(warmer->snapshot);
}

size_t warm_keys(struct snapshot *snapshot, const struct access *index, key_maker *make, void *context)
{
    struct warmer warmer; /* Clearing it would cost as much as a search. */
    warmer.snapshot = snapshot;
    warmer.warming.count = 0;
    size_t count = 0;
    for (struct slice key; count < WARMING_KEYS && make(context, &key); count++)
        add(&warmer, index, key);
    warming_run(&warmer.warming, snapshot->view);
    return count;
}

bool is_worth_warming(const struct snapshot *snapshot, const struct access *index)
{
    const struct shard_map *map = access_shards(index, snapshot->view);
    const struct shard *first = map->ranges[0].shard;
    return map->count > 1 ||
           (first && shard_entry_count((struct shard_view){snapshot->view, first}) > CACHED_ENTRIES_MAX);
}
