#include "sql/cache/plan_cache.h"

#include "sql/plan/planner.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

enum { BUCKET_COUNT = 4096, CACHE_MAX_BYTES = 32 << 20, ENTRY_MAX_BYTES = 4 << 20 };

/* Plans that differ only in a literal that the binder looked at share a bucket, which every look-up walks. */
enum { BUCKET_MAX_PLANS = 64 };

struct plan_cache {
    pthread_mutex_t mutex;
    struct shared_plan *buckets[BUCKET_COUNT];
    struct shared_plan *newest, *oldest;
    size_t used_bytes, limit_bytes;
};

struct shared_plan *shared_plan_create(void)
{
    struct shared_plan *shared = calloc(1, sizeof *shared);
    if (shared) {
        shared->budget.limit_bytes = PLAN_MAX_BYTES;
        shared->budget.is_pooled = true;
        shared->arena.budget = &shared->budget;
        shared->references = 1;
    }
    return shared;
}

void shared_plan_release(struct shared_plan *shared)
{
    if (shared && atomic_fetch_sub(&shared->references, 1) == 1) {
        arena_free(&shared->arena);
        free(shared);
    }
}

struct plan_cache *plan_cache_create(void)
{
    struct plan_cache *cache = calloc(1, sizeof *cache);
    if (cache) {
        pthread_mutex_init(&cache->mutex, NULL);
        cache->limit_bytes = CACHE_MAX_BYTES;
    }
    return cache;
}

void plan_cache_limit(struct plan_cache *cache, size_t limit_bytes)
{
    cache->limit_bytes = limit_bytes < ENTRY_MAX_BYTES   ? ENTRY_MAX_BYTES
                         : limit_bytes > CACHE_MAX_BYTES ? CACHE_MAX_BYTES
                                                         : limit_bytes;
}

static void unlink_by_age(struct plan_cache *cache, struct shared_plan *shared)
{
    *(shared->newer ? &shared->newer->older : &cache->newest) = shared->older;
    *(shared->older ? &shared->older->newer : &cache->oldest) = shared->newer;
}

static void link_as_newest(struct plan_cache *cache, struct shared_plan *shared)
{
    shared->newer = NULL;
    shared->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = shared;
    cache->newest = shared;
}

static void evict(struct plan_cache *cache, struct shared_plan *shared)
{
    struct shared_plan **link = &cache->buckets[shared->hash % BUCKET_COUNT];
    while (*link != shared)
        link = &(*link)->next_in_bucket;
    *link = shared->next_in_bucket;
    unlink_by_age(cache, shared);
    cache->used_bytes -= shared->budget.used_bytes;
    shared_plan_release(shared);
}

void plan_cache_destroy(struct plan_cache *cache)
{
    for (struct shared_plan *shared = cache->oldest, *newer; shared; shared = newer) {
        newer = shared->newer;
        shared_plan_release(shared);
    }
    pthread_mutex_destroy(&cache->mutex);
    free(cache);
}

static bool serves(const struct shared_plan *shared, const struct fingerprint *fingerprint, uint64_t hash)
{
    if (shared->hash != hash || !slice_equal(shared->key, buffer_slice(&fingerprint->key)))
        return false;
    for (size_t i = 0; i < fingerprint->token_count; i++)
        if (shared->token_texts[i].data && !slice_equal(shared->token_texts[i], fingerprint->tokens[i].text))
            return false;
    return true;
}

struct shared_plan *plan_cache_find(struct plan_cache *cache, const struct fingerprint *fingerprint,
                                    struct snapshot *snapshot)
{
    uint64_t hash = XXH3_64bits(fingerprint->key.data, fingerprint->key.size);
    pthread_mutex_lock(&cache->mutex);
    struct shared_plan *shared = cache->buckets[hash % BUCKET_COUNT];
    while (shared && !serves(shared, fingerprint, hash))
        shared = shared->next_in_bucket;
    if (shared && !plan_still_fits(&shared->plan, snapshot)) {
        evict(cache, shared);
        shared = NULL;
    }
    if (shared) {
        unlink_by_age(cache, shared);
        link_as_newest(cache, shared);
        atomic_fetch_add(&shared->references, 1);
    }
    pthread_mutex_unlock(&cache->mutex);
    return shared;
}

static bool keep_slice(struct arena *arena, struct slice from, struct slice *to)
{
    *to = slice_of(arena_copy(arena, from.data, from.size), from.size);
    return to->data;
}

static bool keep_key(struct shared_plan *shared, const struct fingerprint *fingerprint)
{
    struct arena *arena = &shared->arena;
    if (!keep_slice(arena, buffer_slice(&fingerprint->key), &shared->key) ||
        !(shared->token_texts = arena_array(arena, fingerprint->token_count, sizeof(struct slice))))
        return false;
    for (size_t i = 0; i < fingerprint->token_count; i++) {
        const struct literal_token *token = &fingerprint->tokens[i];
        if ((token->pinned || !token->lifted) && !keep_slice(arena, token->text, &shared->token_texts[i]))
            return false;
    }
    shared->hash = XXH3_64bits(shared->key.data, shared->key.size);
    return true;
}

void plan_cache_add(struct plan_cache *cache, const struct fingerprint *fingerprint,
                    struct shared_plan *shared)
{
    if (!keep_key(shared, fingerprint) || shared->budget.used_bytes > ENTRY_MAX_BYTES)
        return;
    budget_leave_pool(&shared->budget);
    atomic_fetch_add(&shared->references, 1);
    pthread_mutex_lock(&cache->mutex);
    struct shared_plan *rival = cache->buckets[shared->hash % BUCKET_COUNT];
    for (size_t place = 1; rival && place < BUCKET_MAX_PLANS && !serves(rival, fingerprint, shared->hash);
         place++)
        rival = rival->next_in_bucket;
    if (rival)
        evict(cache, rival);
    for (struct shared_plan *victim = cache->oldest, *newer;
         victim && cache->used_bytes + shared->budget.used_bytes > cache->limit_bytes; victim = newer) {
        newer = victim->newer;
        evict(cache, victim);
    }
    struct shared_plan **bucket = &cache->buckets[shared->hash % BUCKET_COUNT];
    shared->next_in_bucket = *bucket;
    *bucket = shared;
    link_as_newest(cache, shared);
    cache->used_bytes += shared->budget.used_bytes;
    pthread_mutex_unlock(&cache->mutex);
}
