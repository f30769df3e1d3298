/* types/value.h: one SQL value. It does not know its type, and never owns what it points to. */
#pragma once

#include "base/arena.h"

/* bool, integers, date (days since 2000) and timestamps (microseconds since 2000) use `integer`.
 * Both floats use `real`. Text (valid UTF-8), bytea and uuid use `data`, which need not be aligned and is
 * never NULL. A numeric uses `integer` and `scale` while it fits, and `data` beyond that. A time uses
 * `integer` (microseconds since midnight) and json holds its text in `data`. The other types have headers of
 * their own.
 *
 * `size` is 0 unless `data` is in use, so a value can be copied without knowing its type. */
struct value {
    union {
        int64_t integer;
        double real;
        const uint8_t *data;
    };
    uint32_t size;
    int16_t scale;
    uint8_t form; /* private to the type */
    bool null;
};

static inline struct value value_null(void)
{
    return (struct value){.null = true};
}

static inline struct value value_integer(int64_t integer)
{
    return (struct value){.integer = integer};
}

static inline struct value value_real(double real)
{
    return (struct value){.real = real};
}

static inline struct value value_bytes(const void *data, size_t size)
{
    return (struct value){.data = size ? data : (const void *)"", .size = (uint32_t)size};
}

/* A value is mostly written as two words. Read back at once as one vector, it would stall the processor. */
static inline void value_copy(struct value *to, const struct value *from)
{
    uint64_t words[2];
    memcpy(&words[0], from, sizeof *words);
    memcpy(&words[1], (const char *)from + sizeof *words, sizeof *words);
    __asm__("" : "+r"(words[0]), "+r"(words[1]));
    memcpy(to, &words[0], sizeof *words);
    __asm__("" ::: "memory");
    memcpy((char *)to + sizeof *words, &words[1], sizeof *words);
}

static inline struct slice value_slice(const struct value *value)
{
    return slice_of(value->data, value->size);
}

/* Moves what `value` points to into `arena`. Returns false if there is no room. */
static inline bool value_keep(struct value *value, struct arena *arena)
{
    if (value->size)
        value->data = arena_copy(arena, value->data, value->size);
    return !value->size || value->data;
}
