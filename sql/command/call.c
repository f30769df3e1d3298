#include "sql/command/call.h"

#include "sql/command/log_writer.h"
#include "sql/command/names.h"
#include "sql/parse/syntax.h"

/* The argument is read as PostgreSQL reads a regclass: by the rules for a name in a statement. */
static const struct table *find_named_table(struct command *command, const PgQuery__Node *argument)
{
    if (!NODE_IS(argument, A_CONST) || argument->a_const->val_case != PG_QUERY__A__CONST__VAL_SVAL) {
        command_refuse(command, -1, "an argument other than a table's name in quotes");
        return NULL;
    }
    const char *name = argument->a_const->sval->sval;
    struct buffer text = {0};
    buffer_printf(&text, "LOCK TABLE %s", name);
    const PgQuery__ParseResult *tree = parse_sql(buffer_slice(&text), &command->arena, command->err);
    buffer_free(&text);
    if (!tree || tree->n_stmts != 1 || tree->stmts[0]->stmt->lock_stmt->n_relations != 1) {
        error_describe(command->err, "42602", NULL, "invalid table name \"%s\"", name);
        return NULL;
    }
    const struct table *table =
        names_find_table(command, tree->stmts[0]->stmt->lock_stmt->relations[0]->range_var);
    if (!table)
        command_blame(command, argument->a_const->location);
    return table;
}

int command_call(const struct command_context *context, const PgQuery__CallStmt *statement, struct error *err)
{
    const PgQuery__FuncCall *call = statement->funccall;
    const char *name = syntax_string(call->funcname[call->n_funcname - 1]);
    bool skips = strcmp(name, "skip_event") == 0;
    if (call->n_funcname != 2 || strcmp(syntax_string(call->funcname[0]), "ectype") != 0 ||
        !(skips || strcmp(name, "resume") == 0) || call->n_args > 1)
        return error_set(err, "42883",
                         "There are ectype.resume and ectype.skip_event, of one table's name or of none.",
                         "procedure %s does not exist with these arguments", name);

    uint32_t table_id = 0;
    if (call->n_args == 1) {
        struct command command = {snapshot_catalog(context->snapshot), context->environment, .err = err};
        const struct table *table = find_named_table(&command, call->args[0]);
        arena_free(&command.arena);
        if (!table)
            return -1;
        table_id = table->id;
    }
    return context->log->resume(context->log->self, table_id, skips, err);
}
