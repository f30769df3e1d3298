/* Subqueries in expressions. One that reads nothing from outside runs once; its value or its rows are kept.
 */
#include "sql/functions/constructs.h"
#include "sql/run/cursor.h"
#include "sql/run/eval.h"
#include "sql/run/saved_row.h"
#include "types/array.h"

struct subquery_state {
    struct value value;
    struct row_store rows;
};

/* Appends the value of each row, and keeps it in `arena`. */
static int collect_values(struct execution *execution, const struct subquery *subquery, struct arena *arena,
                          struct value_list *list)
{
    struct cursor *cursor = cursor_start(execution, subquery->node);
    int status = -1;
    for (size_t capacity = 0; cursor && (status = cursor_next(cursor)) > 0; list->count++) {
        if (list->count == capacity) {
            capacity = 2 * capacity + 8;
            struct value *larger = execution_alloc(execution, arena, capacity, sizeof *larger);
            if (!larger)
                return -1;
            list->values = list->count ? memcpy(larger, list->values, list->count * sizeof *larger) : larger;
        }
        list->values[list->count] = execution->slots[subquery->test->column.slot];
        if (!value_keep(&list->values[list->count], arena))
            return execution_no_memory(execution);
    }
    return status;
}

static int eval_array(struct execution *execution, const struct expr *expr, struct arena *arena,
                      struct value *out)
{
    struct arena scratch = execution_arena(execution);
    struct value_list list = {0};
    int status = collect_values(execution, expr->subquery, &scratch, &list);
    if (status == 0)
        status = expr->subquery->test->type->element
                     ? array_stack(expr->type, list.values, list.count, false, arena, out, execution->err)
                     : array_make(expr->type, list.values, list.count, arena, out, execution->err);
    arena_free(&scratch);
    return status;
}

static int eval_single_value(struct execution *execution, const struct expr *expr, struct arena *arena,
                             struct value *out)
{
    const struct subquery *subquery = expr->subquery;
    if (subquery->kind == SUBQUERY_ARRAY)
        return eval_array(execution, expr, arena, out);
    struct cursor *cursor = cursor_start(execution, subquery->node);
    int status = cursor ? cursor_next(cursor) : -1;
    *out = subquery->kind == SUBQUERY_EXISTS ? value_integer(status > 0) : value_null();
    if (status <= 0 || subquery->kind == SUBQUERY_EXISTS)
        return status < 0 ? -1 : 0;
    if (eval(execution, subquery->test, &cursor->row_arena, out) != 0)
        return -1;
    if (!value_keep(out, arena))
        return execution_no_memory(execution);
    if ((status = cursor_next(cursor)) > 0)
        return error_set(execution->err, "21000", NULL,
                         "more than one row returned by a subquery used as an expression");
    return status;
}

/* Folds the test of one row into `out`. Returns 1 once that is decided, 0 or -1. */
static int test_row(struct execution *execution, const struct subquery *subquery, struct arena *scratch,
                    struct value *out)
{
    struct value result;
    if (eval(execution, subquery->test, scratch, &result) != 0)
        return -1;
    bool decides = !result.null && (result.integer != 0) == (subquery->kind == SUBQUERY_ANY);
    if (decides || result.null)
        *out = result;
    return decides;
}

static int test_fresh_rows(struct execution *execution, const struct subquery *subquery, struct value *out)
{
    struct cursor *cursor = cursor_start(execution, subquery->node);
    int status = -1;
    while (cursor && (status = cursor_next(cursor)) > 0)
        if ((status = test_row(execution, subquery, &cursor->row_arena, out)) != 0)
            break;
    return status < 0 ? -1 : 0;
}

static int test_saved_rows(struct execution *execution, const struct subquery *subquery,
                           const struct row_store *rows, struct arena *arena, struct value *out)
{
    struct saved_row *row = rows->first;
    bool hashed = subquery->probe_keys.count > 0, only_unkeyed = false;
    if (hashed) {
        struct saved_row *equal;
        int whole = row_store_probe(execution, rows, &subquery->probe_keys, arena, &equal);
        if (whole < 0 || equal) {
            *out = value_integer(true);
            return whole < 0 ? -1 : 0;
        }
        /* No row is equal. The answer is NULL if one might be, which takes a NULL on one side. */
        only_unkeyed = whole;
        row = only_unkeyed ? rows->first_unkeyed : rows->first;
    }
    struct arena scratch = execution_arena(execution);
    int status = 0;
    for (; row && status == 0 && !(hashed && out->null);
         row = only_unkeyed ? row->next_with_key : row->next) {
        unpack_slots(execution, subquery->node->writes, row->packed);
        status = execution_step(execution) == 0 ? test_row(execution, subquery, &scratch, out) : -1;
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return status < 0 ? -1 : 0;
}

static struct subquery_state *run_once(struct execution *execution, const struct expr *expr)
{
    const struct subquery *subquery = expr->subquery;
    struct arena *arena = &execution->arena;
    struct subquery_state *state = execution_alloc(execution, arena, 1, sizeof *state);
    if (!state)
        return NULL;
    int status = subquery->kind == SUBQUERY_ANY || subquery->kind == SUBQUERY_ALL
                     ? row_store_fill(execution, &state->rows, subquery->node, &subquery->build_keys, arena)
                     : eval_single_value(execution, expr, arena, &state->value);
    return status == 0 ? state : NULL;
}

/* Of one that runs once, for all the statement's threads. NULL on failure. */
static struct subquery_state *state_of(struct execution *execution, const struct expr *expr)
{
    struct subquery_state **state = &execution->subqueries[expr->subquery->number];
    if (!*state && execution->parent) {
        *state = state_of(execution_lock_parent(execution), expr);
        execution_unlock_parent(execution);
    } else if (!*state) {
        *state = run_once(execution, expr);
    }
    return *state;
}

int eval_subquery_list(struct execution *execution, const struct expr *test, struct arena *arena,
                       struct value_list *items)
{
    const struct subquery_state *state = state_of(execution, test);
    const struct expr *item = test->subquery->build_keys.items[0];
    if (!state)
        return -1;
    *items = (struct value_list){
        item->type, execution_alloc(execution, arena, state->rows.keys.count, sizeof(struct value))};
    for (const struct key_entry *entry = state->rows.keys.first; entry && items->values;
         entry = entry->next) {
        unpack_slots(execution, test->subquery->node->writes, row_store_first(entry)->packed);
        if (execution_step(execution) != 0 ||
            eval(execution, item, arena, &items->values[items->count++]) != 0)
            return -1;
    }
    return items->values ? 0 : -1;
}

int eval_subquery(struct execution *execution, const struct expr *expr, struct arena *arena,
                  struct value *out)
{
    const struct subquery *subquery = expr->subquery;
    bool tests_rows = subquery->kind == SUBQUERY_ANY || subquery->kind == SUBQUERY_ALL;
    *out = value_integer(subquery->kind == SUBQUERY_ALL);
    if (subquery->select->outer_columns.count > 0)
        return tests_rows ? test_fresh_rows(execution, subquery, out)
                          : eval_single_value(execution, expr, arena, out);

    const struct subquery_state *state = state_of(execution, expr);
    if (!state)
        return -1;
    if (tests_rows)
        return test_saved_rows(execution, subquery, &state->rows, arena, out);
    *out = state->value;
    return 0;
}
