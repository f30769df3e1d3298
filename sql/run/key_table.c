#include "sql/run/key_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_CAPACITY = 16 };

struct key_bucket {
    uint64_t hash;
    struct key_entry *entry;
};

/* That of a short key is a mix that loses nothing, so two of one size are equal if their hashes are. */
static inline uint64_t hash_of(struct slice key)
{
    if (key.size > sizeof(uint64_t))
        return XXH3_64bits(key.data, key.size);
    uint64_t mixed = 0;
    for (size_t i = 0; i < key.size; i++)
        mixed = mixed << 8 | key.data[i];
    mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
    return mixed ^ mixed >> 32;
}

/* The key's bucket, or the empty one where it belongs. */
static struct key_bucket *probe(const struct key_table *table, struct slice key, uint64_t hash)
{
    for (size_t place = hash;; place++) {
        struct key_bucket *bucket = &table->buckets[place & (table->capacity - 1)];
        const struct key_entry *entry = bucket->entry;
        if (!entry || (bucket->hash == hash && entry->key_size == key.size &&
                       (key.size <= sizeof hash ||
                        memcmp(key.data, entry->payload + entry->payload_size, key.size) == 0)))
            return bucket;
    }
}

void *key_table_find(const struct key_table *table, struct slice key)
{
    struct key_entry *entry = table->count ? probe(table, key, hash_of(key))->entry : NULL;
    return entry ? entry->payload : NULL;
}

static int grow(struct execution *execution, struct key_table *table, struct arena *arena)
{
    size_t capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY;
    struct key_bucket *buckets = execution_alloc(execution, arena, capacity, sizeof *buckets);
    if (!buckets)
        return -1;
    for (size_t i = 0; i < table->capacity; i++) {
        size_t place = table->buckets[i].hash;
        while (table->buckets[i].entry && buckets[place & (capacity - 1)].entry)
            place++;
        if (table->buckets[i].entry)
            buckets[place & (capacity - 1)] = table->buckets[i];
    }
    table->buckets = buckets;
    table->capacity = capacity;
    return 0;
}

void *key_table_add(struct execution *execution, struct key_table *table, struct slice key,
                    size_t payload_size, struct arena *arena, bool *added)
{
    if (table->count * 4 >= table->capacity * 3 && grow(execution, table, arena) != 0)
        return NULL;
    uint64_t hash = hash_of(key);
    struct key_bucket *bucket = probe(table, key, hash);
    if (added)
        *added = !bucket->entry;
    if (bucket->entry)
        return bucket->entry->payload;

    struct key_entry *entry = execution_alloc(execution, arena, 1, sizeof *entry + payload_size + key.size);
    if (!entry)
        return NULL;
    entry->key_size = (uint32_t)key.size;
    entry->payload_size = (uint32_t)payload_size;
    memcpy(entry->payload + payload_size, key.data, key.size);
    *(table->last ? &table->last->next : &table->first) = entry;
    table->last = entry;
    table->count++;
    *bucket = (struct key_bucket){hash, entry};
    return entry->payload;
}
