/* storage/definition_bytes.h: the parts of a definition that the catalog's records and the control log share.
 *
 * The readers return false if the arena is full, and fail `in` if the bytes are wrong. Names point into
 * those. */
#pragma once

#include "base/reader.h"
#include "storage/definition.h"

void name_write(const char *name, struct buffer *out);

/* All but its id, its key and its indexes. */
void table_write_own_parts(const struct table *table, struct buffer *out);
bool table_read_own_parts(struct reader *in, struct table *table, struct arena *arena);

/* Entries that are stored in a locale's order hold only for one version of it. */
enum index_entries { ENTRIES_TO_BE_MADE, ENTRIES_STORED };

/* All but its id. */
void index_write(const struct index *index, enum index_entries entries, struct buffer *out);
bool index_read(struct reader *in, size_t table_column_count, enum index_entries entries, struct index *index,
                struct arena *arena);
