#include "clone/postgres/session.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_SETTINGS = 120, COPY_CHUNK_BYTES = 128 << 10, NODE_PORT = 5439 };

/* Time-outs that are set for the role would end a long copy, and row security would shorten it unseen. */
static const char settings[] =
    "SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = 'UTC'; SET extra_float_digits = 3;"
    "SET bytea_output = hex; SET standard_conforming_strings = on; SET statement_timeout = 0;"
    "SET idle_in_transaction_session_timeout = 0; SET row_security = off; SET synchronize_seqscans = off;"
    "SET max_parallel_workers_per_gather = 0; SET jit = off; SET search_path = pg_catalog";

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

int session_error(PGconn *session, const PGresult *result, struct error *err)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!sqlstate) {
        const char *message = PQerrorMessage(session);
        return error_set(err, "08006", NULL, "%.*s", (int)strcspn(message, "\n"),
                         *message ? message : "the server has ended the connection");
    }
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    return error_set(err, sqlstate, detail ? detail : PQresultErrorField(result, PG_DIAG_MESSAGE_HINT), "%s",
                     PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
}

PGconn *session_open(const struct location *location, enum session_purpose purpose, struct error *err)
{
    char port[16] = "";
    if (location->port || purpose == SESSION_NODE)
        snprintf(port, sizeof port, "%u", location->port ? location->port : NODE_PORT);
    const char *keys[MAX_SETTINGS] = {"host",
                                      "port",
                                      "user",
                                      "password",
                                      "dbname",
                                      "fallback_application_name",
                                      "connect_timeout",
                                      "keepalives_idle"},
               *values[MAX_SETTINGS] = {location->host, port,     location->user, location->password,
                                        location->path, "ectype", "10",           "30"};
    struct arena arena = {0};
    size_t count = 0;
    while (keys[count])
        count++;
    for (size_t i = 0; i < location->option_count; i++, count++) {
        size_t size = strcspn(location->options[i], "=");
        keys[count] = arena_string(&arena, slice_of(location->options[i], size));
        values[count] = location->options[i] + size + 1;
    }
    keys[count] = "client_encoding";
    values[count++] = "UTF8";
    keys[count] = "replication";
    values[count] = purpose == SESSION_REPLICATION ? "database" : NULL;
    PGconn *session = PQconnectdbParams(keys, values, false);
    arena_free(&arena);
    PQsetNoticeProcessor(session, ignore_notice, NULL);
    if (PQstatus(session) != CONNECTION_OK)
        session_error(session, NULL, err);
    else if (purpose == SESSION_NODE || session_run(session, settings, err) == 0)
        return session;
    PQfinish(session);
    return NULL;
}

PGresult *session_query(PGconn *session, const char *sql, const char *parameter, struct error *err)
{
    PGresult *result =
        parameter ? PQexecParams(session, sql, 1, NULL, &parameter, NULL, NULL, 0) : PQexec(session, sql);
    if (PQresultStatus(result) != PGRES_FATAL_ERROR && PQresultStatus(result) != PGRES_BAD_RESPONSE)
        return result;
    session_error(session, result, err);
    PQclear(result);
    return NULL;
}

int session_run(PGconn *session, const char *sql, struct error *err)
{
    PGresult *result = session_query(session, sql, NULL, err);
    PQclear(result);
    return result ? 0 : -1;
}

int session_run_built(PGconn *session, struct buffer *sql, struct error *err)
{
    const char *text = buffer_string(sql);
    int status = sql->failed ? error_no_memory(err) : session_run(session, text, err);
    buffer_free(sql);
    *sql = (struct buffer){0};
    return status;
}

int session_value(PGconn *session, const char *sql, const char *parameter, char *value, size_t size,
                  struct error *err)
{
    PGresult *result = session_query(session, sql, parameter, err);
    snprintf(value, size, "%s", PQntuples(result) > 0 ? PQgetvalue(result, 0, 0) : "");
    PQclear(result);
    return result ? 0 : -1;
}

void sql_append_name(struct buffer *sql, const char *name)
{
    buffer_append_quoted(sql, '"', '"', slice_of_string(name));
}

void sql_append_qualified(struct buffer *sql, const char *schema, const char *name)
{
    if (schema) {
        sql_append_name(sql, schema);
        buffer_append_byte(sql, '.');
    }
    sql_append_name(sql, name);
}

void sql_append_literal(struct buffer *sql, struct slice text)
{
    buffer_append_quoted(sql, '\'', '\'', text);
}

void sql_append_columns(struct buffer *sql, const struct clone_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_append_string(sql, i ? ", " : "");
        sql_append_name(sql, table->columns[i].name);
    }
}

/* Reads what is left of a statement's results. `failed_row` may be NULL. */
static int take_results(PGconn *session, uint64_t *failed_row, struct error *err)
{
    int status = 0;
    for (PGresult *result; (result = PQgetResult(session));) {
        ExecStatusType outcome = PQresultStatus(result);
        if (status == 0 && outcome != PGRES_COMMAND_OK) {
            const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
            const char *copy = context ? strstr(context, "COPY ") : NULL;
            const char *line = copy ? strstr(copy, ", line ") : NULL;
            if (line && failed_row)
                *failed_row = strtoull(line + strlen(", line "), NULL, 10);
            status = session_error(session, result, err);
        }
        PQclear(result);
        if (outcome == PGRES_COPY_IN || outcome == PGRES_COPY_OUT)
            break; /* The connection is lost, and libpq would say this for ever. */
    }
    return status;
}

/* A failure would end the transaction, and so the snapshot, but for the savepoint. */
static void roll_back_part(PGconn *session, bool has_savepoint)
{
    struct error ignored;
    if (has_savepoint)
        session_run(session, "ROLLBACK TO part", &ignored);
}

static void give_up_copy(PGconn *session, bool has_savepoint)
{
    char problem[256], *row;
    struct error ignored;
    PGcancel *cancel = PQgetCancel(session);
    PQcancel(cancel, problem, sizeof problem);
    PQfreeCancel(cancel);
    while (PQgetCopyData(session, &row, false) > 0)
        PQfreemem(row);
    take_results(session, NULL, &ignored);
    roll_back_part(session, has_savepoint);
}

int session_copy_out(PGconn *session, struct buffer *sql, struct row_sink *sink, struct error *err)
{
    bool has_savepoint = PQtransactionStatus(session) == PQTRANS_INTRANS;
    int status = has_savepoint ? session_run(session, "SAVEPOINT part", err) : 0;
    if (status != 0)
        buffer_free(sql);
    if (status != 0 || session_run_built(session, sql, err) != 0) {
        roll_back_part(session, has_savepoint);
        return -1;
    }
    char *row;
    for (int size; status == 0 && (size = PQgetCopyData(session, &row, false)) > 0; PQfreemem(row))
        status = sink->put(sink, slice_of(row, (size_t)size), err);
    if (status != 0)
        give_up_copy(session, has_savepoint);
    if (status != 0 || take_results(session, NULL, err) != 0)
        return -1;
    return has_savepoint ? session_run(session, "RELEASE part", err) : 0;
}

struct copy_writer {
    struct row_writer base;
    PGconn *session;
    struct buffer chunk;
    bool ended;
};

static int send_chunk(struct copy_writer *writer, struct error *err)
{
    if (writer->chunk.failed)
        return error_no_memory(err);
    int sent = PQputCopyData(writer->session, (const char *)writer->chunk.data, (int)writer->chunk.size);
    buffer_clear(&writer->chunk);
    return sent > 0 ? 0 : session_error(writer->session, NULL, err);
}

static int put_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct copy_writer *writer = (struct copy_writer *)sink;
    buffer_append(&writer->chunk, row.data, row.size);
    return writer->chunk.size >= COPY_CHUNK_BYTES || writer->chunk.failed ? send_chunk(writer, err) : 0;
}

static int end_copy(struct row_writer *base, struct error *err)
{
    struct copy_writer *writer = (struct copy_writer *)base;
    if (send_chunk(writer, err) != 0)
        return -1;
    writer->ended = true;
    PQputCopyEnd(writer->session, NULL);
    return take_results(writer->session, &base->failed_row, err);
}

static void free_writer(struct row_writer *base)
{
    struct copy_writer *writer = (struct copy_writer *)base;
    struct error ignored;
    if (!writer->ended) {
        PQputCopyEnd(writer->session, "the clone has failed");
        take_results(writer->session, NULL, &ignored);
    }
    buffer_free(&writer->chunk);
    free(writer);
}

struct row_writer *session_copy_in(PGconn *session, const char *schema, const char *name,
                                   const struct table_part *part, struct error *err)
{
    struct copy_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        error_no_memory(err);
        return NULL;
    }
    *writer = (struct copy_writer){{{put_row}, .end = end_copy, .free = free_writer}, session};
    struct buffer sql = {0};
    buffer_append_string(&sql, "COPY ");
    sql_append_qualified(&sql, schema, name);
    buffer_append_string(&sql, part->table->column_count ? " (" : "");
    sql_append_columns(&sql, part->table);
    buffer_printf(&sql, "%s FROM STDIN%s", part->table->column_count ? ")" : "",
                  part->binary ? " (FORMAT binary)" : "");
    if (session_run_built(session, &sql, err) == 0)
        return &writer->base;
    free(writer);
    return NULL;
}
