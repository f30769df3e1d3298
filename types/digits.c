#include "types/digits.h"

const uint64_t powers_of_ten[DIGITS_MAX] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

static const char digit_pairs[] = "00010203040506070809101112131415161718192021222324"
                                  "25262728293031323334353637383940414243444546474849"
                                  "50515253545556575859606162636465666768697071727374"
                                  "75767778798081828384858687888990919293949596979899";

uint8_t *digits_put(uint8_t *to, uint64_t number, int width)
{
    int count = digits_count(number);
    uint8_t *end = to + (count > width ? count : width), *at = end;
    for (; at - to >= 2; number /= 100) {
        at -= 2;
        memcpy(at, digit_pairs + 2 * (number % 100), 2);
    }
    if (at > to)
        *to = (uint8_t)('0' + number);
    return end;
}
