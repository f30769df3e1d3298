#include "ingest/shared/take_over.h"

#include "base/log.h"
#include "base/reader.h"
#include "storage/relay.h"

#include <inttypes.h>

enum { STATE_VERSION = 1 };

struct state {
    uint64_t record_count;
    struct slice sources;
};

static bool read_state(struct slice bytes, struct state *state)
{
    struct reader in = reader_of(bytes);
    *state = (struct state){0};
    if (bytes.size == 0)
        return true;
    bool is_known = reader_byte(&in) == STATE_VERSION;
    state->record_count = reader_varint(&in);
    state->sources = in.rest;
    return is_known && !in.failed;
}

struct slice take_over_saved_sources(struct slice bytes)
{
    struct state state;
    return read_state(bytes, &state) ? state.sources : slice_of("", 0);
}

bool take_over_read_progress(struct slice bytes, struct progress *progress)
{
    struct state state;
    return read_state(bytes, &state) && state.sources.size > 0 &&
           sources_saved_progress(state.sources, progress);
}

/* The sources' part is that of `sources`, or if there are none, `saved`. */
static int commit(const struct epoch_sink *sink, uint64_t record_count, const struct sources *sources,
                  struct slice saved, struct error *err)
{
    struct buffer state = {0};
    buffer_append_byte(&state, STATE_VERSION);
    buffer_append_varint(&state, record_count);
    if (sources)
        sources_save(sources, &state);
    else
        buffer_append(&state, saved.data, saved.size);
    struct slice bytes = buffer_slice(&state);
    if (state.failed)
        sink->discard(sink->self);
    int status = state.failed ? error_no_memory(err) : sink->commit(sink->self, &bytes, err);
    buffer_free(&state);
    return status;
}

int take_over_commit(struct writer *writer, struct error *err)
{
    uint64_t record_count;
    control_topics_records(writer->control.topics, &record_count);
    return commit(writer->sink, record_count, writer->sources, slice_of("", 0), err);
}

static bool is_dropped_later(struct reader records, uint32_t table_id)
{
    struct arena arena = {0};
    bool is_dropped = false;
    for (; !is_dropped && records.rest.size > 0; arena_reset(&arena)) {
        struct slice bytes = reader_sized(&records);
        struct control_record record;
        if (bytes.data[0] != RECORD_DEFINITIONS || !control_record_decode(bytes, &arena, &record))
            continue;
        for (size_t i = 0; i < record.change_count; i++)
            is_dropped |=
                record.changes[i].kind == CHANGE_DROP_TABLE && record.changes[i].table_id == table_id;
    }
    arena_free(&arena);
    return is_dropped;
}

/* A table that readers can see must not pass for loaded. */
static int block_new_tables(struct transaction *transaction, const struct control_record *record,
                            struct error *err)
{
    for (const struct change *change = record->changes; change < record->changes + record->change_count;
         change++) {
        if (!change_starts_following(change))
            continue;
        const struct table *table =
            catalog_find_table(transaction_catalog(transaction), change->table->schema, change->table->name);
        if (table && transaction_block_table(transaction, table, "it is still loading", err) != 0)
            return -1;
    }
    return 0;
}

/* A record that a deposed sequencer wrote may not fit the catalog. It then fails again in every replay. */
static bool is_void(const struct error *err)
{
    return strncmp(err->sqlstate, "42", 2) == 0 || strncmp(err->sqlstate, "23", 2) == 0 ||
           error_is(err, "3F000") || error_is(err, "2BP01");
}

static int replay_record(struct writer *writer, const struct control_record *record, struct reader later,
                         uint64_t number, struct error *err)
{
    const struct epoch_sink *sink = writer->sink;
    struct transaction *transaction = sink->begin(sink->self);
    uint64_t failed_line;
    bool is_wasted = record->kind == RECORD_ROWS && relay_store_is_closed(transaction) &&
                     is_dropped_later(later, record->rows.table_id);
    if (!is_wasted &&
        (control_replay(&writer->control, transaction, record, &failed_line, err) != 0 ||
         block_new_tables(transaction, record, err) != 0 || sink->settle(sink->self, err) != 0)) {
        sink->discard(sink->self);
        if (!is_void(err))
            return -1;
        log_line(LOG_WARNING, "record %" PRIu64 " of the control log has no effect: %s", number,
                 err->message);
        sink->begin(sink->self);
    }
    struct state state;
    read_state(sink->state(sink->self), &state);
    return commit(sink, number, NULL, state.sources, err);
}

/* Appends the events that administrators have skipped, which every sequencer must know of. */
static int replay(struct writer *writer, uint64_t applied_count, struct buffer *skips, struct error *err)
{
    uint64_t count;
    struct reader records = reader_of(control_topics_records(writer->control.topics, &count));
    if (count < applied_count)
        return error_set(err, "XX001", "If Kafka has been replaced, start the nodes on empty --data folders.",
                         "the control topic has %" PRIu64 " records, and the cluster has applied %" PRIu64,
                         count, applied_count);
    struct arena arena = {0};
    int status = 0;
    for (uint64_t number = 1; status == 0 && number <= count; number++, arena_reset(&arena)) {
        struct slice bytes = reader_sized(&records);
        struct control_record record;
        if (bytes.size > 0 && bytes.data[0] == RECORD_SKIP)
            buffer_append(skips, bytes.data + 1, bytes.size - 1);
        else if (number <= applied_count)
            continue;
        else if (control_record_decode(bytes, &arena, &record))
            status = replay_record(writer, &record, records, number, err);
        else if (record.lacked_memory)
            status = error_no_memory(err);
        else
            status =
                error_set(err, "XX001", NULL,
                          "record %" PRIu64 " of the control log is not one that this release knows", number);
    }
    arena_free(&arena);
    return status == 0 && skips->failed ? error_no_memory(err) : status;
}

static int log_skip(void *context, struct slice skip, struct error *err)
{
    struct writer *writer = context;
    uint8_t space[64];
    struct buffer record = buffer_over(space, sizeof space);
    buffer_append_byte(&record, RECORD_SKIP);
    buffer_append(&record, skip.data, skip.size);
    int status = control_append_bytes(&writer->control, buffer_slice(&record), err);
    buffer_free(&record);
    return status;
}

/* After a restart every table loads until it has caught up. After a failover those that were open stay so. */
static int follow_topics(struct writer *writer, struct slice skips, struct error *err)
{
    const struct epoch_sink *sink = writer->sink;
    struct transaction *transaction = sink->begin(sink->self);
    bool restarts = relay_store_is_closed(transaction);
    struct sources_options options = writer->following;
    options.skips = skips;
    options.log_skip = log_skip;
    options.context = writer;
    options.keeps_tables_open = !restarts;
    struct state state;
    read_state(sink->state(sink->self), &state);
    writer->log->demands_all = restarts && sink->fell_back(sink->self);
    bool failed = !(writer->sources = sources_create(&options, err)) ||
                  sources_follow_new(writer->sources, transaction, err) != 0 ||
                  (state.sources.size > 0 && sources_restore(writer->sources, state.sources, err) != 0) ||
                  (restarts && relay_close_store(transaction, NULL, err) != 0);
    writer->log->demands_all = false;
    if (!failed)
        return take_over_commit(writer, err);
    sink->discard(sink->self);
    return -1;
}

int take_over(struct writer *writer, struct error *err)
{
    struct state state;
    struct buffer skips = {0};
    if (!read_state(writer->sink->state(writer->sink->self), &state))
        return error_set(err, "0A000", NULL, "the cluster's state is not one that this release knows");
    bool failed = control_topics_catch_up(writer->control.topics, err) != 0 ||
                  replay(writer, state.record_count, &skips, err) != 0 ||
                  follow_topics(writer, buffer_slice(&skips), err) != 0;
    buffer_free(&skips);
    if (failed)
        writer_stand_down(writer);
    else
        writer_go_on(writer);
    return failed ? -1 : 0;
}
