/* Maps a table's names, types and keys to Hudi's. */
#include "clone/hudi/parts.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

enum { MAX_DECIMAL_DIGITS = 38 };

static void choose_type(const struct clone_column *column, struct hudi_column *mapped)
{
    static const struct {
        const struct type *type;
        const char *name;
    } types[] = {{&type_bool, "boolean"},         {&type_int2, "int"},     {&type_int4, "int"},
                 {&type_int8, "bigint"},          {&type_float4, "float"}, {&type_float8, "double"},
                 {&type_bytea, "binary"},         {&type_date, "date"},    {&type_timestamp, "timestamp"},
                 {&type_timestamptz, "timestamp"}};
    const char *name = "string";
    for (size_t i = 0; i < COUNT_OF(types); i++)
        name = types[i].type == column->type ? types[i].name : name;
    snprintf(mapped->type, sizeof mapped->type, "%s", name);
    if (column->type != &type_numeric)
        return;
    int32_t digits = column_length(column), scale = column_scale(column);
    if (digits > 0 && digits <= MAX_DECIMAL_DIGITS && scale >= 0 && scale <= digits)
        snprintf(mapped->type, sizeof mapped->type, "decimal(%d,%d)", digits, scale);
}

/* Avro allows only ASCII's letters, digits and `_`, and no digit first. */
static const char *choose_name(const char *name, struct arena *arena, struct error *err)
{
    struct buffer text = {0};
    buffer_append(&text, "_", isdigit((unsigned char)*name) != 0);
    for (const uint8_t *at = (const uint8_t *)name; *at; at++)
        if ((*at & 0xc0) != 0x80)
            buffer_append_byte(&text, *at < 0x80 && isalnum(*at) ? *at : '_');
    return buffer_keep(&text, arena, err);
}

static int map_column(const struct table_load *load, size_t at, struct arena *arena, struct error *err)
{
    static const char hint[] = "Rename it, or leave it out with \"customTables\".";
    const struct clone_column *column = &load->table->columns[at];
    struct hudi_column *columns = ((struct hudi_table *)load->own)->columns, *mapped = &columns[at];
    choose_type(column, mapped);
    if (!(mapped->name = choose_name(column->name, arena, err)))
        return -1;
    if (strncasecmp(mapped->name, "_hoodie_", strlen("_hoodie_")) == 0 &&
        strcmp(column->name, HUDI_DAY_COLUMN) != 0)
        return error_set(err, "42939", hint, "column \"%s\" has a name that Hudi keeps for itself",
                         column->name);
    for (size_t other = 0; other < at; other++)
        if (strcasecmp(columns[other].name, mapped->name) == 0)
            return error_set(err, "42701", hint, "columns \"%s\" and \"%s\" would have the same name in Hudi",
                             load->table->columns[other].name, column->name);
    if (load->only_defines)
        return 0;
    if (strcmp(mapped->name, column->name) != 0)
        table_note(load->table, column->name, "its name becomes %s", mapped->name);
    if (strcmp(mapped->type, "string") == 0 && column->type != &type_text && column->type != &type_varchar)
        table_note(load->table, column->name, "%s%s becomes string", column_element(column)->sql_name,
                   column->type->element ? "[]" : "");
    return 0;
}

/* Its place, or -1. Spaces around the name are dropped, unless the table has a column with them. */
static int find_column(const struct clone_table *table, struct slice *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (slice_equal(*name, slice_of_string(table->columns[i].name)))
            return (int)i;
    size_t size = name->size;
    while (name->size > 0 && (name->data[0] == ' ' || name->data[name->size - 1] == ' '))
        *name = slice_of(name->data + (name->data[0] == ' '), name->size - 1);
    return name->size < size ? find_column(table, name) : -1;
}

static int add_to_key(const struct table_load *load, const char *key, size_t at, struct column_list *list,
                      struct error *err)
{
    const struct hudi_column *column = &((struct hudi_table *)load->own)->columns[at];
    if (strcmp(column->type, "binary") == 0)
        return error_set(err, "42804", NULL, "\"%s\" has column \"%s\", and Hudi cannot make a key of bytes",
                         key, column->name);
    for (size_t i = 0; i < list->count; i++)
        if (list->places[i] == at)
            return error_set(err, "42701", NULL, "\"%s\" has column \"%s\" twice", key, column->name);
    list->places[list->count++] = at;
    return 0;
}

static int read_key(const struct table_load *load, const char *key, const char *names, bool is_list,
                    struct column_list *list, struct error *err)
{
    struct hudi_table *own = load->own;
    for (const char *rest = names; rest;) {
        struct slice name = slice_of(rest, strcspn(rest, is_list ? "," : ""));
        rest = rest[name.size] ? rest + name.size + 1 : NULL;
        int at = find_column(load->table, &name);
        if (at < 0 && list == &own->partition_key && slice_equal(name, slice_of_string(HUDI_DAY_COLUMN))) {
            at = (int)load->table->column_count;
            own->columns[at] = (struct hudi_column){HUDI_DAY_COLUMN, "string"};
            own->column_count = (size_t)at + 1;
        }
        if (at < 0)
            return error_set(err, "42703",
                             !is_list && strchr(names, ',') ? "For several, set \"multiPartitionKeys\"."
                                                            : NULL,
                             "\"%s\" names a column \"%.*s\" that the table lacks", key, (int)name.size,
                             (const char *)name.data);
        if (add_to_key(load, key, (size_t)at, list, err) != 0)
            return -1;
    }
    return 0;
}

static int choose_keys(const struct hudi_settings *settings, const struct table_load *load, struct error *err)
{
    struct hudi_table *own = load->own;
    const struct clone_index *key = &load->table->key;
    for (size_t i = 0; !settings->record_key && i < key->column_count; i++)
        if (add_to_key(load, "primaryKey", key->columns[i].column, &own->record_key, err) != 0)
            return -1;
    if (read_key(load, "primaryKey", settings->record_key, true, &own->record_key, err) != 0)
        return -1;
    return read_key(load, "partitionKey", settings->partition_key, settings->has_many_partition_keys,
                    &own->partition_key, err);
}

static bool key_is_unique(const struct table_load *load)
{
    const struct column_list *chosen = &((struct hudi_table *)load->own)->record_key;
    const struct clone_index *key = &load->table->key;
    size_t shared = 0;
    for (size_t i = 0; i < key->column_count; i++)
        for (size_t other = 0; other < chosen->count; other++)
            shared += chosen->places[other] == key->columns[i].column;
    return chosen->count == 0 || (shared > 0 && shared == key->column_count);
}

static void note_losses(const struct table_load *load)
{
    const struct clone_table *table = load->table;
    table_note_foreign(table);
    if (table->index_count > 0 || table->left_behind)
        table_note(table, NULL, "not copied: %s%s%s", table->index_count > 0 ? "its indexes" : "",
                   table->index_count > 0 && table->left_behind ? ", " : "",
                   table->left_behind ? table->left_behind : "");
    if (!key_is_unique(load))
        table_note(table, NULL,
                   "\"primaryKey\" may repeat; every row is kept, but a later upsert may merge them");
}

static void append_names(struct buffer *sql, const char *before, const struct hudi_table *own,
                         struct column_list list, const char *after)
{
    for (size_t i = 0; i < list.count; i++)
        buffer_printf(sql, "%s%s", i ? "," : before, own->columns[list.places[i]].name);
    buffer_append_string(sql, list.count ? after : "");
}

/* In Spark's SQL, whose strings have backslashes for escapes. */
static const char *define(struct hudi *hudi, const struct table_load *load, struct error *err)
{
    const struct hudi_table *own = load->own;
    struct buffer sql = {0};
    buffer_append_string(&sql, "CREATE TABLE ");
    buffer_append_quoted(&sql, '`', '`', slice_of_string(load->name));
    for (size_t i = 0; i < own->column_count; i++)
        buffer_printf(&sql, "%s\n    `%s` %s", i ? "," : " (", own->columns[i].name, own->columns[i].type);
    buffer_append_string(&sql, "\n) USING hudi");
    append_names(&sql, "\nPARTITIONED BY (", own, own->partition_key, ")");
    buffer_printf(&sql, "\nTBLPROPERTIES (type = '%s'", *hudi->settings->type == 'C' ? "cow" : "mor");
    append_names(&sql, ", primaryKey = '", own, own->record_key, "'");
    buffer_append_string(&sql, ")\nLOCATION '");
    for (const char *at = own->path; *at; at++)
        buffer_printf(&sql, strchr("'\\", *at) ? "\\%c" : "%c", *at);
    buffer_append_byte(&sql, '\'');
    return buffer_keep(&sql, &hudi->base.arena, err);
}

const char *hudi_table_path(const struct hudi_settings *settings, const char *name, struct arena *arena,
                            struct error *err)
{
    struct buffer path = {0};
    buffer_append_string(&path, settings->path);
    if (settings->path_holds_tables)
        buffer_printf(&path, "/%s", name);
    return buffer_keep(&path, arena, err);
}

int hudi_plan(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    struct hudi *hudi = (struct hudi *)endpoint;
    struct arena *arena = &endpoint->arena;
    size_t count = load->table->column_count;
    struct hudi_table *own = load->own = arena_array(arena, 1, sizeof *own);
    if (!own || !(own->columns = arena_array(arena, count + 1, sizeof *own->columns)) ||
        !(own->record_key.places = arena_array(arena, count + 1, sizeof(size_t))) ||
        !(own->partition_key.places = arena_array(arena, count + 1, sizeof(size_t))))
        return error_no_memory(err);
    if (count == 0)
        return error_set(err, "0A000", NULL, "Hudi has no tables without columns");
    for (own->column_count = 0; own->column_count < count; own->column_count++)
        if (map_column(load, own->column_count, arena, err) != 0)
            return -1;
    if (choose_keys(hudi->settings, load, err) != 0 ||
        !(own->path = hudi_table_path(hudi->settings, load->name, arena, err)))
        return -1;
    if (!load->only_defines)
        note_losses(load);
    return (load->definition = define(hudi, load, err)) ? 0 : -1;
}
