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
