#include "sql/bind/binder.h"

/* A cast or CASE lends its name only if nothing inside has a better one. */
struct guess {
    const char *name;
    bool firm;
};

static const char *value_function_name(PgQuery__SQLValueFunctionOp op)
{
    switch (op) {
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_DATE:
        return "current_date";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIME:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIME_N:
        return "current_time";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP_N:
        return "current_timestamp";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME_N:
        return "localtime";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP_N:
        return "localtimestamp";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_ROLE:
        return "current_role";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_USER:
        return "current_user";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_USER:
        return "user";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_SESSION_USER:
        return "session_user";
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_CATALOG:
        return "current_catalog";
    default:
        return "current_schema";
    }
}

/* Of the first column of the subquery that starts at that place in the text, or NULL. */
static const char *subquery_name(const struct expr *expr, int location)
{
    if (expr->kind == EXPR_SUBQUERY && expr->location == location)
        return ((const struct target *)expr->subquery->select->targets.items[0])->name;
    const char *name = NULL;
    for (size_t i = 0; i < expr->arg_count && !name; i++)
        name = subquery_name(expr->args[i], location);
    return name;
}

/* The last of the names among fields, stars and subscripts, or NULL. */
static const char *last_name(PgQuery__Node *const *parts, size_t count)
{
    while (count > 0 && !NODE_IS(parts[count - 1], STRING))
        count--;
    return count ? syntax_string(parts[count - 1]) : NULL;
}

static struct guess firm(const char *name)
{
    return (struct guess){name ? name : "?column?", name};
}

static struct guess guess_name(const PgQuery__Node *node, const struct expr *whole)
{
    struct guess none = {"?column?", false}, inner;
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        return firm(last_name(node->column_ref->fields, node->column_ref->n_fields));
    case PG_QUERY__NODE__NODE_A_INDIRECTION:
        inner = firm(last_name(node->a_indirection->indirection, node->a_indirection->n_indirection));
        return inner.firm ? inner : guess_name(node->a_indirection->arg, whole);
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
        return guess_name(node->collate_clause->arg, whole);
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
        return firm("array");
    case PG_QUERY__NODE__NODE_ROW_EXPR:
        return firm("row");
    case PG_QUERY__NODE__NODE_GROUPING_FUNC:
        return firm("grouping");
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return firm(syntax_string(node->func_call->funcname[node->func_call->n_funcname - 1]));
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
        return firm(value_function_name(node->sqlvalue_function->op));
    case PG_QUERY__NODE__NODE_A_EXPR:
        return node->a_expr->kind == PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF ? firm("nullif") : none;
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
        return firm("coalesce");
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR:
        return firm(node->min_max_expr->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least");
    case PG_QUERY__NODE__NODE_SUB_LINK:
        if (node->sub_link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK)
            return firm(subquery_name(whole, node->sub_link->location));
        if (node->sub_link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__ARRAY_SUBLINK)
            return firm("array");
        return node->sub_link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK ? firm("exists")
                                                                                        : none;
    case PG_QUERY__NODE__NODE_TYPE_CAST: {
        const PgQuery__TypeName *type = node->type_cast->type_name;
        inner = guess_name(node->type_cast->arg, whole);
        return inner.firm ? inner : (struct guess){syntax_string(type->names[type->n_names - 1]), false};
    }
    case PG_QUERY__NODE__NODE_CASE_EXPR:
        inner = node->case_expr->defresult ? guess_name(node->case_expr->defresult, whole) : none;
        return inner.firm ? inner : (struct guess){"case", false};
    default:
        return none;
    }
}

const char *default_column_name(const PgQuery__Node *node, const struct expr *bound)
{
    return guess_name(node, bound).name;
}
