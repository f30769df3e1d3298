#include "clone/events/outlet.h"

#include "base/clock.h"
#include "ingest/log/event_log.h"
#include "ingest/log/kafka_client.h"
#include "ingest/log/kafka_producer.h"

#include <stdio.h>
#include <stdlib.h>

enum { POLL_MS = 50, PATIENCE_US = 30000000, ASK_MS = 2000 };

/* A message that timed out could be overtaken by the next, so none does: we give up on them all at once. */
static const char *const producer_settings[][2] = {{"enable.idempotence", "true"},
                                                   {"enable.gapless.guarantee", "true"},
                                                   {"message.timeout.ms", "0"},
                                                   {"acks", "all"},
                                                   {"linger.ms", "1"},
                                                   {"queue.buffering.max.kbytes", "131072"},
                                                   {"compression.codec", "lz4"},
                                                   {"message.max.bytes", "104857600"},
                                                   {"socket.nagle.disable", "true"},
                                                   {NULL}};
static const char *const consumer_settings[][2] = {
    {"fetch.wait.max.ms", "10"}, {"queued.min.messages", "1"}, {NULL}};

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    struct outlet *outlet = opaque;
    (void)handle;
    if (message->err && !outlet->failure)
        outlet->failure = message->err;
}

static rd_kafka_t *connect_kafka(struct outlet *outlet, const struct location *location, rd_kafka_type_t role,
                                 struct error *err)
{
    char problem[200];
    rd_kafka_conf_t *conf = kafka_configure(location->host, location->options, location->option_count, err);
    if (!conf)
        return NULL;
    for (const char *const(*setting)[2] = role == RD_KAFKA_PRODUCER ? producer_settings : consumer_settings;
         (*setting)[0]; setting++)
        rd_kafka_conf_set(conf, (*setting)[0], (*setting)[1], problem, sizeof problem);
    rd_kafka_conf_set_opaque(conf, outlet);
    rd_kafka_conf_set_error_cb(conf, kafka_ignore_error);
    if (role == RD_KAFKA_PRODUCER)
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_t *handle = rd_kafka_new(role, conf, problem, sizeof problem);
    if (handle)
        return handle;
    rd_kafka_conf_destroy(conf);
    error_describe(err, "22023", NULL, "could not set up Kafka: %s", problem);
    return NULL;
}

int outlet_open(struct outlet *outlet, const struct location *location, const atomic_bool *stopping,
                struct error *err)
{
    *outlet = (struct outlet){location->host ? NULL : location->path, .stopping = stopping};
    if (outlet->data_folder) {
        files_allow_most(); /* Each topic holds two. */
        return 0;
    }
    return (outlet->producer = connect_kafka(outlet, location, RD_KAFKA_PRODUCER, err)) &&
                   (outlet->consumer = connect_kafka(outlet, location, RD_KAFKA_CONSUMER, err))
               ? 0
               : -1;
}

static void close_topic(struct outlet_topic *topic)
{
    if (topic->kafka)
        rd_kafka_topic_destroy(topic->kafka);
    topic_appender_close(&topic->appender);
    free(topic);
}

void outlet_close(struct outlet *outlet)
{
    if (outlet->producer) {
        rd_kafka_purge(outlet->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(outlet->producer, 0);
    }
    for (struct outlet_topic *topic; (topic = outlet->topics); close_topic(topic))
        outlet->topics = topic->next;
    if (outlet->producer)
        rd_kafka_destroy(outlet->producer);
    if (outlet->consumer)
        rd_kafka_destroy(outlet->consumer);
    *outlet = (struct outlet){0};
}

static int refuse(const char *action, rd_kafka_resp_err_t code, struct error *err)
{
    return error_set(err, "58030", NULL, "could not %s Kafka: %s", action, rd_kafka_err2str(code));
}

static bool has_leader(rd_kafka_t *handle, rd_kafka_topic_t *topic)
{
    const struct rd_kafka_metadata *metadata;
    if (rd_kafka_metadata(handle, 0, topic, &metadata, ASK_MS) != 0)
        return false;
    bool has = metadata->topic_cnt == 1 && metadata->topics[0].partition_cnt > 0 &&
               metadata->topics[0].partitions[0].leader >= 0;
    rd_kafka_metadata_destroy(metadata);
    return has;
}

/* Left to itself, librdkafka looks for a topic's leader once a second. And a broker may not yet know of a
 * topic that has just been made, which librdkafka would then remember for minutes. */
static rd_kafka_topic_t *find_leader(rd_kafka_t *handle, const char *name)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(handle, name, NULL);
    for (int64_t end_us = clock_monotonic_us() + (int64_t)ASK_MS * 1000;
         topic && !has_leader(handle, topic) && clock_monotonic_us() < end_us;)
        rd_kafka_poll(handle, POLL_MS);
    return topic;
}

static int open_topic(struct outlet *outlet, struct outlet_topic *topic, struct error *err)
{
    if (outlet->data_folder)
        return topic_appender_open(&topic->appender, outlet->data_folder, topic->name, err);
    if (kafka_make_topic(outlet->producer, topic->name, MESSAGE_MAX_BYTES, err) != 0)
        return -1;
    topic->kafka = find_leader(outlet->producer, topic->name);
    return topic->kafka ? 0 : refuse("write to", rd_kafka_last_error(), err);
}

struct outlet_topic *outlet_topic(struct outlet *outlet, const char *name, struct error *err)
{
    for (struct outlet_topic *topic = outlet->topics; topic; topic = topic->next)
        if (strcmp(topic->name, name) == 0)
            return topic;
    if (topic_name_check(name, err) != 0)
        return NULL;
    struct outlet_topic *topic = malloc(sizeof *topic);
    if (!topic) {
        error_no_memory(err);
        return NULL;
    }
    *topic = (struct outlet_topic){outlet->topics, .mutex = PTHREAD_MUTEX_INITIALIZER};
    snprintf(topic->name, sizeof topic->name, "%s", name);
    if (open_topic(outlet, topic, err) == 0)
        return outlet->topics = topic;
    close_topic(topic);
    return NULL;
}

/* A crash can leave the last segment empty. What is read may not have been synced by its writer. */
static int read_last_embedded(const struct outlet *outlet, const struct outlet_topic *topic,
                              struct buffer *value, struct error *err)
{
    const char *folder = topic->appender.folder.text;
    struct segment_survey survey = {.holding = INT64_MAX};
    struct frame_file file = {0};
    int status = topic_file_sync(outlet->data_folder, topic->name, err);
    while (status == 0 && value->size == 0 &&
           (status = topic_file_survey(folder, survey.holding - 1, &survey, err)) == 0 &&
           survey.holding != NO_SEGMENT &&
           (status = topic_file_open(&file, folder, survey.holding, FRAMES_READ, err)) == 0) {
        struct slice frame, key, last = {0};
        while ((status = frames_next(&file, &frame, err)) > 0) {
            for (struct reader batch = reader_of(frame); batch.rest.size > 0;)
                topic_file_take(&batch, &key, &last);
            buffer_clear(value);
            buffer_append(value, last.data, last.size);
        }
    }
    frames_close(&file);
    return status;
}

static bool gives_up(const struct outlet *outlet, int64_t began_us)
{
    return (outlet->stopping && *outlet->stopping) || clock_monotonic_us() - began_us > PATIENCE_US;
}

static rd_kafka_resp_err_t try_to_read_last(struct outlet *outlet, rd_kafka_topic_t *topic, int64_t began_us,
                                            struct buffer *value)
{
    int64_t low, high;
    rd_kafka_resp_err_t code = rd_kafka_query_watermark_offsets(outlet->consumer, rd_kafka_topic_name(topic),
                                                                0, &low, &high, ASK_MS);
    if (code || high <= low)
        return code;
    if (rd_kafka_consume_start(topic, 0, high - 1) != 0)
        return rd_kafka_last_error();
    rd_kafka_message_t *message = NULL;
    while (!code && !(message = rd_kafka_consume(topic, 0, POLL_MS)))
        code = gives_up(outlet, began_us) ? RD_KAFKA_RESP_ERR__TIMED_OUT : 0;
    if (message && !(code = message->err))
        buffer_append(value, message->payload, message->len);
    if (message)
        rd_kafka_message_destroy(message);
    rd_kafka_consume_stop(topic, 0);
    return code;
}

static int read_last_kafka(struct outlet *outlet, const char *name, struct buffer *value, struct error *err)
{
    for (int64_t began_us = clock_monotonic_us();; rd_kafka_poll(outlet->consumer, POLL_MS)) {
        rd_kafka_topic_t *topic = find_leader(outlet->consumer, name);
        if (!topic)
            return refuse("read from", rd_kafka_last_error(), err);
        rd_kafka_resp_err_t code = try_to_read_last(outlet, topic, began_us, value);
        rd_kafka_topic_destroy(topic);
        if (!code || gives_up(outlet, began_us))
            return code ? refuse("read from", code, err) : 0;
    }
}

int outlet_read_last(struct outlet *outlet, struct outlet_topic *topic, struct buffer *value,
                     struct error *err)
{
    buffer_clear(value);
    int status = outlet->data_folder ? read_last_embedded(outlet, topic, value, err)
                                     : read_last_kafka(outlet, topic->name, value, err);
    return status == 0 && value->failed ? error_no_memory(err) : status;
}

int outlet_append(struct outlet *outlet, struct outlet_topic *topic, struct slice key, struct slice value,
                  struct error *err)
{
    if (outlet->data_folder) {
        pthread_mutex_lock(&topic->mutex);
        int status = topic_appender_add(&topic->appender, key, value, err);
        pthread_mutex_unlock(&topic->mutex);
        return status;
    }
    for (int64_t began_us = 0;
         rd_kafka_produce(topic->kafka, 0, RD_KAFKA_MSG_F_COPY, (void *)value.data, value.size,
                          key.size ? key.data : NULL, key.size, NULL) != 0;) {
        rd_kafka_resp_err_t code = rd_kafka_last_error();
        began_us = began_us ? began_us : clock_monotonic_us();
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || gives_up(outlet, began_us))
            return refuse("write to", outlet->failure ? outlet->failure : code, err);
        rd_kafka_poll(outlet->producer, POLL_MS);
    }
    return 0;
}

int outlet_flush(struct outlet *outlet, struct error *err)
{
    int status = 0;
    for (struct outlet_topic *topic = outlet->topics; outlet->data_folder && status == 0 && topic;
         topic = topic->next) {
        pthread_mutex_lock(&topic->mutex);
        status = topic_appender_flush(&topic->appender, err);
        pthread_mutex_unlock(&topic->mutex);
    }
    if (outlet->data_folder)
        return status;
    for (int64_t began_us = clock_monotonic_us();
         rd_kafka_flush(outlet->producer, POLL_MS) && !outlet->failure;)
        if (gives_up(outlet, began_us))
            return refuse("write to", RD_KAFKA_RESP_ERR__TIMED_OUT, err);
    return outlet->failure ? refuse("write to", outlet->failure, err) : 0;
}
