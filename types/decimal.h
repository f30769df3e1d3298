/* types/decimal.h: a finite numeric unpacked for GMP, the slow path of every operation. Private to types/.
 *
 * GMP takes its memory from the heap, outside any budget. The limits on a numeric's digits keep that to a few
 * hundred kilobytes, for the length of one call. */
#pragma once

#include <gmp.h>

#include "types/methods.h"
#include "types/numeric.h"

/* unscaled / 10^scale. Here the scale may be negative. */
struct decimal {
    mpz_t unscaled;
    int scale;
};

/* The caller ends it with decimal_close() or decimal_finish(). */
void decimal_open(struct decimal *decimal, const struct value *value);
void decimal_close(struct decimal *decimal);
/* Packs and closes it. Fails with 22003 if it has too many digits. */
int decimal_finish(struct decimal *decimal, struct arena *arena, struct value *out, struct error *err);

void decimal_rescale(struct decimal *decimal, int scale, enum rounding rounding);
/* Raises the lower scale to the higher. */
void decimal_align(struct decimal *a, struct decimal *b);
/* Replaces `dividend` with the quotient at `scale`, and spoils `divisor`, which is not zero. */
void decimal_divide(struct decimal *dividend, struct decimal *divisor, int scale, enum rounding rounding);

int numeric_overflow(struct error *err);

/* Appends the digits of a finite value's unscaled magnitude, with no leading zeros but for "0". */
void numeric_append_digits(const struct value *value, struct buffer *out);
/* The number of those digits. */
int numeric_count_digits(const struct value *value);

/* The methods that numeric_text.c supplies. */
int numeric_from_text(const struct input *input, struct value *out);
void numeric_to_text(const struct value *value, const struct format *format, struct buffer *out);
int numeric_from_binary(const struct input *input, struct value *out);
void numeric_to_binary(const struct value *value, struct buffer *out);
