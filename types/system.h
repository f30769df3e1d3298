/* types/system.h: the types of PostgreSQL's catalogs. */
#pragma once

#include "types/type.h"

/* These use `integer`, and are never negative. A regtype is the OID of a type that type_by_oid() finds. */
extern const struct type type_oid, type_xid, type_regtype, type_char;
/* Held as text. It cannot be read from a client. */
extern const struct type type_pg_node_tree;
/* What a function without a result gives: empty text. It has no name here, and no array type. */
extern const struct type type_void;
/* Arrays of one dimension that counts from 0, with no NULL. They have no array types of their own. */
extern const struct type type_int2vector, type_oidvector;

static inline bool type_is_vector(const struct type *type)
{
    return type == &type_int2vector || type == &type_oidvector;
}

/* Copies the elements. */
int vector_make(const struct type *type, const struct value *elements, size_t count, struct arena *arena,
                struct value *out, struct error *err);
