/* ingest/ingest.h: the one writer of a store. It replays the control log, follows the tables' topics, and
 * turns both into epochs on a thread of its own. Any thread may make these calls, unless they say otherwise.
 */
#pragma once

#include "ingest/epoch_sink.h"
#include "ingest/status.h"
#include "storage/catalog.h"
#include "storage/change.h"
#include "storage/store.h"

struct ingest_options {
    const char *data_folder;          /* made if it is missing */
    const char *kafka_brokers;        /* NULL for the embedded log */
    const char *const *kafka_options; /* KEY=VALUE, for librdkafka */
    size_t kafka_option_count;
    const char *topic_prefix;         /* Debezium's, or NULL */
    const char *transaction_topic;    /* NULL for the prefix's own */
    const char *schema_registry;      /* its URL, or NULL */
    int64_t checkpoint_interval_us;   /* 0 for none but on request and at the stop */
    const struct epoch_sink *cluster; /* NULL for a lone node */
};

struct ingest;

/* Locks the data folder, fills `store`, which must be empty, from a checkpoint and the control log, and
 * starts the writer. In a cluster the store is left to the cluster to fill. The options must outlive it. */
struct ingest *ingest_start(struct store *store, const struct ingest_options *options, struct error *err);

/* Whether the node should serve; once true it stays true. That is when every table has reached the end of its
 * topic, or cannot for now, as when Kafka has been silent for some seconds. A table that is still behind then
 * refuses queries until it has caught up. Waits up to `timeout_ms` for it, which may be 0. */
bool ingest_wait_ready(struct ingest *ingest, int timeout_ms);

/* Ends the writer. Calls that wait for it, now or later, fail with 57P01. Use it to release the workers. */
void ingest_interrupt(struct ingest *ingest);
/* Interrupts if need be, takes a checkpoint, and frees. No other call may be running, and every load must
 * have been freed. */
void ingest_stop(struct ingest *ingest);

/* It lives as long as `ingest`. */
struct status *ingest_status(struct ingest *ingest);

/* For discovery. It reports to the writer's own status, which in a cluster reaches every node's. */
struct status *ingest_own_status(struct ingest *ingest);
/* Whether this node reads the logs: it is alone, or is the sequencer. */
bool ingest_is_leading(struct ingest *ingest);
/* Appends the topic of every table that was ever made, each with a zero byte. */
int ingest_list_topics(struct ingest *ingest, struct buffer *topics, struct error *err);

/* Both block, and fail with 55000 if nothing has stopped. They act on one table, or on all that has stopped
 * if `table_id` is 0. Resuming tries the event again. Skipping passes over it, durably, and resumes. */
int ingest_resume(struct ingest *ingest, uint32_t table_id, struct error *err);
int ingest_skip(struct ingest *ingest, uint32_t table_id, struct error *err);

/* The calls below block. They behave as their namesakes in sql/command/log_writer.h. */
int ingest_define(struct ingest *ingest, const struct change *changes, size_t count, struct error *notice,
                  struct error *err);
struct load *ingest_load_begin(struct ingest *ingest, const struct table *table, struct error *err);
int ingest_load_row(struct load *load, const struct value *row, uint64_t line, struct error *err);
int ingest_load_commit(struct load *load, uint64_t *failed_line, struct error *err);
void ingest_load_free(struct load *load);
int ingest_checkpoint(struct ingest *ingest, struct error *err);
int ingest_replicate(struct ingest *ingest, const struct catalog *catalog, const struct replica_step *step,
                     struct error *notice, struct error *err);

/* Zeroed, it is ready for the tables of one snapshot. */
struct seeding {
    struct slice seed;                     /* of the last table: see ingest/seed/seed.h */
    char position[POSITION_MAX_BYTES + 1]; /* the source's, or empty */
    struct slice saved;
};

/* It does not block. Fails with 40001 if the epoch's position was not recorded; then the next ones' are. */
int ingest_seed(struct ingest *ingest, uint64_t epoch, const struct table *table, struct arena *arena,
                struct seeding *seeding, struct error *err);
