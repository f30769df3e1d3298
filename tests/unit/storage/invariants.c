#include "invariants.h"

#include "check.h"

struct audit {
    struct shard_view from;
    struct arena arena;
    uint64_t entries, lines, bucket_load;
    int leaf_depth;
};

/* A NULL `high.data` is no bound. */
struct bounds {
    struct slice low, high;
};

static const struct line *visit(struct audit *audit, line_id id)
{
    const struct line *line = line_read(WRITER_VIEW, audit->from.shard, id);
    CHECK(line && line->id == id && line->shard_id == (uint32_t)audit->from.shard->id,
          "an id finds its own line");
    CHECK((uintptr_t)line % CPU_LINE_BYTES == 0, "lines are aligned");
    audit->lines++;
    return line;
}

static void check_overflow(struct audit *audit, const uint8_t *reference, size_t inline_size)
{
    size_t lines = 0, size = load_be32(reference + 8) - inline_size;
    for (line_id id = load_be64(reference); id != NO_LINE; lines++) {
        const struct line *line = visit(audit, id);
        CHECK(line->kind == LINE_OVERFLOW, "an overflow chain has only overflow lines");
        id = line->link;
    }
    CHECK(lines == (size + LINE_BODY_BYTES - 1) / LINE_BODY_BYTES, "a chain is as long as its bytes need");
}

static struct slice key_at(struct audit *audit, const struct line *block, unsigned position)
{
    return cell_key(&audit->from, block_cell(block, position), &audit->arena);
}

static void check_block(struct audit *audit, const struct line *block, struct bounds bounds)
{
    CHECK(block_used(block) <= BLOCK_CAPACITY, "cells and offsets do not meet");
    for (unsigned i = 0; i < block->count; i++) {
        struct cell cell = block_cell(block, i);
        size_t key_bytes = cell_key_bytes(cell.bytes);
        CHECK(key_bytes <= cell.size && cell.size <= CELL_MAX_BYTES,
              "a cell holds its key, and is not too large");
        if (cell.bytes[0] == KEY_IS_LONG)
            check_overflow(audit, cell.bytes + 1 + KEY_INLINE_BYTES, KEY_INLINE_BYTES);
        if (cell.long_value)
            check_overflow(audit, cell.bytes + key_bytes, cell.size - key_bytes - OVERFLOW_REFERENCE_BYTES);
        struct slice key = key_at(audit, block, i);
        CHECK(i == 0 || slice_compare(key_at(audit, block, i - 1), key) < 0, "keys ascend");
        CHECK(slice_compare(bounds.low, key) <= 0 &&
                  (!bounds.high.data || slice_compare(key, bounds.high) < 0),
              "keys lie between their separators");
    }
}

static void check_spilled_cells(struct audit *audit, const struct line *leaf)
{
    for (unsigned i = 0; i < leaf->count; i++) {
        struct probe probe = probe_of(key_at(audit, leaf, i), false);
        const struct line *bucket = hash_map_bucket(&audit->from, load_be32(probe.key.data));
        bool found;
        block_search(&audit->from, bucket, &probe, &found);
        CHECK(bucket->spilled && !found, "a spilled cell's bucket knows of it, and does not have it too");
    }
}

static void check_tree(struct audit *audit, line_id id, struct bounds bounds, int depth)
{
    const struct line *block = visit(audit, id);
    CHECK(block->count > 0, "no block of a tree is empty");
    check_block(audit, block, bounds);
    if (block->kind == LINE_LEAF) {
        CHECK(audit->leaf_depth < 0 || audit->leaf_depth == depth, "all leaves are at one depth");
        audit->leaf_depth = depth;
        audit->entries += block->count;
        if (audit->from.shard->hashed)
            check_spilled_cells(audit, block);
        return;
    }
    CHECK(block->kind == LINE_INNER, "a tree has only leaves and inner blocks");
    for (unsigned i = 0; i <= block->count; i++) {
        struct bounds child = {i > 0 ? key_at(audit, block, i - 1) : bounds.low,
                               i < block->count ? key_at(audit, block, i) : bounds.high};
        check_tree(audit, inner_child(block, i), child, depth + 1);
    }
}

static void check_bucket(struct audit *audit, uint32_t number)
{
    const struct line *bucket = visit(audit, LINE_BUCKET | number);
    check_block(audit, bucket, (struct bounds){0});
    audit->entries += bucket->count;
    for (unsigned i = 0; i < bucket->count; i++) {
        CHECK(hash_map_bucket(&audit->from, load_be32(key_at(audit, bucket, i).data)) == bucket,
              "a cell is in the bucket of its hash");
        audit->bucket_load += BLOCK_CAPACITY / (BLOCK_CAPACITY / cell_footprint(block_cell(bucket, i)));
    }
}

static uint64_t count_lines(const struct shard *shard, const struct directory *directory, line_id flag)
{
    uint64_t count = 0;
    for (uint32_t number = 0; number < directory->slot_count; number++)
        count += chain_newest(&shard_slot(shard, flag | number)->chain) != NULL;
    return count;
}

static void check_directory(const struct shard *shard)
{
    uint32_t empty = 0, listed = 0;
    for (uint32_t number = 0; number < shard->lines.slot_count; number++) {
        const struct chain *chain = &shard_slot(shard, number)->chain;
        empty += !chain_newest(chain) && !chain->older;
    }
    for (line_id id = shard->first_free; id != NO_LINE; id = shard_slot(shard, id)->next_free)
        CHECK(listed++ < empty && !chain_newest(&shard_slot(shard, id)->chain), "a free slot is empty");
    CHECK(listed == empty, "every empty slot can be used again");
}

static void check_shard(const struct shard *shard, struct bounds bounds)
{
    struct audit audit = {.from = shard_written(shard), .leaf_depth = -1};
    const struct shard_head *head = &visit(&audit, HEAD_LINE)->head;
    if (head->root != NO_LINE)
        check_tree(&audit, head->root, bounds, 0);
    for (uint32_t number = 0; number < head->bucket_count; number++)
        check_bucket(&audit, number);
    CHECK(audit.entries == head->entry_count && audit.bucket_load == head->bucket_load,
          "the head's sums hold");
    CHECK(audit.lines ==
              count_lines(shard, &shard->lines, 0) + count_lines(shard, &shard->buckets, LINE_BUCKET),
          "every line is reached once");
    check_directory(shard);
    arena_free(&audit.arena);
}

struct placed {
    const struct shard_map *map;
    size_t position;
    uint64_t *bytes;
};

static int check_placed(void *context, struct slice key, struct slice value, struct error *err)
{
    (void)err;
    const struct placed *placed = context;
    CHECK(shard_map_pick(placed->map, key) == &placed->map->ranges[placed->position],
          "a key is in its shard");
    *placed->bytes += key.size + value.size;
    return 0;
}

void check_shard_map(const struct shard_map *map)
{
    for (size_t i = 0; i < map->count; i++) {
        struct bounds bounds = {.low = map->ranges[i].low};
        if (i + 1 < map->count)
            bounds.high = map->ranges[i + 1].low;
        check_shard(map->ranges[i].shard, map->hashed ? (struct bounds){0} : bounds);
        uint64_t bytes = 0;
        struct error err;
        struct placed placed = {map, i, &bytes};
        struct shard_view from = shard_written(map->ranges[i].shard);
        CHECK(walk_entries(from, check_placed, &placed, &err) == 0, err.message);
        CHECK(bytes == shard_head(&from)->entry_bytes, "the head knows the size of the entries");
    }
}

void check_store(struct store *store)
{
    check_shard(store->records.shard, (struct bounds){0});
    const struct catalog *catalog = chain_newest(&store->records.catalogs);
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        const struct table *table = catalog_table_at(catalog, i);
        const struct shard_map *rows = access_shards(table->key.access, WRITER_VIEW);
        check_shard_map(rows);
        for (size_t j = 0; j < table_all_index_count(table); j++) {
            const struct shard_map *entries = access_shards(table->indexes[j].access, WRITER_VIEW);
            check_shard_map(entries);
            CHECK(j >= table->index_count ||
                      shard_map_entry_count(entries, WRITER_VIEW) == shard_map_entry_count(rows, WRITER_VIEW),
                  "a ready index has an entry for each row");
        }
    }
}
