/* ingest/checkpoint/archive.h: checkpoints on disk. Each is a folder of two files of frames:
 *
 *   checkpoints/NUMBER/shards     the pages of every shard, one shard after another
 *   checkpoints/NUMBER/manifest   one frame, which says where each shard ends and what it sums to
 *
 * The folder is NUMBER.partial until both are durable, and again while it is removed. So one that has a plain
 * number was whole once, and whatever is wrong with it is damage. `folder` is checkpoints/ in every call. */
#pragma once

#include "ingest/checkpoint/manifest.h"

/* Adds the catalog and the extents to `manifest`, and writes the snapshot under its number. A failure leaves
 * nothing behind. */
int archive_write(const char *folder, struct manifest *manifest, struct snapshot *snapshot,
                  uint64_t *size_bytes, struct error *err);

/* Loads the newest checkpoint that is sound into an empty store, and logs what is wrong with any newer one.
 * `manifest` is of number 0 if there is none. `last_number` is the highest that is taken. It fails only for
 * what is no fault of a checkpoint's, such as too little memory. */
int archive_restore(const char *folder, struct store *store, struct manifest *manifest, int64_t *last_number,
                    struct error *err);

/* The parts of that. The first makes the folder, and removes what was left unfinished. The manifest is
 * zeroed, and must be freed even on failure. The transaction's catalog must give this node all of its shards,
 * empty. */
int archive_tidy(const char *folder, struct error *err);
int archive_read_manifest(const char *folder, int64_t number, struct manifest *manifest, struct error *err);
int archive_read_shards(const char *folder, const struct manifest *manifest, struct transaction *transaction,
                        struct error *err);

/* Removes every checkpoint but these two. */
int archive_prune(const char *folder, int64_t newest, int64_t previous, struct error *err);
