/* storage/placement.h: the shards of a store, where their copies are, and how that is changed.
 *
 * Shards are kept small enough to be split or moved within one epoch, so no copy is ever half filled. The
 * changes are for the sequencer, when every node has applied all that was posted before. */
#pragma once

#include "storage/relay.h"
#include "storage/snapshot.h"

/* One node's copy of a shard. Copies hold the same entries, but not the same lines. */
struct copy {
    uint64_t id; /* never reused */
    uint64_t home;
};

/* Borrowed until the next change to the table's shards or definition. */
struct shard_info {
    const struct table *table;
    const struct index *index; /* the table's key, for its rows */
    size_t position;           /* among that index's shards, in order of keys */
    uint64_t id;
    const struct copy *copies; /* the first is the owner's */
    size_t copy_count;
    bool is_local;
    uint64_t entry_count, bytes; /* of keys and values; as last reported, unless it is local */
};

/* A result other than 0 ends the visit, and is returned. The visitor may then have changed that shard. */
typedef int shard_visitor(void *context, const struct shard_info *shard);
int placement_visit(struct transaction *transaction, shard_visitor *visit, void *context);
int placement_visit_snapshot(struct snapshot *snapshot, shard_visitor *visit, void *context);

/* Appends the sizes of the shards that this node owns: all of them, or those that are not as last noted. */
void placement_report_sizes(struct transaction *transaction, bool all, struct buffer *out);
/* Takes any number of reports. What it notes is not undone by a discard. */
void placement_note_sizes(struct transaction *transaction, struct slice reports);

/* Splits shards until none that can be split has twice `target_bytes`. Returns how many it did, or -1. */
int placement_split(struct transaction *transaction, uint64_t target_bytes, struct error *err);

/* Gives the shard copies on these members and no others. Those that it has stay, and new ones are filled. */
int placement_move(struct transaction *transaction, const struct shard_info *shard, const uint64_t *homes,
                   size_t count, struct error *err);

/* Fills `homes`, and returns their number. */
typedef size_t shard_homes(void *context, const struct shard_info *shard, uint64_t homes[SHARD_MAX_COPIES]);
/* Gives every shard the homes that `choose` names, and fills no copy. With `anew`, every copy starts empty.
 * Returns 1, 0 if some shard is left without a home, or -1; the caller must discard unless it is 1. */
int placement_assign(struct transaction *transaction, shard_homes *choose, void *context, bool anew,
                     struct error *err);
