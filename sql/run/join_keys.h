/* sql/run/join_keys.h: warms the keys that a join will seek in its second input, for a batch of its first. */
#pragma once

#include "sql/run/execution.h"
#include "storage/batch.h"

/* The second input's access, if both are scans, the first gives it its whole key, and warming would pay; or
 * NULL. */
const struct access_path *join_keys_sought(struct execution *execution, const struct node *join);

/* For the batch's rows from `first` on. Returns for how many. */
size_t join_keys_warm(struct execution *execution, const struct access_path *sought,
                      const struct batch *batch, size_t first);
