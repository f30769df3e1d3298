/* storage/tree/walk.h: visits the cells between two probes, across the shards of a map.
 * The probes' keys are borrowed. The writer's walk ends with its next change to those shards. */
#pragma once

#include "storage/tree/shard_map.h"

struct walk {
    struct shard_view from; /* where the last cell came from */
    struct probe low, high;
    const struct probe *stop; /* the one ahead, or NULL if it bounds nothing */
    bool backward, in_tree, skips_tree;
    const struct shard_map *map;
    size_t shard_position, shards_left;
    const struct line *bucket;
    unsigned bucket_position;
    uint32_t next_bucket, buckets_left;
    struct cursor cursor;
};

/* Sorted cells come in order. A hashed map ignores `backward`, and takes bounds with one hash, or none.
 * `reader` has the view, and a borrower unless every shard is here. A walk ends early if that fails. */
void walk_start(struct walk *walk, struct shard_view reader, const struct shard_map *map, struct probe low,
                struct probe high, bool backward);
/* Through one shard. If it is hashed, the bounds lie in one bucket, or there are none. */
void walk_start_in_shard(struct walk *walk, struct shard_view from, struct probe low, struct probe high,
                         bool backward);

/* Right after that, for a local hashed shard and no bounds. The tree has what the buckets have spilled. */
void walk_keep_to_buckets(struct walk *walk, uint32_t first, uint32_t end, bool with_tree);

/* The slow path of walk_next(): buckets, and the ends of shards. */
bool walk_next_elsewhere(struct walk *walk, struct cell *cell);

static inline bool walk_next_in_tree(struct walk *walk, struct cell *cell)
{
    return walk->in_tree && cursor_move(&walk->cursor, walk->backward, cell) &&
           (!walk->stop || (cell_compare(&walk->from, cell->bytes, walk->stop) < 0) != walk->backward);
}

/* Returns false at the end, and must not be called after that. */
static inline bool walk_next(struct walk *walk, struct cell *cell)
{
    return walk_next_in_tree(walk, cell) || walk_next_elsewhere(walk, cell);
}

/* The key and the value are borrowed for the call. A result other than 0 ends the visit, and is returned. */
typedef int entry_visitor(void *context, struct slice key, struct slice value, struct error *err);
/* Visits all of a shard that is here. */
int walk_entries(struct shard_view from, entry_visitor *visit, void *context, struct error *err);

/* Entries as bytes, each key and value after its size. The first is a visitor that appends to a buffer. */
int entries_append(void *buffer, struct slice key, struct slice value, struct error *err);
/* Malformed bytes are XX001. */
int entries_visit(struct slice entries, entry_visitor *visit, void *context, struct error *err);
