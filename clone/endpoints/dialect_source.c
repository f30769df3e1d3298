/* Describes the tables, and reads their rows. */
#include "clone/endpoints/dialect.h"

#include <inttypes.h>
#include <stdlib.h>

/* Gives an array in the arena room for one more item. It doubles when its count is a power of two. */
static void *grow(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *grown = arena_array(arena, count ? 2 * count : 1, item_size);
    return grown && count ? memcpy(grown, items, count * item_size) : grown;
}

struct describing {
    struct result_sink sink;
    struct dialect_endpoint *endpoint;
    bool is_plain; /* the latest index is a list of columns so far */
    const char *index_name;
    const struct clone_table *index_table;
};

static struct clone_table *find_described(const struct clone_tables *tables, const char *schema,
                                          const char *name)
{
    for (size_t i = tables->count; i-- > 0;) {
        struct clone_table *table = &tables->items[i];
        if (strcmp(table->name, name) == 0 && (!table->schema || strcmp(table->schema, schema) == 0))
            return table;
    }
    return NULL;
}

static struct clone_table *add_table(struct dialect_endpoint *endpoint, const struct slice *values)
{
    struct arena *arena = &endpoint->base.arena;
    struct clone_tables *tables = &endpoint->tables;
    if (!(tables->items = grow(arena, tables->items, tables->count, sizeof *tables->items)))
        return NULL;
    struct clone_table *table = &tables->items[tables->count++];
    *table = (struct clone_table){values[D_SCHEMA].data ? arena_string(arena, values[D_SCHEMA]) : NULL,
                                  arena_string(arena, values[D_TABLE]),
                                  endpoint->methods.kind,
                                  .row_estimate = strtoull(text_of(values[D_ROWS]), NULL, 10),
                                  .byte_estimate = strtoull(text_of(values[D_BYTES]), NULL, 10),
                                  .own = arena_array(arena, 1, sizeof(struct dialect_table))};
    return table->name && table->own && (table->schema || !values[D_SCHEMA].data) ? table : NULL;
}

static int take_column(struct result_sink *sink, const struct slice *values, struct error *err)
{
    struct dialect_endpoint *endpoint = ((struct describing *)sink)->endpoint;
    struct arena *arena = &endpoint->base.arena;
    const char *only_schema = endpoint->base.location.schema, *name = text_of(values[D_TABLE]);
    if ((only_schema && values[D_SCHEMA].data && strcmp(only_schema, text_of(values[D_SCHEMA])) != 0) ||
        strncmp(name, "ectype_new_", 11) == 0 || strncmp(name, "ectype_old_", 11) == 0)
        return 0;
    struct clone_table *table = find_described(&endpoint->tables, text_of(values[D_SCHEMA]), name);
    if (!table && !(table = add_table(endpoint, values)))
        return error_no_memory(err);
    struct dialect_table *own = (struct dialect_table *)table->own;
    size_t at = table->column_count++;
    if (!(table->columns = grow(arena, table->columns, at, sizeof *table->columns)) ||
        !(own->fetchings = grow(arena, own->fetchings, at, sizeof *own->fetchings)))
        return error_no_memory(err);
    table->columns[at] = (struct clone_column){arena_string(arena, values[D_COLUMN]), &type_text, NO_TYPMOD,
                                               text_of(values[D_NULLABLE])[0] != '1'};
    own->fetchings[at] = (struct fetching){"", ""};
    if (text_of(values[D_HAS_DEFAULT])[0] == '1')
        table->left_behind = "defaults, and any foreign keys, checks and triggers";
    if (!table->columns[at].name)
        return error_no_memory(err);
    return endpoint->dialect->read_type(values, &table->columns[at], &own->fetchings[at], arena, err);
}

static int take_index_column(struct result_sink *sink, const struct slice *values, struct error *err)
{
    struct describing *d = (struct describing *)sink;
    struct arena *arena = &d->endpoint->base.arena;
    struct clone_table *table =
        find_described(&d->endpoint->tables, text_of(values[X_SCHEMA]), text_of(values[X_TABLE]));
    bool is_key = text_of(values[X_PRIMARY])[0] == '1';
    if (!table)
        return 0;
    if (table != d->index_table || strcmp(d->index_name, text_of(values[X_NAME])) != 0) {
        if (!(d->index_name = arena_string(arena, values[X_NAME])) ||
            (!is_key &&
             !(table->indexes = grow(arena, table->indexes, table->index_count, sizeof *table->indexes))))
            return error_no_memory(err);
        *(is_key ? &table->key : &table->indexes[table->index_count++]) =
            (struct clone_index){is_key ? NULL : d->index_name, text_of(values[X_UNIQUE])[0] == '1'};
        d->index_table = table;
        d->is_plain = true;
    }
    struct clone_index *index = is_key ? &table->key : &table->indexes[table->index_count - 1];
    int column = table_find_column(table, text_of(values[X_COLUMN]));
    if (!(d->is_plain = d->is_plain && column >= 0)) {
        index->column_count = 0;
        return 0;
    }
    if (!(index->columns = grow(arena, index->columns, index->column_count, sizeof *index->columns)))
        return error_no_memory(err);
    bool descending = text_of(values[X_DESCENDING])[0] == '1';
    index->columns[index->column_count++] =
        (struct clone_index_column){(size_t)column, descending, descending};
    return 0;
}

static int describe(struct endpoint *base, struct clone_tables *tables, struct error *err)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    const struct dialect *dialect = endpoint->dialect;
    struct describing columns = {{take_column}, endpoint}, indexes = {{take_index_column}, endpoint};
    void *session = dialect_session(endpoint, 0, err);
    endpoint->tables = (struct clone_tables){0};
    if (!session || dialect->run(session, slice_of_string(dialect->columns_sql), &columns.sink, err) != 0 ||
        dialect->run(session, slice_of_string(dialect->indexes_sql), &indexes.sink, err) != 0)
        return -1;
    /* The caller may edit its list. */
    *tables = (struct clone_tables){arena_array(&base->arena, endpoint->tables.count, sizeof *tables->items),
                                    endpoint->tables.count};
    for (size_t i = 0; tables->items && i < tables->count; i++)
        tables->items[i] = endpoint->tables.items[i];
    return tables->items ? 0 : error_no_memory(err);
}

const struct clone_table *dialect_find_table(struct dialect_endpoint *endpoint, const char *schema,
                                             const char *name, struct error *err)
{
    struct clone_tables tables;
    if (!endpoint->tables.items && describe(&endpoint->base, &tables, err) != 0)
        return NULL;
    const char *fallback = endpoint->dialect->default_schema;
    const struct clone_table *table = find_described(&endpoint->tables, schema ? schema : "", name);
    if (!table && fallback && (!schema || strcmp(schema, "public") == 0))
        table = find_described(&endpoint->tables, fallback, name);
    if (!table)
        error_describe(err, "42P01", NULL, "there is no table \"%s\"", name);
    return table;
}

static int share(struct endpoint *base, const struct table_load *loads, size_t count, size_t *worker_count,
                 struct error *err)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    endpoint->is_shared = true;
    return endpoint->dialect->share(endpoint, loads, count, worker_count, err);
}

/* A part is a range of the key's first column. */
static bool splits(const struct clone_table *table)
{
    return table->own && table->key.column_count > 0 &&
           table->columns[table->key.columns[0].column].type->family == KEY_INTEGER;
}

static int append_range(struct dialect_endpoint *endpoint, size_t worker, const struct table_part *part,
                        struct buffer *sql, struct error *err)
{
    const struct clone_table *table = part->table;
    const char *key = table->columns[table->key.columns[0].column].name;
    int64_t bounds[2];
    for (size_t i = 0; i < 2; i++) {
        struct buffer query = {0};
        dialect_append_table(endpoint, &query, i ? "SELECT MAX(" : "SELECT MIN(", NULL, key);
        dialect_append_table(endpoint, &query, ") FROM ", table->schema, table->name);
        if (dialect_number(endpoint, worker, &query, &bounds[i], err) != 0)
            return -1;
    }
    __int128 span = (__int128)bounds[1] - bounds[0];
    dialect_append_table(endpoint, sql, " WHERE ", NULL, key);
    buffer_printf(sql, " >= %" PRId64, (int64_t)(bounds[0] + span * part->number / part->count));
    if (part->number + 1 < part->count) {
        dialect_append_table(endpoint, sql, " AND ", NULL, key);
        buffer_printf(sql, " < %" PRId64, (int64_t)(bounds[0] + span * (part->number + 1) / part->count));
    }
    return 0;
}

struct reading {
    struct result_sink sink;
    struct row_sink *rows;
    const struct clone_table *table;
    struct fetching *fetchings; /* for the columns of `table` */
    uint64_t zero_date_count;
    struct buffer row;
};

/* MySQL lets a year, a month or a day be zero. They are read as Debezium reads them. */
static struct slice mend_date(struct reading *reading, const struct clone_column *column, struct slice text)
{
    if (text.size < 10 || (memcmp(text.data, "0000", 4) != 0 && memcmp(text.data + 5, "00", 2) != 0 &&
                           memcmp(text.data + 8, "00", 2) != 0))
        return text;
    reading->zero_date_count++;
    return column->not_null ? slice_of("1970-01-01 00:00:00", text.size == 10 ? 10 : 19) : (struct slice){0};
}

static int take_row(struct result_sink *sink, const struct slice *values, struct error *err)
{
    struct reading *reading = (struct reading *)sink;
    struct buffer *row = &reading->row;
    for (size_t i = 0; i < reading->table->column_count; i++) {
        struct slice value = values[i];
        int form = value_is_absent(value) ? FETCH_TEXT : (int)reading->fetchings[i].form;
        if (form == FETCH_DATE || form == FETCH_UTC)
            value = mend_date(reading, &reading->table->columns[i], value);
        if (form == FETCH_BOOL && value.size == 1 && (value.data[0] == '0' || value.data[0] == '1'))
            value = slice_of_string(value.data[0] == '0' ? "f" : "t");
        if (form == FETCH_HEX)
            buffer_append_string(row, "\\\\x");
        (form == FETCH_BYTES ? row_append_bytea : row_append)(row, value);
        if (form == FETCH_UTC && !value_is_absent(value) && !row->failed) {
            row->size--;
            buffer_append_string(row, "+00\t");
        }
    }
    return row_send(row, reading->rows, err);
}

static int append_select(struct dialect_endpoint *endpoint, const struct clone_table *own,
                         struct reading *reading, struct buffer *sql, struct error *err)
{
    for (size_t i = 0; i < reading->table->column_count; i++) {
        const char *name = reading->table->columns[i].name;
        int at = table_find_column(own, name);
        if (at < 0)
            return error_set(err, "42703", NULL, "there is no column \"%s\"", name);
        reading->fetchings[i] = ((const struct dialect_table *)own->own)->fetchings[at];
        buffer_printf(sql, "%s%s", i ? ", " : "SELECT ", reading->fetchings[i].before);
        dialect_append_name(endpoint, sql, name);
        buffer_append_string(sql, reading->fetchings[i].after);
    }
    dialect_append_table(endpoint, sql, " FROM ", own->schema, own->name);
    return 0;
}

static int read_part(struct endpoint *base, size_t worker, const struct table_part *part,
                     struct row_sink *sink, struct error *err)
{
    struct dialect_endpoint *endpoint = (struct dialect_endpoint *)base;
    const struct clone_table *own = dialect_find_table(endpoint, part->table->schema, part->table->name, err);
    if (!own || (!endpoint->is_shared && share(base, NULL, 0, &(size_t){1}, err) != 0))
        return -1;
    struct reading reading = {
        {take_row}, sink, part->table, calloc(part->table->column_count + 1, sizeof *reading.fetchings)};
    struct buffer sql = {0};
    int status = reading.fetchings ? append_select(endpoint, own, &reading, &sql, err) : error_no_memory(err);
    if (status == 0 && part->count > 1)
        status = append_range(endpoint, worker, part, &sql, err);
    if (status == 0)
        status = dialect_run(endpoint, worker, &sql, &reading.sink, err);
    if (status == 0 && reading.zero_date_count > 0)
        table_note(own, NULL, "%" PRIu64 " zero dates became NULL, or 1970-01-01 where NULL is not allowed",
                   reading.zero_date_count);
    buffer_free(&sql);
    buffer_free(&reading.row);
    free(reading.fetchings);
    return status;
}

void dialect_add_source_methods(struct endpoint_methods *methods)
{
    methods->describe = describe;
    methods->share = share;
    methods->splits = splits;
    methods->read = read_part;
}
