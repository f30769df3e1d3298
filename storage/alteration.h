/* storage/alteration.h: drafts the next form of a table, for transaction_alter_table(). Safe on any thread.
 */
#pragma once

#include "storage/definition.h"

/* The caller edits `columns`, and the column count and parameters of `table`. It has no key and no indexes:
 * those follow their columns. */
struct alteration {
    struct table table;
    struct column *columns;
};

/* A copy that borrows nothing from `table`, with room for `extra_count` more columns. NULL if `arena` is
 * full.
 */
struct alteration *alteration_begin(const struct table *table, size_t extra_count, struct arena *arena);

/* Appends a column. Rows that exist take its constant default, or else NULL. */
struct column *alteration_add(struct alteration *alteration, struct column column);
void alteration_drop(struct alteration *alteration, size_t position);

/* Whether every value of the one column is a value of the other, and converts as it does in PostgreSQL. */
bool column_widens(const struct column *from, const struct column *to);
/* Whether such a widening leaves the stored values and keys as they are. */
bool column_keeps_values(const struct column *from, const struct column *to);
/* Whether it changes what the same value in an event without a schema stands for, as another scale does. */
bool column_changes_unit(const struct column *from, const struct column *to);
/* Converts a value, which may be NULL, between columns of which the first widens to the second. */
int column_widen_value(const struct column *from, const struct column *to, struct arena *arena,
                       struct value *value, struct error *err);

/* What the column holds in rows from before it was added. */
int column_fill_value(const struct column *column, struct arena *arena, struct value *value,
                      struct error *err);
