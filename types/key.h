/* types/key.h: encodes values so that memcmp() orders them as SQL does, and equal values are equal bytes.
 *
 * A key is a run of parts, one for each column. No part is a prefix of another of its family and order.
 * NULL is the single byte KEY_NULL_FIRST or KEY_NULL_LAST, and every other part starts between the two. */
#pragma once

#include "types/type.h"

enum { KEY_NULL_FIRST = 0x00, KEY_NULL_LAST = 0xff };

/* Zeroed, it is SQL's default: ascending, with NULL last. */
struct key_order {
    bool descending, nulls_first;
    const struct collation
        *collation; /* a locale to order text by (types/collation.h), or NULL for its bytes */
};

/* `value` may be NULL in SQL's sense. */
void key_append(const struct type *type, const struct value *value, struct key_order order,
                struct buffer *out);

/* Restores a part of a type whose key is exact. It trusts its input. The value may point into the key or the
 * arena. Returns the address after the part, or NULL if the arena is full. */
const uint8_t *key_read(const struct type *type, const uint8_t *part, struct key_order order,
                        struct arena *arena, struct value *out);

/* The address after a part of any type. */
const uint8_t *key_skip(const struct type *type, const uint8_t *part, struct key_order order);
