/* storage/tree/hash_map.h: a shard's hash map, by linear hashing: it grows and shrinks a bucket at a time.
 *
 * Every key begins with a big-endian hash, which need not cover the whole key. A bucket is one block, and
 * takes the hashes that begin with the bits of its number, read backwards: a range, which a split cuts in
 * half.
 *
 * What does not fit in its bucket spills, not into a chain, but into one B+tree for the whole shard. So
 * spilled cells share lines, a million keys with one hash cost a logarithm each, and a split never has to
 * move them. */
#pragma once

#include "storage/tree/cursor.h"

enum { HASH_BYTES = 4 };

uint32_t hash_of(struct slice bytes);

/* Makes the stored key in `space`, which has room for HASH_BYTES more than `key`. */
static inline struct slice hash_put_in_front(struct slice key, uint8_t *space)
{
    store_be32(space, hash_of(key));
    memcpy(space + HASH_BYTES, key.data, key.size);
    return slice_of(space, HASH_BYTES + key.size);
}

/* Where a key is, or would go. */
struct hash_place {
    const struct line *bucket;
    unsigned position;
    bool found, in_tree; /* the second implies the first */
};

line_id hash_map_bucket_id(const struct shard_view *from, uint32_t hash);
const struct line *hash_map_bucket(const struct shard_view *from, uint32_t hash);
/* The highest hash that shares a bucket with this one. */
uint32_t hash_map_last_in_bucket(const struct shard_view *from, uint32_t hash);

/* `cursor` is set if the bucket has spilled and does not hold the key. */
struct hash_place hash_map_find(struct shard_view from, const struct probe *probe, struct cursor *cursor);

/* Changes are as in btree.h. */
int hash_map_init(struct writer *writer, struct shard *shard);
int hash_map_store(struct writer *writer, struct shard *shard, struct hash_place place, struct cursor *cursor,
                   const struct probe *probe, struct cell cell);
int hash_map_remove(struct writer *writer, struct shard *shard, struct hash_place place,
                    const struct cursor *cursor);
