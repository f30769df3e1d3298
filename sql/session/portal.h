/* sql/session/portal.h: a statement with its parameters and its progress, and a session's open portals. */
#pragma once

#include "sql/session/prepared.h"

enum portal_phase { PHASE_READY, PHASE_RUNNING, PHASE_FINISHED, PHASE_FAILED };

struct portal {
    struct portal *older;
    struct session *session;
    uint64_t serial;
    struct prepared *statement;
    struct description description;
    const struct value *params;
    enum portal_phase phase;

    struct run *run;
    bool restartable;    /* no row has left, so the run may have a budget */
    bool heavy;          /* it has outgrown the loop */
    struct value *shown; /* the rows that SHOW has left to give */
    size_t shown_count;
    uint64_t row_count, max_rows; /* of the present execution */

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
void portal_end_run(struct portal *portal);
/* Closes the portals whose serial number is at least that. */
void portal_close_since(struct session *session, uint64_t serial);
/* Closes those that hold the snapshot. */
void portal_close_running(struct session *session);
void portal_set_free(struct session *session);
