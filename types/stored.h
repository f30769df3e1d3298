/* types/stored.h: value_load() for the common stored forms, inline, since a scan spends its time here. */
#pragma once

#include "types/numeric.h"

enum stored_form { STORED_OTHERWISE, STORED_AS_INTEGER, STORED_AS_BYTES, STORED_AS_NUMERIC };

/* A numeric begins with a varint of its scale and, in these low bits, its form. */
enum { NUMERIC_FORM_BITS = 3 };

enum stored_form type_stored_form(const struct type *type);

/* Lengths vary at random, so where eight bytes can be read, it finds the end without a branch. */
static inline const uint8_t *stored_varint(const uint8_t *from, const uint8_t *end, uint64_t *number)
{
    uint64_t word = end - from >= 8 ? __builtin_bswap64(load_be64(from)) : UINT64_MAX;
    uint64_t stops = ~word & 0x8080808080808080;
    if (!stops)
        return load_varint(from, number);
    word &= (stops ^ (stops - 1)) & 0x7f7f7f7f7f7f7f7f;
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    *number = (word & 0x0fffffff) | (word & 0x0fffffff00000000) >> 4;
    return from + (__builtin_ctzll(stops) + 1) / 8;
}

/* `out` is NULL to pass over the value. Nothing is read at or beyond `end`. */
static inline const uint8_t *stored_load(enum stored_form form, const struct type *type, const uint8_t *from,
                                         const uint8_t *end, struct value *out)
{
    uint64_t number;
    int scale = 0;
    if (form == STORED_AS_BYTES) {
        from = load_varint(from, &number);
        if (out)
            *out = (struct value){.data = from, .size = (uint32_t)number};
        return from + number;
    }
    if (form == STORED_AS_NUMERIC && !(*from & (0x80 | ((1 << NUMERIC_FORM_BITS) - 1))))
        scale = *from++ >> NUMERIC_FORM_BITS;
    else if (form != STORED_AS_INTEGER)
        return value_load(type, from, out ? out : &(struct value){0});
    from = stored_varint(from, end, &number);
    if (out)
        *out = numeric_small((int64_t)(number >> 1 ^ (0 - (number & 1))), scale);
    return from;
}
