/* storage/table/deferred.h: changes that wait for a few more, so that their lines can be fetched from memory
 * together (transaction_defer()). Rows wait until they are settled; their index entries only during that. */
#pragma once

#include "storage/table/access.h"

struct transaction;

struct change_queue {
    struct buffer changes; /* struct queued_change */
    struct buffer bytes;   /* each one's key, and then its value */
};

struct deferred {
    bool takes_rows, takes_entries;
    struct change_queue rows, entries;
};

/* Takes the change to the row in `transaction->row`, or else makes those that must come before it. Returns 1
 * if it has taken it, 0 if the caller must make it, or -1. */
int deferred_offer_row(struct transaction *transaction, const struct table *table, bool removes);
/* While `takes_entries`: in place of shard_change(). */
int deferred_add_entry(struct transaction *transaction, struct shard *shard, struct slice key,
                       const struct slice *value);

/* Forgets what waits, and stops deferring. */
void deferred_end(struct deferred *deferred);
