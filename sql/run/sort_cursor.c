/* A stable merge sort of packed rows by their memcmp keys. If few rows are wanted, it sorts now and then on
 * the way, and forgets all but those. */
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/saved_row.h"

#include <sys/param.h>

enum { SPARE_ROWS = 256, TRIMMED_MAX_ROWS = 100000, ROWS_MERGED_A_STEP = 16 };

struct sorted_row {
    struct sorted_row *next; /* in order of arrival */
    size_t key_size, size;
    uint8_t bytes[]; /* the key, and then the row */
};

struct entry {
    uint64_t lead; /* the key's first eight bytes, which decide most comparisons */
    const struct sorted_row *row;
};

struct sort_cursor {
    struct cursor cursor;
    struct sorted_row *first, **end;
    const struct sorted_row *worst; /* no row that is not before it is wanted; or NULL */
    const struct entry *sorted;
    size_t count, given_count;
};

static struct slice key_of(const struct sorted_row *row)
{
    return slice_of(row->bytes, row->key_size);
}

static inline bool is_before(const struct entry *a, const struct entry *b)
{
    return a->lead != b->lead ? a->lead < b->lead : slice_compare(key_of(a->row), key_of(b->row)) < 0;
}

static void merge(const struct entry *left, const struct entry *middle, const struct entry *end,
                  struct entry *to)
{
    const struct entry *right = middle;
    while (left < middle && right < end) {
        bool takes_right = is_before(right, left);
        *to++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    while (left < middle)
        *to++ = *left++;
    while (right < end)
        *to++ = *right++;
}

/* Sorts `from`, depth first for the sake of the CPU's cache. Both arrays start out alike, and `to` has the
 * result. */
static int sort_into(struct execution *execution, struct entry *from, struct entry *to, size_t count)
{
    size_t half = count / 2;
    if ((half > 1 && sort_into(execution, to, from, half) != 0) ||
        (count - half > 1 && sort_into(execution, to + half, from + half, count - half) != 0))
        return -1;
    merge(from, from + half, from + count, to);
    return count < ROWS_MERGED_A_STEP ? 0 : execution_charge(execution, count / ROWS_MERGED_A_STEP);
}

static int sort_rows(struct sort_cursor *self)
{
    struct execution *execution = self->cursor.execution;
    struct entry *entries = arena_alloc(&self->cursor.pass_arena, 2 * self->count * sizeof *entries);
    if (!entries)
        return execution_no_memory(execution);
    size_t place = 0;
    for (const struct sorted_row *row = self->first; row; row = row->next, place++) {
        uint64_t beyond_key = row->key_size < 8 ? UINT64_MAX >> 8 * row->key_size : 0;
        entries[place] = entries[self->count + place] =
            (struct entry){load_be64(row->bytes) & ~beyond_key, row};
    }
    self->sorted = entries;
    return sort_into(execution, entries + self->count, entries, self->count);
}

static struct sorted_row *add_row(struct sort_cursor *self, size_t key_size, size_t size)
{
    struct sorted_row *row = arena_alloc(&self->cursor.pass_arena, sizeof *row + MAX(size, sizeof(uint64_t)));
    if (!row) {
        execution_no_memory(self->cursor.execution);
        return NULL;
    }
    *row = (struct sorted_row){NULL, key_size, size};
    *self->end = row;
    self->end = &row->next;
    self->count++;
    return row;
}

static void forget_rows(struct sort_cursor *self)
{
    self->first = NULL;
    self->end = &self->first;
    self->worst = NULL;
    self->count = self->given_count = 0;
}

static int keep_best(struct sort_cursor *self, size_t count)
{
    int status = sort_rows(self);
    struct arena old = self->cursor.pass_arena;
    self->cursor.pass_arena = execution_arena(self->cursor.execution);
    forget_rows(self);
    for (size_t i = 0; status == 0 && i < count; i++) {
        const struct sorted_row *row = self->sorted[i].row;
        struct sorted_row *copy = add_row(self, row->key_size, row->size);
        if (copy)
            memcpy(copy->bytes, row->bytes, row->size);
        self->worst = copy;
        status = copy ? 0 : -1;
    }
    arena_free(&old);
    return status;
}

static int take_row(struct sort_cursor *self, struct arena *scratch)
{
    struct execution *execution = self->cursor.execution;
    const struct node *node = self->cursor.node;
    struct slice key;
    if (eval_sort_key(execution, &node->keyed.keys, scratch, &key) < 0)
        return -1;
    if (self->worst && slice_compare(key, key_of(self->worst)) >= 0)
        return 0;
    struct sorted_row *row = add_row(self, key.size, key.size + packed_size(execution, node->writes));
    if (!row)
        return -1;
    pack_slots(execution, node->writes, mempcpy(row->bytes, key.data, key.size));
    int64_t wanted = self->cursor.rows_wanted;
    bool has_plenty =
        wanted > 0 && wanted <= TRIMMED_MAX_ROWS && self->count >= 2 * (size_t)wanted + SPARE_ROWS;
    return has_plenty ? keep_best(self, (size_t)wanted) : 0;
}

static int start(struct cursor *cursor)
{
    struct sort_cursor *self = (struct sort_cursor *)cursor;
    const struct node *node = cursor->node->inputs.items[0];
    const struct node *below = node->kind == NODE_GATHER ? node->inputs.items[0] : node;
    struct cursor *input =
        cursor_start_limited(cursor->execution, node, below->kind == NODE_TOP ? cursor->rows_wanted : -1);
    forget_rows(self);
    int status = -1;
    while (input && (status = cursor_next(input)) > 0)
        if (take_row(self, &input->row_arena) != 0)
            return -1;
    return status == 0 ? sort_rows(self) : -1;
}

static int next(struct cursor *cursor)
{
    struct sort_cursor *self = (struct sort_cursor *)cursor;
    if (self->given_count == self->count)
        return 0;
    const struct sorted_row *row = self->sorted[self->given_count++].row;
    unpack_slots(cursor->execution, cursor->node->writes, row->bytes + row->key_size);
    return 1;
}

const struct cursor_methods sort_methods = {sizeof(struct sort_cursor), start, next};
