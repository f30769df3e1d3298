/* sql/session/set.h: SET, RESET and SHOW. */
#pragma once

#include "sql/session/session.h"

int set_execute(struct session *session, const PgQuery__Node *statement, const char **tag, struct error *err);
/* ISOLATION LEVEL, READ ONLY and DEFERRABLE, for this transaction or as the session's defaults. */
int set_transaction_modes(struct session *session, PgQuery__Node *const *modes, size_t count,
                          bool as_defaults, struct error *err);

/* Fills in the shape's columns. */
int show_describe(struct session *session, const PgQuery__VariableShowStmt *statement, struct arena *arena,
                  struct query_shape *shape, struct error *err);
/* The values of all rows, one after another. */
int show_rows(struct session *session, const PgQuery__VariableShowStmt *statement, struct arena *arena,
              struct value **values, size_t *row_count, struct error *err);
