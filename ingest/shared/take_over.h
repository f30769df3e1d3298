/* ingest/shared/take_over.h: makes a writer the cluster's, from the last epoch that was published.
 *
 * Each epoch carries a state: a version, how many records of the control log it holds, and sources_save(). */
#pragma once

#include "ingest/status_board.h"
#include "ingest/writer.h"

/* Applies the rest of the control log, follows the tables' topics, and opens the store. After a failure it
 * may be called again. */
int take_over(struct writer *writer, struct error *err);

/* Ends the open epoch with the writer's present state. After a failure the writer must take over anew. */
int take_over_commit(struct writer *writer, struct error *err);

/* Returns false if the state tells of no progress. */
bool take_over_read_progress(struct slice state, struct progress *progress);
/* What sources_save() put into an epoch's state. It may be empty. */
struct slice take_over_saved_sources(struct slice bytes);
