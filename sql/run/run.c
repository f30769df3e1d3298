#include "sql/prepared.h"
#include "sql/run/cursor.h"
#include "sql/run/explain.h"

#include <stdlib.h>

struct run {
    struct execution execution;
    struct instance *instance;
    struct cursor *root;
    bool done;
    bool has_budget; /* and so is on a loop, which must not wait for other nodes */

    struct buffer explanation;
    size_t explained_bytes;
    struct value line;
};

struct run *run_start(const struct query_context *context, struct query *query, const struct value *params,
                      const struct run_limits *limits, struct error *err)
{
    struct instance *instance = query_instance(context, query, err);
    if (!instance)
        return NULL;
    struct run *run = malloc(sizeof *run);
    if (!run) {
        instance_release(instance);
        error_no_memory(err);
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
                      .vm_pool = context->engine->vms},
        .instance = instance,
    };
    if (execution_begin(&run->execution) == 0)
        return run;
    run_end(run);
    return NULL;
}

void run_set_budget(struct run *run, int64_t steps)
{
    run->has_budget = steps != INT64_MAX;
    execution_allow_steps(&run->execution, steps);
}

void run_set_deadline(struct run *run, int64_t deadline_us)
{
    run->execution.limits.deadline_us = deadline_us;
}

static int next_line(struct run *run, const struct value **row)
{
    struct buffer *text = &run->explanation;
    if (text->size == 0)
        explain_plan(&run->execution, text);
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

static int next_row(struct run *run, const struct value **row)
{
    struct execution *execution = &run->execution;
    if (!run->root && !(run->root = cursor_start(execution, execution->plan->root)))
        return -1;
    *row = &execution->slots[execution->plan->select->result->first_slot];
    return cursor_next(run->root);
}

enum run_status run_next(struct run *run, const struct value **row, struct error *err)
{
    if (run->done)
        return RUN_DONE;
    struct execution *execution = &run->execution;
    execution->err = err;
    snapshot_set_patience(
        execution->snapshot,
        (struct patience){run->has_budget, execution->limits.interrupted, execution->limits.deadline_us});
    int status = run->instance->shared->shape.explain ? next_line(run, row) : next_row(run, row);
    run->done = status <= 0;
    if (status < 0)
        return execution->over_budget || snapshot_has_missed(execution->snapshot) ? RUN_OVER_BUDGET
                                                                                  : RUN_FAILED;
    return status ? RUN_ROW : RUN_DONE;
}

void run_end(struct run *run)
{
    if (!run)
        return;
    execution_end(&run->execution);
    buffer_free(&run->explanation);
    instance_release(run->instance);
    free(run);
}
