/* ingest/discovery/announcement.h: tables whose topics ectype's own clone writes.
 *
 * Such a topic opens with the table's whole definition, which never changes. When the source's does, the
 * topic ends with a notice. The table then refuses queries until discovery has dropped it, or has put that of
 * a later topic in its place. */
#pragma once

#include "base/json.h"
#include "storage/definition.h"

/* In `lineage.schema_hash`, where true hashes are odd. */
enum { ANNOUNCED_CURRENT = 2, ANNOUNCED_REPLACED = 4, ANNOUNCED_DROPPED = 6 };

static inline bool table_is_retired(const struct table *table)
{
    return table->lineage.schema_hash == ANNOUNCED_REPLACED ||
           table->lineage.schema_hash == ANNOUNCED_DROPPED;
}

/* If so, its `lineage.place.position` is that of its snapshot. */
static inline bool table_is_announced(const struct table *table)
{
    return table->lineage.schema_hash == ANNOUNCED_CURRENT || table_is_retired(table);
}

/* Gives a table that has its names the columns, key and indexes in an opening event, in `arena`. */
int announcement_read(struct slice event, struct arena *arena, struct table *table, struct error *err);
