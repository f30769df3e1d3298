/* ingest/discovery/discovery.h: makes a table for each of Debezium's topics under a prefix.
 *
 * It has a thread and a reader of the log of its own, and reaches the writer as a session does. So a table
 * that it makes is a record of the control log, and a topic that any record there has named is left alone:
 * that keeps a declared table as it is, and a dropped one dropped. */
#pragma once

#include "ingest/ingest.h"

struct discovery;

/* The options are not used after the call. `ingest` is not called before discovery_start(). */
struct discovery *discovery_open(struct ingest *ingest, struct store *store,
                                 const struct ingest_options *options, struct error *err);
int discovery_start(struct discovery *discovery, struct error *err);
/* Once ingest has been interrupted. It may be NULL. */
void discovery_close(struct discovery *discovery);

/* On any thread: whether topics that were there at the start are still to be looked at. False for NULL. */
bool discovery_is_starting(const struct discovery *discovery);
