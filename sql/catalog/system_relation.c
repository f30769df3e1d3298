#include "sql/catalog/system_relation.h"

#define COLUMNS(...)                                                                                         \
    (const struct system_column[]){__VA_ARGS__}, COUNT_OF(((struct system_column[]){__VA_ARGS__}))

static const struct system_relation relations[] = {
#include "sql/catalog/tables/relations.inc"
};

const struct system_relation *system_relations(size_t *count)
{
    *count = COUNT_OF(relations);
    return relations;
}

static bool is_pg_catalog(const char *schema)
{
    return strcmp(schema, "pg_catalog") == 0;
}

const struct system_relation *system_relation_named(const char *schema, const char *name)
{
    if (is_pg_catalog(schema) ? strncmp(name, "pg_", 3) != 0 : strcmp(schema, "information_schema") != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(relations); i++)
        if (strcmp(relations[i].name, name) == 0 && strcmp(relations[i].schema, schema) == 0)
            return &relations[i];
    return NULL;
}

const struct type *system_column_type(const struct system_column *column)
{
    const struct type *type = type_by_oid(column->type_oid);
    return type ? type : &type_text;
}

const struct system_contents *system_contents_of(const struct system_relation *relation)
{
    const struct system_contents *contents =
        is_pg_catalog(relation->schema) ? pg_catalog_contents : information_schema_contents;
    while (contents->name && strcmp(contents->name, relation->name) != 0)
        contents++;
    return contents->name ? contents : NULL;
}
