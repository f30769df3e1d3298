/* storage/table/records.h: the catalog's B-tree, in which everything known about the store is written down.
 *
 * Readers use decoded copies (catalog.h, access.h), which these functions change in step with the records.
 * On a sequencer, each change to a record is posted to every node. After a failure the epoch must be
 * discarded. */
#pragma once

#include "storage/table/catalog_edit.h"
#include "storage/table/layout.h"

struct records {
    struct shard *shard;
    struct chain catalogs;
    struct contents *whole; /* has no shards; its blockade closes the store */
    struct buffer adopted;  /* pointers to the contents that this epoch has met ahead of their tables */
    uint64_t last_version;  /* a discard leaves it high, so that no two catalogs share a version */
};

/* Starts with the schema "public". */
int records_init(struct records *records, struct writer *writer);
void records_free(struct records *records, struct history *history);

/* Ids count up in a record of their own, so a discard takes them back and a replay repeats them. */
int records_take_id(struct records *records, struct writer *writer, uint32_t *id);

int records_add_schema(struct records *records, struct writer *writer, const char *name);
int records_drop_schema(struct records *records, struct writer *writer, const char *name);
int records_add_type(struct records *records, struct writer *writer, const char *schema,
                     const struct type *type);
int records_drop_type(struct records *records, struct writer *writer, const char *schema,
                      const struct type *type);

/* Adds or replaces the table. Its key and each of its indexes lead to their contents through `access`. */
int records_put_table(struct records *records, struct writer *writer, const struct table *table);
int records_drop_table(struct records *records, struct writer *writer, const struct table *table);

int records_put_shards(struct records *records, struct writer *writer, struct contents *contents,
                       const struct layout_plan *plan);
/* Gives the contents new, empty shards. */
int records_reset_shards(struct records *records, struct writer *writer, struct contents *contents,
                         int copies);
/* Removes all that is recorded about a table's or an index's contents. */
int records_forget_contents(struct records *records, struct writer *writer, const struct contents *contents);

int records_block(struct records *records, struct writer *writer, struct contents *contents,
                  const char *reason);

/* How far an index has been filled. It is empty at the start, and an empty one is not kept. */
int records_get_fill(struct records *records, struct writer *writer, uint32_t index_id, struct arena *arena,
                     struct slice *position);
int records_put_fill(struct records *records, struct writer *writer, uint32_t index_id,
                     struct slice position);

/* Put and drop a record that comes from an image or from the sequencer, with all that is decoded from it.
 * Every kind of record must be known to both. They may come in the order of their keys, or as they were made.
 */
int records_adopt(struct records *records, struct writer *writer, struct slice key, struct slice value);
int records_retire(struct records *records, struct writer *writer, struct slice key);
/* Retires every record. */
int records_clear(struct records *records, struct writer *writer);
/* At the end of each transaction. */
void records_end_epoch(struct records *records, struct history *history);
