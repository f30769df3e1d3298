/* ingest/sources.h: the topics that tables follow, and how far each table has read each partition.
 *
 * A position moves with the open epoch and is kept or undone with it, so rows and offsets always agree. Where
 * a transaction topic marks the source's transactions, an epoch holds only whole ones, in the order of their
 * commits. ingest/assembly/parts.h has the design. Only the writer's thread may call. */
#pragma once

#include "base/buffer.h"
#include "ingest/log/event_log.h"
#include "ingest/status_board.h"
#include "storage/transaction.h"

struct sources;

/* The log, the status and the registry are borrowed. */
struct sources_options {
    struct event_log *log;
    struct status *status;
    const char *data_folder;
    const char *topic_prefix, *transaction_topic; /* either may be NULL, as may the registry */
    struct schema_registry *registry;
    int64_t (*clock_us)(void); /* NULL for the monotonic clock */

    /* In a cluster, what administrators skip is kept in the control log and not in the data folder. */
    int (*log_skip)(void *context, struct slice skip, struct error *err);
    void *context;
    struct slice skips;     /* all that log_skip() was ever given, end to end; borrowed for the call */
    bool keeps_tables_open; /* for the first sources_follow_new(): those that are not blocked need no loading
                             */
};

struct sources *sources_create(const struct sources_options *options, struct error *err);
void sources_destroy(struct sources *sources);

/* Starts to follow the transaction's tables that have a topic and are not followed yet. */
int sources_follow_new(struct sources *sources, struct transaction *transaction, struct error *err);
/* Stops following the tables that are not in this published catalog. No epoch may be open. */
void sources_forget_missing(struct sources *sources, const struct catalog *catalog);

enum read_outcome {
    READ_NOTHING,     /* discard, and wait for the log, or for a tenth of a second */
    READ_NOTHING_YET, /* discard, and call again */
    READ_WHOLE,       /* publish */
    /* The transaction holds half of one of the source's. It must be given again, and nothing else done in it.
     */
    READ_HALF,
    READ_HALF_WAITING, /* the same, after waiting */
};

/* Applies what the log has ready, up to a few milliseconds' worth, or `limit` source transactions and lone
 * events, which it counts in `count`. Returns an enum read_outcome, or -1; then the transaction must be
 * discarded. Any failure but 53200 has been dealt with, so that it does not come again. */
int sources_read(struct sources *sources, struct transaction *transaction, size_t limit, size_t *count,
                 struct error *err);
/* One of these follows the end of every transaction that sources_read() has worked on. */
void sources_commit(struct sources *sources);
void sources_discard(struct sources *sources);

/* Whether something waits for a moment to pass, so that the next read should come soon. */
bool sources_in_a_hurry(const struct sources *sources);
/* For ectype.sources: whether events are left unread because memory is full. */
void sources_show_paused(struct sources *sources, bool paused);

/* Appends the state as of the last published epoch: offsets, the last source commit, and how far tables have
 * loaded. The caller checks `out->failed`. A stop is not saved: the same event causes it again. */
void sources_save(const struct sources *sources, struct buffer *out);
/* Comes once, after sources_follow_new() on the restored catalog, which may hold newer
 * tables and lack dropped ones. Tables open once they have caught up. XX001 if the bytes are bad. */
int sources_restore(struct sources *sources, struct slice saved, struct error *err);
/* Returns false if the bytes are bad. */
bool sources_saved_progress(struct slice saved, struct progress *progress);
/* Appends what a table on another node takes as its `lineage.start`, to go on from where this one was.
 * Returns false if the table has no reader, or the bytes are bad. Any thread may call. */
bool sources_saved_start(struct slice saved, uint32_t table_id, struct buffer *out);
/* Visits each partition that is followed, with the lowest offset that a restart from sources_save() would
 * read; that is OFFSET_START if it needs them all. */
void sources_visit_needed(const struct sources *sources,
                          void (*visit)(void *context, const char *topic, int32_t partition, int64_t offset),
                          void *context);

enum { ANY_TABLE = 0 };

/* Whether the table, or ANY_TABLE, is still loading. */
bool sources_loading(const struct sources *sources, uint32_t table_id);
/* When, on the monotonic clock, a table last came nearer to the end of a partition. */
int64_t sources_last_catching_up_us(const struct sources *sources);
/* Whether the table has been stopped, and if so, why. */
bool sources_stopped(const struct sources *sources, uint32_t table_id, struct error *cause);
/* Goes on with the table, or with all that has stopped, at the same event or after it. No epoch may be open.
 */
int sources_resume(struct sources *sources, uint32_t table_id, bool skip, struct error *err);
