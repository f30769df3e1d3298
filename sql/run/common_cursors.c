/* WITH queries that are run once for several readers, and recursion. Both make rows only as they are asked
 * for, so a LIMIT ends a recursion that has no end of its own. */
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/key_table.h"

struct kept_row {
    struct kept_row *next;
    struct value values[];
};

struct kept_rows {
    struct kept_row *first, *last;
};

struct store_cursor {
    struct cursor cursor;
    struct cursor *input;
    struct kept_rows rows;
    bool forgotten, complete;
};

struct reader_cursor {
    struct cursor cursor;
    const struct kept_row *row; /* the last that it gave */
};

struct recursion_cursor {
    struct cursor cursor;
    struct cursor *input;
    struct key_table seen;
    struct kept_row *working;
    struct kept_rows made; /* in this round */
    struct arena working_arena, made_arena;
};

/* Copies the first `count` slots of the range. */
static int keep_row(struct execution *execution, const struct range *range, size_t count,
                    struct kept_rows *rows, struct arena *arena)
{
    struct kept_row *row = execution_alloc(execution, arena, 1, sizeof *row + count * sizeof(struct value));
    if (!row)
        return -1;
    for (size_t i = 0; i < count; i++) {
        row->values[i] = execution->slots[range->first_slot + i];
        if (!value_keep(&row->values[i], arena))
            return execution_no_memory(execution);
    }
    *(rows->last ? &rows->last->next : &rows->first) = row;
    rows->last = row;
    return 0;
}

static int start_store(struct cursor *cursor)
{
    struct store_cursor *self = (struct store_cursor *)cursor;
    *self = (struct store_cursor){*cursor};
    return (self->input = cursor_start_input(cursor, 0)) ? 0 : -1;
}

static int next_stored(struct cursor *cursor)
{
    struct store_cursor *self = (struct store_cursor *)cursor;
    const struct select *select = cursor->node->from->select;
    int status = cursor_next(self->input);
    self->complete = status == 0;
    if (status <= 0)
        return status;
    return keep_row(cursor->execution, select->result, select->visible_count, &self->rows,
                    &cursor->pass_arena) == 0
               ? 1
               : -1;
}

static struct store_cursor *store_of(const struct execution *execution, const struct common_query *common)
{
    return common->store ? (struct store_cursor *)execution->cursors[common->store->number] : NULL;
}

static int start_with(struct cursor *cursor)
{
    const struct list *queries = &cursor->node->select->common_queries;
    for (size_t i = 0; i < queries->count; i++) {
        const struct common_query *common = queries->items[i];
        struct store_cursor *store = store_of(cursor->execution, common);
        if (store && common->select->outer_columns.count > 0)
            store->forgotten = true;
    }
    return cursor_start_input(cursor, 0) ? 0 : -1;
}

static int next_with(struct cursor *cursor)
{
    const struct node *input = cursor->node->inputs.items[0];
    return cursor_next(cursor->execution->cursors[input->number]);
}

static int start_reading(struct cursor *cursor)
{
    ((struct reader_cursor *)cursor)->row = NULL;
    return 0;
}

static int give_next(struct cursor *cursor, const struct kept_row *first)
{
    struct reader_cursor *self = (struct reader_cursor *)cursor;
    const struct range *range = cursor->node->from->range;
    if (!(self->row = self->row ? self->row->next : first))
        return 0;
    memcpy(&cursor->execution->slots[range->first_slot], self->row->values,
           range->count * sizeof(struct value));
    return 1;
}

static int next_stored_row(struct cursor *cursor)
{
    const struct common_query *common = cursor->node->from->common;
    struct store_cursor *store = store_of(cursor->execution, common);
    if ((!store || store->forgotten) &&
        !(store = (struct store_cursor *)cursor_start(cursor->execution, common->store)))
        return -1;
    if (((struct reader_cursor *)cursor)->row == store->rows.last && !store->complete &&
        cursor_next(&store->cursor) < 0)
        return -1;
    return give_next(cursor, store->rows.first);
}

static int next_working_row(struct cursor *cursor)
{
    const struct node *recursion = cursor->node->from->common->recursion;
    return give_next(cursor,
                     ((struct recursion_cursor *)cursor->execution->cursors[recursion->number])->working);
}

static void close_recursion(struct cursor *cursor)
{
    struct recursion_cursor *self = (struct recursion_cursor *)cursor;
    arena_free(&self->working_arena);
    arena_free(&self->made_arena);
}

static int start_recursion(struct cursor *cursor)
{
    struct recursion_cursor *self = (struct recursion_cursor *)cursor;
    close_recursion(cursor);
    *self = (struct recursion_cursor){*cursor, .working_arena = execution_arena(cursor->execution),
                                      .made_arena = execution_arena(cursor->execution)};
    return (self->input = cursor_start_input(cursor, 0)) ? 0 : -1;
}

/* Only two rounds' rows are held at a time. */
static int start_round(struct recursion_cursor *self)
{
    struct arena spare = self->working_arena;
    arena_reset(&spare);
    self->working_arena = self->made_arena;
    self->working = self->made.first;
    self->made_arena = spare;
    self->made = (struct kept_rows){0};
    return (self->input = cursor_start_input(&self->cursor, 1)) ? 0 : -1;
}

/* Returns 1 if the input's row counts, 0 if UNION has seen it, or -1. */
static int is_new_row(struct recursion_cursor *self)
{
    struct cursor *cursor = &self->cursor;
    struct slice key;
    bool added = true;
    if (!cursor->node->keyed.all &&
        (eval_sort_key(cursor->execution, &cursor->node->keyed.keys, &self->input->row_arena, &key) < 0 ||
         !key_table_add(cursor->execution, &self->seen, key, 0, &cursor->pass_arena, &added)))
        return -1;
    return added;
}

static int next_recursive(struct cursor *cursor)
{
    struct recursion_cursor *self = (struct recursion_cursor *)cursor;
    const struct range *range = cursor->node->keyed.range;
    for (;;) {
        int status = cursor_next(self->input);
        if (status == 0 && !self->made.first)
            return 0;
        if (status >= 0)
            status = status == 0 ? start_round(self) : is_new_row(self);
        if (status > 0 &&
            keep_row(cursor->execution, range, range->count, &self->made, &self->made_arena) != 0)
            return -1;
        if (status != 0)
            return status;
    }
}

const struct cursor_methods with_methods = {sizeof(struct cursor), start_with, next_with};
const struct cursor_methods store_methods = {sizeof(struct store_cursor), start_store, next_stored};
const struct cursor_methods stored_rows_methods = {sizeof(struct reader_cursor), start_reading,
                                                   next_stored_row};
const struct cursor_methods working_rows_methods = {sizeof(struct reader_cursor), start_reading,
                                                    next_working_row};
const struct cursor_methods recursion_methods = {sizeof(struct recursion_cursor), start_recursion,
                                                 next_recursive, close_recursion};
