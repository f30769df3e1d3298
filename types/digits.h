/* types/digits.h: the decimal digits of 64-bit numbers. */
#pragma once

#include "base/bytes.h"

enum { DIGITS_MAX = 20 };

extern const uint64_t powers_of_ten[DIGITS_MAX];

static inline uint64_t magnitude_of(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

/* Zero has one digit. */
static inline int digits_count(uint64_t number)
{
    int at_least = (64 - __builtin_clzll(number | 1)) * 1233 >> 12; /* 1233 / 4096 is about log10(2) */
    return at_least + ((number | 1) >= powers_of_ten[at_least]);
}

/* Writes at least `width` digits, with zeros in front. Returns the address after them. */
uint8_t *digits_put(uint8_t *to, uint64_t number, int width);

/* The same for a width of 1 or more, with no branch on how long a short number is. It may overwrite
 * DIGITS_MAX bytes. */
static inline uint8_t *digits_put_loosely(uint8_t *to, uint64_t number, int width)
{
    if (number >= 100000000 || width > 8)
        return digits_put(to, number, width);
    /* Halves, then quarters, then digits, all side by side in one word; the first digit is its lowest byte.
     */
    uint64_t word = number / 10000 | number % 10000 << 32;
    uint64_t high = (word * 10486 >> 20) & 0x0000007f0000007f;
    word = (word - 100 * high) << 16 | high;
    high = (word * 103 >> 10) & 0x000f000f000f000f;
    word = (word - 10 * high) << 8 | high;
    int zeros = __builtin_ctzll(word | (uint64_t)1 << (64 - 8 * width)) / 8;
    store_be64(to, __builtin_bswap64((word | 0x3030303030303030) >> 8 * zeros));
    return to + 8 - zeros;
}
