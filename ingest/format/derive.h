/* ingest/format/derive.h: the table that an event's schema describes. Deriving is slow, so do it only when
 * `event->schema_hash` differs from the last one. A new hash may still give the same table. */
#pragma once

#include "ingest/format/decoder.h"
#include "storage/definition.h"

/* An enum's labels, in the source's order. */
struct derived_enum {
    const char *const *labels;
    size_t label_count; /* 0 unless the column is an enum, or an array of one */
    const char *name;   /* of the source's type, or NULL if the connector does not propagate it */
};

struct derived_table {
    /* An enum column has type text, or text[], here: making its type is up to the caller. */
    struct column *columns;
    struct derived_enum *enums; /* one for each column */
    size_t column_count;
    struct key_column *key; /* none if the message has no key */
    size_t key_count;
};

/* `event` is the decoder's latest, and stays valid; `key` is its message's. All of `table` is in `arena`.
 * Fails with 22023 if there is no schema, as for a tombstone, and as decoder_decode() may. A truncate has a
 * schema but never a key, so do not make a table from one. */
int derive_table(struct decoder *decoder, struct slice key, const struct event *event, struct arena *arena,
                 struct derived_table *table, struct error *err);
