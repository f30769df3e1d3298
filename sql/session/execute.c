/* Executing a portal.
 *
 * A query first runs on its connection's loop with a budget, which most short ones never reach. One that does
 * starts again from nothing on a query thread, on the same snapshot. That is only possible while the caller
 * can take its rows back, so a run whose rows have begun to leave loses its budget and never sees the loop
 * again. */
#include "sql/parse/syntax.h"
#include "sql/session/state.h"

#include "base/clock.h"
#include "sql/command/call.h"
#include "sql/session/opening.h"
#include "sql/session/set.h"
#include "sql/session/utility.h"

enum { LOOP_BUDGET_STEPS = 4000 };

int portal_begin(struct portal *portal, uint64_t max_rows, struct error *err)
{
    struct session *session = portal->session;
    if (portal->statement->kind == PREPARED_EMPTY)
        return 0;
    if (prepared_check_allowed(session, portal->statement, err) != 0)
        return -1;
    if (portal->phase == PHASE_FAILED ||
        (portal->phase == PHASE_FINISHED && !portal->description.returns_rows))
        return error_set(err, "55000", NULL, "portal \"%s\" cannot be run", portal->name);

    session->deadline_us = session->waiting_since_us = 0;
    if (session_check_interrupt(session, err) != 0)
        return -1;
    int64_t timeout_ms = settings_number(&session->settings, SETTING_STATEMENT_TIMEOUT);
    if (timeout_ms)
        session->deadline_us = clock_monotonic_us() + timeout_ms * 1000;
    if (portal->run)
        run_set_deadline(portal->run, session->deadline_us);
    portal->row_count = 0;
    portal->max_rows = max_rows ? max_rows : UINT64_MAX;
    return 0;
}

void portal_rows_sent(struct portal *portal)
{
    if (portal->restartable && portal->run)
        run_set_budget(portal->run, INT64_MAX);
    portal->restartable = false;
    portal->heavy = true;
}

static int start_run(struct portal *portal, enum thread_kind thread, struct error *err)
{
    struct session *session = portal->session;
    struct run_limits limits = {
        .memory_bytes = (size_t)settings_number(&session->settings, SETTING_STATEMENT_MEMORY) * 1024,
        .deadline_us = session->deadline_us,
        .interrupted = session->config.interrupted,
    };
    xact_pin(session);
    portal->run = run_start(&session->context, portal->statement->query, portal->params, &limits, err);
    if (!portal->run)
        return -1;
    session->portals.running++;
    portal->phase = PHASE_RUNNING;
    if (thread != THREAD_QUERY)
        run_set_budget(portal->run, LOOP_BUDGET_STEPS);
    return 0;
}

static enum portal_status finish_query(struct portal *portal, struct portal_output *output)
{
    portal_end_run(portal);
    xact_relax(portal->session);
    portal->phase = PHASE_FINISHED;
    output->counted = !portal->description.shape->explain;
    output->tag = output->counted ? "SELECT" : "EXPLAIN";
    output->count = portal->row_count;
    return PORTAL_DONE;
}

static enum portal_status next_of_query(struct portal *portal, enum thread_kind thread,
                                        struct portal_output *output, struct error *err)
{
    if (portal->phase == PHASE_FINISHED)
        return finish_query(portal, output);
    if (portal->heavy && thread != THREAD_QUERY)
        return PORTAL_NEEDS_QUERY_THREAD;
    if (portal->phase == PHASE_READY && portal->description.shape->reads_tables) {
        int secured = freshness_secure(portal->session, thread, err);
        if (secured <= 0)
            return secured < 0 ? PORTAL_FAILED : PORTAL_NEEDS_COMMAND_THREAD;
    }
    if (!portal->run && start_run(portal, thread, err) != 0)
        return PORTAL_FAILED;

    switch (run_next(portal->run, &output->row, err)) {
    case RUN_ROW:
        portal->row_count++;
        return PORTAL_ROW;
    case RUN_DONE:
        return finish_query(portal, output);
    case RUN_OVER_BUDGET:
        portal_end_run(portal);
        portal->row_count = 0;
        portal->heavy = true;
        return PORTAL_RESTART;
    default:
        portal_end_run(portal);
        return PORTAL_FAILED;
    }
}

static enum portal_status next_of_show(struct portal *portal, struct portal_output *output, struct error *err)
{
    if (portal->phase == PHASE_READY) {
        portal->phase = PHASE_RUNNING;
        if (show_rows(portal->session, portal->statement->raw->stmt->variable_show_stmt, &portal->arena,
                      &portal->shown, &portal->shown_count, err) != 0)
            return PORTAL_FAILED;
    }
    if (portal->shown_count == 0) {
        *output = (struct portal_output){.tag = "SHOW"};
        return PORTAL_DONE;
    }
    output->row = portal->shown;
    portal->shown += portal->description.shape->column_count;
    portal->shown_count--;
    portal->row_count++;
    return PORTAL_ROW;
}

static enum portal_status next_row(struct portal *portal, enum thread_kind thread,
                                   struct portal_output *output, struct error *err)
{
    if (portal->row_count == portal->max_rows) {
        portal_rows_sent(portal);
        return PORTAL_SUSPENDED;
    }
    enum portal_status status = portal->statement->query ? next_of_query(portal, thread, output, err)
                                                         : next_of_show(portal, output, err);
    if (status == PORTAL_FAILED) {
        portal->phase = PHASE_FAILED;
        session_locate_error(portal->statement->text, err);
    }
    return status;
}

static enum portal_status run_command(struct session *session, const struct prepared *statement,
                                      struct portal_output *output, struct error *err)
{
    const PgQuery__RawStmt *raw = statement->raw;
    const PgQuery__Node *node = raw->stmt;
    struct command_context context = {session->config.log, session->context.snapshot, &session->environment,
                                      syntax_statement_text(statement->text, raw), raw->stmt_location};
    if (node->node_case == PG_QUERY__NODE__NODE_COPY_STMT) {
        session->copy = copy_in_begin(&context, node->copy_stmt, err);
        if (!session->copy)
            return PORTAL_FAILED;
        output->count = copy_in_column_count(session->copy);
        return PORTAL_COPY_IN;
    }
    if (node->node_case == PG_QUERY__NODE__NODE_CALL_STMT) {
        output->tag = "CALL";
        return command_call(&context, node->call_stmt, err) == 0 ? PORTAL_DONE : PORTAL_FAILED;
    }
    struct command_result result = {0};
    if (command_define(&context, node, &result, err) != 0)
        return PORTAL_FAILED;
    if (result.notice.sqlstate[0])
        session_notify(session, LEVEL_NOTICE, &result.notice);
    output->tag = result.tag;
    return PORTAL_DONE;
}

static enum portal_status write_to_log(struct session *session, const struct prepared *statement,
                                       struct portal_output *output, struct error *err)
{
    if (statement->raw->stmt->node_case == PG_QUERY__NODE__NODE_CHECK_POINT_STMT) {
        output->tag = "CHECKPOINT";
        return command_checkpoint(session->config.log, err) == 0 ? PORTAL_DONE : PORTAL_FAILED;
    }
    if (session->xact.state != SESSION_IDLE) {
        char command[OPENING_NAME_BYTES];
        opening_name(statement->text, statement->raw, command);
        return error_set(err, "25001", "It cannot be rolled back. Run it with autocommit on.",
                         "%s cannot run inside a transaction block", command);
    }
    /* It sees the newest definitions, and the statements after it see what it did. */
    portal_close_running(session);
    xact_unpin(session);
    xact_pin(session);
    enum portal_status status = run_command(session, statement, output, err);
    xact_unpin(session);
    return status;
}

static enum portal_status run_once(struct portal *portal, struct portal_output *output, struct error *err)
{
    /* The statement may close this portal, and deallocate itself. */
    struct session *session = portal->session;
    struct prepared *statement = portal->statement;
    statement->references++;
    portal->phase = PHASE_FINISHED;
    output->counted = false;

    enum portal_status status = PORTAL_FAILED;
    if (statement->kind == PREPARED_COMMAND)
        status = write_to_log(session, statement, output, err);
    else if ((statement->transaction
                  ? xact_execute(session, statement->transaction, &output->tag, err)
                  : utility_execute(session, statement->raw->stmt, &output->tag, err)) == 0)
        status = PORTAL_DONE;
    if (status == PORTAL_FAILED)
        session_locate_error(statement->text, err);
    prepared_release(session, statement);
    return status;
}

enum portal_status portal_next(struct portal *portal, enum thread_kind thread, struct portal_output *output,
                               struct error *err)
{
    if (portal->description.returns_rows)
        return next_row(portal, thread, output, err);
    if (portal->statement->kind == PREPARED_EMPTY)
        return PORTAL_EMPTY;
    if (portal->statement->kind == PREPARED_COMMAND && thread != THREAD_COMMAND)
        return PORTAL_NEEDS_COMMAND_THREAD;
    return run_once(portal, output, err);
}
