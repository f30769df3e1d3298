/* Every change of shape is one move: lay out the cells of one or two blocks as a run, then deal the run into
 * one block (a merge) or two (a split, or sharing with a sibling), and mend the parent.
 *
 * It leaves the textbook in three ways. A full leaf first shares with a sibling that has room, which keeps
 * leaves well filled whatever order keys come in. An append at the tree's right edge leaves the old block
 * full. A separator is only as long as it must be to tell two leaves apart. */
#include "storage/tree/btree.h"

#include <assert.h>

enum {
    SHARE_MIN_FREE = BLOCK_CAPACITY / 8,
    MERGE_BELOW = BLOCK_CAPACITY * 2 / 5,
    BORROW_BELOW = BLOCK_CAPACITY / 4,
};

struct change {
    struct writer *writer;
    struct shard *shard;
    line_id ids[TREE_MAX_DEPTH];
    unsigned positions[TREE_MAX_DEPTH];
    bool appending;
};

struct run {
    struct cell cells[2 * BLOCK_MAX_CELLS + 1];
    unsigned count, bytes;
    bool inner;
    /* What the cells point into, so that their blocks can be refilled. */
    struct line copies[2];
    unsigned copy_count;
    uint8_t separator[CELL_MAX_BYTES];
};

static int store(struct change *change, unsigned level, unsigned position, struct cell cell, bool replace);
static int erase(struct change *change, unsigned level, unsigned position);

static const struct line *read_block(const struct change *change, line_id id)
{
    return line_read(WRITER_VIEW, change->shard, id);
}

static void run_start(struct run *run, const struct line *first)
{
    run->count = run->bytes = run->copy_count = 0;
    run->inner = first->kind == LINE_INNER;
}

static void run_insert(struct run *run, unsigned position, struct cell cell)
{
    memmove(&run->cells[position + 1], &run->cells[position], (run->count++ - position) * sizeof cell);
    run->cells[position] = cell;
    run->bytes += cell_footprint(cell);
}

static void run_add_block(struct run *run, const struct line *block)
{
    struct line *copy = &run->copies[run->copy_count++];
    *copy = *block;
    for (unsigned i = 0; i < copy->count; i++)
        run->cells[run->count++] = block_cell(copy, i);
    run->bytes += block_used(copy);
}

/* The key of an inner cell with another child. */
static struct cell with_child(struct cell cell, line_id child, uint8_t *space)
{
    memcpy(space, cell.bytes, cell.size);
    store_be64(space + cell.size - sizeof child, child);
    return (struct cell){space, cell.size, false};
}

/* Lays out the two children on either side of the parent's cell at `between`. */
static void run_of_siblings(struct run *run, const struct change *change, const struct line *parent,
                            unsigned between)
{
    const struct line *left = read_block(change, inner_child(parent, between));
    const struct line *right = read_block(change, inner_child(parent, between + 1));
    run_start(run, left);
    run_add_block(run, left);
    if (run->inner)
        run_insert(run, run->count, with_child(block_cell(parent, between), right->link, run->separator));
    run_add_block(run, right);
}

/* How many cells go left so that the halves are most even, or 0 if no two blocks can hold them.
 * In an inner run the cell after those goes up to the parent. */
static unsigned even_cut(const struct run *run)
{
    unsigned best = 0, best_larger = BLOCK_CAPACITY + 1, left = 0;
    for (unsigned cut = 1; cut + run->inner < run->count; cut++) {
        left += cell_footprint(run->cells[cut - 1]);
        unsigned right = run->bytes - left - (run->inner ? cell_footprint(run->cells[cut]) : 0);
        unsigned larger = left > right ? left : right;
        if (larger < best_larger) {
            best = cut;
            best_larger = larger;
        }
    }
    return best;
}

/* A cell for `child` with the shortest key that is above `before` and not above `after`. */
static int make_separator(struct change *change, struct cell before, struct cell after, line_id child,
                          uint8_t *space, struct cell *separator)
{
    struct arena arena = {0};
    struct shard_view from = shard_written(change->shard);
    struct slice low = cell_key(&from, before, &arena), high = cell_key(&from, after, &arena);
    int result;
    if (low.data && high.data) {
        size_t shared = 0;
        while (shared < low.size && low.data[shared] == high.data[shared])
            shared++;
        uint8_t value[sizeof child];
        store_be64(value, child);
        result = cell_make(change->writer, change->shard, slice_of(high.data, shared + 1),
                           slice_of(value, sizeof value), space, separator);
    } else {
        result = error_no_memory(change->writer->err);
    }
    arena_free(&arena);
    return result;
}

/* Refills two blocks from the run, and makes the parent's cell for the right one. */
static int deal(struct change *change, const struct run *run, unsigned cut, line_id left_id, line_id right_id,
                uint8_t *space, struct cell *separator)
{
    assert(cut > 0);
    struct line *left = line_write(change->writer, change->shard, left_id);
    struct line *right = left ? line_write(change->writer, change->shard, right_id) : NULL;
    if (!right)
        return -1;
    block_fill(left, run->cells, cut);
    block_fill(right, run->cells + cut + run->inner, run->count - cut - run->inner);
    if (!run->inner)
        return make_separator(change, run->cells[cut - 1], run->cells[cut], right_id, space, separator);
    right->link = cell_child(run->cells[cut]);
    *separator = with_child(run->cells[cut], right_id, space);
    return 0;
}

/* A separator between inner blocks lives on in their run; one between leaves ends here. */
static int drop_separator(struct change *change, const struct run *run, const struct line *parent,
                          unsigned between)
{
    return run->inner ? 0 : cell_release(change->writer, change->shard, block_cell(parent, between));
}

/* Deals a run of two siblings back into them. */
static int share(struct change *change, unsigned level, const struct run *run, unsigned cut, unsigned between)
{
    const struct line *parent = read_block(change, change->ids[level - 1]);
    uint8_t space[CELL_MAX_BYTES];
    struct cell separator;
    if (drop_separator(change, run, parent, between) != 0 ||
        deal(change, run, cut, inner_child(parent, between), inner_child(parent, between + 1), space,
             &separator) != 0)
        return -1;
    return store(change, level - 1, between, separator, true);
}

static int merge(struct change *change, unsigned level, const struct run *run, unsigned between)
{
    const struct line *parent = read_block(change, change->ids[level - 1]);
    struct line *left = line_write(change->writer, change->shard, inner_child(parent, between));
    if (!left || drop_separator(change, run, parent, between) != 0 ||
        line_free(change->writer, change->shard, inner_child(parent, between + 1)) != 0)
        return -1;
    block_fill(left, run->cells, run->count);
    return erase(change, level - 1, between);
}

/* Finds the emptier neighbour of the block at `level`, and the parent's cell between the two. */
static const struct line *emptier_sibling(const struct change *change, unsigned level, unsigned *between)
{
    const struct line *parent = read_block(change, change->ids[level - 1]);
    unsigned child = change->positions[level - 1];
    const struct line *left = child > 0 ? read_block(change, inner_child(parent, child - 1)) : NULL;
    const struct line *right =
        child < parent->count ? read_block(change, inner_child(parent, child + 1)) : NULL;
    assert(left || right);
    bool take_left = !right || (left && block_used(left) <= block_used(right));
    *between = child - take_left;
    return take_left ? left : right;
}

static int set_root(struct change *change, line_id root)
{
    struct line *head = line_write(change->writer, change->shard, HEAD_LINE);
    if (!head)
        return -1;
    head->head.root = root;
    return 0;
}

static int add_root(struct change *change, enum line_kind kind, line_id first_child, struct cell cell)
{
    struct line *root = line_create(change->writer, change->shard, kind);
    if (!root)
        return -1;
    root->link = first_child;
    block_insert(root, 0, cell);
    return set_root(change, root->id);
}

static int split(struct change *change, unsigned level, const struct run *run)
{
    unsigned cut = change->appending ? run->count - 1 - run->inner : even_cut(run);
    struct line *right = line_create(change->writer, change->shard, run->inner ? LINE_INNER : LINE_LEAF);
    uint8_t space[CELL_MAX_BYTES];
    struct cell separator;
    if (!right || deal(change, run, cut, change->ids[level], right->id, space, &separator) != 0)
        return -1;
    if (level == 0)
        return add_root(change, LINE_INNER, change->ids[0], separator);
    return store(change, level - 1, change->positions[level - 1], separator, false);
}

static int store_in_full_block(struct change *change, unsigned level, unsigned position, struct cell cell)
{
    struct run run;
    const struct line *block = read_block(change, change->ids[level]);
    if (level > 0 && block->kind == LINE_LEAF && !change->appending) {
        unsigned between;
        const struct line *sibling = emptier_sibling(change, level, &between);
        if (block_used(sibling) + SHARE_MIN_FREE <= BLOCK_CAPACITY) {
            run_of_siblings(&run, change, read_block(change, change->ids[level - 1]), between);
            bool sibling_first = between < change->positions[level - 1];
            run_insert(&run, position + (sibling_first ? sibling->count : 0), cell);
            unsigned cut = even_cut(&run);
            if (cut > 0)
                return share(change, level, &run, cut, between);
        }
    }
    run_start(&run, block);
    run_add_block(&run, block);
    run_insert(&run, position, cell);
    return split(change, level, &run);
}

static int mend_sparse_block(struct change *change, unsigned level, unsigned used)
{
    unsigned between;
    const struct line *sibling = emptier_sibling(change, level, &between);
    if (used >= BORROW_BELOW && used + block_used(sibling) > BLOCK_CAPACITY)
        return 0;
    struct run run;
    run_of_siblings(&run, change, read_block(change, change->ids[level - 1]), between);
    if (run.bytes <= BLOCK_CAPACITY)
        return merge(change, level, &run, between);
    return used < BORROW_BELOW ? share(change, level, &run, even_cut(&run), between) : 0;
}

static int store(struct change *change, unsigned level, unsigned position, struct cell cell, bool replace)
{
    struct line *block = line_write(change->writer, change->shard, change->ids[level]);
    if (!block)
        return -1;
    unsigned old_size = replace ? block_cell(block, position).size : 0;
    if (old_size == cell.size) {
        block_overwrite(block, position, cell);
        return 0;
    }
    if (replace)
        block_remove(block, position);
    if (!block_fits(block, cell))
        return store_in_full_block(change, level, position, cell);
    block_insert(block, position, cell);
    if (cell.size < old_size && level > 0 && block_used(block) < MERGE_BELOW)
        return mend_sparse_block(change, level, block_used(block));
    return 0;
}

static int erase(struct change *change, unsigned level, unsigned position)
{
    struct line *block = line_write(change->writer, change->shard, change->ids[level]);
    if (!block)
        return -1;
    block_remove(block, position);
    if (level > 0)
        return block_used(block) < MERGE_BELOW ? mend_sparse_block(change, level, block_used(block)) : 0;
    if (block->count > 0)
        return 0;
    return set_root(change, block->link) == 0 ? line_free(change->writer, change->shard, block->id) : -1;
}

static void change_start(struct change *change, struct writer *writer, struct shard *shard,
                         const struct cursor *cursor)
{
    change->writer = writer;
    change->shard = shard;
    change->appending = true;
    for (unsigned level = 0; level < cursor->depth; level++) {
        const struct cursor_step *step = &cursor->path[level];
        change->ids[level] = step->block->id;
        change->positions[level] = step->position;
        change->appending &= step->position == step->block->count;
    }
}

int btree_store(struct writer *writer, struct shard *shard, const struct cursor *cursor, struct cell cell,
                bool replace)
{
    struct change change;
    change_start(&change, writer, shard, cursor);
    if (cursor->depth == 0)
        return add_root(&change, LINE_LEAF, NO_LINE, cell);
    unsigned leaf = cursor->depth - 1;
    return store(&change, leaf, cursor->path[leaf].position, cell, replace);
}

int btree_remove(struct writer *writer, struct shard *shard, const struct cursor *cursor)
{
    assert(cursor->depth > 0);
    struct change change;
    change_start(&change, writer, shard, cursor);
    unsigned leaf = cursor->depth - 1;
    return erase(&change, leaf, cursor->path[leaf].position);
}
