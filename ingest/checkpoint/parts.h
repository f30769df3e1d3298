/* ingest/checkpoint/parts.h: this node's parts of its cluster's checkpoints, in clusters/NAME/ in the data
 * folder. They are archives (archive.h), numbered by their epochs. Only the writer's thread may call. */
#pragma once

#include "ingest/checkpoint/manifest.h"

struct checkpoint_parts;

/* On a thread of its own, once a part is durable or has failed. */
typedef void part_saved(void *context, uint64_t epoch, const struct error *failure);

struct checkpoint_parts *checkpoint_parts_open(const char *data_folder, const char *cluster_name,
                                               struct store *store, part_saved *saved, void *context,
                                               struct error *err);
/* Waits for a part that is being written. It may be NULL. */
void checkpoint_parts_close(struct checkpoint_parts *parts);

/* Starts to write the published epoch. */
int checkpoint_parts_save(struct checkpoint_parts *parts, struct slice state, struct error *err);
void checkpoint_parts_keep(struct checkpoint_parts *parts, uint64_t newest, uint64_t previous);

/* Visits the manifests that can be read, whose `sources` hold the state, and logs what is wrong with others.
 */
void checkpoint_parts_visit(struct checkpoint_parts *parts,
                            void (*visit)(void *context, const struct manifest *manifest), void *context);
int checkpoint_parts_load(struct checkpoint_parts *parts, uint64_t epoch, struct transaction *transaction,
                          struct error *err);
