#include "storage/tree/fraction.h"

static const struct line *child_of(const struct shard_view *from, const struct line *inner, unsigned position)
{
    return line_read(from->view, from->shard, inner_child(inner, position));
}

/* Its cells, or its children. Appending leaves the right edge nearly empty, so there the last child counts
 * for as much as it has of what its neighbour has. */
static double width_of(const struct shard_view *from, const struct line *block, bool at_right_edge)
{
    if (block->kind != LINE_INNER)
        return block->count;
    if (!at_right_edge)
        return block->count + 1;
    return block->count + width_of(from, child_of(from, block, block->count), true) /
                              width_of(from, child_of(from, block, block->count - 1), false);
}

double fraction_before(struct shard_view from, const struct probe *probe)
{
    struct cursor cursor;
    cursor_seek(&cursor, from, probe);
    double before = 0, span = 1;
    bool at_right_edge = true;
    for (const struct cursor_step *step = cursor.path; step < cursor.path + cursor.depth; step++) {
        double width = width_of(&from, step->block, at_right_edge);
        if (width == 0)
            break;
        before += span * step->position / width;
        bool is_last = step->position == step->block->count;
        span *= (is_last ? width - step->position : 1) / width;
        at_right_edge = at_right_edge && is_last;
    }
    return before;
}

static bool cell_of_block(const struct line *block, double fraction, struct cell *cell)
{
    unsigned position = (unsigned)(fraction * block->count);
    if (block->count > 0)
        *cell = block_cell(block, position < block->count ? position : block->count - 1u);
    return block->count > 0;
}

bool fraction_cell(struct shard_view from, double fraction, struct cell *cell)
{
    const struct shard_head *head = shard_head(&from);
    if (from.shard->hashed) {
        double place = fraction * (double)head->bucket_count;
        return head->bucket_count > 0 &&
               cell_of_block(line_read(from.view, from.shard, LINE_BUCKET | (uint32_t)place),
                             place - (uint32_t)place, cell);
    }
    if (head->root == NO_LINE)
        return false;
    const struct line *block = line_read(from.view, from.shard, head->root);
    for (bool at_right_edge = true; block->kind == LINE_INNER;) {
        double width = width_of(&from, block, at_right_edge), place = fraction * width;
        bool is_last = place >= block->count;
        unsigned position = is_last ? block->count : (unsigned)place;
        fraction = (place - position) / (is_last ? width - position : 1);
        at_right_edge = at_right_edge && is_last;
        block = child_of(&from, block, position);
    }
    return cell_of_block(block, fraction, cell);
}
