/* sql/command/names.h: finds the schemas, relations and columns that statements name, and names new indexes.
 */
#pragma once

#include "sql/command/command.h"

/* The state of one statement. What it builds lives in `arena`. */
struct command {
    const struct catalog *catalog;
    const struct environment *environment;
    struct arena arena;
    struct error *notice, *err;
    struct slice text; /* these two are as in struct command_context */
    int text_location;
};

struct relation_name {
    const char *database, *schema, *name; /* the first two may be NULL */
};

/* `index` is NULL for a table. Both are NULL if nothing has the name. */
struct relation {
    const struct table *table;
    const struct index *index;
};

struct relation_name names_of_range(const PgQuery__RangeVar *range);
int names_of_parts(struct command *command, PgQuery__Node *const *parts, size_t count,
                   struct relation_name *name);

struct relation names_find_in(const struct catalog *catalog, const char *schema, const char *name);
/* Follows the search path. Fails with 3F000 if the schema is named and missing. */
int names_find(struct command *command, struct relation_name name, struct relation *relation);
/* NULL, with 42P01 or 42809, unless it is a table. */
const struct table *names_find_table(struct command *command, const PgQuery__RangeVar *range);

/* The schema that a new relation goes into, or NULL. */
const char *names_creation_schema(struct command *command, struct relation_name name);
bool names_is_system_schema(const char *schema);

/* -1 if there is none. */
int names_find_column(const struct table *table, const char *name);

/* PostgreSQL's name for an index, such as orders_total_idx, or orders_pkey if `columns` is NULL. It differs
 * from the names in the table's schema and in `table` itself. Returns NULL if memory runs out. */
const char *names_for_index(struct command *command, const struct table *table, const struct buffer *columns,
                            const char *label);

/* 0A000: "WHAT is not supported". `location` may be -1. */
static inline int command_refuse(struct command *command, int location, const char *what)
{
    error_describe(command->err, "0A000", NULL, "%s is not supported", what);
    command->err->position = location + 1;
    return -1;
}

/* For an error whose place, if it has one, counts from the start of command->text. */
static inline int command_blame_within_text(struct command *command)
{
    command->err->position += command->err->position ? command->text_location : 0;
    return -1;
}

/* Gives the error that has just been described its place in the statement. */
static inline int command_blame(struct command *command, int location)
{
    command->err->position = location + 1;
    return -1;
}
