/* sql/session/xact.h: a session's transaction, and the snapshot that it reads.
 *
 * A block pins the snapshot at its first query and keeps it to its end, and so does a script of several
 * statements. Otherwise the pin lasts only while a portal has a run. Nothing is written in a transaction, so
 * all that can be rolled back is settings and portals. */
#pragma once

#include "sql/session/freshness.h"

struct savepoint;

struct xact {
    enum session_state state;
    bool started; /* implicitly, or as a block */
    bool pinned;
    struct freshness freshness;
    uint64_t catalog_version;     /* that the environment's current schema was found in */
    struct savepoint *savepoints; /* the newest first */
    size_t savepoint_count;
};

/* A message that begins a statement has arrived: reads the clock, and calls xact_enter(). */
void xact_note_statement(struct session *session);
/* Starts an implicit transaction, unless one is in progress. */
void xact_enter(struct session *session);
/* Whether this is a block, or a script of several statements. */
bool xact_spans_statements(const struct session *session);
/* Fails with 25P02 in a failed block. */
int xact_check_alive(const struct session *session, struct error *err);

/* Makes the session's query context ready for use. */
void xact_pin(struct session *session);
/* No portal may have a run. */
void xact_unpin(struct session *session);
/* Unpins, unless the transaction or a run still needs the snapshot. */
void xact_relax(struct session *session);

/* Closes every portal but the cursors WITH HOLD. */
void xact_end(struct session *session, bool commit);
void xact_fail(struct session *session);
void xact_free(struct session *session);

/* Whether a failed block accepts the statement. */
bool xact_is_exit(const PgQuery__TransactionStmt *statement);
int xact_execute(struct session *session, const PgQuery__TransactionStmt *statement, const char **tag,
                 struct error *err);
