/* A table whose rows follow from two numbers, and a plain model to hold it against.
 *
 *   items (shelf bigint, label text, price numeric, kind int, note text), keyed in one of several ways
 */
#pragma once

#include "storage/scan.h"
#include "storage/transaction.h"

enum { SHELF, LABEL, PRICE, KIND, NOTE, ITEM_COLUMNS, ITEM_INDEXES = 5, MAX_ITEMS = 400 };

enum item_key { KEYED_BY_SHELF_AND_LABEL, KEYED_BY_PRICE, NOT_KEYED };

struct items {
    enum item_key key;
    uint32_t states[MAX_ITEMS]; /* each item's version, or without a key its number of copies; 0 if absent */
};

const struct table *items_table(const struct catalog *catalog);
int items_create(struct transaction *transaction, enum item_key key, enum layout layout, struct error *err);
/* Creates one of ITEM_INDEXES indexes, or drops it if it is there. */
int items_toggle_index(struct transaction *transaction, size_t which, struct error *err);

/* One random insert, upsert or delete, made in both. Returns -1 only if memory ran out. */
int items_change(struct items *items, struct transaction *transaction, uint64_t *random, struct error *err);

/* Reads the table by its key and each index: whole, and by random ranges and columns. */
void items_check(const struct items *items, struct snapshot *snapshot, uint64_t *random);
