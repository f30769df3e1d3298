/* storage/tree/fraction.h: places in a local shard as fractions of its cells, for sampling and dividing it.
 * They come from one descent, so they are rough; but a higher fraction never gives an earlier cell. */
#pragma once

#include "storage/tree/cursor.h"

/* Of a sorted shard: about how much of it lies before the probe. */
double fraction_before(struct shard_view from, const struct probe *probe);

/* `fraction` is at least 0 and below 1. Returns false if no cell is there. */
bool fraction_cell(struct shard_view from, double fraction, struct cell *cell);
