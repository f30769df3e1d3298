/* sql/catalog/system_relation.h: every table and view that PostgreSQL 15 has in pg_catalog and
 * information_schema, and where the rows of those that ectype has too come from. All of it is constant. */
#pragma once

#include "types/type.h"

struct system_column {
    const char *name;
    uint32_t type_oid;
    int32_t typmod;
    bool not_null, is_in_key;
};

struct system_relation {
    const char *schema, *name;
    uint32_t oid;
    char kind; /* as in pg_class */
    bool is_shared;
    const struct system_column *columns;
    size_t column_count;
};

/* In order of OID. */
const struct system_relation *system_relations(size_t *count);
/* NULL if there is none. */
const struct system_relation *system_relation_named(const char *schema, const char *name);

/* Text stands in for anyarray, which only a column of NULLs has. */
const struct type *system_column_type(const struct system_column *column);

struct listing;

/* With neither `list` nor `query`, the relation is empty. */
struct system_contents {
    const char *name;
    void (*list)(struct listing *listing);
    /* Its columns are taken by name, and cast. Those that it lacks are NULL. */
    const char *query;
};

/* NULL if ectype cannot tell what the relation would hold. */
const struct system_contents *system_contents_of(const struct system_relation *relation);

/* For system_contents_of(). Each ends with a zeroed entry. */
extern const struct system_contents pg_catalog_contents[], information_schema_contents[];
