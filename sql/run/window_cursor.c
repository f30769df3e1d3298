/* Reads a partition of its sorted input, and gives those rows again with the window functions' results. */
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/saved_row.h"
#include "sql/run/window.h"

struct partition_row {
    struct partition_row *next;
    uint8_t *packed;
    struct value range_key;
    bool starts_group;
    const struct value *args[]; /* for each call */
};

struct window_cursor {
    struct cursor cursor;
    struct cursor *input;    /* NULL once it has ended; until then it is at the next partition's first row */
    struct value *input_row; /* that row's slots, which giving a partition overwrites */
    struct partition partition;
    struct window_state *windows; /* for each call */
    struct partition_row *row;    /* the next to give */
    size_t place, group;
    bool keeps_range_keys;
};

static size_t call_count(const struct window_cursor *self)
{
    return self->cursor.node->window.calls->count;
}

/* Leaves `*kept` NULL if an aggregate passes the row over. */
static int keep_args(struct window_cursor *self, const struct aggregate *function, const struct value **kept)
{
    struct execution *execution = self->cursor.execution;
    struct arena *scratch = &self->input->row_arena, *arena = &self->partition.arena;
    struct value passes = value_integer(true);
    if (function->filter && eval(execution, function->filter, scratch, &passes) != 0)
        return -1;
    if (passes.null || !passes.integer)
        return 0;
    struct value *args = execution_alloc(execution, arena, function->routine->arg_count, sizeof *args);
    if (!args)
        return -1;
    for (size_t i = 0; i < function->routine->arg_count; i++) {
        if (eval(execution, function->args[i], scratch, &args[i]) != 0)
            return -1;
        if (args[i].null && function->routine->aggregate && function->routine->strict)
            return 0;
        if (!value_keep(&args[i], arena))
            return execution_no_memory(execution);
    }
    *kept = args;
    return 0;
}

static struct partition_row *keep_row(struct window_cursor *self)
{
    struct execution *execution = self->cursor.execution;
    struct arena *arena = &self->partition.arena;
    struct slots slots = self->input->node->writes;
    struct partition_row *row =
        execution_alloc(execution, arena, 1, sizeof *row + call_count(self) * sizeof(struct value *));
    if (!row || !(row->packed = execution_alloc(execution, arena, 1, packed_size(execution, slots))))
        return NULL;
    pack_slots(execution, slots, row->packed);
    for (size_t i = 0; i < call_count(self); i++)
        if (keep_args(self, &self->windows[i].call->function, &row->args[i]) != 0)
            return NULL;
    if (self->keeps_range_keys) {
        const struct sort_key *key = self->cursor.node->window.order.items[0];
        row->range_key = execution->slots[key->expr->column.slot];
        if (!value_keep(&row->range_key, arena)) {
            execution_no_memory(execution);
            return NULL;
        }
    }
    return row;
}

/* Returns 1, and replaces `last`, if the input's row has another key; else 0, or -1. */
static int key_changes(struct window_cursor *self, const struct list *keys, struct slice *last)
{
    struct slice key;
    if (eval_sort_key(self->cursor.execution, keys, &self->input->row_arena, &key) < 0)
        return -1;
    if (last->data && slice_equal(key, *last))
        return 0;
    *last = slice_of(arena_copy(&self->partition.arena, key.data, key.size), key.size);
    return last->data ? 1 : execution_no_memory(self->cursor.execution);
}

/* Moves the input on. At its end the cursor forgets it. */
static int read_input(struct window_cursor *self)
{
    int status = cursor_next(self->input);
    if (status == 0)
        self->input = NULL;
    return status < 0 ? -1 : 0;
}

static int read_rows(struct window_cursor *self)
{
    const struct node *node = self->cursor.node;
    struct slice partition_key = {0}, order_key = {0};
    for (struct partition_row **link = &self->row; self->input; link = &(*link)->next) {
        int status = key_changes(self, &node->window.partition, &partition_key);
        if (status > 0 && self->partition.row_count > 0)
            break;
        if (status < 0 || (status = key_changes(self, &node->window.order, &order_key)) < 0 ||
            !(*link = keep_row(self)) || read_input(self) != 0)
            return -1;
        (*link)->starts_group = status;
        self->partition.group_count += (size_t)status;
        self->partition.row_count++;
    }
    return 0;
}

static int index_rows(struct window_cursor *self)
{
    struct partition *partition = &self->partition;
    struct execution *execution = partition->execution;
    size_t count = partition->row_count, place = 0, group = 0;
    const struct value **args =
        execution_alloc(execution, &partition->arena, count * call_count(self), sizeof *args);
    partition->group_starts =
        execution_alloc(execution, &partition->arena, partition->group_count + 1, sizeof(size_t));
    partition->range_keys = execution_alloc(execution, &partition->arena, self->keeps_range_keys ? count : 0,
                                            sizeof(struct value));
    if (!args || !partition->group_starts || !partition->range_keys)
        return -1;
    for (const struct partition_row *row = self->row; row; row = row->next, place++) {
        if (row->starts_group)
            partition->group_starts[group++] = place;
        if (self->keeps_range_keys)
            partition->range_keys[place] = row->range_key;
        for (size_t i = 0; i < call_count(self); i++)
            args[i * count + place] = row->args[i];
    }
    partition->group_starts[group] = count;
    for (size_t i = 0; i < call_count(self); i++) {
        struct window_state *window = &self->windows[i];
        *window = (struct window_state){window->call,
                                        window->start_offset,
                                        window->end_offset,
                                        {.row_count = count, .args = args + i * count},
                                        .arena = window->arena};
    }
    return 0;
}

static void remember_input_row(struct window_cursor *self)
{
    for (size_t i = 0; self->input && i < self->input->node->writes.count; i++)
        self->input_row[i] = self->cursor.execution->slots[self->input->node->writes.numbers[i]];
}

static int read_partition(struct window_cursor *self)
{
    struct slots slots = self->input->node->writes;
    for (size_t i = 0; i < slots.count; i++)
        self->cursor.execution->slots[slots.numbers[i]] = self->input_row[i];
    arena_reset(&self->partition.arena);
    self->place = self->group = self->partition.row_count = self->partition.group_count = 0;
    if (read_rows(self) != 0)
        return -1;
    remember_input_row(self);
    return index_rows(self);
}

static int set_up(struct window_cursor *self)
{
    struct execution *execution = self->cursor.execution;
    const struct node *node = self->cursor.node;
    self->partition = (struct partition){execution, node, execution_arena(execution)};
    if (!(self->input_row =
              execution_alloc(execution, &execution->arena, node->writes.count, sizeof(struct value))) ||
        !(self->windows =
              execution_alloc(execution, &execution->arena, call_count(self), sizeof *self->windows)))
        return -1;
    for (size_t i = 0; i < call_count(self); i++) {
        const struct window_call *call = node->window.calls->items[i];
        self->windows[i] = (struct window_state){call, .arena = execution_arena(execution)};
        self->keeps_range_keys = self->keeps_range_keys || call->frame.start.shift || call->frame.end.shift;
    }
    return 0;
}

static int start(struct cursor *cursor)
{
    struct window_cursor *self = (struct window_cursor *)cursor;
    if (!self->windows && set_up(self) != 0)
        return -1;
    for (size_t i = 0; i < call_count(self); i++)
        if (frame_begin(cursor->execution, &self->windows[i], &cursor->pass_arena) != 0)
            return -1;
    self->row = NULL;
    if (!(self->input = cursor_start_input(cursor, 0)) || read_input(self) != 0)
        return -1;
    remember_input_row(self);
    return 0;
}

static int compute(struct window_cursor *self, struct window_state *window)
{
    struct execution *execution = self->cursor.execution;
    struct arena *arena = &self->cursor.row_arena;
    const struct routine *routine = window->call->function.routine;
    struct value *out = &execution->slots[window->call->column->column.slot];
    const size_t *starts = &self->partition.group_starts[self->group];
    window->at.row = self->place;
    window->at.peer_group = self->group;
    window->at.peers = (struct row_span){starts[0], starts[1]};
    if (frame_advance(&self->partition, window, arena) != 0)
        return -1;
    if (routine->aggregate)
        return frame_aggregate(&self->partition, window, arena, out);
    struct call call = execution_call(execution, routine, window->at.args[self->place], arena);
    return routine->window(&call, &window->at, out);
}

static int next(struct cursor *cursor)
{
    struct window_cursor *self = (struct window_cursor *)cursor;
    if (!self->row && self->input && read_partition(self) != 0)
        return -1;
    if (!self->row)
        return 0;
    unpack_slots(cursor->execution, ((const struct node *)cursor->node->inputs.items[0])->writes,
                 self->row->packed);
    self->group += self->place > 0 && self->row->starts_group;
    for (size_t i = 0; i < call_count(self); i++)
        if (compute(self, &self->windows[i]) != 0)
            return -1;
    self->row = self->row->next;
    self->place++;
    return 1;
}

static void close_window(struct cursor *cursor)
{
    struct window_cursor *self = (struct window_cursor *)cursor;
    for (size_t i = 0; self->windows && i < call_count(self); i++)
        arena_free(&self->windows[i].arena);
    arena_free(&self->partition.arena);
}

const struct cursor_methods window_methods = {sizeof(struct window_cursor), start, next, close_window};
