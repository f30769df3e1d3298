#include "storage/tree/shard_map.h"

#include <assert.h>

static void destroy_map(struct history *history, struct object *object)
{
    struct shard_map *map = (struct shard_map *)object;
    for (size_t i = 0; i < map->count; i++)
        object_release(history, &map->ranges[i].shard->object);
    history_deallocate(history, map, map->size_bytes);
}

struct shard_map *shard_map_create(struct writer *writer, bool hashed, const struct slice *cuts,
                                   size_t cut_count)
{
    assert(!hashed || cut_count == 0);
    size_t count = hashed ? HASHED_SHARD_COUNT : cut_count + 1;
    size_t size = sizeof(struct shard_map) + count * sizeof(struct shard_range);
    for (size_t i = 0; i < cut_count; i++)
        size += cuts[i].size;
    struct shard_map *map = object_create(writer->history, size, destroy_map, writer->err);
    if (!map)
        return NULL;
    map->size_bytes = size;
    map->hashed = hashed;
    uint8_t *keys = (uint8_t *)&map->ranges[count];
    for (size_t i = 0; i < cut_count; keys += cuts[i++].size)
        map->ranges[i + 1].low = slice_of(memcpy(keys, cuts[i].data, cuts[i].size), cuts[i].size);
    for (; map->count < count; map->count++) {
        map->ranges[map->count].shard = shard_create(writer, hashed);
        if (!map->ranges[map->count].shard) {
            object_release(writer->history, &map->object);
            return NULL;
        }
    }
    return map;
}

uint64_t shard_map_entry_count(const struct shard_map *map, struct view view)
{
    uint64_t count = 0;
    for (size_t i = 0; i < map->count; i++)
        count += shard_entry_count((struct shard_view){view, map->ranges[i].shard});
    return count;
}
