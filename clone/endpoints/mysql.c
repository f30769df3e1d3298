/* MySQL, MariaDB and what speaks their protocol, through libmariadb. A column that we make records its type
 * in PostgreSQL in its comment, and so gets it back when it is cloned again. */
#include "clone/endpoints/dialect.h"

#include "base/log.h"
#include "types/enum.h"

#include <errmsg.h>
#include <mysql.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { CONNECT_TIMEOUT_S = 10, MAX_SHORT_TEXT = 255, MAX_DIGITS = 65, MAX_SCALE = 30, UNSIGNED_DIGITS = 20 };

#define TYPE_COMMENT "PostgreSQL type "

static int describe_failure(MYSQL *session, struct error *err)
{
    unsigned code = mysql_errno(session);
    const char *sqlstate = mysql_sqlstate(session);
    bool is_lost = code >= CR_MIN_ERROR && code <= CR_MAX_ERROR;
    /* It has no class for many faults in values. */
    bool is_vague = strcmp(sqlstate, "HY000") == 0 || strcmp(sqlstate, "01000") == 0;
    return error_set(err,
                     is_lost    ? "08006"
                     : is_vague ? "22000"
                                : sqlstate,
                     NULL, "%s", mysql_error(session));
}

static int run(void *session, struct slice sql, struct result_sink *sink, struct error *err)
{
    if (mysql_real_query(session, (const char *)sql.data, sql.size) != 0)
        return describe_failure(session, err);
    MYSQL_RES *result = mysql_use_result(session);
    if (!result)
        return mysql_errno(session) ? describe_failure(session, err) : 0;
    unsigned count = mysql_num_fields(result);
    struct slice *values = calloc(count, sizeof *values);
    int status = values ? 0 : error_no_memory(err);
    for (MYSQL_ROW row; status == 0 && sink && (row = mysql_fetch_row(result));) {
        const unsigned long *sizes = mysql_fetch_lengths(result);
        for (unsigned i = 0; i < count; i++)
            values[i] = slice_of(row[i], sizes[i]);
        status = sink->take(sink, values, err);
    }
    if (status == 0 && mysql_errno(session))
        status = describe_failure(session, err);
    mysql_free_result(result);
    free(values);
    return status;
}

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL);
}

static void disconnect(void *session)
{
    mysql_close(session);
}

static void *connect_session(const struct location *location, struct error *err)
{
    /* The mode refuses a value that does not fit, and keeps backslashes as escapes. */
    static const char settings[] = "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES', autocommit = 1,"
                                   " net_write_timeout = 86400, wait_timeout = 86400";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    MYSQL *session = mysql_init(NULL);
    if (!session) {
        error_no_memory(err);
        return NULL;
    }
    const char *authority = location_option(location, "ssl-ca");
    mysql_options(session, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(session, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){CONNECT_TIMEOUT_S});
    mysql_options(session, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(session, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    if (authority) {
        mysql_options(session, MYSQL_OPT_SSL_CA, authority);
        mysql_options(session, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){1});
    }
    if (!mysql_real_connect(session, location->host, location->user,
                            location->password ? location->password : getenv("MYSQL_PWD"), location->path,
                            location->port, NULL, 0))
        describe_failure(session, err);
    else if (run(session, slice_of_string(settings), NULL, err) == 0)
        return session;
    mysql_close(session);
    return NULL;
}

/* From enum('a','b'), where a quote is doubled and a backslash begins an escape. */
static int read_enum(const struct slice *described, struct clone_column *column, struct arena *arena,
                     struct error *err)
{
    char name[64], *text = arena_string(arena, described[D_FULL_TYPE]);
    struct slice *labels = arena_array(arena, described[D_FULL_TYPE].size, sizeof *labels);
    size_t count = 0;
    if (!text || !labels)
        return error_no_memory(err);
    for (char *at = text; (at = strchr(at, '\'')); count++) {
        char *start = ++at, *to = start;
        for (; *at && (*at != '\'' || *++at == '\''); at++) {
            bool escaped = *at == '\\' && at[1];
            at += escaped;
            *to++ = (char)(escaped && *at == 'n' ? '\n' : escaped && *at == 'r' ? '\r' : *at);
        }
        labels[count] = slice_of(start, (size_t)(to - start));
        if (labels[count].size >= sizeof name) {
            column->own_type = "enum";
            return 0;
        }
    }
    if (snprintf(name, sizeof name, "%s_%s", text_of(described[D_TABLE]), column->name) >= (int)sizeof name) {
        column->own_type = "enum";
        return 0;
    }
    return type_enum(name, labels, count, &column->type, err);
}

static void read_comment(const char *comment, struct clone_column *column, struct fetching *fetching)
{
    char name[32];
    if (strncmp(comment, TYPE_COMMENT, strlen(TYPE_COMMENT)) != 0)
        return;
    comment += strlen(TYPE_COMMENT);
    size_t size = strcspn(comment, " ");
    snprintf(name, sizeof name, "%.*s", (int)size, comment);
    const struct type *type = type_by_name(name);
    if (!type)
        return;
    column->type = type;
    column->typmod = comment[size] ? (int32_t)strtol(comment + size, NULL, 10) : NO_TYPMOD;
    column->own_type = NULL;
    if (type == &type_bool)
        fetching->form = FETCH_BOOL;
    if (type == &type_timestamptz && fetching->form == FETCH_DATE)
        fetching->form = FETCH_UTC;
}

static const struct {
    const char *name;
    const struct type *type, *unsigned_type;
    size_t modifier_count;
    int form;
} known_types[] = {
    {"tinyint", &type_int2, &type_int2},
    {"smallint", &type_int2, &type_int4},
    {"mediumint", &type_int4, &type_int4},
    {"int", &type_int4, &type_int8},
    {"bigint", &type_int8, &type_numeric},
    {"year", &type_int2},
    {"float", &type_float4},
    {"double", &type_float8},
    {"decimal", &type_numeric, NULL, 2},
    {"char", &type_bpchar, NULL, 1},
    {"varchar", &type_varchar, NULL, 1},
    {"tinytext", &type_text},
    {"text", &type_text},
    {"mediumtext", &type_text},
    {"longtext", &type_text},
    {"json", &type_jsonb},
    {"uuid", &type_uuid},
    {"time", &type_interval},
    {"date", &type_date, .form = FETCH_DATE},
    {"datetime", &type_timestamp, .form = FETCH_DATE},
    {"timestamp", &type_timestamptz, .form = FETCH_UTC},
};

static int read_type(const struct slice *described, struct clone_column *column, struct fetching *fetching,
                     struct arena *arena, struct error *err)
{
    const char *name = text_of(described[D_TYPE]), *collation = text_of(described[D_COLLATION]);
    int64_t precision = strtoll(text_of(described[D_PRECISION]), NULL, 10);
    size_t at = 0;
    while (at < COUNT_OF(known_types) && strcmp(known_types[at].name, name) != 0)
        at++;
    if (*collation && !strstr(collation, "_bin") &&
        !(column->own_order = arena_string(arena, described[D_COLLATION])))
        return error_no_memory(err);
    if (strcmp(name, "enum") == 0)
        return read_enum(described, column, arena, err);
    if (at < COUNT_OF(known_types)) {
        bool is_unsigned =
            known_types[at].unsigned_type && strstr(text_of(described[D_FULL_TYPE]), "unsigned");
        const struct type *type = is_unsigned ? known_types[at].unsigned_type : known_types[at].type;
        size_t count = known_types[at].modifier_count;
        if (is_unsigned && type == &type_numeric)
            column_set_type(column, type, UNSIGNED_DIGITS, 0, 2);
        else
            column_set_type(column, type,
                            count == 1 ? strtoll(text_of(described[D_LENGTH]), NULL, 10) : precision,
                            strtoll(text_of(described[D_SCALE]), NULL, 10), count);
        fetching->form = known_types[at].form;
        /* A float is printed with too few digits, and ZEROFILL with zeros in front. */
        bool is_padded = strstr(text_of(described[D_FULL_TYPE]), "zerofill") || strcmp(name, "year") == 0;
        fetching->after = type == &type_float4 ? " + 0e0" : is_padded ? " + 0" : "";
    } else if (strcmp(name, "bit") == 0) {
        column_set_type(column, precision == 1 ? &type_bool : &type_numeric, UNSIGNED_DIGITS, 0,
                        precision == 1 ? 0 : 2);
        *fetching = (struct fetching){"", " + 0", precision == 1 ? FETCH_BOOL : FETCH_TEXT};
        column->own_type = precision == 1 ? NULL : "bit";
    } else {
        bool is_bytes = !*collation && strncmp(name, "inet", 4) != 0;
        column->type = is_bytes ? &type_bytea : &type_text;
        fetching->form = is_bytes ? FETCH_BYTES : FETCH_TEXT;
        if (!strstr(name, "blob") && !strstr(name, "binary") &&
            !(column->own_type = arena_string(arena, described[D_TYPE])))
            return error_no_memory(err);
    }
    read_comment(text_of(described[D_COMMENT]), column, fetching);
    return 0;
}

static int begin_snapshot(struct dialect_endpoint *endpoint, size_t worker, struct error *err)
{
    if (dialect_run_text(endpoint, worker, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", err) !=
        0)
        return -1;
    return dialect_run_text(endpoint, worker, "START TRANSACTION WITH CONSISTENT SNAPSHOT", err);
}

static int note_engine(struct result_sink *sink, const struct slice *values, struct error *err)
{
    (void)sink;
    (void)err;
    log_line(LOG_WARNING, "%s: %s has no snapshots, so writes during the copy may show", text_of(values[0]),
             text_of(values[1]));
    return 0;
}

/* Sessions cannot share a snapshot. So each takes its own, while another holds off writes for that moment. */
static int share(struct dialect_endpoint *endpoint, const struct table_load *loads, size_t count,
                 size_t *worker_count, struct error *err)
{
    static const char engines_sql[] = "SELECT TABLE_NAME, ENGINE FROM information_schema.TABLES JOIN "
                                      "information_schema.ENGINES USING (ENGINE)"
                                      " WHERE TABLE_SCHEMA = DATABASE() AND TRANSACTIONS <> 'YES'";
    for (size_t i = 0; i < *worker_count; i++)
        if (!dialect_session(endpoint, i, err))
            return -1;
    if (run(endpoint->sessions[0], slice_of_string(engines_sql), &(struct result_sink){note_engine}, err) !=
        0)
        return -1;
    struct buffer sql = {0};
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (strcmp(loads[first].table->name, loads[i].table->name) != 0)
            first++;
        if (first == i) {
            dialect_append_table(endpoint, &sql, i ? ", " : "LOCK TABLES ", NULL, loads[i].table->name);
            buffer_append_string(&sql, " READ");
        }
    }
    void *holder = *worker_count > 1 ? connect_session(&endpoint->base.location, err) : NULL;
    if (*worker_count > 1 &&
        (!holder || run(holder, slice_of_string("SET lock_wait_timeout = 2"), NULL, err) != 0 ||
         run(holder, slice_of_string(buffer_string(&sql)), NULL, err) != 0)) {
        log_line(LOG_WARNING,
                 "copying on one connection, since the tables could not be locked for a moment: %s",
                 err->message);
        *worker_count = 1;
    }
    buffer_free(&sql);
    int status = 0;
    for (size_t i = 0; status == 0 && i < *worker_count; i++)
        status = begin_snapshot(endpoint, i, err);
    if (holder)
        mysql_close(holder);
    return status;
}

static void append_string(struct buffer *sql, struct slice text)
{
    uint8_t *to = buffer_reserve(sql, 2 * text.size + 2);
    if (!to)
        return;
    *to++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'' || text.data[i] == '\\')
            *to++ = text.data[i];
        *to++ = text.data[i];
    }
    *to++ = '\'';
    sql->size = (size_t)(to - sql->data);
}

static void append_bytes(struct buffer *sql, struct slice hex)
{
    buffer_append_byte(sql, 'X');
    append_string(sql, hex);
}

/* Its labels lose spaces at their ends, and the catalog cannot show all characters. */
static bool append_enum(struct buffer *sql, const struct type *type)
{
    size_t count;
    const struct slice *labels = enum_labels(type, &count);
    for (size_t i = 0; i < count; i++)
        if (labels[i].size == 0 || labels[i].data[labels[i].size - 1] == ' ' ||
            memchr(labels[i].data, 0xf0, labels[i].size))
            return false;
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(sql, i ? "," : "enum(");
        append_string(sql, labels[i]);
    }
    buffer_append(sql, ")", count > 0);
    return count > 0;
}

static const char *plain_type(const struct type *type)
{
    static const struct {
        const struct type *type;
        const char *name;
    } names[] = {
        {&type_bool, "boolean"}, {&type_int2, "smallint"},         {&type_int4, "int"},
        {&type_int8, "bigint"},  {&type_float4, "float"},          {&type_float8, "double"},
        {&type_date, "date"},    {&type_timestamp, "datetime(6)"}, {&type_timestamptz, "datetime(6)"},
        {&type_time, "time(6)"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].type == type)
            return names[i].name;
    return NULL;
}

static bool append_type(void *session, struct buffer *sql, const struct clone_column *column, bool in_key,
                        bool as_text, bool *is_long)
{
    const struct type *type = as_text ? &type_unknown : column->type;
    int32_t length =
        type == &type_varchar || type == &type_bpchar || type == &type_numeric ? column_length(column) : -1;
    int32_t scale = column_scale(column);
    bool is_decimal = type == &type_numeric && length > 0 && length <= MAX_DIGITS && scale >= 0 &&
                      scale <= MAX_SCALE && scale <= length;
    bool same = type != &type_timestamptz,
         has_characters = !plain_type(type) && !is_decimal && type != &type_bytea;
    *is_long = false;
    if (plain_type(type)) {
        buffer_append_string(sql, plain_type(type));
    } else if (is_decimal) {
        buffer_printf(sql, "decimal(%d,%d)", length, scale);
    } else if (type == &type_bytea) {
        buffer_append_string(sql, in_key ? "varbinary(255)" : "longblob");
        *is_long = same = !in_key;
    } else if (type == &type_uuid) {
        buffer_append_string(sql, "char(36)");
        same = false;
    } else if (type != &type_numeric && length > 0 && length <= MAX_SHORT_TEXT) {
        buffer_printf(sql, "%s(%d)", type == &type_bpchar ? "char" : "varchar", length);
    } else if (type->family != KEY_ENUM || !append_enum(sql, type)) {
        buffer_append_string(sql, in_key ? "varchar(255)" : "longtext");
        *is_long = !in_key;
        same = !in_key && !as_text && type->family == KEY_TEXT;
    }
    /* Equal texts are the same bytes, spaces at the end included, as in PostgreSQL. */
    bool pads =
        type == &type_bpchar || (!mariadb_connection(session) && mysql_get_server_version(session) < 80017);
    if (has_characters)
        buffer_printf(sql, " CHARACTER SET utf8mb4 COLLATE utf8mb4_%sbin",
                      pads                          ? ""
                      : mariadb_connection(session) ? "nopad_"
                                                    : "0900_");
    if (column->type->oid < FIRST_USER_OID)
        buffer_printf(sql, " COMMENT '" TYPE_COMMENT "%s %d'", column->type->name, column->typmod);
    return same;
}

static int ask_of_table(struct dialect_endpoint *endpoint, const char *before, const char *name,
                        const char *after, int64_t *number, struct error *err)
{
    struct buffer sql = {0};
    buffer_append_string(&sql, before);
    append_string(&sql, slice_of_string(name));
    buffer_append_string(&sql, after);
    return dialect_number(endpoint, 0, &sql, number, err);
}

static int claim(struct dialect_endpoint *endpoint, const struct table_load *load, struct error *err)
{
    int64_t locked, references;
    if (ask_of_table(endpoint, "SELECT GET_LOCK(CONCAT(RIGHT(DATABASE(), 32), ",
                     load_staged_name(load, "new").text, "), 5)", &locked, err) != 0 ||
        ask_of_table(endpoint,
                     "SELECT COUNT(*) FROM information_schema.KEY_COLUMN_USAGE"
                     " WHERE REFERENCED_TABLE_SCHEMA = DATABASE() AND REFERENCED_TABLE_NAME = ",
                     load->name, "", &references, err) != 0)
        return -1;
    if (!locked)
        return error_set(err, "55006", NULL, "another job is writing this table");
    return references > 0 && !load->appends
               ? error_set(err, "2BP01", NULL, "it cannot be replaced, since a foreign key refers to it")
               : 0;
}

static int is_foreign(struct dialect_endpoint *endpoint, const struct table_load *load, struct error *err)
{
    int64_t count;
    return ask_of_table(endpoint,
                        "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()"
                        " AND TABLE_COMMENT <> '" REPLICA_MARK "' AND TABLE_NAME = ",
                        load->name, "", &count, err) == 0
               ? count > 0
               : -1;
}

static int mark_replicas(struct dialect_endpoint *endpoint, const struct table_load *loads, size_t count,
                         struct error *err)
{
    for (size_t i = 0; i < count && loads[i].is_replica; i++) {
        struct buffer sql = {0};
        buffer_printf(&sql, "ALTER TABLE %s COMMENT '" REPLICA_MARK "'",
                      load_staged_name(&loads[i], "new").text);
        if (dialect_run(endpoint, 0, &sql, NULL, err) != 0)
            return -1;
    }
    return 0;
}

static int drop_old(struct dialect_endpoint *endpoint, const struct table_load *loads, size_t count,
                    struct error *err)
{
    struct buffer sql = {0};
    for (size_t i = 0; i < count; i++)
        dialect_append_table(endpoint, &sql, i ? ", " : "DROP TABLE IF EXISTS ", NULL,
                             load_staged_name(&loads[i], "old").text);
    return dialect_run(endpoint, 0, &sql, NULL, err);
}

/* Definitions are outside transactions here, but one RENAME is atomic. */
static int swap(struct dialect_endpoint *endpoint, const struct table_load *loads, size_t count,
                struct error *err)
{
    struct buffer sql = {0};
    int status = mark_replicas(endpoint, loads, count, err) == 0 ? drop_old(endpoint, loads, count, err) : -1;
    for (size_t i = 0; status == 0 && i < count; i++) {
        int64_t exists;
        status = ask_of_table(endpoint,
                              "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = "
                              "DATABASE() AND TABLE_NAME = ",
                              loads[i].name, "", &exists, err);
        buffer_append_string(&sql, i ? ", " : "RENAME TABLE ");
        if (exists) {
            dialect_append_name(endpoint, &sql, loads[i].name);
            buffer_printf(&sql, " TO %s, ", load_staged_name(&loads[i], "old").text);
        }
        buffer_append_string(&sql, load_staged_name(&loads[i], "new").text);
        dialect_append_table(endpoint, &sql, " TO ", NULL, loads[i].name);
    }
    if (status == 0)
        status = dialect_run(endpoint, 0, &sql, NULL, err);
    buffer_free(&sql);
    if (status == 0 && drop_old(endpoint, loads, count, err) != 0)
        log_line(LOG_WARNING, "the old tables are left, with names that begin with ectype_old: %s",
                 err->message);
    return status;
}

struct endpoint *mysql_endpoint_open(const struct location *location, struct error *err)
{
    static const struct dialect dialect = {
        '`',
        '`',
        .max_insert_rows = 10000,
        .connect = connect_session,
        .disconnect = disconnect,
        .run = run,
        .columns_sql =
            "SELECT NULL, c.TABLE_NAME, COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE = 'YES', "
            "CHARACTER_MAXIMUM_LENGTH,"
            " NUMERIC_PRECISION, NUMERIC_SCALE, COLLATION_NAME, COLUMN_COMMENT, TABLE_ROWS, DATA_LENGTH,"
            " COALESCE(COLUMN_DEFAULT, 'NULL') <> 'NULL' OR EXTRA <> '' FROM information_schema.COLUMNS c"
            " JOIN information_schema.TABLES t ON CAST(t.TABLE_NAME AS BINARY) = CAST(c.TABLE_NAME AS BINARY)"
            " WHERE c.TABLE_SCHEMA = DATABASE() AND t.TABLE_SCHEMA = DATABASE()"
            " AND TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY c.TABLE_NAME, ORDINAL_POSITION",
        .indexes_sql = "SELECT NULL, TABLE_NAME, INDEX_NAME, INDEX_NAME = 'PRIMARY', NON_UNIQUE = 0,"
                       " IF(INDEX_TYPE IN ('BTREE', 'HASH'), COLUMN_NAME, NULL), COLLATION = 'D'"
                       " FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE()"
                       " ORDER BY CAST(TABLE_NAME AS BINARY), INDEX_NAME, SEQ_IN_INDEX",
        .read_type = read_type,
        .share = share,
        .append_type = append_type,
        .index_prefix = "(191)",
        .append_string = append_string,
        .append_bytes = append_bytes,
        .claim = claim,
        .swap = swap,
        .is_foreign = is_foreign,
        .begin_sql = "START TRANSACTION",
    };
    return location_check_options(location, (const char *const[]){"ssl-ca", NULL}, err) == 0
               ? dialect_open("MySQL", &dialect, location, err)
               : NULL;
}
