#include "sql/session/state.h"

#include "base/clock.h"
#include "sql/session/set.h"

#include <stdlib.h>

#define KIND(name) PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_##name

static const int64_t FROM_1970_TO_2000_US = INT64_C(946684800) * 1000000;

struct savepoint {
    struct savepoint *older;
    char name[SESSION_NAME_BYTES];
    size_t settings_mark;
    uint64_t first_portal; /* the serial number of the first portal made after it */
};

void xact_enter(struct session *session)
{
    if (!session->xact.started)
        session->environment.format.now = session->environment.statement_start;
    session->xact.started = true;
}

void xact_note_statement(struct session *session)
{
    session->environment.statement_start = clock_wall_us() - FROM_1970_TO_2000_US;
    xact_enter(session);
}

bool xact_spans_statements(const struct session *session)
{
    return session->xact.state != SESSION_IDLE || session->script.count > 1;
}

int xact_check_alive(const struct session *session, struct error *err)
{
    if (session->xact.state != SESSION_IN_FAILED_BLOCK)
        return 0;
    return error_set(err, "25P02", NULL,
                     "current transaction is aborted, commands ignored until end of transaction block");
}

void xact_pin(struct session *session)
{
    if (!session->xact.pinned)
        snapshot_pin(session->context.snapshot);
    session->xact.pinned = true;

    /* A change of settings clears the current schema. */
    struct environment *environment = &session->environment;
    const struct catalog *catalog = snapshot_catalog(session->context.snapshot);
    if (environment->current_schema && session->xact.catalog_version == catalog_version(catalog))
        return;
    session->xact.catalog_version = catalog_version(catalog);
    environment->current_schema = NULL;
    for (size_t i = 0; i < environment->search_path_count && !environment->current_schema; i++)
        if (catalog_has_schema(catalog, environment->search_path[i]))
            environment->current_schema = environment->search_path[i];
}

void xact_unpin(struct session *session)
{
    if (session->xact.pinned)
        snapshot_unpin(session->context.snapshot);
    session->xact.pinned = false;
    struct freshness *freshness = &session->xact.freshness;
    freshness->is_read = false;
    freshness->position[0] = '\0';
    freshness->as_of_us = 0;
}

void xact_relax(struct session *session)
{
    if (!xact_spans_statements(session) && session->portals.running == 0)
        xact_unpin(session);
}

static void forget_savepoints_after(struct xact *xact, const struct savepoint *kept)
{
    while (xact->savepoints != kept) {
        struct savepoint *newest = xact->savepoints;
        xact->savepoints = newest->older;
        xact->savepoint_count--;
        free(newest);
    }
}

void xact_end(struct session *session, bool commit)
{
    portal_end_transaction(session, commit);
    forget_savepoints_after(&session->xact, NULL);
    if (commit)
        settings_commit(&session->settings);
    else
        settings_roll_back(&session->settings, 0);
    xact_unpin(session);
    session->xact.state = SESSION_IDLE;
    session->xact.started = false;
}

void xact_fail(struct session *session)
{
    struct xact *xact = &session->xact;
    if (xact->state == SESSION_IDLE) {
        xact_end(session, false);
        return;
    }
    xact->state = SESSION_IN_FAILED_BLOCK;
    settings_roll_back(&session->settings, xact->savepoints ? xact->savepoints->settings_mark : 0);
}

void xact_free(struct session *session)
{
    xact_end(session, false);
}

static int require_block(const struct session *session, const char *command, struct error *err)
{
    if (session->xact.state != SESSION_IDLE)
        return 0;
    return error_set(err, "25P01", NULL, "%s can only be used in transaction blocks", command);
}

static int begin_block(struct session *session, const PgQuery__TransactionStmt *statement, struct error *err)
{
    if (session->xact.state == SESSION_IN_BLOCK)
        session_warn(session, "25001", "there is already a transaction in progress");
    session->xact.state = SESSION_IN_BLOCK;
    return set_transaction_modes(session, statement->options, statement->n_options, false, err);
}

static int end_block(struct session *session, bool commit, bool chain, const char **tag, struct error *err)
{
    if (chain && require_block(session, commit ? "COMMIT AND CHAIN" : "ROLLBACK AND CHAIN", err) != 0)
        return -1;
    if (session->xact.state == SESSION_IDLE)
        session_warn(session, "25P01", "there is no transaction in progress");
    commit = commit && session->xact.state != SESSION_IN_FAILED_BLOCK;
    *tag = commit ? "COMMIT" : "ROLLBACK";

    int64_t isolation = settings_number(&session->settings, SETTING_TRANSACTION_ISOLATION);
    xact_end(session, commit);
    if (!chain)
        return 0;
    xact_enter(session);
    session->xact.state = SESSION_IN_BLOCK;
    const struct setting *setting = &setting_table[SETTING_TRANSACTION_ISOLATION];
    return settings_set(&session->settings, setting->name, setting->choices[isolation], LAYER_LOCAL, err);
}

static int add_savepoint(struct session *session, const char *name, struct error *err)
{
    struct xact *xact = &session->xact;
    if (require_block(session, "SAVEPOINT", err) != 0)
        return -1;
    if (xact->savepoint_count == SESSION_MAX_SAVEPOINTS)
        return error_set(err, "54000", "Release the savepoints that are no longer needed.",
                         "a transaction can have at most %d savepoints", SESSION_MAX_SAVEPOINTS);
    struct savepoint *savepoint = malloc(sizeof *savepoint);
    if (!savepoint)
        return error_no_memory(err);
    *savepoint = (struct savepoint){
        .older = xact->savepoints,
        .settings_mark = settings_mark(&session->settings),
        .first_portal = session->portals.next_serial,
    };
    session_copy_name(savepoint->name, name);
    xact->savepoints = savepoint;
    xact->savepoint_count++;
    return 0;
}

static int leave_savepoint(struct session *session, const char *name, bool roll_back, struct error *err)
{
    if (require_block(session, roll_back ? "ROLLBACK TO SAVEPOINT" : "RELEASE SAVEPOINT", err) != 0)
        return -1;
    const struct savepoint *savepoint = session->xact.savepoints;
    while (savepoint && !session_name_is(savepoint->name, name))
        savepoint = savepoint->older;
    if (!savepoint)
        return error_set(err, "3B001", NULL, "savepoint \"%s\" does not exist", name);
    if (roll_back) {
        portal_close_since(session, savepoint->first_portal);
        settings_roll_back(&session->settings, savepoint->settings_mark);
        session->xact.state = SESSION_IN_BLOCK;
    }
    forget_savepoints_after(&session->xact, roll_back ? savepoint : savepoint->older);
    return 0;
}

bool xact_is_exit(const PgQuery__TransactionStmt *statement)
{
    return statement->kind == KIND(COMMIT) || statement->kind == KIND(ROLLBACK) ||
           statement->kind == KIND(ROLLBACK_TO);
}

int xact_execute(struct session *session, const PgQuery__TransactionStmt *statement, const char **tag,
                 struct error *err)
{
    switch (statement->kind) {
    case KIND(BEGIN):
    case KIND(START):
        *tag = statement->kind == KIND(BEGIN) ? "BEGIN" : "START TRANSACTION";
        return begin_block(session, statement, err);
    case KIND(COMMIT):
    case KIND(ROLLBACK):
        return end_block(session, statement->kind == KIND(COMMIT), statement->chain, tag, err);
    case KIND(SAVEPOINT):
        *tag = "SAVEPOINT";
        return add_savepoint(session, statement->savepoint_name, err);
    case KIND(RELEASE):
        *tag = "RELEASE";
        return leave_savepoint(session, statement->savepoint_name, false, err);
    case KIND(ROLLBACK_TO):
        *tag = "ROLLBACK";
        return leave_savepoint(session, statement->savepoint_name, true, err);
    default:
        return error_set(err, "0A000", NULL, "prepared transactions are not supported");
    }
}
