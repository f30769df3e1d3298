/* ingest/seed/seed.h: what another node needs, besides a table's rows, to go on from a snapshot of it: the
 * definition, and in `lineage.start` how far the rows had followed their Kafka topic. Safe on any thread.
 *
 *   version, a control record that makes the table, XXH3 (8) */
#pragma once

#include "storage/definition.h"

/* `start` is from sources_saved_start(), or is empty. */
void seed_encode(const struct table *table, struct slice start, struct buffer *out);

/* The table points into `bytes` and `arena`. Fails with XX001, or 0A000 for another version. */
const struct table *seed_decode(struct slice bytes, struct arena *arena, struct error *err);
/* The same, from a bytea as PostgreSQL prints it. */
const struct table *seed_decode_text(const char *text, struct arena *arena, struct error *err);
