/* sql/parse/parser.h: PostgreSQL's own grammar, through libpg_query, behind limits that keep it safe. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "sql/environment.h"
#include "storage/catalog.h"

#include <pg_query/pg_query.pb-c.h>

enum {
    SQL_MAX_BYTES = 16 << 20,
    SQL_MAX_DEPTH = 1000, /* of nested brackets and chained operators together */
};

/* Parses any number of statements of valid UTF-8. The tree lives in `arena`; its locations are byte offsets
 * into `text`. Returns NULL with 42601, 53200, 54000 or 54001. */
const PgQuery__ParseResult *parse_sql(struct slice text, struct arena *arena, struct error *err);

/* The collation that COLLATE names for a value of `type`: NULL for "default". */
int parse_collation(PgQuery__Node *const *parts, size_t count, const struct type *type,
                    const struct collation **collation, struct error *err);

/* NULL if the schema has none. An enum that came from events is known only by the columns that have it. */
const struct type *find_enum(const struct catalog *catalog, const char *schema, const char *name);

/* The type and typmod that a column definition or a cast names. Without a catalog there are no enums. */
int parse_type_name(const PgQuery__TypeName *name, const struct catalog *catalog,
                    const struct environment *environment, const struct type **type, int32_t *typmod,
                    struct error *err);
