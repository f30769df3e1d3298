/* The sending side of storage/relay.h. */
#include "storage/table/posted.h"

void post_step(struct writer *writer, enum posted_kind kind, struct slice key, struct slice value)
{
    writer->steps++;
    if (!writer->relay || !writer->relay->leading)
        return;
    struct buffer *out = posted_begin(writer, kind);
    buffer_append_sized(out, key);
    buffer_append_sized(out, value);
    posted_send(writer, EVERY_MEMBER, false);
}

void post_keep(struct transaction *transaction, const struct table *table)
{
    uint8_t id[sizeof table->id];
    store_be32(id, table->id);
    post_step(&transaction->writer, POSTED_KEEP, slice_of(id, sizeof id), slice_of("", 0));
}

static const struct shard_range *range_for(const struct index *index, struct slice key)
{
    return shard_map_pick(access_shards(index->access, WRITER_VIEW), key);
}

static bool is_only_here(const struct shard_range *range)
{
    return range->shard && range->copy_count == 1;
}

int post_row(struct transaction *transaction, const struct table *table, enum row_action action,
             const struct value *row)
{
    struct writer *writer = &transaction->writer;
    const struct shard_range *range = range_for(&table->key, buffer_slice(&transaction->row.key));
    if (!is_only_here(range)) {
        struct buffer *out = posted_begin(writer, POSTED_ROW);
        buffer_append_varint(out, table->id);
        buffer_append_byte(out, (uint8_t)action);
        buffer_append_varint(out, transaction->line);
        buffer_append_sized(out, buffer_slice(&transaction->row.key));
        buffer_append_sized(out, buffer_slice(&transaction->row.value));
        for (size_t i = 0; i < range->copy_count; i++)
            posted_send(writer, range->copies[i].home, i == 0 && table_all_index_count(table) > 0);
    }
    return range->shard ? row_change_here(transaction, table, range, action, row) : 0;
}

static struct buffer *begin_about_shard(struct writer *writer, enum posted_kind kind,
                                        const struct table *table, const struct index *index,
                                        const struct shard_range *range)
{
    struct buffer *out = posted_begin(writer, kind);
    buffer_append_varint(out, table->id);
    buffer_append_varint(out, index->access->contents->id);
    buffer_append_varint(out, range->id);
    return out;
}

static void write_entry(struct buffer *out, struct slice key, const struct slice *value)
{
    buffer_append_byte(out, value != NULL);
    buffer_append_sized(out, key);
    buffer_append_sized(out, value ? *value : slice_of("", 0));
}

int post_entry(struct transaction *transaction, const struct table *table, const struct index *index,
               struct slice key, const struct slice *value)
{
    struct writer *writer = &transaction->writer;
    const struct shard_range *range = range_for(index, key);
    if (!is_only_here(range)) {
        write_entry(begin_about_shard(writer, POSTED_ENTRY, table, index, range), key, value);
        for (size_t i = 0; i < range->copy_count; i++)
            posted_send(writer, range->copies[i].home, false);
    }
    if (transaction->deferred.takes_entries)
        return deferred_add_entry(transaction, range->shard, key, value);
    return range->shard ? shard_change(writer, range->shard, key, value) : 0;
}

int post_entry_to(struct transaction *transaction, const struct table *table, const struct index *index,
                  const struct shard_range *range, uint64_t home, struct slice key, struct slice value)
{
    struct writer *writer = &transaction->writer;
    if (home == writer_member(writer))
        return shard_change(writer, range->shard, key, &value);
    write_entry(begin_about_shard(writer, POSTED_ENTRY, table, index, range), key, &value);
    posted_send(writer, home, false);
    return 0;
}

int post_pace(struct transaction *transaction, size_t changed_bytes)
{
    struct relay *relay = transaction->writer.relay;
    struct error *err = transaction->writer.err;
    int status = relay ? relay->pace(relay, changed_bytes, err) : 0;
    transaction->writer.err = err;
    return status;
}

/* The question is in the writer's buffer, which other changes may use while the relay waits. */
static int ask_owner(struct writer *writer, const struct shard_range *range, struct buffer *answer)
{
    struct error *err = writer->err;
    struct buffer question = writer->posting;
    writer->posting = (struct buffer){0};
    int status = question.failed ? error_no_memory(err)
                                 : writer->relay->ask(writer->relay, range->copies[0].home,
                                                      buffer_slice(&question), answer, err);
    buffer_free(&question);
    writer->err = err;
    return status;
}

int ask_row(struct transaction *transaction, const struct table *table, struct arena *arena,
            struct slice *value)
{
    struct writer *writer = &transaction->writer;
    const struct shard_range *range = range_for(&table->key, buffer_slice(&transaction->row.key));
    if (range->shard)
        return row_find_here(transaction, table, range->shard, arena, value);
    struct buffer *out = posted_begin(writer, ASKED_ROW), answer = {0};
    buffer_append_varint(out, table->id);
    buffer_append_sized(out, buffer_slice(&transaction->row.key));
    buffer_append_sized(out, buffer_slice(&transaction->row.value));
    int status = ask_owner(writer, range, &answer);
    if (status == 0 && answer.size > 0) {
        *value = slice_of(arena_copy(arena, answer.data + 1, answer.size - 1), answer.size - 1);
        status = value->data ? 1 : error_no_memory(writer->err);
    }
    buffer_free(&answer);
    return status;
}

int ask_entries(struct transaction *transaction, const struct table *table, const struct index *index,
                const struct shard_range *range, entry_visitor *visit, void *context)
{
    struct writer *writer = &transaction->writer;
    if (range->shard)
        return walk_entries(shard_written(range->shard), visit, context, writer->err);
    struct buffer answer = {0};
    begin_about_shard(writer, ASKED_ENTRIES, table, index, range);
    int status = ask_owner(writer, range, &answer);
    if (status == 0)
        status = entries_visit(buffer_slice(&answer), visit, context, writer->err);
    buffer_free(&answer);
    return status;
}

int ask_last_key(struct transaction *transaction, const struct table *table, const struct index *index,
                 const struct shard_range *range, struct buffer *key)
{
    struct writer *writer = &transaction->writer;
    if (range->shard)
        return shard_last_key(writer, range->shard, key);
    begin_about_shard(writer, ASKED_LAST_KEY, table, index, range);
    return ask_owner(writer, range, key);
}

struct buffer *posted_begin(struct writer *writer, enum posted_kind kind)
{
    buffer_clear(&writer->posting);
    buffer_append_byte(&writer->posting, (uint8_t)kind);
    return &writer->posting;
}

void posted_send(struct writer *writer, uint64_t member, bool derives)
{
    if (member != writer_member(writer))
        writer->relay->post(writer->relay, member,
                            writer->posting.failed ? slice_of(NULL, 0) : buffer_slice(&writer->posting),
                            derives);
}
