/* ingest/status.h: what ingest has published, for the ectype.* views and for sessions that ask for freshness.
 * Any thread may call. No call waits for an epoch: a lock is held only while a few rows are copied. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/histogram.h"
#include "storage/change.h"

enum { STATUS_MAX_BATCHES = 1024, STATUS_MAX_REJECTS = 256, POSITION_MAX_BYTES = 127 };

/* ingest_status() gives it. */
struct status;

/* One partition of the topic of one table. The transaction and heartbeat topics have rows without a table.
 * A topic that does not exist yet has one row, of partition -1. */
struct source_row {
    char schema[NAME_MAX_BYTES + 1], table[NAME_MAX_BYTES + 1]; /* empty if there is no table */
    char topic[TOPIC_MAX_BYTES + 1];
    int32_t partition;
    bool is_loading;         /* its table has yet to open, whether or not it is paused */
    const char *state;       /* "loading", "following", "stopped", or "paused" while memory is short */
    const char *consistency; /* "transaction" or "key" */
    int64_t next_offset, end_offset, lag;  /* the lag is in events; each is -1 if it is not known */
    char position[POSITION_MAX_BYTES + 1]; /* the source's, as text; empty if it is not known */
};

/* What one epoch took from one partition. */
struct batch_row {
    uint64_t batch;
    char topic[TOPIC_MAX_BYTES + 1];
    int32_t partition;
    int64_t first_offset, last_offset;
    int64_t rows;         /* events that were applied */
    int64_t duration_us;  /* of the whole epoch */
    int64_t published_us; /* since 1970 */
};

struct reject_row {
    char schema[NAME_MAX_BYTES + 1], table[NAME_MAX_BYTES + 1]; /* empty for the transaction topic */
    char topic[TOPIC_MAX_BYTES + 1];
    int32_t partition;
    int64_t offset;
    char sqlstate[6];
    char cause[448], hint[160];
    bool skipped;        /* or else ingest stopped at it */
    int64_t rejected_us; /* since 1970 */
};

/* Each copies its rows into `arena`, the oldest first. */
int status_sources(struct status *status, struct arena *arena, struct source_row **rows, size_t *count,
                   struct error *err);
int status_batches(struct status *status, struct arena *arena, struct batch_row **rows, size_t *count,
                   struct error *err);
int status_rejects(struct status *status, struct arena *arena, struct reject_row **rows, size_t *count,
                   struct error *err);

/* Since the node started. */
struct status_totals {
    _Atomic uint64_t rows, rejects;
    struct histogram batches;
};

const struct status_totals *status_totals(const struct status *status);

/* The two calls below move only with the source's commits and heartbeats, and only after the epoch that holds
 * them is published. So ask first, and pin the snapshot afterwards. */

/* Whether a PostgreSQL LSN or a MySQL GTID has been reached: 1, 0, or -1 (22023) if it is neither. An LSN
 * that lies beyond the last commit is reached by the next commit or heartbeat. */
int status_reached(struct status *status, struct slice position, struct error *err);

/* The source's time, since 1970, of the last commit or heartbeat; 0 if there has been none. */
int64_t status_fresh_as_of_us(struct status *status);
