/* clone/postgres/postgres.h: what the files of the PostgreSQL endpoint share, and what following needs. */
#pragma once

#include "clone/postgres/session.h"

enum { SNAPSHOT_NAME_BYTES = 64 };

struct postgres {
    struct endpoint base;
    enum session_purpose purpose;
    PGconn *sessions[CLONE_MAX_WORKERS];
    char snapshot[SNAPSHOT_NAME_BYTES]; /* set it before describe() to read one that was exported */
    bool by_replica_identity;           /* a table's key is the one that its changes are logged by */
};

/* The `own` of its tables. */
struct postgres_table {
    uint32_t oid;
    uint64_t page_count;
    bool partitioned;
    const char *const *column_types;      /* as a definition would have them */
    const char *const *column_collations; /* the same, or NULL for the default */
};

/* Connects if need be, and then joins the snapshot if there is one. */
PGconn *postgres_session(struct postgres *postgres, size_t worker, struct error *err);

/* describe.c. A partitioned table stands for its partitions. */
int postgres_describe(struct endpoint *endpoint, struct clone_tables *tables, struct error *err);

/* definition.c: statements that PostgreSQL and ectype both take. `own` is NULL unless the source's own types
 * and collations are to be used. */
void definition_append_table(struct buffer *sql, const struct table_load *load, const char *name,
                             const struct postgres_table *own, bool with_key);
void definition_append_key(struct buffer *sql, const struct clone_index *index,
                           const struct clone_table *table, bool with_order);
/* `name` may be NULL. */
void definition_append_index(struct buffer *sql, const struct table_load *load, const char *table_name,
                             const struct clone_index *index, const char *name, bool as_source_wrote);
/* Makes the load's schema and its enums, unless they exist. */
int definition_make_needs(PGconn *session, const struct table_load *load, struct error *err);
/* Fails for a name that would be cut. */
int definition_check_names(const struct table_load *load, struct error *err);

/* target.c */
int postgres_plan(struct endpoint *endpoint, struct table_load *load, struct error *err);
int postgres_stage(struct endpoint *endpoint, struct table_load *load, struct error *err);
struct row_writer *postgres_write(struct endpoint *endpoint, size_t worker, struct table_load *load,
                                  const struct table_part *part, struct error *err);
int postgres_finish(struct endpoint *endpoint, size_t worker, struct table_load *load, size_t step,
                    struct error *err);
int postgres_seal(struct endpoint *endpoint, size_t worker, struct table_load *load, struct error *err);
int postgres_commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err);
void postgres_abandon(struct endpoint *endpoint, struct table_load *load);
bool postgres_passes_binary(const struct table_load *load);

/* node_source.c */
int node_describe(struct endpoint *endpoint, struct clone_tables *tables, struct error *err);
int node_share(struct endpoint *endpoint, const struct table_load *loads, size_t count, size_t *worker_count,
               struct error *err);

/* source.c */
void postgres_close(struct endpoint *endpoint);

/* The tables that a clone can have, as `c` in schema `n`. */
#define POSTGRES_USER_TABLES                                                                                 \
    "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p')"                 \
    " AND NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"                \
    " AND c.relname !~ '^ectype_new_[0-9a-f]{16}$'"                                                          \
    " AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid"          \
    " AND deptype = 'e')"
