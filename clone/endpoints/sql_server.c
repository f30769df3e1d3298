/* SQL Server, through FreeTDS's DB-Library. The server converts every value to text, so only text is read. */
#include "clone/endpoints/dialect.h"

#include "base/log.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sybdb.h>

enum {
    DEFAULT_PORT = 1433,
    CONNECT_TIMEOUT_S = 10,
    WORST_NOTICE = 10,
    MAX_SHORT_TEXT = 2000,
    MAX_DIGITS = 38
};

/* DB-Library reports through two handlers for the whole process, on the thread of the call that failed. */
static _Thread_local struct error failure;

static const char *sqlstate_of(DBINT number)
{
    static const struct {
        DBINT number;
        const char *sqlstate;
    } known[] = {{207, "42703"},  {208, "42P01"},  {220, "22003"},  {241, "22007"},  {242, "22008"},
                 {245, "22P02"},  {515, "23502"},  {1505, "23505"}, {1919, "42000"}, {1946, "22001"},
                 {2601, "23505"}, {2627, "23505"}, {2628, "22001"}, {8114, "22P02"}, {8115, "22003"},
                 {8152, "22001"}, {18456, "28P01"}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].number == number)
            return known[i].sqlstate;
    return "58000";
}

/* NOLINTBEGIN(readability-non-const-parameter): the library's signatures */
static int on_message(DBPROCESS *session, DBINT number, int state, int severity, char *text, char *server,
                      char *procedure, int line)
{
    (void)session, (void)state, (void)server, (void)procedure, (void)line;
    if (severity > WORST_NOTICE && !failure.sqlstate[0])
        error_describe(&failure, sqlstate_of(number), NULL, "%s", text);
    return 0;
}

static int on_error(DBPROCESS *session, int severity, int number, int system_number, char *text,
                    char *system_text)
{
    (void)session, (void)severity, (void)number;
    if (!failure.sqlstate[0])
        error_describe(&failure, "08006", NULL, "%s%s%s", text, system_number > 0 && system_text ? ": " : "",
                       system_number > 0 && system_text ? system_text : "");
    return INT_CANCEL;
}
/* NOLINTEND(readability-non-const-parameter) */

static int take_failure(struct error *err)
{
    if (!failure.sqlstate[0])
        return error_set(err, "08006", NULL, "SQL Server has failed, and has not said why");
    *err = failure;
    return -1;
}

/* Empty text may have no data either, so only an indicator tells it from NULL. */
static int take_row(DBPROCESS *session, const DBINT *indicators, struct slice *values, struct buffer *texts,
                    struct result_sink *sink, struct error *err)
{
    int count = dbnumcols(session);
    buffer_clear(texts);
    for (int i = 0; i < count; i++) {
        size_t start = texts->size;
        const BYTE *data = dbdata(session, i + 1);
        char number[64];
        int type = dbcoltype(session, i + 1);
        if (data && type != SYBCHAR && type != SYBVARCHAR && type != SYBTEXT && type != SYBNTEXT &&
            dbconvert(session, type, data, dbdatlen(session, i + 1), SYBCHAR, (BYTE *)number, -1) > 0)
            buffer_append_string(texts, number);
        else if (data)
            buffer_append(texts, data, (size_t)dbdatlen(session, i + 1));
        values[i].size = texts->size - start;
        buffer_append_byte(texts, 0);
    }
    if (texts->failed)
        return error_no_memory(err);
    const uint8_t *at = texts->data;
    for (int i = 0; i < count; at += values[i++].size + 1)
        values[i].data = indicators[i] == -1 ? NULL : at;
    return sink->take(sink, values, err);
}

static int take_rows(DBPROCESS *session, struct result_sink *sink, struct error *err)
{
    size_t count = (size_t)dbnumcols(session);
    struct slice *values = calloc(count + 1, sizeof *values);
    DBINT *indicators = calloc(count + 1, sizeof *indicators);
    struct buffer texts = {0};
    int status = values && indicators ? 0 : error_no_memory(err);
    for (size_t i = 0; status == 0 && i < count; i++)
        dbnullbind(session, (int)i + 1, &indicators[i]);
    for (STATUS outcome; status == 0 && (outcome = dbnextrow(session)) != NO_MORE_ROWS;)
        status = outcome != REG_ROW ? take_failure(err)
                 : sink             ? take_row(session, indicators, values, &texts, sink, err)
                                    : 0;
    if (status != 0)
        dbcancel(session);
    buffer_free(&texts);
    free(indicators);
    free(values);
    return status;
}

static int run(void *session, struct slice sql, struct result_sink *sink, struct error *err)
{
    if (memchr(sql.data, 0, sql.size))
        return error_set(err, "22021", NULL, "text cannot have a zero byte");
    failure.sqlstate[0] = '\0';
    RETCODE outcome = dbcmd(session, (const char *)sql.data) == SUCCEED ? dbsqlexec(session) : FAIL;
    while (outcome == SUCCEED && (outcome = dbresults(session)) == SUCCEED)
        if (take_rows(session, sink, err) != 0)
            return -1;
    if (outcome != FAIL && !failure.sqlstate[0])
        return 0;
    take_failure(err);
    dbcancel(session);
    return -1;
}

static void start_library(void)
{
    dbinit();
    dberrhandle(on_error);
    dbmsghandle(on_message);
    dbsetlogintime(CONNECT_TIMEOUT_S);
}

static void disconnect(void *session)
{
    dbclose(session);
}

static void *connect_session(const struct location *location, struct error *err)
{
    static const char settings[] =
        "SET TEXTSIZE 2147483647; SET ANSI_WARNINGS ON; SET ANSI_NULLS ON; SET ANSI_PADDING ON;"
        " SET QUOTED_IDENTIFIER ON; SET XACT_ABORT ON; SET NOCOUNT ON";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    LOGINREC *login = dblogin();
    if (!login) {
        error_no_memory(err);
        return NULL;
    }
    char server[300];
    snprintf(server, sizeof server, "%s:%u", location->host ? location->host : "localhost",
             location->port ? location->port : DEFAULT_PORT);
    failure.sqlstate[0] = '\0';
    DBSETLUSER(login, location->user ? location->user : "");
    DBSETLPWD(login, location->password ? location->password : "");
    DBSETLDBNAME(login, location->path);
    DBSETLAPP(login, "ectype");
    DBSETLCHARSET(login, "UTF-8");
    DBSETLVERSION(login, DBVERSION_74);
    DBPROCESS *session = tdsdbopen(login, server, 0);
    dbloginfree(login);
    if (session ? run(session, slice_of_string(settings), NULL, err) == 0 : take_failure(err) == 0)
        return session;
    if (session)
        dbclose(session);
    return NULL;
}

/* The styles give all of a float's digits, all four decimals of money, ISO dates, and hexadecimal bytes. */
static const struct {
    const char *name;
    const struct type *type;
    const char *after;
    int form;
    int32_t precision, scale; /* -1 for those that the catalog gives */
} known_types[] = {
    {"bit", &type_bool, ")", FETCH_BOOL},
    {"tinyint", &type_int2, ")"},
    {"smallint", &type_int2, ")"},
    {"int", &type_int4, ")"},
    {"bigint", &type_int8, ")"},
    {"real", &type_float4, ", 3)"},
    {"float", &type_float8, ", 3)"},
    {"decimal", &type_numeric, ")", .precision = -1},
    {"numeric", &type_numeric, ")", .precision = -1},
    {"money", &type_numeric, ", 2)", .precision = 19, 4},
    {"smallmoney", &type_numeric, ", 2)", .precision = 10, 4},
    {"char", &type_bpchar, ")"},
    {"nchar", &type_bpchar, ")"},
    {"varchar", &type_varchar, ")"},
    {"nvarchar", &type_varchar, ")"},
    {"text", &type_text, ")"},
    {"ntext", &type_text, ")"},
    {"uniqueidentifier", &type_uuid, ")"},
    {"date", &type_date, ", 121)"},
    {"time", &type_time, ", 121)"},
    {"smalldatetime", &type_timestamp, ", 121)"},
    {"datetime", &type_timestamp, ", 121)"},
    {"datetime2", &type_timestamp, ", 121)"},
};

static int read_type(const struct slice *described, struct clone_column *column, struct fetching *fetching,
                     struct arena *arena, struct error *err)
{
    const char *name = text_of(described[D_TYPE]), *collation = text_of(described[D_COLLATION]);
    int64_t length = strtoll(text_of(described[D_LENGTH]), NULL, 10),
            scale = strtoll(text_of(described[D_SCALE]), NULL, 10);
    size_t at = 0;
    while (at < COUNT_OF(known_types) && strcmp(known_types[at].name, name) != 0)
        at++;
    if (*collation && !strstr(collation, "_BIN") &&
        !(column->own_order = arena_string(arena, described[D_COLLATION])))
        return error_no_memory(err);
    *fetching = (struct fetching){"CONVERT(nvarchar(max), ", ")"};
    if (at < COUNT_OF(known_types)) {
        const struct type *type = known_types[at].type;
        fetching->after = known_types[at].after;
        fetching->form = known_types[at].form;
        if (known_types[at].precision < 0)
            column_set_type(column, type, strtoll(text_of(described[D_PRECISION]), NULL, 10), scale, 2);
        else if (type == &type_numeric)
            column_set_type(column, type, known_types[at].precision, known_types[at].scale, 2);
        else if (type == &type_varchar && length < 0)
            column->type = &type_text;
        else
            column_set_type(column, type, length, 0, type == &type_varchar || type == &type_bpchar);
        if (scale > 6 && (type == &type_time || type == &type_timestamp))
            column->own_type = type == &type_time ? "time(7), rounded to microseconds,"
                                                  : "datetime2(7), rounded to microseconds,";
        return 0;
    }
    if (strcmp(name, "datetimeoffset") == 0) {
        column->type = &type_timestamptz;
        column->own_type = "datetimeoffset, without its offset,";
        *fetching = (struct fetching){"CONVERT(nvarchar(max), CONVERT(datetime2, SWITCHOFFSET(",
                                      ", 0)), 121)", FETCH_UTC};
        return 0;
    }
    if (strstr(name, "binary") || strcmp(name, "image") == 0 || strcmp(name, "timestamp") == 0) {
        column->type = &type_bytea;
        *fetching = (struct fetching){"CONVERT(varchar(max), CONVERT(varbinary(max), ", "), 2)", FETCH_HEX};
        return 0;
    }
    return (column->own_type = arena_string(arena, described[D_TYPE])) ? 0 : error_no_memory(err);
}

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

/* A backslash before a line's end would join the lines, so a literal ends between the two. */
static void append_string(struct buffer *sql, struct slice text)
{
    size_t start = 0;
    for (size_t i = 1; i < text.size; i++) {
        if (text.data[i - 1] != '\\' || (text.data[i] != '\n' && text.data[i] != '\r'))
            continue;
        buffer_append_string(sql, start == 0 ? "CONVERT(nvarchar(max), N'') + N" : "N");
        quoted_append(sql, '\'', '\'', slice_of(text.data + start, i - start));
        buffer_append_string(sql, " + ");
        start = i;
    }
    buffer_append_byte(sql, 'N');
    quoted_append(sql, '\'', '\'', slice_of(text.data + start, text.size - start));
}

static void append_bytes(struct buffer *sql, struct slice hex)
{
    buffer_append_string(sql, "0x");
    buffer_append(sql, hex.data, hex.size);
}

static bool append_type(void *session, struct buffer *sql, const struct clone_column *column, bool in_key,
                        bool as_text, bool *is_long)
{
    static const struct {
        const struct type *type;
        const char *name;
    } names[] = {{&type_bool, "bit"},
                 {&type_int2, "smallint"},
                 {&type_int4, "int"},
                 {&type_int8, "bigint"},
                 {&type_float4, "real"},
                 {&type_float8, "float"},
                 {&type_date, "date"},
                 {&type_timestamp, "datetime2(6)"},
                 {&type_timestamptz, "datetimeoffset(6)"},
                 {&type_time, "time(6)"},
                 {&type_uuid, "uniqueidentifier"}};
    const struct type *type = as_text ? NULL : column->type;
    int32_t length =
        type == &type_varchar || type == &type_bpchar || type == &type_numeric ? column_length(column) : -1;
    int32_t scale = column_scale(column);
    (void)session;
    *is_long = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].type == type) {
            buffer_append_string(sql, names[i].name);
            return true;
        }
    if (type == &type_numeric && length > 0 && length <= MAX_DIGITS && scale >= 0 && scale <= length) {
        buffer_printf(sql, "decimal(%d,%d)", length, scale);
        return true;
    }
    bool is_short = type != &type_numeric && length > 0 && length <= MAX_SHORT_TEXT;
    *is_long = !is_short && !in_key;
    if (type == &type_bytea) {
        buffer_append_string(sql, in_key ? "varbinary(900)" : "varbinary(max)");
        return !in_key;
    }
    /* A length counts units of UTF-16, of which a character may take two. */
    if (is_short)
        buffer_printf(sql, "nvarchar(%d)", 2 * length);
    else
        buffer_append_string(sql, in_key ? "nvarchar(450)" : "nvarchar(max)");
    buffer_append_string(sql, " COLLATE Latin1_General_100_BIN2");
    return type && type->family == KEY_TEXT && (is_short || !in_key);
}

/* Appends the table's name as a string. */
static void append_named(struct dialect_endpoint *endpoint, struct buffer *sql, const char *schema,
                         const char *name)
{
    struct buffer text = {0};
    dialect_append_table(endpoint, &text, "", schema, name);
    append_string(sql, slice_of_string(buffer_string(&text)));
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
    append_string(&sql, slice_of_string(load->schema));
    buffer_append_string(&sql, ") IS NULL EXEC(");
    append_string(&sql, slice_of_string(buffer_string(&statement)));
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
        append_string(&sql, slice_of_string(load->name));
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
        .connect = connect_session,
        .disconnect = disconnect,
        .run = run,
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
        .read_type = read_type,
        .share = share,
        .append_type = append_type,
        .append_string = append_string,
        .append_bytes = append_bytes,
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
