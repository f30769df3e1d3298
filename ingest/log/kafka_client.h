/* ingest/log/kafka_client.h: a librdkafka consumer, and a thread for the calls that wait for a broker: it
 * counts the partitions of the topics that are watched, and reports outages. */
#pragma once

#include "base/topic_name.h"

#include <librdkafka/rdkafka.h>
#include <stdatomic.h>

struct kafka_client;

/* The caller's, and lent to the client while it is watched. The caller holds a librdkafka handle of that
 * name. */
struct kafka_watch {
    char name[TOPIC_MAX_BYTES + 1];
    atomic_int partition_count; /* -1 until a broker has answered; it never falls */
    struct kafka_watch *next;
};

/* Our settings, and then the user's. The caller owns the result. */
rd_kafka_conf_t *kafka_configure(const char *brokers, const char *const *options, size_t option_count,
                                 struct error *err);

/* The client writes to the eventfd `wake_fd` when it has news. */
struct kafka_client *kafka_client_create(const char *brokers, const char *const *options, size_t option_count,
                                         int wake_fd, struct error *err);
void kafka_client_destroy(struct kafka_client *client);

rd_kafka_t *kafka_client_handle(struct kafka_client *client);

void kafka_client_watch(struct kafka_client *client, struct kafka_watch *watch);
void kafka_client_unwatch(struct kafka_client *client, struct kafka_watch *watch);

/* Whether a broker has answered since the last call. */
bool kafka_client_take_news(struct kafka_client *client);

/* Wakes the thread that fetches this partition. Having found the queue full, it would sleep for a second. */
void kafka_client_nudge(struct kafka_client *client, const char *topic, int32_t partition);

/* Logs a trouble that is being retried, unless one was logged a moment ago. `topic` may be NULL. */
void kafka_client_report(struct kafka_client *client, const char *topic, const char *trouble);
