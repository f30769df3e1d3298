#include "sql/bind/binder.h"
#include "sql/functions/builtins.h"
#include "sql/functions/constructs.h"

struct parameter {
    const char *name, *default_text;
};

/* The built-in functions whose parameters have names. Most have none. */
static const struct {
    const char *function;
    struct parameter list[SIGNATURE_MAX_ARGS];
} named[] = {
    {"json_array_elements", {{"from_json"}}},
    {"json_array_elements_text", {{"from_json"}}},
    {"json_each", {{"from_json"}}},
    {"json_each_text", {{"from_json"}}},
    {"jsonb_array_elements", {{"from_json"}}},
    {"jsonb_array_elements_text", {{"from_json"}}},
    {"jsonb_each", {{"from_json"}}},
    {"jsonb_each_text", {{"from_json"}}},
    {"jsonb_insert", {{"jsonb_in"}, {"path"}, {"replacement"}, {"insert_after", "false"}}},
    {"jsonb_path_exists", {{"target"}, {"path"}, {"vars", "{}"}, {"silent", "false"}}},
    {"jsonb_path_match", {{"target"}, {"path"}, {"vars", "{}"}, {"silent", "false"}}},
    {"jsonb_path_query", {{"target"}, {"path"}, {"vars", "{}"}, {"silent", "false"}}},
    {"jsonb_path_query_array", {{"target"}, {"path"}, {"vars", "{}"}, {"silent", "false"}}},
    {"jsonb_path_query_first", {{"target"}, {"path"}, {"vars", "{}"}, {"silent", "false"}}},
    {"jsonb_set", {{"jsonb_in"}, {"path"}, {"replacement"}, {"create_if_missing", "true"}}},
    {"jsonb_set_lax",
     {{"jsonb_in"},
      {"path"},
      {"replacement"},
      {"create_if_missing", "true"},
      {"null_value_treatment", "use_json_null"}}},
    {"make_date", {{"year"}, {"month"}, {"day"}}},
    {"make_interval",
     {{"years", "0"},
      {"months", "0"},
      {"weeks", "0"},
      {"days", "0"},
      {"hours", "0"},
      {"mins", "0"},
      {"secs", "0"}}},
    {"make_time", {{"hour"}, {"min"}, {"sec"}}},
    {"make_timestamp", {{"year"}, {"month"}, {"mday"}, {"hour"}, {"min"}, {"sec"}}},
    {"make_timestamptz", {{"year"}, {"month"}, {"mday"}, {"hour"}, {"min"}, {"sec"}, {"timezone"}}},
    {"parse_ident", {{"str"}, {"strict", "true"}}},
};

static int no_such_function(struct binder *binder, const PgQuery__FuncCall *call, const char *name)
{
    return bind_error(binder, call->location, "42883",
                      "function %s with those named arguments does not exist", name);
}

/* Where the call's argument goes, or SIGNATURE_MAX_ARGS. */
static size_t place_of(const PgQuery__FuncCall *call, size_t arg, const struct parameter *parameters)
{
    for (size_t place = 0; place < SIGNATURE_MAX_ARGS && parameters[place].name; place++)
        if (NODE_IS(call->args[arg], NAMED_ARG_EXPR)
                ? strcmp(parameters[place].name, call->args[arg]->named_arg_expr->name) == 0
                : place == arg)
            return place;
    return SIGNATURE_MAX_ARGS;
}

static int bind_named(struct binder *binder, const PgQuery__FuncCall *call, const char *name,
                      const struct parameter *parameters, struct list *args)
{
    const PgQuery__Node *placed[SIGNATURE_MAX_ARGS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < call->n_args; i++) {
        size_t place = place_of(call, i, parameters);
        if (place < SIGNATURE_MAX_ARGS && placed[place] && NODE_IS(placed[place], NAMED_ARG_EXPR))
            return bind_error(binder, call->location, "42601", "argument name \"%s\" used more than once",
                              parameters[place].name);
        if (place == SIGNATURE_MAX_ARGS || placed[place])
            return no_such_function(binder, call, name);
        placed[place] = call->args[i];
        count = place < count ? count : place + 1;
    }
    for (size_t i = 0; i < count; i++) {
        const PgQuery__Node *node = placed[i];
        if (!node && !parameters[i].default_text)
            return no_such_function(binder, call, name);
        struct expr *arg =
            !node ? make_text_literal(binder, parameters[i].default_text)
                  : bind_expr(binder, NODE_IS(node, NAMED_ARG_EXPR) ? node->named_arg_expr->arg : node);
        if (bind_push(binder, args, arg) != 0)
            return -1;
    }
    return 0;
}

static int spread_last(struct binder *binder, const PgQuery__FuncCall *call, const char *name,
                       struct list *args)
{
    const struct expr *array = args->items[--args->count];
    struct overloads overloads = builtin_functions(name);
    bool is_variadic = false;
    for (size_t i = 0; i < overloads.count; i++)
        is_variadic =
            is_variadic || (overloads.list[i].variadic && overloads.list[i].arg_count == call->n_args);
    if (!is_variadic || array->kind != EXPR_CALL || array->routine->scalar != construct_array ||
        array->arg_count == 0 || array->args[0]->type->element)
        return bind_error(binder, call->location, "0A000",
                          "VARIADIC is supported only before ARRAY[...] with elements");
    for (size_t i = 0; i < array->arg_count; i++)
        if (bind_push(binder, args, array->args[i]) != 0)
            return -1;
    return 0;
}

int bind_arguments(struct binder *binder, const PgQuery__FuncCall *call, const char *name, struct list *args)
{
    bool has_names = false;
    for (size_t i = 0; i < call->n_args; i++) {
        if (has_names && !NODE_IS(call->args[i], NAMED_ARG_EXPR))
            return bind_error(binder, call->location, "42601",
                              "positional argument cannot follow named argument");
        has_names = NODE_IS(call->args[i], NAMED_ARG_EXPR);
    }
    for (size_t i = 0; has_names && i < COUNT_OF(named); i++)
        if (strcmp(named[i].function, name) == 0)
            return bind_named(binder, call, name, named[i].list, args);
    if (has_names)
        return bind_error(binder, call->location, "0A000", "named arguments of %s are not supported", name);
    for (size_t i = 0; i < call->n_args; i++)
        if (bind_push(binder, args, bind_expr(binder, call->args[i])) != 0)
            return -1;
    return call->func_variadic ? spread_last(binder, call, name, args) : 0;
}
