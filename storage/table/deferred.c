#include "storage/table/deferred.h"

#include "storage/table/posted.h"
#include "storage/tree/warming.h"

/* Copying a longer row would cost more than the wait that it saves. */
enum { DEFERRED_ROW_MAX_BYTES = 2048 };

struct queued_change {
    const struct table *table; /* of a row */
    const struct shard_range *range;
    struct shard *shard;
    size_t start, key_size, value_size;
    bool removes;
};

static size_t queue_count(const struct change_queue *queue)
{
    return queue->changes.size / sizeof(struct queued_change);
}

static const struct queued_change *queue_at(const struct change_queue *queue, size_t place)
{
    return (const struct queued_change *)(const void *)queue->changes.data + place;
}

/* A NULL `value` removes. Returns NULL if memory is short. */
static struct queued_change *queue_add(struct change_queue *queue, struct shard *shard, struct slice key,
                                       const struct slice *value)
{
    size_t start = queue->bytes.size, value_size = value ? value->size : 0;
    buffer_append(&queue->bytes, key.data, key.size);
    if (value)
        buffer_append(&queue->bytes, value->data, value_size);
    struct queued_change *change = queue->bytes.failed ? NULL : buffer_push(&queue->changes, sizeof *change);
    if (change)
        *change = (struct queued_change){NULL, NULL, shard, start, key.size, value_size, !value};
    return change;
}

typedef int change_maker(struct transaction *transaction, const struct queued_change *change, uint8_t *bytes);

static void queue_warm(const struct change_queue *queue, size_t first)
{
    struct warming warming;
    warming.count = 0;
    for (size_t i = first, count = queue_count(queue); i < count && i < first + WARMING_KEYS; i++) {
        const struct queued_change *ahead = queue_at(queue, i);
        warming_add(&warming, ahead->shard, slice_of(queue->bytes.data + ahead->start, ahead->key_size));
    }
    warming_run(&warming, WRITER_VIEW);
}

/* Leaves it empty, even if it fails. */
static int queue_drain(struct change_queue *queue, struct transaction *transaction, change_maker *make)
{
    int status = 0;
    for (size_t place = 0, count = queue_count(queue); status == 0 && place < count; place++) {
        if (place % WARMING_KEYS == 0)
            queue_warm(queue, place);
        const struct queued_change *change = queue_at(queue, place);
        status = make(transaction, change, queue->bytes.data + change->start);
    }
    buffer_clear(&queue->changes);
    buffer_clear(&queue->bytes);
    return status;
}

static int change_row(struct transaction *transaction, const struct queued_change *change, uint8_t *bytes)
{
    transaction->row.key = (struct buffer){.data = bytes, .size = change->key_size};
    transaction->row.value = (struct buffer){.data = bytes + change->key_size, .size = change->value_size};
    enum row_action action = change->removes ? ROW_REMOVE : ROW_UPSERT;
    return row_change_here(transaction, change->table, change->range, action, NULL) < 0 ? -1 : 0;
}

static int change_entry(struct transaction *transaction, const struct queued_change *change, uint8_t *bytes)
{
    struct slice value = slice_of(bytes + change->key_size, change->value_size);
    return shard_change(&transaction->writer, change->shard, slice_of(bytes, change->key_size),
                        change->removes ? NULL : &value);
}

int transaction_settle(struct transaction *transaction, struct error *err)
{
    struct deferred *deferred = &transaction->deferred;
    if (queue_count(&deferred->rows) == 0)
        return 0;
    transaction->writer.err = err;
    struct entry own = transaction->row;
    deferred->takes_entries = true;
    int status = queue_drain(&deferred->rows, transaction, change_row);
    deferred->takes_entries = false;
    transaction->row = own;
    return status == 0 ? queue_drain(&deferred->entries, transaction, change_entry) : -1;
}

void transaction_defer(struct transaction *transaction)
{
    transaction->deferred.takes_rows = !transaction->writer.relay;
}

/* An index's SQL can refuse a row, which must be told at once. A row without a key has to be searched for. */
static bool may_wait(const struct table *table)
{
    for (size_t i = 0; i < table_all_index_count(table); i++)
        if (table->indexes[i].sql.bytes.size > 0)
            return false;
    return table->key.column_count > 0;
}

int deferred_offer_row(struct transaction *transaction, const struct table *table, bool removes)
{
    struct change_queue *rows = &transaction->deferred.rows;
    struct error *err = transaction->writer.err;
    struct slice key = buffer_slice(&transaction->row.key), value = buffer_slice(&transaction->row.value);
    if (!transaction->deferred.takes_rows || !may_wait(table))
        return 0;
    if (key.size + value.size > DEFERRED_ROW_MAX_BYTES)
        return transaction_settle(transaction, err);
    const struct shard_range *range = shard_map_pick(index_shards(&table->key), key);
    struct queued_change *change = queue_add(rows, range->shard, key, removes ? NULL : &value);
    if (!change)
        return error_no_memory(err);
    change->table = table;
    change->range = range;
    return queue_count(rows) < WARMING_KEYS || transaction_settle(transaction, err) == 0 ? 1 : -1;
}

int deferred_add_entry(struct transaction *transaction, struct shard *shard, struct slice key,
                       const struct slice *value)
{
    return queue_add(&transaction->deferred.entries, shard, key, value)
               ? 0
               : error_no_memory(transaction->writer.err);
}

void deferred_end(struct deferred *deferred)
{
    buffer_free(&deferred->rows.changes);
    buffer_free(&deferred->rows.bytes);
    buffer_free(&deferred->entries.changes);
    buffer_free(&deferred->entries.bytes);
    *deferred = (struct deferred){0};
}
