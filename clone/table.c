#include "clone/table.h"

#include "base/log.h"
#include "types/collation.h"

#include <stdarg.h>
#include <stdio.h>

enum { TYPMOD_HEADER = 4 };

struct label table_label(const char *schema, const char *name)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s%s%s", schema ? schema : "", schema ? "." : "", name);
    return label;
}

bool table_is_named(const struct clone_table *table, const char *name)
{
    return strcmp(table->name, name) == 0 || strcmp(table_label(table->schema, table->name).text, name) == 0;
}

struct clone_table *tables_find(const struct clone_tables *tables, const char *name, struct error *err)
{
    struct clone_table *found = NULL;
    size_t count = 0;
    for (struct clone_table *table = tables->items; table < tables->items + tables->count; table++) {
        if (!table_is_named(table, name))
            continue;
        if (table->schema && strcmp(table->schema, "public") == 0)
            return table;
        found = table;
        count++;
    }
    if (count == 0)
        error_describe(err, "42P01", NULL, "there is no table \"%s\"", name);
    else if (count > 1)
        error_describe(err, "42P09", "Write SCHEMA.TABLE.", "several schemas have a table \"%s\"", name);
    return count == 1 ? found : NULL;
}

int tables_choose(struct clone_tables *tables, const char *list, struct arena *arena, struct error *err)
{
    if (!list)
        return 0;
    bool *chosen = arena_array(arena, tables->count, sizeof *chosen);
    char *rest = arena_string(arena, slice_of_string(list));
    if (!chosen || !rest)
        return error_no_memory(err);
    for (const char *name; (name = strsep(&rest, ","));) {
        const struct clone_table *table = tables_find(tables, name + strspn(name, " "), err);
        if (!table)
            return -1;
        chosen[table - tables->items] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < tables->count; i++)
        if (chosen[i])
            tables->items[kept++] = tables->items[i];
    tables->count = kept;
    return 0;
}

int table_find_column(const struct clone_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

void column_set_type(struct clone_column *column, const struct type *type, int64_t first, int64_t second,
                     size_t count)
{
    struct error ignored;
    column->type = type;
    if (count == 0 || first != (int32_t)first || second != (int32_t)second ||
        type_make_typmod(type, (int32_t[]){(int32_t)first, (int32_t)second}, count, &column->typmod,
                         &ignored) != 0)
        column->typmod = NO_TYPMOD;
}

int32_t column_length(const struct clone_column *column)
{
    if (column->typmod == NO_TYPMOD)
        return -1;
    int32_t bare = column->typmod - TYPMOD_HEADER;
    return column->type == &type_numeric ? bare >> 16 : bare;
}

/* It has 11 bits and a sign. */
int32_t column_scale(const struct clone_column *column)
{
    return (((column->typmod - TYPMOD_HEADER) & 0x7ff) ^ 0x400) - 0x400;
}

static bool lacks_locale(const char *locale, enum node_route route)
{
    struct error ignored;
    return locale && route != ROUTE_SQL && !collation_find(locale, &ignored);
}

int table_check_lossless(const struct clone_table *table, enum node_route route, struct error *err)
{
    static const char ways_out[] =
        "Leave the table out with --tables, or accept other answers with --allow-lossy "
        "(for serve: --source-tables, --source-allow-lossy).";
    static const char only_way_out[] =
        "Accept other answers with --allow-lossy (for serve: --source-allow-lossy).";
    if (!table->database_locale || route == ROUTE_NONE)
        return 0;
    /* It also orders text that is in no column, such as id::text, so it concerns every table. */
    if (table->database_uses_icu)
        return error_set(err, "55000", only_way_out,
                         "the source database's default collation is ICU's, which a node lacks");
    if (lacks_locale(table->database_locale, route))
        return error_set(err, "55000", only_way_out, "the source database's locale %s is not installed here",
                         table->database_locale);
    struct label label = table_label(table->schema, table->name);
    for (const struct clone_column *c = table->columns; c < table->columns + table->column_count; c++) {
        if (c->generated && route == ROUTE_FOLLOWED)
            return error_set(err, "55000", ways_out,
                             "column \"%s\" of %s is generated, and so cannot be followed", c->name,
                             label.text);
        if (c->own_type)
            return error_set(err, "55000", ways_out, "column \"%s\" of %s has type %s, which a node lacks",
                             c->name, label.text, c->own_type);
        if (c->own_order)
            return error_set(err, "55000", ways_out,
                             "column \"%s\" of %s has collation %s, which a node lacks", c->name, label.text,
                             c->own_order);
        if (lacks_locale(c->collation, route))
            return error_set(err, "55000", ways_out,
                             "column \"%s\" of %s has locale %s, which is not installed here", c->name,
                             label.text, c->collation);
    }
    return 0;
}

void table_note(const struct clone_table *table, const char *column, const char *format, ...)
{
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    log_line(LOG_WARNING, "%s%s%s: %s", table_label(table->schema, table->name).text, column ? "." : "",
             column ? column : "", text);
}

void table_note_foreign(const struct clone_table *table)
{
    const char *noted_order = "";
    for (const struct clone_column *c = table->columns; c < table->columns + table->column_count; c++) {
        if (c->own_type)
            table_note(table, c->name, "type %s is read as %s%s", c->own_type, column_element(c)->sql_name,
                       c->type->element ? "[]" : "");
        if (c->own_order && strcmp(c->own_order, noted_order) != 0) {
            table_note(table, NULL, "collation %s is not kept, so text may sort and compare otherwise",
                       c->own_order);
            noted_order = c->own_order;
        }
    }
    for (size_t i = 0; i < table->index_count; i++)
        if (table->indexes[i].column_count == 0)
            table_note(table, NULL, "index \"%s\" is left out: it is more than a list of columns",
                       table->indexes[i].name);
}
