#include "sql/session/copy_to.h"

#include "sql/command/copy_out.h"
#include "sql/session/opening.h"
#include "sql/session/state.h"

static struct prepared *plan_table(struct session *session, struct command *command,
                                   const PgQuery__RangeVar *table)
{
    struct query_source source = {.text = copy_out_table_query(command, table)};
    const PgQuery__ParseResult *tree =
        source.text.data ? parse_sql(source.text, &command->arena, command->err) : NULL;
    struct prepared *planned =
        tree ? prepared_of_query(session, &source, tree->stmts[0], command->err) : NULL;
    command->err->position = 0; /* It would be in a text that the client has not seen. */
    return planned;
}

static int plan_copy(struct portal *portal, struct command *command)
{
    const struct prepared *statement = portal->statement;
    const PgQuery__CopyStmt *syntax = statement->raw->stmt->copy_stmt;
    if (syntax->filename[0] || syntax->is_program)
        return error_set(command->err, "0A000", "Use COPY TO STDOUT, or psql's \\copy.",
                         "COPY to a file or a program on the server is not supported");
    if (syntax->relation) {
        portal->source = plan_table(portal->session, command, syntax->relation);
    } else {
        PgQuery__RawStmt query = opening_query_in_brackets(statement->text, statement->raw, syntax->query);
        portal->source = prepared_of_query(portal->session, &(struct query_source){.text = statement->text},
                                           &query, command->err);
    }
    if (!portal->source)
        return -1;
    portal->description.shape = query_shape(portal->source->query);
    portal->description.copy = copy_out_plan(command, syntax, portal->description.shape);
    return portal->description.copy ? 0 : -1;
}

int copy_to_begin(struct portal *portal, struct error *err)
{
    struct session *session = portal->session;
    xact_pin(session);
    struct command command = {.catalog = snapshot_catalog(session->context.snapshot),
                              .environment = &session->environment,
                              .arena = portal->arena,
                              .err = err};
    int status = plan_copy(portal, &command);
    portal->arena = command.arena;
    return status;
}
