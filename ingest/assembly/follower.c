/* Decodes the message at the head of an inbox, and applies it to its table. */
#include "ingest/assembly/parts.h"

#include "ingest/discovery/announcement.h"
#include "ingest/discovery/evolve.h"
#include "storage/alteration.h"

#include <inttypes.h>

enum {
    COLLECTIONS_MAX = 65536,      /* source tables that one topic may carry */
    REPEAT_MAX_LATER_MS = 600000, /* a snapshot that is this much newer than the stream is no repeat */
};

const struct table *follower_table(struct sources *sources, struct follower *follower)
{
    const struct catalog *catalog = transaction_catalog(sources->transaction);
    if (!follower->table || follower->catalog_version != catalog_version(catalog)) {
        follower->table = catalog_table_by_id(catalog, follower->table_id);
        follower->catalog_version = catalog_version(catalog);
    }
    return follower->table;
}

static bool has_collection(const struct follower *follower, uint64_t hash)
{
    size_t count = follower->collections.size / sizeof hash;
    return ring_has((const void *)follower->collections.data, count, count, hash);
}

/* A topic is named after its table, unless the connector routes it elsewhere. Then its events tell. */
bool follower_is_counted_as(const struct follower *follower, struct slice collection, uint64_t hash)
{
    if (has_collection(follower, hash))
        return true;
    struct slice topic = slice_of_string(follower->source->name);
    if (topic.size >= collection.size) {
        size_t start = topic.size - collection.size;
        if (slice_equal(slice_of(topic.data + start, collection.size), collection) &&
            (start == 0 || topic.data[start - 1] == '.'))
            return true;
    }
    const struct origin declared = {.schema = slice_of_string(follower->schema),
                                    .table = slice_of_string(follower->name)};
    return follower->collections.size == 0 && mark_collection_is(collection, &declared);
}

static void learn_collection(struct sources *sources, struct follower *follower, const struct origin *origin)
{
    uint8_t space[4 * NAME_MAX_BYTES];
    struct buffer name = buffer_over(space, sizeof space);
    bool in_database = origin->connector == CONNECTOR_SQL_SERVER || origin->schema.size == 0;
    const struct slice parts[] = {in_database ? origin->database : slice_of("", 0), origin->schema};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append(&name, parts[i].data, parts[i].size);
        buffer_append(&name, ".", parts[i].size > 0);
    }
    buffer_append(&name, origin->table.data, origin->table.size);
    uint64_t hash = place_hash(buffer_slice(&name));
    buffer_free(&name);
    if (hash == follower->last_collection || origin->table.size == 0)
        return;
    follower->last_collection = hash;
    if (has_collection(follower, hash) || follower->collections.size >= COLLECTIONS_MAX * sizeof hash)
        return;
    buffer_append(&follower->collections, &hash, sizeof hash);
    sources->commit.counted = sources->commit.counted && sources->commit.begun;
}

static int decode(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    const struct message *message = cursor->inbox.head;
    struct error *err = sources->err;
    if (message->key.size + message->value.size > MESSAGE_MAX_BYTES)
        return error_set(err, "54000", NULL, "event is larger than %d bytes", MESSAGE_MAX_BYTES);
    if (!cursor->decoder) {
        const char *format = follower->table_id ? follower_table(sources, follower)->format : NULL;
        cursor->decoder = decoder_create(format ? format : "debezium", sources->registry, err);
        if (!cursor->decoder)
            return -1;
    }
    if (!follower->table_id)
        return decoder_decode_mark(cursor->decoder, message->value, &cursor->mark, err);
    if (decoder_decode(cursor->decoder, message->key, message->value, &cursor->event, err) != 0)
        return -1;
    place_event(&cursor->place, &cursor->event);
    if (follower->assembled && (cursor->place.marked || cursor->place.snapshot))
        learn_collection(sources, follower, &cursor->event.origin);
    return 0;
}

void follower_take(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    if (cursor->batch_first < 0)
        cursor->batch_first = cursor->inbox.head->offset;
    cursor->batch_last = cursor->inbox.head->offset;
    if (!cursor_drained(cursor))
        sources->last_catching_up_us = sources->now_us;
    follower->now.has_gaps = follower->now.has_gaps || cursor->inbox.head->after_gap;
    cursor->decoded = NULL;
    inbox_take(&cursor->inbox);
    follower_touch(sources, follower);
    sources->step_count++;
}

static int peek_at_loss(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    if (!cursor->lost || cursor->expired)
        return HEAD_NONE;
    if (cursor->stop)
        return HEAD_STOPPED;
    *sources->err = *cursor->lost;
    return reject_head(sources, follower, cursor, false) < 0 ? -1 : HEAD_STOPPED;
}

int follower_peek(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    for (const struct message *head; (head = cursor->inbox.head);) {
        if (head->offset == cursor->stop_offset)
            return HEAD_STOPPED;
        if (head == cursor->decoded)
            return HEAD_READY;
        if (sources->now_us < cursor->retry_us)
            return HEAD_NONE;
        if (decode(sources, follower, cursor) == 0) {
            cursor->decoded = head;
            return HEAD_READY;
        }
        if (decoder_must_retry(sources->err)) {
            cursor->retry_us = sources->now_us + DECODER_RETRY_MS * INT64_C(1000);
            return HEAD_NONE;
        }
        int skipped = follower == sources->heartbeats || skips_have(sources, follower, cursor)
                          ? 1
                          : reject_head(sources, follower, cursor, false);
        if (skipped <= 0)
            return skipped < 0 ? -1 : HEAD_STOPPED;
        follower->now.credit++;
        follower_take(sources, follower, cursor);
    }
    return peek_at_loss(sources, follower, cursor);
}

/* An applier knows one form of its table. */
static int renew_applier(struct follower *follower, const struct table *table, struct error *err)
{
    if (follower->applier && follower->applier_basis == change_basis(table))
        return 0;
    applier_destroy(follower->applier);
    follower->applier = applier_create(table, err);
    follower->applier_basis = change_basis(table);
    return follower->applier ? 0 : -1;
}

static int retire(struct sources *sources, struct follower *follower, enum clone_part part)
{
    const struct table *table = follower_table(sources, follower);
    struct arena arena = {0};
    struct alteration *next = alteration_begin(table, 0, &arena);
    if (next)
        next->table.lineage.schema_hash = part == CLONE_DROPPED ? ANNOUNCED_DROPPED : ANNOUNCED_REPLACED;
    int status = next ? transaction_alter_table(sources->transaction, table, &next->table, sources->err)
                      : error_no_memory(sources->err);
    arena_free(&arena);
    return status == 0 ? loading_close(sources, follower) : -1;
}

/* A load shows only if the rows that were consumed are as many as those that were produced. */
static int follow_clone(struct sources *sources, struct follower *follower, const struct event *event,
                        bool *spoiled)
{
    enum clone_part part = event->origin.clone_part;
    uint64_t *rows = &follower->now.snapshot_rows;
    *rows = part == CLONE_OPENING ? 0 : *rows + (event->op == EVENT_READ);
    if (part == CLONE_CLOSING && *rows != event->origin.row_count)
        return error_set(sources->err, "22000", "Clone the table again.",
                         "%" PRIu64 " rows were produced, but %" PRIu64 " were consumed",
                         event->origin.row_count, *rows);
    if (part != CLONE_REPLACED && part != CLONE_DROPPED)
        return 0;
    *spoiled = true;
    return retire(sources, follower, part);
}

static int follow_schema(struct sources *sources, struct follower *follower, struct cursor *cursor,
                         bool *spoiled)
{
    const struct table *table = follower_table(sources, follower), *wanted;
    if (cursor->event.origin.clone_part)
        return follow_clone(sources, follower, &cursor->event, spoiled);
    if (!table->lineage.discovered)
        return 0;
    const struct message *head = cursor->inbox.head;
    struct log_item item = {
        .partition = partition_of(follower, cursor), .offset = head->offset, .key = head->key};
    if (!evolve_is_needed(table, &item, &cursor->event))
        return 0;
    struct arena arena = {0};
    int status = evolve_plan(table, cursor->decoder, &item, &cursor->event, &arena, &wanted, sources->err);
    if (status == 0 && wanted) {
        *spoiled = true;
        status = transaction_alter_table(sources->transaction, table, wanted, sources->err);
    }
    arena_free(&arena);
    return status;
}

/* `spoiled` says whether a failure has left part of the message in the epoch. */
static int change_rows(struct sources *sources, struct follower *follower, struct cursor *cursor,
                       bool *spoiled)
{
    struct error *err = sources->err;
    if (follow_schema(sources, follower, cursor, spoiled) != 0)
        return -1;
    for (const struct event *event = &cursor->event; event; event = event->next) {
        if (event->op == EVENT_TRUNCATE && follower->source->partition_count > 1 &&
            !(cursor->place.marked && follower->assembled))
            return error_set(err, "0A000", "Give the topic one partition, or follow a transaction topic.",
                             "a truncate has no order against the topic's other partitions");
        const struct table *table = follower_table(sources, follower);
        struct row_change change;
        if (renew_applier(follower, table, err) != 0 ||
            applier_plan(follower->applier, sources->transaction, table, event, &change, err) != 0)
            return -1;
        if (apply_change(sources->transaction, table, &change, err) != 0) {
            *spoiled = *spoiled || !error_is(err, "22000"); /* which is a row that was not there to remove */
            return -1;
        }
        *spoiled = true;
        cursor->batch_rows += event->op != EVENT_NOTHING;
    }
    follower->now.has_rows = true;
    return 0;
}

/* Returns as follower_apply() does. */
static int reject(struct sources *sources, struct follower *follower, struct cursor *cursor, bool undo)
{
    int skipped = reject_head(sources, follower, cursor, undo);
    return undo ? -1 : skipped;
}

static int apply_snapshot_row(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    const struct place *place = &cursor->place, streamed = {.step = cursor->now.highest_step};
    rank at = place_extent(place), highest = place_extent(&streamed);
    if (at && place->stream == cursor->now.stream &&
        (at < highest || (at == highest && at == follower->now.snapshot_at))) {
        if (!cursor->now.time_ms || place->time_ms - cursor->now.time_ms < REPEAT_MAX_LATER_MS ||
            skips_have(sources, follower, cursor))
            return 1;
        error_describe(sources->err, "22000", "A source that was restored or replaced needs new topics.",
                       "a new snapshot has a lower position than the events before it");
        return reject(sources, follower, cursor, false);
    }
    if (at && at < follower->now.snapshot_at && !follower->now.unswept &&
        follower->source->partition_count > 1)
        return 1; /* A later snapshot has replaced it. */
    int ready = loading_take_snapshot_row(sources, follower, place);
    bool spoiled = false;
    if (ready <= 0 || skips_have(sources, follower, cursor) ||
        change_rows(sources, follower, cursor, &spoiled) == 0)
        return ready;
    int skipped = reject(sources, follower, cursor, spoiled);
    follower->now.snapshotting = follower->now.snapshotting || skipped == 0;
    return skipped;
}

static enum novelty judge(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    const struct place *place = &cursor->place;
    const struct commit *commit = &sources->commit;
    bool keyless = follower_table(sources, follower)->key.column_count == 0;
    bool in_turn = commit->begun && commit->id == place->id;
    enum novelty novelty = watermark_pass(&cursor->now, place);
    /* Across partitions there is an order only where they are merged strictly. */
    if (novelty == NOVELTY_NEW && keyless && place->marked && follower->assembled &&
        marks_in_force(sources) && watermark_pass(&follower->now.mark, place) != NOVELTY_NEW &&
        follower->source->partition_count > 1)
        return follower->now.open || in_turn || !cursor_drained(cursor) ? NOVELTY_REPEAT : NOVELTY_NEW;
    /* With a key it does no harm to apply an event twice within its transaction. */
    return novelty == NOVELTY_UNSURE && (keyless || !in_turn || !commit->doubtful) ? NOVELTY_REPEAT : novelty;
}

static int apply_streamed(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    bool spoiled = false;
    follower_touch(sources, follower);
    enum novelty novelty = judge(sources, follower, cursor);
    if (novelty == NOVELTY_REPEAT)
        return 1;
    if (!skips_have(sources, follower, cursor) && change_rows(sources, follower, cursor, &spoiled) != 0) {
        /* An event that stops must come again as new, so the watermark's move is undone with the epoch. */
        bool skips = follower_table(sources, follower)->skips_bad_events;
        int skipped = reject(sources, follower, cursor, spoiled || !skips);
        if (skipped <= 0)
            return -1;
    }
    follower->unsure += novelty == NOVELTY_UNSURE;
    if (novelty == NOVELTY_UNSURE)
        return 1;
    loading_note_streamed(sources, follower, &cursor->place);
    follower->taken += sources->commit.begun && cursor->place.id == sources->commit.id;
    return 1;
}

/* A tombstone without its delete is all that compaction has left of an event. */
static int note_lone_tombstone(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    if (cursor->place.op != EVENT_TOMBSTONE || !cursor->inbox.head->after_gap)
        return 0;
    cursor->now.repeating = false;
    follower->now.credit++;
    if (!follower->now.open || !follower->assembled || !follower->now.has_marked)
        return 0;
    follower->now.gapped = true;
    intake_raise_barrier(sources);
    return loading_close(sources, follower);
}

int follower_apply(struct sources *sources, struct follower *follower, struct cursor *cursor)
{
    if (note_lone_tombstone(sources, follower, cursor) != 0)
        return -1;
    int status = cursor->place.snapshot ? apply_snapshot_row(sources, follower, cursor)
                                        : apply_streamed(sources, follower, cursor);
    if (status > 0)
        follower_take(sources, follower, cursor);
    return status;
}
