/* sql/session/prepared.h: a statement that is ready to be bound, and a session's named statements. */
#pragma once

#include "sql/session/session.h"

enum prepared_kind {
    PREPARED_EMPTY,
    PREPARED_QUERY,
    PREPARED_SHOW,
    PREPARED_DECLARE,
    PREPARED_FETCH, /* or MOVE */
    PREPARED_PREPARE,
    PREPARED_EXECUTE,
    PREPARED_COPY_TO,
    PREPARED_TRANSACTION,
    PREPARED_UTILITY, /* changes only the session */
    PREPARED_COMMAND, /* writes to the log */
};

struct prepared {
    struct prepared *next; /* in its bucket */
    size_t references;
    enum prepared_kind kind;
    struct slice text; /* that the positions of errors refer to */
    struct query *query;
    struct prepared *inner; /* the query of a DECLARE; a reference */
    const PgQuery__TransactionStmt *transaction;
    const PgQuery__RawStmt *raw; /* NULL for a query, and where nothing was parsed */
    struct query_shape shape;    /* unless it is a query */
    struct arena arena, tree;
    char name[SESSION_NAME_BYTES];
};

enum { PREPARED_BUCKETS = 256 };

struct prepared_set {
    struct prepared *unnamed, *spare;
    size_t named_count;
    struct prepared *buckets[PREPARED_BUCKETS];
};

/* An empty statement with one reference. It borrows `text`. */
struct prepared *prepared_create(struct session *session, struct slice text, struct error *err);
/* The query within another statement, as one of its own that borrows nothing and has no text. */
struct prepared *prepared_of_query(struct session *session, const struct query_source *source,
                                   const PgQuery__RawStmt *raw, struct error *err);
/* Accepts NULL. */
void prepared_release(struct session *session, struct prepared *statement);

/* Fills the statement without parsing, if it is plain transaction control or a query with a cached plan.
 * Returns 1 if so, 0 if it must be parsed, or -1. */
int prepared_recognise(struct session *session, struct prepared *statement, const struct query_source *source,
                       struct error *err);
/* Fills the statement from its parse tree, which it borrows unless it is a query; or refuses it. */
int prepared_analyse(struct session *session, struct prepared *statement, const struct query_source *source,
                     const PgQuery__RawStmt *raw, struct error *err);

/* The query whose rows the statement would give now: itself, or what its FETCH or EXECUTE names. Or NULL. */
struct prepared *prepared_source(struct session *session, struct prepared *statement);
struct description prepared_description(const struct prepared *statement, const struct prepared *source);
const struct query_shape *prepared_parameters(const struct prepared *statement);
/* Fails with 25P02 if the block has failed and the statement does not leave it. */
int prepared_check_allowed(const struct session *session, const struct prepared *statement,
                           struct error *err);

/* Takes over the caller's reference, unless it fails. */
int prepared_add(struct session *session, const char *name, struct prepared *statement, struct error *err);
struct prepared *prepared_named(struct session *session, const char *name);
struct prepared *prepared_find(struct session *session, const char *name, struct error *err);
void prepared_close_named(struct session *session);
void prepared_set_free(struct session *session);
