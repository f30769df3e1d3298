/* The receiving side of storage/relay.h. */
#include "storage/relay.h"

#include "base/reader.h"
#include "storage/table/posted.h"

#include <assert.h>

void relay_attach(struct store *store, struct relay *relay)
{
    store->transaction.writer.relay = relay;
}

bool relay_has_changes(const struct transaction *transaction)
{
    const struct writer *writer = &transaction->writer;
    return writer->history->replaced || writer->created_count > 0 || writer->steps > 0;
}

void relay_number_epoch(struct transaction *transaction, uint64_t epoch)
{
    struct writer *writer = &transaction->writer;
    assert(!relay_has_changes(transaction) && epoch > writer->history->published);
    writer->history->epoch = epoch;
    /* No other sequencer has had this epoch, so none has given out the ids that follow it. */
    if (writer->last_copy_id < epoch)
        writer->last_copy_id = epoch;
}

uint64_t relay_steps(const struct transaction *transaction)
{
    return transaction->writer.steps;
}

static int malformed(struct error *err)
{
    return error_set(err, "08P01", NULL, "a change from another node is malformed");
}

static const struct table *read_table(struct transaction *transaction, struct reader *in)
{
    return catalog_table_by_id(transaction_catalog(transaction), (uint32_t)reader_varint(in));
}

/* Moves a row's key and value into `transaction->row`, and gives this node's range for it, or NULL. */
static const struct shard_range *read_row(struct transaction *transaction, const struct table *table,
                                          struct reader *in)
{
    struct slice key = reader_sized(in), value = reader_sized(in);
    if (in->failed || !table || key.size < (table->key.access->contents->hashed ? HASH_BYTES : 1))
        return NULL;
    buffer_clear(&transaction->row.key);
    buffer_clear(&transaction->row.value);
    buffer_append(&transaction->row.key, key.data, key.size);
    buffer_append(&transaction->row.value, value.data, value.size);
    const struct shard_range *range = shard_map_pick(access_shards(table->key.access, WRITER_VIEW), key);
    return range->shard ? range : NULL;
}

static int apply_row(struct transaction *transaction, struct reader *in)
{
    const struct table *table = read_table(transaction, in);
    uint8_t action = reader_byte(in);
    transaction->line = reader_varint(in);
    const struct shard_range *range = read_row(transaction, table, in);
    if (!range || action > ROW_REMOVE)
        return malformed(transaction->writer.err);
    return row_change_here(transaction, table, range, action, NULL) < 0 ? -1 : 0;
}

/* NULL if there is no such table or index any more. */
static const struct shard_map *read_map(struct transaction *transaction, struct reader *in)
{
    const struct table *table = read_table(transaction, in);
    uint32_t contents_id = (uint32_t)reader_varint(in);
    const struct index *index = table ? table_find_contents(table, contents_id) : NULL;
    return index ? access_shards(index->access, WRITER_VIEW) : NULL;
}

/* An entry for a shard that has since been truncated or dropped has no more use. */
static int apply_entry(struct transaction *transaction, struct reader *in)
{
    const struct shard_map *map = read_map(transaction, in);
    uint64_t shard_id = reader_varint(in);
    bool put = reader_byte(in);
    struct slice key = reader_sized(in), value = reader_sized(in);
    if (in->failed || (map && map->hashed && key.size < HASH_BYTES))
        return malformed(transaction->writer.err);
    const struct shard_range *range = map ? shard_map_pick(map, key) : NULL;
    if (!range || range->id != shard_id)
        return 0;
    if (!range->shard)
        return malformed(transaction->writer.err);
    return shard_change(&transaction->writer, range->shard, key, put ? &value : NULL);
}

static int keep_shards(struct transaction *transaction, struct slice id)
{
    const struct table *table =
        id.size == sizeof table->id
            ? catalog_table_by_id(transaction_catalog(transaction), load_be32(id.data))
            : NULL;
    if (!table)
        return malformed(transaction->writer.err);
    object_release(transaction->writer.history, (struct object *)transaction->kept);
    transaction->kept = chain_newest(&table->key.access->contents->shard_maps);
    transaction->kept->object.references++;
    return 0;
}

/* The catalog is small, and its changes may be those that make room. */
static int apply_step(struct transaction *transaction, enum posted_kind kind, struct reader *in)
{
    struct writer *writer = &transaction->writer;
    struct slice key = reader_sized(in), value = reader_sized(in);
    if (in->failed || (kind <= POSTED_RECORD_DROP && key.size == 0))
        return malformed(writer->err);
    uint64_t steps = writer->steps;
    writer->history->overdraft = true;
    int status = kind == POSTED_RECORD        ? records_adopt(transaction->records, writer, key, value)
                 : kind == POSTED_RECORD_DROP ? records_retire(transaction->records, writer, key)
                 : kind == POSTED_CLEAR       ? records_clear(transaction->records, writer)
                 : kind == POSTED_KEEP        ? keep_shards(transaction, key)
                                              : 0;
    writer->history->overdraft = false;
    writer->steps = steps + 1;
    return status;
}

int relay_apply(struct transaction *transaction, struct slice changes, struct error *err)
{
    transaction_writer(transaction, err);
    int status = 0;
    for (struct reader in = reader_of(changes); status == 0 && in.rest.size > 0;) {
        uint8_t kind = reader_byte(&in);
        status = kind == POSTED_ROW     ? apply_row(transaction, &in)
                 : kind == POSTED_ENTRY ? apply_entry(transaction, &in)
                 : kind <= POSTED_FENCE ? apply_step(transaction, kind, &in)
                                        : malformed(err);
    }
    return status;
}

static int answer_row(struct transaction *transaction, struct reader *in, struct buffer *answer)
{
    const struct table *table = read_table(transaction, in);
    const struct shard_range *range = read_row(transaction, table, in);
    if (!range)
        return malformed(transaction->writer.err);
    struct arena arena = {0};
    struct slice value;
    int found = row_find_here(transaction, table, range->shard, &arena, &value);
    if (found > 0) {
        buffer_append_byte(answer, 1);
        buffer_append(answer, value.data, value.size);
    }
    arena_free(&arena);
    return found < 0 ? -1 : 0;
}

static const struct shard *find_shard(const struct shard_map *map, uint64_t id)
{
    for (size_t i = 0; map && i < map->count; i++)
        if (map->ranges[i].id == id)
            return map->ranges[i].shard;
    return NULL;
}

static int answer_about_shard(struct transaction *transaction, enum posted_kind kind, struct reader *in,
                              struct buffer *answer)
{
    const struct shard_map *map = read_map(transaction, in);
    uint64_t id = reader_varint(in);
    const struct shard *shard = find_shard(map, id);
    if (!shard && !(shard = find_shard(transaction->kept, id)))
        return malformed(transaction->writer.err);
    if (kind == ASKED_LAST_KEY)
        return shard_last_key(&transaction->writer, shard, answer);
    return walk_entries(shard_written(shard), entries_append, answer, transaction->writer.err);
}

int relay_answer(struct transaction *transaction, struct slice question, struct buffer *answer,
                 struct error *err)
{
    transaction_writer(transaction, err);
    struct reader in = reader_of(question);
    uint8_t kind = reader_byte(&in);
    int status = kind == ASKED_ROW ? answer_row(transaction, &in, answer)
                 : kind == ASKED_ENTRIES || kind == ASKED_LAST_KEY
                     ? answer_about_shard(transaction, kind, &in, answer)
                     : malformed(err);
    return status == 0 && answer->failed ? error_no_memory(err) : status;
}

struct introduction {
    struct writer *writer;
    uint64_t member;
};

static void post_to_newcomer(const struct introduction *to, enum posted_kind kind, struct slice key,
                             struct slice value)
{
    struct buffer *out = posted_begin(to->writer, kind);
    buffer_append_sized(out, key);
    buffer_append_sized(out, value);
    posted_send(to->writer, to->member, false);
}

static int introduce_record(void *context, struct slice key, struct slice value, struct error *err)
{
    (void)err;
    post_to_newcomer(context, POSTED_RECORD, key, value);
    return 0;
}

int relay_introduce(struct transaction *transaction, uint64_t member, struct error *err)
{
    struct introduction to = {transaction_writer(transaction, err), member};
    post_to_newcomer(&to, POSTED_CLEAR, slice_of("", 0), slice_of("", 0));
    return walk_entries(shard_written(transaction->records->shard), introduce_record, &to, err);
}

int relay_clear(struct transaction *transaction, struct error *err)
{
    struct writer *writer = transaction_begin_overdraft(transaction, err);
    bool failed = records_clear(transaction->records, writer) != 0 ||
                  records_add_schema(transaction->records, writer, "public") != 0;
    return transaction_end_overdraft(writer, failed ? -1 : 0);
}

int relay_close_store(struct transaction *transaction, const char *reason, struct error *err)
{
    struct writer *writer = transaction_begin_overdraft(transaction, err);
    return transaction_end_overdraft(
        writer, records_block(transaction->records, writer, transaction->records->whole, reason));
}

bool relay_store_is_closed(const struct transaction *transaction)
{
    return ((const struct blockade *)chain_newest(&transaction->records->whole->blockades))->blocked;
}
