/* ingest/discovery/probe.h: reads the start of one topic, until it knows what table to make for it.
 *
 * The table takes the form of the earliest event with a schema, among the first of each partition. From there
 * evolve.h follows the same changes as the source went through. */
#pragma once

#include "ingest/format/decoder.h"
#include "ingest/log/event_log.h"
#include "storage/change.h"

struct topic_probe;

enum probe_outcome {
    PROBE_READING,
    PROBE_EMPTY,    /* the topic has no rows yet */
    PROBE_FOUND,    /* probe_table() is the table */
    PROBE_STUCK,    /* nothing so far gives a table, as probe_fault() says; later events still may */
    PROBE_HOPELESS, /* the same, and it has given up */
};

struct probe_fault {
    int32_t partition;
    int64_t offset;
    struct error cause;
};

/* The name is one that topic_split() takes. The log, the registry and the prefix are borrowed. Items of the
 * topic have the probe as their owner. */
struct topic_probe *probe_open(struct event_log *log, struct schema_registry *registry, const char *prefix,
                               const char *topic, struct error *err);
void probe_close(struct topic_probe *probe);

void probe_take(struct topic_probe *probe, const struct log_item *item);
/* Reads again what had to wait for the schema registry. */
void probe_retry(struct topic_probe *probe);

enum probe_outcome probe_outcome(const struct topic_probe *probe);
/* Both are the probe's. The key has no name yet. */
struct table *probe_table(struct topic_probe *probe);
const struct probe_fault *probe_fault(const struct topic_probe *probe);
