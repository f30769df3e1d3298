#include "sql/catalog/oids.h"

#include "types/collation.h"

#include <xxhash.h>

/* It fits in the signed integers that drivers use. */
uint32_t oid_of_name(uint32_t owner, struct slice name)
{
    uint64_t hash = XXH3_64bits_withSeed(name.data, name.size, owner);
    return (uint32_t)(FIRST_USER_OID + hash % (INT32_MAX - FIRST_USER_OID));
}

const char *schema_at(const struct catalog *catalog, size_t position)
{
    if (position < 2)
        return position == 0 ? "pg_catalog" : "information_schema";
    return position - 2 < catalog_schema_count(catalog) ? catalog_schema_at(catalog, position - 2) : NULL;
}

bool schema_exists(const struct catalog *catalog, const char *schema)
{
    return strcmp(schema, "pg_catalog") == 0 || strcmp(schema, "information_schema") == 0 ||
           catalog_has_schema(catalog, schema);
}

uint32_t schema_oid(const char *schema)
{
    return strcmp(schema, "public") == 0               ? OID_PUBLIC
           : strcmp(schema, "pg_catalog") == 0         ? OID_PG_CATALOG
           : strcmp(schema, "information_schema") == 0 ? OID_INFORMATION_SCHEMA
                                                       : oid_of_name(0, slice_of_string(schema));
}

const char *searched_schema(const struct environment *environment, size_t position)
{
    bool is_placed = false;
    for (size_t i = 0; i < environment->search_path_count; i++)
        is_placed = is_placed || strcmp(environment->search_path[i], "pg_catalog") == 0;
    if (!is_placed && position-- == 0)
        return "pg_catalog";
    return position < environment->search_path_count ? environment->search_path[position] : NULL;
}

const char *role_name(const struct environment *environment, uint32_t oid)
{
    return oid == OID_USER ? environment->user : oid == OID_DATABASE_OWNER ? "pg_database_owner" : NULL;
}

uint32_t collation_oid(const struct type *type, const struct collation *collation)
{
    if (!type_is_collatable(type))
        return type == &type_pg_node_tree ? OID_C_COLLATION : 0;
    return !collation                  ? OID_DEFAULT_COLLATION
           : collation == &collation_c ? OID_C_COLLATION
                                       : oid_of_name(0, slice_of_string(collation->name));
}

void collation_append_name(const struct collation *collation, struct buffer *out)
{
    const char *name = collation == &collation_c_utf8 ? "C.utf8" : collation->name;
    const char *encoding = strstr(name, ".UTF-8");
    buffer_append(out, name, encoding ? (size_t)(encoding - name) : strlen(name));
    buffer_append_string(out, encoding ? encoding + strlen(".UTF-8") : "");
}
