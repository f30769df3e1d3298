#include "storage/tree/cursor.h"

#include <assert.h>

/* The levels above these are few enough to stay in the CPU's cache. */
enum { FIRST_COLD_LEVEL = 1 };
enum { TRAIL_PLACE_BITS = 8 };

/* A trail is only a guess, so one may push out another, or be taken for it. */
static _Thread_local struct left_trail {
    uint64_t tag;
    struct trail trail;
} left_trails[1 << TRAIL_PLACE_BITS];

static uint64_t tag_of(const struct shard *shard, const struct probe *probe)
{
    uint64_t mixed = (probe->lead ^ probe->lead >> 32 ^ (uintptr_t)shard) * 0x9e3779b97f4a7c15;
    return mixed | 1;
}

static struct left_trail *place_of(uint64_t tag)
{
    return &left_trails[tag >> (64 - TRAIL_PLACE_BITS)];
}

void cursor_leave_trail(const struct shard *shard, const struct probe *probe, struct trail trail)
{
    uint64_t tag = tag_of(shard, probe);
    *place_of(tag) = (struct left_trail){tag, trail};
}

static const struct trail *take_trail(const struct shard *shard, const struct probe *probe)
{
    uint64_t tag = tag_of(shard, probe);
    struct left_trail *left = place_of(tag);
    if (left->tag != tag)
        return NULL;
    left->tag = 0;
    return &left->trail;
}

bool cursor_seek(struct cursor *cursor, struct shard_view from, const struct probe *probe)
{
    const struct trail *trail = take_trail(from.shard, probe);
    cursor->from = from;
    cursor->depth = cursor->prefetched_leaves = 0;
    bool found = false;
    for (line_id id = shard_head(&from)->root; id != NO_LINE;) {
        unsigned level = cursor->depth++;
        assert(level < TREE_MAX_DEPTH);
        const struct line *block = shard_line(&from, id, PLACE_TREE + level);
        if (level >= FIRST_COLD_LEVEL && !trail)
            line_prefetch(block);
        unsigned position = trail && level < COUNT_OF(trail->positions)
                                ? block_search_near(&from, block, probe, trail->positions[level], &found)
                                : block_search(&from, block, probe, &found);
        bool inner = block->kind == LINE_INNER;
        position += inner && found;
        cursor->path[level] = (struct cursor_step){block, position};
        id = inner ? inner_child(block, position) : NO_LINE;
    }
    return found;
}

static bool at_edge(const struct cursor_step *step, bool backward)
{
    return step->position == (backward ? 0 : step->block->count);
}

/* The leaf at the parent's position, from another node, with those that follow it. */
static const struct line *borrow_leaves(struct borrower *borrower, const struct cursor_step *parent,
                                        bool backward)
{
    line_id ids[FETCH_MAX_LINES];
    size_t left = 1 + (backward ? parent->position : parent->block->count - parent->position);
    size_t count = left < borrower_appetite(borrower) ? left : borrower_appetite(borrower);
    for (unsigned i = 0; i < count; i++)
        ids[i] = inner_child(parent->block, backward ? parent->position - i : parent->position + i);
    return borrower_read_ahead(borrower, ids, count);
}

void cursor_prefetch(struct cursor *cursor, bool backward, unsigned leaves)
{
    const struct shard_view *from = &cursor->from;
    if (!from->shard || cursor->depth < 2)
        return;
    const struct cursor_step *parent = &cursor->path[cursor->depth - 2];
    unsigned left = backward ? parent->position : parent->block->count - parent->position;
    while (cursor->prefetched_leaves < leaves && cursor->prefetched_leaves < left) {
        unsigned steps = ++cursor->prefetched_leaves;
        line_id id =
            inner_child(parent->block, backward ? parent->position - steps : parent->position + steps);
        line_prefetch(line_read(from->view, from->shard, id));
    }
}

bool cursor_change_leaf(struct cursor *cursor, bool backward)
{
    const struct shard_view *from = &cursor->from;
    unsigned level = cursor->depth - 1;
    while (level > 0 && at_edge(&cursor->path[level - 1], backward))
        level--;
    if (level == 0)
        return false;
    int direction = backward ? -1 : 1;
    cursor->path[level - 1].position += direction;
    for (; level < cursor->depth; level++) {
        const struct cursor_step *parent = &cursor->path[level - 1];
        const struct line *block =
            !from->shard && level + 1 == cursor->depth
                ? borrow_leaves(from->borrower, parent, backward)
                : shard_line(from, inner_child(parent->block, parent->position), PLACE_TREE + level);
        cursor->path[level] = (struct cursor_step){block, backward ? block->count : 0};
    }
    cursor->prefetched_leaves -= cursor->prefetched_leaves > 0;
    cursor_prefetch(cursor, backward, 1);
    return !shard_has_failed(from);
}
