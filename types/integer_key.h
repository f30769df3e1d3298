/* types/integer_key.h: the key part of all that is held as an integer.
 *
 * Its first byte gives its sign and length, and small numbers need no other:
 *
 *     01..08  negative, with 8..1 bytes to follow
 *     09..f6  the numbers from KEY_SMALL_MIN to KEY_SMALL_MAX
 *     f7..fe  positive, with 1..8 bytes to follow */
#pragma once

#include "base/bytes.h"

enum {
    KEY_FIRST_SMALL = 0x09,
    KEY_LAST_SMALL = 0xf6,
    KEY_SMALL_MIN = -32,
    KEY_SMALL_MAX = KEY_SMALL_MIN + KEY_LAST_SMALL - KEY_FIRST_SMALL,
};

static inline int integer_key_bytes_after(uint8_t first)
{
    if (first > KEY_LAST_SMALL)
        return first - KEY_LAST_SMALL;
    return first < KEY_FIRST_SMALL ? KEY_FIRST_SMALL - first : 0;
}

/* For an ascending part that is not NULL, after whose first byte eight more may be read. */
static inline const uint8_t *integer_key_read_padded(const uint8_t *part, int64_t *number)
{
    int length = integer_key_bytes_after(*part), unused_bits = 64 - 8 * length;
    if (length == 0)
        *number = *part - KEY_FIRST_SMALL + KEY_SMALL_MIN;
    else if (*part > KEY_LAST_SMALL)
        *number = (int64_t)(load_be64(part + 1) >> unused_bits);
    else
        *number = (int64_t) ~(~load_be64(part + 1) >> unused_bits);
    return part + 1 + length;
}
