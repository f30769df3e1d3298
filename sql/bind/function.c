#include "sql/bind/binder.h"

static const char *const IN_AGGREGATE = "the arguments of an aggregate";

struct column_census {
    const struct select *select;
    bool local, outer;
};

static int count_column(const struct expr *column, void *context)
{
    struct column_census *census = context;
    *(column->column.range->owner == census->select ? &census->local : &census->outer) = true;
    return 0;
}

/* One that reads only an outer query's columns belongs to that query. */
static bool belongs_to_outer_query(struct binder *binder, const struct aggregate *aggregate)
{
    struct column_census census = {.select = binder->select};
    for (size_t i = 0; i < aggregate->routine->arg_count; i++)
        expr_visit_columns(aggregate->args[i], count_column, &census);
    for (size_t i = 0; i < aggregate->order.count; i++)
        expr_visit_columns(((struct sort_key *)aggregate->order.items[i])->expr, count_column, &census);
    if (aggregate->filter)
        expr_visit_columns(aggregate->filter, count_column, &census);
    return census.outer && !census.local;
}

static int bind_aggregate_order(struct binder *binder, const PgQuery__FuncCall *call,
                                struct aggregate *aggregate)
{
    for (size_t i = 0; i < call->n_agg_order; i++) {
        const PgQuery__SortBy *syntax = call->agg_order[i]->sort_by;
        struct sort_key *key = bind_alloc(binder, 1, sizeof *key);
        if (!key ||
            !(key->expr =
                  coerce_unknown_to_text(binder, bind_in_clause(binder, syntax->node, IN_AGGREGATE))) ||
            check_comparable(binder, key->expr, true) != 0 ||
            bind_sort_order(binder, syntax, &key->order) != 0)
            return -1;
        bool is_argument = !call->agg_distinct;
        for (size_t arg = 0; arg < call->n_args && !is_argument; arg++)
            is_argument = exprs_match(binder, key->expr, aggregate->args[arg]) ||
                          (aggregate->args[arg]->kind == EXPR_CAST &&
                           exprs_match(binder, key->expr, aggregate->args[arg]->args[0]));
        if (!is_argument)
            return bind_error(
                binder, key->expr->location, "42P10",
                "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list");
        if (bind_push(binder, &aggregate->order, key) != 0)
            return -1;
    }
    return 0;
}

/* The aggregate of the current query that is the same as `expr`'s, which joins them if there is none. */
static struct expr *register_aggregate(struct binder *binder, struct expr *expr)
{
    struct list *known = &binder->select->aggregates;
    for (size_t i = 0; i < known->count; i++) {
        struct expr other = *expr;
        other.aggregate = known->items[i];
        if (!(expr->traits & HAS_VOLATILE_CALL) && exprs_match(binder, expr, &other)) {
            expr->aggregate = other.aggregate;
            return expr;
        }
    }
    expr->aggregate->slot = binder->plan->slot_count++;
    return bind_push(binder, known, expr->aggregate) == 0 ? expr : NULL;
}

static struct expr *bind_aggregate(struct binder *binder, const PgQuery__FuncCall *call, struct expr *as_call)
{
    const struct routine *routine = as_call->routine;
    if (call->n_args == 0 && !call->agg_star)
        return bind_fail(binder, call->location, "42809",
                         "%s(*) must be used to call a parameterless aggregate function", routine->name);
    if (as_call->traits & HAS_AGGREGATE)
        return bind_fail(binder, call->location, "42803", "aggregate function calls cannot be nested");
    struct aggregate *aggregate = bind_alloc(binder, 1, sizeof *aggregate);
    struct expr *expr = make_expr(binder, EXPR_AGGREGATE, routine->result_type, call->location, NULL, 0);
    if (!aggregate || !expr)
        return NULL;
    *aggregate =
        (struct aggregate){.routine = routine, .args = as_call->args, .distinct = call->agg_distinct};
    if (call->agg_filter &&
        !(aggregate->filter = coerce_argument(binder, bind_in_clause(binder, call->agg_filter, "FILTER"),
                                              &type_bool, "FILTER")))
        return NULL;
    if (bind_aggregate_order(binder, call, aggregate) != 0)
        return NULL;
    for (size_t i = 0; aggregate->distinct && i < routine->arg_count; i++)
        if (check_comparable(binder, aggregate->args[i], false) != 0)
            return NULL;
    if (belongs_to_outer_query(binder, aggregate))
        return bind_fail(binder, call->location, "0A000",
                         "aggregates of an outer query's columns are not supported");
    if (binder->clause)
        return bind_fail(binder, call->location, "42803", "aggregate functions are not allowed in %s",
                         binder->clause);
    expr->aggregate = aggregate;
    expr->traits = HAS_ROW_INPUT | HAS_AGGREGATE | (as_call->traits & HAS_VOLATILE_CALL);
    return register_aggregate(binder, expr);
}

static struct expr *call_by_name(struct binder *binder, const char *name, struct expr **args, size_t count,
                                 int location)
{
    if (count > ROUTINE_MAX_ARGS)
        return bind_fail(binder, location, "54023", "cannot pass more than %d arguments to a function",
                         ROUTINE_MAX_ARGS);
    /* PostgreSQL takes date('...') for a cast, but looks for a function if the argument is a parameter. */
    if (count == 1 && args[0]->kind == EXPR_PARAM && args[0]->type == &type_unknown && type_by_name(name))
        return bind_fail(binder, location, "0A000", "%s() of a parameter without a type is not supported",
                         name);
    const struct type **types = bind_alloc(binder, count, sizeof(const struct type *));
    if (!types)
        return NULL;
    for (size_t i = 0; i < count; i++)
        types[i] = args[i]->type;
    return make_call(binder, resolve_function(name, types, count, binder->arena, binder->err), args,
                     location);
}

struct expr *bind_function(struct binder *binder, const PgQuery__FuncCall *call)
{
    const char *name = syntax_builtin_name(call->funcname, call->n_funcname);
    if (!name)
        return bind_fail(binder, call->location, "0A000", "functions outside pg_catalog are not supported");
    const char *missing = call->over               ? "window functions"
                          : call->agg_within_group ? "aggregates WITHIN GROUP"
                          : call->func_variadic    ? "VARIADIC arguments"
                                                   : NULL;
    if (missing)
        return bind_fail(binder, call->location, "0A000", "%s are not supported", missing);

    struct expr **args = bind_exprs(binder, call->args, call->n_args);
    struct expr *expr = args ? call_by_name(binder, name, args, call->n_args, call->location) : NULL;
    if (!expr)
        return NULL;
    if (!expr->routine->aggregate && !expr->routine->scalar)
        return bind_fail(binder, call->location, "0A000", "function %s is not supported", name);
    if (expr->routine->aggregate)
        return bind_aggregate(binder, call, expr);
    const char *misplaced = call->agg_star       ? "(*)"
                            : call->agg_distinct ? "DISTINCT"
                            : call->n_agg_order  ? "ORDER BY"
                            : call->agg_filter   ? "FILTER"
                                                 : NULL;
    if (misplaced)
        return bind_fail(binder, call->location, "42809", "%s specified, but %s is not an aggregate function",
                         misplaced, name);
    return expr;
}

struct expr *bind_value_function(struct binder *binder, const PgQuery__SQLValueFunction *function)
{
    static const struct {
        const char *name;
        const struct type *type;
    } equivalents[] = {
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_DATE] = {"now", &type_date},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP] = {"now", &type_timestamptz},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP_N] = {"now", &type_timestamptz},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP] = {"now", &type_timestamp},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP_N] = {"now", &type_timestamp},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIME] = {"now", &type_timetz},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIME_N] = {"now", &type_timetz},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME] = {"now", &type_time},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME_N] = {"now", &type_time},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_ROLE] = {"current_user", &type_name},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_USER] = {"current_user", &type_name},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_USER] = {"current_user", &type_name},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_SESSION_USER] = {"session_user", &type_name},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_CATALOG] = {"current_database", &type_name},
        [PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_SCHEMA] = {"current_schema", &type_name},
    };
    const struct type *type = equivalents[function->op].type;
    int32_t typmod = NO_TYPMOD;
    if (function->typmod >= 0 && type_make_typmod(type, &function->typmod, 1, &typmod, binder->err) != 0)
        return bind_locate(binder, function->location);
    struct expr *call = call_by_name(binder, equivalents[function->op].name, NULL, 0, function->location);
    return coerce_typmod(binder, coerce(binder, call, type, CAST_EXPLICIT), typmod);
}
