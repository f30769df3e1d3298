/* Changes a row on this node's copy of its shard, and keeps the table's indexes up if this node is the owner.
 */
#include "storage/table/posted.h"

static bool write_index_entry(const struct access *access, struct slice row_key, const struct value *row,
                              struct entry *entry)
{
    access_write_key(access, row, &entry->key);
    buffer_append(&entry->key, row_key.data, row_key.size);
    buffer_clear(&entry->value);
    row_write_value(&access->format, row, &entry->value);
    return !entry->key.failed && !entry->value.failed;
}

/* Puts the index's computed columns after the row's own, or makes it NULL if the index leaves it out. */
static int derive_row(struct transaction *transaction, const struct table *table, const struct index *index,
                      const struct value **row)
{
    struct error *err = transaction->writer.err;
    struct access *access = (struct access *)index->access;
    if (!*row || index->sql.bytes.size == 0)
        return 0;
    access->compiler = transaction->compiler;
    if (!access->program && !(access->program = access->compiler->compile(table, index, err)))
        return -1;
    struct value *derived =
        arena_array(&transaction->arena, table->column_count + index->column_count, sizeof *derived);
    if (!derived)
        return error_no_memory(err);
    memcpy(derived, *row, table->column_count * sizeof *derived);
    int status =
        access->compiler->run(access->program, *row, derived + table->column_count, &transaction->arena, err);
    *row = status > 0 ? derived : NULL;
    return status < 0 ? -1 : 0;
}

int index_update(struct transaction *transaction, const struct table *table, const struct index *index,
                 struct slice row_key, const struct value *old_row, const struct value *new_row)
{
    struct entry *before = &transaction->old_entry, *after = &transaction->new_entry;
    if (derive_row(transaction, table, index, &old_row) != 0 ||
        derive_row(transaction, table, index, &new_row) != 0)
        return -1;
    if ((old_row && !write_index_entry(index->access, row_key, old_row, before)) ||
        (new_row && !write_index_entry(index->access, row_key, new_row, after)))
        return error_no_memory(transaction->writer.err);
    struct slice value = buffer_slice(&after->value);
    bool same_key = old_row && new_row && slice_equal(buffer_slice(&before->key), buffer_slice(&after->key));
    if (same_key && slice_equal(buffer_slice(&before->value), value))
        return 0;
    if (old_row && !same_key && post_entry(transaction, table, index, buffer_slice(&before->key), NULL) != 0)
        return -1;
    return new_row ? post_entry(transaction, table, index, buffer_slice(&after->key), &value) : 0;
}

/* The row with the key in `transaction->row` and this value, or NULL if the arena is full. */
static struct value *decode_row(struct transaction *transaction, const struct table *table,
                                const struct buffer *value)
{
    struct value *row = arena_alloc(&transaction->arena, table->column_count * sizeof *row);
    return row && access_read_entry(table->key.access, NULL, buffer_slice(&transaction->row.key),
                                    buffer_slice(value), row, &transaction->arena)
               ? row
               : NULL;
}

/* The old value, if there was a row, is in `transaction->old_value`. */
static int update_indexes(struct transaction *transaction, const struct table *table, bool had_row,
                          bool has_row, const struct value *new_row)
{
    struct slice row_key = access_bare_key(table->key.access, buffer_slice(&transaction->row.key));
    const struct value *old_row = NULL;
    arena_reset(&transaction->arena);
    if ((had_row && !(old_row = decode_row(transaction, table, &transaction->old_value))) ||
        (has_row && !new_row && !(new_row = decode_row(transaction, table, &transaction->row.value))))
        return error_no_memory(transaction->writer.err);
    for (size_t i = 0; i < table_all_index_count(table); i++)
        if (index_update(transaction, table, &table->indexes[i], row_key, old_row, new_row) != 0)
            return -1;
    return 0;
}

/* For a table without a key: walks the rows that share the hash in `transaction->row`, the last added first.
 */
static void walk_same_hash(struct transaction *transaction, const struct shard *shard, struct walk *walk)
{
    struct slice hash = buffer_slice(&transaction->row.key);
    walk_start_in_shard(walk, shard_written(shard), probe_of(hash, false), probe_of(hash, true), true);
}

/* A serial number is encoded as a key part is. Every copy has the same rows, so each picks the same one. */
static void add_serial(struct transaction *transaction, const struct shard *shard)
{
    struct walk walk;
    struct cell last;
    struct value serial = value_integer(0);
    walk_same_hash(transaction, shard, &walk);
    if (walk_next(&walk, &last)) {
        const uint8_t *part = cell_key(&walk.from, last, NULL).data + ROW_HASH_BYTES;
        key_read(&type_int8, part, (struct key_order){0}, &transaction->arena, &serial);
        serial.integer++;
    }
    key_append(&type_int8, &serial, (struct key_order){0}, &transaction->row.key);
}

/* Completes the key with the serial number of an identical row. Returns 1, 0 if there is none, or -1. */
static int find_serial(struct transaction *transaction, const struct shard *shard)
{
    struct entry *entry = &transaction->row;
    struct walk walk;
    walk_same_hash(transaction, shard, &walk);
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

/* Returns 1, 0 if it is known that there is no such row, or -1. */
static int complete_key(struct transaction *transaction, const struct table *table, const struct shard *shard,
                        bool adding)
{
    int status = 1;
    if (table->key.column_count == 0 && adding)
        add_serial(transaction, shard);
    else if (table->key.column_count == 0)
        status = find_serial(transaction, shard);
    return transaction->row.key.failed || transaction->row.value.failed
               ? error_no_memory(transaction->writer.err)
               : status;
}

int row_change_here(struct transaction *transaction, const struct table *table,
                    const struct shard_range *range, enum row_action action, const struct value *row)
{
    struct writer *writer = &transaction->writer;
    int status = complete_key(transaction, table, range->shard, action != ROW_REMOVE);
    if (status <= 0)
        return status;
    bool derives = table_all_index_count(table) > 0 && range->copies[0].home == writer_member(writer);
    struct buffer *old = derives ? &transaction->old_value : NULL;
    buffer_clear(&transaction->old_value);
    struct slice key = buffer_slice(&transaction->row.key);
    int had_row = action == ROW_REMOVE
                      ? shard_remove(writer, range->shard, key, old)
                      : shard_put(writer, range->shard, key, buffer_slice(&transaction->row.value),
                                  action == ROW_INSERT ? PUT_IF_ABSENT : PUT_REPLACE, old);
    if (had_row > 0 && action == ROW_INSERT)
        return error_set(writer->err, "23505", NULL, "duplicate key value violates unique constraint \"%s\"",
                         table->key.name ? table->key.name : table->name);
    if (had_row < 0 || !derives || (!had_row && action == ROW_REMOVE))
        return had_row;
    return update_indexes(transaction, table, had_row, action != ROW_REMOVE, row) == 0 ? had_row : -1;
}

int row_find_here(struct transaction *transaction, const struct table *table, const struct shard *shard,
                  struct arena *arena, struct slice *value)
{
    int status = complete_key(transaction, table, shard, false);
    struct shard_view from = shard_written(shard);
    struct cell cell;
    if (status <= 0 || !shard_find(from, buffer_slice(&transaction->row.key), &cell))
        return status < 0 ? -1 : 0;
    /* The line may change under the caller's next write. */
    *value = cell_value(&from, cell, arena);
    if (value->data && !cell.long_value)
        value->data = arena_copy(arena, value->data, value->size);
    return value->data ? 1 : error_no_memory(transaction->writer.err);
}
