#include "ingest/control/topics.h"

#include "base/clock.h"
#include "base/reader.h"
#include "ingest/epoch_sink.h"
#include "ingest/log/event_log.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum { MESSAGE_VERSION = 1, CHECKSUM_BYTES = 8, PART_BYTES = 512 << 10, SILENCE_US = 3000000, POLL_MS = 10 };

struct control_topics {
    char control_name[TOPIC_MAX_BYTES + 1], rows_name[TOPIC_MAX_BYTES + 1];
    struct event_log *log;
    struct kafka_producer *producer;
    struct interruption sequencing, loading;
    int64_t next_offset;

    pthread_mutex_t
        mutex; /* for changing these two, and for reading them on another thread than the writer's */
    struct buffer records;
    uint64_t record_count;
};

struct control_topics *control_topics_open(const struct ingest_options *options,
                                           struct interruption sequencing, struct interruption loading,
                                           struct error *err)
{
    struct control_topics *topics = calloc(1, sizeof *topics);
    if (!topics) {
        error_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&topics->mutex, NULL);
    snprintf(topics->control_name, sizeof topics->control_name, "ectype.%s.control",
             options->cluster->cluster_name);
    snprintf(topics->rows_name, sizeof topics->rows_name, "ectype.%s.rows", options->cluster->cluster_name);
    topics->sequencing = sequencing;
    topics->loading = loading;
    topics->log =
        kafka_log_open(options->kafka_brokers, options->kafka_options, options->kafka_option_count, err);
    if (topics->log && (topics->producer = kafka_producer_open(options->kafka_brokers, options->kafka_options,
                                                               options->kafka_option_count, err)))
        return topics;
    control_topics_close(topics);
    return NULL;
}

void control_topics_close(struct control_topics *topics)
{
    if (!topics)
        return;
    kafka_producer_close(topics->producer);
    if (topics->log)
        topics->log->methods->destroy(topics->log);
    buffer_free(&topics->records);
    pthread_mutex_destroy(&topics->mutex);
    free(topics);
}

static int send_message(struct control_topics *topics, const char *topic, struct slice key,
                        struct buffer *message, struct interruption interruption, int64_t *offset,
                        struct error *err)
{
    buffer_append_be64(message, XXH3_64bits(message->data, message->size));
    int status = message->failed ? error_no_memory(err)
                                 : kafka_producer_send(topics->producer, topic, key, buffer_slice(message),
                                                       interruption, offset, err);
    buffer_free(message);
    return status;
}

/* Gives what lies between the version and the checksum. */
static int open_message(const char *topic, const struct log_item *item, struct reader *body,
                        struct error *err)
{
    struct slice value = item->value;
    if (value.size > 0 && value.data[0] > MESSAGE_VERSION)
        return error_set(err, "0A000", "Upgrade this node.",
                         "topic \"%s\" has a message of version %d at offset %" PRId64, topic, value.data[0],
                         item->offset);
    if (value.size <= CHECKSUM_BYTES || XXH3_64bits(value.data, value.size - CHECKSUM_BYTES) !=
                                            load_be64(value.data + value.size - CHECKSUM_BYTES))
        return error_set(err, "XX001", "Only the cluster may write to it.",
                         "topic \"%s\" has a damaged message at offset %" PRId64, topic, item->offset);
    *body = reader_of(slice_of(value.data + 1, value.size - 1 - CHECKSUM_BYTES));
    return 0;
}

struct reading {
    struct control_topics *topics;
    const char *name;
    int64_t first, last;
    int (*take)(void *context, const struct log_item *item, struct error *err);
    void *context;
    bool has_begun, is_missing;
};

/* Returns 1 if there is more to read, 0 or -1. */
static int take_item(struct reading *reading, struct log_topic *topic, const struct log_item *item,
                     struct error *err)
{
    switch (item->kind) {
    case ITEM_PARTITIONS:
        reading->is_missing = item->partition == 0;
        if (!reading->is_missing && !reading->has_begun)
            reading->topics->log->methods->read_from(topic, 0, reading->first);
        return reading->has_begun = !reading->is_missing;
    case ITEM_MESSAGE:
        return reading->take(reading->context, item, err) != 0 ? -1 : item->offset < reading->last;
    case ITEM_LOST:
        return error_set(err, "XX001", "The cluster's own topics must keep every message.",
                         "topic \"%s\" cannot be read: %s", reading->name, item->cause->message);
    default:
        return 0;
    }
}

static int read_topic(struct reading *reading, struct error *err)
{
    struct control_topics *topics = reading->topics;
    struct event_log *log = topics->log;
    struct log_topic *topic = log->methods->open_topic(log, reading->name, reading, err);
    int status = topic ? 1 : -1;
    for (int64_t heard_us = clock_monotonic_us(); status > 0;) {
        struct log_item item;
        if (log->methods->next(log, &item)) {
            status = take_item(reading, topic, &item, err);
            heard_us = clock_monotonic_us();
        } else if (topics->sequencing.check(topics->sequencing.context, err) != 0) {
            status = -1;
        } else if (clock_monotonic_us() - heard_us > SILENCE_US) {
            status = error_set(err, "58030", NULL, "Kafka does not serve topic \"%s\"", reading->name);
        } else {
            poll(&(struct pollfd){log->wake_fd, POLLIN}, 1, POLL_MS);
        }
    }
    if (topic)
        log->methods->close_topic(topic);
    return status;
}

static int keep_record(struct control_topics *topics, struct slice record, int64_t offset, struct error *err)
{
    pthread_mutex_lock(&topics->mutex);
    bool has_room = buffer_reserve(&topics->records, VARINT_MAX_BYTES + record.size) != NULL;
    topics->records.failed = false;
    if (has_room) {
        buffer_append_sized(&topics->records, record);
        topics->record_count++;
        topics->next_offset = offset + 1;
    }
    pthread_mutex_unlock(&topics->mutex);
    return has_room ? 0 : error_no_memory(err);
}

static int take_record(void *context, const struct log_item *item, struct error *err)
{
    struct control_topics *topics = context;
    struct reader body;
    if (open_message(topics->control_name, item, &body, err) != 0)
        return -1;
    if (reader_be64(&body) == topics->record_count + 1)
        return keep_record(topics, body.rest, item->offset, err);
    topics->next_offset = item->offset + 1;
    return 0;
}

int control_topics_catch_up(struct control_topics *topics, struct error *err)
{
    struct reading reading = {topics,    topics->control_name, topics->next_offset,
                              INT64_MAX, take_record,          topics};
    if (read_topic(&reading, err) != 0)
        return -1;
    /* In this order, so that both exist if the second does. */
    if (reading.is_missing && (kafka_producer_make_topic(topics->producer, topics->rows_name, err) != 0 ||
                               kafka_producer_make_topic(topics->producer, topics->control_name, err) != 0))
        return -1;
    return 0;
}

struct slice control_topics_records(const struct control_topics *topics, uint64_t *count)
{
    *count = topics->record_count;
    return buffer_slice(&topics->records);
}

int control_topics_append(struct control_topics *topics, struct slice record, struct error *err)
{
    if (record.size > PRODUCER_MAX_VALUE_BYTES)
        return error_set(err, "54000", NULL, "a definition can have at most %d bytes in a cluster",
                         PRODUCER_MAX_VALUE_BYTES);
    struct buffer message = {0};
    buffer_append_byte(&message, MESSAGE_VERSION);
    buffer_append_be64(&message, topics->record_count + 1);
    buffer_append(&message, record.data, record.size);
    int64_t offset;
    if (send_message(topics, topics->control_name, slice_of(NULL, 0), &message, topics->sequencing, &offset,
                     err) != 0)
        return -1;
    if (offset != topics->next_offset)
        return error_set(err, "40003", "See whether it has taken effect, and if not, run it again.",
                         "an earlier sequencer has written to the control log during the statement");
    return keep_record(topics, record, offset, err);
}

int control_topics_write_rows(struct control_topics *topics, struct row_file_id *id, struct slice frame,
                              struct error *err)
{
    uint8_t key[sizeof id->number];
    store_be64(key, id->number);
    for (size_t done = 0; done < frame.size; done += PART_BYTES) {
        bool ends = frame.size - done <= PART_BYTES;
        struct buffer message = {0};
        buffer_append_byte(&message, MESSAGE_VERSION);
        buffer_append_byte(&message, ends);
        buffer_append(&message, frame.data + done, ends ? frame.size - done : PART_BYTES);
        int64_t offset;
        if (send_message(topics, topics->rows_name, slice_of(key, sizeof key), &message, topics->loading,
                         &offset, err) != 0)
            return -1;
        if (id->end_offset == 0)
            id->first_offset = (uint64_t)offset;
        id->end_offset = (uint64_t)offset + 1;
    }
    return 0;
}

struct load_reading {
    const char *topic;
    uint64_t number;
    int (*visit)(void *context, struct slice frame, struct error *err);
    void *context;
    struct buffer frame;
};

static int take_part(void *context, const struct log_item *item, struct error *err)
{
    struct load_reading *load = context;
    struct reader body;
    if (item->key.size != sizeof load->number || load_be64(item->key.data) != load->number)
        return 0;
    if (open_message(load->topic, item, &body, err) != 0)
        return -1;
    bool ends = reader_byte(&body);
    buffer_append(&load->frame, body.rest.data, body.rest.size);
    int status = load->frame.failed ? error_no_memory(err)
                 : ends             ? load->visit(load->context, buffer_slice(&load->frame), err)
                                    : 0;
    if (ends)
        buffer_clear(&load->frame);
    return status;
}

int control_topics_read_rows(struct control_topics *topics, const struct row_file_id *id,
                             int (*visit)(void *context, struct slice frame, struct error *err),
                             void *context, struct error *err)
{
    struct load_reading load = {topics->rows_name, id->number, visit, context};
    struct reading reading = {
        topics, topics->rows_name, (int64_t)id->first_offset, (int64_t)id->end_offset - 1, take_part, &load};
    int status = read_topic(&reading, err);
    buffer_free(&load.frame);
    return status;
}

int control_topics_list_followed(struct control_topics *topics, struct buffer *names, struct error *err)
{
    struct arena arena = {0};
    pthread_mutex_lock(&topics->mutex);
    for (struct reader in = reader_of(buffer_slice(&topics->records)); in.rest.size > 0;
         arena_reset(&arena)) {
        struct control_record record;
        if (control_record_decode(reader_sized(&in), &arena, &record))
            control_record_list_topics(&record, names);
        names->failed |= record.lacked_memory;
    }
    pthread_mutex_unlock(&topics->mutex);
    arena_free(&arena);
    return names->failed ? error_no_memory(err) : 0;
}
