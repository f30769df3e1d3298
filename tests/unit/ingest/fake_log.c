#include "fake_log.h"

#include "check.h"

static struct log_topic *open_topic(struct event_log *base, const char *name, void *owner, struct error *err)
{
    (void)err;
    struct log_topic *topic = ((struct fake_log *)base)->topics;
    while (topic->name && strcmp(topic->name, name) != 0)
        topic++;
    topic->owner = owner;
    topic->announced = false;
    return topic;
}

static void stop_reading(struct log_topic *topic, int32_t partition)
{
    topic->partitions[partition].reading = false;
}

static void close_topic(struct log_topic *topic)
{
    topic->owner = NULL;
    for (int32_t i = 0; i < FAKE_PARTITIONS; i++)
        stop_reading(topic, i);
}

static void read_from(struct log_topic *topic, int32_t number, int64_t offset)
{
    struct fake_partition *partition = &topic->partitions[number];
    CHECK(topic->announced && number < topic->partition_count, "only partitions that exist are read");
    partition->read_offset = offset == OFFSET_START ? 0 : offset;
    partition->reading = true;
    partition->held = partition->told_end = false;
}

static void hold(struct log_topic *topic, int32_t partition, bool held)
{
    topic->partitions[partition].held = held;
}

static struct slice slice_or_null(const char *text)
{
    return slice_of_string(text ? text : "");
}

static bool next_of(struct log_topic *topic, int32_t number, struct log_item *item)
{
    struct fake_partition *partition = &topic->partitions[number];
    if (topic->owner && !topic->announced) {
        topic->announced = true;
        *item = (struct log_item){ITEM_PARTITIONS, topic->owner, topic->partition_count};
        return true;
    }
    if (!partition->reading || partition->held || partition->lagging)
        return false;
    while (partition->read_offset < partition->stored && partition->messages[partition->read_offset].removed)
        partition->read_offset++;
    *item = (struct log_item){ITEM_END, topic->owner, number, partition->read_offset};
    bool told_end = partition->told_end;
    partition->told_end = partition->read_offset == partition->stored;
    if (partition->told_end)
        return !told_end;
    const struct fake_message *message = &partition->messages[partition->read_offset++];
    item->kind = ITEM_MESSAGE;
    item->key = slice_or_null(message->key);
    item->value = slice_or_null(message->value);
    return true;
}

static bool next(struct event_log *base, struct log_item *item)
{
    enum { COUNT = FAKE_TOPICS * FAKE_PARTITIONS };
    struct fake_log *log = (struct fake_log *)base;
    for (uint64_t i = check_random(log->random) % COUNT, end = i + COUNT; i < end; i++)
        if (next_of(&log->topics[i % COUNT / FAKE_PARTITIONS], (int32_t)(i % FAKE_PARTITIONS), item))
            return true;
    return false;
}

struct fake_log *fake_log_create(uint64_t *random, bool can_hold)
{
    static const struct event_log_methods methods[] = {
        {open_topic, close_topic, read_from, stop_reading, next},
        {open_topic, close_topic, read_from, stop_reading, next, .hold = hold},
    };
    struct fake_log *log = calloc(1, sizeof *log);
    CHECK(log, "there is memory");
    log->base = (struct event_log){&methods[can_hold], -1};
    log->random = random;
    return log;
}

void fake_log_free(struct fake_log *log)
{
    for (size_t i = 0; i < FAKE_TOPICS; i++)
        for (size_t j = 0; j < FAKE_PARTITIONS; j++) {
            log->topics[i].partitions[j].stored = 0;
            fake_log_lose(&log->topics[i].partitions[j]);
        }
    free(log);
}

void fake_log_write(struct fake_partition *partition, const char *key, const char *value)
{
    CHECK(partition->written < FAKE_MESSAGES, "the partition has room");
    partition->messages[partition->written++] =
        (struct fake_message){key ? strdup(key) : NULL, value ? strdup(value) : NULL};
}

void fake_log_lose(struct fake_partition *partition)
{
    while (partition->written > partition->stored) {
        struct fake_message *message = &partition->messages[--partition->written];
        free(message->key);
        free(message->value);
    }
}

void fake_log_compact(struct fake_partition *partition)
{
    struct fake_message *messages = partition->messages;
    for (int64_t i = 0; i < partition->stored; i++)
        for (int64_t later = i + 1; later < partition->stored && messages[i].key && !messages[i].removed;
             later++)
            messages[i].removed = messages[later].key && strcmp(messages[i].key, messages[later].key) == 0;
}
