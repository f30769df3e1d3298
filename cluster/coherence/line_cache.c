#include "cluster/coherence/line_cache.h"

#include <pthread.h>
#include <stdlib.h>

enum { WAYS = 8, STRIPES = 64, MAX_HEAT = 3 };

struct way {
    struct line_name name;
    uint64_t from, until; /* the second is the first epoch that does not see it */
    uint64_t ticket;      /* of the fetch that will fill it; 0 once it is filled */
    struct line *line;    /* stays allocated when the way is emptied */
    uint32_t generation;  /* it is empty unless this is the cache's */
    uint8_t heat;
};

struct stripe {
    alignas(CPU_LINE_BYTES) pthread_mutex_t mutex;
    _Atomic uint64_t hits; /* changed under the mutex */
};

struct line_cache {
    struct stripe stripes[STRIPES];
    struct way *ways;
    size_t set_count;
    _Atomic uint32_t generation;
    char apart[CPU_LINE_BYTES]; /* Hits only read what is above. */
    _Atomic uint64_t bytes, fetches, invalidations;
};

/* One set, locked. */
struct set {
    struct way *first, *end;
    struct stripe *stripe;
    uint32_t generation;
};

struct line_cache *line_cache_create(size_t budget_bytes)
{
    size_t set_count = budget_bytes / (WAYS * (LINE_BYTES + sizeof(struct way)));
    set_count += set_count == 0;
    struct line_cache *cache = aligned_alloc(alignof(struct line_cache), sizeof *cache);
    struct way *ways = cache ? calloc(set_count * WAYS, sizeof *ways) : NULL;
    if (!ways) {
        free(cache);
        return NULL;
    }
    *cache = (struct line_cache){.ways = ways, .set_count = set_count, .generation = 1};
    for (size_t i = 0; i < STRIPES; i++)
        pthread_mutex_init(&cache->stripes[i].mutex, NULL);
    return cache;
}

void line_cache_destroy(struct line_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0, left = cache->bytes / LINE_BYTES; left > 0; i++) {
        left -= cache->ways[i].line != NULL;
        free(cache->ways[i].line);
    }
    for (size_t i = 0; i < STRIPES; i++)
        pthread_mutex_destroy(&cache->stripes[i].mutex);
    free(cache->ways);
    free(cache);
}

void line_cache_empty(struct line_cache *cache)
{
    cache->generation++;
}

static struct set lock_set(struct line_cache *cache, struct line_name name)
{
    size_t number = line_name_hash(name) % cache->set_count;
    struct stripe *stripe = &cache->stripes[number % STRIPES];
    pthread_mutex_lock(&stripe->mutex);
    return (struct set){&cache->ways[number * WAYS], &cache->ways[(number + 1) * WAYS], stripe,
                        cache->generation};
}

static bool holds(const struct set *set, const struct way *way, struct line_name name)
{
    return way->name.id == name.id && way->name.copy_id == name.copy_id && way->generation == set->generation;
}

static struct way *find_valid(const struct set *set, struct line_name name, uint64_t epoch)
{
    for (struct way *way = set->first; way < set->end; way++)
        if (holds(set, way, name) && !way->ticket && way->from <= epoch && epoch < way->until)
            return way;
    return NULL;
}

bool line_cache_read(struct line_cache *cache, struct line_name name, uint64_t epoch, bool scanning,
                     struct line *line)
{
    struct set set = lock_set(cache, name);
    struct way *way = find_valid(&set, name, epoch);
    if (way) {
        *line = *way->line;
        if (!scanning && way->heat < MAX_HEAT && way->until == UINT64_MAX)
            way->heat++;
        uint64_t hits = atomic_load_explicit(&set.stripe->hits, memory_order_relaxed);
        atomic_store_explicit(&set.stripe->hits, hits + 1, memory_order_relaxed);
    }
    pthread_mutex_unlock(&set.stripe->mutex);
    return way != NULL;
}

/* The lower, the sooner it goes. An old image of the same line goes before an empty way is given memory. */
static int worth(const struct set *set, const struct way *way, struct line_name name, uint64_t epoch)
{
    if (way->generation != set->generation)
        return way->line ? -4 : -2;
    if (way->ticket)
        return MAX_HEAT + 1;
    if (way->until <= epoch)
        return holds(set, way, name) ? -3 : -1;
    return way->heat;
}

bool line_cache_reserve(struct line_cache *cache, struct line_name name, uint64_t epoch, bool scanning,
                        uint64_t ticket)
{
    struct set set = lock_set(cache, name);
    struct way *victim = set.first;
    for (struct way *way = set.first + 1; way < set.end; way++)
        if (worth(&set, way, name, epoch) < worth(&set, victim, name, epoch))
            victim = way;
    int lost = worth(&set, victim, name, epoch);
    bool reserves = lost <= (scanning ? 0 : MAX_HEAT) && !find_valid(&set, name, epoch);
    for (struct way *way = set.first; reserves && lost > 0 && way < set.end; way++)
        way->heat -= way->heat > 0;
    if (reserves)
        *victim = (struct way){name, 0, UINT64_MAX, ticket, victim->line, set.generation, !scanning};
    pthread_mutex_unlock(&set.stripe->mutex);
    return reserves;
}

void line_cache_fill(struct line_cache *cache, struct line_name name, uint64_t ticket, const void *line,
                     uint64_t until)
{
    cache->fetches += line != NULL;
    struct set set = lock_set(cache, name);
    for (struct way *way = set.first; way < set.end; way++) {
        if (!holds(&set, way, name) || way->ticket != ticket)
            continue;
        if (line && !way->line && (way->line = aligned_alloc(CPU_LINE_BYTES, LINE_BYTES)))
            cache->bytes += LINE_BYTES;
        if (!line || !way->line) {
            way->generation = 0;
            continue;
        }
        memcpy(way->line, line, LINE_BYTES);
        way->ticket = 0;
        way->from = way->line->epoch;
        if (until < way->until)
            way->until = until;
    }
    pthread_mutex_unlock(&set.stripe->mutex);
}

void line_cache_close(struct line_cache *cache, struct line_name name, uint64_t epoch, bool pending_too)
{
    cache->invalidations++;
    struct set set = lock_set(cache, name);
    for (struct way *way = set.first; way < set.end; way++)
        if (holds(&set, way, name) && epoch < way->until && (pending_too || !way->ticket)) {
            way->until = epoch;
            way->heat = 0;
        }
    pthread_mutex_unlock(&set.stripe->mutex);
}

struct cache_counts line_cache_count(const struct line_cache *cache)
{
    struct cache_counts counts = {cache->bytes, 0, cache->fetches, cache->invalidations};
    for (size_t i = 0; i < STRIPES; i++)
        counts.hits += cache->stripes[i].hits;
    return counts;
}
