#include "sql/session/utility.h"

#include "sql/command/names.h"
#include "sql/plan/planner.h"
#include "sql/rights.h"
#include "sql/session/set.h"
#include "sql/session/state.h"

typedef int utility_handler(struct session *session, const PgQuery__Node *statement, const char **tag,
                            struct error *err);

static int discard(struct session *session, const PgQuery__Node *statement, const char **tag,
                   struct error *err)
{
    static const char *const tags[] = {
        [PG_QUERY__DISCARD_MODE__DISCARD_ALL] = "DISCARD ALL",
        [PG_QUERY__DISCARD_MODE__DISCARD_PLANS] = "DISCARD PLANS",
        [PG_QUERY__DISCARD_MODE__DISCARD_SEQUENCES] = "DISCARD SEQUENCES",
        [PG_QUERY__DISCARD_MODE__DISCARD_TEMP] = "DISCARD TEMP",
    };
    *tag = tags[statement->discard_stmt->target];
    /* Plans are never stale, and there are no sequences or temporary tables. */
    if (statement->discard_stmt->target != PG_QUERY__DISCARD_MODE__DISCARD_ALL)
        return 0;
    if (xact_spans_statements(session))
        return error_set(err, "25001", NULL, "DISCARD ALL cannot run inside a transaction block");
    if (settings_reset_all(&session->settings, err) != 0)
        return -1;
    prepared_close_named(session);
    portal_close_since(session, 0);
    xact_end(session, true);
    return 0;
}

static int deallocate(struct session *session, const PgQuery__Node *statement, const char **tag,
                      struct error *err)
{
    const char *name = statement->deallocate_stmt->name;
    *tag = *name ? "DEALLOCATE" : "DEALLOCATE ALL";
    if (!*name)
        prepared_close_named(session);
    else if (prepared_find(session, name, err))
        session_close_statement(session, name);
    else
        return -1;
    return 0;
}

static int close_cursor(struct session *session, const PgQuery__Node *statement, const char **tag,
                        struct error *err)
{
    const char *name = statement->close_portal_stmt->portalname;
    *tag = *name ? "CLOSE CURSOR" : "CLOSE CURSOR ALL";
    if (!*name)
        portal_close_since(session, 0);
    else if (session_find_portal(session, name, err))
        session_close_portal(session, name);
    else
        return error_set(err, "34000", NULL, "cursor \"%s\" does not exist", name);
    xact_relax(session);
    return 0;
}

/* Pools send it when they take a connection back. LISTEN is refused, so there is nothing to undo. */
static int unlisten(struct session *session, const PgQuery__Node *statement, const char **tag,
                    struct error *err)
{
    (void)session, (void)statement, (void)err;
    *tag = "UNLISTEN";
    return 0;
}

/* Plans sample the rows when they are made, so there is nothing to gather: they need only be made again. */
static int analyze(struct session *session, const PgQuery__Node *statement, const char **tag,
                   struct error *err)
{
    const PgQuery__VacuumStmt *analysis = statement->vacuum_stmt;
    if (rights_check_administrator(session->environment.rights, "analyze tables", err) != 0)
        return -1;
    xact_pin(session);
    struct command command = {snapshot_catalog(session->context.snapshot), &session->environment, .err = err};
    int status = 0;
    for (size_t i = 0; i < analysis->n_rels && status == 0; i++)
        status = names_find_table(&command, analysis->rels[i]->vacuum_relation->relation) ? 0 : -1;
    arena_free(&command.arena);
    plans_expire();
    *tag = "ANALYZE";
    return status;
}

static utility_handler *handler_of(const PgQuery__Node *statement)
{
    switch (statement->node_case) {
    case PG_QUERY__NODE__NODE_VARIABLE_SET_STMT:
        return set_execute;
    case PG_QUERY__NODE__NODE_DISCARD_STMT:
        return discard;
    case PG_QUERY__NODE__NODE_DEALLOCATE_STMT:
        return deallocate;
    case PG_QUERY__NODE__NODE_CLOSE_PORTAL_STMT:
        return close_cursor;
    case PG_QUERY__NODE__NODE_VACUUM_STMT:
        return statement->vacuum_stmt->is_vacuumcmd ? NULL : analyze;
    case PG_QUERY__NODE__NODE_UNLISTEN_STMT:
        return unlisten;
    default:
        return NULL;
    }
}

bool utility_accepts(const PgQuery__Node *statement)
{
    return handler_of(statement) != NULL;
}

int utility_execute(struct session *session, const PgQuery__Node *statement, const char **tag,
                    struct error *err)
{
    return handler_of(statement)(session, statement, tag, err);
}
