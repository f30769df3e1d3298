/* ingest/discovery/define.h: puts a table that was derived from a topic into the catalog. */
#pragma once

#include "ingest/ingest.h"
#include "storage/snapshot.h"

/* Makes its schema if need be, finds free names for its key and indexes, and replaces a retired table of its
 * name. `snapshot` must not be pinned. It blocks. */
int discovery_define_table(struct ingest *ingest, struct snapshot *snapshot, struct table table,
                           struct error *err);
