/* ingest/log/kafka_producer.h: appends to partition 0 of the cluster's own topics. Any thread may call. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <librdkafka/rdkafka.h>

enum { PRODUCER_MAX_VALUE_BYTES = 900 << 10, PRODUCER_TIMEOUT_MS = 10000 };

struct kafka_producer;

/* Asked now and then during a wait. A failure ends it. */
struct interruption {
    int (*check)(void *context, struct error *err);
    void *context;
};

/* The options are a consumer's too; those that only a consumer has are passed over. */
struct kafka_producer *kafka_producer_open(const char *brokers, const char *const *options,
                                           size_t option_count, struct error *err);
/* It may be NULL. */
void kafka_producer_close(struct kafka_producer *producer);

/* Makes a topic of one partition that keeps everything, unless it exists. */
int kafka_producer_make_topic(struct kafka_producer *producer, const char *topic, struct error *err);

/* The same, for any client. A size of 0 leaves the broker's limit. */
int kafka_make_topic(rd_kafka_t *handle, const char *topic, int max_message_bytes, struct error *err);
/* An error callback for a client whose calls report outages themselves. */
void kafka_ignore_error(rd_kafka_t *handle, int code, const char *reason, void *opaque);

/* Waits until every in-sync replica has the message. After a failure it may still arrive. */
int kafka_producer_send(struct kafka_producer *producer, const char *topic, struct slice key,
                        struct slice value, struct interruption interruption, int64_t *offset,
                        struct error *err);
