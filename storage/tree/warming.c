#include "storage/tree/warming.h"

void warming_add(struct warming *warming, const struct shard *shard, struct slice key)
{
    if (shard && warming->count < WARMING_KEYS)
        warming->descents[warming->count++] = (struct descent){shard, probe_of(key, false)};
}

static line_id first_line(const struct descent *descent, struct view view)
{
    const struct shard_view from = {view, descent->shard};
    return descent->shard->hashed ? hash_map_bucket_id(&from, load_be32(descent->probe.key.data))
                                  : shard_head(&from)->root;
}

/* Notes the place in this level's block, and asks for the slot of the line below, if there is one. */
static void step_down(struct descent *descent, struct view view, unsigned level)
{
    const struct line *block = descent->block;
    unsigned position = descent->bisection.low;
    descent->next = NO_LINE;
    if (block->kind == LINE_INNER) {
        bool found;
        position = block_search_near(&(struct shard_view){view, descent->shard}, block, &descent->probe,
                                     position, &found);
        descent->next = inner_child(block, position + found);
        __builtin_prefetch(shard_slot(descent->shard, descent->next));
    }
    if (level < COUNT_OF(descent->trail.positions))
        descent->trail.positions[level] = (uint8_t)position;
    if (block->kind == LINE_LEAF)
        cursor_leave_trail(descent->shard, &descent->probe, descent->trail);
}

/* Each step of a search waits for the one before, so the searches take turns. */
static void bisect_all(struct descent *const *going, size_t count)
{
    unsigned most = 0;
    for (size_t i = 0; i < count; i++) {
        going[i]->bisection = (struct bisection){0, going[i]->block->count};
        most |= going[i]->block->count;
    }
    for (; most > 0; most /= 2)
        for (size_t i = 0; i < count; i++)
            if (going[i]->bisection.left > 0)
                block_bisect(going[i]->block, going[i]->probe.lead, &going[i]->bisection);
}

void warming_run(struct warming *warming, struct view view)
{
    struct descent *going[WARMING_KEYS];
    size_t count = warming->count;
    warming->count = 0;
    for (size_t i = 0; i < count; i++) {
        going[i] = &warming->descents[i];
        going[i]->next = first_line(going[i], view);
    }
    for (unsigned level = 0; count > 0; level++) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            struct descent *descent = going[i];
            if (descent->next == NO_LINE)
                continue;
            descent->block = line_read(view, descent->shard, descent->next);
            if (kept == 0 || descent->block != going[kept - 1]->block)
                line_prefetch(descent->block);
            going[kept++] = descent;
        }
        count = kept;
        bisect_all(going, count);
        for (size_t i = 0; i < count; i++)
            step_down(going[i], view, level);
    }
}
