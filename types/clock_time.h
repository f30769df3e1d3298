/* types/clock_time.h: what times, timestamps and intervals share. Private to types/. */
#pragma once

#include "types/methods.h"

enum { MAX_PRECISION = 6, DATETIME_TEXT_MAX_BYTES = 64 };

/* Writes "12:30:00.5", and returns the address after it. The hours may be more than 24. */
uint8_t *clock_put(uint8_t *to, uint64_t us);

/* For typmods that count the decimals of a second. Halves round away from zero. */
int precision_make_typmod(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                          struct error *err);
void precision_describe(const struct type *type, int32_t typmod, struct buffer *out);
__int128 precision_round(int64_t us, int32_t precision);

/* An interval's typmod has its precision in the low half, and above that the fields that it names. */
enum interval_field {
    FIELD_MONTH = 1 << 1,
    FIELD_YEAR = 1 << 2,
    FIELD_DAY = 1 << 3,
    FIELD_HOUR = 1 << 10,
    FIELD_MINUTE = 1 << 11,
    FIELD_SECOND = 1 << 12,
    ALL_FIELDS = 0x7fff,
};

static inline int32_t interval_fields(int32_t typmod)
{
    return typmod < 0 ? ALL_FIELDS : typmod >> 16;
}

static inline enum interval_field interval_last_field(int32_t typmod)
{
    static const enum interval_field finest_first[] = {FIELD_SECOND, FIELD_MINUTE, FIELD_HOUR, FIELD_DAY,
                                                       FIELD_MONTH};
    for (size_t i = 0; i < COUNT_OF(finest_first); i++)
        if (interval_fields(typmod) & finest_first[i])
            return finest_first[i];
    return FIELD_YEAR;
}
