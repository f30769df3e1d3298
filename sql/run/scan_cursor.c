#include "sql/run/scan_cursor.h"

#include "sql/run/join_keys.h"
#include "sql/run/ranges.h"
#include "sql/run/sieve.h"

#include <sys/param.h>

/* A range is read row by row at first, and then in batches that grow, so that a short one, or a consumer that
 * stops early, pays for few rows that it does not take. */
enum { SINGLE_ROWS = 4, BATCH_GROWTH = 4 };

struct scan_cursor {
    struct cursor cursor;
    struct scan *scan;
    bool seeking; /* the scan has no rows left, or has not begun */
    struct ranges ranges;
    size_t next_range, end_range;
    struct part_feed *feed; /* or NULL */
    const struct scan_part *part;
    size_t rows_read; /* since the last seek */
    struct batch *batch;
    size_t given_count; /* of the batch's rows */
    struct arena batch_arena;
    bool is_narrowed;
    struct narrowing narrowing;
    const struct access_path *sought; /* with each of its rows, by a join; or NULL */
    size_t warmed_end;                /* in the batch */
};

void scan_cursor_narrow(struct cursor *scan, const struct expr *column, int64_t low, int64_t high)
{
    struct scan_cursor *self = (struct scan_cursor *)scan;
    const struct range *range = scan->node->scan->range;
    if (!expr_is_column_of(column, range) || !type_orders_as_integer(column->type))
        return;
    self->narrowing = (struct narrowing){expr_column_place(column), low, high};
    self->is_narrowed = true;
}

static int start(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    struct execution *execution = cursor->execution;
    const struct access_path *access = cursor->node->scan;
    if (!self->scan) {
        self->scan = scan_create(execution->snapshot, access->range->table, access->index,
                                 access->range->used, &execution->arena);
        if (!self->scan)
            return execution_no_memory(execution);
    }
    if (ranges_start(&self->ranges, cursor) != 0)
        return -1;
    self->is_narrowed = false;
    self->given_count = self->batch ? self->batch->count : 0;
    self->seeking = true;
    self->next_range = 0;
    self->end_range = self->feed ? 0 : self->ranges.count;
    return 0;
}

/* Returns 1 if the scan is under way again, 0 at the end, or -1. */
__attribute__((noinline)) static int seek_next(struct scan_cursor *self)
{
    bool backward = self->cursor.node->scan->backward;
    size_t count = self->ranges.count;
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
        int status =
            execution_step(self->cursor.execution) == 0 ? ranges_make(&self->ranges, number, &range) : -1;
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
__attribute__((noinline)) static int read_batch(struct scan_cursor *self)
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
    batch->count = self->given_count = self->warmed_end = 0;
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

static bool has_rows_ready(const struct scan_cursor *self)
{
    return self->batch && self->given_count < self->batch->count &&
           self->cursor.filters_met == self->cursor.node->filter.count;
}

struct cursor *scan_cursor_under(const struct cursor *projection)
{
    const struct node *node = projection->node,
                      *below = node->kind == NODE_PROJECT ? node->inputs.items[0] : NULL;
    if (!below || below->kind != NODE_SCAN)
        return NULL;
    for (size_t i = 0; i < node->writes.count; i++)
        if (!expr_is_column_of(node->projection[i], below->scan->range))
            return NULL;
    return projection->execution->cursors[below->number];
}

bool scan_cursor_project_ready(struct cursor *scan, const struct node *projection)
{
    struct scan_cursor *self = (struct scan_cursor *)scan;
    if (!has_rows_ready(self))
        return false;
    struct value *slots = scan->execution->slots, *const *columns = self->batch->columns;
    struct expr *const *picked = projection->projection;
    struct slots writes = projection->writes;
    size_t place = self->batch->places[self->given_count];
    for (size_t i = 0; i < writes.count; i++)
        slots[writes.numbers[i]] = columns[expr_column_place(picked[i])][place];
    scan_cursor_pass_ready(scan, 1);
    return true;
}

struct value *const *scan_cursor_peek_ready(struct cursor *scan, const uint8_t **places, size_t *count)
{
    struct scan_cursor *self = (struct scan_cursor *)scan;
    if (!has_rows_ready(self))
        return NULL;
    *places = self->batch->places + self->given_count;
    *count = self->batch->count - self->given_count;
    return self->batch->columns;
}

void scan_cursor_pass_ready(struct cursor *scan, size_t count)
{
    ((struct scan_cursor *)scan)->given_count += count;
    scan->tally.rows += count;
    scan->execution->steps_to_check -= (int64_t)count;
}

const struct batch *scan_cursor_take_ready(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    if (cursor->methods != &scan_methods || !has_rows_ready(self))
        return NULL;
    struct batch *batch = self->batch;
    batch->count -= self->given_count;
    memmove(batch->places, batch->places + self->given_count, batch->count);
    self->given_count = 0;
    scan_cursor_pass_ready(cursor, batch->count);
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
            self->rows_read = self->sought ? SINGLE_ROWS : 0;
        }
    }
    if (self->sought && self->given_count >= self->warmed_end && has_rows_ready(self))
        self->warmed_end =
            self->given_count + join_keys_warm(execution, self->sought, self->batch, self->given_count);
    scan_cursor_load(cursor, self->batch->places[self->given_count++]);
    return 1;
}

int scan_cursor_lead_join(struct execution *execution, const struct node *join)
{
    const struct access_path *sought = join_keys_sought(execution, join);
    if (!sought)
        return 0;
    struct scan_cursor *self = (struct scan_cursor *)cursor_of(execution, join->inputs.items[0]);
    if (self)
        self->sought = sought;
    return self ? 0 : -1;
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
    size_t count = self->ranges.count;
    bool is_narrow = self->ranges.list && scan->scan->rows_read < (double)(count * part_rows);
    for (size_t number = 0; number < count; number++) {
        struct key_range range;
        int status = execution_step(execution) == 0 ? ranges_make(&self->ranges, number, &range) : -1;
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

int scan_cursor_is_short(struct execution *execution, const struct node *scan, uint64_t rows)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor_of(execution, scan);
    if (!self || start(&self->cursor) != 0)
        return -1;
    const struct access_path *access = scan->scan;
    if (self->ranges.list || !scan_is_covered(access->index, access->range->table, access->range->used))
        return 0;
    struct key_range range;
    int status = ranges_make(&self->ranges, 0, &range);
    if (status <= 0 || range.low.size == 0 || range.high.size == 0)
        return MIN(status, 0);
    scan_seek(self->scan, &range, false);
    struct value *columns = &execution->slots[access->range->first_slot];
    for (uint64_t read = 0; read < rows && status > 0; read++) {
        arena_reset(&self->cursor.row_arena);
        status = execution_step(execution) == 0
                     ? scan_next(self->scan, columns, &self->cursor.row_arena, execution->err)
                     : -1;
    }
    return status < 0 ? -1 : status == 0;
}

static void close_scan(struct cursor *cursor)
{
    struct scan_cursor *self = (struct scan_cursor *)cursor;
    ranges_free(&self->ranges);
    arena_free(&self->batch_arena);
}

const struct cursor_methods scan_methods = {sizeof(struct scan_cursor), start, next, close_scan};
