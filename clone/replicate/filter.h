/* clone/replicate/filter.h: partition filters, such as: day >= '2026-01-01' AND region IN ('eu', 'us').
 * A key is compared as its type, and NULL as in SQL. */
#pragma once

#include "clone/replicate/manifest.h"

enum { FILTER_MAX_BYTES = 16384, FILTER_MAX_DEPTH = 32 };

/* Checks its syntax, and that it names only these keys, unless there are none. */
int filter_check(const char *filter, const char *const *keys, size_t key_count, struct error *err);

/* Returns whether it takes the partition, or -1. */
int filter_takes(const char *filter, const struct replica_manifest *manifest,
                 const struct partition *partition, struct error *err);
