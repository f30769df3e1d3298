/* clone/postgres/session.h: libpq, with our errors. It serves PostgreSQL and ectype's own nodes. */
#pragma once

#include "clone/endpoint.h"

#include <libpq-fe.h>

enum session_purpose { SESSION_POSTGRES, SESSION_REPLICATION, SESSION_NODE };

/* Values are then written and read as clone/row.h says. */
PGconn *session_open(const struct location *location, enum session_purpose purpose, struct error *err);

/* Describes a failure and returns -1. `result` may be NULL. */
int session_error(PGconn *session, const PGresult *result, struct error *err);

/* The caller clears the result, which is NULL after a failure. `parameter` is $1, if it is not NULL. */
PGresult *session_query(PGconn *session, const char *sql, const char *parameter, struct error *err);
int session_run(PGconn *session, const char *sql, struct error *err);
/* The same, and it frees `sql`. */
int session_run_built(PGconn *session, struct buffer *sql, struct error *err);
/* The first value of the first row, or "". */
int session_value(PGconn *session, const char *sql, const char *parameter, char *value, size_t size,
                  struct error *err);

static inline bool result_is_true(const PGresult *result, int row, int column)
{
    return PQgetvalue(result, row, column)[0] == 't';
}

void sql_append_name(struct buffer *sql, const char *name);
/* `schema` may be NULL. */
void sql_append_qualified(struct buffer *sql, const char *schema, const char *name);
void sql_append_literal(struct buffer *sql, struct slice text);
/* All the table's, with commas between them. */
void sql_append_columns(struct buffer *sql, const struct clone_table *table);

/* Runs a COPY TO STDOUT, and frees `sql`. The session is fit for use afterwards, also if the sink fails. */
int session_copy_out(PGconn *session, struct buffer *sql, struct row_sink *sink, struct error *err);
/* Begins a COPY FROM STDIN of the table's columns into the table `name`. */
struct row_writer *session_copy_in(PGconn *session, const char *schema, const char *name,
                                   const struct table_part *part, struct error *err);
