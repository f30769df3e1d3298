/* Checks all that must hold of storage's structures, as the writer sees them. */
#pragma once

#include "storage/table/state.h"

void check_shard_map(const struct shard_map *map);
/* The catalog's tree, and every table and index. */
void check_store(struct store *store);
