/* sql/catalog/expression_text.h: prints an index's expression as PostgreSQL does, with the casts that it
 * adds. A kind of expression that is not known to come out the same is refused (0A000). */
#pragma once

#include "sql/bind/binder.h"

struct expression_printer {
    const struct call *call;
    bool pretty; /* it leaves out most needless brackets */
    struct buffer *out;
    struct binder *binder; /* which has the index's table in scope; constants need none */
};

/* `type` is what its place takes, or NULL for any. `as_key` adds the brackets that CREATE INDEX needs. */
int expression_print(const struct expression_printer *printer, const PgQuery__Node *node,
                     const struct type *type, bool as_key);
int constant_print(const struct expression_printer *printer, const struct type *type, int32_t typmod,
                   const struct value *value);
