/* Executing a portal: each kind of statement goes its own way from here. */
#include "sql/parse/syntax.h"
#include "sql/session/state.h"

#include "base/clock.h"
#include "sql/command/call.h"
#include "sql/query_facts.h"
#include "sql/rights.h"
#include "sql/session/copy_to.h"
#include "sql/session/cursor.h"
#include "sql/session/opening.h"
#include "sql/session/prepare_execute.h"
#include "sql/session/rows.h"
#include "sql/session/set.h"
#include "sql/session/utility.h"

static int begin_statement(struct portal *portal, struct error *err)
{
    switch (portal->statement->kind) {
    case PREPARED_DECLARE:
        return cursor_begin_declare(portal, err);
    case PREPARED_FETCH:
        return cursor_begin_fetch(portal, err);
    case PREPARED_EXECUTE:
        return execute_begin(portal, err);
    case PREPARED_COPY_TO:
        return copy_to_begin(portal, err);
    default:
        return 0;
    }
}

static int fail(struct portal *portal, struct error *err)
{
    portal->phase = PHASE_FAILED;
    return session_locate_error(portal->statement->text, err);
}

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
    session->began_us = session->planning_us ? session->planning_us : clock_monotonic_us();
    session->planning_us = 0;
    if (timeout_ms) {
        session->deadline_us = session->began_us + timeout_ms * 1000;
        if (portal->statement->kind == PREPARED_QUERY && session_check_interrupt(session, err) != 0)
            return -1;
    }
    if (portal->run)
        run_set_deadline(portal->run, session->deadline_us);
    portal->row_count = 0;
    portal->max_rows = max_rows && portal->description.returns_rows ? max_rows : UINT64_MAX;
    return portal->phase == PHASE_READY && begin_statement(portal, err) != 0 ? fail(portal, err) : 0;
}

static enum portal_status next_of_show(struct portal *portal, const struct value **row, struct error *err)
{
    if (portal->phase == PHASE_READY) {
        portal->phase = PHASE_RUNNING;
        if (show_rows(portal->session, portal->statement->raw->stmt->variable_show_stmt, &portal->arena,
                      &portal->shown, &portal->shown_count, err) != 0)
            return PORTAL_FAILED;
    }
    if (portal->shown_count == 0)
        return PORTAL_DONE;
    *row = portal->shown;
    portal->shown += portal->description.shape->column_count;
    portal->shown_count--;
    return PORTAL_ROW;
}

static enum portal_status advance(struct portal *portal, enum thread_kind thread, const struct value **row,
                                  struct error *err)
{
    switch (portal->statement->kind) {
    case PREPARED_SHOW:
        return next_of_show(portal, row, err);
    case PREPARED_DECLARE:
        return cursor_declare(portal, thread, err);
    case PREPARED_FETCH:
        return cursor_fetch(portal, thread, row, err);
    default:
        return rows_next(portal, thread, row, err);
    }
}

static const char *tag_of(const struct portal *portal, bool *counted)
{
    enum prepared_kind kind = portal->statement->kind;
    *counted = true;
    if (kind == PREPARED_FETCH)
        return portal->description.returns_rows ? "FETCH" : "MOVE";
    if (kind == PREPARED_COPY_TO)
        return "COPY";
    *counted = portal->source && !portal->description.shape->explain;
    if (portal->source)
        return *counted ? "SELECT" : "EXPLAIN";
    return kind == PREPARED_SHOW ? "SHOW" : "DECLARE CURSOR";
}

/* `source` is the query that it ran, if any. */
static void report(const struct session *session, const struct prepared *statement,
                   const struct prepared *source, const struct error *failure)
{
    const struct observer *observer = session->config.observer;
    if (!observer)
        return;
    struct slice text = source && source->query ? query_text(source->query)
                        : statement->raw && statement->text.data
                            ? syntax_statement_text(statement->text, statement->raw)
                            : statement->text;
    observer->executed(
        observer->self,
        &(struct execution_report){session->user, text, clock_monotonic_us() - session->began_us, failure});
}

static enum portal_status next_row(struct portal *portal, enum thread_kind thread,
                                   struct portal_output *output, struct error *err)
{
    if (portal->row_count == portal->max_rows) {
        portal_rows_sent(portal);
        report(portal->session, portal->statement, portal->source, NULL);
        return PORTAL_SUSPENDED;
    }
    enum portal_status status = advance(portal, thread, &output->row, err);
    if (status == PORTAL_ROW)
        portal->row_count++;
    else if (status == PORTAL_DONE)
        output->tag = tag_of(portal, &output->counted);
    else if (status == PORTAL_RESTART)
        portal->row_count = 0;
    else if (status == PORTAL_FAILED)
        fail(portal, err);
    if (status == PORTAL_DONE || status == PORTAL_FAILED)
        report(portal->session, portal->statement, portal->source, status == PORTAL_FAILED ? err : NULL);
    output->count = portal->row_count;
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
        struct error notice = {0};
        output->tag = "CALL";
        if (command_call(&context, node->call_stmt, &notice, err) != 0)
            return PORTAL_FAILED;
        if (notice.sqlstate[0])
            session_notify(session, LEVEL_NOTICE, &notice);
        return PORTAL_DONE;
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
    if (rights_check_administrator(session->environment.rights, "define, load or maintain tables", err) != 0)
        return PORTAL_FAILED;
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
    enum portal_status status = snapshot_check_store(session->context.snapshot, err) == 0
                                    ? run_command(session, statement, output, err)
                                    : PORTAL_FAILED;
    xact_unpin(session);
    return status;
}

static int change_session(struct session *session, const struct prepared *statement, const char **tag,
                          struct error *err)
{
    if (statement->transaction)
        return xact_execute(session, statement->transaction, tag, err);
    if (statement->kind == PREPARED_UTILITY)
        return utility_execute(session, statement->raw->stmt, tag, err);
    *tag = "PREPARE";
    return prepare_run(session, statement, err);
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
    else if (change_session(session, statement, &output->tag, err) == 0)
        status = PORTAL_DONE;
    if (status == PORTAL_FAILED)
        session_locate_error(statement->text, err);
    if (statement->kind == PREPARED_COMMAND)
        report(session, statement, NULL, status == PORTAL_FAILED ? err : NULL);
    prepared_release(session, statement);
    return status;
}

enum portal_status portal_next(struct portal *portal, enum thread_kind thread, struct portal_output *output,
                               struct error *err)
{
    switch (portal->statement->kind) {
    case PREPARED_EMPTY:
        return PORTAL_EMPTY;
    case PREPARED_COMMAND:
        return thread == THREAD_COMMAND ? run_once(portal, output, err) : PORTAL_NEEDS_COMMAND_THREAD;
    case PREPARED_TRANSACTION:
    case PREPARED_UTILITY:
    case PREPARED_PREPARE:
        return run_once(portal, output, err);
    default:
        return next_row(portal, thread, output, err);
    }
}
