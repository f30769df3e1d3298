/* base/order.h: comparisons for qsort(), bsearch() and tsearch(). */
#pragma once

#include <stdint.h>
#include <string.h>

/* Of two uint64_t. */
static inline int compare_ids(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Of two strings themselves, not of pointers to them. */
static inline int compare_strings(const void *a, const void *b)
{
    return strcmp(a, b);
}
