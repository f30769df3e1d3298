/* base/histogram.h: counts durations in fixed buckets. A zeroed one is empty. Any thread may add or read. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { HISTOGRAM_BOUNDS = 19 };

static const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS] = {
    10,    25,    50,     100,    250,    500,     1000,    2500,    5000,    10000,
    25000, 50000, 100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000};

struct histogram {
    _Atomic uint64_t sum_us;
    _Atomic uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* the last is of those beyond every bound */
};

static inline void histogram_add(struct histogram *histogram, int64_t duration_us)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && duration_us > histogram_bounds_us[bucket])
        bucket++;
    atomic_fetch_add_explicit(&histogram->counts[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum_us, (uint64_t)duration_us, memory_order_relaxed);
}

static inline void histogram_merge(struct histogram *into, const struct histogram *from)
{
    into->sum_us += from->sum_us;
    for (size_t bucket = 0; bucket <= HISTOGRAM_BOUNDS; bucket++)
        into->counts[bucket] += from->counts[bucket];
}
