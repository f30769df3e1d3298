/* base/budget.h: limits on memory. A budget may be used on several threads.
 *
 * The budgets of clients' work also draw on one pool, which is the process's as its memory is. Each has a
 * small allowance outside it, so a short query touches no shared counter. The pool has a reserve for budgets
 * that are still small, so heavy queries do not shut out modest ones. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { BUDGET_ALLOWANCE_BYTES = 64 << 10, BUDGET_SMALL_BYTES = 1 << 20, BUDGET_RESERVE_SHARE = 8 };

struct budget {
    _Atomic size_t used_bytes;
    size_t limit_bytes;
    bool is_pooled;
    _Atomic bool was_crowded_out; /* the pool refused its last charge that failed */
};

/* Returns false, and charges nothing, if its limit or the pool's would be passed. */
bool budget_charge(struct budget *budget, size_t bytes);
/* After the memory has been freed. */
void budget_release(struct budget *budget, size_t bytes);
/* Whether a charge would succeed just now. */
bool budget_has_room(struct budget *budget, size_t bytes);
/* For memory that another limit takes over. No other thread may be using the budget. */
void budget_leave_pool(struct budget *budget);

/* Before other threads start. Until then the pool has no limit. */
void budget_pool_set_limit(size_t limit_bytes);
size_t budget_pool_used_bytes(void);
/* Describes a refusal by the pool, as 53200. Returns -1. */
int budget_pool_error(struct error *err);
