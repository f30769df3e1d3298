#include "clone/follow/parts.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdarg.h>
#include <xxhash.h>

enum { SURVEY_EVERY_US = 1000000, REST_FACTOR = 10, MIN_REST_US = 5000 };

/* A column's xmin changes with every ALTER of it, also one that computes new values of the same type. */
static const char survey_sql[] =
    "SELECT r.nspname, r.relname, md5(concat(r.oid, string_agg(concat(l.oid, ' ', l.relreplident, ' ', "
    "p.oid, ' ',"
    " l.relpersistence, k.indkey, a.versions), ',') OVER (PARTITION BY r.oid ORDER BY l.oid"
    " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING), r.obstacle)), l.oid, l.oid::regclass, "
    "a.columns,"
    " p.oid IS NOT NULL OR l.oid IS NULL, l.relreplident <> 'f' AND (k.indkey IS NULL OR CASE WHEN l.oid = "
    "r.oid"
    " THEN l.relreplident = 'n' ELSE l.relreplident <> 'd' OR r.relreplident = 'i' END),"
    " pg_has_role(coalesce(l.relowner, r.relowner), 'USAGE'),"
    " has_table_privilege(r.oid, 'SELECT') AND has_schema_privilege(r.relnamespace, 'USAGE')"
    " AND NOT row_security_active(r.oid),"
    " coalesce(r.obstacle, CASE WHEN l.relpersistence <> 'p' THEN 'it is unlogged'"
    " WHEN l.relkind <> 'r' THEN 'it has a foreign partition' WHEN EXISTS (SELECT FROM pg_attribute"
    " WHERE attrelid = r.oid AND attnum = ANY (k.indkey) AND attgenerated <> '') THEN 'its key is generated' "
    "END)"
    " FROM (SELECT c.oid, n.nspname, c.relname, c.relkind, c.relreplident, c.relowner, c.relnamespace,"
    " CASE WHEN c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)"
    " THEN 'other tables inherit from it' END AS obstacle FROM " POSTGRES_USER_TABLES ") r"
    " LEFT JOIN LATERAL (WITH RECURSIVE tree(oid) AS (SELECT r.oid UNION ALL SELECT inhrelid FROM pg_inherits"
    " JOIN tree ON inhparent = tree.oid WHERE r.relkind = 'p') SELECT c.* FROM tree JOIN pg_class c USING "
    "(oid)"
    " WHERE c.relkind <> 'p') l ON true"
    " LEFT JOIN pg_publication_rel p ON p.prrelid = l.oid"
    " AND p.prpubid = (SELECT oid FROM pg_publication WHERE pubname = $1)"
    " LEFT JOIN pg_index k ON k.indrelid = r.oid AND k.indimmediate AND k.indisvalid"
    " AND CASE WHEN r.relreplident = 'i' THEN k.indisreplident ELSE k.indisprimary END"
    " CROSS JOIN LATERAL (SELECT string_agg(concat(attname, ' ', atttypid, ' ', atttypmod, ','), '' ORDER BY "
    "attnum)"
    " FILTER (WHERE attgenerated = '') AS columns, string_agg(concat(attnum, ' ', a.xmin, CASE WHEN atttypid "
    "> 16383"
    " THEN (SELECT string_agg(enumlabel, ',' ORDER BY enumsortorder) FROM pg_enum, pg_type t WHERE t.oid = "
    "atttypid"
    " AND enumtypid IN (t.oid, t.typelem, t.typbasetype)) END), ',' ORDER BY attnum) AS versions FROM "
    "pg_attribute a"
    " WHERE attrelid = coalesce(l.oid, r.oid) AND attnum > 0 AND NOT attisdropped) a ORDER BY 1, 2, 4";

void follower_warn_once(struct follower *f, const char *format, ...)
{
    char text[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    uint64_t hash = XXH3_64bits(text, strlen(text));
    if (f->warned.size > 0 && memmem(f->warned.data, f->warned.size, &hash, sizeof hash))
        return;
    buffer_append(&f->warned, &hash, sizeof hash);
    log_line(LOG_WARNING, "%s", text);
}

PGresult *survey_take(struct follower *f, PGconn *session, struct error *err)
{
    return session_query(session, survey_sql, f->slot, err);
}

static int compare_row(const PGresult *survey, int row, const char *schema, const char *name)
{
    int order = strcmp(PQgetvalue(survey, row, S_SCHEMA), schema);
    return order ? order : strcmp(PQgetvalue(survey, row, S_NAME), name);
}

int survey_find(const PGresult *survey, const char *schema, const char *name)
{
    for (int row = 0; row < PQntuples(survey); row++)
        if (compare_row(survey, row, schema, name) == 0)
            return row;
    return -1;
}

int survey_table_end(const PGresult *survey, int row)
{
    int end = row + 1;
    while (end < PQntuples(survey) &&
           compare_row(survey, end, PQgetvalue(survey, row, S_SCHEMA), PQgetvalue(survey, row, S_NAME)) == 0)
        end++;
    return end;
}

bool survey_is_wanted(const struct follower *f, const PGresult *survey, int row)
{
    const struct clone_table table = {PQgetvalue(survey, row, S_SCHEMA), PQgetvalue(survey, row, S_NAME)};
    const char *list = f->options->tables, *schema = f->options->source.schema;
    if (schema && strcmp(schema, table.schema) != 0)
        return false;
    for (size_t size; list && *list; list += size + (list[size] == ',')) {
        char name[sizeof(struct label)];
        list += strspn(list, " ");
        size = strcspn(list, ",");
        snprintf(name, sizeof name, "%.*s", (int)size, list);
        if (table_is_named(&table, name))
            return true;
    }
    return !list;
}

bool survey_is_ready(const struct follower *f, const PGresult *survey, int row)
{
    bool ready = survey_is_wanted(f, survey, row);
    for (int leaf = row, end = survey_table_end(survey, row); ready && leaf < end; leaf++)
        ready = result_is_true(survey, leaf, S_PUBLISHED) &&
                !result_is_true(survey, leaf, S_LACKS_IDENTITY) && result_is_true(survey, leaf, S_READABLE) &&
                PQgetisnull(survey, leaf, S_OBSTACLE);
    return ready;
}

int survey_renew(struct follower *f, struct error *err)
{
    char position[32];
    int64_t began_us = clock_monotonic_us();
    PQclear(f->survey);
    f->survey = NULL;
    if (session_value(f->control, "SELECT pg_current_wal_flush_lsn()", NULL, position, sizeof position,
                      err) != 0 ||
        !(f->survey = survey_take(f, f->control, err)))
        return -1;
    /* However many tables there are, surveys keep the source busy for only a small part of the time. */
    int64_t now_us = clock_monotonic_us(), rest_us = MIN_REST_US + REST_FACTOR * (now_us - began_us);
    f->surveyed_position = position_parse(position);
    f->survey_due_us = now_us + (rest_us > SURVEY_EVERY_US ? rest_us : SURVEY_EVERY_US);
    f->idle_commit_due_us = now_us + rest_us;
    for (struct batch *batch = f->journal ? f->journal->batches : NULL; batch; batch = batch->next) {
        struct followed *table = batch->follower;
        int row = table ? survey_find(f->survey, batch->schema, batch->name) : -1;
        if (table && (row < 0 || !survey_is_wanted(f, f->survey, row) ||
                      strcmp(PQgetvalue(f->survey, row, S_SIGNATURE), batch->signature) != 0))
            table->is_stale = true;
    }
    return 0;
}

/* What the user must do before the row's table can be followed. It stays empty if there is nothing. */
static void append_remedy(const struct follower *f, int row, struct buffer *remedy)
{
    const PGresult *survey = f->survey;
    const char *leaf = PQgetvalue(survey, row, S_LEAF_NAME);
    bool owned = result_is_true(survey, row, S_OWNED);
    if (!result_is_true(survey, row, S_READABLE)) {
        buffer_append_string(remedy, "GRANT SELECT ON ");
        sql_append_qualified(remedy, PQgetvalue(survey, row, S_SCHEMA), PQgetvalue(survey, row, S_NAME));
        buffer_append_string(remedy, " TO ");
        sql_append_name(remedy, PQuser(f->control));
        buffer_append_string(remedy, "; (with USAGE on its schema, and BYPASSRLS if it has row security) ");
    }
    if (result_is_true(survey, row, S_LACKS_IDENTITY) && !(owned && f->options->sets_identity))
        buffer_printf(remedy, "ALTER TABLE %s REPLICA IDENTITY FULL; ", leaf);
    if (!result_is_true(survey, row, S_PUBLISHED) && !owned)
        buffer_printf(remedy, "ALTER PUBLICATION \"%s\" ADD TABLE ONLY %s; ", f->slot, leaf);
    remedy->size -= remedy->size > 0;
}

static struct label label_of(const PGresult *survey, int row)
{
    return table_label(PQgetvalue(survey, row, S_SCHEMA), PQgetvalue(survey, row, S_NAME));
}

static int check_names(struct follower *f, struct error *err)
{
    struct arena arena = {0};
    struct clone_tables tables = {arena_array(&arena, (size_t)PQntuples(f->survey), sizeof *tables.items)};
    for (int row = 0; tables.items && row < PQntuples(f->survey); row = survey_table_end(f->survey, row))
        tables.items[tables.count++] =
            (struct clone_table){PQgetvalue(f->survey, row, S_SCHEMA), PQgetvalue(f->survey, row, S_NAME)};
    int status =
        tables.items ? tables_choose(&tables, f->options->tables, &arena, err) : error_no_memory(err);
    arena_free(&arena);
    return status;
}

int survey_check(struct follower *f, struct error *err)
{
    struct buffer remedy = {0};
    size_t count = 0;
    if (check_names(f, err) != 0)
        return -1;
    for (int row = 0; row < PQntuples(f->survey); row++) {
        if (!survey_is_wanted(f, f->survey, row) || !PQgetisnull(f->survey, row, S_OBSTACLE))
            continue;
        buffer_clear(&remedy);
        append_remedy(f, row, &remedy);
        if (remedy.size > 0 && count++ == 0)
            error_describe(err, "55000", NULL, "table %s cannot be followed until you run: %s",
                           label_of(f->survey, row).text, buffer_string(&remedy));
        else if (remedy.size > 0)
            log_line(LOG_ERROR, "table %s cannot be followed until you run: %s",
                     label_of(f->survey, row).text, buffer_string(&remedy));
    }
    buffer_free(&remedy);
    if (count > 0)
        snprintf(err->hint, sizeof err->hint, "%s",
                 "Nothing was changed. A table's owner can have ectype do it, with --set-replica-identity. "
                 "Another "
                 "user needs the publication made first.");
    return count > 0 ? -1 : 0;
}

/* Returns whether it has changed anything, or -1. */
static int publish_leaf(struct follower *f, int row, struct error *err)
{
    const PGresult *survey = f->survey;
    const char *leaf = PQgetvalue(survey, row, S_LEAF_NAME);
    bool lacks = result_is_true(survey, row, S_LACKS_IDENTITY),
         published = result_is_true(survey, row, S_PUBLISHED);
    bool followable = survey_is_wanted(f, survey, row) && PQgetisnull(survey, row, S_OBSTACLE);
    struct buffer sql = {0};
    if (followable)
        append_remedy(f, row, &sql);
    if (survey_is_wanted(f, survey, row) && (!followable || sql.size > 0))
        follower_warn_once(f, "table %s is left out%s%s", label_of(survey, row).text,
                           followable ? " until you run: " : ": ",
                           followable ? buffer_string(&sql) : PQgetvalue(survey, row, S_OBSTACLE));
    followable = followable && sql.size == 0;
    buffer_clear(&sql);
    /* Without an identity, a published table would refuse the source's own updates. */
    if (!followable && published && lacks)
        buffer_printf(&sql, "ALTER PUBLICATION \"%s\" DROP TABLE ONLY %s", f->slot, leaf);
    if (followable && lacks)
        buffer_printf(&sql, "ALTER TABLE %s REPLICA IDENTITY FULL; ", leaf);
    if (followable && !published)
        buffer_printf(&sql, "ALTER PUBLICATION \"%s\" ADD TABLE ONLY %s", f->slot, leaf);
    if (sql.size == 0) {
        buffer_free(&sql);
        return 0;
    }
    if (session_run_built(f->control, &sql, err) != 0) {
        follower_warn_once(f, "table %s could not be published yet: %s", label_of(survey, row).text,
                           err->message);
        return PQstatus(f->control) == CONNECTION_OK ? 0 : -1;
    }
    if (followable && lacks)
        log_line(LOG_WARNING,
                 "ran on the source, so that its updates and deletes can be followed: "
                 "ALTER TABLE %s REPLICA IDENTITY FULL",
                 leaf);
    return 1;
}

int survey_publish(struct follower *f, struct error *err)
{
    bool changed = false;
    for (int row = 0; row < PQntuples(f->survey); row++) {
        int status = publish_leaf(f, row, err);
        if (status < 0)
            return -1;
        changed = changed || status > 0;
    }
    return changed ? survey_renew(f, err) : 0;
}
