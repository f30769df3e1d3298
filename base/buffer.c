#include "base/buffer.h"

#include "base/arena.h"
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

void buffer_free(struct buffer *buffer)
{
    if (!buffer->borrowed)
        free(buffer->data);
    *buffer = (struct buffer){0};
}

uint8_t *buffer_grow(struct buffer *buffer, size_t extra)
{
    if (extra > BUFFER_MAX_BYTES - buffer->size) {
        buffer->failed = true;
        return NULL;
    }
    size_t capacity = FIRST_CAPACITY;
    while (capacity < buffer->size + extra)
        capacity *= 2;
    uint8_t *data = realloc(buffer->borrowed ? NULL : buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    if (buffer->borrowed && buffer->data)
        memcpy(data, buffer->data, buffer->size);
    buffer->data = data;
    buffer->capacity = capacity;
    buffer->borrowed = false;
    return data + buffer->size;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *end = size < 0 ? NULL : (char *)buffer_reserve(buffer, (size_t)size + 1);
    if (!end) {
        buffer->failed = true;
        return;
    }
    va_start(args, format);
    vsnprintf(end, (size_t)size + 1, format, args);
    va_end(args);
    buffer->size += (size_t)size;
}

const char *buffer_string(struct buffer *buffer)
{
    uint8_t *end = buffer_reserve(buffer, 1);
    if (!end || buffer->failed)
        return "";
    *end = '\0';
    return (const char *)buffer->data;
}

void buffer_append_quoted(struct buffer *buffer, char open, char close, struct slice text)
{
    buffer_append_byte(buffer, (uint8_t)open);
    for (const uint8_t *at; text.size > 0 && (at = memchr(text.data, close, text.size));) {
        size_t size = (size_t)(at - text.data) + 1;
        buffer_append(buffer, text.data, size);
        buffer_append_byte(buffer, (uint8_t)close);
        text = slice_after(text, size);
    }
    buffer_append(buffer, text.data, text.size);
    buffer_append_byte(buffer, (uint8_t)close);
}

const char *buffer_keep(struct buffer *buffer, struct arena *arena, struct error *err)
{
    const char *kept = buffer->failed ? NULL : arena_string(arena, buffer_slice(buffer));
    buffer_free(buffer);
    if (!kept)
        error_no_memory(err);
    return kept;
}
