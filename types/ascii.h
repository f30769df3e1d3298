/* types/ascii.h: character classes and digits that do not depend on the locale. */
#pragma once

#include "base/bytes.h"

static inline bool ascii_is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(int c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool ascii_is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline uint8_t ascii_lower(uint8_t c)
{
    return ascii_is_letter(c) ? c | 0x20 : c;
}

static inline uint8_t ascii_upper(uint8_t c)
{
    return ascii_is_letter(c) ? c & 0x5f : c;
}

/* -1 if it is not a hexadecimal digit. */
static inline int ascii_hex_value(uint8_t c)
{
    if (ascii_is_digit(c))
        return c - '0';
    c = ascii_lower(c);
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static inline uint8_t *ascii_put_hex(uint8_t *to, uint8_t byte)
{
    *to++ = (uint8_t) "0123456789abcdef"[byte >> 4];
    *to++ = (uint8_t) "0123456789abcdef"[byte & 15];
    return to;
}

static inline struct slice ascii_trim(struct slice text)
{
    while (text.size && ascii_is_space(text.data[text.size - 1]))
        text.size--;
    while (text.size && ascii_is_space(text.data[0]))
        text = slice_after(text, 1);
    return text;
}

/* Whether `text`, in any case, is the start of the lower-case `word`. */
static inline bool ascii_starts_word(struct slice text, const char *word)
{
    for (size_t i = 0; i < text.size; i++)
        if (!word[i] || ascii_lower(text.data[i]) != (uint8_t)word[i])
            return false;
    return true;
}

static inline bool ascii_is_word(struct slice text, const char *word)
{
    return text.size == strlen(word) && ascii_starts_word(text, word);
}
