/* types/text.h: counting the characters of valid UTF-8. */
#pragma once

#include "base/bytes.h"

static inline bool utf8_is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The size of the character that starts with `first`. */
static inline size_t utf8_size(uint8_t first)
{
    return first < 0xc0 ? 1 : 2 + (size_t)(first >= 0xe0) + (first >= 0xf0);
}

size_t text_length(struct slice text);
/* The size in bytes of the first `characters` characters, or of all if there are fewer. */
size_t text_prefix_size(struct slice text, size_t characters);
/* Without the trailing spaces that char(n) ignores. */
struct slice text_unpadded(struct slice text);
/* As much as a name holds. */
struct slice text_as_name(struct slice text);
