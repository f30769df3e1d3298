/* storage/tree/cursor.h: a place between two cells of a shard's B+tree.
 *
 * Leaves do not link to each other, since a split would then have to copy a neighbour; the cursor keeps its
 * path instead. An inner block's `link` is its first child, and each of its cells holds a later child under
 * the lowest key that the child may have. */
#pragma once

#include "storage/tree/block.h"

/* Every inner block has two children or more, and a shard has fewer than 2^31 lines. */
enum { TREE_MAX_DEPTH = PLACE_COUNT - PLACE_TREE };

struct cursor {
    struct shard_view from;
    unsigned depth; /* 0 in an empty tree */
    unsigned prefetched_leaves;
    struct cursor_step {
        const struct line *block;
        unsigned position; /* of the child taken; in the leaf, of the cell after the cursor */
    } path[TREE_MAX_DEPTH];
};

static inline line_id cell_child(struct cell cell)
{
    return load_be64(cell.bytes + cell.size - sizeof(line_id));
}

static inline line_id inner_child(const struct line *inner, unsigned position)
{
    return position ? cell_child(block_cell(inner, position - 1)) : inner->link;
}

/* Goes to the probe, and returns true if a cell is at it. That cell is then cursor_cell(). */
bool cursor_seek(struct cursor *cursor, struct shard_view from, const struct probe *probe);

/* How many cells lay before a probe in each block on its way down, modulo 256. */
struct trail {
    uint8_t positions[8];
};

/* Tells this thread's next cursor_seek() of that probe where to look first. The tree may change meanwhile. */
void cursor_leave_trail(const struct shard *shard, const struct probe *probe, struct trail trail);

static inline struct cell cursor_cell(const struct cursor *cursor)
{
    const struct cursor_step *leaf = &cursor->path[cursor->depth - 1];
    return block_cell(leaf->block, leaf->position);
}

/* Asks memory for up to that many of the next leaves, as far as they are here and have the same parent. */
void cursor_prefetch(struct cursor *cursor, bool backward, unsigned leaves);

/* The slow path of cursor_move(). */
bool cursor_change_leaf(struct cursor *cursor, bool backward);

/* Steps over one cell and gives it, or returns false at the tree's end. */
static inline bool cursor_move(struct cursor *cursor, bool backward, struct cell *cell)
{
    if (cursor->depth == 0)
        return false;
    struct cursor_step *leaf = &cursor->path[cursor->depth - 1];
    if (leaf->position == (backward ? 0 : leaf->block->count) && !cursor_change_leaf(cursor, backward))
        return false;
    *cell = block_cell(leaf->block, backward ? --leaf->position : leaf->position++);
    return true;
}
