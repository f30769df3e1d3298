/* PostgreSQL as a target. Rows go into a table beside the old one, indexes are built afterwards, and one
 * transaction swaps all the tables. */
#include "clone/postgres/postgres.h"

#include <inttypes.h>
#include <stdio.h>

/* The `own` of a load. */
struct postgres_load {
    struct postgres_table columns; /* the types and collations that the target has */
    bool from_postgres, binary;
    const struct clone_index **steps;
};

static struct staged_name step_name(const struct table_load *load, size_t step)
{
    struct staged_name name = load_staged_name(load, "new");
    size_t size = strlen(name.text);
    snprintf(name.text + size, sizeof name.text - size, "_%zu", step);
    return name;
}

/* Runs a query whose $1 is the name of a table. Returns whether it gives a value, or -1. */
static int ask_of_table(PGconn *session, const char *sql, const char *schema, const char *name, char *value,
                        size_t size, struct error *err)
{
    struct buffer qualified = {0};
    sql_append_qualified(&qualified, schema, name);
    int status = session_value(session, sql, buffer_string(&qualified), value, size, err);
    buffer_free(&qualified);
    return status != 0 ? -1 : value[0] != '\0';
}

static int exists(PGconn *session, const char *schema, const char *name, struct error *err)
{
    char value[8];
    return ask_of_table(session, "SELECT to_regclass($1)", schema, name, value, sizeof value, err);
}

/* Keeps the source's own type if the target has it too. */
static int plan_type(PGconn *session, const struct table_load *load, size_t at, const char **type,
                     struct error *err)
{
    const struct clone_column *column = &load->table->columns[at];
    char found[8];
    if (!column->own_type)
        return 0;
    if (session_value(session, "SELECT to_regtype($1)", column->own_type, found, sizeof found, err) != 0)
        return -1;
    *type = found[0] ? column->own_type : NULL;
    if (!found[0])
        table_note(load->table, column->name, "the target has no type %s, so it becomes text",
                   column->own_type);
    return 0;
}

static int plan_collation(struct endpoint *endpoint, PGconn *session, const struct table_load *load,
                          size_t at, const char **collation, struct error *err)
{
    static const char sql[] =
        "SELECT CASE WHEN datcollate = $1 AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c' THEN "
        "'default'"
        " ELSE (SELECT min(collname::text) FROM pg_collation WHERE collnamespace = 'pg_catalog'::regnamespace"
        " AND collencoding IN (-1, d.encoding) AND (collname = $1 OR lower(replace(collcollate, '-', ''))"
        " = lower(replace($1, '-', '')))) END FROM pg_database d WHERE datname = current_database()";
    const struct clone_column *column = &load->table->columns[at];
    const char *named = ((const struct postgres_table *)load->table->own)->column_collations[at];
    const char *wanted = named ? named : column->collation;
    char found[80] = "";
    if (wanted && session_value(session, sql, wanted, found, sizeof found, err) != 0)
        return -1;
    if (!found[0] && (wanted || column->own_order))
        table_note(load->table, column->name, "collation %s is not kept, so text may sort otherwise",
                   wanted ? wanted : column->own_order);
    if (found[0] && strcmp(found, "default") != 0 &&
        !(*collation = arena_string(&endpoint->arena, slice_of_string(found))))
        return error_no_memory(err);
    return 0;
}

static int plan_columns(struct endpoint *endpoint, PGconn *session, struct table_load *load,
                        struct postgres_load *own, struct error *err)
{
    const struct clone_table *table = load->table;
    const char **texts = arena_array(&endpoint->arena, 2 * table->column_count, sizeof *texts);
    if (!texts)
        return error_no_memory(err);
    own->columns.column_types = texts;
    own->columns.column_collations = texts + table->column_count;
    own->binary = own->from_postgres && !load->appends;
    for (size_t i = 0; own->from_postgres && i < table->column_count; i++) {
        if (plan_type(session, load, i, &texts[i], err) != 0 ||
            plan_collation(endpoint, session, load, i, &texts[table->column_count + i], err) != 0)
            return -1;
        /* The binary forms of other types may hold OIDs, or may not exist. */
        own->binary =
            own->binary && !table->columns[i].own_type && table->columns[i].type->oid < FIRST_USER_OID;
    }
    if (!own->from_postgres)
        table_note_foreign(table);
    return 0;
}

static int check_replica(PGconn *session, const struct table_load *load, struct error *err)
{
    static const char sql[] = "SELECT 1 FROM pg_class WHERE oid = to_regclass($1)"
                              " AND obj_description(oid, 'pg_class') IS DISTINCT FROM '" REPLICA_MARK "'";
    char value[8];
    int is_foreign =
        load->is_replica ? ask_of_table(session, sql, load->schema, load->name, value, sizeof value, err) : 0;
    return is_foreign > 0 ? load_refuse_foreign(load, err) : is_foreign;
}

int postgres_plan(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    const struct clone_table *table = load->table;
    PGconn *session = postgres_session((struct postgres *)endpoint, 0, err);
    struct postgres_load *own = load->own = arena_array(&endpoint->arena, 1, sizeof *own);
    if (!session || definition_check_names(load, err) != 0)
        return -1;
    if (!own || !(own->steps = arena_array(&endpoint->arena, table->index_count + 1, sizeof *own->steps)))
        return error_no_memory(err);
    load->schema = load->schema ? load->schema : "public";
    own->from_postgres = table->kind == endpoint->methods->kind && table->own;
    if (load->appends) {
        int found = exists(session, load->schema, load->name, err);
        return found > 0   ? 0
               : found < 0 ? -1
                           : error_set(err, "42P01", NULL, "the target has no table \"%s\"", load->name);
    }
    if (check_replica(session, load, err) != 0 || plan_columns(endpoint, session, load, own, err) != 0)
        return -1;
    if (table->left_behind)
        table_note(table, NULL, "not copied: %s", table->left_behind);
    if (table->key.column_count > 0)
        own->steps[load->step_count++] = &table->key;
    for (size_t i = 0; i < table->index_count; i++)
        if (own->from_postgres || table->indexes[i].column_count > 0)
            own->steps[load->step_count++] = &table->indexes[i];
    struct buffer sql = {0};
    definition_append_table(&sql, load, load->name, &own->columns, true);
    return (load->definition = buffer_keep(&sql, &endpoint->arena, err)) ? 0 : -1;
}

static void append_staged(struct buffer *sql, const char *before, const struct table_load *load)
{
    buffer_append_string(sql, before);
    sql_append_qualified(sql, load->schema, load_staged_name(load, "new").text);
}

/* The lock lasts as long as the session, so that of a killed job goes with it. */
static int claim(PGconn *session, struct table_load *load, struct error *err)
{
    char value[32], wanted[32];
    struct staged_name name = load_staged_name(load, "new");
    int status = session_run(session, "SET lock_timeout = '5s'", err);
    if (status == 0)
        status = ask_of_table(session, "SELECT pg_advisory_lock(hashtextextended($1, 0))", load->schema,
                              name.text, value, sizeof value, err);
    if (status < 0) {
        load->own = NULL;
        return error_is(err, "55P03") ? error_set(err, "55006", NULL, "another job is writing this table")
                                      : -1;
    }
    if (session_run(session, "RESET lock_timeout", err) != 0 ||
        ask_of_table(session, "SELECT obj_description(to_regclass($1), 'pg_class')", load->schema, name.text,
                     value, sizeof value, err) < 0)
        return -1;
    snprintf(wanted, sizeof wanted, "%" PRIu64, table_fingerprint(load->table) + load->appends);
    load->is_kept = load->resumes && strcmp(value, wanted) == 0;
    return 0;
}

int postgres_stage(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    PGconn *session = ((struct postgres *)endpoint)->sessions[0];
    const struct postgres_load *own = load->own;
    if (claim(session, load, err) != 0 || (!load->appends && definition_make_needs(session, load, err) != 0))
        return -1;
    if (load->is_kept)
        return 0;
    struct buffer sql = {0};
    append_staged(&sql, "DROP TABLE IF EXISTS ", load);
    buffer_append_string(&sql, "; ");
    if (load->appends) {
        append_staged(&sql, "CREATE TABLE ", load);
        buffer_append_string(&sql, " AS SELECT ");
        sql_append_columns(&sql, load->table);
        buffer_append_string(&sql, " FROM ");
        sql_append_qualified(&sql, load->schema, load->name);
        buffer_append_string(&sql, " WITH NO DATA");
    } else {
        definition_append_table(&sql, load, load_staged_name(load, "new").text, &own->columns, false);
    }
    return session_run_built(session, &sql, err);
}

struct row_writer *postgres_write(struct endpoint *endpoint, size_t worker, struct table_load *load,
                                  const struct table_part *part, struct error *err)
{
    PGconn *session = postgres_session((struct postgres *)endpoint, worker, err);
    return session ? session_copy_in(session, load->schema, load_staged_name(load, "new").text, part, err)
                   : NULL;
}

int postgres_finish(struct endpoint *endpoint, size_t worker, struct table_load *load, size_t step,
                    struct error *err)
{
    PGconn *session = postgres_session((struct postgres *)endpoint, worker, err);
    const struct postgres_load *own = load->own;
    const struct clone_index *index = own->steps[step];
    struct clone_index key = {.unique = true, .columns = index->columns, .column_count = index->column_count};
    struct buffer sql = {0};
    if (!session)
        return -1;
    buffer_append_string(&sql, "SET maintenance_work_mem = '256MB'; ");
    if (index ==
        &load->table->key) { /* The constraint comes at the swap, since it would block other steps. */
        buffer_printf(&sql, "CREATE UNIQUE INDEX %s", step_name(load, step).text);
        append_staged(&sql, " ON ", load);
        definition_append_key(&sql, &key, load->table, false);
        return session_run_built(session, &sql, err);
    }
    definition_append_index(&sql, load, load_staged_name(load, "new").text, index, step_name(load, step).text,
                            own->from_postgres);
    if (session_run_built(session, &sql, err) == 0)
        return 0;
    if (strncmp(err->sqlstate, "42", 2) != 0 && !error_is(err, "3F000"))
        return -1;
    table_note(load->table, NULL, "index \"%s\" is left out: %s", index->name, err->message);
    return 0;
}

int postgres_seal(struct endpoint *endpoint, size_t worker, struct table_load *load, struct error *err)
{
    PGconn *session = postgres_session((struct postgres *)endpoint, worker, err);
    struct buffer sql = {0};
    if (!session)
        return -1;
    append_staged(&sql, "ANALYZE ", load);
    append_staged(&sql, "; COMMENT ON TABLE ", load);
    buffer_printf(&sql, " IS '%" PRIu64 "'", table_fingerprint(load->table) + load->appends);
    return session_run_built(session, &sql, err);
}

/* The source's name if it is free. Other databases let two tables have indexes of one name. */
static int name_index(PGconn *session, const struct table_load *load, size_t step, struct error *err)
{
    const struct clone_index *index = ((const struct postgres_load *)load->own)->steps[step];
    bool is_key = index == &load->table->key;
    struct staged_name staged = step_name(load, step);
    int built = exists(session, load->schema, staged.text, err), taken = 1;
    char name[64];
    if (built <= 0)
        return built;
    for (unsigned attempt = !index->name || strcmp(load->name, load->table->name) != 0; taken > 0;
         attempt++) {
        struct error cut;
        int size = (int)strnlen(load->name, sizeof name - 16);
        while (text_check(slice_of(load->name, (size_t)size), &cut) != 0 && size > 0)
            size--;
        if (attempt == 0 && strlen(index->name) < sizeof name)
            snprintf(name, sizeof name, "%s", index->name);
        else
            snprintf(name, sizeof name, "%.*s_%s%.0u", size, load->name, is_key ? "pkey" : "idx",
                     attempt - !!attempt);
        taken = exists(session, load->schema, name, err);
    }
    if (taken < 0)
        return -1;
    struct buffer sql = {0};
    buffer_append_string(&sql, is_key ? "ALTER TABLE " : "ALTER INDEX ");
    sql_append_qualified(&sql, load->schema, is_key ? load->name : staged.text);
    buffer_append_string(&sql, is_key ? " ADD CONSTRAINT " : " RENAME TO ");
    sql_append_name(&sql, name);
    if (is_key)
        buffer_printf(&sql, " PRIMARY KEY USING INDEX %s", staged.text);
    return session_run_built(session, &sql, err);
}

static int put_in_place(PGconn *session, const struct table_load *load, struct error *err)
{
    struct buffer sql = {0};
    if (load->appends) {
        buffer_append_string(&sql, "INSERT INTO ");
        sql_append_qualified(&sql, load->schema, load->name);
        buffer_append_string(&sql, " (");
        sql_append_columns(&sql, load->table);
        append_staged(&sql, ") OVERRIDING SYSTEM VALUE TABLE ", load);
        append_staged(&sql, "; DROP TABLE ", load);
    } else {
        append_staged(&sql, "COMMENT ON TABLE ", load);
        append_staged(
            &sql, load->is_replica ? " IS '" REPLICA_MARK "'; ALTER TABLE " : " IS NULL; ALTER TABLE ", load);
        buffer_append_string(&sql, " RENAME TO ");
        sql_append_name(&sql, load->name);
    }
    int status = session_run_built(session, &sql, err);
    const struct postgres_load *own = load->own;
    for (size_t step = 0; status == 0 && step <= load->table->index_count && own->steps[step]; step++)
        status = name_index(session, load, step, err);
    if (status != 0)
        error_context(err, "table %s", table_label(load->schema, load->name).text);
    return status;
}

int postgres_commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err)
{
    PGconn *session = ((struct postgres *)endpoint)->sessions[0];
    if (count == 0)
        return 0;
    /* One statement, so that the old tables may refer to each other. Triggers expect the usual path. */
    struct buffer sql = {0};
    const char *separator = "; DROP TABLE IF EXISTS ";
    buffer_append_string(&sql, "BEGIN; SET LOCAL search_path TO DEFAULT; SET LOCAL row_security TO DEFAULT");
    for (size_t i = 0; i < count; i++)
        if (!loads[i].appends) {
            buffer_append_string(&sql, separator);
            sql_append_qualified(&sql, loads[i].schema, loads[i].name);
            separator = ", ";
        }
    int status = session_run_built(session, &sql, err);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = put_in_place(session, &loads[i], err);
    struct error ignored;
    if (status != 0)
        session_run(session, "ROLLBACK", &ignored);
    return status == 0 ? session_run(session, "COMMIT", err) : -1;
}

void postgres_abandon(struct endpoint *endpoint, struct table_load *load)
{
    struct buffer sql = {0};
    struct error ignored;
    if (!load->own) /* It is another job's. */
        return;
    append_staged(&sql, "DROP TABLE IF EXISTS ", load);
    session_run_built(((struct postgres *)endpoint)->sessions[0], &sql, &ignored);
}

bool postgres_passes_binary(const struct table_load *load)
{
    return ((const struct postgres_load *)load->own)->binary;
}
