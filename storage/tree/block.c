#include "storage/tree/block.h"

#include <assert.h>

unsigned block_search(const struct shard_view *from, const struct line *block, const struct probe *probe,
                      bool *found)
{
    unsigned low = 0, high = block->count;
    while (low < high) {
        unsigned middle = (low + high) / 2;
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
