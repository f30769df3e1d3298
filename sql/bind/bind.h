/* sql/bind/bind.h: gives a parse tree its meaning, as PostgreSQL does. What is not built is refused (0A000).
 */
#pragma once

#include "sql/bind/stored.h"
#include "sql/cache/fingerprint.h"
#include "sql/plan/plan.h"
#include "sql/query.h"

struct bind_input {
    const struct catalog *catalog;
    const struct environment *environment;
    const struct query_source *source;
    struct fingerprint
        *fingerprint; /* of the statement; the binder notes which literals the plan depends on */
};

/* Binds what query_prepare() takes into `arena`, keeping nothing of the parse tree. Fills `shape`, and of
 * `plan` the select, literals, tables and slot count. */
int bind_statement(const struct bind_input *input, const PgQuery__Node *statement, struct arena *arena,
                   struct plan *plan, struct query_shape *shape, struct error *err);

/* Checks a new view, and lists its sources in `stored` and its columns (struct target) in `columns`. */
int bind_new_view(const struct catalog *catalog, const struct environment *environment,
                  struct stored_statement *stored, struct arena *arena, struct list *columns,
                  struct error *err);

/* Binds the expressions of an index, new or not. Fills the literals and the counts of `plan`. */
int bind_stored_index(const struct table *table, struct stored_statement *stored, struct arena *arena,
                      struct plan *plan, struct bound_index *index, struct error *err);
