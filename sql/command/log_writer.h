/* sql/command/log_writer.h: how statements reach the log. server/ wires it to ingest.
 * Any thread may call, and every call may block. */
#pragma once

#include "storage/catalog.h"
#include "storage/change.h"

struct log_writer {
    void *self;

    /* Makes all the changes or none. On success they are durable and new snapshots show them, with indexes
     * filled. `notice` is set if the client should hear something, such as that a table is still loading. */
    int (*define)(void *self, const struct change *changes, size_t count, struct error *notice,
                  struct error *err);

    /* Restarts ingest where it has stopped: in one table, or in all if `table_id` is 0. With `skip`, the
     * event that stopped it is passed over for good. */
    int (*resume)(void *self, uint32_t table_id, bool skip, struct error *err);

    /* For `ectype replicate`. The catalog is that of a pinned snapshot. */
    int (*replicate)(void *self, const struct catalog *catalog, const struct replica_step *step,
                     struct error *notice, struct error *err);

    /* `table` is not used after the call. */
    struct load *(*load_begin)(void *self, const struct table *table, struct error *err);
    /* Copies a row whose values fit their columns. `line` is its place in the input, and never decreases. */
    int (*load_row)(struct load *load, const struct value *row, uint64_t line, struct error *err);
    /* On success the rows are durable and new snapshots show them. If a row is refused, `failed_line` is set
     * to its line, and otherwise to 0. */
    int (*load_commit)(struct load *load, uint64_t *failed_line, struct error *err);
    /* A load that was not committed leaves nothing. */
    void (*load_free)(struct load *load);

    /* On success a durable checkpoint holds all that snapshots showed before the call. */
    int (*checkpoint)(void *self, struct error *err);
};
