/* storage/tree/shard.h: one hash map or one B+tree, as a map from keys to values.
 * The keys of a hashed shard begin with their hash (hash_map.h). After a failure the epoch must be discarded.
 */
#pragma once

#include "base/buffer.h"
#include "storage/tree/hash_map.h"

/* Empty, with one reference. */
struct shard *shard_create(struct writer *writer, uint64_t id, bool hashed);

static inline uint64_t shard_entry_count(struct shard_view from)
{
    return shard_head(&from)->entry_count;
}

bool shard_find(struct shard_view from, struct slice key, struct cell *cell);

enum put_mode { PUT_REPLACE, PUT_IF_ABSENT };

/* Both return 1 if the key was there, 0 if not, or -1. Its old value is appended to `old` unless that is
 * NULL. */
int shard_put(struct writer *writer, struct shard *shard, struct slice key, struct slice value,
              enum put_mode mode, struct buffer *old);
int shard_remove(struct writer *writer, struct shard *shard, struct slice key, struct buffer *old);
/* Puts the entry, or removes it if `value` is NULL. Returns 0 or -1. */
int shard_change(struct writer *writer, struct shard *shard, struct slice key, const struct slice *value);

/* Appends the highest key of a sorted shard, if it has any. */
int shard_last_key(struct writer *writer, const struct shard *shard, struct buffer *key);
