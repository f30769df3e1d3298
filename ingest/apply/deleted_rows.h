/* ingest/apply/deleted_rows.h: the last few rows that one table's events deleted.
 *
 * Debezium sends a change of key as a delete and a create with the same source position. The create may leave
 * out large unchanged values, which by then are only here. */
#pragma once

#include "ingest/format/origin.h"
#include "storage/transaction.h"

enum { DELETED_ROWS_KEPT = 64 };

/* Zeroed, it is empty. */
struct deleted_rows {
    struct deleted_row {
        struct source_position position;
        uint64_t transaction_number;
        const struct value *values; /* NULL if the place is free */
        struct arena arena;
    } rows[DELETED_ROWS_KEPT];
    size_t count; /* ever kept */
};

void deleted_rows_free(struct deleted_rows *deleted);

/* Keeps the stored row with the key of `key`, if there is one. */
int deleted_rows_keep(struct deleted_rows *deleted, struct transaction *transaction,
                      const struct table *table, const struct value *key, const struct origin *origin,
                      struct error *err);

/* The latest row that was deleted at this place in the source, or NULL. It is valid until the next change. */
const struct value *deleted_rows_find(const struct deleted_rows *deleted, const struct origin *origin);
