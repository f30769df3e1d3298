/* ingest/sources.h: the topics that tables follow, and how far each table has read each partition.
 *
 * A position moves with the open epoch and is kept or undone with it, so rows and offsets always agree. Each
 * partition is read once, from the lowest position of the tables that follow it, and a table passes over what
 * it has seen. That one rule serves a restart, a table that joins a topic late, and an epoch that is
 * discarded.
 *
 * A table is loading, and refuses queries, until it has reached the end of every partition. An event that it
 * cannot take stops it in that partition for good. All else goes on, so what a restart shows does not depend
 * on the order in which partitions happen to be read. Only the writer's thread may call. */
#pragma once

#include "base/buffer.h"
#include "ingest/log/event_log.h"
#include "storage/transaction.h"

struct sources;

/* The log is borrowed. */
struct sources *sources_create(struct event_log *log, struct error *err);
void sources_destroy(struct sources *sources);

/* Starts to follow the transaction's tables that have a topic and are not followed yet. */
int sources_follow_new(struct sources *sources, struct transaction *transaction, struct error *err);
/* Stops following the tables that are not in this published catalog. No epoch may be open. */
void sources_forget_missing(struct sources *sources, const struct catalog *catalog);

/* Applies what the log has ready, up to `limit` events or a few milliseconds' worth, and counts the events in
 * `count`. Returns 1 if the transaction may have changed, 0 if there was nothing to do, or -1; then it must
 * be discarded. Any failure but 53200 has been logged, and has stopped a table so that it does not come
 * again. */
int sources_read(struct sources *sources, struct transaction *transaction, size_t limit, size_t *count,
                 struct error *err);
/* One of these follows the end of every transaction that sources_read() has worked on. */
void sources_commit(struct sources *sources);
void sources_discard(struct sources *sources);

/* Appends the state as of the last published epoch: offsets, the last source commit, and which tables are
 * loading. The caller checks `out->failed`. A stop is not saved: the same event causes it again. */
void sources_save(const struct sources *sources, struct buffer *out);
/* Comes once, after sources_follow_new() on the restored catalog and in its transaction, which may hold newer
 * tables and lack dropped ones. It unblocks the tables that had been loaded. XX001 if the bytes are bad. */
int sources_restore(struct sources *sources, struct transaction *transaction, struct slice saved,
                    struct error *err);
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
