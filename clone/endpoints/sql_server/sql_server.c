/* SQL Server: the catalog, the snapshot and the swap. */
#include "clone/endpoints/sql_server/parts.h"

#include "base/log.h"

/* Sessions cannot share a snapshot, so one reads everything. */
static int share(struct dialect_endpoint *endpoint, const struct table_load *loads, size_t count,
                 size_t *worker_count, struct error *err)
{
    struct buffer sql = {0};
    int64_t state;
    *worker_count = 1;
    buffer_append_string(&sql,
                         "SELECT snapshot_isolation_state FROM sys.databases WHERE database_id = DB_ID()");
    if (dialect_number(endpoint, 0, &sql, &state, err) != 0)
        return -1;
    if (state != 1 && count > 0)
        log_line(LOG_WARNING, "writes to the source's tables wait until the copy ends. To avoid that, run: "
                              "ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON");
    buffer_printf(&sql, "SET TRANSACTION ISOLATION LEVEL %s; BEGIN TRANSACTION",
                  state == 1 ? "SNAPSHOT" : "SERIALIZABLE");
    for (size_t i = 0; state != 1 && i < count; i++) {
        dialect_append_table(endpoint, &sql, "; SELECT TOP 1 1 FROM ", loads[i].table->schema,
                             loads[i].table->name);
        buffer_append_string(&sql, " WITH (TABLOCK, HOLDLOCK)");
    }
    return dialect_run(endpoint, 0, &sql, NULL, err);
}

/* Appends the table's name as a string. */
static void append_named(struct dialect_endpoint *endpoint, struct buffer *sql, const char *schema,
                         const char *name)
{
    struct buffer text = {0};
    dialect_append_table(endpoint, &text, "", schema, name);
    sql_server_append_string(sql, slice_of_string(buffer_string(&text)));
    sql->failed = sql->failed || text.failed;
    buffer_free(&text);
}

static int claim(struct dialect_endpoint *endpoint, const struct table_load *load, struct error *err)
{
    struct buffer sql = {0}, statement = {0};
    int64_t outcome;
    buffer_append_string(&sql, "DECLARE @outcome int; EXEC @outcome = sp_getapplock ");
    append_named(endpoint, &sql, load->schema, load->name);
    buffer_append_string(&sql, ", 'Exclusive', 'Session', 5000; SELECT @outcome");
    if (dialect_number(endpoint, 0, &sql, &outcome, err) != 0)
        return -1;
    if (outcome < 0)
        return error_set(err, "55006", NULL, "another job is writing this table");
    dialect_append_table(endpoint, &statement, "CREATE SCHEMA ", NULL, load->schema);
    buffer_append_string(&sql, "IF SCHEMA_ID(");
    sql_server_append_string(&sql, slice_of_string(load->schema));
    buffer_append_string(&sql, ") IS NULL EXEC(");
    sql_server_append_string(&sql, slice_of_string(buffer_string(&statement)));
    buffer_append_byte(&sql, ')');
    buffer_free(&statement);
    return dialect_run(endpoint, 0, &sql, NULL, err);
}

static int swap(struct dialect_endpoint *endpoint, const struct table_load *loads, size_t count,
                struct error *err)
{
    for (const struct table_load *load = loads; load < loads + count; load++) {
        struct buffer sql = {0};
        dialect_append_table(endpoint, &sql, "DROP TABLE IF EXISTS ", load->schema, load->name);
        buffer_append_string(&sql, "; EXEC sp_rename ");
        append_named(endpoint, &sql, load->schema, load_staged_name(load, "new").text);
        buffer_append_string(&sql, ", ");
        sql_server_append_string(&sql, slice_of_string(load->name));
        if (dialect_run(endpoint, 0, &sql, NULL, err) != 0)
            return -1;
    }
    return 0;
}

struct endpoint *sql_server_open(const struct location *location, struct error *err)
{
    static const struct dialect dialect = {
        '[',
        ']',
        "dbo",
        .max_insert_rows = 1000,
        .connect = sql_server_connect,
        .disconnect = sql_server_disconnect,
        .run = sql_server_run,
        .columns_sql =
            "SELECT c.TABLE_SCHEMA, c.TABLE_NAME, COLUMN_NAME, DATA_TYPE, DATA_TYPE,"
            " CASE IS_NULLABLE WHEN 'YES' THEN 1 ELSE 0 END, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION,"
            " COALESCE(NUMERIC_SCALE, DATETIME_PRECISION), COLLATION_NAME, NULL, 0, 0,"
            " CASE WHEN COLUMN_DEFAULT IS NULL THEN 0 ELSE 1 END FROM INFORMATION_SCHEMA.COLUMNS c"
            " JOIN INFORMATION_SCHEMA.TABLES t ON t.TABLE_SCHEMA = c.TABLE_SCHEMA AND t.TABLE_NAME = "
            "c.TABLE_NAME"
            " WHERE TABLE_TYPE = 'BASE TABLE' ORDER BY 1, 2, ORDINAL_POSITION",
        .indexes_sql =
            "SELECT OBJECT_SCHEMA_NAME(i.object_id), OBJECT_NAME(i.object_id), i.name, i.is_primary_key,"
            " i.is_unique, CASE i.has_filter WHEN 0 THEN COL_NAME(i.object_id, k.column_id) END,"
            " k.is_descending_key FROM sys.indexes i JOIN sys.index_columns k ON k.object_id = i.object_id"
            " AND k.index_id = i.index_id WHERE k.key_ordinal > 0 ORDER BY i.object_id, i.index_id, "
            "k.key_ordinal",
        .read_type = sql_server_read_type,
        .share = share,
        .append_type = sql_server_append_type,
        .append_string = sql_server_append_string,
        .append_bytes = sql_server_append_bytes,
        .claim = claim,
        .swap = swap,
        .begin_sql = "BEGIN TRANSACTION",
    };
    struct endpoint *endpoint = location_check_options(location, (const char *const[]){NULL}, err) == 0
                                    ? dialect_open("SQL Server", &dialect, location, err)
                                    : NULL;
    if (endpoint) /* It pads a float's text, and gives a time more digits than PostgreSQL keeps. */
        ((struct dialect_endpoint *)endpoint)->methods.needs_checking = true;
    return endpoint;
}
