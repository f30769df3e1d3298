/* storage/snapshot.h: the store as it was at one published epoch. Taking and reading one takes no lock and
 * touches no shared counter. A snapshot may move between threads, but only one uses it at a time. */
#pragma once

#include "storage/catalog.h"
#include "storage/store.h"

#include <stdatomic.h>

struct snapshot;

/* How long a reader waits for lines that other nodes hold. Zeroed, it waits as long as the cluster allows. */
struct patience {
    bool never_waits;
    const atomic_bool *interrupted; /* or NULL */
    int64_t deadline_us;            /* on the monotonic clock, or 0 */
};

/* A reader's handle, which holds nothing until it is pinned. Keep it and pin it again and again. */
struct snapshot *snapshot_create(struct store *store, struct error *err);
void snapshot_destroy(struct snapshot *snapshot);

/* Pins the newest published epoch. All that is read through the snapshot is borrowed until it is unpinned. */
void snapshot_pin(struct snapshot *snapshot);
void snapshot_unpin(struct snapshot *snapshot);

/* Fails (72000) if the writer is out of memory and wants back the old images that this pin may hold. Reading
 * stays safe. A client's reader must then unpin soon; the node's own readers need not ask. */
int snapshot_check_revoked(const struct snapshot *snapshot, struct error *err);

/* Another handle on the same epoch, for another thread. Destroy it before the original is unpinned. */
struct snapshot *snapshot_fork(const struct snapshot *original, struct error *err);

/* How many lines of other nodes it has ever read, from the cache or not. */
uint64_t snapshot_borrowed_lines(const struct snapshot *snapshot);
/* The share of the table's shards that only other nodes hold. */
double snapshot_remote_share(const struct snapshot *snapshot, const struct table *table);

/* It holds until the next call or the unpinning. Returns what held before. */
struct patience snapshot_set_patience(struct snapshot *snapshot, struct patience patience);
/* Whether a scan has failed since then only because it might not wait. */
bool snapshot_has_missed(const struct snapshot *snapshot);

uint64_t snapshot_epoch(const struct snapshot *snapshot);
/* NULL unless it is pinned. */
const struct catalog *snapshot_catalog(const struct snapshot *snapshot);

/* Cheap. Exact at the snapshot's epoch, except that shards on other nodes count as they were last reported.
 */
uint64_t snapshot_row_count(struct snapshot *snapshot, const struct table *table);

/* Fails (57P03) while the node joins or restarts with its cluster. Its catalog is then not the cluster's. */
int snapshot_check_store(const struct snapshot *snapshot, struct error *err);
/* Fails (55000) if the table may not be read at this epoch, such as while it loads; or (57P03) if this
 * node is out of touch with its cluster. Cheap. */
int snapshot_check_table(struct snapshot *snapshot, const struct table *table, struct error *err);
