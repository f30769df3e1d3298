/* storage/table/state.h: what the handles of storage's public headers hold. */
#pragma once

#include "storage/snapshot.h"
#include "storage/table/deferred.h"
#include "storage/table/records.h"
#include "storage/transaction.h"

/* A row or an index entry, encoded. */
struct entry {
    struct buffer key, value;
};

struct transaction {
    struct writer writer;
    struct records *records;
    const struct index_compiler *compiler;
    bool open;
    uint64_t line;          /* see transaction_set_line() */
    struct shard_map *kept; /* for the sequencer to ask about, though it has been replaced; or NULL */
    struct deferred deferred;
    /* Scratch space for one change. */
    struct entry row, old_entry, new_entry;
    struct buffer old_value;
    struct arena arena;
};

struct store {
    struct history history;
    struct records records;
    struct line_source *source; /* NULL on a lone node */
    char apart[CPU_LINE_BYTES]; /* Readers use what is above, and the writer keeps changing what is below. */
    struct transaction transaction;
};

struct snapshot {
    struct view view; /* its epoch is 0 while nothing is pinned */
    const struct catalog *catalog;
    struct store *store;
    struct patience patience;
    bool has_missed;
    uint64_t borrowed_lines;
};

/* Each public function that writes starts with this, unless it may defer. */
static inline struct writer *transaction_writer(struct transaction *transaction, struct error *err)
{
    assert(transaction->deferred.rows.changes.size == 0);
    transaction->writer.err = err;
    return &transaction->writer;
}

/* Changes that make room, or tell readers why there is none, must work when the budget is spent. */
static inline struct writer *transaction_begin_overdraft(struct transaction *transaction, struct error *err)
{
    transaction->writer.history->overdraft = true;
    return transaction_writer(transaction, err);
}

static inline int transaction_end_overdraft(struct writer *writer, int result)
{
    writer->history->overdraft = false;
    return result;
}

/* Brings one index from `old_row` to `new_row`, either of which may be NULL. `row_key` has no hash. */
int index_update(struct transaction *transaction, const struct table *table, const struct index *index,
                 struct slice row_key, const struct value *old_row, const struct value *new_row);

/* Makes the first index that is being filled a ready one. */
int index_make_ready(struct transaction *transaction, const struct table *table);

/* Their number and their names. */
int table_check_columns(const struct table *table, struct error *err);
/* Those that `wanted` gives the table and its key, where they are other than now. */
int table_check_new_names(const struct catalog *catalog, const struct table *table,
                          const struct table *wanted, struct error *err);
