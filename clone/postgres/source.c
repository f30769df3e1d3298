/* PostgreSQL as a source. Workers share an exported snapshot, and a part is a range of pages. */
#include "clone/postgres/postgres.h"

#include <inttypes.h>
#include <stdio.h>

static const char kind[] = "PostgreSQL";

PGconn *postgres_session(struct postgres *postgres, size_t worker, struct error *err)
{
    PGconn **session = &postgres->sessions[worker];
    if (*session || !(*session = session_open(&postgres->base.location, postgres->purpose, err)) ||
        !postgres->snapshot[0])
        return *session;
    struct buffer sql = {0};
    buffer_append_string(&sql, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT ");
    sql_append_literal(&sql, slice_of_string(postgres->snapshot));
    return session_run_built(*session, &sql, err) == 0 ? *session : NULL;
}

void postgres_close(struct endpoint *endpoint)
{
    struct postgres *postgres = (struct postgres *)endpoint;
    for (size_t i = 0; i < CLONE_MAX_WORKERS; i++) {
        PQfinish(postgres->sessions[i]);
        postgres->sessions[i] = NULL;
    }
    postgres->snapshot[0] = '\0';
}

static void append_table(struct buffer *sql, const struct clone_table *table)
{
    const struct postgres_table *own = table->kind == kind ? table->own : NULL;
    buffer_append_string(sql, own && !own->partitioned ? "ONLY " : "");
    sql_append_qualified(sql, table->schema ? table->schema : "public", table->name);
}

/* TRUNCATE and a rewrite leave a table empty to an older snapshot. The lock keeps them off from now on, and
 * the table's file tells of one that came before it. */
static int hold_table(PGconn *session, const struct clone_table *table, struct error *err)
{
    struct buffer sql = {0};
    char oid[16], changed[8];
    buffer_append_string(&sql, "LOCK TABLE ");
    append_table(&sql, table);
    buffer_append_string(&sql, " IN ACCESS SHARE MODE");
    snprintf(oid, sizeof oid, "%" PRIu32, ((const struct postgres_table *)table->own)->oid);
    if (session_run_built(session, &sql, err) != 0 ||
        session_value(session,
                      "SELECT 1 FROM pg_class WHERE relkind = 'r' AND (oid = $1 OR oid IN (SELECT relid FROM"
                      " pg_partition_tree($1))) AND relfilenode IS DISTINCT FROM pg_relation_filenode(oid)",
                      oid, changed, sizeof changed, err) != 0)
        return -1;
    if (changed[0])
        return error_set(err, "40001", "Try again.", "table %s was truncated or rewritten as the copy began",
                         table_label(table->schema, table->name).text);
    return 0;
}

static int share(struct endpoint *endpoint, const struct table_load *loads, size_t count,
                 size_t *worker_count, struct error *err)
{
    PGconn *session = postgres_session((struct postgres *)endpoint, 0, err);
    (void)worker_count;
    for (size_t i = 0; session && i < count; i++)
        if (loads[i].table->own && hold_table(session, loads[i].table, err) != 0)
            return -1;
    return session ? 0 : -1;
}

static bool splits(const struct clone_table *table)
{
    return table->own != NULL;
}

static int read_part(struct endpoint *endpoint, size_t worker, const struct table_part *part,
                     struct row_sink *sink, struct error *err)
{
    PGconn *session = postgres_session((struct postgres *)endpoint, worker, err);
    if (!session || (PQtransactionStatus(session) == PQTRANS_IDLE &&
                     session_run(session, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", err) != 0))
        return -1;
    struct buffer sql = {0};
    buffer_append_string(&sql, "COPY (SELECT ");
    sql_append_columns(&sql, part->table);
    buffer_append_string(&sql, " FROM ");
    append_table(&sql, part->table);
    if (part->count > 1) {
        uint64_t pages = ((const struct postgres_table *)part->table->own)->page_count;
        buffer_printf(&sql, " WHERE ctid >= '(%" PRIu64 ",0)'", pages * part->number / part->count);
        if (part->number + 1 < part->count)
            buffer_printf(&sql, " AND ctid < '(%" PRIu64 ",0)'", pages * (part->number + 1) / part->count);
    }
    buffer_append_string(&sql, part->binary ? ") TO STDOUT (FORMAT binary)" : ") TO STDOUT");
    return session_copy_out(session, &sql, sink, err);
}

struct endpoint *postgres_open(const struct location *location, struct error *err)
{
    static const struct endpoint_methods methods = {
        kind,
        postgres_close,
        postgres_describe,
        share,
        splits,
        read_part,
        .release = postgres_close,
        .plan = postgres_plan,
        .stage = postgres_stage,
        .write = postgres_write,
        .finish = postgres_finish,
        .seal = postgres_seal,
        .commit = postgres_commit,
        .abandon = postgres_abandon,
        .passes_binary = postgres_passes_binary,
    };
    return endpoint_create(sizeof(struct postgres), &methods, location, err);
}
