/* sql/catalog/definition_text.h: indexes, constraints and defaults, as PostgreSQL describes them. */
#pragma once

#include "sql/catalog/relations.h"
#include "sql/functions/routine.h"

/* A pg_node_tree only says where its expression is: the kind, a relation's OID, and a column's place. */
#define NODE_TREE_FORMAT "{%c %u %zu}"
enum { TREE_DEFAULT = 'D', TREE_EXPRESSIONS = 'E', TREE_PREDICATE = 'P' };

struct index_columns {
    struct column columns[KEY_MAX_COLUMNS];
    bool is_recollated[KEY_MAX_COLUMNS]; /* it has another collation than what it indexes */
    bool is_partial;
};

/* Names live in the call's arena or its snapshot. */
int index_describe(const struct call *call, const struct catalog_relation *relation,
                   struct index_columns *out);

/* These append what pg_get_indexdef() and its kin give. `pretty` leaves out needless brackets and schemas. */
int index_append_definition(const struct call *call, const struct catalog_relation *relation, bool pretty,
                            struct buffer *out);
int index_append_column(const struct call *call, const struct catalog_relation *relation, size_t place,
                        bool pretty, struct buffer *out);
void constraint_append_definition(const struct catalog_relation *relation, struct buffer *out);
/* Returns 1, 0 if the tree's relation is gone, or -1. */
int node_tree_append(const struct call *call, struct slice tree, bool pretty, struct buffer *out);
