/* storage/scan.h: reads a table's rows from a pinned snapshot, by its key or by an index. */
#pragma once

#include "storage/snapshot.h"

/* Bounds are encoded prefixes of the index's key (types/key.h). A key is compared with a bound over the
 * bound's length only, so an empty inclusive bound is no bound, and low == high finds all with that prefix.
 * A hashed layout takes either all its columns as both bounds, or no bounds. */
struct key_range {
    struct slice low, high;
    bool exclude_low, exclude_high;
};

struct scan;

/* `index` is &table->key or one of table->indexes. `wanted` has a flag for each column of the table, and must
 * outlive the scan. The scan lives in `arena` and needs no closing. Returns NULL if the arena is full. */
struct scan *scan_create(struct snapshot *snapshot, const struct table *table, const struct index *index,
                         const bool *wanted, struct arena *arena);

/* Whether the index has all the wanted columns, so that no row is looked up. */
bool scan_is_covered(const struct index *index, const struct table *table, const bool *wanted);

/* Starts or restarts the scan. The range's bytes are borrowed until the next seek. A sorted layout gives rows
 * in the index's order and then the table key's, or exactly the reverse. */
void scan_seek(struct scan *scan, const struct key_range *range, bool backward);

/* Returns 1 and fills the wanted places of `columns`, which has one for each column of the table; or 0 at the
 * end, or -1. Values last until the scan's next call, and may point into `scratch`, which the caller may then
 * reset. It may wait for other nodes, as snapshot_set_patience() allows. */
int scan_next(struct scan *scan, struct value *columns, struct arena *scratch, struct error *err);
