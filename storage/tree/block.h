/* storage/tree/block.h: the cells of one line, in key order.
 *
 *   | header | offset 0 | offset 1 | ... free ... | cell 1 | cell 0 | spare |
 *
 * Cells lie in order with no gaps, so their sizes follow from the offsets, nothing ever needs compacting, and
 * appending moves nothing. An offset's top bit says that the value is long. */
#pragma once

#include "storage/tree/cell.h"

enum { OFFSET_LONG_VALUE = 0x8000, BLOCK_MAX_CELLS = BLOCK_CAPACITY / (CELL_OFFSET_BYTES + 1) };

static inline unsigned block_start(const struct line *block, unsigned position)
{
    return block->offsets[position] & (OFFSET_LONG_VALUE - 1);
}

/* Where the cell at `position` ends, or would end. */
static inline unsigned block_end(const struct line *block, unsigned position)
{
    return position ? block_start(block, position - 1) : BLOCK_CAPACITY;
}

static inline struct cell block_cell(const struct line *block, unsigned position)
{
    unsigned start = block_start(block, position);
    return (struct cell){block->body + start, (uint16_t)(block_end(block, position) - start),
                         block->offsets[position] >= OFFSET_LONG_VALUE};
}

/* Offsets included. */
static inline unsigned block_used(const struct line *block)
{
    return BLOCK_CAPACITY - block_end(block, block->count) + block->count * CELL_OFFSET_BYTES;
}

static inline unsigned cell_footprint(struct cell cell)
{
    return cell.size + CELL_OFFSET_BYTES;
}

static inline bool block_fits(const struct line *block, struct cell cell)
{
    return block_used(block) + cell_footprint(cell) <= BLOCK_CAPACITY;
}

/* A search by the keys' leads alone. It starts as {0, the block's count}, and is over when nothing is left.
 */
struct bisection {
    unsigned low; /* so many cells lie before the probe; at the end, mostly all whose lead is lower */
    unsigned left;
};

/* One step. It has no branch on the keys, which a CPU would mispredict every other time. What follows a short
 * key is read with it, which is quicker than masking it, and can only make the key seem higher. */
static inline void block_bisect(const struct line *block, uint64_t lead, struct bisection *bisection)
{
    unsigned half = bisection->left / 2;
    bool lower = load_be64(block->body + block_start(block, bisection->low + half) + 1) < lead;
    bisection->low += -(unsigned)lower & (bisection->left - half);
    bisection->left = half;
}

/* The number of cells before the probe. `found` says whether the next one is at it. */
unsigned block_search(const struct shard_view *from, const struct line *block, const struct probe *probe,
                      bool *found);
/* The same, and quicker if `guess` is that number. */
unsigned block_search_near(const struct shard_view *from, const struct line *block, const struct probe *probe,
                           unsigned guess, bool *found);

/* The cell must fit, and must not lie in this block. */
void block_insert(struct line *block, unsigned position, struct cell cell);
void block_remove(struct line *block, unsigned position);
/* Overwrites a cell with one of the same size. */
void block_overwrite(struct line *block, unsigned position, struct cell cell);
/* Makes these the block's only cells. */
void block_fill(struct line *block, const struct cell *cells, unsigned count);
