/* A float stands for all the reals between the midpoints to its two neighbours. We scale the float and both
 * midpoints by a power of ten, exactly, then drop digits for as long as a number remains between the
 * midpoints. Like PostgreSQL we never print a midpoint itself, so 1e23 comes out as 9.999999999999999e+22.
 *
 * Between about 1e-14 and 1e17 the scaling fits in 128 bits. GMP does the rest. */
#include "types/shortest.h"

#include <float.h>
#include <gmp.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_NATIVE_FIVES = 31 }; /* 5^31 times a 55-bit number fits in 128 bits */

struct scaled {
    uint64_t floor;
    bool exact;
};

static struct scaled scale_with_gmp(uint64_t number, int twos, int fives)
{
    mpz_t dividend, divisor;
    mpz_init_set_ui(dividend, 1);
    mpz_init_set_ui(divisor, 1);
    mpz_ui_pow_ui(fives > 0 ? dividend : divisor, 5, (unsigned long)abs(fives));
    mpz_ptr shifted = twos > 0 ? dividend : divisor;
    mpz_mul_2exp(shifted, shifted, (mp_bitcnt_t)abs(twos));
    mpz_mul_ui(dividend, dividend, number);
    mpz_tdiv_qr(dividend, divisor, dividend, divisor);
    struct scaled scaled = {mpz_get_ui(dividend), mpz_sgn(divisor) == 0};
    mpz_clears(dividend, divisor, NULL);
    return scaled;
}

/* number * 2^twos * 5^fives, which the caller knows to fit. */
static struct scaled scale(uint64_t number, int twos, int fives)
{
    if (fives < 0 || fives > MAX_NATIVE_FIVES)
        return scale_with_gmp(number, twos, fives);
    unsigned __int128 product = number;
    for (uint64_t power = 5; fives; fives >>= 1, power *= power)
        if (fives & 1)
            product *= power;
    if (twos >= 0)
        return (struct scaled){(uint64_t)product << twos, true};
    return (struct scaled){(uint64_t)(product >> -twos), product >> -twos << -twos == product};
}

struct shortest shortest_decimal(double number, bool single)
{
    int bits = single ? FLT_MANT_DIG : DBL_MANT_DIG, lowest = single ? FLT_MIN_EXP : DBL_MIN_EXP, exponent;
    bool nearer_below = frexp(number, &exponent) == 0.5 && exponent > lowest;
    /* In quarters of the last place, so that the midpoints are integers too. */
    int twos = (exponent > lowest ? exponent : lowest) - bits - 2;
    uint64_t quarters = (uint64_t)ldexp(number, -twos);
    /* This makes a quarter worth 10 to 100, so at least one digit is dropped and decides the rounding. */
    int tens = 1 - (int)floor(twos * (M_LN2 / M_LN10));

    struct scaled middle = scale(quarters, twos + tens, tens), top = scale(quarters + 2, twos + tens, tens);
    uint64_t too_low = scale(quarters - 2 + nearer_below, twos + tens, tens).floor;
    uint64_t highest = top.floor - top.exact, digits = middle.floor, dropped = 0;
    bool zeros_after_dropped = middle.exact;
    for (; highest / 10 > too_low / 10; highest /= 10, too_low /= 10, digits /= 10, tens--) {
        zeros_after_dropped &= dropped == 0;
        dropped = digits % 10;
    }
    bool round_up = dropped == 5 && zeros_after_dropped ? digits % 2 : dropped >= 5;
    return (struct shortest){digits + (round_up || digits == too_low), -tens};
}
