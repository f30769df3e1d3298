/* Splits shards. The last of a sorted map is just closed after its last key, so rows that come in order are
 * never copied. Any other is read by the sequencer and dealt to two new shards, and lives on for old
 * snapshots.
 */
#include "storage/placement.h"
#include "storage/table/posted.h"

struct split {
    struct transaction *transaction;
    uint64_t target_bytes;
    struct shard_info shard;
    bool closes; /* after its last key */
    struct buffer entries, cut;
    uint64_t bytes, entry_count, bytes_below, entries_below;
};

static bool has_key(const struct shard_info *shard)
{
    return shard->index->column_count > 0;
}

static int find_large_shard(void *context, const struct shard_info *shard)
{
    struct split *split = context;
    const struct shard_map *map = index_shards(shard->index);
    split->shard = *shard;
    split->closes = !map->hashed && has_key(shard) && shard->position + 1 == map->count;
    if (split->closes)
        return shard->bytes >= split->target_bytes;
    return shard->bytes >= 2 * split->target_bytes &&
           shard->bytes >= 2 * map->ranges[shard->position].unsplit_bytes;
}

static int add_up(void *context, struct slice key, struct slice value, struct error *err)
{
    struct split *split = context;
    split->bytes += key.size + value.size;
    split->entry_count++;
    return entries_append(&split->entries, key, value, err);
}

/* Equal rows of a table without a key are found by their hash, and must stay together. */
static int cut_at_middle(void *context, struct slice key, struct slice value, struct error *err)
{
    (void)err;
    struct split *split = context;
    if (split->cut.size == 0 && 2 * split->bytes_below >= split->bytes)
        buffer_append(&split->cut, key.data, has_key(&split->shard) ? key.size : ROW_HASH_BYTES);
    split->bytes_below += key.size + value.size;
    return 0;
}

static int count_below_cut(void *context, struct slice key, struct slice value, struct error *err)
{
    (void)err;
    struct split *split = context;
    uint8_t space[HASH_BYTES];
    struct slice route = route_of(split->shard.index->access->contents->hashed, key, space);
    if (slice_compare(route, buffer_slice(&split->cut)) < 0) {
        split->bytes_below += key.size + value.size;
        split->entries_below++;
    }
    return 0;
}

static int choose_cut(struct split *split, const struct shard_map *map, struct error *err)
{
    const struct shard_range *range = &map->ranges[split->shard.position];
    if (ask_entries(split->transaction, split->shard.table, split->shard.index, range, add_up, split) != 0)
        return -1;
    if (map->hashed) {
        uint64_t low = range->low.size ? load_be32(range->low.data) : 0;
        uint64_t end =
            split->shard.position + 1 < map->count ? load_be32(range[1].low.data) : UINT64_C(1) << 32;
        buffer_append_be32(&split->cut, (uint32_t)((low + end) / 2));
    } else {
        entries_visit(buffer_slice(&split->entries), cut_at_middle, split, err);
    }
    split->bytes_below = 0;
    entries_visit(buffer_slice(&split->entries), count_below_cut, split, err);
    return split->cut.failed ? error_no_memory(err) : 0;
}

static int deal_entry(void *context, struct slice key, struct slice value, struct error *err)
{
    (void)err;
    const struct split *split = context;
    return post_entry(split->transaction, split->shard.table, split->shard.index, key, &value);
}

/* Adds a new shard at the cut. */
static int cut_map(struct split *split)
{
    struct writer *writer = &split->transaction->writer;
    const struct shard_info *shard = &split->shard;
    struct layout_plan plan = {0};
    int status = layout_plan_from(&plan, writer, index_shards(shard->index));
    if (status == 0) {
        struct shard_range *lower = &plan.ranges[shard->position];
        memmove(lower + 1, lower, (plan.count++ - shard->position) * sizeof *lower);
        lower[1].low = buffer_slice(&split->cut);
        bool failed =
            layout_plan_place(&plan, writer, lower + 1, shard->table->copies) != 0 ||
            (!split->closes && layout_plan_place(&plan, writer, lower, shard->table->copies) != 0) ||
            records_put_shards(split->transaction->records, writer, shard->index->access->contents, &plan) !=
                0;
        status = failed ? -1 : 0;
    }
    arena_free(&plan.arena);
    return status;
}

static int close_last_shard(struct split *split, struct shard_range *range, struct error *err)
{
    if (ask_last_key(split->transaction, split->shard.table, split->shard.index, range, &split->cut) != 0)
        return -1;
    if (split->cut.size == 0) {
        range->bytes = 0; /* The note was of an epoch that has been discarded. */
        return 0;
    }
    buffer_append_byte(&split->cut, 0);
    return split->cut.failed ? error_no_memory(err) : cut_map(split);
}

static int split_shard(struct split *split, struct error *err)
{
    struct shard_map *map = index_shards(split->shard.index);
    struct shard_range *range = &map->ranges[split->shard.position];
    if (split->closes)
        return close_last_shard(split, range, err);
    if (choose_cut(split, map, err) != 0)
        return -1;
    if (split->entries_below == 0 || split->entries_below == split->entry_count) {
        range->unsplit_bytes = split->shard.bytes;
        return 0;
    }
    if (cut_map(split) != 0 || entries_visit(buffer_slice(&split->entries), deal_entry, split, err) != 0)
        return -1;
    post_step(&split->transaction->writer, POSTED_FENCE, slice_of("", 0), slice_of("", 0));
    range = &index_shards(split->shard.index)->ranges[split->shard.position];
    range[0].entry_count = split->entries_below;
    range[0].bytes = split->bytes_below;
    range[1].entry_count = split->entry_count - split->entries_below;
    range[1].bytes = split->bytes - split->bytes_below;
    return 0;
}

int placement_split(struct transaction *transaction, uint64_t target_bytes, struct error *err)
{
    transaction_writer(transaction, err);
    for (int count = 0;; count++) {
        struct split split = {transaction, target_bytes};
        if (!placement_visit(transaction, find_large_shard, &split))
            return count;
        int status = split_shard(&split, err);
        buffer_free(&split.entries);
        buffer_free(&split.cut);
        if (status != 0)
            return -1;
    }
}
