#include "sql/run/holding.h"

#include "sql/functions/row_functions.h"
#include "sql/run/eval.h"

#include <stdlib.h>

struct held_args {
    struct held_args *next;
    struct slice sort_key;
    struct value args[];
};

/* The key of an ordered-set aggregate's sorted arguments, or of as many direct ones. */
static void append_ordered_key(const struct aggregate *aggregate, const struct value *values,
                               struct buffer *key)
{
    for (size_t i = 0; i < aggregate->order.count; i++) {
        const struct sort_key *part = aggregate->order.items[i];
        key_append(part->expr->type, &values[i], part->order, key);
    }
}

int holding_add(struct cursor *cursor, struct holding *holding, const struct aggregate *aggregate,
                const struct value *args, struct key_table *seen, struct arena *scratch)
{
    struct execution *execution = cursor->execution;
    struct arena *arena = &cursor->pass_arena;
    size_t count = aggregate->routine->arg_count - aggregate->direct_count;
    struct slice order = {0};
    if (!aggregate->routine->ordered_set && eval_sort_key(execution, &aggregate->order, scratch, &order) < 0)
        return -1;

    /* The holding's address, then the sort key: ORDER BY, and with DISTINCT the arguments. */
    struct buffer *key = &execution->key;
    uintptr_t address = (uintptr_t)holding;
    buffer_clear(key);
    buffer_append(key, &address, sizeof address);
    buffer_append(key, order.data, order.size);
    if (aggregate->routine->ordered_set)
        append_ordered_key(aggregate, args, key);
    for (size_t i = 0; i < count && aggregate->distinct; i++)
        key_append(aggregate->args[i]->type, &args[i], (struct key_order){0}, key);
    if (key->failed)
        return execution_no_memory(execution);
    bool is_new = true;
    if (aggregate->distinct && !key_table_add(execution, seen, buffer_slice(key), 0, arena, &is_new))
        return -1;
    if (!is_new)
        return 0;

    struct held_args *held = execution_alloc(execution, arena, 1, sizeof *held + count * sizeof *args);
    if (!held)
        return -1;
    size_t key_size = key->size - sizeof address;
    held->sort_key = slice_of(arena_copy(arena, key->data + sizeof address, key_size), key_size);
    bool kept = held->sort_key.data;
    for (size_t i = 0; i < count; i++) {
        held->args[i] = args[i];
        kept = kept && value_keep(&held->args[i], arena);
    }
    held->next = holding->newest;
    *holding = (struct holding){held, holding->count + 1};
    return kept ? 0 : execution_no_memory(execution);
}

static int compare_held(const void *a, const void *b)
{
    return slice_compare((*(struct held_args *const *)a)->sort_key,
                         (*(struct held_args *const *)b)->sort_key);
}

static struct held_args **sort_held(struct cursor *cursor, const struct holding *holding)
{
    struct held_args **sorted =
        execution_alloc(cursor->execution, &cursor->row_arena, holding->count, sizeof(struct held_args *));
    if (!sorted)
        return NULL;
    size_t place = holding->count;
    for (struct held_args *held = holding->newest; held; held = held->next)
        sorted[--place] = held;
    qsort(sorted, holding->count, sizeof(struct held_args *), compare_held);
    return sorted;
}

void *holding_step(struct cursor *cursor, const struct aggregate *aggregate, const struct holding *holding)
{
    const struct aggregate_methods *methods = aggregate->routine->aggregate;
    struct held_args **sorted = sort_held(cursor, holding);
    void *state = execution_alloc(cursor->execution, &cursor->row_arena, 1, methods->state_size);
    if (!sorted || !state)
        return NULL;
    for (size_t i = 0; i < holding->count; i++) {
        struct call call =
            execution_call(cursor->execution, aggregate->routine, sorted[i]->args, &cursor->row_arena);
        if (execution_step(cursor->execution) != 0 || methods->step(&call, state) != 0)
            return NULL;
    }
    return state;
}

int holding_finish_ordered_set(struct cursor *cursor, const struct aggregate *aggregate,
                               const struct holding *holding, struct value *out)
{
    struct execution *execution = cursor->execution;
    struct arena *arena = &cursor->row_arena;
    struct held_args **sorted = sort_held(cursor, holding);
    struct value *values = execution_alloc(execution, arena, holding->count, sizeof *values);
    struct slice *keys = execution_alloc(execution, arena, holding->count, sizeof *keys);
    if (!sorted || !values || !keys)
        return -1;
    for (size_t i = 0; i < holding->count; i++) {
        values[i] = sorted[i]->args[0];
        keys[i] = sorted[i]->sort_key;
    }
    struct value direct[ROUTINE_MAX_ARGS];
    for (size_t i = 0; i < aggregate->direct_count; i++)
        if (eval(execution, aggregate->args[i], arena, &direct[i]) != 0)
            return -1;
    buffer_clear(&execution->key);
    if (!aggregate->routine->strict)
        append_ordered_key(aggregate, direct, &execution->key);
    if (execution->key.failed)
        return execution_no_memory(execution);
    struct ordered_rows rows = {holding->count, values, keys, buffer_slice(&execution->key)};
    struct call call = execution_call(cursor->execution, aggregate->routine, direct, arena);
    return aggregate->routine->ordered_set(&call, &rows, out);
}
