#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "storage/scan.h"

#include <stdlib.h>

enum { INLINE_KEY_BYTES = 48 };

struct scan_cursor {
    struct cursor cursor;
    struct scan *scan;
    bool seeking;       /* the scan has no rows left, or has not begun */
    struct slice *list; /* the keys of IN or ANY, in the index's order; made once if they are constant */
    size_t list_count, seeks_done, seek_count;
    struct buffer low, high;
    uint8_t low_space[INLINE_KEY_BYTES], high_space[INLINE_KEY_BYTES];
};

static int compare_keys(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

/* Returns 1, or 0 if the value is NULL, which no row compares with; or -1. */
static int append_value(struct cursor *cursor, const struct expr *expr, struct key_order order,
                        struct buffer *key)
{
    struct value value;
    if (eval(cursor->execution, expr, &cursor->row_arena, &value) != 0)
        return -1;
    key_append(expr->type, &value, order, key);
    return !value.null;
}

static int sort_list(struct scan_cursor *self, const struct expr *test)
{
    struct execution *execution = self->cursor.execution;
    const struct access *access = self->cursor.node->scan;
    bool is_constant = expr_is_constant(test->args[1]);
    if (self->list && is_constant)
        return 0;
    struct arena *arena = is_constant ? &execution->arena : &self->cursor.pass_arena;
    struct value_list items;
    if (eval_list(execution, test, arena, &items) != 0 ||
        !(self->list = execution_alloc(execution, arena, items.count, sizeof *self->list)))
        return -1;
    size_t count = 0;
    for (size_t i = 0; i < items.count; i++) {
        buffer_clear(&self->low);
        key_append(items.type, &items.values[i], access->index->columns[access->list_column].order,
                   &self->low);
        self->list[count] = slice_of(arena_copy(arena, self->low.data, self->low.size), self->low.size);
        if (self->low.failed || !self->list[count].data)
            return execution_no_memory(execution);
        count += !items.values[i].null;
    }
    qsort(self->list, count, sizeof *self->list, compare_keys);
    self->list_count = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !slice_equal(self->list[i], self->list[self->list_count - 1]))
            self->list[self->list_count++] = self->list[i];
    return 0;
}

static int append_fixed_columns(struct scan_cursor *self, size_t seek)
{
    const struct access *access = self->cursor.node->scan;
    int status = 1;
    for (size_t i = 0; i < access->equal_count && status > 0; i++) {
        struct key_order order = access->index->columns[i].order;
        if ((int)i == access->list_column) {
            struct slice part = self->list[access->backward ? self->list_count - 1 - seek : seek];
            buffer_append(&self->low, part.data, part.size);
        } else if (access->equal[i]) {
            status = append_value(&self->cursor, access->equal[i], order, &self->low);
        } else {
            buffer_append_byte(&self->low, order.nulls_first ? KEY_NULL_FIRST : KEY_NULL_LAST);
        }
    }
    return status;
}

/* A range that is open at one end still stops short of the NULLs there. */
static int append_bound(struct scan_cursor *self, const struct key_bound *bound, uint8_t null_key,
                        struct buffer *key, bool *exclusive)
{
    const struct access *access = self->cursor.node->scan;
    *exclusive = !bound->value || bound->exclusive;
    if (bound->value)
        return append_value(&self->cursor, bound->value, access->index->columns[access->equal_count].order,
                            key);
    buffer_append_byte(key, null_key);
    return 1;
}

/* Returns 1 if the scan is under way, 0 if no row can match, or -1. */
static int seek(struct scan_cursor *self, size_t number)
{
    const struct access *access = self->cursor.node->scan;
    struct key_range range = {0};
    buffer_clear(&self->low);
    int status = append_fixed_columns(self, number);
    struct buffer *high = &self->low;
    if (status > 0 && (access->low.value || access->high.value)) {
        bool descending = access->index->columns[access->equal_count].order.descending;
        high = &self->high;
        buffer_clear(high);
        buffer_append(high, self->low.data, self->low.size);
        status = append_bound(self, descending ? &access->high : &access->low, KEY_NULL_FIRST, &self->low,
                              &range.exclude_low);
        if (status > 0)
            status = append_bound(self, descending ? &access->low : &access->high, KEY_NULL_LAST, high,
                                  &range.exclude_high);
    }
    if (status <= 0)
        return status;
    if (self->low.failed || high->failed)
        return execution_no_memory(self->cursor.execution);
    range.low = buffer_slice(&self->low);
    range.high = buffer_slice(high);
    scan_seek(self->scan, &range, access->backward);
    return 1;
}

static int start(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    struct execution *execution = cursor->execution;
    const struct access *access = cursor->node->scan;
    if (!self->scan) {
        self->low = buffer_over(self->low_space, sizeof self->low_space);
        self->high = buffer_over(self->high_space, sizeof self->high_space);
        self->scan = scan_create(execution->snapshot, access->range->table, access->index,
                                 access->range->used, &execution->arena);
        if (!self->scan)
            return execution_no_memory(execution);
    }
    if (access->list_column >= 0 && sort_list(self, access->equal[access->list_column]) != 0)
        return -1;
    self->seeking = true;
    self->seeks_done = 0;
    self->seek_count = self->list ? self->list_count : 1;
    return 0;
}

static int next(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    struct execution *execution = cursor->execution;
    struct value *columns = &execution->slots[cursor->node->scan->range->first_slot];
    for (;;) {
        int status = self->seeking ? 0 : scan_next(self->scan, columns, &cursor->row_arena, execution->err);
        if (status != 0 || self->seeks_done == self->seek_count)
            return status;
        if (execution_step(execution) != 0 || (status = seek(self, self->seeks_done++)) < 0)
            return -1;
        self->seeking = status == 0;
    }
}

static void close_scan(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    buffer_free(&self->low);
    buffer_free(&self->high);
}

const struct cursor_methods scan_methods = {sizeof(struct scan_cursor), start, next, close_scan};
