#include "sql/run/cursor.h"

#include "sql/run/eval.h"

static const struct cursor_methods *const methods_by_kind[] = {
    [NODE_SCAN] = &scan_methods,
    [NODE_VIEW] = &view_methods,
    [NODE_ONE_ROW] = &one_row_methods,
    [NODE_VALUES] = &values_methods,
    [NODE_PROJECT] = &project_methods,
    [NODE_JOIN] = &join_methods,
    [NODE_HASH] = &hash_methods,
    [NODE_FULL_JOIN] = &full_join_methods,
    [NODE_AGGREGATE] = &aggregate_methods,
    [NODE_DISTINCT] = &set_methods,
    [NODE_SORT] = &sort_methods,
    [NODE_LIMIT] = &limit_methods,
    [NODE_APPEND] = &append_methods,
    [NODE_INTERSECT] = &set_methods,
    [NODE_EXCEPT] = &set_methods,
    [NODE_EXTEND] = &extend_methods,
    [NODE_MARK] = &mark_methods,
    [NODE_GENERATE] = &generate_methods,
    [NODE_WINDOW] = &window_methods,
    [NODE_WITH] = &with_methods,
    [NODE_STORE] = &store_methods,
    [NODE_STORED_ROWS] = &stored_rows_methods,
    [NODE_RECURSION] = &recursion_methods,
    [NODE_WORKING_ROWS] = &working_rows_methods,
    [NODE_TOP] = &top_methods,
    [NODE_GATHER] = &gather_methods,
};

static void empty(struct arena *arena)
{
    if (arena->chunks)
        arena_reset(arena);
}

struct cursor *cursor_of(struct execution *execution, const struct node *node)
{
    struct cursor *cursor = execution->cursors[node->number];
    if (!cursor) {
        const struct cursor_methods *methods =
            node->kind == NODE_JOIN && execution->parent ? &loop_methods : methods_by_kind[node->kind];
        if (!(cursor = execution_alloc(execution, &execution->arena, 1, methods->size)))
            return NULL;
        *cursor =
            (struct cursor){methods, node, execution, execution_arena(execution), execution_arena(execution)};
        execution->cursors[node->number] = cursor;
    }
    return cursor;
}

struct cursor *cursor_start_limited(struct execution *execution, const struct node *node, int64_t rows_wanted)
{
    struct cursor *cursor = cursor_of(execution, node);
    if (!cursor)
        return NULL;
    cursor->tally.loops++;
    empty(&cursor->pass_arena);
    empty(&cursor->row_arena);
    cursor->rows_wanted = node->filter.count == 0 ? rows_wanted : -1;
    return execution_step(execution) == 0 && cursor->methods->start(cursor) == 0 ? cursor : NULL;
}

struct cursor *cursor_start(struct execution *execution, const struct node *node)
{
    return cursor_start_limited(execution, node, -1);
}

int cursor_next(struct cursor *cursor)
{
    const struct list *filter = &cursor->node->filter;
    for (;;) {
        empty(&cursor->row_arena);
        int status = execution_step(cursor->execution) == 0 ? cursor->methods->next(cursor) : -1;
        size_t met = cursor->filters_met;
        if (status > 0 && filter->count > met &&
            (status =
                 eval_conditions(cursor->execution, &(struct list){filter->items + met, filter->count - met},
                                 &cursor->row_arena)) == 0)
            continue;
        cursor->tally.rows += status > 0;
        return status;
    }
}

void cursor_close(struct cursor *cursor)
{
    if (cursor->methods->close)
        cursor->methods->close(cursor);
    arena_free(&cursor->row_arena);
    arena_free(&cursor->pass_arena);
}
