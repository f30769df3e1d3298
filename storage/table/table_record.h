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

/* The table's key is number 0, and its indexes follow. */
static inline const struct index *table_index_at(const struct table *table, size_t number)
{
    return number == 0 ? &table->key : &table->indexes[number - 1];
}

/* The key or the index that has those contents, or NULL. */
static inline const struct index *table_find_contents(const struct table *table, uint32_t contents_id)
{
    for (size_t i = 0; i <= table_all_index_count(table); i++)
        if (table_index_at(table, i)->access->contents->id == contents_id)
            return table_index_at(table, i);
    return NULL;
}

void table_record_write(const struct table *table, struct buffer *out);

/* `contents` are the key's and then each index's; they gain a reference. The result has one. */
struct decoded_table *table_record_decode(struct writer *writer, struct slice record,
                                          struct contents *const *contents, size_t contents_count);
