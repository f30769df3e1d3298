#include "clone/postgres/postgres.h"

#include "types/enum.h"

enum { NAME_LIMIT_BYTES = 63 };

static bool is_enum(const struct clone_column *column)
{
    return column_element(column)->family == KEY_ENUM;
}

/* An enum stays in its schema unless its table moves. */
static void append_enum_name(struct buffer *sql, const struct table_load *load,
                             const struct clone_column *column)
{
    bool stays = column->enum_schema && load->table->schema && strcmp(load->table->schema, load->schema) == 0;
    sql_append_qualified(sql, stays ? column->enum_schema : load->schema, column_element(column)->name);
}

void definition_append_key(struct buffer *sql, const struct clone_index *index,
                           const struct clone_table *table, bool with_order)
{
    for (size_t i = 0; i < index->column_count; i++) {
        const struct clone_index_column *part = &index->columns[i];
        buffer_append_string(sql, i ? ", " : "(");
        sql_append_name(sql, table->columns[part->column].name);
        if (with_order && part->descending)
            buffer_append_string(sql, " DESC");
        if (with_order && part->descending != part->nulls_first)
            buffer_append_string(sql, part->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
    buffer_append_byte(sql, ')');
}

void definition_append_table(struct buffer *sql, const struct table_load *load, const char *name,
                             const struct postgres_table *own, bool with_key)
{
    const struct clone_table *table = load->table;
    buffer_append_string(sql, "CREATE TABLE ");
    sql_append_qualified(sql, load->schema, name);
    buffer_append_string(sql, " (");
    for (size_t i = 0; i < table->column_count; i++) {
        const struct clone_column *column = &table->columns[i];
        buffer_append_string(sql, i ? ",\n    " : "\n    ");
        sql_append_name(sql, column->name);
        buffer_append_byte(sql, ' ');
        if (is_enum(column)) {
            append_enum_name(sql, load, column);
            buffer_append_string(sql, column->type->element ? "[]" : "");
        } else if (own && own->column_types[i]) {
            buffer_append_string(sql, own->column_types[i]);
        } else {
            type_describe(column->type, column->typmod, sql);
        }
        if (own && own->column_collations[i]) {
            buffer_append_string(sql, " COLLATE ");
            sql_append_name(sql, own->column_collations[i]);
        }
        buffer_append_string(sql, column->not_null ? " NOT NULL" : "");
    }
    if (with_key && table->key.column_count > 0) {
        buffer_append_string(sql, ",\n    PRIMARY KEY ");
        definition_append_key(sql, &table->key, table, false);
    }
    buffer_append_string(sql, "\n)");
}

void definition_append_index(struct buffer *sql, const struct table_load *load, const char *table_name,
                             const struct clone_index *index, const char *name, bool as_source_wrote)
{
    buffer_append_string(sql, index->unique ? "CREATE UNIQUE INDEX " : "CREATE INDEX ");
    if (name)
        sql_append_name(sql, name);
    buffer_append_string(sql, " ON ");
    sql_append_qualified(sql, load->schema, table_name);
    if (as_source_wrote) {
        buffer_printf(sql, " %s", index->own_text);
        return;
    }
    buffer_append_string(sql, index->hashed ? " USING hash " : " ");
    definition_append_key(sql, index, load->table, !index->hashed);
}

static int make_schema(PGconn *session, const char *schema, struct error *err)
{
    struct buffer sql = {0};
    buffer_append_string(&sql, "CREATE SCHEMA ");
    sql_append_name(&sql, schema);
    /* One who may not make schemas is told so even of one that exists. If it does not, the table will say. */
    return session_run_built(session, &sql, err) == 0 || error_is(err, "42P06") || error_is(err, "42501")
               ? 0
               : -1;
}

static int make_enum(PGconn *session, const struct table_load *load, const struct clone_column *column,
                     struct error *err)
{
    size_t count;
    const struct slice *labels = enum_labels(column_element(column), &count);
    struct buffer sql = {0};
    buffer_append_string(&sql, "CREATE TYPE ");
    append_enum_name(&sql, load, column);
    buffer_append_string(&sql, " AS ENUM (");
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(&sql, i ? ", " : "");
        sql_append_literal(&sql, labels[i]);
    }
    buffer_append_byte(&sql, ')');
    return session_run_built(session, &sql, err) == 0 || error_is(err, "42710") ? 0 : -1;
}

int definition_make_needs(PGconn *session, const struct table_load *load, struct error *err)
{
    const struct clone_table *table = load->table;
    if (strcmp(load->schema, "public") != 0 && make_schema(session, load->schema, err) != 0)
        return -1;
    for (const struct clone_column *c = table->columns; c < table->columns + table->column_count; c++)
        if (is_enum(c) && ((c->enum_schema && make_schema(session, c->enum_schema, err) != 0) ||
                           make_enum(session, load, c, err) != 0))
            return -1;
    return 0;
}

int definition_check_names(const struct table_load *load, struct error *err)
{
    for (size_t i = 0; i <= load->table->column_count; i++) {
        const char *name = i == 0 ? load->name : load->table->columns[i - 1].name;
        if (strlen(name) > NAME_LIMIT_BYTES)
            return error_set(err, "42622", NULL, "the name \"%s\" is longer than %d bytes", name,
                             NAME_LIMIT_BYTES);
    }
    return 0;
}
