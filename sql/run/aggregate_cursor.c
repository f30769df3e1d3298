/* Hash aggregation. A group holds the carried columns of its first row, and a state for each aggregate.
 * An aggregate with DISTINCT or ORDER BY keeps its arguments instead, and steps through them sorted at the
 * end. */
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/saved_row.h"

#include <stdlib.h>

struct held_args {
    struct held_args *next;
    struct slice sort_key;
    struct value args[];
};

struct holding {
    struct held_args *newest;
    size_t count;
};

struct group {
    uint8_t *carried;
    alignas(ARENA_ALIGN) uint8_t states[];
};

struct aggregate_cursor {
    struct cursor cursor;
    struct key_table groups;
    struct key_table distinct; /* by the address of a holding, and the arguments' key */
    struct key_entry *next_group;
    size_t group_size;
};

static bool holds_args(const struct aggregate *aggregate)
{
    return aggregate->distinct || aggregate->order.count > 0;
}

static size_t state_size(const struct aggregate *aggregate)
{
    size_t size = holds_args(aggregate) ? sizeof(struct holding) : aggregate->routine->aggregate->state_size;
    return (size + ARENA_ALIGN - 1) / ARENA_ALIGN * ARENA_ALIGN;
}

static struct call make_call(const struct cursor *cursor, const struct aggregate *aggregate,
                             const struct value *args, struct arena *arena)
{
    return (struct call){aggregate->routine, args, arena, cursor->execution->environment,
                         cursor->execution->err};
}

static int hold_args(struct aggregate_cursor *self, const struct aggregate *aggregate,
                     const struct value *args, struct holding *holding, struct arena *scratch)
{
    struct execution *execution = self->cursor.execution;
    struct arena *arena = &self->cursor.pass_arena;
    size_t count = aggregate->routine->arg_count;
    struct slice order;
    if (eval_sort_key(execution, &aggregate->order, scratch, &order) < 0)
        return -1;

    /* The holding's address, then the sort key: ORDER BY, and with DISTINCT the arguments. */
    struct buffer *key = &execution->key;
    uintptr_t address = (uintptr_t)holding;
    buffer_clear(key);
    buffer_append(key, &address, sizeof address);
    buffer_append(key, order.data, order.size);
    for (size_t i = 0; i < count && aggregate->distinct; i++)
        key_append(aggregate->args[i]->type, &args[i], (struct key_order){0}, key);
    if (key->failed)
        return execution_no_memory(execution);
    bool is_new = true;
    if (aggregate->distinct &&
        !key_table_add(execution, &self->distinct, buffer_slice(key), 0, arena, &is_new))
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

static int advance(struct aggregate_cursor *self, const struct aggregate *aggregate, void *state,
                   struct arena *scratch)
{
    struct execution *execution = self->cursor.execution;
    struct value args[ROUTINE_MAX_ARGS];
    if (aggregate->filter) {
        if (eval(execution, aggregate->filter, scratch, &args[0]) != 0)
            return -1;
        if (args[0].null || !args[0].integer)
            return 0;
    }
    for (size_t i = 0; i < aggregate->routine->arg_count; i++) {
        if (eval(execution, aggregate->args[i], scratch, &args[i]) != 0)
            return -1;
        if (args[i].null && aggregate->routine->strict)
            return 0;
    }
    if (holds_args(aggregate))
        return hold_args(self, aggregate, args, state, scratch);
    struct call call = make_call(&self->cursor, aggregate, args, &self->cursor.pass_arena);
    return aggregate->routine->aggregate->step(&call, state);
}

static struct group *find_group(struct aggregate_cursor *self, struct arena *scratch)
{
    struct cursor *cursor = &self->cursor;
    struct execution *execution = cursor->execution;
    struct slots carried = cursor->node->aggregate.carried;
    struct slice key;
    bool added;
    if (eval_key(execution, &cursor->node->aggregate.select->group, scratch, &key) < 0)
        return NULL;
    struct group *group =
        key_table_add(execution, &self->groups, key, self->group_size, &cursor->pass_arena, &added);
    if (!group || !added)
        return group;
    if (!(group->carried =
              execution_alloc(execution, &cursor->pass_arena, 1, packed_size(execution, carried))))
        return NULL;
    pack_slots(execution, carried, group->carried);
    return group;
}

static int start(struct cursor *cursor)
{
    struct aggregate_cursor *self = (struct aggregate_cursor *)cursor;
    const struct select *select = cursor->node->aggregate.select;
    *self = (struct aggregate_cursor){*cursor, .group_size = sizeof(struct group)};
    for (size_t i = 0; i < select->aggregates.count; i++)
        self->group_size += state_size(select->aggregates.items[i]);

    /* Without GROUP BY there is one group, even of no rows. */
    struct group *only = NULL;
    if (select->group.count == 0 && !(only = find_group(self, &cursor->row_arena)))
        return -1;
    struct cursor *input = cursor_start_input(cursor, 0);
    int status = -1;
    while (input && (status = cursor_next(input)) > 0) {
        struct group *group = only ? only : find_group(self, &input->row_arena);
        if (!group)
            return -1;
        uint8_t *state = group->states;
        for (size_t i = 0; i < select->aggregates.count; i++) {
            if (advance(self, select->aggregates.items[i], state, &input->row_arena) != 0)
                return -1;
            state += state_size(select->aggregates.items[i]);
        }
    }
    self->next_group = self->groups.first;
    return status;
}

static int compare_held(const void *a, const void *b)
{
    return slice_compare((*(struct held_args *const *)a)->sort_key,
                         (*(struct held_args *const *)b)->sort_key);
}

/* The state that the held arguments lead to, or NULL. */
static void *step_held(struct cursor *cursor, const struct aggregate *aggregate,
                       const struct holding *holding)
{
    const struct aggregate_methods *methods = aggregate->routine->aggregate;
    struct arena *arena = &cursor->row_arena;
    struct held_args **sorted =
        execution_alloc(cursor->execution, arena, holding->count, sizeof(struct held_args *));
    void *state = execution_alloc(cursor->execution, arena, 1, methods->state_size);
    if (!sorted || !state)
        return NULL;
    size_t place = holding->count;
    for (struct held_args *held = holding->newest; held; held = held->next)
        sorted[--place] = held;
    qsort(sorted, holding->count, sizeof(struct held_args *), compare_held);
    for (size_t i = 0; i < holding->count; i++) {
        struct call call = make_call(cursor, aggregate, sorted[i]->args, arena);
        if (methods->step(&call, state) != 0)
            return NULL;
    }
    return state;
}

static int next(struct cursor *cursor)
{
    struct aggregate_cursor *self = (struct aggregate_cursor *)cursor;
    const struct list *aggregates = &cursor->node->aggregate.select->aggregates;
    if (!self->next_group)
        return 0;
    struct group *group = (struct group *)self->next_group->payload;
    self->next_group = self->next_group->next;
    unpack_slots(cursor->execution, cursor->node->aggregate.carried, group->carried);
    uint8_t *own = group->states;
    for (size_t i = 0; i < aggregates->count; i++) {
        const struct aggregate *aggregate = aggregates->items[i];
        const void *state = holds_args(aggregate) ? step_held(cursor, aggregate, (struct holding *)own) : own;
        struct call call = make_call(cursor, aggregate, NULL, &cursor->row_arena);
        if (!state || aggregate->routine->aggregate->finish(&call, state,
                                                            &cursor->execution->slots[aggregate->slot]) != 0)
            return -1;
        own += state_size(aggregate);
    }
    return 1;
}

const struct cursor_methods aggregate_methods = {sizeof(struct aggregate_cursor), start, next};
