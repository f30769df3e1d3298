/* Hash aggregation, with a table for each grouping set. A group holds the carried columns of its first row,
 * and a state for each aggregate. */
#include "sql/functions/held.h"
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/group_cache.h"
#include "sql/run/holding.h"
#include "sql/run/saved_row.h"
#include "sql/run/scan_cursor.h"

struct group {
    uint8_t *carried;
    alignas(ARENA_ALIGN) uint8_t states[];
};

struct aggregate_cursor {
    struct cursor cursor;
    struct key_table *groups;
    struct key_table distinct; /* for holding_add() */
    struct key_entry *next_group;
    size_t set; /* that `next_group` is of */
    size_t group_size;
    struct group_cache cache; /* for batches */
};

static size_t state_size(const struct aggregate *aggregate)
{
    const struct aggregate_methods *methods = aggregate->routine->aggregate;
    size_t size = holds_args(aggregate) ? sizeof(struct holding) : methods ? methods->state_size : 0;
    return (size + ARENA_ALIGN - 1) / ARENA_ALIGN * ARENA_ALIGN;
}

static int advance(struct aggregate_cursor *self, const struct aggregate *aggregate, void *state,
                   struct arena *scratch)
{
    struct execution *execution = self->cursor.execution;
    struct value args[ROUTINE_MAX_ARGS];
    if (self->cursor.node->aggregate.phase == AGGREGATE_FINAL) {
        struct call call = execution_call(execution, aggregate->routine, NULL, &self->cursor.pass_arena);
        return state_merge_packed(&call, state, value_slice(&execution->slots[aggregate->slot]));
    }
    if (aggregate->filter) {
        if (eval(execution, aggregate->filter, scratch, &args[0]) != 0)
            return -1;
        if (args[0].null || !args[0].integer)
            return 0;
    }
    for (size_t i = 0; i < aggregate->routine->arg_count - aggregate->direct_count; i++) {
        if (eval(execution, aggregate->args[aggregate->direct_count + i], scratch, &args[i]) != 0)
            return -1;
        if (args[i].null && aggregate->routine->strict)
            return 0;
    }
    if (holds_args(aggregate))
        return holding_add(&self->cursor, state, aggregate, args, &self->distinct, scratch);
    struct call call = execution_call(execution, aggregate->routine, args, &self->cursor.pass_arena);
    return aggregate->routine->aggregate ? aggregate->routine->aggregate->step(&call, state) : 0;
}

static const struct list *set_keys(const struct aggregate_cursor *self, size_t set)
{
    return self->cursor.node->aggregate.select->grouping_sets.items[set];
}

static struct group *find_group(struct aggregate_cursor *self, size_t set, struct arena *scratch)
{
    struct cursor *cursor = &self->cursor;
    struct execution *execution = cursor->execution;
    struct key_table *groups = &self->groups[set];
    struct slots carried = cursor->node->aggregate.carried;
    struct slice key;
    bool added, has_keys = set_keys(self, set)->count > 0;
    if (!has_keys && groups->first)
        return (struct group *)groups->first->payload;
    if (eval_key(execution, set_keys(self, set), scratch, &key) < 0)
        return NULL;
    struct group *group =
        key_table_add(execution, groups, key, self->group_size, &cursor->pass_arena, &added);
    if (!group || !added || !has_keys)
        return group;
    if (!(group->carried =
              execution_alloc(execution, &cursor->pass_arena, 1, packed_size(execution, carried))))
        return NULL;
    pack_slots(execution, carried, group->carried);
    return group;
}

static int advance_group(struct aggregate_cursor *self, struct group *group, struct arena *scratch)
{
    const struct list *aggregates = &self->cursor.node->aggregate.select->aggregates;
    uint8_t *state = group->states;
    for (size_t i = 0; i < aggregates->count; i++) {
        if (advance(self, aggregates->items[i], state, scratch) != 0)
            return -1;
        state += state_size(aggregates->items[i]);
    }
    return 0;
}

static bool steps_rows(const struct aggregate *aggregate, const struct range *range)
{
    const struct routine *routine = aggregate->routine;
    return routine->aggregate && routine->aggregate->step_rows && !aggregate->filter &&
           !holds_args(aggregate) &&
           (routine->arg_count == 0 || expr_is_column_of(aggregate->args[0], range));
}

static int find_batch_groups(struct aggregate_cursor *self, struct cursor *scan, const struct batch *batch,
                             uint8_t **groups)
{
    const struct list *keys = set_keys(self, 0);
    if (keys->count == 0) {
        for (size_t i = 0; i < BATCH_ROWS; i++)
            groups[i] = self->groups->first->payload;
        return 0;
    }
    if (!self->cache.is_made &&
        group_cache_init(&self->cache, &self->cursor, keys, scan->node->scan->range, batch) != 0)
        return -1;
    if (group_cache_find(&self->cache, batch, groups))
        return 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (groups[i])
            continue;
        scan_cursor_load(scan, batch->places[i]);
        if (!(groups[i] = (uint8_t *)find_group(self, 0, &scan->row_arena)))
            return -1;
        group_cache_add(&self->cache, batch->places[i], groups[i]);
    }
    return 0;
}

/* Sums and counts of columns go down the batch. They fail only for want of memory, so the others, which go
 * row by row, meet their errors in the usual order. */
static int advance_batch(struct aggregate_cursor *self, struct cursor *scan, const struct batch *batch)
{
    const struct list *aggregates = &self->cursor.node->aggregate.select->aggregates;
    const struct range *range = scan->node->scan->range;
    uint8_t *groups[BATCH_ROWS];
    if (find_batch_groups(self, scan, batch, groups) != 0)
        return -1;
    struct stepped_rows rows = {batch->count, batch->places, NULL, groups, offsetof(struct group, states)};
    struct {
        const struct aggregate *aggregate;
        size_t offset;
    } *others = execution_alloc(scan->execution, &scan->row_arena, aggregates->count, sizeof *others);
    size_t other_count = 0;
    for (size_t i = 0; others && i < aggregates->count; rows.offset += state_size(aggregates->items[i++])) {
        const struct aggregate *aggregate = aggregates->items[i];
        const struct routine *routine = aggregate->routine;
        if (!steps_rows(aggregate, range)) {
            others[other_count].aggregate = aggregate;
            others[other_count++].offset = rows.offset;
            continue;
        }
        struct call call = execution_call(scan->execution, routine, NULL, &self->cursor.pass_arena);
        rows.args = routine->arg_count ? batch->columns[expr_column_place(aggregate->args[0])] : NULL;
        if (routine->aggregate->step_rows(&call, &rows) != 0)
            return -1;
    }
    struct arena *scratch = &self->cursor.row_arena;
    for (size_t row = 0; other_count > 0 && row < batch->count; row++) {
        if (scratch->chunks)
            arena_reset(scratch);
        scan_cursor_load(scan, batch->places[row]);
        for (size_t i = 0; i < other_count; i++)
            if (advance(self, others[i].aggregate, groups[row] + others[i].offset, scratch) != 0)
                return -1;
        if (execution_step(scan->execution) != 0)
            return -1;
    }
    return others ? 0 : -1;
}

static int start(struct cursor *cursor)
{
    struct aggregate_cursor *self = (struct aggregate_cursor *)cursor;
    const struct select *select = cursor->node->aggregate.select;
    size_t set_count = select->grouping_sets.count;
    *self = (struct aggregate_cursor){*cursor, .group_size = sizeof(struct group)};
    for (size_t i = 0; i < select->aggregates.count; i++)
        self->group_size += state_size(select->aggregates.items[i]);
    if (!(self->groups =
              execution_alloc(cursor->execution, &cursor->pass_arena, set_count, sizeof *self->groups)))
        return -1;

    /* A set without keys has one group, even of no rows. */
    for (size_t set = 0; set < set_count; set++)
        if (set_keys(self, set)->count == 0 && !find_group(self, set, &cursor->row_arena))
            return -1;
    struct cursor *input = cursor_start_input(cursor, 0);
    int status = -1;
    while (input && (status = cursor_next(input)) > 0) {
        cursor->execution->steps_to_check -= (int64_t)set_count - 1;
        for (size_t set = 0; set < set_count; set++) {
            struct group *group = find_group(self, set, &input->row_arena);
            if (!group || advance_group(self, group, &input->row_arena) != 0)
                return -1;
        }
        const struct batch *batch = set_count == 1 ? scan_cursor_take_ready(input) : NULL;
        if (batch && advance_batch(self, input, batch) != 0)
            return -1;
    }
    self->next_group = self->groups[0].first;
    return status;
}

/* A bit for each argument that is not among the keys. The binder has made each the key's own column. */
static struct value grouping_bits(const struct aggregate *grouping, const struct list *keys)
{
    int64_t bits = 0;
    for (size_t i = 0; i < grouping->direct_count; i++)
        bits = bits << 1 | !list_has(keys, grouping->args[i]);
    return value_integer(bits);
}

static int finish(struct aggregate_cursor *self, const struct aggregate *aggregate, const void *state)
{
    struct cursor *cursor = &self->cursor;
    struct value *out = &cursor->execution->slots[aggregate->slot];
    if (aggregate->routine->ordered_set)
        return holding_finish_ordered_set(cursor, aggregate, state, out);
    if (!aggregate->routine->aggregate) {
        *out = grouping_bits(aggregate, set_keys(self, self->set));
        return 0;
    }
    if (holds_args(aggregate) && !(state = holding_step(cursor, aggregate, state)))
        return -1;
    struct call call = execution_call(cursor->execution, aggregate->routine, NULL, &cursor->row_arena);
    return cursor->node->aggregate.phase == AGGREGATE_PARTIAL
               ? state_pack(&call, state, out)
               : aggregate->routine->aggregate->finish(&call, state, out);
}

static int next(struct cursor *cursor)
{
    struct aggregate_cursor *self = (struct aggregate_cursor *)cursor;
    const struct select *select = cursor->node->aggregate.select;
    while (!self->next_group && self->set + 1 < select->grouping_sets.count)
        self->next_group = self->groups[++self->set].first;
    if (!self->next_group)
        return 0;
    struct group *group = (struct group *)self->next_group->payload;
    self->next_group = self->next_group->next;
    if (group->carried)
        unpack_slots(cursor->execution, cursor->node->aggregate.carried, group->carried);
    for (size_t i = 0; select->grouping_sets.count > 1 && i < select->group.count; i++) {
        const struct expr *key = select->group.items[i];
        if (!list_has(set_keys(self, self->set), key))
            cursor->execution->slots[key->column.slot] = value_null();
    }
    const uint8_t *state = group->states;
    for (size_t i = 0; i < select->aggregates.count; i++) {
        if (finish(self, select->aggregates.items[i], state) != 0)
            return -1;
        state += state_size(select->aggregates.items[i]);
    }
    return 1;
}

const struct cursor_methods aggregate_methods = {sizeof(struct aggregate_cursor), start, next};
