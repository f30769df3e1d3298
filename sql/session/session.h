/* sql/session/session.h: one client's statements, portals, transaction and settings. It knows no sockets:
 * the caller pulls rows, and is told when the work must move to another kind of thread. A session may move
 * between threads, but one uses it at a time.
 *
 * After any failure, the caller calls session_abort(). The position of an error from here counts characters,
 * as clients expect, not bytes. */
#pragma once

#include "sql/query.h"

enum {
    SESSION_NAME_BYTES = 64, /* names are cut to fit, as PostgreSQL cuts them */
    SESSION_MAX_STATEMENTS = 10000,
    SESSION_MAX_PORTALS = 1000,
    SESSION_MAX_SAVEPOINTS = 10000,
    SESSION_MAX_BYTES = 1 << 30, /* of statement texts, parse trees, parameters and kept rows */
};

struct copy_out; /* sql/command/copy_out.h */
struct log_writer;
struct session;
struct prepared;
struct portal;
struct warmer; /* storage/warmer.h */

/* One execution of a statement, which has ended or been suspended. */
struct execution_report {
    const char *user;
    struct slice text;
    int64_t duration_us;
    const struct error *failure; /* or NULL */
};

/* Sessions call it from any thread. */
struct observer {
    void (*executed)(void *self, const struct execution_report *report);
    void *self;
};

/* The initial values of those settings; 0 for none. */
struct session_timeouts {
    int64_t statement_us, idle_transaction_us;
};

/* All that it points to outlives the session, except the two names, which are copied. */
struct session_config {
    struct store *store;
    struct engine *engine;
    const struct log_writer *log;
    const struct node_facts *node;
    const char *user, *database;
    int32_t pid;
    const atomic_bool *interrupted; /* while it is set, statements fail with 57014 */
    void (*notify)(void *context, const char *severity, const struct error *notice);
    void *context;
    const struct rights *rights;     /* NULL for an administrator; borrowed until it is replaced */
    const struct observer *observer; /* optional */
    struct session_timeouts timeouts;
    size_t statement_bytes; /* the initial ectype.statement_memory, and a reader's most; 0 for the setting's
                                   own */
};

struct session *session_create(const struct session_config *config, struct error *err);
/* May block if session_is_copying(). */
void session_destroy(struct session *session);

/* From the next query on. The old one must outlive the session all the same. */
void session_set_engine(struct session *session, struct engine *engine);
/* Gives a reader other grants, from the next query on. */
void session_set_rights(struct session *session, const struct rights *rights);

/* Before the first statement: gives a setting the value that RESET returns to. */
int session_configure(struct session *session, const char *name, const char *value, struct error *err);
/* Yields, one in each call, the reported settings whose value the client has not heard yet. */
bool session_next_report(struct session *session, const char **name, const char **value);
const struct format *session_format(const struct session *session);
/* How long the session may now wait for its client, or 0 for ever. */
int64_t session_idle_limit_ms(const struct session *session);

/* Fails if the session must end, since it is waiting for its client with a snapshot that is wanted back. */
int session_check_snapshot(const struct session *session, struct error *err);

enum session_state { SESSION_IDLE = 'I', SESSION_IN_BLOCK = 'T', SESSION_IN_FAILED_BLOCK = 'E' };

/* Commits the implicit transaction, if there is one. */
enum session_state session_sync(struct session *session);
/* Rolls the implicit transaction back, or fails the block. May block if session_is_copying(). */
void session_abort(struct session *session);

/* Prepared statements. The unnamed one is "". Parameter types are OIDs, with 0 for those to be inferred. */
int session_prepare(struct session *session, const char *name, struct slice text, const uint32_t *param_oids,
                    size_t param_count, struct error *err);
void session_close_statement(struct session *session, const char *name);

/* It lives as long as the statement or portal that it describes. */
struct description {
    const struct query_shape *shape;      /* for the columns */
    const struct query_shape *parameters; /* for those that Bind supplies */
    const struct copy_out *copy;          /* set by portal_begin() if the rows leave as COPY data */
    bool returns_rows;                    /* a query does, even with no columns */
    const bool *binary;                   /* for each column, or NULL if all are text */
};

static inline bool description_is_binary(const struct description *description, size_t column)
{
    return description->binary && description->binary[column];
}

int session_describe_statement(struct session *session, const char *name, struct description *description,
                               struct error *err);

struct bound_param {
    struct slice bytes;
    bool null, binary;
};

/* Everything is copied. */
struct bind_request {
    const char *portal, *statement;
    const struct bound_param *params;
    size_t param_count;
    const bool *binary_results; /* none for all text, one for all columns, or one for each */
    size_t binary_result_count;
};

int session_bind(struct session *session, const struct bind_request *request, struct error *err);
/* Tells the warmer what a Bind that is yet to come will probably read. It has no other effect. */
void session_warm(struct session *session, const struct bind_request *request, struct arena *scratch,
                  struct warmer *warmer);
/* A portal lives until it is closed or replaced, or its transaction ends, unless it is a cursor WITH HOLD. */
struct portal *session_find_portal(struct session *session, const char *name, struct error *err);
int session_describe_portal(struct session *session, const char *name, struct description *description,
                            struct error *err);
void session_close_portal(struct session *session, const char *name);

/* A script is a string of any number of statements. The text is borrowed until session_sync() or
 * session_abort(). */
int session_script_begin(struct session *session, struct slice text, struct error *err);
/* As session_warm(), for a script that has just begun, if there is one. */
void session_warm_script(struct session *session, struct warmer *warmer);
/* Returns 1 with the portal of the next statement, 0 after the last, or -1. */
int session_script_next(struct session *session, struct portal **portal, struct error *err);

const struct description *portal_description(const struct portal *portal);

/* What the calling thread can afford. */
enum thread_kind {
    THREAD_LOOP,    /* a few thousand steps */
    THREAD_QUERY,   /* any amount of computing */
    THREAD_COMMAND, /* waiting for the log */
};

enum portal_status {
    PORTAL_FAILED = -1,
    PORTAL_ROW,
    PORTAL_DONE,                 /* the portal itself may be gone, as after COMMIT */
    PORTAL_EMPTY,                /* there was no statement */
    PORTAL_SUSPENDED,            /* the row limit was reached */
    PORTAL_COPY_IN,              /* go on with session_copy_write() */
    PORTAL_RESTART,              /* drop its rows so far, and call again on a THREAD_QUERY */
    PORTAL_NEEDS_QUERY_THREAD,   /* call again there */
    PORTAL_NEEDS_COMMAND_THREAD, /* likewise */
};

struct portal_output {
    const struct value *row; /* PORTAL_ROW: borrowed until the next call */
    const char *tag;         /* PORTAL_DONE: a constant */
    bool counted;            /* PORTAL_DONE: `count` belongs after the tag */
    uint64_t count;          /* of rows so far; but for PORTAL_COPY_IN, of columns */
};

/* Begins an execution that yields at most `max_rows` rows, or all of them if that is 0. */
int portal_begin(struct portal *portal, uint64_t max_rows, struct error *err);
enum portal_status portal_next(struct portal *portal, enum thread_kind thread, struct portal_output *output,
                               struct error *err);
/* After PORTAL_ROW: as run_peek_ready() and run_pass_ready(). */
bool portal_peek_ready(struct portal *portal, struct ready_rows *rows);
void portal_pass_ready(struct portal *portal, size_t count);
/* Says that rows have left, so that the portal can no longer restart. */
void portal_rows_sent(struct portal *portal);

/* COPY FROM STDIN, on a THREAD_COMMAND. It is over after session_copy_finish() or session_abort(). */
bool session_is_copying(const struct session *session);
int session_copy_write(struct session *session, struct slice data, struct error *err);
int session_copy_finish(struct session *session, uint64_t *row_count, struct error *err);
