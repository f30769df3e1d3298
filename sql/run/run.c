#include "base/clock.h"
#include "sql/prepared.h"
#include "sql/run/cursor.h"
#include "sql/run/explain.h"
#include "sql/statements.h"

#include <stdlib.h>

enum { FOLDING_STEPS = 4000 };

struct run {
    struct execution execution;
    struct instance *instance;
    struct cursor *root;
    struct query *query;
    struct shared_plan *outrun; /* the plan with which its statement outgrew a loop, or NULL */
    enum run_status outcome;    /* RUN_ROW until it has ended */
    bool must_fold;
    int64_t started_us;
    uint64_t row_count;

    struct buffer explanation;
    size_t explained_bytes;
    struct value line;
};

/* This may be on a loop, so costly constants are left to the first row, which has the caller's budget. */
static int fold_if_cheap(struct run *run)
{
    struct execution *execution = &run->execution;
    if (execution->plan->folded.count == 0)
        return 0;
    execution_allow_steps(execution, FOLDING_STEPS);
    int status = execution_fold(execution);
    run->must_fold = status != 0 && execution->over_budget;
    execution->over_budget = false;
    execution_allow_steps(execution, INT64_MAX);
    return run->must_fold ? 0 : status;
}

struct run *run_start(const struct query_context *context, struct query *query, const struct value *params,
                      const struct run_limits *limits, struct error *err)
{
    int64_t started_us = clock_monotonic_us();
    struct shared_plan *outrun = query->has_outrun ? query->current->shared : NULL;
    if (outrun)
        outrun->references++;
    struct instance *instance = query_instance(context, query, params, err);
    struct run *run = instance ? malloc(sizeof *run) : NULL;
    query->has_outrun = false;
    if (!run) {
        if (instance) {
            instance_release(instance);
            error_no_memory(err);
        }
        shared_plan_release(outrun);
        return NULL;
    }
    *run = (struct run){
        .execution = {.plan = &instance->shared->plan,
                      .snapshot = context->snapshot,
                      .environment = context->environment,
                      .params = params,
                      .literals = instance->literals,
                      .err = err,
                      .limits = *limits,
                      .origin = instance->shared,
                      .vm_pool = context->engine->vms},
        .instance = instance,
        .query = query,
        .outrun = outrun,
        .outcome = RUN_ROW,
        .started_us = started_us,
    };
    if (execution_open(&run->execution) == 0 && fold_if_cheap(run) == 0)
        return run;
    run->outcome = RUN_FAILED;
    run_end(run);
    return NULL;
}

void run_set_budget(struct run *run, int64_t steps)
{
    run->execution.is_on_loop = steps != INT64_MAX;
    execution_allow_steps(&run->execution, steps);
}

void run_set_deadline(struct run *run, int64_t deadline_us)
{
    run->execution.limits.deadline_us = deadline_us;
}

static int next_row(struct run *run, const struct value **row)
{
    struct execution *execution = &run->execution;
    if (!run->root && !(run->root = cursor_start(execution, execution->plan->root)))
        return -1;
    *row = &execution->slots[execution->plan->select->result->first_slot];
    return cursor_next(run->root);
}

static int explain(struct run *run)
{
    struct execution *execution = &run->execution;
    const struct query_shape *shape = &run->instance->shared->shape;
    struct analysis analysis = {.borrowed_before = snapshot_borrowed_lines(execution->snapshot)};
    if (shape->analyzes) {
        const struct value *row;
        int64_t started_us = clock_monotonic_us();
        execution->tallies =
            execution_alloc(execution, &execution->arena, execution->plan->node_count, sizeof(struct tally));
        int status = execution->tallies ? 1 : -1;
        while (status > 0)
            status = next_row(run, &row);
        if (status < 0)
            return -1;
        analysis.duration_us = clock_monotonic_us() - started_us;
    }
    explain_plan(execution, shape->shows_costs, shape->analyzes ? &analysis : NULL, &run->explanation);
    return 0;
}

static int next_line(struct run *run, const struct value **row)
{
    struct buffer *text = &run->explanation;
    if (text->size == 0 && explain(run) != 0)
        return -1;
    if (text->failed)
        return execution_no_memory(&run->execution);
    if (run->explained_bytes == text->size)
        return 0;
    const char *line = (const char *)text->data + run->explained_bytes;
    run->line = value_bytes(line, strlen(line));
    run->explained_bytes += run->line.size + 1;
    *row = &run->line;
    return 1;
}

enum run_status run_next(struct run *run, const struct value **row, struct error *err)
{
    if (run->outcome != RUN_ROW)
        return RUN_DONE;
    struct execution *execution = &run->execution;
    execution->err = err;
    snapshot_set_patience(execution->snapshot, execution_patience(execution));
    int status = run->must_fold ? execution_fold(execution) : 0;
    run->must_fold = false;
    if (status == 0)
        status = run->instance->shared->shape.explain ? next_line(run, row) : next_row(run, row);
    run->row_count += status > 0;
    run->query->has_outrun = status < 0 && execution->over_budget;
    if (status < 0)
        return run->outcome = execution->over_budget || snapshot_has_missed(execution->snapshot)
                                  ? RUN_OVER_BUDGET
                                  : RUN_FAILED;
    return run->outcome = status ? RUN_ROW : RUN_DONE;
}

bool run_peek_ready(struct run *run, struct ready_rows *rows)
{
    const struct query_shape *shape = &run->instance->shared->shape;
    return !shape->explain && shape->column_count <= READY_MAX_COLUMNS &&
           cursor_peek_ready(run->root, run->execution.plan->select->result->first_slot, shape->column_count,
                             rows);
}

void run_pass_ready(struct run *run, size_t count)
{
    cursor_pass_ready(run->root, count);
    run->row_count += count;
}

void run_end(struct run *run)
{
    if (!run)
        return;
    int64_t duration_us = clock_monotonic_us() - run->started_us;
    if (run->outcome != RUN_OVER_BUDGET)
        statement_count(run->instance->shared->record, duration_us, run->row_count,
                        run->outcome == RUN_FAILED);
    if (run->outrun) { /* One long run is remembered for some dozens of short ones. */
        int64_t fading_us = run->outrun->long_run_us / 10 * 9;
        run->outrun->long_run_us = duration_us > fading_us ? duration_us : fading_us + 1;
        shared_plan_release(run->outrun);
    }
    execution_end(&run->execution);
    buffer_free(&run->explanation);
    instance_release(run->instance);
    free(run);
}
