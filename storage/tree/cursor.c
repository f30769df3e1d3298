#include "storage/tree/cursor.h"

#include <assert.h>

/* The levels above these are few enough to stay in the CPU's cache. */
enum { FIRST_COLD_LEVEL = 2 };

bool cursor_seek(struct cursor *cursor, struct shard_view from, const struct probe *probe)
{
    cursor->from = from;
    cursor->depth = 0;
    bool found = false;
    for (line_id id = shard_line(&from, HEAD_LINE)->head.root; id != NO_LINE;) {
        assert(cursor->depth < TREE_MAX_DEPTH);
        const struct line *block = shard_line(&from, id);
        if (cursor->depth >= FIRST_COLD_LEVEL)
            line_prefetch(block);
        unsigned position = block_search(&from, block, probe, &found);
        bool inner = block->kind == LINE_INNER;
        position += inner && found;
        cursor->path[cursor->depth++] = (struct cursor_step){block, position};
        id = inner ? inner_child(block, position) : NO_LINE;
    }
    return found;
}

static bool at_edge(const struct cursor_step *step, bool backward)
{
    return step->position == (backward ? 0 : step->block->count);
}

bool cursor_change_leaf(struct cursor *cursor, bool backward)
{
    unsigned level = cursor->depth - 1;
    while (level > 0 && at_edge(&cursor->path[level - 1], backward))
        level--;
    if (level == 0)
        return false;
    int direction = backward ? -1 : 1;
    cursor->path[level - 1].position += direction;
    for (; level < cursor->depth; level++) {
        const struct cursor_step *parent = &cursor->path[level - 1];
        const struct line *block = shard_line(&cursor->from, inner_child(parent->block, parent->position));
        cursor->path[level] = (struct cursor_step){block, backward ? block->count : 0};
    }
    const struct cursor_step *parent = &cursor->path[cursor->depth - 2];
    if (!at_edge(parent, backward))
        line_prefetch(shard_line(&cursor->from, inner_child(parent->block, parent->position + direction)));
    return true;
}
