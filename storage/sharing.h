/* storage/sharing.h: lines that are read away from their home. cluster/ moves them and keeps them coherent.
 */
#pragma once

#include "storage/line/line.h"
#include "storage/placement.h"

enum { FETCH_MAX_LINES = 64 };

/* The copy of a shard that some lines belong to. */
struct line_owner {
    uint32_t table_id, contents_id; /* the second is the table's id again, or a secondary index's */
    struct copy copy;
};

struct line_request {
    struct line_owner owner;
    uint64_t epoch;
    const line_id *ids; /* the first is needed, and the others probably will be */
    size_t count;
    bool scanning; /* the reader is passing through, and will not be back soon */
    const struct patience *patience;
};

/* The SQLSTATE of a fetch whose home has left the cluster. Another copy may do. */
#define HOME_IS_GONE "08006"

/* The reader's side. Any thread may call. */
struct line_source {
    /* Fails if this node has lost touch with the cluster, and should not answer. */
    int (*check)(struct line_source *source, struct error *err);
    /* The one to read, of those whose homes are members; or NULL. */
    const struct copy *(*choose)(struct line_source *source, const struct copy *copies, size_t count);
    /* Copies the first n of the lines, and returns n; or 0 if it would have to wait and may not; or -1. */
    int (*fetch)(struct line_source *source, const struct line_request *request, struct line *lines,
                 struct error *err);
};

/* Before the first snapshot. */
void sharing_attach(struct store *store, struct line_source *source);

/* The rest is the home's side. */

/* A snapshot that stands for readers on other nodes. */
struct snapshot *sharing_create_snapshot(struct store *store, struct error *err);
/* The epoch must be pinned already, or be the published one, or be open and have all its changes. */
void sharing_pin(struct snapshot *snapshot, uint64_t epoch);
/* On the writer's thread. Appends a uint64_t for the published epoch, and each that this node's readers have.
 */
void sharing_list_pins(struct store *store, struct buffer *epochs);
/* Readers of earlier epochs are asked to let go. */
uint64_t sharing_floor(const struct store *store);

/* NULL unless the snapshot has that copy here. */
const struct shard *sharing_find_shard(struct snapshot *snapshot, const struct line_owner *owner);
/* NULL if there is no such line. `is_newest` says that no later image exists, published or not. */
const struct line *sharing_read(struct snapshot *snapshot, const struct shard *shard, line_id id,
                                bool *is_newest);

/* Visits each line of an earlier epoch that the transaction has changed or freed, as readers see it. */
void sharing_visit_changed(struct transaction *transaction, line_visitor *visit, void *context);
