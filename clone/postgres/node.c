/* A node of ectype's, through its SQL port. A clone replaces no table there. A replica is staged beside the
 * old one, and the node swaps them. */
#include "clone/postgres/postgres.h"

#include "types/collation.h"

#include <stdlib.h>

/* The `own` of a load. */
struct node_load {
    struct postgres_table columns;
    const char *name;   /* of the table that the rows go into */
    bool is_unfinished; /* this job has made the table, and has not committed it */
};

static int read_part(struct endpoint *endpoint, size_t worker, const struct table_part *part,
                     struct row_sink *sink, struct error *err)
{
    PGconn *session = postgres_session((struct postgres *)endpoint, worker, err);
    if (!session || (PQtransactionStatus(session) == PQTRANS_IDLE && session_run(session, "BEGIN", err) != 0))
        return -1;
    struct buffer sql = {0};
    buffer_append_string(&sql, "COPY (SELECT ");
    sql_append_columns(&sql, part->table);
    buffer_append_string(&sql, " FROM ");
    sql_append_qualified(&sql, part->table->schema, part->table->name);
    buffer_append_string(&sql, ") TO STDOUT");
    return session_copy_out(session, &sql, sink, err);
}

static int check_old_table(PGconn *session, const struct table_load *load, struct error *err)
{
    struct buffer sql = {0};
    char state[2];
    buffer_append_string(&sql, "SELECT CASE WHEN topic IS NULL THEN 'c' ELSE 't' END FROM ectype.tables"
                               " WHERE table_name = $1 AND schema_name = ");
    sql_append_literal(&sql, slice_of_string(load->schema));
    int status = session_value(session, buffer_string(&sql), load->name, state, sizeof state, err);
    buffer_free(&sql);
    if (status != 0)
        return -1;
    if (state[0] == 't')
        return error_set(err, "25006", "Drop it first.", "the node fills \"%s\" from a topic", load->name);
    if (!state[0] && load->appends)
        return error_set(err, "42P01", NULL, "the target has no table \"%s\"", load->name);
    if (state[0] && !load->appends && !load->only_defines)
        return error_set(
            err, "42P07",
            "Drop it first, or clone into the node's topics (kafka:// or log://), which swap whole tables.",
            "the node has a table \"%s\", and ectype:// cannot replace it in one step", load->name);
    return 0;
}

static void note_notice(void *load, const PGresult *notice)
{
    if (load)
        table_note(((const struct table_load *)load)->table, NULL, "%s",
                   PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

static int call_replica(PGconn *session, const char *step, struct table_load *load, struct error *err)
{
    const char *arguments[] = {step,
                               load->schema,
                               load->name,
                               ((const struct node_load *)load->own)->name,
                               load->table->seed ? load->table->seed : "",
                               load->overwrites ? "FULL_OVERWRITE" : "FULL"};
    struct buffer sql = {0};
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        buffer_append_string(&sql, i ? ", " : "CALL ectype.replica(");
        sql_append_literal(&sql, slice_of_string(arguments[i]));
    }
    buffer_append_byte(&sql, ')');
    PQsetNoticeReceiver(session, note_notice, load);
    int status = session_run_built(session, &sql, err);
    PQsetNoticeReceiver(session, note_notice, NULL);
    return status;
}

/* No two jobs have the same staged table, so one cannot install another's. */
static int plan_replica(struct endpoint *endpoint, PGconn *session, struct table_load *load,
                        struct error *err)
{
    struct buffer name = {0};
    buffer_printf(&name, "%s_%08x", load_staged_name(load, "new").text, arc4random());
    return (((struct node_load *)load->own)->name = buffer_keep(&name, &endpoint->arena, err))
               ? call_replica(session, "check", load, err)
               : -1;
}

static int drop_table(PGconn *session, const char *schema, const char *name, struct error *err)
{
    struct buffer sql = {0};
    buffer_append_string(&sql, "DROP TABLE IF EXISTS ");
    sql_append_qualified(&sql, schema, name);
    return session_run_built(session, &sql, err);
}

/* Those of jobs that were killed. */
static int drop_staged(PGconn *session, const struct table_load *load, struct error *err)
{
    PGresult *result = session_query(
        session, "SELECT schema_name, table_name FROM ectype.tables WHERE strpos(table_name, $1) = 1",
        load_staged_name(load, "new").text, err);
    int status = result ? 0 : -1;
    for (int i = 0; status == 0 && i < PQntuples(result); i++)
        if (strcmp(PQgetvalue(result, i, 0), load->schema) == 0)
            status = drop_table(session, load->schema, PQgetvalue(result, i, 1), err);
    PQclear(result);
    return status;
}

static int plan(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    const struct clone_table *table = load->table;
    PGconn *session = postgres_session((struct postgres *)endpoint, 0, err);
    struct node_load *own = load->own = arena_array(&endpoint->arena, 1, sizeof *own);
    const char **texts = arena_array(&endpoint->arena, 2 * table->column_count, sizeof *texts);
    load->schema = load->schema ? load->schema : "public";
    if (!own || !texts)
        return error_no_memory(err);
    own->name = load->name;
    if (!session || definition_check_names(load, err) != 0 ||
        (load->is_replica ? plan_replica(endpoint, session, load, err)
                          : check_old_table(session, load, err)) != 0)
        return -1;
    own->columns.column_types = texts;
    own->columns.column_collations = texts + table->column_count;
    for (size_t i = 0; i < table->column_count; i++)
        if (type_is_collatable(table->columns[i].type))
            texts[table->column_count + i] = table->columns[i].collation;
    table_note_foreign(table);
    struct buffer sql = {0};
    definition_append_table(&sql, load, load->name, &own->columns, true);
    return (load->definition = buffer_keep(&sql, &endpoint->arena, err)) ? 0 : -1;
}

static int stage(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    PGconn *session = ((struct postgres *)endpoint)->sessions[0];
    struct node_load *own = load->own;
    struct buffer sql = {0};
    if (load->appends)
        return 0;
    bool has_seed = load->is_replica && load->table->seed;
    /* A seed has its enums whole, though CREATE TYPE may refuse the names that events gave them. */
    if ((definition_make_needs(session, load, err) != 0 && !has_seed) ||
        (load->is_replica && drop_staged(session, load, err) != 0))
        return -1;
    if (!has_seed)
        definition_append_table(&sql, load, own->name, &own->columns, true);
    own->is_unfinished =
        (has_seed ? call_replica(session, "stage", load, err) : session_run_built(session, &sql, err)) == 0;
    return own->is_unfinished ? 0 : -1;
}

static struct row_writer *write_part(struct endpoint *endpoint, size_t worker, struct table_load *load,
                                     const struct table_part *part, struct error *err)
{
    PGconn *session = postgres_session((struct postgres *)endpoint, worker, err);
    return session ? session_copy_in(session, load->schema, ((const struct node_load *)load->own)->name, part,
                                     err)
                   : NULL;
}

static int make_indexes(PGconn *session, const struct table_load *load, struct error *err)
{
    const struct clone_table *table = load->table;
    for (const struct clone_index *index = table->indexes; index < table->indexes + table->index_count;
         index++) {
        int status = 0;
        for (int named = 1; named >= 0 && index->column_count > 0; named--) {
            struct buffer sql = {0};
            definition_append_index(&sql, load, load->name, index, named ? index->name : NULL, false);
            if ((status = session_run_built(session, &sql, err)) == 0 || !error_is(err, "42P07"))
                break;
        }
        if (status != 0 && strncmp(err->sqlstate, "42", 2) != 0 && !error_is(err, "0A000"))
            return -1;
        if (status != 0)
            table_note(table, NULL, "index \"%s\" is left out: %s", index->name, err->message);
    }
    return 0;
}

static int commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err)
{
    struct postgres *node = (struct postgres *)endpoint;
    for (struct table_load *load = loads; load < loads + count; load++) {
        if (load->is_replica && call_replica(node->sessions[0], "install", load, err) != 0)
            return -1;
        ((struct node_load *)load->own)->is_unfinished = false;
        if (!load->appends && make_indexes(node->sessions[0], load, err) != 0)
            return -1;
    }
    return 0;
}

static void abandon(struct endpoint *endpoint, struct table_load *load)
{
    const struct node_load *own = load->own;
    struct error ignored;
    if (own->is_unfinished)
        drop_table(((struct postgres *)endpoint)->sessions[0], load->schema, own->name, &ignored);
}

struct endpoint *ectype_open(const struct location *location, struct error *err)
{
    static const struct endpoint_methods methods = {
        "ectype",          postgres_close,     node_describe,      node_share,
        .read = read_part, .plan = plan,       .stage = stage,     .write = write_part,
        .commit = commit,  .abandon = abandon, .route = ROUTE_SQL, .takes_one_part = true};
    struct endpoint *endpoint = endpoint_create(sizeof(struct postgres), &methods, location, err);
    if (endpoint)
        ((struct postgres *)endpoint)->purpose = SESSION_NODE;
    return endpoint;
}
