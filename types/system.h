/* types/system.h: the types of PostgreSQL's catalogs. */
#pragma once

#include "types/type.h"

/* These use `integer`, and are never negative. */
extern const struct type type_oid, type_xid, type_char;
/* OIDs that are read and printed as names. */
extern const struct type type_regclass, type_regnamespace, type_regproc, type_regrole, type_regtype;

/* Whether it is one of those, or an array of one. */
bool type_names_objects(const struct type *type);

/* What knows the names. Without one, only numbers and the names of built-in types are read and printed. */
struct object_names {
    const void *self;
    int (*find)(const void *self, const struct type *type, struct slice name, uint32_t *oid,
                struct error *err);
    /* False, with nothing appended, if nothing has the OID. */
    bool (*print)(const void *self, const struct type *type, uint32_t oid, struct buffer *out);
};

/* Held as text. They cannot be read from a client. */
extern const struct type type_pg_node_tree, type_aclitem;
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
