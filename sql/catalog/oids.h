/* sql/catalog/oids.h: the OIDs of what is neither a relation nor a type, and the search path.
 *
 * What PostgreSQL has built in keeps its OID. Anything else gets a hash of its name, so that every node
 * agrees on it with nothing stored. */
#pragma once

#include "sql/environment.h"
#include "storage/catalog.h"

enum {
    OID_HEAP = 2,
    OID_BTREE = 403,
    OID_HASH = 405,
    OID_USER = 10, /* the session's user, who owns everything */
    OID_DATABASE_OWNER = 6171,
    OID_PG_CATALOG = 11,
    OID_PUBLIC = 2200,
    OID_INFORMATION_SCHEMA = 13000,
    OID_DEFAULT_COLLATION = 100,
    OID_C_COLLATION = 950,
    OID_POSIX_COLLATION = 951,
};

/* Of something called `name` within the object `owner`, which may be 0. */
uint32_t oid_of_name(uint32_t owner, struct slice name);

/* The two system schemas come first. NULL after the last. */
const char *schema_at(const struct catalog *catalog, size_t position);
bool schema_exists(const struct catalog *catalog, const char *schema);
uint32_t schema_oid(const char *schema);

/* The schemas in which a bare name is looked for, whether or not they exist: pg_catalog comes first, unless
 * the search path places it. NULL after the last. */
const char *searched_schema(const struct environment *environment, size_t position);

/* NULL if there is none. */
const char *role_name(const struct environment *environment, uint32_t oid);

/* 0 for a type that has none. `collation` is NULL for the default. */
uint32_t collation_oid(const struct type *type, const struct collation *collation);
/* As PostgreSQL spells it: "sv_SE". */
void collation_append_name(const struct collation *collation, struct buffer *out);
