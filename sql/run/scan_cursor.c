#include "sql/run/scan_cursor.h"

#include "sql/run/eval.h"
#include "sql/run/sieve.h"

#include <stdlib.h>
#include <sys/param.h>

enum { INLINE_KEY_BYTES = 48 };
/* A range is read row by row at first, and then in batches that grow, so that a short one, or a consumer that
 * stops early, pays for few rows that it does not take. */
enum { SINGLE_ROWS = 4, BATCH_GROWTH = 4 };

struct scan_cursor {
    struct cursor cursor;
    struct scan *scan;
    bool seeking;       /* the scan has no rows left, or has not begun */
    struct slice *list; /* the keys of IN or ANY, in the index's order; made once if they are constant */
    size_t list_count, next_range, end_range; /* a range for each key of the list, or just one */
    struct part_feed *feed;                   /* or NULL */
    const struct scan_part *part;
    size_t rows_read; /* since the last seek */
    struct batch *batch;
    size_t given_count; /* of the batch's rows */
    struct arena batch_arena;
    bool is_narrowed;
    struct narrowing narrowing;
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
    bool is_subquery = test->kind == EXPR_SUBQUERY,
         is_constant = is_subquery || expr_is_constant(test->args[1]);
    if (self->list && is_constant)
        return 0;
    struct arena *arena = is_constant ? &execution->arena : &self->cursor.pass_arena;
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
    self->list_count = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !slice_equal(self->list[i], self->list[self->list_count - 1]))
            self->list[self->list_count++] = self->list[i];
    return 0;
}

static int append_fixed_columns(struct scan_cursor *self, size_t number)
{
    const struct access *access = self->cursor.node->scan;
    int status = 1;
    for (size_t i = 0; i < access->equal_count && status > 0; i++) {
        struct key_order order = access->index->columns[i].order;
        if (self->list && (int)i == access->list_column) {
            struct slice part = self->list[number];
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
    if (!bound->value) {
        buffer_append_byte(key, null_key);
        return 1;
    }
    int status =
        append_value(&self->cursor, bound->value, access->index->columns[access->equal_count].order, key);
    /* A NULL further on says nothing of rows that are tied so far. */
    for (size_t i = 0, size = key->size; status > 0 && i < bound->more.count; i++, size = key->size) {
        int more = append_value(&self->cursor, bound->more.items[i],
                                access_order_column(access, access->equal_count + 1 + i)->order, key);
        if (more <= 0) {
            key->size = size;
            return more < 0 ? -1 : 1;
        }
    }
    return status;
}

/* Returns 1, 0 if no row can match, or -1. The range lasts until the next is made. */
static int make_range(struct scan_cursor *self, size_t number, struct key_range *range)
{
    const struct access *access = self->cursor.node->scan;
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
        return execution_no_memory(self->cursor.execution);
    range->low = buffer_slice(&self->low);
    range->high = buffer_slice(high);
    return 1;
}

void scan_cursor_narrow(struct cursor *scan, const struct expr *column, int64_t low, int64_t high)
{
    struct scan_cursor *self = (struct scan_cursor *)scan;
    const struct range *range = scan->node->scan->range;
    if (!expr_is_column_of(column, range) || !type_orders_as_integer(column->type))
        return;
    self->narrowing = (struct narrowing){column->column.slot - range->first_slot, low, high};
    self->is_narrowed = true;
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
    self->is_narrowed = false;
    self->given_count = self->batch ? self->batch->count : 0;
    self->seeking = true;
    self->next_range = 0;
    self->end_range = self->feed ? 0 : self->list ? self->list_count : 1;
    return 0;
}

/* Returns 1 if the scan is under way again, 0 at the end, or -1. */
static int seek_next(struct scan_cursor *self)
{
    bool backward = self->cursor.node->scan->backward;
    size_t count = self->list ? self->list_count : 1;
    for (;;) {
        if (self->next_range >= self->end_range) {
            if (!self->feed || !(self->part = self->feed->next(self->feed)))
                return 0;
            size_t end = (size_t)self->part->first_range + self->part->range_count;
            self->next_range = self->part->first_range;
            self->end_range = end < count ? end : count;
            continue;
        }
        struct key_range range;
        size_t number = backward ? --self->end_range : self->next_range++;
        int status = execution_step(self->cursor.execution) == 0 ? make_range(self, number, &range) : -1;
        if (status > 0 && self->feed)
            scan_seek_part(self->scan, &range, backward, self->part);
        else if (status > 0)
            scan_seek(self->scan, &range, backward);
        if (status != 0)
            return status;
    }
}

static int begin_batches(struct scan_cursor *self)
{
    struct execution *execution = self->cursor.execution;
    self->batch_arena = execution_arena(execution);
    self->batch = batch_create(self->scan, self->cursor.node->scan->range->count);
    return self->batch ? 0 : execution_no_memory(execution);
}

/* Returns as scan_next() does. The filter may leave none of the rows. */
static int read_batch(struct scan_cursor *self)
{
    struct cursor *cursor = &self->cursor;
    struct execution *execution = cursor->execution;
    if (!self->batch && begin_batches(self) != 0)
        return -1;
    struct batch *batch = self->batch;
    size_t most = MIN(BATCH_ROWS, self->rows_read * BATCH_GROWTH);
    if (cursor->rows_wanted > (int64_t)self->rows_read)
        most = MIN(most, (size_t)cursor->rows_wanted - self->rows_read);
    arena_reset(&self->batch_arena);
    batch->count = self->given_count = 0;
    int status = batch_take(batch, most, &self->batch_arena, execution->err);
    if (status <= 0)
        return status;
    size_t taken = batch->count;
    self->rows_read += taken;
    int met = sieve_by_conditions(execution, batch, cursor->node->scan->range, &cursor->node->filter,
                                  &self->batch_arena);
    if (met < 0)
        return -1;
    cursor->filters_met = (size_t)met;
    if (self->is_narrowed && cursor->filters_met == cursor->node->filter.count &&
        sieve_by_narrowing(execution, batch, &self->narrowing, &self->batch_arena) != 0)
        return -1;
    if (!batch_decode_all(batch, &self->batch_arena))
        return execution_no_memory(execution);
    return execution_charge(execution, taken - batch->count) == 0 ? 1 : -1;
}

void scan_cursor_load(struct cursor *scan, size_t place)
{
    const struct range *range = scan->node->scan->range;
    struct value *const *columns = ((struct scan_cursor *)scan)->batch->columns;
    struct value *slots = &scan->execution->slots[range->first_slot];
    for (size_t i = 0, count = range->count; i < count; i++)
        if (columns[i])
            slots[i] = columns[i][place];
}

const struct batch *scan_cursor_take_ready(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    struct batch *batch = cursor->methods == &scan_methods ? self->batch : NULL;
    if (!batch || self->given_count == batch->count || cursor->filters_met < cursor->node->filter.count)
        return NULL;
    batch->count -= self->given_count;
    memmove(batch->places, batch->places + self->given_count, batch->count);
    self->given_count = batch->count;
    cursor->tally.rows += batch->count;
    cursor->execution->steps_to_check -= (int64_t)batch->count;
    return batch;
}

static int next(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    struct execution *execution = cursor->execution;
    while (!self->batch || self->given_count == self->batch->count) {
        int status = 0;
        if (!self->seeking && self->rows_read < SINGLE_ROWS) {
            self->rows_read++;
            cursor->filters_met = 0;
            status = scan_next(self->scan, &execution->slots[cursor->node->scan->range->first_slot],
                               &cursor->row_arena, execution->err);
            if (status != 0)
                return status;
        } else if (!self->seeking && (status = read_batch(self)) < 0) {
            return -1;
        }
        if (status == 0) {
            if ((status = seek_next(self)) <= 0)
                return status;
            self->seeking = false;
            self->rows_read = 0;
        }
    }
    scan_cursor_load(cursor, self->batch->places[self->given_count++]);
    return 1;
}

int scan_cursor_feed(struct execution *execution, const struct node *scan, struct part_feed *feed)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor_of(execution, scan);
    if (self)
        self->feed = feed;
    return self ? 0 : -1;
}

int scan_cursor_divide(struct execution *execution, const struct node *scan, uint64_t part_rows,
                       struct buffer *parts)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor_of(execution, scan);
    if (!self || start(&self->cursor) != 0)
        return -1;
    size_t count = self->list ? self->list_count : 1;
    bool is_narrow = self->list && scan->scan->rows_read < (double)(count * part_rows);
    for (size_t number = 0; number < count; number++) {
        struct key_range range;
        int status = execution_step(execution) == 0 ? make_range(self, number, &range) : -1;
        if (status < 0)
            return -1;
        if (status > 0)
            scan_divide(self->scan, &range, (uint32_t)number, is_narrow, part_rows, parts);
    }
    struct scan_part *all = (struct scan_part *)(void *)parts->data;
    for (size_t i = 0, end = parts->size / sizeof *all; scan->scan->backward && i + 1 < end; i++) {
        struct scan_part first = all[i];
        all[i] = all[--end];
        all[end] = first;
    }
    return parts->failed ? execution_no_memory(execution) : 0;
}

static void close_scan(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    buffer_free(&self->low);
    buffer_free(&self->high);
    arena_free(&self->batch_arena);
}

const struct cursor_methods scan_methods = {sizeof(struct scan_cursor), start, next, close_scan};
