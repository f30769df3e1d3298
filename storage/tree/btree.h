/* storage/tree/btree.h: changes a shard's B+tree at a cursor that the writer has just positioned.
 *
 * A change uses up the cursor. It moves cells and leaves their overflow lines to the caller. A failure leaves
 * the tree broken until the epoch is discarded. */
#pragma once

#include "storage/tree/cursor.h"

/* Puts `cell` at the cursor, in place of cursor_cell() if `replace` is set. */
int btree_store(struct writer *writer, struct shard *shard, const struct cursor *cursor, struct cell cell,
                bool replace);
/* Removes cursor_cell(). */
int btree_remove(struct writer *writer, struct shard *shard, const struct cursor *cursor);
