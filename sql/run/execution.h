/* sql/run/execution.h: one run of a plan: its slots, its limits and the state of its nodes.
 * Whatever fails here describes the failure in `err` and returns -1. */
#pragma once

#include "sql/plan/plan.h"
#include "sql/query.h"

#include <pthread.h>

struct memo {
    struct value value;
    bool known;
};

/* What a node has done, for EXPLAIN ANALYZE. */
struct tally {
    uint64_t loops, rows;
};

static inline void tally_add(struct tally *sum, struct tally more)
{
    *sum = (struct tally){sum->loops + more.loops, sum->rows + more.rows};
}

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

    struct budget own_budget, *budget; /* a statement's threads share one */
    struct arena arena;                /* lasts as long as the run */
    struct buffer key;                 /* for whoever builds a key and uses it before anything else runs */

    struct run_limits limits;
    int64_t steps_to_check, steps_allowed;
    bool over_budget;
    bool is_on_loop; /* so it must not wait for other threads or nodes */

    const struct shared_plan *origin; /* what another node needs to make the plan; may be NULL */
    uint64_t epoch;                   /* the snapshot's */
    struct tally *tallies; /* by node number, of other threads and nodes; NULL unless they are wanted */
    /* Of a thread that runs a fragment: the execution that it works for, and the mutex for that. */
    struct execution *parent;
    pthread_mutex_t *parent_mutex;

    struct vm_pool *vm_pool;
    struct vm *vm; /* taken from the pool when a node first needs it */
};

/* The fields above `slots`, the limits and the pool must be set. Call execution_end() even if this fails. */
int execution_begin(struct execution *execution);
/* Its two halves. The second computes the constants, and may be tried again. */
int execution_open(struct execution *execution);
int execution_fold(struct execution *execution);
/* For another thread. The caller also destroys its snapshot, which may be NULL after a failure. */
int execution_begin_beside(struct execution *execution, struct execution *parent, struct error *err);
void execution_end(struct execution *execution);
void execution_set_budget(struct execution *execution, size_t limit_bytes);
void execution_allow_steps(struct execution *execution, int64_t steps);

/* Takes the parent for this thread alone, to make there what all threads read. Its failures are this one's.
 */
struct execution *execution_lock_parent(struct execution *execution);
void execution_unlock_parent(struct execution *execution);

void execution_add_tallies(const struct execution *execution, struct tally *sums);

struct traffic {
    uint64_t borrowed_lines, moved_bytes;
};

/* Of its fragments, and all that its snapshot has ever borrowed. No fragment may be run after this. */
struct traffic execution_traffic(const struct execution *execution);

static inline struct patience execution_patience(const struct execution *execution)
{
    return (struct patience){execution->is_on_loop, execution->limits.interrupted,
                             execution->limits.deadline_us};
}

/* For an interrupt, the deadline and a snapshot that is too old; the second also for the steps. */
int execution_check_now(struct execution *execution);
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
    return (struct arena){.budget = execution->budget};
}
