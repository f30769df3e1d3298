#include "sql/plan/match.h"

static bool all_match(struct fingerprint *fingerprint, struct expr *const *a, struct expr *const *b,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!exprs_match(fingerprint, a[i], b[i]))
            return false;
    return true;
}

static bool literals_match(struct fingerprint *fingerprint, const struct literal *a, const struct literal *b)
{
    bool same = a->type == b->type && a->typmod == b->typmod && strcmp(a->text, b->text) == 0;
    if ((same || a->is_of_index || b->is_of_index) && a->token != b->token) {
        fingerprint_pin(fingerprint, a->token);
        fingerprint_pin(fingerprint, b->token);
    }
    return same;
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

bool sort_keys_match(struct fingerprint *fingerprint, const struct list *a, const struct list *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        const struct sort_key *first = a->items[i], *second = b->items[i];
        same = first->order.descending == second->order.descending &&
               first->order.nulls_first == second->order.nulls_first &&
               exprs_match(fingerprint, first->expr, second->expr);
    }
    return same;
}

bool aggregates_match(struct fingerprint *fingerprint, const struct aggregate *a, const struct aggregate *b)
{
    return routines_match(a->routine, b->routine) && a->distinct == b->distinct &&
           all_match(fingerprint, a->args, b->args, a->routine->arg_count) &&
           exprs_match(fingerprint, a->filter, b->filter) &&
           sort_keys_match(fingerprint, &a->order, &b->order);
}

bool exprs_match(struct fingerprint *fingerprint, const struct expr *a, const struct expr *b)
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
        return literals_match(fingerprint, a->literal, b->literal);
    case EXPR_PARAM:
        return a->param == b->param;
    case EXPR_COLUMN:
        return a->column.slot == b->column.slot;
    case EXPR_AGGREGATE:
        return a->aggregate == b->aggregate || aggregates_match(fingerprint, a->aggregate, b->aggregate);
    case EXPR_SUBQUERY:
        return a->subquery == b->subquery;
    case EXPR_GREATEST:
    case EXPR_LEAST:
        return a->ordering == b->ordering && all_match(fingerprint, a->args, b->args, a->arg_count);
    case EXPR_CALL:
    case EXPR_CAST:
    case EXPR_DISTINCT:
    case EXPR_ANY:
    case EXPR_ALL:
        return routines_match(a->routine, b->routine) &&
               all_match(fingerprint, a->args, b->args, a->arg_count);
    default:
        return all_match(fingerprint, a->args, b->args, a->arg_count);
    }
}
