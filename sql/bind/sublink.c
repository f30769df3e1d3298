#include "sql/bind/binder.h"

static struct expr **result_columns(struct binder *binder, struct select *select)
{
    struct expr **columns = bind_alloc(binder, select->visible_count, sizeof(struct expr *));
    for (size_t i = 0; columns && i < select->visible_count; i++) {
        const struct target *target = select->targets.items[i];
        columns[i] =
            make_column(binder, select->result, i, target->name, target->expr->type, target->expr->typmod);
        if (!columns[i])
            return NULL;
        select->result->used[i] = true;
    }
    return columns;
}

/* The condition of `left op ANY (...)` on one row of the subquery. */
static struct expr *bind_row_test(struct binder *binder, const PgQuery__SubLink *sublink,
                                  struct select *select)
{
    const char *name =
        sublink->n_oper_name == 0
            ? "="
            : bind_operator_name(binder, sublink->oper_name, sublink->n_oper_name, sublink->location);
    size_t count;
    struct expr **left = name ? bind_fields(binder, sublink->testexpr, &count) : NULL;
    struct expr **right = left ? result_columns(binder, select) : NULL;
    if (!right)
        return NULL;
    if (count != select->visible_count)
        return bind_fail(binder, sublink->location, "42601", "subquery has too %s columns",
                         count < select->visible_count ? "many" : "few");
    struct expr *test = compare_rows(binder, name, left, right, count, sublink->location);
    if (test && (test->traits & HAS_VOLATILE_CALL))
        return bind_fail(binder, sublink->location, "0A000",
                         "comparing a volatile function with a subquery's rows is not supported");
    return test;
}

static struct expr *bind_scalar_result(struct binder *binder, const PgQuery__SubLink *sublink,
                                       struct select *select)
{
    if (select->visible_count != 1)
        return bind_fail(binder, sublink->location, "42601", "subquery must return only one column");
    struct expr **columns = result_columns(binder, select);
    return columns ? columns[0] : NULL;
}

struct expr *bind_sublink(struct binder *binder, const PgQuery__SubLink *sublink)
{
    struct subquery *subquery = bind_alloc(binder, 1, sizeof *subquery);
    struct expr *expr = make_expr(binder, EXPR_SUBQUERY, &type_bool, sublink->location, NULL, 0);
    if (!subquery || !expr ||
        !(subquery->select = bind_select(binder, sublink->subselect->select_stmt, binder->scope, false)))
        return NULL;

    switch (sublink->sub_link_type) {
    case PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK:
        subquery->kind = SUBQUERY_EXISTS;
        break;
    case PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK:
        subquery->kind = SUBQUERY_SCALAR;
        if (!(subquery->test = bind_scalar_result(binder, sublink, subquery->select)))
            return NULL;
        expr->type = subquery->test->type;
        expr->typmod = subquery->test->typmod;
        break;
    case PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK:
    case PG_QUERY__SUB_LINK_TYPE__ALL_SUBLINK:
        subquery->kind =
            sublink->sub_link_type == PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK ? SUBQUERY_ANY : SUBQUERY_ALL;
        if (!(subquery->test = bind_row_test(binder, sublink, subquery->select)))
            return NULL;
        expr->traits = subquery->test->traits;
        expr->weight += subquery->test->weight;
        break;
    default:
        return bind_fail(binder, sublink->location, "0A000", "arrays are not supported");
    }
    expr->subquery = subquery;
    expr->traits |= HAS_ROW_INPUT | HAS_SUBQUERY | (subquery->select->is_volatile ? HAS_VOLATILE_CALL : 0);
    return expr;
}
