/* sql/catalog/type_facts.h: types as rows of pg_type: all of PostgreSQL's own but its row types, and enums.
 */
#pragma once

#include "sql/catalog/oids.h"
#include "sql/plan/list.h"

enum type_function {
    TYPE_SUBSCRIPT,
    TYPE_INPUT,
    TYPE_OUTPUT,
    TYPE_RECEIVE,
    TYPE_SEND,
    TYPE_TYPMOD_INPUT,
    TYPE_TYPMOD_OUTPUT,
    TYPE_ANALYZE,
    TYPE_FUNCTION_COUNT
};

struct type_facts {
    uint32_t oid;
    const char *name;
    const char *sql_name, *name_without_typmod; /* as format_type() gives them for NULL and for -1 */
    int16_t length;
    bool by_value;
    char kind, category;
    bool preferred;
    char delimiter, alignment, storage;
    uint32_t element, array, collation;
    uint32_t btree_class, hash_class; /* the default operator classes */
    uint32_t functions[TYPE_FUNCTION_COUNT];
};

const struct type_facts *builtin_type_facts(size_t *count);
/* NULL if there is none. */
const struct type_facts *builtin_facts_of(uint32_t oid);
struct type_facts type_facts_of(const struct type *type);

/* The schema of an enum or of its array. NULL if the catalog does not have it. An enum that came from events
 * is in the schema of the first table that has it. */
const char *enum_schema(const struct catalog *catalog, const struct type *type);
/* Appends each enum (struct type) once. */
int enum_list(const struct catalog *catalog, struct list *enums, struct arena *arena, struct error *err);
/* Whether its bare name leads to it. */
bool enum_is_visible(const struct catalog *catalog, const struct environment *environment,
                     const struct type *type);

/* Appends the name as format_type() does. `typmod` may be NULL. Returns 1, 0 if no type has the OID, or -1.
 */
int type_append_name(const struct catalog *catalog, const struct environment *environment, uint32_t oid,
                     const int32_t *typmod, struct buffer *out, struct error *err);
