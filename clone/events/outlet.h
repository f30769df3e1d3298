/* clone/events/outlet.h: appends to topics of one partition, in Kafka or in the embedded log. Whatever
 * happens, a topic holds a prefix of what was appended. After a failure, close the outlet.
 * Any thread may append and flush. */
#pragma once

#include "base/topic_name.h"
#include "clone/location.h"
#include "ingest/log/topic_file.h"

#include <librdkafka/rdkafka.h>
#include <pthread.h>
#include <stdatomic.h>

struct outlet_topic {
    struct outlet_topic *next;
    char name[TOPIC_MAX_BYTES + 1];
    rd_kafka_topic_t *kafka;
    struct topic_appender appender; /* of the embedded log */
    pthread_mutex_t mutex;          /* over that */
};

struct outlet {
    const char *data_folder; /* NULL for Kafka */
    rd_kafka_t *producer, *consumer;
    atomic_int failure; /* of the first message that Kafka has refused */
    const atomic_bool *stopping;
    struct outlet_topic *topics;
};

/* `stopping` may be NULL; it ends waits for Kafka. Closing is safe after a failure, and on a zeroed outlet.
 */
int outlet_open(struct outlet *outlet, const struct location *location, const atomic_bool *stopping,
                struct error *err);
void outlet_close(struct outlet *outlet);

/* Finds or makes it. It lives as long as the outlet. */
struct outlet_topic *outlet_topic(struct outlet *outlet, const char *name, struct error *err);
/* Fills `value` with that of the topic's last message. It stays empty if there is none. */
int outlet_read_last(struct outlet *outlet, struct outlet_topic *topic, struct buffer *value,
                     struct error *err);

int outlet_append(struct outlet *outlet, struct outlet_topic *topic, struct slice key, struct slice value,
                  struct error *err);
/* On success all that was appended is durable. */
int outlet_flush(struct outlet *outlet, struct error *err);
