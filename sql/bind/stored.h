/* sql/bind/stored.h: the CREATE statement of a view or an index, with all that gave it its meaning.
 *
 * It is parsed and bound again wherever it is needed. The tables that it named are kept by id and their
 * columns by number, so it means the same after any rename, new column or change of search path. */
#pragma once

#include "sql/environment.h"
#include "sql/plan/expr.h"

enum { STORED_MAX_BYTES = 256 << 10 };

struct stored_column {
    uint32_t number; /* see struct column_lineage */
    const char *name;
    bool used;
};

/* One mention of a table or a view. */
struct stored_source {
    int location;
    uint32_t table_id, version;
    struct stored_column *columns;
    size_t column_count;
    const struct range *range; /* while the statement is new: it tells which columns are used */
};

struct stored_statement {
    struct slice text;
    struct format format;
    const struct collation *collation; /* the node's, which an index must keep to */
    const char *const *search_path;
    size_t search_path_count;
    struct list sources; /* struct stored_source */
    bool is_new;         /* binding it lists its sources, rather than follows them */
};

/* It borrows the text and the search path. */
int stored_begin(struct slice text, const struct environment *environment, struct stored_statement *stored,
                 struct error *err);
/* For a new statement that has been bound. */
int stored_encode(const struct stored_statement *stored, struct arena *arena, struct stored_sql *sql,
                  struct error *err);
/* The result points into `sql` and the arena. */
int stored_decode(const struct stored_sql *sql, struct arena *arena, struct stored_statement *stored,
                  struct error *err);

/* Whether it reads that column of the table, or with 0, names the table at all. */
bool stored_depends_on(const struct stored_statement *stored, uint32_t table_id, uint32_t column_number);
