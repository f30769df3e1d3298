/* sql/run/saved_row.h: the values of some slots, packed into bytes that can be moved, and lists of them. */
#pragma once

#include "sql/run/key_table.h"

size_t packed_size(const struct execution *execution, struct slots slots);
void pack_slots(const struct execution *execution, struct slots slots, uint8_t *out);
/* The slots then point into `packed`. Returns its end. */
const uint8_t *unpack_slots(struct execution *execution, struct slots slots, const uint8_t *packed);
void clear_slots(struct execution *execution, struct slots slots);

struct saved_row {
    struct saved_row *next, *next_with_key;
    bool matched;
    uint8_t packed[];
};

/* Rows in order of arrival, and by key. A zeroed store is empty. */
struct row_store {
    struct saved_row *first, *last;
    struct saved_row *first_unkeyed; /* those with a NULL in their key, through `next_with_key` */
    struct key_table keys;
};

/* Saves all the rows of a node in `arena`, under the key of `build_keys` (struct expr). */
int row_store_fill(struct execution *execution, struct row_store *store, const struct node *node,
                   const struct list *build_keys, struct arena *arena);

/* Points `row` at the first with the key of `probe_keys`, or at NULL. Returns as eval_key() does. */
int row_store_probe(struct execution *execution, const struct row_store *store, const struct list *probe_keys,
                    struct arena *scratch, struct saved_row **row);

/* The first row with the key of one of its entries. */
const struct saved_row *row_store_first(const struct key_entry *entry);
