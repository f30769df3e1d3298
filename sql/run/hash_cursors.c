/* The nodes that look rows up in a hash table of their own: SQLite gives a virtual table no automatic index.
 */
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/saved_row.h"

struct hash_cursor {
    struct cursor cursor;
    struct row_store store;
    struct saved_row *candidate;
    struct cursor *input; /* HASH: while it is read as it is. FULL_JOIN: the left side, until its end */
    bool started, filled;
    bool left_waits; /* FULL_JOIN: the left row has had no match yet */
};

/* Goes through the candidates until one meets the conditions. Returns as cursor_next() does. */
static int next_match(struct hash_cursor *self, struct slots slots)
{
    struct cursor *cursor = &self->cursor;
    while (self->candidate) {
        struct saved_row *row = self->candidate;
        self->candidate = row->next_with_key;
        unpack_slots(cursor->execution, slots, row->packed);
        int status = eval_conditions(cursor->execution, &cursor->node->hash.conditions, &cursor->row_arena);
        if (status > 0 && cursor->node->kind == NODE_FULL_JOIN)
            row->matched = true;
        if (status != 0)
            return status;
        arena_reset(&cursor->row_arena);
        if (execution_step(cursor->execution) != 0)
            return -1;
    }
    return 0;
}

static int probe(struct hash_cursor *self)
{
    struct cursor *cursor = &self->cursor;
    int status = row_store_probe(cursor->execution, &self->store, &cursor->node->hash.probe_keys,
                                 &cursor->row_arena, &self->candidate);
    return status < 0 ? -1 : 0;
}

/* The input reads nothing from outside, so its rows hold for the whole run, and for all its threads. */
static int fill(struct hash_cursor *self)
{
    struct execution *execution = self->cursor.execution;
    const struct node *node = self->cursor.node;
    if (!self->filled && execution->parent) {
        struct hash_cursor *shared = (struct hash_cursor *)cursor_of(execution_lock_parent(execution), node);
        if ((self->filled = shared && fill(shared) == 0))
            self->store = shared->store;
        execution_unlock_parent(execution);
    } else if (!self->filled) {
        self->filled = row_store_fill(execution, &self->store, node->inputs.items[0], &node->hash.build_keys,
                                      &execution->arena) == 0;
    }
    return self->filled ? 0 : -1;
}

static int start_hash(struct cursor *cursor)
{
    struct hash_cursor *self = (struct hash_cursor *)cursor;
    bool streams = cursor->node->hash.lazy && !self->started && !self->filled && !cursor->execution->parent;
    self->started = true;
    self->input = NULL;
    if (streams)
        return (self->input = cursor_start_input(cursor, 0)) ? 0 : -1;
    return fill(self) == 0 ? probe(self) : -1;
}

static int next_hashed(struct cursor *cursor)
{
    struct hash_cursor *self = (struct hash_cursor *)cursor;
    if (!self->input)
        return next_match(self, cursor->node->writes);
    int status;
    while ((status = cursor_next(self->input)) > 0)
        if ((status = eval_conditions(cursor->execution, &cursor->node->hash.conditions,
                                      &self->input->row_arena)) != 0)
            break;
    return status;
}

static int start_full_join(struct cursor *cursor)
{
    struct hash_cursor *self = (struct hash_cursor *)cursor;
    const struct node *node = cursor->node;
    *self = (struct hash_cursor){*cursor};
    if (row_store_fill(cursor->execution, &self->store, node->inputs.items[1], &node->hash.build_keys,
                       &cursor->pass_arena) != 0)
        return -1;
    return (self->input = cursor_start_input(cursor, 0)) ? 0 : -1;
}

/* The left rows with their matches or with NULLs. Returns as cursor_next() does. */
static int next_from_left(struct hash_cursor *self, struct slots right_slots)
{
    for (;;) {
        int status = next_match(self, right_slots);
        bool unmatched = status == 0 && self->left_waits;
        self->left_waits = false;
        if (unmatched)
            clear_slots(self->cursor.execution, right_slots);
        if (status != 0 || unmatched)
            return unmatched ? 1 : status;
        if ((status = cursor_next(self->input)) <= 0)
            return status;
        self->left_waits = true;
        if (probe(self) != 0)
            return -1;
    }
}

static int next_full_joined(struct cursor *cursor)
{
    struct hash_cursor *self = (struct hash_cursor *)cursor;
    const struct node *left = cursor->node->inputs.items[0], *right = cursor->node->inputs.items[1];
    if (self->input) {
        int status = next_from_left(self, right->writes);
        if (status != 0)
            return status;
        self->input = NULL;
        self->candidate = self->store.first;
    }
    while (self->candidate && self->candidate->matched)
        self->candidate = self->candidate->next;
    if (!self->candidate)
        return 0;
    clear_slots(cursor->execution, left->writes);
    unpack_slots(cursor->execution, right->writes, self->candidate->packed);
    self->candidate = self->candidate->next;
    return 1;
}

const struct cursor_methods hash_methods = {sizeof(struct hash_cursor), start_hash, next_hashed};
const struct cursor_methods full_join_methods = {sizeof(struct hash_cursor), start_full_join,
                                                 next_full_joined};
