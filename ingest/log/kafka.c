/* Kafka as an event log. Partitions are assigned by hand, and each has a queue, so that one can be held back
 * while the others go on; librdkafka then stops fetching it. There is no consumer group and no offset is
 * committed, since the position belongs to the epoch. */
#include "base/log.h"
#include "ingest/log/event_log.h"
#include "ingest/log/kafka_client.h"
#include "ingest/wake.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A fraction of what librdkafka queues for a partition: 100,000 messages or 8 MiB. */
enum { NUDGE_EVERY_BYTES = 4 << 20, NUDGE_BYTES_PER_MESSAGE = 512 };

enum { MESSAGES_PER_TURN = 64 };

enum reading { READING_NOT, READING_AGAIN_SOON, READING_BEGUN, READING_BACKLOG, READING_LIVE };

struct partition {
    enum reading reading;
    int64_t offset;          /* the next one that is expected, or OFFSET_START */
    int64_t backlog_end;     /* the high watermark when the first message came */
    rd_kafka_queue_t *queue; /* once it has been read */
    bool held;
    size_t bytes_since_nudge;
};

struct kafka_log {
    struct event_log base;
    struct kafka_client *client;
    rd_kafka_message_t *message; /* the one that is lent out */
    struct log_topic *topics;
    struct log_topic *unchecked; /* the first that has not been told the client's news */
    struct log_item end;         /* due next, if it has an owner */
    struct log_topic *turn;      /* partitions take turns */
    int32_t turn_partition, turn_count;
    struct error cause;
};

struct log_topic {
    struct kafka_log *log;
    struct log_topic *next;
    void *owner;
    struct kafka_watch watch;
    rd_kafka_topic_t *handle;
    struct partition *partitions;
    int32_t partition_count; /* as announced, or -1 */
    bool demands_all;
};

static void release_message(struct kafka_log *log)
{
    if (log->message)
        rd_kafka_message_destroy(log->message);
    log->message = NULL;
}

static struct log_topic *open_topic(struct event_log *base, const char *name, void *owner, struct error *err)
{
    struct kafka_log *log = (struct kafka_log *)base;
    struct log_topic *topic = malloc(sizeof *topic);
    if (!topic) {
        error_no_memory(err);
        return NULL;
    }
    *topic = (struct log_topic){.log = log, .next = log->topics, .owner = owner, .partition_count = -1};
    topic->demands_all = base->demands_all;
    topic->handle = rd_kafka_topic_new(kafka_client_handle(log->client), name, NULL);
    if (!topic->handle) {
        error_describe(err, "58000", NULL, "could not open topic \"%s\": %s", name,
                       rd_kafka_err2str(rd_kafka_last_error()));
        free(topic);
        return NULL;
    }
    snprintf(topic->watch.name, sizeof topic->watch.name, "%s", name);
    kafka_client_watch(log->client, &topic->watch);
    log->topics = topic;
    return topic;
}

/* librdkafka drops what it has queued for a partition that was stopped. */
static void stop_reading(struct log_topic *topic, int32_t partition)
{
    struct log_item *end = &topic->log->end;
    if (end->owner == topic->owner && end->partition == partition)
        end->owner = NULL;
    if (topic->partitions[partition].reading >= READING_BEGUN)
        rd_kafka_consume_stop(topic->handle, partition);
    topic->partitions[partition].reading = READING_NOT;
}

static void close_topic(struct log_topic *topic)
{
    struct kafka_log *log = topic->log;
    struct log_topic **link = &log->topics;
    while (*link != topic)
        link = &(*link)->next;
    *link = topic->next;
    if (log->unchecked == topic)
        log->unchecked = topic->next;
    release_message(log);
    log->turn = NULL;
    for (int32_t i = 0; i < topic->partition_count; i++) {
        stop_reading(topic, i);
        if (!topic->partitions[i].queue)
            continue;
        rd_kafka_queue_io_event_enable(topic->partitions[i].queue, -1, NULL, 0);
        rd_kafka_queue_destroy(topic->partitions[i].queue);
    }
    kafka_client_unwatch(log->client, &topic->watch);
    rd_kafka_topic_destroy(topic->handle);
    free(topic->partitions);
    free(topic);
}

static void read_from(struct log_topic *topic, int32_t partition, int64_t offset)
{
    static const uint64_t one = 1;
    stop_reading(topic, partition);
    rd_kafka_queue_t *queue = topic->partitions[partition].queue;
    if (!queue) {
        queue = rd_kafka_queue_new(kafka_client_handle(topic->log->client));
        rd_kafka_queue_io_event_enable(queue, topic->log->base.wake_fd, &one, sizeof one);
    }
    if (offset == OFFSET_START && topic->demands_all)
        offset = 0;
    int64_t first = offset == OFFSET_START ? RD_KAFKA_OFFSET_BEGINNING : offset;
    bool begun = rd_kafka_consume_start_queue(topic->handle, partition, first, queue) == 0;
    if (!begun)
        kafka_client_report(topic->log->client, topic->watch.name, rd_kafka_err2str(rd_kafka_last_error()));
    topic->partitions[partition] =
        (struct partition){begun ? READING_BEGUN : READING_AGAIN_SOON, offset, .queue = queue};
}

static void hold(struct log_topic *topic, int32_t partition, bool held)
{
    topic->partitions[partition].held = held;
}

static int64_t end_offset(struct log_topic *topic, int32_t partition)
{
    int64_t low, high = -1;
    rd_kafka_get_watermark_offsets(kafka_client_handle(topic->log->client), topic->watch.name, partition,
                                   &low, &high);
    return high < 0 ? -1 : high;
}

/* Returns whether the topic has new partitions. If memory is short, that waits for the next news. */
static bool check_topic(struct log_topic *topic)
{
    for (int32_t i = 0; i < topic->partition_count; i++)
        if (topic->partitions[i].reading == READING_AGAIN_SOON)
            read_from(topic, i, topic->partitions[i].offset);
    int32_t count = topic->watch.partition_count;
    if (count <= topic->partition_count)
        return false;
    struct partition *grown = realloc(topic->partitions, ((size_t)count + 1) * sizeof *grown);
    if (!grown)
        return false;
    for (int32_t i = topic->partition_count < 0 ? 0 : topic->partition_count; i < count; i++)
        grown[i] = (struct partition){READING_NOT};
    topic->partitions = grown;
    topic->partition_count = count;
    return true;
}

static bool next_announcement(struct kafka_log *log, struct log_item *item)
{
    if (kafka_client_take_news(log->client))
        log->unchecked = log->topics;
    while (log->unchecked) {
        struct log_topic *topic = log->unchecked;
        log->unchecked = topic->next;
        if (check_topic(topic)) {
            *item = (struct log_item){ITEM_PARTITIONS, topic->owner, topic->partition_count};
            return true;
        }
    }
    return false;
}

/* librdkafka reports the end only after a fetch that found nothing, which a busy partition never has. So the
 * backlog also ends at the high watermark that came with its first message. */
static void track_backlog(struct log_topic *topic, const struct log_item *item)
{
    struct kafka_log *log = topic->log;
    struct partition *partition = &topic->partitions[item->partition];
    if (partition->offset == OFFSET_START && item->offset > 0)
        log_line(LOG_WARNING,
                 "topic \"%s\" partition %d begins at offset %" PRId64
                 ": unless it is compacted, earlier changes have expired",
                 topic->watch.name, item->partition, item->offset);
    if (partition->reading == READING_BEGUN) {
        partition->backlog_end = end_offset(topic, item->partition);
        partition->reading = READING_BACKLOG;
    }
    partition->offset = item->offset + 1;
    if (partition->reading == READING_BACKLOG && partition->offset >= partition->backlog_end) {
        partition->reading = READING_LIVE;
        log->end = (struct log_item){ITEM_END, topic->owner, item->partition, partition->offset};
    }
}

/* A fetch's messages lie one after another, and have left the CPU's cache by their turn. */
static void prefetch_following(struct slice value)
{
    enum { STEP_BYTES = 64, DISTANCE_BYTES = 2048 };
    for (size_t offset = 0; offset < value.size + STEP_BYTES && offset < DISTANCE_BYTES; offset += STEP_BYTES)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie beyond the fetch, where no pointer may. */
        __builtin_prefetch((const void *)((uintptr_t)value.data + DISTANCE_BYTES + offset));
}

static void take_message(struct log_topic *topic, const rd_kafka_message_t *message, struct log_item *item)
{
    struct kafka_log *log = topic->log;
    struct partition *partition = &topic->partitions[item->partition];
    item->key = slice_of(message->key, message->key ? message->key_len : 0);
    item->value = slice_of(message->payload, message->payload ? message->len : 0);
    prefetch_following(item->value);
    track_backlog(topic, item);
    partition->bytes_since_nudge += item->value.size + NUDGE_BYTES_PER_MESSAGE;
    if (partition->bytes_since_nudge >= NUDGE_EVERY_BYTES) {
        partition->bytes_since_nudge = 0;
        kafka_client_nudge(log->client, topic->watch.name, item->partition);
    }
}

/* After these, librdkafka has stopped or has passed over messages. */
static bool makes_gap(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || code == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE ||
           code == RD_KAFKA_RESP_ERR__BAD_MSG || code == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
           code == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED;
}

/* Returns whether the failure makes an item. */
static bool take_failure(struct log_topic *topic, const rd_kafka_message_t *message, struct log_item *item)
{
    struct partition *partition = &topic->partitions[item->partition];
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        partition->reading = READING_LIVE;
        item->kind = ITEM_END;
        return true;
    }
    bool start_unknown =
        message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && partition->offset == OFFSET_START;
    if (makes_gap(message->err))
        stop_reading(topic, item->partition);
    if (start_unknown)
        partition->reading = READING_AGAIN_SOON;
    if (start_unknown || !makes_gap(message->err)) {
        kafka_client_report(topic->log->client, topic->watch.name, rd_kafka_message_errstr(message));
        return false;
    }
    bool expired = message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
                   message->err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE;
    error_describe(&topic->log->cause, expired ? LOG_EXPIRED : "58000", NULL,
                   "Kafka cannot deliver the next message: %s", rd_kafka_message_errstr(message));
    if (expired && topic->demands_all)
        error_describe(
            &topic->log->cause, "58P01",
            "Restore a checkpoint from a backup, or take a new snapshot and declare the table again.",
            "the log no longer reaches back to offset %" PRId64, partition->offset);
    *item = (struct log_item){ITEM_LOST, topic->owner, item->partition, partition->offset,
                              .cause = &topic->log->cause};
    return true;
}

static bool next_of_partition(struct log_topic *topic, int32_t number, struct log_item *item)
{
    struct kafka_log *log = topic->log;
    const struct partition *partition = &topic->partitions[number];
    while (partition->reading >= READING_BEGUN && !partition->held) {
        release_message(log);
        const rd_kafka_message_t *message = log->message = rd_kafka_consume_queue(partition->queue, 0);
        if (!message)
            break;
        *item = (struct log_item){ITEM_MESSAGE, topic->owner, number, message->offset};
        if (!message->err)
            take_message(topic, message, item);
        if (!message->err || take_failure(topic, message, item))
            return true;
    }
    return false;
}

/* Goes on with the round, and then makes a whole one. */
static bool next_from_queue(struct kafka_log *log, struct log_item *item)
{
    for (int round = 0; round < 2; round++) {
        for (; log->turn; log->turn = log->turn->next, log->turn_partition = 0)
            for (; log->turn_partition < log->turn->partition_count;
                 log->turn_partition++, log->turn_count = 0)
                if (log->turn_count++ < MESSAGES_PER_TURN &&
                    next_of_partition(log->turn, log->turn_partition, item))
                    return true;
        log->turn = log->topics;
        log->turn_partition = log->turn_count = 0;
    }
    return false;
}

static bool next(struct event_log *base, struct log_item *item)
{
    struct kafka_log *log = (struct kafka_log *)base;
    if (log->end.owner) {
        *item = log->end;
        log->end.owner = NULL;
        return true;
    }
    if (next_announcement(log, item) || next_from_queue(log, item))
        return true;
    wake_clear(base->wake_fd); /* What came just before this has signalled already, so look once more. */
    return next_announcement(log, item) || next_from_queue(log, item);
}

static void destroy(struct event_log *base)
{
    struct kafka_log *log = (struct kafka_log *)base;
    release_message(log);
    if (log->client)
        kafka_client_destroy(log->client);
    if (base->wake_fd >= 0)
        close(base->wake_fd);
    free(log);
}

struct event_log *kafka_log_open(const char *brokers, const char *const *options, size_t option_count,
                                 struct error *err)
{
    static const struct event_log_methods methods = {open_topic, close_topic, read_from, stop_reading,
                                                     next,       destroy,     hold,      end_offset};
    struct kafka_log *log = calloc(1, sizeof *log);
    if (!log) {
        error_no_memory(err);
        return NULL;
    }
    log->base = (struct event_log){&methods, wake_open(err)};
    if (log->base.wake_fd >= 0)
        log->client = kafka_client_create(brokers, options, option_count, log->base.wake_fd, err);
    if (!log->client) {
        destroy(&log->base);
        return NULL;
    }
    return &log->base;
}
