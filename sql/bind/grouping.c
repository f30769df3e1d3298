#include "sql/bind/binder.h"

static bool all_match(struct binder *binder, struct expr *const *a, struct expr *const *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!exprs_match(binder, a[i], b[i]))
            return false;
    return true;
}

/* With the arguments' types equal too, the name decides. */
static bool routines_match(const struct routine *a, const struct routine *b)
{
    return a && b ? a->arg_count == b->arg_count && strcmp(a->name, b->name) == 0 : a == b;
}

static bool aggregates_match(struct binder *binder, const struct aggregate *a, const struct aggregate *b)
{
    if (!routines_match(a->routine, b->routine) || a->distinct != b->distinct || !a->filter != !b->filter ||
        a->order.count != b->order.count || !all_match(binder, a->args, b->args, a->routine->arg_count) ||
        (a->filter && !exprs_match(binder, a->filter, b->filter)))
        return false;
    for (size_t i = 0; i < a->order.count; i++) {
        const struct sort_key *first = a->order.items[i], *second = b->order.items[i];
        if (first->order.descending != second->order.descending ||
            first->order.nulls_first != second->order.nulls_first ||
            !exprs_match(binder, first->expr, second->expr))
            return false;
    }
    return true;
}

bool exprs_match(struct binder *binder, const struct expr *a, const struct expr *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->type != b->type || a->typmod != b->typmod || a->weight != b->weight ||
        a->arg_count != b->arg_count)
        return false;
    switch (a->kind) {
    case EXPR_CONSTANT:
        return a->value.null == b->value.null && a->value.integer == b->value.integer;
    case EXPR_LITERAL:
        return literals_match(binder, a->literal, b->literal);
    case EXPR_PARAM:
        return a->param == b->param;
    case EXPR_COLUMN:
        return a->column.slot == b->column.slot;
    case EXPR_AGGREGATE:
        return a->aggregate == b->aggregate || aggregates_match(binder, a->aggregate, b->aggregate);
    case EXPR_SUBQUERY:
        return a->subquery == b->subquery;
    case EXPR_CALL:
    case EXPR_CAST:
    case EXPR_DISTINCT:
        return routines_match(a->routine, b->routine) && all_match(binder, a->args, b->args, a->arg_count);
    default:
        return all_match(binder, a->args, b->args, a->arg_count);
    }
}

static bool is_grouped_slot(const struct select *select, size_t slot)
{
    for (size_t i = 0; i < select->group.count; i++) {
        const struct expr *key = select->group.items[i];
        if (key->kind == EXPR_COLUMN && key->column.slot == slot)
            return true;
    }
    return false;
}

/* Grouping by a table's primary key fixes all its columns. */
static bool is_determined(const struct select *select, const struct range *range)
{
    const struct index *key = range->table ? &range->table->key : NULL;
    for (size_t i = 0; key && i < key->column_count; i++)
        if (!is_grouped_slot(select, range->first_slot + key->columns[i].column))
            return false;
    return key && key->column_count > 0;
}

static int carry_column(const struct expr *column, void *context)
{
    struct binder *binder = context;
    struct list *carried = &binder->select->carried;
    if (column->column.range->owner != binder->select)
        return 0;
    for (size_t i = 0; i < carried->count; i++)
        if (((const struct expr *)carried->items[i])->column.slot == column->column.slot)
            return 0;
    return bind_push(binder, carried, (void *)column);
}

static int check_column(const struct expr *column, void *context)
{
    struct binder *binder = context;
    const struct range *range = column->column.range;
    if (range->owner != binder->select || is_grouped_slot(binder->select, column->column.slot) ||
        is_determined(binder->select, range))
        return 0;
    return bind_error(
        binder, column->location, "42803",
        "column \"%s.%s\" must appear in the GROUP BY clause or be used in an aggregate function",
        range->name ? range->name : "?", column->column.name);
}

/* `own_result` is the subquery whose row test is being checked, if any. */
static int check_expr(struct binder *binder, const struct expr *expr, const struct range *own_result)
{
    const struct list *group = &binder->select->group;
    if (!(expr->traits & HAS_ROW_INPUT))
        return 0;
    for (size_t i = 0; i < group->count; i++)
        if (exprs_match(binder, expr, group->items[i]))
            return 0;
    if (expr->kind == EXPR_COLUMN)
        return expr->column.range == own_result ? 0 : check_column(expr, binder);
    if (expr->kind == EXPR_SUBQUERY) {
        const struct select *inner = expr->subquery->select;
        for (size_t i = 0; i < inner->outer_columns.count; i++)
            if (check_column(inner->outer_columns.items[i], binder) != 0)
                return -1;
        return expr->subquery->test ? check_expr(binder, expr->subquery->test, inner->result) : 0;
    }
    for (size_t i = 0; i < expr->arg_count; i++)
        if (check_expr(binder, expr->args[i], own_result) != 0)
            return -1;
    return 0;
}

int check_grouping(struct binder *binder)
{
    const struct select *select = binder->select;
    for (size_t i = 0; i <= select->targets.count; i++) {
        const struct expr *expr = i < select->targets.count
                                      ? ((const struct target *)select->targets.items[i])->expr
                                      : select->having;
        if (expr &&
            (check_expr(binder, expr, NULL) != 0 || expr_visit_columns(expr, carry_column, binder) != 0))
            return -1;
    }
    return 0;
}
