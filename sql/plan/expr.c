#include "sql/plan/expr.h"

#include "sql/plan/select.h"

const struct expr *expr_key_source(const struct expr *expr)
{
    while (expr->kind == EXPR_CAST && expr->type->family == expr->args[0]->type->family) {
        /* A narrower integer can fail, and a narrower float can round. */
        bool widens = expr->type->length >= expr->args[0]->type->length &&
                      (expr->type->family == KEY_INTEGER || expr->type->family == KEY_FLOAT);
        if (expr->routine && !widens)
            break;
        expr = expr->args[0];
    }
    return expr;
}

struct subquery_visit {
    const struct range *own_result;
    column_visitor *visit;
    void *context;
};

static int visit_unless_own(const struct expr *column, void *context)
{
    const struct subquery_visit *outer = context;
    return column->column.range == outer->own_result ? 0 : outer->visit(column, outer->context);
}

static int visit_subquery(const struct subquery *subquery, column_visitor *visit, void *context)
{
    const struct list *outer_columns = &subquery->select->outer_columns;
    int status = 0;
    for (size_t i = 0; i < outer_columns->count && status == 0; i++)
        status = visit(outer_columns->items[i], context);
    if (status != 0 || !subquery->test)
        return status;
    struct subquery_visit outer = {subquery->select->result, visit, context};
    return expr_visit_columns(subquery->test, visit_unless_own, &outer);
}

int expr_visit_columns(const struct expr *expr, column_visitor *visit, void *context)
{
    if (expr->kind == EXPR_COLUMN)
        return visit(expr, context);
    if (expr->kind == EXPR_SUBQUERY)
        return visit_subquery(expr->subquery, visit, context);
    int status = 0;
    for (size_t i = 0; i < expr->arg_count && status == 0 && (expr->traits & HAS_ROW_INPUT); i++)
        status = expr_visit_columns(expr->args[i], visit, context);
    return status;
}

int expr_split_and(struct expr *expr, struct list *conditions, struct arena *arena, struct error *err)
{
    if (!expr)
        return 0;
    if (expr->kind != EXPR_AND)
        return list_push(conditions, expr, arena, err);
    for (size_t i = 0; i < expr->arg_count; i++)
        if (expr_split_and(expr->args[i], conditions, arena, err) != 0)
            return -1;
    return 0;
}

static int stop_in_range(const struct expr *column, void *range)
{
    return column->column.range == range;
}

bool expr_reads_range(const struct expr *expr, const struct range *range)
{
    return expr_visit_columns(expr, stop_in_range, (void *)range) != 0;
}

const struct expr *expr_source(const struct expr *column)
{
    const struct range *range = column->column.range;
    size_t place = column->column.slot - range->first_slot;
    if (range->result_of && place < range->result_of->targets.count)
        return ((const struct target *)range->result_of->targets.items[place])->expr;
    return column->column.source;
}

const struct expr *list_test_subject(const struct expr *test)
{
    if (test->kind == EXPR_SUBQUERY)
        return test->subquery->probe_keys.count == 1 ? test->subquery->probe_keys.items[0] : NULL;
    return test->kind == EXPR_IN || (test->kind == EXPR_ANY && test->routine->comparison == COMPARE_EQ)
               ? test->args[0]
               : NULL;
}
