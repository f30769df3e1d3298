#include "sql/run/ranges.h"

#include "sql/run/eval.h"

#include <stdlib.h>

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

static int sort_list(struct ranges *self, const struct expr *test)
{
    struct execution *execution = self->cursor->execution;
    const struct access_path *access = self->cursor->node->scan;
    bool is_subquery = test->kind == EXPR_SUBQUERY,
         is_constant = is_subquery || expr_is_constant(test->args[1]);
    if (self->list && is_constant)
        return 0;
    struct arena *arena = is_constant ? &execution->arena : &self->cursor->pass_arena;
    struct value_list items;
    struct slice *list;
    if ((is_subquery ? eval_subquery_list : eval_list)(execution, test, arena, &items) != 0 ||
        !(list = execution_alloc(execution, arena, items.count, sizeof *list)))
        return -1;
    size_t count = 0;
    for (size_t i = 0; i < items.count; i++) {
        buffer_clear(&self->low);
        key_append(items.type, &items.values[i], access->index->columns[access->list_column].order,
                   &self->low);
        list[count] = slice_of(arena_copy(arena, self->low.data, self->low.size), self->low.size);
        if (self->low.failed || !list[count].data)
            return execution_no_memory(execution);
        count += !items.values[i].null;
    }
    self->list = list;
    qsort(self->list, count, sizeof *self->list, compare_keys);
    self->count = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !slice_equal(self->list[i], self->list[self->count - 1]))
            self->list[self->count++] = self->list[i];
    return 0;
}

static int append_fixed_columns(struct ranges *self, size_t number)
{
    const struct access_path *access = self->cursor->node->scan;
    int status = 1;
    for (size_t i = 0; i < access->equal_count && status > 0; i++) {
        struct key_order order = access->index->columns[i].order;
        if (self->list && (int)i == access->list_column) {
            struct slice part = self->list[number];
            buffer_append(&self->low, part.data, part.size);
        } else if (access->equal[i]) {
            status = append_value(self->cursor, access->equal[i], order, &self->low);
        } else {
            buffer_append_byte(&self->low, order.nulls_first ? KEY_NULL_FIRST : KEY_NULL_LAST);
        }
    }
    return status;
}

/* A range that is open at one end still stops short of the NULLs there. */
static int append_bound(struct ranges *self, const struct key_bound *bound, uint8_t null_key,
                        struct buffer *key, bool *exclusive)
{
    const struct access_path *access = self->cursor->node->scan;
    *exclusive = !bound->value || bound->exclusive;
    if (!bound->value) {
        buffer_append_byte(key, null_key);
        return 1;
    }
    int status =
        append_value(self->cursor, bound->value, access->index->columns[access->equal_count].order, key);
    /* A NULL further on says nothing of rows that are tied so far. */
    for (size_t i = 0, size = key->size; status > 0 && i < bound->more.count; i++, size = key->size) {
        int more = append_value(self->cursor, bound->more.items[i],
                                access_order_column(access, access->equal_count + 1 + i)->order, key);
        if (more <= 0) {
            key->size = size;
            return more < 0 ? -1 : 1;
        }
    }
    return status;
}

int ranges_make(struct ranges *self, size_t number, struct key_range *range)
{
    const struct access_path *access = self->cursor->node->scan;
    *range = (struct key_range){0};
    buffer_clear(&self->low);
    int status = append_fixed_columns(self, number);
    struct buffer *high = &self->low;
    if (status > 0 && (access->low.value || access->high.value)) {
        bool descending = access->index->columns[access->equal_count].order.descending;
        high = &self->high;
        buffer_clear(high);
        buffer_append(high, self->low.data, self->low.size);
        status = append_bound(self, descending ? &access->high : &access->low, KEY_NULL_FIRST, &self->low,
                              &range->exclude_low);
        if (status > 0)
            status = append_bound(self, descending ? &access->low : &access->high, KEY_NULL_LAST, high,
                                  &range->exclude_high);
    }
    if (status <= 0)
        return status;
    if (self->low.failed || high->failed)
        return execution_no_memory(self->cursor->execution);
    range->low = buffer_slice(&self->low);
    range->high = buffer_slice(high);
    return 1;
}

int ranges_start(struct ranges *self, struct cursor *scan)
{
    const struct access_path *access = scan->node->scan;
    if (!self->cursor) {
        self->cursor = scan;
        self->low = buffer_over(self->low_space, sizeof self->low_space);
        self->high = buffer_over(self->high_space, sizeof self->high_space);
        self->count = 1;
    }
    return access->list_column >= 0 ? sort_list(self, access->equal[access->list_column]) : 0;
}

void ranges_free(struct ranges *self)
{
    buffer_free(&self->low);
    buffer_free(&self->high);
}
