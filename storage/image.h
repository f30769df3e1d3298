/* storage/image.h: a snapshot as bytes, and a store from those bytes. It does no I/O.
 *
 * An image is the catalog's records and the entries of each shard that the node holds: keys and values, not
 * lines. So it does not depend on how blocks are laid out, and what is restored has no slack. Restoring
 * trusts its input as far as the contents of keys and values go, so whoever keeps an image gives it a
 * checksum, and IMAGE_VERSION. */
#pragma once

#include "storage/snapshot.h"
#include "storage/transaction.h"

/* It grows with any change to the stored form of keys, rows or the catalog's records. */
enum { IMAGE_VERSION = 1 };

struct image_shard {
    uint32_t table_id, contents_id; /* the second is the table's id again, or a secondary index's */
    uint64_t id;
    uint64_t entry_count;
};

/* Takes a page of whole entries, which is borrowed for the call. A failure ends the writing. */
typedef int image_sink(void *context, struct slice page, struct error *err);

/* These read a pinned snapshot, on any thread. */
int image_write_catalog(struct snapshot *snapshot, struct buffer *out, struct error *err);
/* Appends a struct image_shard for each shard, those of indexes that are being filled included. */
int image_list_shards(struct snapshot *snapshot, struct buffer *shards, struct error *err);
int image_write_shard(struct snapshot *snapshot, const struct image_shard *shard, image_sink *sink,
                      void *context, struct error *err);

/* Replaces the catalog, with every shard empty. The transaction becomes `epoch`, unless it is past that.
 * After any failure here the caller must discard, which leaves the store as it was. Malformed bytes are
 * XX001. */
int image_restore_catalog(struct transaction *transaction, uint64_t epoch, struct slice bytes,
                          struct error *err);
/* Adds the page's entries to the shard, and their number to `restored_count`. */
int image_restore_page(struct transaction *transaction, const struct image_shard *shard, struct slice page,
                       uint64_t *restored_count, struct error *err);
