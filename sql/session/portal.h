/* sql/session/portal.h: a statement with its parameters and its progress, and a session's open portals. */
#pragma once

#include "sql/session/prepared.h"

enum portal_phase { PHASE_READY, PHASE_RUNNING, PHASE_FINISHED, PHASE_FAILED };

enum portal_life {
    LIFE_TRANSACTION,
    LIFE_HELD,    /* it will outlive its transaction, if that commits */
    LIFE_SESSION, /* it has done so */
};

enum portal_scroll { SCROLL_FORBIDDEN, SCROLL_UNSAID, SCROLL_ALLOWED };

struct portal {
    struct portal *older;
    struct session *session;
    uint64_t serial;
    struct prepared *statement, *source; /* references; see prepared_source() */
    struct description description;
    const struct value *params;
    enum portal_phase phase;

    struct run *run;
    bool restartable;    /* no row has left, so the run may have a budget */
    bool heavy;          /* it has outgrown the loop */
    struct value *shown; /* the rows that SHOW has left to give */
    size_t shown_count;
    uint64_t row_count, max_rows; /* of the present execution */

    uint64_t position; /* the row that it is on, from 1; or the last one, if it is past the end */
    bool past_end, keeps_rows;
    bool binary; /* a FETCH from it gives binary values, unless Bind says otherwise */
    enum portal_life life;
    enum portal_scroll scroll;
    struct buffer kept; /* pointers to rows in the arena */
    size_t kept_bytes;
    struct fetch *fetch;

    struct arena arena;
    char name[SESSION_NAME_BYTES];
};

struct portal_set {
    struct portal *newest, *spare;
    size_t count, running; /* those that have a run */
    uint64_t next_serial;
};

/* Takes a reference of its own to the statement. The name must be free. */
struct portal *portal_create(struct session *session, const char *name, struct prepared *statement,
                             struct error *err);
/* NULL if there is none. */
struct portal *portal_named(struct session *session, const char *name);
int portal_copy_params(struct portal *portal, const struct value *params, size_t count, struct error *err);
/* For a portal of a script, which has no Bind. */
int portal_choose_formats(struct portal *portal, struct error *err);
void portal_end_run(struct portal *portal);
/* Closes the portals whose serial number is at least that. */
void portal_close_since(struct session *session, uint64_t serial);
/* Closes those that end with the transaction. */
void portal_end_transaction(struct session *session, bool commit);
/* Closes those that hold the snapshot. */
void portal_close_running(struct session *session);
void portal_set_free(struct session *session);
