/* types/quick_text.h: value_to_text() for the common types, inline, since a long result spends its time here.
 * Each writes at `to`, which has QUICK_TEXT_BYTES of room besides the value's `size`, and returns the end. */
#pragma once

#include "types/digits.h"
#include "types/numeric.h"

enum { QUICK_TEXT_BYTES = 2 * (1 + DIGITS_MAX) };

static inline uint8_t *quick_integer(int64_t number, uint8_t *to)
{
    *to = '-';
    return digits_put_loosely(to + (number < 0), magnitude_of(number), 1);
}

static inline bool numeric_is_short(const struct value *value)
{
    return value->form == NUMERIC_SMALL && value->scale < DIGITS_MAX;
}

/* For such a numeric. The decimals move up to make room for the point. */
static inline uint8_t *quick_numeric(const struct value *value, uint8_t *to)
{
    int scale = value->scale;
    *to = '-';
    uint8_t *end = digits_put_loosely(to + (value->integer < 0), magnitude_of(value->integer), scale + 1);
    if (scale == 0)
        return end;
    uint8_t decimals[DIGITS_MAX];
    memcpy(decimals, end - scale, sizeof decimals);
    memcpy(end - scale + 1, decimals, sizeof decimals);
    end[-scale] = '.';
    return end + 1;
}
