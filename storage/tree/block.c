#include "storage/tree/block.h"

#include <assert.h>

/* The cells before `low` are known to lie before the probe. */
static inline unsigned search_from(const struct shard_view *from, const struct line *block,
                                   const struct probe *probe, unsigned low, bool *found)
{
    unsigned high = block->count;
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

unsigned block_search(const struct shard_view *from, const struct line *block, const struct probe *probe,
                      bool *found)
{
    struct bisection bisection = {0, block->count};
    while (bisection.left > 0)
        block_bisect(block, probe->lead, &bisection);
    return search_from(from, block, probe, bisection.low, found);
}

unsigned block_search_near(const struct shard_view *from, const struct line *block, const struct probe *probe,
                           unsigned guess, bool *found)
{
    bool is_too_high = guess > block->count ||
                       (guess > 0 && cell_compare(from, block_cell(block, guess - 1).bytes, probe) >= 0);
    return is_too_high ? block_search(from, block, probe, found)
                       : search_from(from, block, probe, guess, found);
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
