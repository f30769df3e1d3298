#include "sql/bind/binder.h"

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

static int check_kind(struct binder *binder, const PgQuery__FuncCall *call, const struct routine *routine)
{
    const char *name = routine->name;
    if (routine->ordered_set && !call->agg_within_group)
        return bind_error(binder, call->location, "42809",
                          "WITHIN GROUP is required for ordered-set aggregate %s", name);
    if (routine->ordered_set && call->over)
        return bind_error(binder, call->location, "0A000",
                          "OVER is not supported for ordered-set aggregate %s", name);
    if (!routine->ordered_set && call->agg_within_group)
        return bind_error(binder, call->location, "42809",
                          "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name);
    if (routine->window && !call->over)
        return bind_error(binder, call->location, "42809", "window function %s requires an OVER clause",
                          name);
    if (!routine->scalar && !routine->generator)
        return 0;
    const char *misplaced = call->agg_star       ? "(*)"
                            : call->agg_distinct ? "DISTINCT"
                            : call->n_agg_order  ? "ORDER BY"
                            : call->agg_filter   ? "FILTER"
                            : call->over         ? "OVER"
                                                 : NULL;
    if (misplaced)
        return bind_error(binder, call->location, "42809",
                          "%s specified, but %s is not an aggregate function", misplaced, name);
    return 0;
}

struct expr *bind_call(struct binder *binder, const PgQuery__FuncCall *call)
{
    const char *name = syntax_builtin_name(call->funcname, call->n_funcname);
    if (!name)
        return bind_outside_call(binder, call);
    size_t uses_before = binder->select->outer_columns.count;
    struct list args = {0};
    if (bind_arguments(binder, call, name, &args) != 0 ||
        (call->agg_within_group && add_ordered_arguments(binder, call, name, &args) != 0))
        return NULL;
    struct expr *expr = call_by_name(binder, name, (struct expr **)args.items, args.count, call->location);
    if (!expr || check_kind(binder, call, expr->routine) != 0)
        return NULL;
    if (call->over)
        return bind_window_call(binder, call, expr);
    return expr->routine->aggregate || expr->routine->ordered_set
               ? bind_aggregate(binder, call, expr, uses_before)
               : expr;
}

struct expr *bind_function(struct binder *binder, const PgQuery__FuncCall *call)
{
    struct expr *expr = bind_call(binder, call);
    return expr && expr->kind == EXPR_CALL && expr->routine->generator ? add_generator(binder, expr) : expr;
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
