/* Moves messages from the log to the inboxes. A partition is read once for all its readers, from the lowest
 * offset that one with room wants. When none has room it is paused, which bounds memory. */
#include "ingest/assembly/parts.h"

#include "base/log.h"

#include <stdlib.h>

enum {
    ITEMS_PER_PULL = 256,
    INBOX_FULL_BYTES = 2 << 20,
    INBOX_ROOMY_BYTES = INBOX_FULL_BYTES / 2,
    BARRIER_DELAY_US = 500000,
};

void cursor_init(struct cursor *cursor)
{
    *cursor = (struct cursor){.inbox = inbox_from(OFFSET_START),
                              .detached = true,
                              .end_offset = NEVER,
                              .first_offset = OFFSET_START,
                              .gap_offset = -1,
                              .stop_offset = NEVER,
                              .batch_first = -1};
}

void cursor_restart(struct cursor *cursor, int64_t offset)
{
    inbox_restart(&cursor->inbox, offset);
    free(cursor->lost);
    cursor->lost = NULL;
    cursor->decoded = NULL;
    cursor->detached = true;
    cursor->full = cursor->expired = false;
    cursor->end_offset = NEVER;
}

/* Keys move to a new partition, and their repeats with them. */
static void inherit_watermark(const struct follower *follower, struct cursor *added)
{
    if (!follower->published.open || !follower->published.has_marked || !follower->assembled)
        return;
    FOR_EACH_CURSOR (cursor, follower)
        if (source_position_compare(&cursor->published.highest_step, &added->published.highest_step) > 0)
            added->now = added->published = cursor->published;
}

static int grow_cursors(struct sources *sources, struct follower *follower, int32_t count, struct error *err)
{
    struct cursor *turn = sources->commit.cursor;
    int32_t turn_partition = turn && follower == sources->marks ? partition_of(follower, turn) : -1;
    struct cursor *grown = realloc(follower->cursors, ((size_t)count + 1) * sizeof *grown);
    if (!grown)
        return error_no_memory(err);
    follower->cursors = grown;
    if (turn_partition >= 0)
        sources->commit.cursor = &grown[turn_partition];
    for (int32_t i = follower->source->partition_count; i < count; i++) {
        cursor_init(&grown[i]);
        inherit_watermark(follower, &grown[i]);
    }
    return 0;
}

int intake_grow(struct sources *sources, struct source *source, int32_t partition_count, struct error *err)
{
    if (partition_count <= source->partition_count)
        return 0;
    struct feed *feeds = realloc(source->feeds, ((size_t)partition_count + 1) * sizeof *feeds);
    if (!feeds)
        return error_no_memory(err);
    source->feeds = feeds;
    for (int32_t i = source->partition_count; i < partition_count; i++)
        feeds[i] = (struct feed){0};
    FOR_EACH_FOLLOWER (follower, sources)
        if (follower->source == source && grow_cursors(sources, follower, partition_count, err) != 0)
            return -1;
    source->partition_count = partition_count;
    return 0;
}

static void hold(struct sources *sources, struct source *source, int32_t partition, bool held)
{
    const struct event_log_methods *methods = sources->log->methods;
    if (source->feeds[partition].held == held)
        return;
    source->feeds[partition].held = held;
    if (methods->hold) {
        methods->hold(source->topic, partition, held);
    } else if (held) {
        methods->stop_reading(source->topic, partition);
        FOR_EACH_FOLLOWER (follower, sources)
            if (follower->source == source)
                follower->cursors[partition].detached = true;
    }
}

static bool is_hungry(const struct cursor *cursor)
{
    return !cursor->full && !cursor->lost;
}

static void steer(struct sources *sources, struct source *source, int32_t partition)
{
    int64_t lowest = NEVER;
    bool must_seek = false;
    FOR_EACH_FOLLOWER (follower, sources) {
        struct cursor *cursor = follower->source == source ? &follower->cursors[partition] : NULL;
        if (!cursor || !is_hungry(cursor))
            continue;
        must_seek = must_seek || cursor->detached;
        cursor->detached = false;
        if (cursor->inbox.fetch_offset < lowest)
            lowest = cursor->inbox.fetch_offset;
    }
    hold(sources, source, partition, lowest == NEVER);
    if (!must_seek)
        return;
    sources->log->methods->read_from(source->topic, partition, lowest);
    FOR_EACH_FOLLOWER (follower, sources)
        if (follower->source == source && follower->cursors[partition].inbox.fetch_offset < lowest)
            follower->cursors[partition].detached = true;
}

static void steer_all(struct sources *sources)
{
    bool barrier = sources->barrier_us && sources->now_us >= sources->barrier_us;
    if (barrier)
        sources->barrier_us = 0;
    FOR_EACH_FOLLOWER (follower, sources)
        FOR_EACH_CURSOR (cursor, follower) {
            struct source *source = follower->source;
            int32_t partition = partition_of(follower, cursor);
            if (barrier && !cursor->lost) {
                cursor->detached = true;
                cursor->end_offset = NEVER;
            }
            cursor->full = cursor->full && cursor->inbox.unread_bytes > INBOX_ROOMY_BYTES;
            if (partition < source->announced_count && is_hungry(cursor) &&
                (cursor->detached || source->feeds[partition].held))
                steer(sources, source, partition);
        }
}

void intake_raise_barrier(struct sources *sources)
{
    sources->barrier_us = sources->now_us + BARRIER_DELAY_US;
}

static int take_message(struct sources *sources, struct cursor *cursor, const struct log_item *item)
{
    if (cursor->end_offset == NEVER)
        sources->last_catching_up_us = sources->now_us;
    if (item->offset < cursor->inbox.fetch_offset)
        return 0;
    if (cursor->full || !inbox_push(&cursor->inbox, item, sources->now_us)) {
        cursor->detached = true;
        return cursor->full ? 0 : error_no_memory(sources->err);
    }
    if (cursor->inbox.last->after_gap)
        cursor->gap_offset = item->offset;
    cursor->full = cursor->inbox.unread_bytes >= INBOX_FULL_BYTES;
    return 0;
}

static int take_loss(struct sources *sources, struct cursor *cursor, const struct log_item *item)
{
    bool expired = error_is(item->cause, LOG_EXPIRED);
    cursor->detached = true;
    if (expired && cursor->inbox.fetch_offset > item->offset)
        return 0;
    cursor->lost = malloc(sizeof *cursor->lost);
    if (!cursor->lost)
        return error_no_memory(sources->err);
    *cursor->lost = *item->cause;
    /* What is left of the topic would not rebuild a replica whose snapshot is too old for it, so that one
     * stops. */
    cursor->expired = expired && (cursor->first_offset == OFFSET_START ||
                                  cursor->inbox.fetch_offset != cursor->first_offset);
    return 0;
}

static int deliver(struct sources *sources, struct cursor *cursor, const struct log_item *item)
{
    if (cursor->detached)
        return 0;
    if (item->kind == ITEM_MESSAGE)
        return take_message(sources, cursor, item);
    if (item->kind == ITEM_LOST)
        return take_loss(sources, cursor, item);
    inbox_pass_to(&cursor->inbox, item->offset);
    if (cursor->end_offset == NEVER)
        cursor->end_offset = cursor->inbox.fetch_offset;
    return 0;
}

static int take_item(struct sources *sources, const struct log_item *item)
{
    struct source *source = item->owner;
    if (item->kind == ITEM_PARTITIONS) {
        if (item->partition == 0)
            log_line(LOG_INFO, "topic \"%s\" does not exist yet", source->name);
        source->announced_count = item->partition;
        return intake_grow(sources, source, item->partition, sources->err);
    }
    int status = 0;
    bool hungry = false;
    FOR_EACH_FOLLOWER (follower, sources) {
        if (follower->source != source)
            continue;
        struct cursor *cursor = &follower->cursors[item->partition];
        status |= deliver(sources, cursor, item);
        hungry = hungry || is_hungry(cursor);
    }
    int64_t end_offset = item->offset + (item->kind == ITEM_MESSAGE);
    if (end_offset > source->feeds[item->partition].end_offset)
        source->feeds[item->partition].end_offset = end_offset;
    if (!hungry)
        hold(sources, source, item->partition, true);
    return status;
}

int intake_pull(struct sources *sources)
{
    for (struct source *source = sources->topics; source; source = source->next)
        if (intake_grow(sources, source, source->announced_count, sources->err) != 0)
            return -1;
    steer_all(sources);
    int count = 0;
    for (struct log_item item; count < ITEMS_PER_PULL && sources->log->methods->next(sources->log, &item);
         count++)
        if (take_item(sources, &item) != 0)
            return -1;
    sources->report_due = sources->report_due || count > 0;
    return count > 0;
}

bool follower_drained(const struct follower *follower)
{
    FOR_EACH_CURSOR (cursor, follower)
        if (!cursor_drained(cursor))
            return false;
    return follower->source->announced_count == follower->source->partition_count;
}
