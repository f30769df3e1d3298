#include "sql/session/prepare_execute.h"

#include "sql/query_facts.h"
#include "sql/session/opening.h"
#include "sql/session/rows.h"
#include "sql/session/state.h"

static struct prepared *plan_query(struct session *session, const struct prepared *statement,
                                   struct arena *scratch, struct error *err)
{
    const PgQuery__PrepareStmt *syntax = statement->raw->stmt->prepare_stmt;
    const struct type **types = arena_array(scratch, syntax->n_argtypes, sizeof(const struct type *));
    if (syntax->n_argtypes > UINT16_MAX)
        error_describe(err, "54000", NULL, "a statement can have at most %d parameters", UINT16_MAX);
    else if (!types)
        (void)error_no_memory(err);
    if (syntax->n_argtypes > UINT16_MAX || !types)
        return NULL;
    xact_pin(session);
    for (size_t i = 0; i < syntax->n_argtypes; i++) {
        int32_t ignored;
        if (parse_type_name(syntax->argtypes[i]->type_name, snapshot_catalog(session->context.snapshot),
                            &session->environment, &types[i], &ignored, err) != 0)
            return NULL;
    }
    struct query_source source = {statement->text, types, syntax->n_argtypes, .allow_params = true};
    PgQuery__RawStmt query = opening_query_after(statement->text, statement->raw, "as", syntax->query);
    return prepared_of_query(session, &source, &query, err);
}

int prepare_run(struct session *session, const struct prepared *statement, struct error *err)
{
    struct arena scratch = {0};
    struct prepared *planned = plan_query(session, statement, &scratch, err);
    arena_free(&scratch);
    xact_relax(session);
    if (planned && prepared_add(session, statement->raw->stmt->prepare_stmt->name, planned, err) == 0)
        return 0;
    prepared_release(session, planned);
    return -1;
}

static int evaluate(struct portal *portal, struct query *arguments, struct error *err)
{
    if (query_check_grants(&portal->session->context, arguments, err) != 0)
        return -1;
    struct run_limits limits = rows_limits(portal->session);
    struct run *run = run_start(&portal->session->context, arguments, NULL, &limits, err);
    const struct value *row;
    int status = run && run_next(run, &row, err) == RUN_ROW
                     ? portal_copy_params(portal, row, query_shape(arguments)->column_count, err)
                     : -1;
    run_end(run);
    return status;
}

int execute_begin(struct portal *portal, struct error *err)
{
    struct session *session = portal->session;
    const struct prepared *statement = portal->statement;
    const PgQuery__ExecuteStmt *syntax = statement->raw->stmt->execute_stmt;
    if (!portal->source)
        return prepared_find(session, syntax->name, err)
                   ? error_set(err, "0A000", NULL, "EXECUTE is supported only for a prepared query")
                   : -1;
    const struct query_shape *shape = portal->description.shape;
    if (shape->param_count == 0) /* PostgreSQL then ignores any arguments. */
        return 0;
    if (syntax->n_params != shape->param_count)
        return error_set(err, "42601", NULL, "wrong number of parameters for prepared statement \"%s\"",
                         syntax->name);
    xact_pin(session);
    struct query_source source = {statement->text, shape->param_types, shape->param_count};
    struct query *arguments = query_prepare(&session->context, &source, statement->raw, err);
    int status = arguments ? evaluate(portal, arguments, err) : -1;
    query_free(arguments);
    return status;
}
