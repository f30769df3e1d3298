/* base/order.h: comparisons for qsort() and bsearch(). */
#pragma once

#include <stdint.h>

/* Of two uint64_t. */
static inline int compare_ids(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}
