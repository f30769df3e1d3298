/* ingest/log/event_log.h: where change events come from: topics of numbered partitions, in which messages
 * have rising offsets. Kafka and the embedded log both look like this. One thread uses a log, and it never
 * waits for the network or for messages. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { MESSAGE_MAX_BYTES = 100 << 20, TOPIC_MAX_PARTITIONS = 100000 };

/* Stands for the oldest message that a partition still has, and is below every offset. */
enum { OFFSET_START = -1 };

/* The SQLSTATE of an ITEM_LOST whose messages have expired. */
#define LOG_EXPIRED "72000"

enum log_item_kind {
    ITEM_MESSAGE,
    ITEM_END,        /* all that the partition held when reading began has been delivered */
    ITEM_PARTITIONS, /* the topic has `partition` partitions: 0 if it does not exist yet */
    ITEM_LOST,       /* the partition cannot be read on without a gap */
};

struct log_item {
    enum log_item_kind kind;
    void *owner; /* as given to open_topic() */
    int32_t partition;
    int64_t offset;
    struct slice key, value;   /* empty if null */
    const struct error *cause; /* of ITEM_LOST */
};

struct event_log;
struct log_topic;

struct event_log_methods {
    /* The first ITEM_PARTITIONS follows as soon as the log knows, and another whenever the count grows. */
    struct log_topic *(*open_topic)(struct event_log *log, const char *name, void *owner, struct error *err);
    void (*close_topic)(struct log_topic *topic);

    /* Delivers a partition from `offset` on, and no more of what it was delivering. ITEM_END comes anew. */
    void (*read_from)(struct log_topic *topic, int32_t partition, int64_t offset);
    void (*stop_reading)(struct log_topic *topic, int32_t partition);

    /* Gives the next item, if one is ready. It is borrowed until the next call of any method. */
    bool (*next)(struct event_log *log, struct log_item *item);

    /* After every topic is closed. */
    void (*destroy)(struct event_log *log);

    /* These may be NULL. Holding keeps a partition's items back, and loses none; read_from() ends it. */
    void (*hold)(struct log_topic *topic, int32_t partition, bool held);
    /* The offset after the last message, as far as the log knows without asking; or -1. */
    int64_t (*end_offset)(struct log_topic *topic, int32_t partition);
};

struct event_log {
    const struct event_log_methods *methods;
    int wake_fd; /* once next() has returned false, it becomes readable when there may be more */
    /* While it is set, a topic that is opened must have lost nothing: its start is offset 0, and what has
     * expired is a loss like any other. The embedded log is always so. */
    bool demands_all;
};

struct event_log *embedded_log_open(const char *data_folder, struct error *err);

/* Fails only for bad options: brokers that do not answer are reported in the node's log, and tried again. */
struct event_log *kafka_log_open(const char *brokers, const char *const *options, size_t option_count,
                                 struct error *err);
