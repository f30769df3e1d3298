/* The changes of transaction.h that concern single rows, and the upkeep of indexes. */
#include "storage/table/state.h"

#include <xxhash.h>

enum { ROW_HASH_BYTES = 8 };

static bool entry_failed(const struct entry *entry)
{
    return entry->key.failed || entry->value.failed;
}

static void write_value(const struct access *access, const struct value *row, struct entry *entry)
{
    buffer_clear(&entry->value);
    row_write_value(&access->format, row, &entry->value);
}

static struct shard *shard_for(const struct access *access, const struct entry *entry)
{
    return shard_map_pick(access_shards(access, WRITER_VIEW), buffer_slice(&entry->key));
}

static int put_entry(struct writer *writer, const struct access *access, const struct entry *entry,
                     enum put_mode mode, struct buffer *old)
{
    return shard_put(writer, shard_for(access, entry), buffer_slice(&entry->key), buffer_slice(&entry->value),
                     mode, old);
}

static int remove_entry(struct writer *writer, const struct access *access, const struct entry *entry,
                        struct buffer *old)
{
    return shard_remove(writer, shard_for(access, entry), buffer_slice(&entry->key), old);
}

static bool write_index_entry(const struct access *access, struct slice row_key, const struct value *row,
                              struct entry *entry)
{
    access_write_key(access, row, &entry->key);
    buffer_append(&entry->key, row_key.data, row_key.size);
    write_value(access, row, entry);
    return !entry_failed(entry);
}

int index_update(struct transaction *transaction, const struct index *index, struct slice row_key,
                 const struct value *old_row, const struct value *new_row)
{
    struct writer *writer = &transaction->writer;
    struct entry *before = &transaction->old_entry, *after = &transaction->new_entry;
    if ((old_row && !write_index_entry(index->access, row_key, old_row, before)) ||
        (new_row && !write_index_entry(index->access, row_key, new_row, after)))
        return error_no_memory(writer->err);
    bool same_key = old_row && new_row && slice_equal(buffer_slice(&before->key), buffer_slice(&after->key));
    if (same_key && slice_equal(buffer_slice(&before->value), buffer_slice(&after->value)))
        return 0;
    if (old_row && !same_key && remove_entry(writer, index->access, before, NULL) < 0)
        return -1;
    return new_row && put_entry(writer, index->access, after, PUT_REPLACE, NULL) < 0 ? -1 : 0;
}

/* The row's key is in `transaction->row`, and its old value, if it had one, in `transaction->old_value`. */
static int update_indexes(struct transaction *transaction, const struct table *table, bool had_row,
                          const struct value *new_row)
{
    const struct access *access = table->key.access;
    struct slice row_key = access_bare_key(access, buffer_slice(&transaction->row.key));
    struct value *old_row = NULL;
    if (had_row) {
        struct row_reader reader = row_reader_of(&access->format, NULL);
        arena_reset(&transaction->arena);
        old_row = arena_alloc(&transaction->arena, table->column_count * sizeof *old_row);
        if (!old_row || !row_read_key(&reader, row_key.data, old_row, &transaction->arena))
            return error_no_memory(transaction->writer.err);
        row_read_value(&reader, buffer_slice(&transaction->old_value), old_row);
    }
    for (size_t i = 0; i < table_all_index_count(table); i++)
        if (index_update(transaction, &table->indexes[i], row_key, old_row, new_row) != 0)
            return -1;
    return 0;
}

/* Where a row's old value goes. Only indexes need it. */
static struct buffer *old_value_space(struct transaction *transaction, const struct table *table)
{
    buffer_clear(&transaction->old_value);
    return table_all_index_count(table) > 0 ? &transaction->old_value : NULL;
}

/* For a table without a key: encodes the row, makes its hash the key so far, and walks the rows that share
 * the hash, the last added first. */
static int walk_same_hash(struct transaction *transaction, const struct access *access,
                          const struct value *row, struct walk *walk)
{
    struct entry *entry = &transaction->row;
    write_value(access, row, entry);
    buffer_clear(&entry->key);
    buffer_append_be64(&entry->key, XXH3_64bits(entry->value.data, entry->value.size));
    if (entry_failed(entry))
        return error_no_memory(transaction->writer.err);
    struct slice hash = buffer_slice(&entry->key);
    walk_start(walk, WRITER_VIEW, access_shards(access, WRITER_VIEW), probe_of(hash, false),
               probe_of(hash, true), true);
    return 0;
}

/* A serial number is encoded as a key part is. */
static int encode_keyless_row(struct transaction *transaction, const struct access *access,
                              const struct value *row)
{
    struct walk walk;
    struct cell last;
    struct value serial = value_integer(0);
    if (walk_same_hash(transaction, access, row, &walk) != 0)
        return -1;
    if (walk_next(&walk, &last)) {
        const uint8_t *part = cell_key(&walk.from, last, NULL).data + ROW_HASH_BYTES;
        key_read(&type_int8, part, (struct key_order){0}, &transaction->arena, &serial);
        serial.integer++;
    }
    key_append(&type_int8, &serial, (struct key_order){0}, &transaction->row.key);
    return 0;
}

static int find_keyless_row(struct transaction *transaction, const struct access *access,
                            const struct value *row)
{
    struct entry *entry = &transaction->row;
    struct walk walk;
    if (walk_same_hash(transaction, access, row, &walk) != 0)
        return -1;
    for (struct cell cell; walk_next(&walk, &cell);) {
        arena_reset(&transaction->arena);
        struct slice value = cell_value(&walk.from, cell, &transaction->arena);
        if (!value.data)
            return error_no_memory(transaction->writer.err);
        if (slice_equal(value, buffer_slice(&entry->value))) {
            struct slice key = cell_key(&walk.from, cell, NULL);
            buffer_append(&entry->key, key.data + ROW_HASH_BYTES, key.size - ROW_HASH_BYTES);
            return 1;
        }
    }
    return 0;
}

/* Puts the key of an existing row into `transaction->row`. Returns 0 if it is known that there is none. */
static int identify_row(struct transaction *transaction, const struct table *table, const struct value *row)
{
    int result = 1;
    if (table->key.column_count == 0)
        result = find_keyless_row(transaction, table->key.access, row);
    else
        access_write_key(table->key.access, row, &transaction->row.key);
    return transaction->row.key.failed ? error_no_memory(transaction->writer.err) : result;
}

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

static int put_row(struct transaction *transaction, const struct table *table, const struct value *row,
                   enum put_mode mode, struct error *err)
{
    struct writer *writer = transaction_writer(transaction, err);
    const struct access *access = table->key.access;
    if (check_nulls(table, row, err) != 0)
        return -1;
    if (table->key.column_count > 0) {
        access_write_key(access, row, &transaction->row.key);
        write_value(access, row, &transaction->row);
    } else if (encode_keyless_row(transaction, access, row) != 0) {
        return -1;
    }
    if (entry_failed(&transaction->row))
        return error_no_memory(err);

    struct buffer *old = old_value_space(transaction, table);
    int had_row = put_entry(writer, access, &transaction->row, mode, old);
    if (had_row < 0)
        return -1;
    if (had_row && mode == PUT_IF_ABSENT)
        return error_set(err, "23505", NULL, "duplicate key value violates unique constraint \"%s\"",
                         table->key.name ? table->key.name : table->name);
    return old ? update_indexes(transaction, table, had_row, row) : 0;
}

int transaction_insert(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err)
{
    return put_row(transaction, table, row, PUT_IF_ABSENT, err);
}

int transaction_upsert(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err)
{
    return put_row(transaction, table, row, PUT_REPLACE, err);
}

int transaction_delete(struct transaction *transaction, const struct table *table, const struct value *row,
                       struct error *err)
{
    struct writer *writer = transaction_writer(transaction, err);
    struct buffer *old = old_value_space(transaction, table);
    int result = identify_row(transaction, table, row);
    if (result > 0)
        result = remove_entry(writer, table->key.access, &transaction->row, old);
    if (result > 0 && old && update_indexes(transaction, table, true, NULL) != 0)
        return -1;
    return result;
}

int transaction_get(struct transaction *transaction, const struct table *table, const struct value *row,
                    struct value *found, struct arena *arena, struct error *err)
{
    transaction_writer(transaction, err);
    int result = identify_row(transaction, table, row);
    if (result <= 0)
        return result;
    const struct access *access = table->key.access;
    struct shard_view from = shard_written(shard_for(access, &transaction->row));
    struct cell cell;
    if (!shard_find(from, buffer_slice(&transaction->row.key), &cell))
        return 0;
    /* The line may change under the caller's next write, so the values point into a copy. */
    struct row_reader reader = row_reader_of(&access->format, NULL);
    cell.bytes = arena_copy(arena, cell.bytes, cell.size);
    return cell.bytes && access_read_cell(access, &reader, &from, cell, found, arena) ? 1
                                                                                      : error_no_memory(err);
}
