/* sql/catalog/relations.h: tables, views, indexes and system relations as one kind of thing, a row of
 * pg_class.
 */
#pragma once

#include "sql/catalog/oids.h"
#include "sql/catalog/system_relation.h"
#include "sql/rights.h"

struct catalog_relation {
    uint32_t oid;
    const char *schema;
    char name[NAME_MAX_BYTES + 1];
    char kind;                            /* as in pg_class */
    const struct table *table;            /* the table or view, or the table of the index */
    const struct index *index;            /* it may be the table's key */
    const struct system_relation *system; /* in place of both */
};

static inline bool relation_is_key(const struct catalog_relation *relation)
{
    return relation->index && relation->index == &relation->table->key;
}

static inline bool relation_is_constraint(const struct catalog_relation *relation)
{
    return relation_is_key(relation) || (relation->index && relation->index->is_constraint);
}

/* A hashed table's key counts as a B-tree, the only kind that PostgreSQL has for a key. */
static inline bool relation_is_hash_index(const struct catalog_relation *relation)
{
    return relation->index && relation->index->layout == LAYOUT_HASHED && !relation_is_key(relation);
}

/* With no `schema` it follows the search path. With no `catalog` it finds only system relations. */
bool relation_find(const struct catalog *catalog, const struct environment *environment, const char *schema,
                   const char *name, struct catalog_relation *found);
/* For an index it can take time in proportion to the catalog's size. */
bool relation_by_oid(const struct catalog *catalog, uint32_t oid, struct catalog_relation *found);
/* Whether the user may be told of it. */
bool relation_is_granted(const struct environment *environment, const struct catalog_relation *relation);

/* Whether its bare name leads to it. */
bool relation_is_visible(const struct catalog *catalog, const struct environment *environment,
                         const struct catalog_relation *relation);
/* Quoted if need be. */
void relation_append_name(const struct catalog_relation *relation, bool qualified, struct buffer *out);

/* Visits all that pg_class lists: the system relations that can be read, then each table and its indexes. */
struct relation_walk {
    const struct catalog *catalog;
    const struct rights *rights; /* it leaves out what these do not cover */
    size_t system, table, part;  /* zero at first */
};

bool relation_next(struct relation_walk *walk, struct catalog_relation *relation);

/* Of a table, a view or a system relation. */
size_t relation_column_count(const struct catalog_relation *relation);
struct column relation_column(const struct catalog_relation *relation, size_t place);
struct column system_relation_column(const struct system_relation *system, size_t place);
