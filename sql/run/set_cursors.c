/* DISTINCT, INTERSECT and EXCEPT: each gives its first input's rows in their order, less some. */
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/key_table.h"

struct set_cursor {
    struct cursor cursor;
    struct cursor *input;
    struct key_table tallies;
};

struct occurrences {
    uint64_t left, right; /* rows seen with the key on each side */
};

/* Takes a row from `input` and points `tally` at its key's. Returns as cursor_next() does. */
static int next_tally(struct set_cursor *self, struct cursor *input, struct occurrences **tally)
{
    struct cursor *cursor = &self->cursor;
    struct slice key;
    int status = cursor_next(input);
    if (status <= 0)
        return status;
    if (eval_sort_key(cursor->execution, &cursor->node->keyed.keys, &input->row_arena, &key) < 0)
        return -1;
    *tally = key_table_add(cursor->execution, &self->tallies, key, sizeof **tally, &cursor->pass_arena, NULL);
    return *tally ? 1 : -1;
}

static int start(struct cursor *cursor)
{
    struct set_cursor *self = (struct set_cursor *)cursor;
    self->tallies = (struct key_table){0};
    if (cursor->node->kind != NODE_DISTINCT) {
        struct cursor *right = cursor_start_input(cursor, 1);
        struct occurrences *tally;
        int status = -1;
        while (right && (status = next_tally(self, right, &tally)) > 0)
            tally->right++;
        if (status < 0)
            return -1;
    }
    return (self->input = cursor_start_input(cursor, 0)) ? 0 : -1;
}

/* DISTINCT is EXCEPT with nothing on the right. */
static int next(struct cursor *cursor)
{
    struct set_cursor *self = (struct set_cursor *)cursor;
    struct occurrences *tally;
    int status;
    while ((status = next_tally(self, self->input, &tally)) > 0) {
        bool paired = ++tally->left <= tally->right;
        if ((cursor->node->keyed.all || tally->left == 1) && paired == (cursor->node->kind == NODE_INTERSECT))
            break;
    }
    return status;
}

const struct cursor_methods set_methods = {sizeof(struct set_cursor), start, next};
