#include "sql/bind/binder.h"
#include "types/system.h"

static struct expr **result_columns(struct binder *binder, struct select *select)
{
    struct expr **columns = bind_alloc(binder, select->visible_count, sizeof(struct expr *));
    for (size_t i = 0; columns && i < select->visible_count; i++) {
        const struct target *target = select->targets.items[i];
        columns[i] = make_column_like(binder, select->result, i, target->name, target->expr);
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

/* A subquery of that kind, which has no `test` yet. */
static struct expr *make_subquery(struct binder *binder, const PgQuery__SubLink *sublink,
                                  enum subquery_kind kind)
{
    if (binder->indexed_table)
        return bind_fail(binder, sublink->location, "0A000", "cannot use subquery in %s", binder->clause);
    struct subquery *subquery = bind_alloc(binder, 1, sizeof *subquery);
    struct expr *expr = make_expr(binder, EXPR_SUBQUERY, &type_bool, sublink->location, NULL, 0);
    struct select *select =
        subquery && expr ? bind_select(binder, sublink->subselect->select_stmt, binder->scope, false) : NULL;
    if (!select)
        return NULL;
    *subquery = (struct subquery){kind, select};
    expr->subquery = subquery;
    expr->traits = HAS_ROW_INPUT | HAS_SUBQUERY | (select->is_volatile ? HAS_VOLATILE_CALL : 0);
    for (size_t i = 0; i < select->outer_columns.count; i++) {
        const struct range *range = ((const struct expr *)select->outer_columns.items[i])->column.range;
        if (range->after_grouping && range->owner == binder->select)
            expr->traits |= HAS_AGGREGATE;
    }
    return expr;
}

static struct expr *give_value(struct expr *expr, struct expr *value)
{
    if (!value)
        return NULL;
    expr->subquery->test = value;
    expr->type = value->type;
    expr->typmod = value->typmod;
    expr->fields = value->fields;
    expr->collating = value->collating;
    return expr;
}

struct expr *bind_row_subquery(struct binder *binder, const PgQuery__SubLink *sublink)
{
    struct expr *expr = make_subquery(binder, sublink, SUBQUERY_SCALAR);
    struct expr **columns = expr ? result_columns(binder, expr->subquery->select) : NULL;
    struct list fields = {0};
    for (size_t i = 0; columns && i < expr->subquery->select->visible_count; i++)
        if (bind_push(binder, &fields, make_target(binder, columns[i], "")) != 0)
            return NULL;
    return columns ? give_value(expr, make_record(binder, &fields, -1)) : NULL;
}

struct expr *bind_sublink(struct binder *binder, const PgQuery__SubLink *sublink)
{
    static const enum subquery_kind kinds[] = {
        [PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK] = SUBQUERY_EXISTS,
        [PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK] = SUBQUERY_SCALAR,
        [PG_QUERY__SUB_LINK_TYPE__ARRAY_SUBLINK] = SUBQUERY_ARRAY,
        [PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK] = SUBQUERY_ANY,
        [PG_QUERY__SUB_LINK_TYPE__ALL_SUBLINK] = SUBQUERY_ALL,
    };
    enum subquery_kind kind = kinds[sublink->sub_link_type];
    struct expr *expr = make_subquery(binder, sublink, kind);
    if (!expr || kind == SUBQUERY_EXISTS)
        return expr;
    struct subquery *subquery = expr->subquery;
    if (kind == SUBQUERY_ANY || kind == SUBQUERY_ALL) {
        if (!(subquery->test = bind_row_test(binder, sublink, subquery->select)))
            return NULL;
        expr->traits |= subquery->test->traits;
        expr->weight += subquery->test->weight;
        return expr;
    }
    if (!give_value(expr, bind_scalar_result(binder, sublink, subquery->select)))
        return NULL;
    if (kind == SUBQUERY_ARRAY && type_is_vector(expr->type))
        return bind_fail(binder, expr->location, "0A000", "arrays of vectors are not supported");
    if (kind == SUBQUERY_ARRAY && !expr->type->element)
        expr->type = bind_array_type(binder, expr->type, sublink->location);
    return expr->type ? expr : NULL;
}
