#include "ingest/sources.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/reader.h"
#include "ingest/apply.h"
#include "ingest/format/decoder.h"
#include "storage/change.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* An epoch ends when the log has no more, so it is one event when idle and this long under load. */
enum { EPOCH_MAX_US = 20000, ITEMS_PER_CLOCK_READING = 128 };

#define NEVER INT64_MAX

struct position {
    int64_t next, committed; /* offsets to read from: with the open epoch, and without it */
    int64_t stop;            /* the first offset that is not applied, or NEVER */
    bool at_end;
};

enum follower_state { FOLLOWER_LOADING, FOLLOWER_OPENING /* in the open epoch */, FOLLOWER_OPEN };

struct follower {
    struct follower *next;
    uint32_t table_id;
    const struct table *table; /* during sources_read(), once it is needed */
    struct applier *applier;
    struct position *positions;
    enum follower_state state;
    struct error stop_cause;
};

struct source {
    struct source *next;
    char name[TOPIC_MAX_BYTES + 1];
    struct log_topic *topic;
    struct decoder *decoder;
    struct follower *followers;
    int32_t partition_count;
    int32_t announced_count; /* -1 until the log knows; above `partition_count` if memory was short */
    bool moved;              /* in the open epoch */
};

struct sources {
    struct event_log *log;
    struct source *first;
    size_t loading_count;
    bool catching_up; /* in the open epoch */
    int64_t last_catching_up_us;
};

struct sources *sources_create(struct event_log *log, struct error *err)
{
    struct sources *sources = malloc(sizeof *sources);
    if (sources)
        *sources = (struct sources){log, .last_catching_up_us = clock_monotonic_us()};
    else
        error_no_memory(err);
    return sources;
}

void sources_destroy(struct sources *sources)
{
    sources_forget_missing(sources, NULL);
    free(sources);
}

static struct follower *find_follower(const struct sources *sources, uint32_t table_id)
{
    for (struct source *source = sources->first; source; source = source->next)
        for (struct follower *follower = source->followers; follower; follower = follower->next)
            if (follower->table_id == table_id)
                return follower;
    return NULL;
}

bool sources_loading(const struct sources *sources, uint32_t table_id)
{
    const struct follower *follower = table_id == ANY_TABLE ? NULL : find_follower(sources, table_id);
    return follower ? follower->state != FOLLOWER_OPEN : table_id == ANY_TABLE && sources->loading_count > 0;
}

int64_t sources_last_catching_up_us(const struct sources *sources)
{
    return sources->last_catching_up_us;
}

bool sources_stopped(const struct sources *sources, uint32_t table_id, struct error *cause)
{
    const struct follower *follower = find_follower(sources, table_id);
    if (!follower || !follower->stop_cause.sqlstate[0])
        return false;
    *cause = follower->stop_cause;
    return true;
}

static void read_from_lowest(struct sources *sources, struct source *source, int32_t partition)
{
    int64_t lowest = NEVER;
    for (struct follower *follower = source->followers; follower; follower = follower->next) {
        struct position *position = &follower->positions[partition];
        position->at_end = position->next >= position->stop;
        if (!position->at_end && position->next < lowest)
            lowest = position->next;
    }
    if (lowest == NEVER)
        sources->log->methods->stop_reading(source->topic, partition);
    else
        sources->log->methods->read_from(source->topic, partition, lowest);
}

static int grow_positions(struct follower *follower, int32_t from, int32_t count, struct error *err)
{
    struct position *grown = realloc(follower->positions, ((size_t)count + 1) * sizeof *grown);
    if (!grown)
        return error_no_memory(err);
    for (int32_t i = from; i < count; i++)
        grown[i] = (struct position){OFFSET_START, OFFSET_START, NEVER, false};
    follower->positions = grown;
    return 0;
}

static int add_partitions(struct sources *sources, struct source *source, struct error *err)
{
    if (source->partition_count >= source->announced_count)
        return 0;
    for (struct follower *follower = source->followers; follower; follower = follower->next)
        if (grow_positions(follower, source->partition_count, source->announced_count, err) != 0)
            return -1;
    while (source->partition_count < source->announced_count)
        read_from_lowest(sources, source, source->partition_count++);
    return 0;
}

static struct source *find_or_open_source(struct sources *sources, const char *name, struct error *err)
{
    for (struct source *source = sources->first; source; source = source->next)
        if (strcmp(source->name, name) == 0)
            return source;
    struct source *source = calloc(1, sizeof *source);
    if (!source) {
        error_no_memory(err);
        return NULL;
    }
    source->topic = sources->log->methods->open_topic(sources->log, name, source, err);
    if (!source->topic) {
        free(source);
        return NULL;
    }
    snprintf(source->name, sizeof source->name, "%s", name);
    source->announced_count = -1;
    source->next = sources->first;
    sources->first = source;
    return source;
}

static void free_follower(struct follower *follower)
{
    applier_destroy(follower->applier);
    free(follower->positions);
    free(follower);
}

static int follow(struct sources *sources, struct transaction *transaction, const struct table *table,
                  struct error *err)
{
    struct source *source = find_or_open_source(sources, table->topic, err);
    if (!source)
        return -1;
    struct follower *follower = malloc(sizeof *follower);
    if (!follower)
        return error_no_memory(err);
    *follower = (struct follower){source->followers, table->id, .applier = applier_create(table, err)};
    char reason[TOPIC_MAX_BYTES + 64];
    snprintf(reason, sizeof reason, "it is still loading from topic \"%s\"", table->topic);
    if (!follower->applier || grow_positions(follower, 0, source->partition_count, err) != 0 ||
        transaction_block_table(transaction, table, reason, err) != 0) {
        free_follower(follower);
        return -1;
    }
    source->followers = follower;
    sources->loading_count++;
    for (int32_t i = 0; i < source->partition_count; i++)
        read_from_lowest(sources, source, i);
    return 0;
}

int sources_follow_new(struct sources *sources, struct transaction *transaction, struct error *err)
{
    for (size_t i = 0; i < catalog_table_count(transaction_catalog(transaction)); i++) {
        const struct table *table = catalog_table_at(transaction_catalog(transaction), i);
        if (table->topic && !find_follower(sources, table->id) &&
            follow(sources, transaction, table, err) != 0)
            return -1;
    }
    return 0;
}

static void forget_followers(struct sources *sources, struct source *source, const struct catalog *catalog)
{
    for (struct follower **link = &source->followers, *follower; (follower = *link);) {
        if (catalog && catalog_table_by_id(catalog, follower->table_id)) {
            link = &follower->next;
            continue;
        }
        *link = follower->next;
        sources->loading_count -= follower->state != FOLLOWER_OPEN;
        free_follower(follower);
    }
}

void sources_forget_missing(struct sources *sources, const struct catalog *catalog)
{
    for (struct source **link = &sources->first, *source; (source = *link);) {
        forget_followers(sources, source, catalog);
        if (source->followers) {
            link = &source->next;
            continue;
        }
        *link = source->next;
        sources->log->methods->close_topic(source->topic);
        decoder_destroy(source->decoder);
        free(source);
    }
}

static const struct table *table_of(struct follower *follower, const struct transaction *transaction)
{
    if (!follower->table)
        follower->table = catalog_table_by_id(transaction_catalog(transaction), follower->table_id);
    return follower->table;
}

static void stop_follower(const struct source *source, struct follower *follower, const struct table *table,
                          const struct log_item *item, const struct error *cause)
{
    struct position *position = &follower->positions[item->partition];
    position->stop = item->offset > position->next ? item->offset : position->next;
    position->at_end = true;
    log_line(LOG_ERROR,
             "ingest into \"%s.%s\" stopped at topic \"%s\" partition %d offset %" PRId64 ": %s%s%s%s%s",
             table->schema, table->name, source->name, item->partition, position->stop, cause->context,
             cause->context[0] ? ": " : "", cause->message, cause->hint[0] ? ". " : "", cause->hint);
    error_describe(&follower->stop_cause, "01000", cause->hint,
                   "ingest stopped at partition %d offset %" PRId64 ": %s%s%s", item->partition,
                   position->stop, cause->context, cause->context[0] ? ": " : "", cause->message);
}

/* Leaves a partition that no follower can go on in. */
static void leave_if_all_stopped(struct sources *sources, struct source *source, int32_t partition)
{
    for (struct follower *follower = source->followers; follower; follower = follower->next)
        if (follower->positions[partition].stop == NEVER || !follower->positions[partition].at_end)
            return;
    sources->log->methods->stop_reading(source->topic, partition);
}

static int decode(struct source *source, const struct log_item *item, struct event *event, struct error *err)
{
    if (item->key.size + item->value.size > MESSAGE_MAX_BYTES)
        return error_set(err, "54000", NULL, "event is larger than %d bytes", MESSAGE_MAX_BYTES);
    if (!source->decoder)
        source->decoder = decoder_create("debezium", NULL, err);
    if (!source->decoder || decoder_decode(source->decoder, item->key, item->value, event, err) != 0)
        return -1;
    if (event->op == EVENT_TRUNCATE && source->partition_count > 1)
        return error_set(err, "0A000", "Give the topic one partition if its table is ever truncated.",
                         "a truncate has no order against the topic's other partitions");
    return 0;
}

static int take_message(struct sources *sources, struct transaction *transaction, const struct log_item *item,
                        struct error *err)
{
    struct source *source = item->owner;
    struct event event;
    for (struct follower *follower = source->followers; follower; follower = follower->next) {
        struct position *position = &follower->positions[item->partition];
        sources->catching_up = sources->catching_up || !position->at_end;
        if (item->offset >= position->stop)
            position->at_end = true;
        if (item->offset < position->next || item->offset >= position->stop)
            continue;
        const struct table *table = table_of(follower, transaction);
        struct row_change change;
        bool planned = decode(source, item, &event, err) == 0 &&
                       applier_plan(follower->applier, transaction, table, &event, &change, err) == 0;
        if (planned && apply_change(transaction, table, &change, err) == 0) {
            position->next = item->offset + 1;
            continue;
        }
        if (error_is(err, "53200"))
            return -1;
        stop_follower(source, follower, table, item, err);
        if (planned)
            return -1;
    }
    leave_if_all_stopped(sources, source, item->partition);
    return 0;
}

static int take_item(struct sources *sources, struct transaction *transaction, const struct log_item *item,
                     struct error *err)
{
    struct source *source = item->owner;
    source->moved = true;
    if (item->kind == ITEM_MESSAGE)
        return take_message(sources, transaction, item, err);
    if (item->kind == ITEM_PARTITIONS) {
        if (item->partition == 0)
            log_line(LOG_INFO, "topic \"%s\" does not exist yet", source->name);
        source->announced_count = item->partition;
        return add_partitions(sources, source, err);
    }
    for (struct follower *follower = source->followers; follower; follower = follower->next) {
        if (item->kind == ITEM_LOST && follower->positions[item->partition].stop == NEVER)
            stop_follower(source, follower, table_of(follower, transaction), item, item->cause);
        /* A table that lacks the start of its topic never opens. */
        follower->positions[item->partition].at_end =
            item->kind != ITEM_LOST || follower->positions[item->partition].next != OFFSET_START;
    }
    return 0;
}

static bool caught_up(const struct source *source, const struct follower *follower)
{
    for (int32_t i = 0; i < source->partition_count; i++)
        if (!follower->positions[i].at_end)
            return false;
    return source->partition_count == source->announced_count;
}

/* Returns whether it opened any, or -1. */
static int open_tables(struct sources *sources, struct transaction *transaction, struct error *err)
{
    int opened = 0;
    for (struct source *source = sources->first; source; source = source->next)
        for (struct follower *follower = source->followers; follower; follower = follower->next) {
            if (follower->state != FOLLOWER_LOADING || !caught_up(source, follower))
                continue;
            follower->table = NULL;
            if (transaction_block_table(transaction, table_of(follower, transaction), NULL, err) != 0)
                return -1;
            follower->state = FOLLOWER_OPENING;
            source->moved = true;
            opened = 1;
        }
    return opened;
}

int sources_read(struct sources *sources, struct transaction *transaction, size_t limit, size_t *count,
                 struct error *err)
{
    *count = 0;
    for (struct source *source = sources->first; source; source = source->next) {
        for (struct follower *follower = source->followers; follower; follower = follower->next)
            follower->table = NULL;
        if (add_partitions(sources, source, err) != 0)
            return -1;
    }
    int64_t deadline_us = clock_monotonic_us() + EPOCH_MAX_US;
    size_t item_count = 0;
    for (struct log_item item; *count < limit && sources->log->methods->next(sources->log, &item);) {
        *count += item.kind == ITEM_MESSAGE;
        if (take_item(sources, transaction, &item, err) != 0)
            return -1;
        if (++item_count % ITEMS_PER_CLOCK_READING == 0 && clock_monotonic_us() >= deadline_us)
            break;
    }
    if (sources->catching_up)
        sources->last_catching_up_us = clock_monotonic_us();
    sources->catching_up = false;
    int opened = sources->loading_count ? open_tables(sources, transaction, err) : 0;
    return opened != 0 ? opened : item_count > 0;
}

void sources_commit(struct sources *sources)
{
    for (struct source *source = sources->first; source; source = source->next) {
        for (struct follower *follower = source->followers; follower && source->moved;
             follower = follower->next) {
            for (int32_t i = 0; i < source->partition_count; i++)
                follower->positions[i].committed = follower->positions[i].next;
            if (follower->state == FOLLOWER_OPENING) {
                follower->state = FOLLOWER_OPEN;
                sources->loading_count--;
            }
        }
        source->moved = false;
    }
}

void sources_discard(struct sources *sources)
{
    for (struct source *source = sources->first; source; source = source->next) {
        if (!source->moved)
            continue;
        for (struct follower *follower = source->followers; follower; follower = follower->next) {
            for (int32_t i = 0; i < source->partition_count; i++)
                follower->positions[i].next = follower->positions[i].committed;
            if (follower->state == FOLLOWER_OPENING)
                follower->state = FOLLOWER_LOADING;
        }
        for (int32_t i = 0; i < source->partition_count; i++)
            read_from_lowest(sources, source, i);
        source->moved = false;
    }
}

void sources_save(const struct sources *sources, struct buffer *out)
{
    for (const struct source *source = sources->first; source; source = source->next)
        for (const struct follower *follower = source->followers; follower; follower = follower->next) {
            buffer_append_be32(out, follower->table_id);
            buffer_append_be32(out, (uint32_t)source->partition_count);
            for (int32_t i = 0; i < source->partition_count; i++)
                buffer_append_be64(out, (uint64_t)follower->positions[i].committed);
        }
}

static int restore_positions(struct source *source, struct follower *restored, struct slice offsets,
                             struct error *err)
{
    int32_t count = (int32_t)(offsets.size / sizeof(int64_t));
    for (struct follower *follower = source->followers; follower; follower = follower->next)
        if (count > source->partition_count &&
            grow_positions(follower, source->partition_count, count, err) != 0)
            return -1;
    if (count > source->partition_count)
        source->partition_count = count;
    for (int32_t i = 0; i < count; i++)
        restored->positions[i].next = restored->positions[i].committed =
            (int64_t)load_be64(offsets.data + i * sizeof(int64_t));
    return 0;
}

int sources_restore(struct sources *sources, struct transaction *transaction, struct slice saved,
                    struct error *err)
{
    struct reader in = reader_of(saved);
    while (in.rest.size > 0) {
        const struct table *table = catalog_table_by_id(transaction_catalog(transaction), reader_be32(&in));
        struct slice offsets = reader_bytes(&in, reader_be32(&in) * sizeof(int64_t));
        if (table && restore_positions(find_or_open_source(sources, table->topic, err),
                                       find_follower(sources, table->id), offsets, err) != 0)
            return -1;
    }
    for (struct source *source = sources->first; source; source = source->next)
        for (int32_t i = 0; i < source->partition_count; i++)
            read_from_lowest(sources, source, i);
    return in.failed ? error_set(err, "XX001", NULL, "the saved state of ingest is malformed") : 0;
}

void sources_visit_needed(const struct sources *sources,
                          void (*visit)(void *context, const char *topic, int32_t partition, int64_t offset),
                          void *context)
{
    for (const struct source *source = sources->first; source; source = source->next)
        for (int32_t i = 0; i < source->partition_count; i++) {
            int64_t lowest = NEVER;
            for (const struct follower *follower = source->followers; follower; follower = follower->next)
                if (follower->positions[i].committed < lowest)
                    lowest = follower->positions[i].committed;
            visit(context, source->name, i, lowest);
        }
}
