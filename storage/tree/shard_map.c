#include "storage/tree/shard_map.h"

static void destroy_map(struct history *history, struct object *object)
{
    struct shard_map *map = (struct shard_map *)object;
    for (size_t i = 0; i < map->count; i++)
        object_release(history, (struct object *)map->ranges[i].shard);
    history_deallocate(history, map, map->size_bytes);
}

static int take_shard(struct writer *writer, bool hashed, struct shard_range *range,
                      const struct shard_map *previous)
{
    const struct shard_range *before =
        previous ? &previous->ranges[shard_map_route(previous, &(struct probe){.key = range->low})] : NULL;
    if (before && before->id == range->id) {
        range->entry_count = before->entry_count;
        range->bytes = before->bytes;
        range->unsplit_bytes = before->unsplit_bytes;
    }
    for (const struct copy *copy = range->copies; copy < range->copies + range->copy_count; copy++) {
        if (copy->id > writer->last_copy_id)
            writer->last_copy_id = copy->id;
        if (copy->home != writer_member(writer) || range->shard)
            continue;
        if (before && before->shard && before->shard->id == copy->id)
            (range->shard = before->shard)->object.references++;
        else if (!(range->shard = shard_create(writer, copy->id, hashed)))
            return -1;
    }
    return 0;
}

struct shard_map *shard_map_create(struct writer *writer, bool hashed, const struct shard_range *ranges,
                                   size_t count, const struct shard_map *previous)
{
    size_t copy_count = 0, key_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        copy_count += ranges[i].copy_count;
        key_bytes += ranges[i].low.size;
    }
    size_t size =
        sizeof(struct shard_map) + count * sizeof *ranges + copy_count * sizeof(struct copy) + key_bytes;
    struct shard_map *map = object_create(writer->history, size, destroy_map, writer->err);
    if (!map)
        return NULL;
    map->size_bytes = size;
    map->hashed = hashed;
    struct copy *copies = (struct copy *)&map->ranges[count];
    uint8_t *keys = (uint8_t *)(copies + copy_count);
    for (const struct shard_range *plan = ranges; plan < ranges + count; plan++) {
        struct shard_range *range = &map->ranges[map->count++];
        range->id = plan->id;
        range->low = slice_of(keys, plan->low.size);
        range->copies = copies;
        range->copy_count = plan->copy_count;
        if (plan->low.size)
            memcpy(keys, plan->low.data, plan->low.size);
        memcpy(copies, plan->copies, plan->copy_count * sizeof *copies);
        keys += plan->low.size;
        copies += plan->copy_count;
        if (take_shard(writer, hashed, range, previous) != 0) {
            object_release(writer->history, &map->object);
            return NULL;
        }
    }
    return map;
}

uint64_t shard_map_entry_count(const struct shard_map *map, struct view view)
{
    uint64_t count = 0;
    for (const struct shard_range *range = map->ranges; range < map->ranges + map->count; range++)
        count +=
            range->shard ? shard_entry_count((struct shard_view){view, range->shard}) : range->entry_count;
    return count;
}
