/* base/bytes.h: borrowed byte strings, and integers at unaligned addresses. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Not terminated. `data` may be NULL when `size` is 0. */
struct slice {
    const uint8_t *data;
    size_t size;
};

static inline struct slice slice_of(const void *data, size_t size)
{
    return (struct slice){data, size};
}

static inline struct slice slice_of_string(const char *text)
{
    return slice_of(text, strlen(text));
}

/* All but the first `count` bytes, which it must have. */
static inline struct slice slice_after(struct slice text, size_t count)
{
    return slice_of(text.data + count, text.size - count);
}

/* Byte order; a prefix comes first. */
static inline int slice_compare(struct slice a, struct slice b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    /* Keys mostly differ early, and a call costs more than these. */
    for (size_t i = 0; i < shared && i < 4; i++)
        if (a.data[i] != b.data[i])
            return a.data[i] - b.data[i];
    int order = shared > 4 ? memcmp(a.data + 4, b.data + 4, shared - 4) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_starts_with(struct slice text, struct slice prefix)
{
    return text.size >= prefix.size && slice_equal(slice_of(text.data, prefix.size), prefix);
}

/* Moves past the prefix, if `text` starts with it. */
static inline bool slice_take_prefix(struct slice *text, struct slice prefix)
{
    bool found = slice_starts_with(*text, prefix);
    if (found && prefix.size > 0)
        *text = slice_after(*text, prefix.size);
    return found;
}

/* Without the byte order mark that some editors put before UTF-8. */
static inline struct slice slice_without_bom(struct slice text)
{
    slice_take_prefix(&text, slice_of_string("\xef\xbb\xbf"));
    return text;
}

static inline uint16_t load_be16(const void *from)
{
    uint16_t raw;
    memcpy(&raw, from, sizeof raw);
    return be16toh(raw);
}

static inline uint32_t load_be32(const void *from)
{
    uint32_t raw;
    memcpy(&raw, from, sizeof raw);
    return be32toh(raw);
}

static inline uint64_t load_be64(const void *from)
{
    uint64_t raw;
    memcpy(&raw, from, sizeof raw);
    return be64toh(raw);
}

static inline uint64_t load_le64(const void *from)
{
    uint64_t raw;
    memcpy(&raw, from, sizeof raw);
    return le64toh(raw);
}

static inline void store_be16(void *to, uint16_t number)
{
    number = htobe16(number);
    memcpy(to, &number, sizeof number);
}

static inline void store_be32(void *to, uint32_t number)
{
    number = htobe32(number);
    memcpy(to, &number, sizeof number);
}

static inline void store_be64(void *to, uint64_t number)
{
    number = htobe64(number);
    memcpy(to, &number, sizeof number);
}

static inline void store_le64(void *to, uint64_t number)
{
    number = htole64(number);
    memcpy(to, &number, sizeof number);
}

/* Varints hold seven bits a byte, the lowest first. Both functions return the address after the number. */
enum { VARINT_MAX_BYTES = 10 };

static inline uint8_t *store_varint(uint8_t *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

/* For bytes that this process wrote. Anything else goes through base/reader.h. */
static inline const uint8_t *load_varint(const uint8_t *from, uint64_t *number)
{
    uint64_t sum = *from & 0x7f;
    for (unsigned shift = 7; *from++ & 0x80; shift += 7)
        sum |= (uint64_t)(*from & 0x7f) << shift;
    *number = sum;
    return from;
}
