#include "ingest/discovery/probe.h"

#include "ingest/discovery/announcement.h"
#include "ingest/discovery/evolve.h"
#include "ingest/discovery/topics.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FAULTS = 100 };

struct partition {
    enum { PARTITION_READING, PARTITION_AT_END, PARTITION_WAITING, PARTITION_DONE } state;
    int64_t waiting_offset;
};

struct topic_probe {
    struct event_log *log;
    struct log_topic *topic;
    struct schema_registry *registry;
    char name[TOPIC_MAX_BYTES + 1];
    struct slice schema_part, table_part;
    struct partition *partitions;
    int32_t partition_count;

    struct table table; /* without columns until one is found */
    struct arena arena;
    struct probe_fault fault; /* the first */
    size_t fault_count;
};

struct topic_probe *probe_open(struct event_log *log, struct schema_registry *registry, const char *prefix,
                               const char *topic, struct error *err)
{
    struct topic_probe *probe = calloc(1, sizeof *probe);
    if (!probe) {
        error_no_memory(err);
        return NULL;
    }
    probe->log = log;
    probe->registry = registry;
    snprintf(probe->name, sizeof probe->name, "%s", topic);
    topic_split(prefix, probe->name, &probe->schema_part, &probe->table_part);
    probe->topic = log->methods->open_topic(log, topic, probe, err);
    if (probe->topic)
        return probe;
    free(probe);
    return NULL;
}

void probe_close(struct topic_probe *probe)
{
    probe->log->methods->close_topic(probe->topic);
    arena_free(&probe->arena);
    free(probe->partitions);
    free(probe);
}

static void note_fault(struct topic_probe *probe, const struct log_item *item, const struct error *cause)
{
    if (probe->fault_count++ == 0)
        probe->fault = (struct probe_fault){item->partition, item->offset, *cause};
}

static void add_partitions(struct topic_probe *probe, const struct log_item *item)
{
    struct partition *grown = realloc(probe->partitions, ((size_t)item->partition + 1) * sizeof *grown);
    if (!grown) {
        error_no_memory(&probe->fault.cause);
        probe->fault_count = MAX_FAULTS;
        return;
    }
    probe->partitions = grown;
    for (; probe->partition_count < item->partition; probe->partition_count++) {
        grown[probe->partition_count] = (struct partition){PARTITION_READING};
        probe->log->methods->read_from(probe->topic, probe->partition_count, OFFSET_START);
    }
}

static int describe_table(const struct topic_probe *probe, struct decoder *decoder,
                          const struct log_item *item, const struct event *event, struct arena *arena,
                          struct table *table, struct error *err)
{
    const struct origin *origin = &event->origin;
    struct derived_table derived;
    *table = (struct table){
        .schema =
            arena_string(arena, topic_restore_name(probe->schema_part,
                                                   origin->schema.size ? origin->schema : origin->database)),
        .name = arena_string(arena, topic_restore_name(probe->table_part, origin->table)),
        .topic = probe->name,
        .format = decoder_detect_format(item->value),
        .lineage = {.discovered = true,
                    .schema_hash = event->schema_hash,
                    .place = evolve_place_of(item, event)},
    };
    if (origin->clone_part) {
        if (text_check(origin->schema, err) != 0 || text_check(origin->table, err) != 0)
            return -1;
        table->schema = arena_string(arena, origin->schema);
        table->name = arena_string(arena, origin->table);
        table->lineage.place.position = origin->position.minor;
    }
    if (!table->schema || !table->name)
        return error_no_memory(err);
    if (origin->clone_part == CLONE_OPENING)
        return announcement_read(item->value, arena, table, err);
    if (origin->clone_part)
        return error_set(err, "22000", "Clone into a new prefix.", "the start of the topic has expired");
    if (evolve_derive(decoder, item->key, event, table->name, arena, &derived, err) != 0)
        return -1;
    table->columns = derived.columns;
    table->column_count = derived.column_count;
    table->key = (struct index){.unique = true, .columns = derived.key, .column_count = derived.key_count};
    return 0;
}

/* Returns 1 if the message describes a table, 0 if it is not about a row, or -1. */
static int examine(struct topic_probe *probe, const struct log_item *item, struct error *err)
{
    struct decoder *decoder = decoder_create(decoder_detect_format(item->value), probe->registry, err);
    struct arena arena = {0};
    struct event event;
    struct table table;
    int status = decoder ? decoder_decode(decoder, item->key, item->value, &event, err) : -1;
    if (status == 0 &&
        (event.origin.clone_part == CLONE_OPENING ||
         (event.op != EVENT_NOTHING && event.op != EVENT_TOMBSTONE && event.op != EVENT_TRUNCATE)))
        status = describe_table(probe, decoder, item, &event, &arena, &table, err) == 0 ? 1 : -1;
    if (status > 0 &&
        (!probe->table.columns || evolve_is_earlier(&table.lineage.place, &probe->table.lineage.place))) {
        struct arena replaced = probe->arena;
        probe->arena = arena;
        probe->table = table;
        arena = replaced;
    }
    arena_free(&arena);
    decoder_destroy(decoder);
    return status;
}

void probe_take(struct topic_probe *probe, const struct log_item *item)
{
    if (item->kind == ITEM_PARTITIONS) {
        add_partitions(probe, item);
        return;
    }
    struct partition *partition = &probe->partitions[item->partition];
    if (partition->state == PARTITION_WAITING || partition->state == PARTITION_DONE)
        return;
    struct error err;
    int status = item->kind == ITEM_MESSAGE && item->value.size > 0 ? examine(probe, item, &err) : 0;
    if (item->kind == ITEM_END)
        partition->state = PARTITION_AT_END;
    else if (status < 0 && decoder_must_retry(&err))
        *partition = (struct partition){PARTITION_WAITING, item->offset};
    else if (status < 0 || item->kind == ITEM_LOST)
        note_fault(probe, item, status < 0 ? &err : item->cause);
    if (status > 0 || item->kind == ITEM_LOST || probe->fault_count >= MAX_FAULTS)
        partition->state = PARTITION_DONE;
    if (partition->state == PARTITION_WAITING || partition->state == PARTITION_DONE)
        probe->log->methods->stop_reading(probe->topic, item->partition);
}

void probe_retry(struct topic_probe *probe)
{
    for (int32_t i = 0; i < probe->partition_count; i++)
        if (probe->partitions[i].state == PARTITION_WAITING) {
            probe->partitions[i].state = PARTITION_READING;
            probe->log->methods->read_from(probe->topic, i, probe->partitions[i].waiting_offset);
        }
}

enum probe_outcome probe_outcome(const struct topic_probe *probe)
{
    bool settled = probe->partition_count > 0;
    for (int32_t i = 0; i < probe->partition_count; i++)
        settled = settled && (probe->partitions[i].state == PARTITION_AT_END ||
                              probe->partitions[i].state == PARTITION_DONE);
    if (probe->table.columns)
        return settled ? PROBE_FOUND : PROBE_READING;
    if (probe->fault_count >= MAX_FAULTS)
        return PROBE_HOPELESS;
    return !settled ? PROBE_READING : probe->fault_count > 0 ? PROBE_STUCK : PROBE_EMPTY;
}

struct table *probe_table(struct topic_probe *probe)
{
    return &probe->table;
}

const struct probe_fault *probe_fault(const struct topic_probe *probe)
{
    return &probe->fault;
}
