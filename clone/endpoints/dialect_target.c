/* Rows go into a table beside the old one, many to an INSERT. A column with a value that its type cannot
 * hold, such as NaN or a date BC, becomes text, and the table is then written again. */
#include "clone/endpoints/dialect.h"

#include "types/collation.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { INSERT_BYTES = 512 << 10 };

struct column_plan {
    bool as_text, is_long;
    atomic_bool has_misfit;
};

/* The `own` of a load. */
struct dialect_load {
    struct column_plan *columns;
    atomic_bool has_misfit;
};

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

/* The value is followed by a byte that is no part of a number. */
static bool fits(const struct clone_column *column, struct slice text)
{
    enum key_family family = column->type->family;
    if (family == KEY_FLOAT) {
        double number = strtod((const char *)text.data, NULL);
        bool single = column->type == &type_float4;
        return number == 0 ? !signbit(number)
                           : fabs(number) <= (single ? FLT_MAX : DBL_MAX) &&
                                 fabs(number) >= (single ? FLT_MIN : DBL_MIN);
    }
    if (family == KEY_NUMERIC)
        return column->typmod == NO_TYPMOD || isdigit(text.data[text.size - 1]);
    if (family == KEY_TIME)
        return memcmp(text.data, "24", 2) != 0;
    if (family == KEY_DATE || family == KEY_TIMESTAMP || family == KEY_TIMESTAMPTZ)
        return text.size >= 10 && text.data[4] == '-' && isdigit(text.data[text.size - 1]);
    return true;
}

struct insert_writer {
    struct row_writer base;
    struct dialect_endpoint *endpoint;
    void *session;
    const struct table_load *load;
    struct row_splitter splitter;
    struct buffer sql, starts; /* where each row's values begin, as a size_t */
    size_t head_size;
    uint64_t sent_count;
};

/* A statement that fails leaves no row behind, so its rows can be tried one by one. */
static void find_failed_row(struct insert_writer *writer, struct error *err)
{
    const size_t *starts = (const size_t *)writer->starts.data;
    size_t count = writer->starts.size / sizeof *starts;
    struct buffer sql = {0};
    struct error cause;
    for (size_t i = 0; i < count && !writer->base.failed_row; i++) {
        buffer_clear(&sql);
        buffer_append(&sql, writer->sql.data, writer->head_size);
        buffer_append(&sql, writer->sql.data + starts[i],
                      (i + 1 < count ? starts[i + 1] - 1 : writer->sql.size) - starts[i]);
        buffer_string(&sql);
        if (!sql.failed &&
            writer->endpoint->dialect->run(writer->session, buffer_slice(&sql), NULL, &cause) != 0) {
            writer->base.failed_row = writer->sent_count + i + 1;
            *err = cause;
        }
    }
    buffer_free(&sql);
}

static int send_rows(struct row_writer *base, struct error *err)
{
    struct insert_writer *writer = (struct insert_writer *)base;
    buffer_string(&writer->sql);
    if (writer->sql.failed || writer->starts.failed)
        return error_no_memory(err);
    if (writer->starts.size > 0 && !((const struct dialect_load *)writer->load->own)->has_misfit &&
        writer->endpoint->dialect->run(writer->session, buffer_slice(&writer->sql), NULL, err) != 0) {
        if (err->sqlstate[0] == '2')
            find_failed_row(writer, err);
        return -1;
    }
    writer->sent_count += writer->starts.size / sizeof(size_t);
    writer->starts.size = 0;
    writer->sql.size = writer->head_size;
    return 0;
}

static void append_value(struct insert_writer *writer, size_t at, struct slice text)
{
    const struct dialect *dialect = writer->endpoint->dialect;
    const struct clone_column *column = &writer->load->table->columns[at];
    struct dialect_load *own = writer->load->own;
    enum key_family family = own->columns[at].as_text ? KEY_TEXT : column->type->family;
    if (value_is_absent(text))
        buffer_append_string(&writer->sql, "NULL");
    else if (family != KEY_TEXT && !fits(column, text))
        own->has_misfit = own->columns[at].has_misfit = true;
    else if (family == KEY_BOOL)
        buffer_append_byte(&writer->sql, text.data[0] == 't' ? '1' : '0');
    else if (family == KEY_BYTEA)
        dialect->append_bytes(&writer->sql, slice_after(text, 2));
    else
        dialect->append_string(
            &writer->sql, slice_of(text.data, text.size - (family == KEY_TIMESTAMPTZ ? strlen("+00") : 0)));
}

static int put_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct insert_writer *writer = (struct insert_writer *)sink;
    size_t count = writer->load->table->column_count;
    const struct slice *values = row_split(&writer->splitter, row, count, err);
    if (!values)
        return -1;
    buffer_append(&writer->sql, ",", writer->starts.size > 0);
    buffer_append(&writer->starts, &writer->sql.size, sizeof writer->sql.size);
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(&writer->sql, i ? ',' : '(');
        append_value(writer, i, values[i]);
    }
    buffer_append_byte(&writer->sql, ')');
    bool is_full = writer->sql.size >= INSERT_BYTES || writer->sql.failed ||
                   writer->starts.size / sizeof(size_t) >= writer->endpoint->dialect->max_insert_rows;
    return is_full ? send_rows(&writer->base, err) : 0;
}

static void free_writer(struct row_writer *base)
{
    struct insert_writer *writer = (struct insert_writer *)base;
    row_splitter_free(&writer->splitter);
    buffer_free(&writer->sql);
    buffer_free(&writer->starts);
    free(writer);
}

static struct row_writer *write_part(struct endpoint *base, size_t worker, struct table_load *load,
                                     const struct table_part *part, struct error *err)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    void *session = dialect_session(endpoint, worker, err);
    struct insert_writer *writer = session ? malloc(sizeof *writer) : NULL;
    (void)part;
    if (!writer) {
        if (session)
            error_no_memory(err);
        return NULL;
    }
    *writer =
        (struct insert_writer){{{put_row}, .end = send_rows, .free = free_writer}, endpoint, session, load};
    dialect_append_table(endpoint, &writer->sql, "INSERT INTO ", load->schema,
                         load_staged_name(load, "new").text);
    buffer_append_string(&writer->sql, " VALUES ");
    writer->head_size = writer->sql.size;
    return &writer->base;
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
    methods->write = write_part;
    methods->restage = restage;
    methods->finish = finish;
    methods->commit = commit;
    methods->abandon = abandon;
}
