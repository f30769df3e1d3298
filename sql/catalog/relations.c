#include "sql/catalog/relations.h"

#include "sql/functions/quote.h"
#include "types/collation.h"

#include <stdio.h>

static bool describe_system(const struct system_relation *system, struct catalog_relation *relation)
{
    *relation =
        (struct catalog_relation){system->oid, system->schema, .kind = system->kind, .system = system};
    snprintf(relation->name, sizeof relation->name, "%s", system->name);
    return true;
}

static bool describe(const struct table *table, const struct index *index, struct catalog_relation *relation)
{
    *relation = (struct catalog_relation){index ? index->id : table->id, table->schema,
                                          .kind = index                  ? 'i'
                                                  : table_is_view(table) ? 'v'
                                                                         : 'r',
                                          table, index};
    if (index && !index->name) /* Discovery gives a key no name if the usual one is taken or too long. */
        snprintf(relation->name, sizeof relation->name, "pkey_%u", index->id);
    else
        snprintf(relation->name, sizeof relation->name, "%s", index ? index->name : table->name);
    return true;
}

static bool find_in(const struct catalog *catalog, const char *schema, const char *name,
                    struct catalog_relation *found)
{
    const struct system_relation *system = system_relation_named(schema, name);
    if (system || !catalog)
        return system && describe_system(system, found);
    const struct table *table = catalog_find_table(catalog, schema, name);
    const struct index *index = table ? NULL : catalog_find_index(catalog, schema, name, &table);
    return table && describe(table, index, found);
}

bool relation_find(const struct catalog *catalog, const struct environment *environment, const char *schema,
                   const char *name, struct catalog_relation *found)
{
    if (schema)
        return find_in(catalog, schema, name, found);
    for (size_t i = 0; (schema = searched_schema(environment, i)); i++)
        if (find_in(catalog, schema, name, found))
            return true;
    return false;
}

/* The key, if there is one, and then the others. NULL after the last. */
static const struct index *index_at(const struct table *table, size_t position)
{
    if (table->key.column_count > 0 && position-- == 0)
        return &table->key;
    return position < table->index_count + table->filling_count ? &table->indexes[position] : NULL;
}

static size_t count_older_tables(const struct catalog *catalog, uint32_t oid)
{
    size_t older = 0;
    for (size_t step = catalog_table_count(catalog); step > 0; step /= 2)
        while (older + step <= catalog_table_count(catalog) &&
               catalog_table_at(catalog, older + step - 1)->id < oid)
            older += step;
    return older;
}

bool relation_by_oid(const struct catalog *catalog, uint32_t oid, struct catalog_relation *found)
{
    size_t count;
    const struct system_relation *system = system_relations(&count);
    for (size_t i = 0; oid < FIRST_USER_OID && i < count; i++)
        if (system[i].oid == oid)
            return describe_system(&system[i], found);
    const struct table *table = catalog_table_by_id(catalog, oid);
    if (table)
        return describe(table, NULL, found);
    /* An index is younger than its table, and mostly just so. */
    for (size_t i = count_older_tables(catalog, oid); i-- > 0;) {
        table = catalog_table_at(catalog, i);
        const struct index *index;
        for (size_t k = 0; (index = index_at(table, k)); k++)
            if (index->id == oid)
                return describe(table, index, found);
    }
    return false;
}

bool relation_is_granted(const struct environment *environment, const struct catalog_relation *relation)
{
    return !relation->table ||
           rights_cover(environment->rights, relation->table->schema, relation->table->name);
}

bool relation_is_visible(const struct catalog *catalog, const struct environment *environment,
                         const struct catalog_relation *relation)
{
    struct catalog_relation other;
    const char *schema;
    for (size_t i = 0; (schema = searched_schema(environment, i)); i++) {
        if (strcmp(schema, relation->schema) == 0)
            return true;
        if (find_in(catalog, schema, relation->name, &other))
            return false;
    }
    return false;
}

void relation_append_name(const struct catalog_relation *relation, bool qualified, struct buffer *out)
{
    if (qualified) {
        append_quoted_name(slice_of_string(relation->schema), out);
        buffer_append_byte(out, '.');
    }
    append_quoted_name(slice_of_string(relation->name), out);
}

bool relation_next(struct relation_walk *walk, struct catalog_relation *relation)
{
    size_t count;
    const struct system_relation *system = system_relations(&count);
    while (walk->system < count)
        if (system_contents_of(&system[walk->system++]))
            return describe_system(&system[walk->system - 1], relation);
    for (; walk->table < catalog_table_count(walk->catalog); walk->table++, walk->part = 0) {
        const struct table *table = catalog_table_at(walk->catalog, walk->table);
        size_t part = walk->part++;
        if (part == 0 && !rights_cover(walk->rights, table->schema, table->name))
            continue;
        if (part == 0 || index_at(table, part - 1))
            return describe(table, part ? index_at(table, part - 1) : NULL, relation);
    }
    return false;
}

size_t relation_column_count(const struct catalog_relation *relation)
{
    return relation->system ? relation->system->column_count : relation->table->column_count;
}

struct column relation_column(const struct catalog_relation *relation, size_t place)
{
    return relation->system ? system_relation_column(relation->system, place)
                            : relation->table->columns[place];
}

struct column system_relation_column(const struct system_relation *system, size_t place)
{
    const struct system_column *column = &system->columns[place];
    const struct type *type = system_column_type(column);
    return (struct column){column->name, type, column->typmod, column->not_null,
                           .collation = type_is_collatable(type) ? &collation_c : NULL};
}
