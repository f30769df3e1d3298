#include "sql/run/execution.h"

#include "base/clock.h"
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/team.h"
#include "sql/run/vm.h"

enum { STEPS_BETWEEN_CHECKS = 1024 };

int execution_no_memory(struct execution *execution)
{
    if (execution->budget->was_crowded_out)
        return budget_pool_error(execution->err);
    return error_set(execution->err, "53200", "Ask for fewer rows, or add an index that gives their order.",
                     "out of memory: a statement may use %zu bytes", execution->budget->limit_bytes);
}

void *execution_alloc(struct execution *execution, struct arena *arena, size_t count, size_t item_size)
{
    void *memory = arena_array(arena, count, item_size);
    if (!memory)
        execution_no_memory(execution);
    return memory;
}

void execution_allow_steps(struct execution *execution, int64_t steps)
{
    execution->steps_to_check = steps < STEPS_BETWEEN_CHECKS ? steps : STEPS_BETWEEN_CHECKS;
    execution->steps_allowed = steps - execution->steps_to_check;
}

int execution_check_now(struct execution *execution)
{
    const struct run_limits *limits = &execution->limits;
    if (limits->interrupted && atomic_load_explicit(limits->interrupted, memory_order_relaxed))
        return error_set(execution->err, "57014", NULL, "canceling statement due to user request");
    if (limits->deadline_us && clock_monotonic_us() >= limits->deadline_us)
        return error_set(execution->err, "57014", NULL, "canceling statement due to statement timeout");
    return execution->snapshot ? snapshot_check_revoked(execution->snapshot, execution->err) : 0;
}

int execution_check_limits(struct execution *execution)
{
    if (execution_check_now(execution) != 0)
        return -1;
    if (execution->steps_allowed <= 0) {
        execution->over_budget = true;
        return error_set(execution->err, "57014", NULL, "statement ran out of steps");
    }
    execution_allow_steps(execution, execution->steps_allowed);
    return 0;
}

void execution_set_budget(struct execution *execution, size_t limit_bytes)
{
    execution->own_budget.limit_bytes = limit_bytes;
    execution->budget = &execution->own_budget;
    execution->arena = execution_arena(execution);
}

static int make_arrays(struct execution *execution)
{
    const struct plan *plan = execution->plan;
    struct arena *arena = &execution->arena;
    execution_allow_steps(execution, INT64_MAX);
    /* One allocation for the five arrays, since a point read is short enough to feel each. */
    size_t pointer_count = plan->set_count + plan->subqueries.count + plan->node_count;
    execution->slots =
        arena_array(arena, 1,
                    plan->slot_count * sizeof(struct value) + (plan->memo_count + 1) * sizeof(struct memo) +
                        pointer_count * sizeof(void *));
    if (!execution->slots)
        return execution_no_memory(execution);
    execution->memos = (struct memo *)(execution->slots + plan->slot_count);
    execution->sets = (struct value_set **)(execution->memos + plan->memo_count + 1);
    execution->subqueries = (struct subquery_state **)(execution->sets + plan->set_count);
    execution->cursors = (struct cursor **)(execution->subqueries + plan->subqueries.count);
    return 0;
}

int execution_begin_beside(struct execution *execution, struct execution *parent, struct error *err)
{
    *execution = (struct execution){parent->plan,
                                    snapshot_fork(parent->snapshot, err),
                                    parent->environment,
                                    parent->params,
                                    parent->literals,
                                    err,
                                    .budget = parent->budget,
                                    .vm_pool = parent->vm_pool,
                                    .parent = parent};
    execution->arena = execution_arena(execution);
    return execution->snapshot ? make_arrays(execution) : -1;
}

struct execution *execution_lock_parent(struct execution *execution)
{
    pthread_mutex_lock(execution->parent_mutex);
    struct error *own = execution->err;
    execution->err = execution->parent->err;
    execution->parent->err = own;
    return execution->parent;
}

void execution_unlock_parent(struct execution *execution)
{
    struct error *own = execution->parent->err;
    execution->parent->err = execution->err;
    execution->err = own;
    pthread_mutex_unlock(execution->parent_mutex);
}

void execution_add_tallies(const struct execution *execution, struct tally *sums)
{
    for (size_t i = 0; execution->cursors && i < execution->plan->node_count; i++)
        if (execution->cursors[i])
            tally_add(&sums[i], execution->cursors[i]->tally);
}

struct traffic execution_traffic(const struct execution *execution)
{
    struct traffic traffic = {snapshot_borrowed_lines(execution->snapshot)};
    for (size_t i = 0; i < execution->plan->gathers.count; i++) {
        const struct team_tally *tally = gather_tally(execution, execution->plan->gathers.items[i]);
        traffic.borrowed_lines += tally ? tally->borrowed_lines : 0;
        traffic.moved_bytes += tally ? tally->moved_bytes : 0;
    }
    return traffic;
}

int execution_open(struct execution *execution)
{
    const struct plan *plan = execution->plan;
    execution_set_budget(execution, execution->limits.memory_bytes);
    execution->own_budget.is_pooled = execution->snapshot != NULL; /* Without one, it is ingest's. */
    execution->epoch = execution->snapshot ? snapshot_epoch(execution->snapshot) : 0;
    if (make_arrays(execution) != 0)
        return -1;
    for (size_t i = 0; i < plan->tables.count; i++)
        if (snapshot_check_table(execution->snapshot, plan->tables.items[i], execution->err) != 0)
            return -1;
    return 0;
}

int execution_fold(struct execution *execution)
{
    const struct list *folded = &execution->plan->folded;
    struct value ignored;
    for (size_t i = 0; i < folded->count; i++)
        if (eval(execution, folded->items[i], &execution->arena, &ignored) != 0)
            return -1;
    return 0;
}

int execution_begin(struct execution *execution)
{
    return execution_open(execution) == 0 ? execution_fold(execution) : -1;
}

void execution_end(struct execution *execution)
{
    execution->tallies = NULL;
    for (size_t i = 0; execution->cursors && i < execution->plan->node_count; i++)
        if (execution->cursors[i])
            cursor_close(execution->cursors[i]);
    if (execution->vm)
        vm_release(execution->vm_pool, execution->vm);
    buffer_free(&execution->key);
    arena_free(&execution->arena);
}

int execution_charge(void *meter, size_t steps)
{
    struct execution *execution = meter;
    execution->steps_to_check -= (int64_t)steps - 1;
    if (execution->steps_to_check < 0)
        execution->steps_allowed += execution->steps_to_check;
    return execution_step(execution);
}
