#include "sql/run/group_cache.h"

/* At most, it stays within a core's own cache. */
enum { MIN_ENTRY_BITS = 6, MAX_ENTRY_BITS = 14, ENTRIES_A_GROUP = 4 };

struct signature {
    uint64_t words[2 * GROUP_CACHE_MAX_KEYS];
    uint64_t *entry; /* NULL if a value is too long */
};

int group_cache_init(struct group_cache *cache, struct cursor *aggregation, const struct list *keys,
                     const struct range *range, const struct batch *batch)
{
    *cache = (struct group_cache){.is_made = true};
    for (size_t i = 0; i < keys->count; i++) {
        const struct expr *key = keys->items[i];
        if (i == GROUP_CACHE_MAX_KEYS || !expr_is_column_of(key, range))
            return 0;
        cache->columns[i] = batch->columns[expr_column_place(key)];
    }
    unsigned bits = MIN_ENTRY_BITS;
    while (bits < MAX_ENTRY_BITS && 1U << bits < aggregation->node->aggregate.groups * ENTRIES_A_GROUP)
        bits++;
    cache->key_count = keys->count;
    cache->hash_shift = 64 - bits;
    cache->entries = execution_alloc(aggregation->execution, &aggregation->pass_arena,
                                     (2 * keys->count + 1) << bits, sizeof *cache->entries);
    return cache->entries ? 0 : -1;
}

static inline __attribute__((always_inline)) void sign(const struct group_cache *cache, size_t key_count,
                                                       size_t place, struct signature *out)
{
    uint64_t hash = 0;
    out->entry = NULL;
    for (size_t i = 0; i < key_count; i++) {
        const struct value *value = &cache->columns[i][place];
        uint64_t bits = (uint64_t)value->integer, rest;
        memcpy(&rest, &value->size, sizeof rest);
        if (value->size > sizeof bits)
            return;
        if (value->size > 0) {
            bits = 0;
            for (size_t byte = 0; byte < value->size; byte++)
                bits = bits << 8 | value->data[byte];
        }
        out->words[2 * i] = bits;
        out->words[2 * i + 1] = rest;
        /* The golden ratio spreads neighbouring integers most evenly. */
        hash = ((hash >> 29 | hash << 35) + bits + value->null) * 0x9e3779b97f4a7c15;
    }
    out->entry = cache->entries + (hash >> cache->hash_shift) * (2 * key_count + 1);
}

static inline __attribute__((always_inline)) bool find_all(const struct group_cache *cache, size_t key_count,
                                                           const struct batch *batch, uint8_t **groups)
{
    bool knew_all = true;
    for (size_t row = 0, count = batch->count; row < count; row++) {
        struct signature signature;
        sign(cache, key_count, batch->places[row], &signature);
        uint64_t differs = !signature.entry;
        for (size_t i = 0; signature.entry && i < 2 * key_count; i++)
            differs |= signature.entry[i] ^ signature.words[i];
        uint8_t *group = NULL;
        if (!differs)
            memcpy(&group, &signature.entry[2 * key_count], sizeof group);
        groups[row] = group;
        knew_all &= group != NULL;
    }
    return knew_all;
}

bool group_cache_find(const struct group_cache *cache, const struct batch *batch, uint8_t **groups)
{
    struct group_cache local = *cache; /* which the stores to `groups` cannot be thought to change */
    if (local.key_count == 0) {
        memset(groups, 0, batch->count * sizeof *groups);
        return false;
    }
    return local.key_count == 1 ? find_all(&local, 1, batch, groups)
                                : find_all(&local, local.key_count, batch, groups);
}

void group_cache_add(struct group_cache *cache, size_t place, uint8_t *group)
{
    struct signature signature = {0};
    if (cache->key_count > 0)
        sign(cache, cache->key_count, place, &signature);
    if (!signature.entry)
        return;
    memcpy(signature.entry, signature.words, 2 * cache->key_count * sizeof *signature.words);
    memcpy(&signature.entry[2 * cache->key_count], &group, sizeof group);
}
