#include "storage/tree/walk.h"

#include "base/reader.h"

static void enter_tree(struct walk *walk)
{
    cursor_seek(&walk->cursor, walk->from, walk->backward ? &walk->high : &walk->low);
    walk->in_tree = true;
}

static const struct line *borrow_buckets(struct walk *walk)
{
    line_id ids[FETCH_MAX_LINES];
    size_t count = borrower_appetite(walk->from.borrower);
    if (count > walk->buckets_left)
        count = walk->buckets_left;
    for (uint32_t i = 0; i < count; i++)
        ids[i] = LINE_BUCKET | (walk->next_bucket + i);
    return borrower_read_ahead(walk->from.borrower, ids, count);
}

static void enter_next_bucket(struct walk *walk)
{
    const struct shard_view *from = &walk->from;
    walk->bucket = from->shard ? line_read(from->view, from->shard, LINE_BUCKET | walk->next_bucket)
                               : borrow_buckets(walk);
    walk->next_bucket++;
    walk->bucket_position = 0;
    if (--walk->buckets_left > 0 && from->shard)
        line_prefetch(line_read(from->view, from->shard, LINE_BUCKET | walk->next_bucket));
}

static void enter_shard(struct walk *walk)
{
    walk->in_tree = walk->skips_tree = false;
    walk->bucket = NULL;
    walk->next_bucket = walk->buckets_left = 0;
    if (!shard_is_hashed(&walk->from)) {
        enter_tree(walk);
    } else if (walk->stop) {
        bool found;
        walk->bucket = hash_map_bucket(&walk->from, load_be32(walk->low.key.data));
        walk->bucket_position = block_search(&walk->from, walk->bucket, &walk->low, &found);
    } else if ((walk->buckets_left = (uint32_t)shard_head(&walk->from)->bucket_count) > 0) {
        enter_next_bucket(walk);
    }
}

static void set_bounds(struct walk *walk, struct shard_view from, struct probe low, struct probe high,
                       bool backward)
{
    walk->from = from;
    walk->low = low;
    walk->high = high;
    walk->backward = backward;
    const struct probe *ahead = backward ? &walk->low : &walk->high;
    walk->stop = ahead->key.size == 0 && ahead->after != backward ? NULL : ahead;
}

void walk_start(struct walk *walk, struct shard_view reader, const struct shard_map *map, struct probe low,
                struct probe high, bool backward)
{
    set_bounds(walk, reader, low, high, backward && !map->hashed);
    size_t first = 0, last = map->count - 1;
    if (!map->hashed || walk->stop) {
        first = shard_map_position(map, &low);
        last = map->hashed ? first : shard_map_position(map, &high);
    }
    walk->map = map;
    walk->shard_position = walk->backward ? last : first;
    walk->shards_left = last > first ? last - first : 0;
    shard_view_enter(&walk->from, &map->ranges[walk->shard_position]);
    enter_shard(walk);
}

void walk_start_in_shard(struct walk *walk, struct shard_view from, struct probe low, struct probe high,
                         bool backward)
{
    set_bounds(walk, from, low, high, backward);
    walk->shards_left = 0;
    enter_shard(walk);
}

void walk_keep_to_buckets(struct walk *walk, uint32_t first, uint32_t end, bool with_tree)
{
    walk->skips_tree = !with_tree;
    walk->next_bucket = first;
    walk->buckets_left = end - first;
    if (first < end)
        enter_next_bucket(walk);
    else if (walk->bucket)
        walk->bucket_position = walk->bucket->count;
}

/* After the buckets comes the tree, if it may hold any of the range. */
static bool next_in_buckets(struct walk *walk, struct cell *cell)
{
    while (walk->bucket_position == walk->bucket->count && walk->buckets_left > 0)
        enter_next_bucket(walk);
    if (walk->bucket_position < walk->bucket->count) {
        *cell = block_cell(walk->bucket, walk->bucket_position++);
        if (!walk->stop || cell_compare(&walk->from, cell->bytes, walk->stop) < 0)
            return true;
    }
    if (walk->stop ? walk->bucket->spilled : !walk->skips_tree)
        enter_tree(walk);
    walk->bucket = NULL;
    return walk_next_in_tree(walk, cell);
}

bool walk_next_elsewhere(struct walk *walk, struct cell *cell)
{
    while (!walk->bucket || !next_in_buckets(walk, cell)) {
        if (walk->shards_left == 0 || shard_has_failed(&walk->from))
            return false;
        walk->shards_left--;
        walk->shard_position += walk->backward ? -1 : 1;
        shard_view_enter(&walk->from, &walk->map->ranges[walk->shard_position]);
        enter_shard(walk);
        if (walk_next_in_tree(walk, cell))
            break;
    }
    return true;
}

int walk_entries(struct shard_view from, entry_visitor *visit, void *context, struct error *err)
{
    struct arena arena = {0};
    struct walk walk;
    int status = 0;
    walk_start_in_shard(&walk, from, probe_of(slice_of("", 0), false), probe_of(slice_of("", 0), true),
                        false);
    for (struct cell cell; status == 0 && walk_next(&walk, &cell); arena_reset(&arena)) {
        struct slice key = cell_key(&from, cell, &arena), value = cell_value(&from, cell, &arena);
        status = key.data && value.data ? visit(context, key, value, err) : error_no_memory(err);
    }
    arena_free(&arena);
    return status;
}

int entries_append(void *buffer, struct slice key, struct slice value, struct error *err)
{
    struct buffer *out = buffer;
    buffer_append_sized(out, key);
    buffer_append_sized(out, value);
    return out->failed ? error_no_memory(err) : 0;
}

int entries_visit(struct slice entries, entry_visitor *visit, void *context, struct error *err)
{
    int status = 0;
    for (struct reader in = reader_of(entries); status == 0 && in.rest.size > 0;) {
        struct slice key = reader_sized(&in), value = reader_sized(&in);
        status = in.failed || key.size == 0 ? error_set(err, "XX001", NULL, "a shard's entries are malformed")
                                            : visit(context, key, value, err);
    }
    return status;
}
