/* types/stored.h: value_load() for the common stored forms, inline, since a scan spends its time here. */
#pragma once

#include "types/numeric.h"

enum stored_form { STORED_OTHERWISE, STORED_AS_INTEGER, STORED_AS_BYTES, STORED_AS_NUMERIC };

/* A numeric begins with a varint of its scale and, in these low bits, its form. */
enum { NUMERIC_FORM_BITS = 3 };

enum stored_form type_stored_form(const struct type *type);

/* An integer is stored in two's complement, lowest byte first. In N bytes, up to 8, the lowest set bit is the
 * Nth, and 7 N bits follow it. A first byte of zero has all 8 bytes after it. So the length, which varies at
 * random, takes no branch to find. */
enum { STORED_INTEGER_MAX_BYTES = 9 };

/* There must be room for the most that it can take. */
static inline uint8_t *stored_put_integer(uint8_t *to, int64_t number)
{
    unsigned length = (unsigned)(64 - __builtin_clrsbll(number) + 6) / 7;
    uint64_t word = (uint64_t)number;
    if (length > sizeof word) {
        *to++ = 0;
        length = sizeof word;
    } else {
        word = (word << 1 | 1) << (length - 1);
    }
    store_le64(to, word);
    return to + length;
}

/* `is_padded` says that eight bytes may be read, however few it has. */
static inline const uint8_t *stored_get_integer(const uint8_t *from, bool is_padded, int64_t *number)
{
    if (__builtin_expect(*from == 0, false)) {
        *number = (int64_t)load_le64(from + 1);
        return from + STORED_INTEGER_MAX_BYTES;
    }
    unsigned last = (unsigned)__builtin_ctz(*from);
    uint64_t word = is_padded ? load_le64(from) : 0;
    for (unsigned i = 0; !is_padded && i <= last; i++)
        word |= (uint64_t)from[i] << 8 * i;
    *number = (int64_t)(word << (56 - 8 * last)) >> (57 - 7 * last);
    return from + last + 1;
}

/* `out` is NULL to pass over the value. `is_padded` is as above. */
static inline const uint8_t *stored_load(enum stored_form form, const struct type *type, const uint8_t *from,
                                         bool is_padded, struct value *out)
{
    int64_t number;
    int scale = 0;
    if (form == STORED_AS_BYTES) {
        uint64_t size;
        from = load_varint(from, &size);
        if (out)
            *out = (struct value){.data = from, .size = (uint32_t)size};
        return from + size;
    }
    if (form == STORED_AS_NUMERIC && !(*from & (0x80 | ((1 << NUMERIC_FORM_BITS) - 1))))
        scale = *from++ >> NUMERIC_FORM_BITS;
    else if (form != STORED_AS_INTEGER)
        return value_load(type, from, out ? out : &(struct value){0});
    from = stored_get_integer(from, is_padded, &number);
    if (out)
        *out = numeric_small(number, scale);
    return from;
}
