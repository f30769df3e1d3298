/* storage/lineage.h: what a definition remembers of how its columns have changed.
 *
 * A restart may apply events to a later form of their table than the one that they first met, and partitions
 * run ahead of each other. With this, such an event still gives the row that the source has. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

/* Where an event stands: in its partition, and in the source's history. Zeroed, nothing comes before it. */
struct event_place {
    int32_t partition;
    int64_t offset, time_ms;
    unsigned __int128 position;
};

struct column_lineage {
    uint32_t number;          /* from 1, and the same through every change; 0 in a new table for its place */
    bool added;               /* after the table was made, so that events may lack it */
    bool pinned;              /* a statement gave it its type, which may be wider than the source's */
    const char *fill_text;    /* what rows from before it was added have, or NULL for NULL */
    const char *former_name;  /* before it was last renamed, or NULL */
    struct event_place since; /* a field of its name in an earlier event was another column's */
};

struct table_lineage {
    uint32_t version; /* it counts alterations */
    uint32_t last_column_number;
    bool discovered;          /* its columns follow the schemas of its events */
    uint64_t schema_hash;     /* of the last schema that they were matched with */
    struct event_place place; /* of the event that brought that schema */
    bool is_replica;          /* `ectype replicate` made it */
    struct slice start;       /* where a replica began to read its topic (ingest/sources.h); or empty */
};

/* The stored forms. Text that is read points into the input. */
void column_lineage_write(const struct column_lineage *lineage, size_t position, struct buffer *out);
void column_lineage_read(struct reader *in, struct column_lineage *lineage);
void table_lineage_write(const struct table_lineage *lineage, struct buffer *out);
void table_lineage_read(struct reader *in, struct table_lineage *lineage);
