/* base/reader.h: reads fields from bytes that cannot be trusted.
 * Reading past the end sets `failed` for good and yields zeros, so a caller checks once, after its last
 * field. */
#pragma once

#include "base/bytes.h"

struct reader {
    struct slice rest;
    bool failed;
};

static inline struct reader reader_of(struct slice bytes)
{
    return (struct reader){.rest = bytes};
}

static inline struct slice reader_bytes(struct reader *reader, size_t size)
{
    if (size > reader->rest.size) {
        reader->failed = true;
        reader->rest.size = 0;
        return slice_of("", 0);
    }
    struct slice taken = {reader->rest.data, size};
    if (size > 0)
        reader->rest = slice_of(taken.data + size, reader->rest.size - size);
    return taken;
}

static inline uint8_t reader_byte(struct reader *reader)
{
    struct slice field = reader_bytes(reader, 1);
    return field.size ? field.data[0] : 0;
}

static inline uint16_t reader_be16(struct reader *reader)
{
    struct slice field = reader_bytes(reader, 2);
    return field.size ? load_be16(field.data) : 0;
}

static inline uint32_t reader_be32(struct reader *reader)
{
    struct slice field = reader_bytes(reader, 4);
    return field.size ? load_be32(field.data) : 0;
}

static inline uint64_t reader_be64(struct reader *reader)
{
    struct slice field = reader_bytes(reader, 8);
    return field.size ? load_be64(field.data) : 0;
}

static inline uint64_t reader_varint(struct reader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = reader_byte(reader);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return number;
    }
    reader->failed = true;
    return 0;
}

/* What buffer_append_sized() wrote. */
static inline struct slice reader_sized(struct reader *reader)
{
    return reader_bytes(reader, reader_varint(reader));
}

/* A string up to and including its zero byte, borrowed from the input. */
static inline const char *reader_string(struct reader *reader)
{
    const uint8_t *end = reader->rest.size ? memchr(reader->rest.data, 0, reader->rest.size) : NULL;
    return (const char *)reader_bytes(reader, end ? (size_t)(end - reader->rest.data) + 1 : SIZE_MAX).data;
}

/* True if every field was there and nothing is left over. */
static inline bool reader_finished(const struct reader *reader)
{
    return !reader->failed && reader->rest.size == 0;
}
