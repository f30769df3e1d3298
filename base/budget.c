#include "base/budget.h"

#include <stdatomic.h>
#include <stdint.h>

#ifdef ECTYPE_JEMALLOC
#include <jemalloc/jemalloc.h>
#include <stdio.h>
#endif

enum { PURGE_SHARE = 8 };

static struct {
    _Atomic size_t used_bytes, freed_bytes;
    size_t limit_bytes;
} pool = {.limit_bytes = SIZE_MAX / 2};

/* What of a change between these two sums is the pool's. */
static size_t pooled_part(const struct budget *budget, size_t lower, size_t higher)
{
    if (!budget->is_pooled || higher <= BUDGET_ALLOWANCE_BYTES)
        return 0;
    return higher - (lower > BUDGET_ALLOWANCE_BYTES ? lower : BUDGET_ALLOWANCE_BYTES);
}

static size_t pool_limit_for(size_t budget_bytes)
{
    return pool.limit_bytes +
           (budget_bytes <= BUDGET_SMALL_BYTES ? pool.limit_bytes / BUDGET_RESERVE_SHARE : 0);
}

/* The allocator keeps freed pages for some seconds, and only for the threads that had them. */
static void give_pages_back(void)
{
#ifdef ECTYPE_JEMALLOC
    char name[32];
    snprintf(name, sizeof name, "arena.%d.purge", MALLCTL_ARENAS_ALL);
    mallctl(name, NULL, NULL, NULL, 0);
#endif
}

bool budget_has_room(struct budget *budget, size_t bytes)
{
    size_t used = budget->used_bytes;
    bool is_allowed = bytes <= budget->limit_bytes && used <= budget->limit_bytes - bytes;
    size_t part = is_allowed ? pooled_part(budget, used, used + bytes) : 0;
    if (is_allowed && (part == 0 || pool.used_bytes + part <= pool_limit_for(used + bytes)))
        return true;
    budget->was_crowded_out = is_allowed;
    return false;
}

/* Threads that charge at the same moment may pass a limit by what they have asked for. */
bool budget_charge(struct budget *budget, size_t bytes)
{
    if (!budget_has_room(budget, bytes))
        return false;
    size_t used = atomic_fetch_add(&budget->used_bytes, bytes),
           part = pooled_part(budget, used, used + bytes);
    if (part > 0)
        pool.used_bytes += part;
    return true;
}

void budget_release(struct budget *budget, size_t bytes)
{
    size_t used = atomic_fetch_sub(&budget->used_bytes, bytes),
           part = pooled_part(budget, used - bytes, used);
    if (part == 0)
        return;
    if (atomic_fetch_add(&pool.freed_bytes, part) + part > pool.limit_bytes / PURGE_SHARE) {
        pool.freed_bytes = 0;
        give_pages_back();
    }
    pool.used_bytes -= part;
}

void budget_leave_pool(struct budget *budget)
{
    pool.used_bytes -= pooled_part(budget, 0, budget->used_bytes);
    budget->is_pooled = false;
}

void budget_pool_set_limit(size_t limit_bytes)
{
    pool.limit_bytes = limit_bytes;
}

size_t budget_pool_used_bytes(void)
{
    return pool.used_bytes;
}

int budget_pool_error(struct error *err)
{
    return error_set(err, "53200", "Try again when less is running, or raise --query-memory.",
                     "out of memory: all statements together may use %zu bytes", pool.limit_bytes);
}
