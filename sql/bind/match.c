/* Whether two expressions are the same, as GROUP BY, ORDER BY and DISTINCT need to know. */
#include "sql/bind/binder.h"

static bool all_match(struct binder *binder, struct expr *const *a, struct expr *const *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!exprs_match(binder, a[i], b[i]))
            return false;
    return true;
}

static bool field_names_match(const struct fields *a, const struct fields *b)
{
    bool same = a && b ? a->count == b->count : a == b;
    for (size_t i = 0; same && a && i < a->count; i++)
        same = strcmp(a->list[i].name, b->list[i].name) == 0;
    return same;
}

/* With the arguments' types equal too, the name decides. */
static bool routines_match(const struct routine *a, const struct routine *b)
{
    if (!a || !b)
        return a == b;
    return a->arg_count == b->arg_count && strcmp(a->name, b->name) == 0 && a->collation == b->collation &&
           field_names_match(a->fields, b->fields);
}

bool sort_keys_match(struct binder *binder, const struct list *a, const struct list *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        const struct sort_key *first = a->items[i], *second = b->items[i];
        same = first->order.descending == second->order.descending &&
               first->order.nulls_first == second->order.nulls_first &&
               exprs_match(binder, first->expr, second->expr);
    }
    return same;
}

bool aggregates_match(struct binder *binder, const struct aggregate *a, const struct aggregate *b)
{
    return routines_match(a->routine, b->routine) && a->distinct == b->distinct &&
           all_match(binder, a->args, b->args, a->routine->arg_count) &&
           exprs_match(binder, a->filter, b->filter) && sort_keys_match(binder, &a->order, &b->order);
}

bool exprs_match(struct binder *binder, const struct expr *a, const struct expr *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (a->kind != b->kind || a->type != b->type || a->typmod != b->typmod || a->weight != b->weight ||
        a->collating.collation != b->collating.collation || a->arg_count != b->arg_count)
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
    case EXPR_GREATEST:
    case EXPR_LEAST:
        return a->ordering == b->ordering && all_match(binder, a->args, b->args, a->arg_count);
    case EXPR_CALL:
    case EXPR_CAST:
    case EXPR_DISTINCT:
    case EXPR_ANY:
    case EXPR_ALL:
        return routines_match(a->routine, b->routine) && all_match(binder, a->args, b->args, a->arg_count);
    default:
        return all_match(binder, a->args, b->args, a->arg_count);
    }
}
