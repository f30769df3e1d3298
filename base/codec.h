/* base/codec.h: one list of fields that serves both ways. It writes to `out` if there is one, and otherwise
 * reads. Numbers are varints. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

struct codec {
    struct buffer *out;
    struct reader in;
};

static inline uint64_t code_number(struct codec *codec, uint64_t number)
{
    if (!codec->out)
        return reader_varint(&codec->in);
    buffer_append_varint(codec->out, number);
    return number;
}

#define CODE(codec, field) ((field) = (__typeof__(field))code_number(codec, (uint64_t)(field)))

static inline void code_text(struct codec *codec, char *text, size_t capacity)
{
    if (codec->out) {
        buffer_append(codec->out, text, strlen(text) + 1);
        return;
    }
    const char *read = reader_string(&codec->in);
    if (strlen(read) < capacity)
        memcpy(text, read, strlen(read) + 1);
    else
        codec->in.failed = true;
}
