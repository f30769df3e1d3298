/* sql/run/cursor.h: a node of a plan while it runs. Each kind has a struct that begins with this one. */
#pragma once

#include "sql/run/execution.h"

struct cursor {
    const struct cursor_methods *methods;
    const struct node *node;
    struct execution *execution;
    struct arena row_arena;  /* emptied before each row */
    struct arena pass_arena; /* emptied at each start */
    int64_t rows_wanted;     /* a promise by its consumer to take no more, or -1 */
    size_t filters_met; /* how many of the node's filters, from the first, its present row is known to meet */
    struct tally tally;
};

struct cursor_methods {
    size_t size;
    int (*start)(struct cursor *cursor);
    int (*next)(
        struct cursor *cursor); /* before the node's filter; not called again once it has returned 0 */
    void (*close)(struct cursor *cursor); /* optional */
};

extern const struct cursor_methods scan_methods, view_methods, one_row_methods, values_methods,
    project_methods, join_methods, hash_methods, full_join_methods, aggregate_methods, sort_methods,
    limit_methods, append_methods, set_methods, extend_methods, mark_methods, generate_methods,
    window_methods, with_methods, store_methods, stored_rows_methods, recursion_methods, working_rows_methods,
    top_methods, gather_methods, loop_methods;

/* The node's cursor, started or not. NULL on failure. */
struct cursor *cursor_of(struct execution *execution, const struct node *node);

/* Starts the node's rows, for the first time or anew. Returns NULL on failure. */
struct cursor *cursor_start(struct execution *execution, const struct node *node);
struct cursor *cursor_start_limited(struct execution *execution, const struct node *node,
                                    int64_t rows_wanted);

static inline struct cursor *cursor_start_input(struct cursor *cursor, size_t input)
{
    return cursor_start(cursor->execution, cursor->node->inputs.items[input]);
}

/* Returns 1 with the node's slots written, 0 at the end, or -1. They hold until its next call or start. */
int cursor_next(struct cursor *cursor);

/* As run_peek_ready() and run_pass_ready(), for `count` slots from `first_slot`. In plain_cursors.c. */
bool cursor_peek_ready(struct cursor *cursor, size_t first_slot, size_t count, struct ready_rows *rows);
void cursor_pass_ready(struct cursor *cursor, size_t row_count);

void cursor_close(struct cursor *cursor);
