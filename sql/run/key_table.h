/* sql/run/key_table.h: a hash table from keys to payloads, for one run. A zeroed table is empty.
 * All of it lives in the arena that is passed to key_table_add(), which must always be the same. */
#pragma once

#include "sql/run/execution.h"

#include <stdalign.h>

struct key_entry {
    struct key_entry *next; /* in order of arrival */
    uint32_t key_size, payload_size;
    alignas(ARENA_ALIGN) uint8_t payload[]; /* and then the key */
};

struct key_table {
    struct key_bucket *buckets;
    size_t capacity, count;
    struct key_entry *first, *last;
};

/* The key's payload, or NULL. */
void *key_table_find(const struct key_table *table, struct slice key);

/* The key's payload, which is zeroed if the key is new; or NULL on failure. `added` may be NULL. */
void *key_table_add(struct execution *execution, struct key_table *table, struct slice key,
                    size_t payload_size, struct arena *arena, bool *added);
