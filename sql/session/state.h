/* sql/session/state.h: the inside of a session, for the files of this folder.
 *
 * A portal holds a reference to its statement and, while it has a run, needs the session's one snapshot to
 * stay pinned. The statement and the portal freed last are kept with the first chunk of their arenas, so a
 * client that repeats a short query causes no allocation here. */
#pragma once

#include "sql/session/portal.h"
#include "sql/session/prepared.h"
#include "sql/session/settings.h"
#include "sql/session/xact.h"

struct script {
    struct slice text;
    const PgQuery__ParseResult *tree; /* NULL unless the text had to be parsed */
    struct arena arena;
    struct prepared *only; /* the whole script, if it was recognised without parsing */
    size_t next, count;
};

struct session {
    struct session_config config;
    struct query_context context;
    struct environment environment;
    struct xact xact;
    struct script script;
    struct portal_set portals;
    struct copy_in *copy;
    int64_t began_us;         /* the execution in progress */
    int64_t planning_us;      /* when parsing began for the execution that comes next, or 0 */
    int64_t deadline_us;      /* of the execution in progress, or 0 */
    int64_t waiting_since_us; /* for ectype.min_position, or 0 */
    struct budget budget;
    struct settings settings;
    struct prepared_set statements;
    char user[SESSION_NAME_BYTES], database[SESSION_NAME_BYTES];
};

/* Cuts between characters. */
void session_copy_name(char name[SESSION_NAME_BYTES], const char *from);

static inline bool session_name_is(const char *name, const char *wanted)
{
    return strncmp(name, wanted, SESSION_NAME_BYTES - 1) == 0;
}

/* Turns the error's byte position in `text` into characters, or drops it if there is no text. Returns -1. */
int session_locate_error(struct slice text, struct error *err);
/* Fails with 57014 if the statement was cancelled or is out of time. */
int session_check_interrupt(const struct session *session, struct error *err);
/* Tells the client, unless client_min_messages forbids it. */
void session_notify(struct session *session, enum message_level level, const struct error *notice);
void session_warn(struct session *session, const char *sqlstate, const char *message);

void script_end(struct session *session);
