/* A broker in memory, whose reader gets the partitions in any order and at any pace. */
#pragma once

#include "base/buffer.h"
#include "ingest/log/event_log.h"

enum { FAKE_TOPICS = 8, FAKE_PARTITIONS = 3, FAKE_MESSAGES = 4096 };

struct fake_message {
    char *key, *value; /* either may be NULL */
    bool removed;      /* by compaction or expiry */
};

struct fake_partition {
    struct fake_message messages[FAKE_MESSAGES];
    int64_t written, stored; /* the messages between are on their way to the broker */
    int64_t read_offset;
    bool reading, held, told_end;
    bool lagging; /* the reader gets none of it for now */
};

struct log_topic {
    const char *name;
    int32_t partition_count;
    struct fake_partition partitions[FAKE_PARTITIONS];
    void *owner;
    bool announced;
};

struct fake_log {
    struct event_log base;
    struct log_topic topics[FAKE_TOPICS];
    uint64_t *random;
};

/* The caller names the topics, and gives them partitions. One that it does not name has none. */
struct fake_log *fake_log_create(uint64_t *random, bool can_hold);
void fake_log_free(struct fake_log *log);

/* It copies both. */
void fake_log_write(struct fake_partition *partition, const char *key, const char *value);
/* Loses the messages that are on their way. */
void fake_log_lose(struct fake_partition *partition);
/* Removes each stored message whose key comes again. */
void fake_log_compact(struct fake_partition *partition);
