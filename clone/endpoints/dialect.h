/* clone/endpoints/dialect.h: a database that is read by SELECT and written by INSERT. The dialect*.c files do
 * what is alike in all of them, and a struct dialect says the rest. */
#pragma once

#include "clone/endpoint.h"

#include <stdatomic.h>

/* Takes a result's rows. A value is followed by a zero byte, and NULL has no `data`. */
struct result_sink {
    int (*take)(struct result_sink *sink, const struct slice *values, struct error *err);
};

/* The results of `columns_sql`, in the order of tables and then of columns, and of `indexes_sql`. */
enum {
    D_SCHEMA,
    D_TABLE,
    D_COLUMN,
    D_TYPE,
    D_FULL_TYPE,
    D_NULLABLE,
    D_LENGTH,
    D_PRECISION,
    D_SCALE,
    D_COLLATION,
    D_COMMENT,
    D_ROWS,
    D_BYTES,
    D_HAS_DEFAULT
};
enum { X_SCHEMA, X_TABLE, X_NAME, X_PRIMARY, X_UNIQUE, X_COLUMN, X_DESCENDING };

/* How a column is selected, and what then comes. */
struct fetching {
    const char *before, *after; /* around its name */
    enum { FETCH_TEXT, FETCH_BOOL, FETCH_BYTES, FETCH_HEX, FETCH_DATE, FETCH_UTC } form;
};

/* The `own` of its tables. */
struct dialect_table {
    struct fetching *fetchings;
};

struct dialect_endpoint;

struct dialect {
    char open_quote, close_quote;
    const char *default_schema; /* NULL if there are no schemas */
    size_t max_insert_rows;

    void *(*connect)(const struct location *location, struct error *err);
    void (*disconnect)(void *session);
    /* `sink` may be NULL. A fault in a row's values has a SQLSTATE of class 22 or 23. */
    int (*run)(void *session, struct slice sql, struct result_sink *sink, struct error *err);

    const char *columns_sql, *indexes_sql;
    int (*read_type)(const struct slice *described, struct clone_column *column, struct fetching *fetching,
                     struct arena *arena, struct error *err);
    /* Opens the snapshot in the sessions of the first `*worker_count` workers, or of fewer. */
    int (*share)(struct dialect_endpoint *endpoint, const struct table_load *loads, size_t count,
                 size_t *worker_count, struct error *err);

    /* Appends a column's type, or one for text if `as_text`. Returns whether that holds the values as the
     * source does. `is_long` says that it is too long for an index. */
    bool (*append_type)(void *session, struct buffer *sql, const struct clone_column *column, bool in_key,
                        bool as_text, bool *is_long);
    const char *index_prefix; /* what lets an index have a long column, or NULL */
    void (*append_string)(struct buffer *sql, struct slice text);
    void (*append_bytes)(struct buffer *sql, struct slice hex);
    /* Keeps other jobs off the table, and fails if it cannot be replaced. */
    int (*claim)(struct dialect_endpoint *endpoint, const struct table_load *load, struct error *err);
    /* Within a transaction, puts the staged tables in the place of the old ones, all at once. */
    int (*swap)(struct dialect_endpoint *endpoint, const struct table_load *loads, size_t count,
                struct error *err);
    const char *begin_sql;
    /* Optional. Whether the load would replace a table whose comment is not REPLICA_MARK, or -1. */
    int (*is_foreign)(struct dialect_endpoint *endpoint, const struct table_load *load, struct error *err);
};

struct dialect_endpoint {
    struct endpoint base;
    const struct dialect *dialect;
    struct endpoint_methods methods;
    void *sessions[CLONE_MAX_WORKERS];
    struct clone_tables tables; /* once they have been described */
    bool is_shared;
};

struct column_plan {
    bool as_text, is_long;
    atomic_bool has_misfit;
};

/* The `own` of a load. */
struct dialect_load {
    struct column_plan *columns;
    atomic_bool has_misfit;
};

/* dialect.c */
struct endpoint *dialect_open(const char *kind, const struct dialect *dialect,
                              const struct location *location, struct error *err);
void *dialect_session(struct dialect_endpoint *endpoint, size_t worker, struct error *err);
/* Frees `sql`. */
int dialect_run(struct dialect_endpoint *endpoint, size_t worker, struct buffer *sql,
                struct result_sink *sink, struct error *err);
int dialect_run_text(struct dialect_endpoint *endpoint, size_t worker, const char *sql, struct error *err);
/* The first value of the last row, or 0. Frees `sql`. */
int dialect_number(struct dialect_endpoint *endpoint, size_t worker, struct buffer *sql, int64_t *number,
                   struct error *err);
void dialect_append_name(const struct dialect_endpoint *endpoint, struct buffer *sql, const char *name);
/* Appends `before`, and then the table. */
void dialect_append_table(const struct dialect_endpoint *endpoint, struct buffer *sql, const char *before,
                          const char *schema, const char *name);

static inline const char *text_of(struct slice value)
{
    return value.data ? (const char *)value.data : "";
}

/* dialect_source.c */
void dialect_add_source_methods(struct endpoint_methods *methods);
/* The endpoint's own description of a table. Fails with 42P01. */
const struct clone_table *dialect_find_table(struct dialect_endpoint *endpoint, const char *schema,
                                             const char *name, struct error *err);

/* dialect_insert.c */
struct row_writer *dialect_write_part(struct endpoint *base, size_t worker, struct table_load *load,
                                      const struct table_part *part, struct error *err);

/* dialect_target.c */
void dialect_add_target_methods(struct endpoint_methods *methods);
