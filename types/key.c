#include "types/key.h"

#include <assert.h>

#include "types/collation.h"
#include "types/methods.h"

static bool is_null(const uint8_t *part)
{
    return *part == KEY_NULL_FIRST || *part == KEY_NULL_LAST;
}

static uint8_t flip_of(struct key_order order)
{
    return order.descending ? 0xff : 0;
}

/* Where a part that is not NULL has the value's own key. */
static const uint8_t *after_weights(const uint8_t *part, struct key_order order)
{
    return order.collation ? type_bytea.methods->key->skip(part, flip_of(order)) : part;
}

void key_invert(struct buffer *key, size_t from)
{
    for (size_t i = from; i < key->size; i++)
        key->data[i] ^= 0xff;
}

void key_append(const struct type *type, const struct value *value, struct key_order order,
                struct buffer *out)
{
    if (value->null) {
        buffer_append_byte(out, order.nulls_first ? KEY_NULL_FIRST : KEY_NULL_LAST);
        return;
    }
    size_t start = out->size;
    if (order.collation)
        collation_append_weights(order.collation, type, value, out);
    type->methods->key->append(value, out);
    if (order.descending)
        key_invert(out, start);
}

const uint8_t *key_read(const struct type *type, const uint8_t *part, struct key_order order,
                        struct arena *arena, struct value *out)
{
    assert(type->key_is_exact);
    if (is_null(part)) {
        *out = value_null();
        return part + 1;
    }
    return type->methods->key->read(after_weights(part, order), flip_of(order), arena, out);
}

const uint8_t *key_skip(const struct type *type, const uint8_t *part, struct key_order order)
{
    return is_null(part) ? part + 1 : type->methods->key->skip(after_weights(part, order), flip_of(order));
}

const uint8_t *key_skip_terminated(const uint8_t *part, uint8_t flip)
{
    return (const uint8_t *)rawmemchr(part, flip) + 1;
}

bool key_read_bytes(const uint8_t *from, size_t size, uint8_t flip, struct arena *arena, struct value *out)
{
    *out = value_bytes(from, size);
    if (!flip || !size)
        return true;
    uint8_t *restored = arena_alloc(arena, size);
    if (!restored)
        return false;
    for (size_t i = 0; i < size; i++)
        restored[i] = from[i] ^ flip;
    out->data = restored;
    return true;
}
