#include "storage/tree/walk.h"

static void enter_tree(struct walk *walk)
{
    cursor_seek(&walk->cursor, walk->from, walk->backward ? &walk->high : &walk->low);
    walk->in_tree = true;
}

static void enter_next_bucket(struct walk *walk)
{
    walk->bucket = shard_line(&walk->from, LINE_BUCKET | walk->next_bucket++);
    walk->bucket_position = 0;
    if (--walk->buckets_left > 0)
        line_prefetch(shard_line(&walk->from, LINE_BUCKET | walk->next_bucket));
}

static void enter_shard(struct walk *walk, const struct shard *shard)
{
    walk->from.shard = shard;
    walk->in_tree = false;
    walk->bucket = NULL;
    walk->next_bucket = walk->buckets_left = 0;
    if (!shard->hashed) {
        enter_tree(walk);
    } else if (walk->stop) {
        bool found;
        walk->bucket = hash_map_bucket(&walk->from, load_be32(walk->low.key.data));
        walk->bucket_position = block_search(&walk->from, walk->bucket, &walk->low, &found);
    } else {
        walk->buckets_left = (uint32_t)shard_line(&walk->from, HEAD_LINE)->head.bucket_count;
        enter_next_bucket(walk);
    }
}

static void set_bounds(struct walk *walk, struct view view, struct probe low, struct probe high,
                       bool backward)
{
    walk->from.view = view;
    walk->low = low;
    walk->high = high;
    walk->backward = backward;
    const struct probe *ahead = backward ? &walk->low : &walk->high;
    walk->stop = ahead->key.size == 0 && ahead->after != backward ? NULL : ahead;
}

void walk_start(struct walk *walk, struct view view, const struct shard_map *map, struct probe low,
                struct probe high, bool backward)
{
    set_bounds(walk, view, low, high, backward && !map->hashed);
    size_t first = 0, last = map->count - 1;
    if (!map->hashed || walk->stop) {
        first = shard_map_position(map, &low);
        last = shard_map_position(map, &high);
    }
    walk->map = map;
    walk->shard_position = walk->backward ? last : first;
    walk->shards_left = last > first ? last - first : 0;
    enter_shard(walk, map->ranges[walk->shard_position].shard);
}

void walk_start_in_shard(struct walk *walk, struct shard_view from, struct probe low, struct probe high)
{
    set_bounds(walk, from.view, low, high, false);
    walk->shards_left = 0;
    enter_shard(walk, from.shard);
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
    if (!walk->stop || walk->bucket->spilled)
        enter_tree(walk);
    walk->bucket = NULL;
    return walk_next_in_tree(walk, cell);
}

bool walk_next_elsewhere(struct walk *walk, struct cell *cell)
{
    while (!walk->bucket || !next_in_buckets(walk, cell)) {
        if (walk->shards_left == 0)
            return false;
        walk->shards_left--;
        walk->shard_position += walk->backward ? -1 : 1;
        enter_shard(walk, walk->map->ranges[walk->shard_position].shard);
        if (walk_next_in_tree(walk, cell))
            break;
    }
    return true;
}
