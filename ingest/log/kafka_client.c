#include "ingest/log/kafka_client.h"

#include "base/clock.h"
#include "base/log.h"
#include "ingest/log/event_log.h"
#include "ingest/wake.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    REQUEST_TIMEOUT_MS = 1500,
    SURVEY_EVERY_MS = 1000,
    SURVEY_MISSING_EVERY_MS = 200, /* while a topic has yet to appear */
    REPORT_EVERY_MS = 30000,
};

struct kafka_client {
    rd_kafka_t *handle;
    int wake_fd;
    pthread_t thread;
    atomic_bool news;
    _Atomic int64_t quiet_until_us;
    bool unreachable; /* the thread's own */

    pthread_mutex_t mutex; /* for all that follows */
    pthread_cond_t changed;
    struct kafka_watch *watches;
    int64_t survey_due_us;
    char nudge_topic[TOPIC_MAX_BYTES + 1];
    int32_t nudge_partition;
    bool stopping;
};

static const struct setting {
    const char *key, *value;
    bool fixed; /* another value could lose or invent rows */
} settings[] = {
    {"auto.offset.reset", "error", true},
    {"isolation.level", "read_committed", true},
    {"enable.partition.eof", "true", true},
    {"enable.auto.commit", "false", true},
    {"allow.auto.create.topics", "false", true},
    {"client.id", "ectype", false},
    {"check.crcs", "true", false},
    {"socket.nagle.disable", "true", false},
    {"socket.keepalive.enable", "true", false},
    {"fetch.wait.max.ms", "100", false}, /* other requests queue behind an idle fetch */
    {"fetch.error.backoff.ms", "100", false},
    {"reconnect.backoff.max.ms", "1000", false},
    {"fetch.message.max.bytes", "4194304", false},
    {"queued.max.messages.kbytes", "8192", false}, /* for each partition */
};

void kafka_client_report(struct kafka_client *client, const char *topic, const char *trouble)
{
    int64_t now_us = clock_monotonic_us();
    if (now_us < client->quiet_until_us)
        return;
    client->quiet_until_us = now_us + REPORT_EVERY_MS * INT64_C(1000);
    if (topic)
        log_line(LOG_WARNING, "Kafka cannot serve topic \"%s\", retrying: %s", topic, trouble);
    else
        log_line(LOG_WARNING, "Kafka is unreachable, retrying: %s", trouble);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle;
    (void)code;
    struct kafka_client *client = opaque;
    client->unreachable = true;
    kafka_client_report(client, NULL, reason);
}

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *line)
{
    (void)handle;
    (void)level;
    log_line(LOG_DEBUG, "librdkafka: %s: %s", facility, line);
}

/* Messages never quote a value, which may be a secret; librdkafka's own would. */
static int set_option(rd_kafka_conf_t *conf, const char *option, struct error *err)
{
    char key[128];
    const char *equals = strchr(option, '=');
    if (!equals || (size_t)(equals - option) >= sizeof key)
        return error_set(err, "22023", NULL, "a Kafka option must have the form KEY=VALUE");
    snprintf(key, sizeof key, "%.*s", (int)(equals - option), option);
    const char *plain_key = strncmp(key, "topic.", 6) == 0 ? key + 6 : key;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].fixed && strcmp(plain_key, settings[i].key) == 0 &&
            strcmp(equals + 1, settings[i].value) != 0)
            return error_set(err, "22023", NULL, "Kafka option \"%s\" must stay \"%s\"", key,
                             settings[i].value);
    char unused[256];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, key, equals + 1, unused, sizeof unused);
    if (result == RD_KAFKA_CONF_OK)
        return 0;
    return error_set(err, "22023", "librdkafka's CONFIGURATION.md lists the options.",
                     "%s Kafka option \"%s\"",
                     result == RD_KAFKA_CONF_UNKNOWN ? "unknown" : "invalid value for", key);
}

rd_kafka_conf_t *kafka_configure(const char *brokers, const char *const *options, size_t option_count,
                                 struct error *err)
{
    char problem[200];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set(conf, "bootstrap.servers", brokers, problem, sizeof problem);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        rd_kafka_conf_set(conf, settings[i].key, settings[i].value, problem, sizeof problem);

    for (size_t i = 0; i < option_count; i++)
        if (set_option(conf, options[i], err) != 0) {
            rd_kafka_conf_destroy(conf);
            return NULL;
        }
    return conf;
}

static bool sets(const char *option, const char *key)
{
    return strncmp(option, key, strlen(key)) == 0 && option[strlen(key)] == '=';
}

/* A reply of 8 MiB or more would get fresh pages from the kernel each time, for a tenth of ingest's CPU time.
 * A broker still sends a larger batch whole. librdkafka refuses a limit below message.max.bytes. */
static void limit_fetches(rd_kafka_conf_t *conf, const char *const *options, size_t option_count)
{
    char problem[200];
    for (size_t i = 0; i < option_count; i++)
        if (sets(options[i], "fetch.max.bytes") || sets(options[i], "message.max.bytes"))
            return;
    rd_kafka_conf_set(conf, "fetch.max.bytes", "4194304", problem, sizeof problem);
}

static int connect_client(struct kafka_client *client, const char *brokers, const char *const *options,
                          size_t option_count, struct error *err)
{
    char problem[200];
    rd_kafka_conf_t *conf = kafka_configure(brokers, options, option_count, err);
    if (!conf)
        return -1;
    rd_kafka_conf_set_opaque(conf, client);
    limit_fetches(conf, options, option_count);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if ((client->handle = rd_kafka_new(RD_KAFKA_CONSUMER, conf, problem, sizeof problem)))
        return 0;
    rd_kafka_conf_destroy(conf);
    return error_set(err, "22023", NULL, "could not set up Kafka: %s", problem);
}

static void note_topic(struct kafka_client *client, const rd_kafka_metadata_topic_t *topic)
{
    struct kafka_watch *watch = client->watches;
    while (watch && strcmp(watch->name, topic->topic) != 0)
        watch = watch->next;
    if (!watch)
        return;
    if (topic->err && topic->err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        kafka_client_report(client, watch->name, rd_kafka_err2str(topic->err));
    else if (topic->partition_cnt > watch->partition_count && topic->partition_cnt <= TOPIC_MAX_PARTITIONS)
        watch->partition_count = topic->partition_cnt;
}

/* Asks about every topic that has a handle. It runs without the mutex. */
static void survey(struct kafka_client *client)
{
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, 0, NULL, &metadata, REQUEST_TIMEOUT_MS);
    rd_kafka_poll(client->handle, 0); /* Its reports name the broker and the cause, so they go first. */
    if (code) {
        on_error(client->handle, code, rd_kafka_err2str(code), client);
        return;
    }
    if (client->unreachable && client->quiet_until_us) {
        log_line(LOG_INFO, "Kafka answers again");
        client->quiet_until_us = 0;
    }
    client->unreachable = false;
    pthread_mutex_lock(&client->mutex);
    for (int i = 0; i < metadata->topic_cnt; i++)
        note_topic(client, &metadata->topics[i]);
    pthread_mutex_unlock(&client->mutex);
    rd_kafka_metadata_destroy(metadata);
    client->news = true;
    wake_signal(client->wake_fd);
}

static int64_t next_survey_us(const struct kafka_client *client)
{
    int64_t wait_ms = SURVEY_EVERY_MS;
    for (const struct kafka_watch *watch = client->watches; watch; watch = watch->next)
        if (watch->partition_count <= 0)
            wait_ms = SURVEY_MISSING_EVERY_MS;
    return clock_monotonic_us() + wait_ms * 1000;
}

/* Any request to the partition's leader wakes that broker's thread. */
static void send_nudge(struct kafka_client *client)
{
    char topic[sizeof client->nudge_topic];
    int32_t partition = client->nudge_partition;
    int64_t low, high;
    memcpy(topic, client->nudge_topic, sizeof topic);
    client->nudge_topic[0] = '\0';
    pthread_mutex_unlock(&client->mutex);
    rd_kafka_query_watermark_offsets(client->handle, topic, partition, &low, &high, REQUEST_TIMEOUT_MS);
    pthread_mutex_lock(&client->mutex);
}

static void *run(void *opaque)
{
    struct kafka_client *client = opaque;
    pthread_mutex_lock(&client->mutex);
    while (!client->stopping) {
        if (clock_monotonic_us() >= client->survey_due_us) {
            client->survey_due_us = next_survey_us(client);
            pthread_mutex_unlock(&client->mutex);
            survey(client);
            pthread_mutex_lock(&client->mutex);
        } else if (!client->nudge_topic[0]) {
            wake_wait_until(&client->changed, &client->mutex, client->survey_due_us);
        }
        if (client->nudge_topic[0] && !client->stopping)
            send_nudge(client);
    }
    pthread_mutex_unlock(&client->mutex);
    return NULL;
}

static void free_client(struct kafka_client *client)
{
    if (client->handle)
        rd_kafka_destroy(client->handle);
    pthread_cond_destroy(&client->changed);
    pthread_mutex_destroy(&client->mutex);
    free(client);
}

struct kafka_client *kafka_client_create(const char *brokers, const char *const *options, size_t option_count,
                                         int wake_fd, struct error *err)
{
    struct kafka_client *client = calloc(1, sizeof *client);
    if (!client) {
        error_no_memory(err);
        return NULL;
    }
    client->wake_fd = wake_fd;
    pthread_mutex_init(&client->mutex, NULL);
    wake_init_condition(&client->changed);
    if (connect_client(client, brokers, options, option_count, err) == 0 &&
        wake_start_thread(&client->thread, "ectype-kafka", run, client, err) == 0)
        return client;
    free_client(client);
    return NULL;
}

static void signal_and_unlock(struct kafka_client *client)
{
    pthread_cond_signal(&client->changed);
    pthread_mutex_unlock(&client->mutex);
}

void kafka_client_destroy(struct kafka_client *client)
{
    pthread_mutex_lock(&client->mutex);
    client->stopping = true;
    signal_and_unlock(client);
    pthread_join(client->thread, NULL);
    free_client(client);
}

rd_kafka_t *kafka_client_handle(struct kafka_client *client)
{
    return client->handle;
}

void kafka_client_watch(struct kafka_client *client, struct kafka_watch *watch)
{
    pthread_mutex_lock(&client->mutex);
    watch->partition_count = -1;
    watch->next = client->watches;
    client->watches = watch;
    client->survey_due_us = 0;
    signal_and_unlock(client);
}

void kafka_client_unwatch(struct kafka_client *client, struct kafka_watch *watch)
{
    pthread_mutex_lock(&client->mutex);
    struct kafka_watch **link = &client->watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    pthread_mutex_unlock(&client->mutex);
}

bool kafka_client_take_news(struct kafka_client *client)
{
    return client->news && atomic_exchange(&client->news, false);
}

void kafka_client_nudge(struct kafka_client *client, const char *topic, int32_t partition)
{
    pthread_mutex_lock(&client->mutex);
    snprintf(client->nudge_topic, sizeof client->nudge_topic, "%s", topic);
    client->nudge_partition = partition;
    signal_and_unlock(client);
}
