#include "ingest/apply/deleted_rows.h"

void deleted_rows_free(struct deleted_rows *deleted)
{
    for (size_t i = 0; i < DELETED_ROWS_KEPT; i++)
        arena_free(&deleted->rows[i].arena);
}

int deleted_rows_keep(struct deleted_rows *deleted, struct transaction *transaction,
                      const struct table *table, const struct value *key, const struct origin *origin,
                      struct error *err)
{
    struct deleted_row *row = &deleted->rows[deleted->count % DELETED_ROWS_KEPT];
    row->values = NULL;
    arena_reset(&row->arena);
    struct value *values = arena_array(&row->arena, table->column_count, sizeof *values);
    int found =
        values ? transaction_get(transaction, table, key, values, &row->arena, err) : error_no_memory(err);
    if (found <= 0)
        return found;
    row->position = origin->position;
    row->transaction_number = origin->transaction_number;
    row->values = values;
    deleted->count++;
    return 0;
}

const struct value *deleted_rows_find(const struct deleted_rows *deleted, const struct origin *origin)
{
    for (size_t age = 1; age <= DELETED_ROWS_KEPT && age <= deleted->count; age++) {
        const struct deleted_row *row = &deleted->rows[(deleted->count - age) % DELETED_ROWS_KEPT];
        if (row->values && row->transaction_number == origin->transaction_number &&
            row->position.minor == origin->position.minor)
            return row->values;
    }
    return NULL;
}
