/* ingest/checkpoint/checkpointer.h: when checkpoints are taken, and what is thrown away after one.
 *
 * The writer's only share is to pin the published epoch and note the logs' positions, between two of its
 * steps, when both agree. A thread of the checkpointer's own does the rest, one checkpoint at a time.
 *
 * The newest two are kept, and the logs back to the older one, so that either can be damaged. Nothing is
 * trimmed while there is only one: the whole log is what it falls back to. */
#pragma once

#include "ingest/checkpoint/manifest.h"
#include "ingest/ingest.h"
#include "ingest/sources.h"

struct checkpointer;

/* Restores the newest sound checkpoint, if there is one, into an empty store. `wake_fd` wakes the writer. */
struct checkpointer *checkpointer_open(struct store *store, const struct ingest_options *options, int wake_fd,
                                       struct error *err);
/* Where the logs go on from. It is borrowed until the first step. */
const struct manifest *checkpointer_restored(const struct checkpointer *checkpointer);

/* For the writer, between steps. Starts a checkpoint if one is due or asked for. It never waits for one. */
void checkpointer_step(struct checkpointer *checkpointer, const struct sources *sources,
                       uint64_t control_position);

/* On any other thread. Waits until a checkpoint holds all that was published before the call. */
int checkpointer_request(struct checkpointer *checkpointer, struct error *err);
/* Requests that wait, now or later, fail with 57P01. */
void checkpointer_interrupt(struct checkpointer *checkpointer);

/* Once the writer has ended: takes a last checkpoint, and waits for it. A failure is only logged. */
void checkpointer_finish(struct checkpointer *checkpointer, const struct sources *sources,
                         uint64_t control_position);
/* It may be NULL. */
void checkpointer_close(struct checkpointer *checkpointer);
