/* ingest/seed/replica.h: takes in a replica. Its rows are copied into a staged table, which one epoch then
 * puts in the place of the old one. With a seed that has a start, the table follows its topic from there. */
#pragma once

#include "ingest/ingest.h"
#include "storage/catalog.h"

/* It blocks. `has_kafka` says whether the node's log is Kafka. */
int replica_take_step(struct ingest *ingest, bool has_kafka, const struct catalog *catalog,
                      const struct replica_step *step, struct error *notice, struct error *err);
