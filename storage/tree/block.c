#include "storage/tree/block.h"

#include <assert.h>

/* The number of cells whose lead is below the probe's. It has no branch on the keys, which a CPU would
 * mispredict every other time. */
static unsigned count_lower_leads(const struct line *block, uint64_t lead)
{
    unsigned low = 0;
    for (unsigned left = block->count; left > 0; left /= 2) {
        bool lower = cell_lead(block->body + block_start(block, low + left / 2)) < lead;
        low += -(unsigned)lower & (left - left / 2);
    }
    return low;
}

unsigned block_search(const struct shard_view *from, const struct line *block, const struct probe *probe,
                      bool *found)
{
    unsigned low = count_lower_leads(block, probe->lead), high = block->count;
    /* Mostly the first of the rest decides. */
    for (unsigned middle = low; low < high; middle = (low + high) / 2) {
        int order = cell_compare(from, block->body + block_start(block, middle), probe);
        if (order == 0) {
            *found = true;
            return middle;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *found = false;
    return low;
}

static void place(struct line *block, unsigned position, unsigned start, struct cell cell)
{
    block->offsets[position] = (uint16_t)(start | (cell.long_value ? OFFSET_LONG_VALUE : 0));
    memcpy(block->body + start, cell.bytes, cell.size);
}

void block_insert(struct line *block, unsigned position, struct cell cell)
{
    assert(position <= block->count && block_fits(block, cell));
    unsigned lowest = block_end(block, block->count), end = block_end(block, position);
    memmove(block->body + lowest - cell.size, block->body + lowest, end - lowest);
    for (unsigned i = block->count++; i > position; i--)
        block->offsets[i] = block->offsets[i - 1] - cell.size;
    place(block, position, end - cell.size, cell);
}

void block_remove(struct line *block, unsigned position)
{
    assert(position < block->count);
    unsigned lowest = block_end(block, block->count), start = block_start(block, position);
    unsigned size = block_end(block, position) - start;
    memmove(block->body + lowest + size, block->body + lowest, start - lowest);
    block->count--;
    for (unsigned i = position; i < block->count; i++)
        block->offsets[i] = (uint16_t)(block->offsets[i + 1] + size);
}

void block_overwrite(struct line *block, unsigned position, struct cell cell)
{
    assert(block_cell(block, position).size == cell.size);
    place(block, position, block_start(block, position), cell);
}

void block_fill(struct line *block, const struct cell *cells, unsigned count)
{
    unsigned start = BLOCK_CAPACITY;
    for (unsigned i = 0; i < count; i++) {
        assert(start >= cells[i].size + count * CELL_OFFSET_BYTES);
        start -= cells[i].size;
        place(block, i, start, cells[i]);
    }
    block->count = (uint16_t)count;
}
