/* ingest/shared/turns.h: the writer's thread on a node of a cluster. It does the cluster's work, and while
 * the node is the sequencer, also the writer's. */
#pragma once

#include "ingest/status_board.h"
#include "ingest/writer.h"

#include <stdatomic.h>

struct turns {
    struct writer *writer;
    struct status *status; /* what the cluster has published; the writer's own runs ahead of it */
    atomic_bool is_leading, is_ready, stopping;

    uint64_t term;
    int64_t retry_us, quiet_until_us, news_due_us;
    struct status_marks told;
    bool has_told_ready;
};

/* Opens the control topics too. The turns must be closed even if this fails. */
int turns_open(struct turns *turns, struct writer *writer, const struct ingest_options *options,
               struct error *err);
void turns_close(struct turns *turns);

/* `caught_up` is whether this node, if it leads, finds that its tables have. Returns when to be called again.
 */
int64_t turns_take(struct turns *turns, bool caught_up);
/* Gives up all that waits, at the thread's end. */
void turns_end(struct turns *turns);
