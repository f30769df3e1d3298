/* storage/table/table_record.h: a table's definition as a record of the catalog's B-tree, and decoded. */
#pragma once

#include "storage/table/access.h"

/* Immutable. Every catalog version in which the table is the same shares it. */
struct decoded_table {
    struct object object;
    struct table table;
    struct arena arena;
    size_t access_count;
    struct access accesses[]; /* the key's, then the indexes' */
};

/* `table` is one that a catalog has handed out. */
static inline struct decoded_table *decoded_table_of(const struct table *table)
{
    return (struct decoded_table *)((char *)table - offsetof(struct decoded_table, table));
}

static inline size_t table_all_index_count(const struct table *table)
{
    return table->index_count + table->filling_count;
}

void table_record_write(const struct table *table, struct buffer *out);

/* `contents` are the key's and then each index's; they gain a reference. The result has one. */
struct decoded_table *table_record_decode(struct writer *writer, struct slice record,
                                          struct contents *const *contents, size_t contents_count);
