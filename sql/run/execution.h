/* sql/run/execution.h: one run of a plan: its slots, its limits and the state of its nodes.
 * Whatever fails here describes the failure in `err` and returns -1. */
#pragma once

#include "sql/plan/plan.h"
#include "sql/query.h"

struct memo {
    struct value value;
    bool known;
};

struct execution {
    const struct plan *plan;
    struct snapshot *snapshot; /* NULL if it reads no tables */
    const struct environment *environment;
    const struct value *params, *literals;
    struct error *err;

    struct value *slots;
    struct value subject; /* of the innermost EXPR_WITH */
    struct memo *memos;
    struct value_set **sets;
    struct subquery_state **subqueries;
    struct cursor **cursors; /* by node number; made at a node's first start */

    struct budget budget;
    struct arena arena; /* lasts as long as the run */
    struct buffer key;  /* for whoever builds a key and uses it before anything else runs */

    struct run_limits limits;
    int64_t steps_to_check, steps_allowed;
    bool over_budget;

    struct vm_pool *vm_pool;
    struct vm *vm; /* taken from the pool when a node first needs it */
};

/* The fields above `slots`, the limits and the pool must be set. Call execution_end() even if this fails. */
int execution_begin(struct execution *execution);
void execution_end(struct execution *execution);
void execution_allow_steps(struct execution *execution, int64_t steps);

int execution_check_limits(struct execution *execution);

/* Charges one step, and now and then looks at the clock and for an interrupt. */
static inline int execution_step(struct execution *execution)
{
    return --execution->steps_to_check > 0 ? 0 : execution_check_limits(execution);
}

int execution_no_memory(struct execution *execution);
/* Zeroed; NULL on failure. */
void *execution_alloc(struct execution *execution, struct arena *arena, size_t count, size_t item_size);

/* For struct call: `meter` is the execution. */
int execution_charge(void *meter, size_t steps);

static inline struct call execution_call(struct execution *execution, const struct routine *routine,
                                         const struct value *args, struct arena *arena)
{
    return (struct call){routine,          args,     arena, execution->environment, execution->err,
                         execution_charge, execution};
}

static inline struct arena execution_arena(struct execution *execution)
{
    return (struct arena){.budget = &execution->budget};
}
