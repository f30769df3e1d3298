/* MySQL, MariaDB and what speaks their protocol: the catalog, the snapshot and the swap. */
#include "clone/endpoints/mysql/parts.h"

#include "base/log.h"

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
    if (mysql_dialect_run(endpoint->sessions[0], slice_of_string(engines_sql),
                          &(struct result_sink){note_engine}, err) != 0)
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
    void *holder = *worker_count > 1 ? mysql_dialect_connect(&endpoint->base.location, err) : NULL;
    if (*worker_count > 1 &&
        (!holder || mysql_dialect_run(holder, slice_of_string("SET lock_wait_timeout = 2"), NULL, err) != 0 ||
         mysql_dialect_run(holder, slice_of_string(buffer_string(&sql)), NULL, err) != 0)) {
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
        mysql_dialect_disconnect(holder);
    return status;
}

static int ask_of_table(struct dialect_endpoint *endpoint, const char *before, const char *name,
                        const char *after, int64_t *number, struct error *err)
{
    struct buffer sql = {0};
    buffer_append_string(&sql, before);
    mysql_dialect_append_string(&sql, slice_of_string(name));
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
        .connect = mysql_dialect_connect,
        .disconnect = mysql_dialect_disconnect,
        .run = mysql_dialect_run,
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
        .read_type = mysql_dialect_read_type,
        .share = share,
        .append_type = mysql_dialect_append_type,
        .index_prefix = "(191)",
        .append_string = mysql_dialect_append_string,
        .append_bytes = mysql_dialect_append_bytes,
        .claim = claim,
        .swap = swap,
        .is_foreign = is_foreign,
        .begin_sql = "START TRANSACTION",
    };
    return location_check_options(location, (const char *const[]){"ssl-ca", NULL}, err) == 0
               ? dialect_open("MySQL", &dialect, location, err)
               : NULL;
}
