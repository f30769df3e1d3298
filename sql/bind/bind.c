#include "sql/bind/binder.h"

#include <strings.h>

static const char *option_text(const PgQuery__DefElem *option)
{
    if (!option->arg)
        return "on";
    if (NODE_IS(option->arg, INTEGER))
        return option->arg->integer->ival ? "on" : "off";
    return syntax_string(option->arg);
}

/* Nodes are not timed one by one, and the other options have nothing to add. */
static int read_explain_option(struct binder *binder, const PgQuery__DefElem *option,
                               struct query_shape *shape)
{
    static const char *const switches[] = {"analyze", "verbose", "costs",  "settings",
                                           "buffers", "wal",     "timing", "summary"};
    const char *name = option->defname, *value = option_text(option);
    if (strcmp(name, "format") == 0)
        return strcmp(value, "text") == 0 ? 0
                                          : bind_error(binder, option->location, "0A000",
                                                       "EXPLAIN format \"%s\" is not supported", value);
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (strcmp(name, switches[i]) != 0)
            continue;
        bool is_on = strcasecmp(value, "on") == 0 || strcasecmp(value, "true") == 0;
        if (!is_on && strcasecmp(value, "off") != 0 && strcasecmp(value, "false") != 0)
            return bind_error(binder, -1, "42601", "%s requires a Boolean value", name);
        shape->analyzes = strcmp(name, "analyze") == 0 ? is_on : shape->analyzes;
        shape->shows_costs = strcmp(name, "costs") == 0 ? is_on : shape->shows_costs;
        return 0;
    }
    return bind_error(binder, option->location, "42601", "unrecognized EXPLAIN option \"%s\"", name);
}

static const PgQuery__Node *explained_query(struct binder *binder, const PgQuery__ExplainStmt *explain,
                                            struct query_shape *shape)
{
    shape->shows_costs = true;
    for (size_t i = 0; i < explain->n_options; i++)
        if (read_explain_option(binder, explain->options[i]->def_elem, shape) != 0)
            return NULL;
    if (!NODE_IS(explain->query, SELECT_STMT))
        return bind_fail(binder, -1, "0A000", "EXPLAIN is supported only for queries");
    return explain->query;
}

static int check_params(struct binder *binder)
{
    for (size_t i = 0; i < binder->param_uses.count; i++) {
        const struct expr *use = binder->param_uses.items[i];
        if (use->type != binder->param_types.items[use->param])
            return bind_error(binder, use->location, "42P08",
                              "could not determine data type of parameter $%zu", use->param + 1);
    }
    for (size_t i = 0; i < binder->param_types.count; i++)
        if (binder->param_types.items[i] == &type_unknown)
            return bind_error(binder, -1, "42P18", "could not determine data type of parameter $%zu", i + 1);
    return 0;
}

static int describe_result(struct binder *binder, const struct select *select, struct query_shape *shape)
{
    static const struct result_column plan_column = {"QUERY PLAN", &type_text, NO_TYPMOD, 0, 0};
    struct result_column *columns = bind_alloc(binder, select->visible_count, sizeof *columns);
    if (!columns)
        return -1;
    for (size_t i = 0; i < select->visible_count; i++) {
        const struct target *target = select->targets.items[i];
        /* The shape outlives the catalog, which a plain column's name belongs to. */
        const char *name = bind_copy_string(binder, target->name);
        if (!name)
            return -1;
        columns[i] = (struct result_column){name, target->expr->type, target->expr->typmod, target->table_id,
                                            target->column_number};
        select->result->used[i] = true;
    }
    shape->columns = shape->explain ? &plan_column : columns;
    shape->column_count = shape->explain ? 1 : select->visible_count;
    shape->param_types = (const struct type *const *)binder->param_types.items;
    shape->param_count = binder->param_types.count;
    shape->reads_tables = binder->plan->tables.count > 0 && (!shape->explain || shape->analyzes);
    shape->named = binder->named;
    return 0;
}

int bind_statement(const struct bind_input *input, const PgQuery__Node *statement, struct arena *arena,
                   struct plan *plan, struct query_shape *shape, struct error *err)
{
    struct binder binder = {.input = input,
                            .arena = arena,
                            .err = err,
                            .plan = plan,
                            .fingerprint = input->fingerprint,
                            .default_collation = input->environment->node->collation};
    for (size_t i = 0; i < input->source->param_count; i++)
        if (bind_push(&binder, &binder.param_types, (void *)input->source->param_types[i]) != 0)
            return -1;
    shape->explain = NODE_IS(statement, EXPLAIN_STMT);
    if (shape->explain && !(statement = explained_query(&binder, statement->explain_stmt, shape)))
        return -1;
    plan->select = NODE_IS(statement, EXECUTE_STMT)
                       ? bind_execute_arguments(&binder, statement->execute_stmt)
                       : bind_select(&binder, statement->select_stmt, NULL, false);
    if (!plan->select || check_params(&binder) != 0)
        return error_is(err, "53200") ? plan_too_large(err) : -1;
    return describe_result(&binder, plan->select, shape);
}
