#include "sql/command/names.h"

#include <stdio.h>

static const char *unless_empty(const char *text)
{
    return text && text[0] ? text : NULL;
}

struct relation_name names_of_range(const PgQuery__RangeVar *range)
{
    return (struct relation_name){unless_empty(range->catalogname), unless_empty(range->schemaname),
                                  range->relname};
}

int names_of_parts(struct command *command, PgQuery__Node *const *parts, size_t count,
                   struct relation_name *name)
{
    const char *words[3] = {0};
    if (count > COUNT_OF(words))
        return error_set(command->err, "42601", NULL, "improper relation name (too many dotted names)");
    for (size_t i = 0; i < count; i++)
        words[COUNT_OF(words) - count + i] = parts[i]->string->sval;
    *name = (struct relation_name){words[0], words[1], words[2]};
    return 0;
}

struct relation names_find_in(const struct catalog *catalog, const char *schema, const char *name)
{
    struct relation relation = {catalog_find_table(catalog, schema, name)};
    if (!relation.table)
        relation.index = catalog_find_index(catalog, schema, name, &relation.table);
    return relation;
}

bool names_is_system_schema(const char *schema)
{
    return strcmp(schema, "pg_catalog") == 0 || strcmp(schema, "information_schema") == 0 ||
           strcmp(schema, "ectype") == 0;
}

static int check_qualifiers(struct command *command, struct relation_name name)
{
    if (name.database && strcmp(name.database, command->environment->database) != 0)
        return error_set(command->err, "0A000", NULL,
                         "cross-database references are not implemented: \"%s.%s.%s\"", name.database,
                         name.schema, name.name);
    if (name.schema && !catalog_has_schema(command->catalog, name.schema) &&
        !names_is_system_schema(name.schema))
        return error_set(command->err, "3F000", NULL, "schema \"%s\" does not exist", name.schema);
    return 0;
}

int names_find(struct command *command, struct relation_name name, struct relation *relation)
{
    const struct environment *environment = command->environment;
    *relation = (struct relation){0};
    if (check_qualifiers(command, name) != 0)
        return -1;
    if (name.schema)
        *relation = names_find_in(command->catalog, name.schema, name.name);
    for (size_t i = 0; i < environment->search_path_count && !name.schema && !relation->table; i++)
        *relation = names_find_in(command->catalog, environment->search_path[i], name.name);
    return 0;
}

const struct table *names_find_table(struct command *command, const PgQuery__RangeVar *range)
{
    struct relation_name name = names_of_range(range);
    struct relation relation;
    if (names_find(command, name, &relation) != 0)
        return NULL;
    if (!relation.table)
        error_describe(command->err, "42P01", NULL, "relation \"%s%s%s\" does not exist",
                       name.schema ? name.schema : "", name.schema ? "." : "", name.name);
    else if (relation.index || table_is_view(relation.table))
        error_describe(command->err, "42809", NULL, "\"%s\" is %s", name.name,
                       relation.index ? "an index" : "a view");
    else
        return relation.table;
    return NULL;
}

const char *names_creation_schema(struct command *command, struct relation_name name)
{
    const char *schema = name.schema ? name.schema : command->environment->current_schema;
    if (check_qualifiers(command, name) != 0)
        return NULL;
    if (!schema)
        error_describe(command->err, "3F000", NULL, "no schema has been selected to create in");
    else if (names_is_system_schema(schema))
        error_describe(command->err, "42501", NULL, "permission denied to create \"%s.%s\"", schema,
                       name.name);
    else
        return schema;
    return NULL;
}

int names_find_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

static bool is_taken(const struct command *command, const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->index_count; i++)
        if (strcmp(table->indexes[i].name, name) == 0)
            return true;
    return strcmp(table->name, name) == 0 || (table->key.name && strcmp(table->key.name, name) == 0) ||
           names_find_in(command->catalog, table->schema, name).table;
}

static int whole_characters(struct slice text, size_t size)
{
    while (size > 0 && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    return (int)size;
}

/* The longer of the two parts gives way first. */
static void join_name(char *name, struct slice first, struct slice second, const char *label)
{
    size_t room = NAME_MAX_BYTES - strlen(label) - 1 - (second.size > 0);
    size_t first_size = first.size, second_size = second.size;
    while (first_size + second_size > room)
        --*(first_size > second_size ? &first_size : &second_size);
    snprintf(name, NAME_MAX_BYTES + 1, "%.*s%s%.*s_%s", whole_characters(first, first_size), first.data,
             second.size ? "_" : "", whole_characters(second, second_size), second.data, label);
}

const char *names_for_index(struct command *command, const struct table *table, const struct buffer *columns,
                            const char *label)
{
    char *name = arena_alloc(&command->arena, NAME_MAX_BYTES + 1);
    if (!name || (columns && columns->failed)) {
        error_no_memory(command->err);
        return NULL;
    }
    for (unsigned attempt = 0;; attempt++) {
        char numbered[24];
        snprintf(numbered, sizeof numbered, "%s%.0u", label, attempt);
        join_name(name, slice_of_string(table->name), columns ? buffer_slice(columns) : slice_of("", 0),
                  numbered);
        if (!is_taken(command, table, name))
            return name;
    }
}
