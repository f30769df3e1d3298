/* types/shortest.h: the shortest decimal that reads back as a given float. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* digits * 10^exponent */
struct shortest {
    uint64_t digits;
    int exponent;
};

/* `number` is finite and above zero. With `single` it holds a float4. */
struct shortest shortest_decimal(double number, bool single);
