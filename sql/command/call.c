#include "sql/command/call.h"

#include "sql/command/log_writer.h"
#include "sql/command/names.h"
#include "sql/parse/syntax.h"

static bool is_string(const PgQuery__Node *argument)
{
    return NODE_IS(argument, A_CONST) && argument->a_const->val_case == PG_QUERY__A__CONST__VAL_SVAL;
}

/* The argument is read as PostgreSQL reads a regclass: by the rules for a name in a statement. */
static const struct table *find_named_table(struct command *command, const PgQuery__Node *argument)
{
    if (!is_string(argument)) {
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

/* ectype.replica(step, schema, name, staged name, seed, mode), all in quotes. */
static int call_replica(const struct command_context *context, const PgQuery__FuncCall *call,
                        struct error *notice, struct error *err)
{
    static const char *const steps[] = {"check", "stage", "install"};
    const char *texts[6];
    size_t count = 0, step = 0;
    for (; call->n_args == COUNT_OF(texts) && count < call->n_args && is_string(call->args[count]); count++)
        texts[count] = call->args[count]->a_const->sval->sval;
    while (count == COUNT_OF(texts) && step < COUNT_OF(steps) && strcmp(texts[0], steps[step]) != 0)
        step++;
    if (count < COUNT_OF(texts) || step == COUNT_OF(steps))
        return error_set(err, "42883", "It is for `ectype replicate`.",
                         "procedure replica does not exist with these arguments");
    if (names_is_system_schema(texts[1]))
        return error_set(err, "42501", NULL, "schema \"%s\" is reserved", texts[1]);
    struct replica_step wanted = {step,     texts[1], texts[2],
                                  texts[3], texts[4], strcmp(texts[5], "FULL_OVERWRITE") == 0};
    return context->log->replicate(context->log->self, snapshot_catalog(context->snapshot), &wanted, notice,
                                   err);
}

int command_call(const struct command_context *context, const PgQuery__CallStmt *statement,
                 struct error *notice, struct error *err)
{
    const PgQuery__FuncCall *call = statement->funccall;
    const char *name = syntax_string(call->funcname[call->n_funcname - 1]);
    bool skips = strcmp(name, "skip_event") == 0;
    bool is_ours = call->n_funcname == 2 && strcmp(syntax_string(call->funcname[0]), "ectype") == 0;
    if (is_ours && strcmp(name, "replica") == 0)
        return call_replica(context, call, notice, err);
    if (!is_ours || !(skips || strcmp(name, "resume") == 0) || call->n_args > 1)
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
