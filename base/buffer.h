/* base/buffer.h: a byte string that grows. A zeroed buffer is empty and ready.
 * A failed allocation sets `failed` until buffer_clear(), so a caller checks once, after its last append. */
#pragma once

#include "base/bytes.h"

struct arena;
struct error;

enum { BUFFER_MAX_BYTES = 1 << 30 };

struct buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
    bool borrowed; /* `data` is the caller's, not the heap's */
};

/* A buffer that starts in the caller's memory and moves to the heap only if it outgrows it. */
static inline struct buffer buffer_over(void *space, size_t capacity)
{
    return (struct buffer){.data = space, .capacity = capacity, .borrowed = true};
}

void buffer_free(struct buffer *buffer);

/* The slow path of buffer_reserve(). */
uint8_t *buffer_grow(struct buffer *buffer, size_t extra);

/* Room for `extra` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (buffer->data && buffer->capacity - buffer->size >= extra)
        return buffer->data + buffer->size;
    return buffer_grow(buffer, extra);
}

/* Adds `size` bytes for the caller to fill, or returns NULL. A CPU stalls on copying a struct that it has
 * only just written member by member, so a hot loop builds it here. */
static inline void *buffer_push(struct buffer *buffer, size_t size)
{
    uint8_t *end = buffer_reserve(buffer, size);
    buffer->size += end ? size : 0;
    return end;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *end = size ? buffer_reserve(buffer, size) : NULL;
    if (end) {
        memcpy(end, data, size);
        buffer->size += size;
    }
}

static inline void buffer_append_byte(struct buffer *buffer, uint8_t byte)
{
    buffer_append(buffer, &byte, 1);
}

/* Without the zero byte. */
static inline void buffer_append_string(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_be16(struct buffer *buffer, uint16_t number)
{
    number = htobe16(number);
    buffer_append(buffer, &number, sizeof number);
}

static inline void buffer_append_be32(struct buffer *buffer, uint32_t number)
{
    number = htobe32(number);
    buffer_append(buffer, &number, sizeof number);
}

static inline void buffer_append_be64(struct buffer *buffer, uint64_t number)
{
    number = htobe64(number);
    buffer_append(buffer, &number, sizeof number);
}

static inline void buffer_append_varint(struct buffer *buffer, uint64_t number)
{
    uint8_t *end = buffer_reserve(buffer, VARINT_MAX_BYTES);
    if (end)
        buffer->size = (size_t)(store_varint(end, number) - buffer->data);
}

/* Its size as a varint, and then the bytes. */
static inline void buffer_append_sized(struct buffer *buffer, struct slice bytes)
{
    buffer_append_varint(buffer, bytes.size);
    buffer_append(buffer, bytes.data, bytes.size);
}

/* Puts `text` between `open` and `close`, and doubles `close` within it, as SQL and CSV quote. */
void buffer_append_quoted(struct buffer *buffer, char open, char close, struct slice text);

__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* The contents with a zero byte after them, valid until the next change; "" if the buffer has failed. */
const char *buffer_string(struct buffer *buffer);

/* The contents as a string in the arena, or NULL. The buffer is freed either way. */
const char *buffer_keep(struct buffer *buffer, struct arena *arena, struct error *err);

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return slice_of(buffer->data, buffer->size);
}

static inline void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}
