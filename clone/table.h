/* clone/table.h: a table as every endpoint understands it. Types are PostgreSQL's, and an endpoint maps its
 * own to and from them. Definitions live in an arena of the caller's. */
#pragma once

#include "base/arena.h"
#include "types/type.h"

struct clone_column {
    const char *name;
    const struct type *type;
    int32_t typmod;
    bool not_null;
    bool generated;
    const char *collation;   /* a locale of the C library, or NULL if none is known */
    const char *own_order;   /* in place of that: a collation that only the source's kind of database has */
    const char *own_type;    /* what the source calls it, if `type` only comes near */
    const char *enum_schema; /* where the source keeps its enum */
};

struct clone_index_column {
    size_t column;
    bool descending, nulls_first;
};

struct clone_index {
    const char *name; /* or NULL */
    bool unique, hashed;
    struct clone_index_column *columns;
    size_t column_count;  /* 0 if it is more than a list of columns */
    const char *own_text; /* PostgreSQL's definition, from USING on */
};

struct clone_table {
    const char *schema; /* NULL if the source has no schemas */
    const char *name;
    const char *kind; /* of the endpoint that described it; NULL if the user did */
    struct clone_column *columns;
    size_t column_count;
    struct clone_index key; /* it has no columns if there is no primary key */
    struct clone_index *indexes;
    size_t index_count;
    uint64_t row_estimate, byte_estimate;
    const char *left_behind;     /* what the table has that no clone has, such as "2 triggers"; or NULL */
    const char *database_locale; /* NULL unless the source is PostgreSQL */
    bool database_uses_icu;      /* its default collation is not the C library's */
    const void *own;             /* the source's */
    const char *position;        /* how far a node had followed its source's log; or NULL */
    const char *seed;            /* of a node's table (ingest/seed/seed.h), as a bytea's text; or NULL */
};

struct clone_tables {
    struct clone_table *items;
    size_t count;
};

/* "schema.name", or the name alone. It is for messages, and is cut if it is long. */
struct label {
    char text[264];
};
struct label table_label(const char *schema, const char *name);

/* Whether `name` is the table's, with or without its schema. */
bool table_is_named(const struct clone_table *table, const char *name);
/* The one table of that name. Fails with 42P01 or 42P09. */
struct clone_table *tables_find(const struct clone_tables *tables, const char *name, struct error *err);
/* Keeps the tables in a list of names with commas between them, or all if it is NULL. */
int tables_choose(struct clone_tables *tables, const char *list, struct arena *arena, struct error *err);

/* Its place, or -1. */
int table_find_column(const struct clone_table *table, const char *name);

/* Gives the column a type with up to two modifiers, or with none if the type cannot take them. */
void column_set_type(struct clone_column *column, const struct type *type, int64_t first, int64_t second,
                     size_t count);
/* A character count, or a numeric's digits; -1 if there is no limit. */
int32_t column_length(const struct clone_column *column);
int32_t column_scale(const struct clone_column *column);

static inline const struct type *column_element(const struct clone_column *column)
{
    return column->type->element ? column->type->element : column->type;
}

/* How a table comes to a node. */
enum node_route {
    ROUTE_NONE,
    ROUTE_SQL,      /* the node itself refuses a locale that it lacks */
    ROUTE_TOPICS,   /* this machine's locales stand for the nodes' */
    ROUTE_FOLLOWED, /* the same, and generated columns are left out */
};
/* Fails with 55000 if it is PostgreSQL's, and a node could answer a query of it otherwise. */
int table_check_lossless(const struct clone_table *table, enum node_route route, struct error *err);

/* Reports something that the clone will not have as the source has it. `column` may be NULL. */
__attribute__((format(printf, 3, 4))) void table_note(const struct clone_table *table, const char *column,
                                                      const char *format, ...);
/* The same, for all that a target of another kind than the source's loses of every table. */
void table_note_foreign(const struct clone_table *table);
