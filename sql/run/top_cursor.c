/* Keeps the rows with the least keys in a heap, whose root is the worst of them. Most rows lose to that at
 * once. If many rows are wanted, it gives them all. */
#include "sql/run/eval.h"
#include "sql/run/saved_row.h"
#include "sql/run/scan_cursor.h"

enum { TOP_MAX_ROWS = 100000 };

struct kept {
    uint8_t *bytes; /* the key, and then the row */
    size_t key_size, capacity;
};

struct top_cursor {
    struct cursor cursor;
    struct cursor *input; /* while it gives them all */
    struct cursor *scan;  /* that gives the rows with nothing on the way that could fail; or NULL */
    struct kept *heap;
    size_t count, capacity;
};

static struct slice key_of(const struct kept *kept)
{
    return slice_of(kept->bytes, kept->key_size);
}

static void sift_down(struct top_cursor *self, size_t place)
{
    struct kept *heap = self->heap, moved = heap[place];
    for (size_t child; (child = 2 * place + 1) < self->count; place = child) {
        child += child + 1 < self->count && slice_compare(key_of(&heap[child + 1]), key_of(&heap[child])) > 0;
        if (slice_compare(key_of(&heap[child]), key_of(&moved)) <= 0)
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
}

static int keep(struct cursor *cursor, struct kept *kept, struct slice key)
{
    struct execution *execution = cursor->execution;
    size_t size = key.size + packed_size(execution, cursor->node->writes);
    if (size >= kept->capacity) {
        kept->capacity = size + size / 2 + 1;
        if (!(kept->bytes = arena_alloc(&cursor->pass_arena, kept->capacity)))
            return execution_no_memory(execution);
    }
    kept->key_size = key.size;
    pack_slots(execution, cursor->node->writes, mempcpy(kept->bytes, key.data, key.size));
    return 0;
}

/* Rows whose first key is beyond the worst that is kept need not be decoded. */
static void narrow_scan(struct top_cursor *self, struct arena *scratch)
{
    const struct sort_key *first = self->cursor.node->keyed.keys.items[0];

    struct value worst;
    if (!type_orders_as_integer(first->expr->type) ||
        !key_read(first->expr->type, self->heap->bytes, first->order, scratch, &worst) || worst.null)
        return;
    scan_cursor_narrow(self->scan, first->expr->column.source,
                       first->order.descending ? worst.integer : INT64_MIN,
                       first->order.descending ? INT64_MAX : worst.integer);
}

static int offer(struct top_cursor *self, struct arena *scratch)
{
    struct cursor *cursor = &self->cursor;
    struct slice key;
    if (eval_sort_key(cursor->execution, &cursor->node->keyed.keys, scratch, &key) < 0)
        return -1;
    bool is_full = self->count == self->capacity;
    if (is_full && slice_compare(key, key_of(self->heap)) >= 0)
        return 0;
    if (keep(cursor, is_full ? self->heap : &self->heap[self->count++], key) != 0)
        return -1;
    for (size_t place = is_full ? 1 : self->count == self->capacity ? self->count / 2 : 0; place > 0; place--)
        sift_down(self, place - 1);
    if (is_full && self->scan)
        narrow_scan(self, scratch);
    return 0;
}

static int start(struct cursor *cursor)
{
    struct top_cursor *self = (struct top_cursor *)cursor;
    struct cursor *input = self->input = cursor_start_input(cursor, 0);
    if (!input || cursor->rows_wanted <= 0 || cursor->rows_wanted > TOP_MAX_ROWS)
        return input ? 0 : -1;
    *self =
        (struct top_cursor){*cursor, .scan = input->node->filter.count == 0 ? scan_cursor_under(input) : NULL,
                            .capacity = (size_t)cursor->rows_wanted};
    if (!(self->heap =
              execution_alloc(cursor->execution, &cursor->pass_arena, self->capacity, sizeof *self->heap)))
        return -1;
    int status;
    while ((status = cursor_next(input)) > 0)
        if (offer(self, &input->row_arena) != 0)
            return -1;
    return status;
}

static int next(struct cursor *cursor)
{
    struct top_cursor *self = (struct top_cursor *)cursor;
    if (self->input)
        return cursor_next(self->input);
    if (self->count == 0)
        return 0;
    const struct kept *kept = &self->heap[--self->count];
    unpack_slots(cursor->execution, cursor->node->writes, kept->bytes + kept->key_size);
    return 1;
}

const struct cursor_methods top_methods = {sizeof(struct top_cursor), start, next};
