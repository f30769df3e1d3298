/* storage/transaction.h: builds the next epoch. A store has one writer, and so one transaction at a time.
 *
 * Readers see none of it until the commit, and then all of it. A change that is refused for what it says
 * (classes 23, 3F and 42, and 2BP01) has changed nothing. After any other failure the caller must discard.
 * In a cluster (relay.h) it must discard after every failure, and one on another node may be reported late.
 * Rows are arrays with a value for each column, already fitted to its type; they are copied. */
#pragma once

#include "storage/catalog.h"
#include "storage/store.h"

struct transaction;

struct transaction *transaction_begin(struct store *store, struct error *err);
/* Publishes the epoch and reclaims what no snapshot needs. It cannot fail. */
void transaction_commit(struct transaction *transaction);
void transaction_discard(struct transaction *transaction);

/* Reclaims without a commit, for a writer that is idle. */
void transaction_reclaim(struct store *store);

/* With this transaction's changes. It and its tables are valid until the next change to a definition. */
const struct catalog *transaction_catalog(const struct transaction *transaction);

int transaction_create_schema(struct transaction *transaction, const char *name, struct error *err);
/* The schema must be empty. */
int transaction_drop_schema(struct transaction *transaction, const char *name, struct error *err);
/* For enums. One that a column has cannot be dropped. */
int transaction_create_type(struct transaction *transaction, const char *schema, const struct type *type,
                            struct error *err);
int transaction_drop_type(struct transaction *transaction, const char *schema, const struct type *type,
                          struct error *err);
/* Definitions are copied, and given ids in a way that a replay repeats. Its indexes are ready at once. */
int transaction_create_table(struct transaction *transaction, const struct table *table, struct error *err);
/* Gives the table the name, columns and parameters of `wanted` (storage/alteration.h). Columns are matched by
 * their numbers, and may be added, dropped, moved, renamed and widened. An index goes with any column of its
 * own, and if a column that its SQL reads gets another type. Unless the rows can stay as they are, this takes
 * time and memory in proportion to the table. After any failure the caller must discard. */
int transaction_alter_table(struct transaction *transaction, const struct table *table,
                            const struct table *wanted, struct error *err);
int transaction_drop_table(struct transaction *transaction, const struct table *table, struct error *err);
int transaction_drop_index(struct transaction *transaction, const struct table *table,
                           const struct index *index, struct error *err);

/* The index is kept up from now on, and readers see it once transaction_advance() has filled it. */
int transaction_create_index(struct transaction *transaction, const struct table *table,
                             const struct index *index, struct error *err);
/* Does a bounded step of the work in progress, such as filling indexes. Returns 1 if more is left, 0 or -1.
 * An index that becomes ready is a change to a definition. */
int transaction_advance(struct transaction *transaction, struct error *err);

/* Fails with 23505 if the key is taken, and 23502 for NULL in a NOT NULL column. */
int transaction_insert(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err);
/* Inserts, or replaces the row with the same key. In a table without a key it inserts. */
int transaction_upsert(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err);
/* Reads only the key's columns of `row`; without a key it removes one row identical in every column.
 * Returns 1 if a row went, 0 if there was none, or -1. */
int transaction_delete(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err);
/* The same with no answer, so that it need not wait for the node that has the row. Returns 0 or -1. */
int transaction_remove(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err);
/* Fills `found` with the row that has the key of `row`, in `arena`. Returns 1, 0 if there is none, or -1. */
int transaction_get(struct transaction *transaction, const struct table *table, const struct value *row,
                    struct value *found, struct arena *arena, struct error *err);
int transaction_truncate(struct transaction *transaction, const struct table *table, struct error *err);

/* Lets a lone node hold back upserts and removals until the transaction ends, and make a few dozen together,
 * which is quicker. The functions above that concern rows, and altering and blocking a table, still see them
 * all, and may report that an earlier one ran out of memory. Settle before any other, and before the commit.
 */
void transaction_defer(struct transaction *transaction);
int transaction_settle(struct transaction *transaction, struct error *err);

/* Numbers the rows that follow. After a failure, transaction_line() is the number of the row at fault. */
void transaction_set_line(struct transaction *transaction, uint64_t line);
uint64_t transaction_line(const struct transaction *transaction);

bool transaction_is_blocked(const struct table *table);
/* Makes snapshot_check_table() fail with `reason` from this epoch on, or pass again if it is NULL. */
int transaction_block_table(struct transaction *transaction, const struct table *table, const char *reason,
                            struct error *err);
