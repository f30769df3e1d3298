/* sql/run/sieve.h: strikes out of a batch the rows that fail simple comparisons, a column at a time. */
#pragma once

#include "sql/run/execution.h"
#include "storage/batch.h"

/* Applies the conditions from the first on, as far as each compares one of the range's columns with another
 * or with a constant. These cannot fail, so no row is spared an error that it would have met.
 * Returns how many it applied, or -1. */
int sieve_by_conditions(struct execution *execution, struct batch *batch, const struct range *range,
                        const struct list *conditions, struct arena *scratch);

/* Of a column that is held as an integer. */
struct narrowing {
    size_t column;
    int64_t low, high;
};

/* Keeps the rows within the bounds, and NULL. */
int sieve_by_narrowing(struct execution *execution, struct batch *batch, const struct narrowing *narrowing,
                       struct arena *scratch);
