/*   record  hashed, count of ranges; for each: id, lowest route, count of copies; for each: id, home */
#include "storage/table/layout.h"

#include "base/order.h"
#include "base/reader.h"

#include <stdlib.h>

static int make_room(struct layout_plan *plan, bool hashed, size_t count, struct error *err)
{
    plan->hashed = hashed;
    plan->count = count;
    plan->ranges = arena_array(&plan->arena, count + 1, sizeof *plan->ranges);
    return plan->ranges ? 0 : error_no_memory(err);
}

int layout_plan_house(struct layout_plan *plan, struct writer *writer, struct shard_range *range,
                      const uint64_t *homes, size_t count, bool anew)
{
    struct copy *copies = arena_array(&plan->arena, count, sizeof *copies);
    if (!copies)
        return error_no_memory(writer->err);
    for (size_t i = 0; i < count; i++) {
        copies[i].home = homes[i];
        for (size_t old = 0; !anew && old < range->copy_count; old++)
            if (range->copies[old].home == homes[i])
                copies[i].id = range->copies[old].id;
        if (!copies[i].id)
            copies[i].id = ++writer->last_copy_id;
    }
    range->copies = copies;
    range->copy_count = count;
    return 0;
}

int layout_plan_place(struct layout_plan *plan, struct writer *writer, struct shard_range *range, int copies)
{
    uint64_t homes[SHARD_MAX_COPIES];
    homes[0] = writer_member(writer);
    range->id = ++writer->last_copy_id;
    size_t count = writer->relay ? writer->relay->place(writer->relay, range->id, copies, homes) : 1;
    return layout_plan_house(plan, writer, range, homes, count, true);
}

int layout_plan_empty(struct layout_plan *plan, struct writer *writer, bool hashed, int copies)
{
    if (make_room(plan, hashed, hashed ? HASHED_SHARD_COUNT : 1, writer->err) != 0)
        return -1;
    for (size_t i = 0; i < plan->count; i++) {
        uint8_t *low = arena_alloc(&plan->arena, HASH_BYTES);
        if (!low)
            return error_no_memory(writer->err);
        store_be32(low, (uint32_t)(((uint64_t)i << 32) / plan->count));
        plan->ranges[i].low = slice_of(low, i ? HASH_BYTES : 0);
        if (layout_plan_place(plan, writer, &plan->ranges[i], copies) != 0)
            return -1;
    }
    return 0;
}

int layout_plan_from(struct layout_plan *plan, struct writer *writer, const struct shard_map *map)
{
    if (make_room(plan, map->hashed, map->count, writer->err) != 0)
        return -1;
    for (size_t i = 0; i < map->count; i++) {
        const struct shard_range *range = &map->ranges[i];
        plan->ranges[i] = (struct shard_range){NULL, range->low, range->id, range->copies, range->copy_count};
    }
    return 0;
}

void layout_plan_write(const struct layout_plan *plan, struct buffer *record)
{
    buffer_append_byte(record, plan->hashed);
    buffer_append_varint(record, plan->count);
    for (const struct shard_range *range = plan->ranges; range < plan->ranges + plan->count; range++) {
        buffer_append_varint(record, range->id);
        buffer_append_sized(record, range->low);
        buffer_append_varint(record, range->copy_count);
        for (size_t i = 0; i < range->copy_count; i++) {
            buffer_append_varint(record, range->copies[i].id);
            buffer_append_varint(record, range->copies[i].home);
        }
    }
}

static size_t read_count(struct reader *in, size_t most)
{
    uint64_t count = reader_varint(in);
    in->failed |= count == 0 || count > most;
    return in->failed ? 0 : count;
}

/* Returns 1 if no two shards have one id, 0 if they do, or -1. */
static int has_distinct_ids(struct layout_plan *plan, struct error *err)
{
    uint64_t *ids = arena_array(&plan->arena, plan->count, sizeof *ids);
    if (!ids)
        return error_no_memory(err);
    for (size_t i = 0; i < plan->count; i++)
        ids[i] = plan->ranges[i].id;
    qsort(ids, plan->count, sizeof *ids, compare_ids);
    for (size_t i = 1; i < plan->count; i++)
        if (ids[i] == ids[i - 1])
            return 0;
    return 1;
}

int layout_plan_read(struct layout_plan *plan, struct slice record, struct error *err)
{
    struct reader in = reader_of(record);
    bool hashed = reader_byte(&in);
    if (make_room(plan, hashed, read_count(&in, record.size), err) != 0)
        return -1;
    for (struct shard_range *range = plan->ranges; range < plan->ranges + plan->count; range++) {
        range->id = reader_varint(&in);
        range->low = reader_sized(&in);
        range->copy_count = read_count(&in, SHARD_MAX_COPIES);
        struct copy *copies = arena_array(&plan->arena, range->copy_count, sizeof *copies);
        if (!copies)
            return error_no_memory(err);
        for (size_t i = 0; i < range->copy_count; i++) {
            copies[i].id = reader_varint(&in);
            copies[i].home = reader_varint(&in);
        }
        range->copies = copies;
    }
    int is_sound = reader_finished(&in) ? has_distinct_ids(plan, err) : 0;
    if (is_sound == 0)
        return error_set(err, "XX001", NULL, "a shard map in the catalog is damaged");
    return is_sound < 0 ? -1 : 0;
}
