/* Produces to Kafka. The key is the replica's table, so the events of a table stay in order. */
#include "clone/listeners/kind.h"

#include "clone/endpoint.h"
#include "ingest/log/event_log.h"
#include "ingest/log/kafka_client.h"
#include "ingest/log/kafka_producer.h"

enum { POLL_MS = 50 };

struct kafka {
    struct listener listener;
    const char *topics[EVENT_TYPE_COUNT];
    rd_kafka_conf_t *conf; /* until the first event, since a producer connects as soon as it is made */
    rd_kafka_t *producer;
    rd_kafka_resp_err_t outcome;
};

static void on_delivery(rd_kafka_t *producer, const rd_kafka_message_t *message, void *kafka)
{
    (void)producer;
    ((struct kafka *)kafka)->outcome = message->err;
}

static const char *check_topic(const char *topic)
{
    struct error ignored;
    return topic_name_check(topic, &ignored) == 0 ? NULL
                                                  : "must be up to 249 letters, digits, '.', '_' and '-'";
}

static int configure(struct listener *listener, struct error *err)
{
    static const char *const ours[] = {"acks=all", "linger.ms=0"};
    struct kafka *kafka = (struct kafka *)listener;
    const struct event_pair *pairs;
    const char *brokers;
    size_t count;
    if (setting_need(listener, "brokers", &brokers, err) != 0 ||
        setting_topics(listener, check_topic, kafka->topics, err) != 0 ||
        setting_pairs(listener, "options", &pairs, &count, err) != 0)
        return -1;
    const char **options = arena_array(listener->arena, COUNT_OF(ours) + count, sizeof *options);
    if (!options)
        return error_no_memory(err);
    memcpy((void *)options, (const void *)ours, sizeof ours);
    for (size_t i = 0; i < count; i++) {
        struct buffer option = {0};
        buffer_printf(&option, "%s=%s", pairs[i].name, pairs[i].value);
        if (!(options[COUNT_OF(ours) + i] = buffer_keep(&option, listener->arena, err)))
            return -1;
    }
    struct error cause;
    if (!(kafka->conf = kafka_configure(brokers, options, COUNT_OF(ours) + count, &cause)))
        return setting_blame(listener, "options", &cause, err);
    rd_kafka_conf_set_opaque(kafka->conf, kafka);
    rd_kafka_conf_set_error_cb(kafka->conf, kafka_ignore_error);
    rd_kafka_conf_set_dr_msg_cb(kafka->conf, on_delivery);
    return 0;
}

static int connect_producer(struct kafka *kafka, struct error *err)
{
    char problem[200];
    if (!(kafka->producer = rd_kafka_new(RD_KAFKA_PRODUCER, kafka->conf, problem, sizeof problem)))
        return error_set(err, "22023", NULL, "could not set up Kafka: %s", problem);
    kafka->conf = NULL;
    return 0;
}

static int produce(struct listener *listener, const struct event *event, struct slice message,
                   struct error *err)
{
    struct kafka *kafka = (struct kafka *)listener;
    const char *topic = kafka->topics[event->type];
    if (!topic)
        return 0;
    if (!kafka->producer && connect_producer(kafka, err) != 0)
        return -1;
    struct label key = table_label(event->replica_database, event->replica_table);
    rd_kafka_resp_err_t code = rd_kafka_producev(kafka->producer, RD_KAFKA_V_TOPIC(topic),
                                                 RD_KAFKA_V_KEY(key.text, strlen(key.text)),
                                                 RD_KAFKA_V_VALUE((void *)message.data, message.size),
                                                 RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_END);
    if (!code && (code = rd_kafka_flush(kafka->producer, listener->timeout_ms))) {
        /* So that it neither arrives after the next event, nor answers for it. */
        rd_kafka_purge(kafka->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(kafka->producer, POLL_MS);
    }
    code = code ? code : kafka->outcome;
    return code ? error_set(err, "58030", NULL, "could not write to topic \"%s\": %s", topic,
                            rd_kafka_err2str(code))
                : 0;
}

static void disconnect(struct listener *listener)
{
    struct kafka *kafka = (struct kafka *)listener;
    if (kafka->conf)
        rd_kafka_conf_destroy(kafka->conf);
    if (kafka->producer)
        rd_kafka_destroy(kafka->producer);
}

const struct listener_kind kafka_listener = {
    "kafka-event-listener",
    (const char *const[]){"brokers", TOPIC_SETTINGS, "options", NULL},
    sizeof(struct kafka),
    configure,
    produce,
    disconnect};
