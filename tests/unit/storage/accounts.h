/* The benchmark's table: accounts (id int key, branch int, balance int, price numeric(12,2), note text). */
#pragma once

#include "storage/scan.h"
#include "storage/transaction.h"

enum { ACCOUNT_ID, ACCOUNT_BRANCH, ACCOUNT_BALANCE, ACCOUNT_PRICE, ACCOUNT_NOTE, ACCOUNT_COLUMNS };

struct store *accounts_create_store(enum layout layout, bool keyed);
const struct table *accounts_table(const struct catalog *catalog);
/* The index "by_column", not yet filled. */
void accounts_create_index(struct transaction *transaction, uint16_t column, enum layout layout);

void accounts_put(struct transaction *transaction, int64_t id, int64_t branch, int64_t balance);
int accounts_delete(struct transaction *transaction, int64_t id, int64_t branch, int64_t balance);

struct account_sums {
    int64_t rows, ids, balances;
};

/* Over all rows if `equal_to` is NULL, or else those with that value in the index's column. */
struct account_sums accounts_sum(struct snapshot *snapshot, const struct index *index,
                                 const int64_t *equal_to);
