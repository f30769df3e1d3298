/* storage/table/state.h: what the handles of storage's public headers hold. */
#pragma once

#include "storage/snapshot.h"
#include "storage/table/records.h"
#include "storage/transaction.h"

/* A row or an index entry, encoded. */
struct entry {
    struct buffer key, value;
};

struct transaction {
    struct writer writer;
    struct records *records;
    bool open;
    /* Scratch space for one change. */
    struct entry row, old_entry, new_entry;
    struct buffer old_value;
    struct arena arena;
};

struct store {
    struct history history;
    struct records records;
    alignas(CPU_LINE_BYTES) struct transaction transaction;
};

struct snapshot {
    struct view view; /* its epoch is 0 while nothing is pinned */
    const struct catalog *catalog;
    struct store *store;
};

/* Each public function that writes starts with this. */
static inline struct writer *transaction_writer(struct transaction *transaction, struct error *err)
{
    transaction->writer.err = err;
    return &transaction->writer;
}

/* Brings one index from `old_row` to `new_row`, either of which may be NULL. `row_key` has no hash. */
int index_update(struct transaction *transaction, const struct index *index, struct slice row_key,
                 const struct value *old_row, const struct value *new_row);

/* Makes the first index that is being filled a ready one. */
int index_make_ready(struct transaction *transaction, const struct table *table);

/* Their number and their names. */
int table_check_columns(const struct table *table, struct error *err);
