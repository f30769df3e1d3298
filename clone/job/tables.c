/* Reads which tables a job copies, and the definitions that it gives them. */
#include "clone/job/keys.h"

#include <strings.h>

static void read_column(struct object *object, struct clone_column *column)
{
    static const struct {
        const char *name;
        const struct type *type;
    } types[] = {{"INT8", &type_int2},    {"INT16", &type_int2},         {"INT32", &type_int4},
                 {"INT64", &type_int8},   {"FLOAT32", &type_float4},     {"FLOAT64", &type_float8},
                 {"BOOLEAN", &type_bool}, {"STRING", &type_varchar},     {"TEXT", &type_text},
                 {"BYTES", &type_bytea},  {"DECIMAL", &type_numeric},    {"DATE", &type_date},
                 {"TIME", &type_time},    {"TIMESTAMP", &type_timestamp}};
    column->name = need_text(object, "columnName");
    column->not_null = !take_switch(object, "nullable", true);
    const char *name = need_text(object, "mappingDataType");
    int64_t length = take_number(object, "characterMaximumPosition", -1, UINT32_MAX, 0);
    int64_t precision = take_number(object, "numericPrecision", 0, 1000, 0),
            scale = take_number(object, "numericScale", 0, 1000, 0);
    int64_t fraction = take_number(object, "datetimePrecision", 0, 6, -1);
    const struct type *type = NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        type = strcasecmp(types[i].name, name) == 0 ? types[i].type : type;
    if (!type)
        key_refuse(
            object, "mappingDataType",
            "must be one of INT8, INT16, INT32, INT64, FLOAT32, FLOAT64, BOOLEAN, STRING, TEXT, BYTES, "
            "DECIMAL, DATE, TIME and TIMESTAMP");
    else if (type == &type_numeric)
        column_set_type(column, type, precision, scale, 2);
    else if (type == &type_varchar)
        column_set_type(column, type, length, 0, 1);
    else
        column_set_type(column, type, fraction, 0,
                        fraction >= 0 && (type == &type_time || type == &type_timestamp));
    warn_of_unknown_keys(object);
}

static void read_custom_table(struct object *object, struct clone_table *table)
{
    struct key_name room;
    table->name = need_text(object, "tableName");
    struct object columns = take_container(object, "columns", JSON_ARRAY);
    if (columns.count == 0)
        key_refuse(object, "columns", "is missing");
    table->columns = parsing_allocate(object->parsing, columns.count, sizeof *table->columns);
    for (; table->columns && table->column_count < columns.count; table->column_count++) {
        size_t at = table->column_count;
        struct object column =
            open_container(&columns, item_key(at, &room), columns.members[at].value, JSON_OBJECT);
        read_column(&column, &table->columns[at]);
        if (table_find_column(table, table->columns[at].name) >= 0)
            key_refuse(&column, "columnName", "is that of an earlier column");
    }
    const char **key = take_names(object, "primaryKeys", &table->key.column_count);
    table->key.columns =
        parsing_allocate(object->parsing, table->key.column_count, sizeof *table->key.columns);
    for (size_t i = 0; key && table->columns && table->key.columns && i < table->key.column_count; i++) {
        int column = table_find_column(table, key[i]);
        if (column < 0)
            key_refuse(object, "primaryKeys", "names a column that the table lacks");
        else
            table->columns[table->key.columns[i].column = (size_t)column].not_null = true;
    }
    warn_of_unknown_keys(object);
}

static bool has_only_nulls(struct object *root, const char *key)
{
    struct object list = take_container(root, key, JSON_ARRAY);
    for (size_t i = 0; i < list.count; i++)
        if (list.members[i].value.kind != JSON_NULL)
            return false;
    return true;
}

void job_read_tables(struct object *root, bool is_custom, struct job *job)
{
    size_t target_count;
    struct key_name room;
    struct object customs = take_container(root, "customTables", JSON_ARRAY);
    job->source_names = is_custom && has_only_nulls(root, "sourceTableNames")
                            ? NULL
                            : take_names(root, "sourceTableNames", &job->table_count);
    job->target_names = take_names(root, "cloneTableNames", &target_count);
    if (is_custom) {
        if (job->table_count > 0 && job->table_count != customs.count)
            key_refuse(root, "sourceTableNames", "must be null, or as long as \"customTables\"");
        job->source_names = job->table_count > 0 ? job->source_names : NULL;
        job->table_count = customs.count;
        job->custom_tables = parsing_allocate(root->parsing, customs.count, sizeof *job->custom_tables);
    }
    for (size_t i = 0; job->custom_tables && i < customs.count; i++) {
        struct object table =
            open_container(&customs, item_key(i, &room), customs.members[i].value, JSON_OBJECT);
        read_custom_table(&table, &job->custom_tables[i]);
    }
    if (job->table_count == 0)
        key_refuse(root, is_custom ? "customTables" : "sourceTableNames", "is missing");
    if (target_count != job->table_count && (job->loads || target_count > 0))
        key_refuse(root, "cloneTableNames", "must have a name for each table of the source");
    for (size_t i = 0; job->target_names && job->loads && i < target_count; i++)
        for (size_t other = 0; other < i; other++)
            if (strcmp(job->target_names[i], job->target_names[other]) == 0)
                key_refuse(root, "cloneTableNames", "has a name twice");
}
