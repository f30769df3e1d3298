/* Rows go into a table beside the old one. A column with a value that its type cannot
 * hold, such as NaN or a date BC, becomes text, and the table is then written again. */
#include "clone/endpoints/dialect.h"

#include "types/collation.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_in_key(const struct clone_table *table, size_t column)
{
    for (size_t i = 0; i < table->key.column_count; i++)
        if (table->key.columns[i].column == column)
            return true;
    return false;
}

static void append_definition(struct dialect_endpoint *endpoint, void *session, const struct table_load *load,
                              const char *name, bool notes, struct buffer *sql)
{
    const struct clone_table *table = load->table;
    struct column_plan *plans = ((struct dialect_load *)load->own)->columns;
    dialect_append_table(endpoint, sql, "CREATE TABLE ", load->schema, name);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct clone_column *column = &table->columns[i];
        dialect_append_table(endpoint, sql, i ? ",\n    " : " (\n    ", NULL, column->name);
        buffer_append_byte(sql, ' ');
        size_t start = sql->size;
        bool same = endpoint->dialect->append_type(session, sql, column, is_in_key(table, i),
                                                   plans[i].as_text, &plans[i].is_long);
        const char *type = buffer_string(sql) + (sql->failed ? 0 : start);
        if (notes && !same)
            table_note(table, column->name, "%s%s becomes %.*s", column_element(column)->sql_name,
                       column->type->element ? "[]" : "", (int)strcspn(type, " "), type);
        buffer_append_string(sql, column->not_null ? " NOT NULL" : " NULL");
    }
    for (size_t i = 0; i < table->key.column_count; i++)
        dialect_append_table(endpoint, sql, i ? ", " : ",\n    PRIMARY KEY (", NULL,
                             table->columns[table->key.columns[i].column].name);
    buffer_append_string(sql, table->key.column_count ? ")\n)" : "\n)");
}

static void note_collation(const struct clone_table *table)
{
    for (const struct clone_column *c = table->columns; c < table->columns + table->column_count; c++) {
        struct error ignored;
        const struct collation *known = c->collation ? collation_find(c->collation, &ignored) : &collation_c;
        if (!known || known->locale) {
            table_note(table, NULL, "collation %s is not kept, so text sorts by its bytes", c->collation);
            return;
        }
    }
}

/* Where a table cannot be marked, every one is another's. */
static int check_replica(struct dialect_endpoint *endpoint, const struct table_load *load, struct error *err)
{
    int is_foreign = endpoint->dialect->is_foreign ? endpoint->dialect->is_foreign(endpoint, load, err)
                     : dialect_find_table(endpoint, load->schema, load->name, err) ? 1
                     : error_is(err, "42P01")                                      ? 0
                                                                                   : -1;
    return is_foreign > 0 ? load_refuse_foreign(load, err) : is_foreign;
}

static int plan(struct endpoint *base, struct table_load *load, struct error *err)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    const struct clone_table *table = load->table;
    const char *fallback = endpoint->dialect->default_schema;
    void *session = dialect_session(endpoint, 0, err);
    struct dialect_load *own = load->own = arena_array(&base->arena, 1, sizeof *own);
    if (!session)
        return -1;
    if (!own || !(own->columns = arena_array(&base->arena, table->column_count, sizeof *own->columns)))
        return error_no_memory(err);
    if (!fallback || !load->schema || strcmp(load->schema, "public") == 0)
        load->schema = fallback;
    if (table->column_count == 0)
        return error_set(err, "0A000", NULL, "%s has no tables without columns", base->methods->kind);
    if (load->appends)
        return dialect_find_table(endpoint, load->schema, load->name, err) ? 0 : -1;
    if (load->is_replica && check_replica(endpoint, load, err) != 0)
        return -1;
    table_note_foreign(table);
    note_collation(table);
    if (table->left_behind)
        table_note(table, NULL, "not copied: %s", table->left_behind);
    load->step_count = table->index_count > 0;
    struct buffer sql = {0};
    append_definition(endpoint, session, load, load->name, true, &sql);
    return (load->definition = buffer_keep(&sql, &base->arena, err)) ? 0 : -1;
}

static int drop_staged(struct dialect_endpoint *endpoint, size_t worker, const struct table_load *load,
                       struct error *err)
{
    struct buffer sql = {0};
    dialect_append_table(endpoint, &sql, "DROP TABLE IF EXISTS ", load->schema,
                         load_staged_name(load, "new").text);
    return dialect_run(endpoint, worker, &sql, NULL, err);
}

static int make_staged(struct dialect_endpoint *endpoint, size_t worker, const struct table_load *load,
                       struct error *err)
{
    struct buffer sql = {0};
    if (drop_staged(endpoint, worker, load, err) != 0)
        return -1;
    append_definition(endpoint, endpoint->sessions[worker], load, load_staged_name(load, "new").text, false,
                      &sql);
    return dialect_run(endpoint, worker, &sql, NULL, err);
}

static int stage(struct endpoint *base, struct table_load *load, struct error *err)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    if (endpoint->dialect->claim(endpoint, load, err) == 0)
        return make_staged(endpoint, 0, load, err);
    load->own = NULL;
    return -1;
}

static int restage(struct endpoint *base, size_t worker, struct table_load *load, struct error *err)
{
    struct dialect_load *own = load->own;
    if (!own->has_misfit)
        return 0;
    own->has_misfit = false;
    for (size_t i = 0; i < load->table->column_count; i++) {
        const struct clone_column *column = &load->table->columns[i];
        if (own->columns[i].has_misfit && !own->columns[i].as_text)
            table_note(load->table, column->name, "%s becomes text, since it has values that %s cannot hold",
                       column->type->sql_name, base->methods->kind);
        own->columns[i].as_text = own->columns[i].has_misfit;
    }
    return make_staged((struct dialect_endpoint *)base, worker, load, err) == 0 ? 1 : -1;
}

static int make_index(struct dialect_endpoint *endpoint, size_t worker, const struct table_load *load,
                      const struct clone_index *index, struct error *err)
{
    const struct column_plan *plans = ((const struct dialect_load *)load->own)->columns;
    const char *prefix = endpoint->dialect->index_prefix;
    bool has_long = false;
    for (size_t i = 0; i < index->column_count; i++)
        has_long = has_long || plans[index->columns[i].column].is_long;
    if (has_long && (index->unique || !prefix))
        table_note(load->table, NULL, "index \"%s\" is %s, since a column of it is too long", index->name,
                   prefix ? "not unique" : "left out");
    if (has_long && !prefix)
        return 0;
    struct buffer sql = {0};
    dialect_append_table(endpoint, &sql,
                         index->unique && !has_long ? "CREATE UNIQUE INDEX " : "CREATE INDEX ", NULL,
                         index->name);
    dialect_append_table(endpoint, &sql, " ON ", load->schema, load_staged_name(load, "new").text);
    for (size_t i = 0; i < index->column_count; i++) {
        size_t column = index->columns[i].column;
        dialect_append_table(endpoint, &sql, i ? ", " : " (", NULL, load->table->columns[column].name);
        buffer_printf(&sql, "%s%s", plans[column].is_long ? prefix : "",
                      index->columns[i].descending ? " DESC" : "");
    }
    buffer_append_byte(&sql, ')');
    if (dialect_run(endpoint, worker, &sql, NULL, err) == 0)
        return 0;
    /* SQL Server, for one, takes NULLs in a unique index to be equal. */
    if (strncmp(err->sqlstate, "42", 2) != 0 && strncmp(err->sqlstate, "23", 2) != 0)
        return -1;
    table_note(load->table, NULL, "index \"%s\" is left out: %s", index->name, err->message);
    return 0;
}

/* One step makes them all, since they would wait for each other. */
static int finish(struct endpoint *base, size_t worker, struct table_load *load, size_t step,
                  struct error *err)
{
    (void)step;
    for (size_t i = 0; i < load->table->index_count; i++)
        if (load->table->indexes[i].column_count > 0 &&
            make_index((struct dialect_endpoint *)base, worker, load, &load->table->indexes[i], err) != 0)
            return -1;
    return 0;
}

static int append_staged_rows(struct dialect_endpoint *endpoint, const struct table_load *load,
                              struct error *err)
{
    struct buffer sql = {0};
    dialect_append_table(endpoint, &sql, "INSERT INTO ", load->schema, load->name);
    for (size_t i = 0; i < load->table->column_count; i++)
        dialect_append_table(endpoint, &sql, i ? ", " : " (", NULL, load->table->columns[i].name);
    dialect_append_table(endpoint, &sql, ") SELECT * FROM ", load->schema,
                         load_staged_name(load, "new").text);
    return dialect_run(endpoint, 0, &sql, NULL, err);
}

static void abandon(struct endpoint *base, struct table_load *load)
{
    struct error ignored;
    if (load->own)
        drop_staged((struct dialect_endpoint *)base, 0, load, &ignored);
}

/* Either all the loads of a job append, or none does. */
static int commit(struct endpoint *base, struct table_load *loads, size_t count, struct error *err)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    struct error ignored;
    if (count == 0)
        return 0;
    int status = dialect_run_text(endpoint, 0, endpoint->dialect->begin_sql, err);
    for (size_t i = 0; status == 0 && loads->appends && i < count; i++)
        status = append_staged_rows(endpoint, &loads[i], err);
    if (status == 0 && !loads->appends)
        status = endpoint->dialect->swap(endpoint, loads, count, err);
    if (status != 0 || dialect_run_text(endpoint, 0, "COMMIT", err) != 0) {
        dialect_run_text(endpoint, 0, "ROLLBACK", &ignored);
        return -1;
    }
    for (size_t i = 0; loads->appends && i < count; i++)
        abandon(base, &loads[i]);
    return 0;
}

void dialect_add_target_methods(struct endpoint_methods *methods)
{
    methods->plan = plan;
    methods->stage = stage;
    methods->write = dialect_write_part;
    methods->restage = restage;
    methods->finish = finish;
    methods->commit = commit;
    methods->abandon = abandon;
}
