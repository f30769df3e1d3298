/* storage/catalog.h: the schemas and tables of one epoch. It never changes, so any thread may read it. */
#pragma once

#include "storage/definition.h"

struct catalog;

/* It grows with every change to a definition, and only then. Snapshots that report the same version share
 * one catalog at one address, so a plan may keep pointers into it and follow them under any such snapshot. */
uint64_t catalog_version(const struct catalog *catalog);

/* "public" exists from the start. */
bool catalog_has_schema(const struct catalog *catalog, const char *schema);
size_t catalog_schema_count(const struct catalog *catalog);
const char *catalog_schema_at(const struct catalog *catalog, size_t position);

/* NULL if there is none. Tables and indexes share their schema's name space. An index that is found by
 * name may be the table's key, or one that is still being filled. */
const struct table *catalog_find_table(const struct catalog *catalog, const char *schema, const char *name);
const struct table *catalog_table_by_id(const struct catalog *catalog, uint32_t id);
const struct index *catalog_find_index(const struct catalog *catalog, const char *schema, const char *name,
                                       const struct table **table);

/* In order of id. */
size_t catalog_table_count(const struct catalog *catalog);
const struct table *catalog_table_at(const struct catalog *catalog, size_t position);

/* An enum that CREATE TYPE has named. A column's enum need not be one: it may have come from events. */
struct declared_type {
    char schema[NAME_MAX_BYTES + 1];
    const struct type *type;
};

const struct declared_type *catalog_types(const struct catalog *catalog, size_t *count);
/* NULL if none is declared. */
const struct type *catalog_find_type(const struct catalog *catalog, const char *schema, const char *name);
