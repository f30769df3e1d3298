/* The changes of transaction.h that concern single rows: they are encoded here, and made wherever the row's
 * shard has a copy. */
#include "storage/table/posted.h"

#include <xxhash.h>

static int null_is_refused(const struct table *table, size_t column, struct error *err)
{
    return error_set(err, "23502", NULL,
                     "null value in column \"%s\" of relation \"%s\" violates not-null constraint",
                     table->columns[column].name, table->name);
}

static int check_nulls(const struct table *table, const struct value *row, struct error *err)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (row[i].null && table->columns[i].not_null)
            return null_is_refused(table, i, err);
    for (size_t i = 0; i < table->key.column_count; i++)
        if (row[table->key.columns[i].column].null)
            return null_is_refused(table, table->key.columns[i].column, err);
    return 0;
}

/* Fills `transaction->row`. Without `whole`, it has only what finds the row. */
static int encode_row(struct transaction *transaction, const struct table *table, const struct value *row,
                      bool whole, struct error *err)
{
    const struct access *access = table->key.access;
    struct entry *entry = &transaction->row;
    transaction->writer.err = err;
    buffer_clear(&entry->value);
    if (whole || table->key.column_count == 0)
        row_write_value(&access->format, row, &entry->value);
    if (table->key.column_count > 0) {
        access_write_key(access, row, &entry->key);
    } else {
        buffer_clear(&entry->key);
        buffer_append_be64(&entry->key, XXH3_64bits(entry->value.data, entry->value.size));
    }
    return entry->key.failed || entry->value.failed ? error_no_memory(err) : 0;
}

static int change_row(struct transaction *transaction, const struct table *table, enum row_action action,
                      const struct value *row)
{
    int had_row = post_row(transaction, table, action, action == ROW_REMOVE ? NULL : row);
    if (had_row < 0 || !transaction->writer.relay)
        return had_row;
    return post_pace(transaction, transaction->row.key.size + transaction->row.value.size) == 0 ? had_row
                                                                                                : -1;
}

static int change_row_or_defer(struct transaction *transaction, const struct table *table,
                               enum row_action action, const struct value *row)
{
    int taken = deferred_offer_row(transaction, table, action == ROW_REMOVE);
    return taken < 0 || (!taken && change_row(transaction, table, action, row) < 0) ? -1 : 0;
}

int transaction_insert(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err)
{
    if (transaction_settle(transaction, err) != 0 || check_nulls(table, row, err) != 0 ||
        encode_row(transaction, table, row, true, err) != 0)
        return -1;
    return change_row(transaction, table, ROW_INSERT, row) < 0 ? -1 : 0;
}

int transaction_upsert(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err)
{
    if (check_nulls(table, row, err) != 0 || encode_row(transaction, table, row, true, err) != 0)
        return -1;
    return change_row_or_defer(transaction, table, ROW_UPSERT, row);
}

int transaction_remove(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err)
{
    if (encode_row(transaction, table, row, false, err) != 0)
        return -1;
    return change_row_or_defer(transaction, table, ROW_REMOVE, row);
}

int transaction_delete(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err)
{
    if (transaction_settle(transaction, err) != 0 || encode_row(transaction, table, row, false, err) != 0)
        return -1;
    if (!transaction->writer.relay)
        return change_row(transaction, table, ROW_REMOVE, row);
    struct arena arena = {0};
    struct slice value;
    int found = ask_row(transaction, table, &arena, &value);
    arena_free(&arena);
    return found > 0 && transaction_remove(transaction, table, row, err) != 0 ? -1 : found;
}

int transaction_get(struct transaction *transaction, const struct table *table, const struct value *row,
                    struct value *found, struct arena *arena, struct error *err)
{
    if (transaction_settle(transaction, err) != 0 || encode_row(transaction, table, row, false, err) != 0)
        return -1;
    struct slice value, key = buffer_slice(&transaction->row.key);
    key.data = arena_copy(arena, key.data, key.size);
    int status = key.data ? ask_row(transaction, table, arena, &value) : error_no_memory(err);
    if (status > 0 && !access_read_entry(table->key.access, NULL, key, value, found, arena))
        return error_no_memory(err);
    return status;
}

void transaction_set_line(struct transaction *transaction, uint64_t line)
{
    transaction->line = line;
}

uint64_t transaction_line(const struct transaction *transaction)
{
    return transaction->line;
}
