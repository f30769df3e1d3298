#include "ingest/log/kafka_producer.h"

#include "ingest/log/kafka_client.h"

#include <stdio.h>
#include <stdlib.h>

enum { POLL_MS = 5, ADMIN_TIMEOUT_MS = 3000 };

struct kafka_producer {
    rd_kafka_t *handle;
};

/* The sender and librdkafka each have a reference, since the sender may give up first. */
struct delivery {
    atomic_int references;
    atomic_bool done;
    rd_kafka_resp_err_t code;
    int64_t offset;
};

static void release(struct delivery *delivery)
{
    if (--delivery->references == 0)
        free(delivery);
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle;
    (void)opaque;
    struct delivery *delivery = message->_private;
    delivery->code = message->err;
    delivery->offset = message->offset;
    delivery->done = true;
    release(delivery);
}

/* Outages are reported by the node's consumer, and by each send that fails. */
void kafka_ignore_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle;
    (void)code;
    (void)reason;
    (void)opaque;
}

struct kafka_producer *kafka_producer_open(const char *brokers, const char *const *options,
                                           size_t option_count, struct error *err)
{
    char problem[200], timeout[16];
    snprintf(timeout, sizeof timeout, "%d", PRODUCER_TIMEOUT_MS);
    const char *const fixed[][2] = {
        {"enable.idempotence", "true"}, {"acks", "all"}, {"linger.ms", "0"}, {"message.timeout.ms", timeout}};
    rd_kafka_conf_t *conf = kafka_configure(brokers, options, option_count, err);
    if (!conf)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        rd_kafka_conf_set(conf, fixed[i][0], fixed[i][1], problem, sizeof problem);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_conf_set_error_cb(conf, kafka_ignore_error);
    struct kafka_producer *producer = malloc(sizeof *producer);
    if (producer && (producer->handle = rd_kafka_new(RD_KAFKA_PRODUCER, conf, problem, sizeof problem)))
        return producer;
    error_describe(err, "22023", NULL, "could not set up Kafka: %s", producer ? problem : "out of memory");
    rd_kafka_conf_destroy(conf);
    free(producer);
    return NULL;
}

void kafka_producer_close(struct kafka_producer *producer)
{
    if (!producer)
        return;
    rd_kafka_purge(producer->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(producer->handle, 0);
    rd_kafka_destroy(producer->handle);
    free(producer);
}

static int check_creation(rd_kafka_event_t *event, const char *topic, struct error *err)
{
    rd_kafka_resp_err_t code = event ? rd_kafka_event_error(event) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    size_t count = 0;
    const rd_kafka_topic_result_t **results =
        code ? NULL : rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event), &count);
    if (count > 0)
        code = rd_kafka_topic_result_error(results[0]);
    if (!code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
        return 0;
    return error_set(err, "58030", "Or make it by hand, with one partition and retention.ms=-1.",
                     "could not make topic \"%s\": %s", topic, rd_kafka_err2str(code));
}

int kafka_make_topic(rd_kafka_t *handle, const char *topic, int max_message_bytes, struct error *err)
{
    char problem[200], size[16];
    rd_kafka_NewTopic_t *wanted = rd_kafka_NewTopic_new(topic, 1, -1, problem, sizeof problem);
    if (!wanted)
        return error_set(err, "22023", NULL, "could not make topic \"%s\": %s", topic, problem);
    rd_kafka_NewTopic_set_config(wanted, "cleanup.policy", "delete");
    rd_kafka_NewTopic_set_config(wanted, "retention.ms", "-1");
    rd_kafka_NewTopic_set_config(wanted, "retention.bytes", "-1");
    snprintf(size, sizeof size, "%d", max_message_bytes);
    if (max_message_bytes > 0)
        rd_kafka_NewTopic_set_config(wanted, "max.message.bytes", size);
    rd_kafka_AdminOptions_t *options = rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_CREATETOPICS);
    rd_kafka_AdminOptions_set_request_timeout(options, ADMIN_TIMEOUT_MS, problem, sizeof problem);
    rd_kafka_AdminOptions_set_operation_timeout(options, ADMIN_TIMEOUT_MS, problem, sizeof problem);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(handle);
    rd_kafka_CreateTopics(handle, &wanted, 1, options, queue);
    rd_kafka_event_t *event = rd_kafka_queue_poll(queue, 2 * ADMIN_TIMEOUT_MS);
    int status = check_creation(event, topic, err);
    if (event)
        rd_kafka_event_destroy(event);
    rd_kafka_queue_destroy(queue);
    rd_kafka_AdminOptions_destroy(options);
    rd_kafka_NewTopic_destroy(wanted);
    return status;
}

int kafka_producer_make_topic(struct kafka_producer *producer, const char *topic, struct error *err)
{
    return kafka_make_topic(producer->handle, topic, 0, err);
}

static int refuse(const char *topic, rd_kafka_resp_err_t code, struct error *err)
{
    return error_set(err, "58030", NULL, "could not write to topic \"%s\": %s", topic,
                     rd_kafka_err2str(code));
}

int kafka_producer_send(struct kafka_producer *producer, const char *topic, struct slice key,
                        struct slice value, struct interruption interruption, int64_t *offset,
                        struct error *err)
{
    struct delivery *delivery = calloc(1, sizeof *delivery);
    if (!delivery)
        return error_no_memory(err);
    delivery->references = 2;
    const rd_kafka_vu_t fields[] = {
        {RD_KAFKA_VTYPE_TOPIC, .u.cstr = topic},
        {RD_KAFKA_VTYPE_PARTITION, .u.i32 = 0},
        {RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {(void *)key.data, key.size}},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {(void *)value.data, value.size}},
        {RD_KAFKA_VTYPE_OPAQUE, .u.ptr = delivery},
    };
    rd_kafka_error_t *refusal = rd_kafka_produceva(producer->handle, fields, COUNT_OF(fields));
    if (refusal) {
        refuse(topic, rd_kafka_error_code(refusal), err);
        rd_kafka_error_destroy(refusal);
        free(delivery);
        return -1;
    }
    int status = 0;
    while (!delivery->done && (status = interruption.check(interruption.context, err)) == 0)
        rd_kafka_poll(producer->handle, POLL_MS);
    if (status == 0 && delivery->code)
        status = refuse(topic, delivery->code, err);
    if (status == 0)
        *offset = delivery->offset;
    release(delivery);
    return status; // NOLINT(clang-analyzer-unix.Malloc): the delivery's report has the other reference.
}
