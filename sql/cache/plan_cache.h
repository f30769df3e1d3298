/* sql/cache/plan_cache.h: plans by fingerprint, the least recently used going first. Any thread may use it.
 */
#pragma once

#include "sql/cache/fingerprint.h"
#include "sql/plan/plan.h"

enum { PLAN_MAX_BYTES = 256 << 20 };

/* A plan and all that it owns. Only the cache changes it once it is added. */
struct shared_plan {
    struct arena arena;
    struct budget budget;
    struct plan plan;
    struct query_shape shape;
    struct slice names; /* what fingerprint_append_names() gave when it was made */
    uint64_t catalog_version;
    struct query_source source;      /* that it was made from, if it has fragments */
    uint64_t text_hash;              /* of the statement that it was made for */
    struct statement_record *record; /* or NULL */
    _Atomic int64_t
        long_run_us; /* how long its runs that outgrew a loop have lately taken; 0 before the first */

    atomic_size_t references;
    struct slice key;
    struct slice *token_texts; /* for each literal token: the text that it must have, if any */
    uint64_t hash;
    struct shared_plan *next_in_bucket, *newer, *older;
};

/* Empty, with one reference; or NULL. */
struct shared_plan *shared_plan_create(void);
void shared_plan_release(struct shared_plan *shared);

struct plan_cache *plan_cache_create(void);
/* Before its first use. It keeps from 4 to 32 MiB, whatever is asked. */
void plan_cache_limit(struct plan_cache *cache, size_t limit_bytes);
void plan_cache_destroy(struct plan_cache *cache);

/* A new reference, or NULL. A plan that no longer fits its tables' sizes is dropped instead. */
struct shared_plan *plan_cache_find(struct plan_cache *cache, const struct fingerprint *fingerprint,
                                    struct snapshot *snapshot);

/* Replaces any plan that serves the fingerprint. Takes a reference of its own, unless the plan is too large
 * to be worth keeping. */
void plan_cache_add(struct plan_cache *cache, const struct fingerprint *fingerprint,
                    struct shared_plan *shared);
