/* storage/tree/warming.h: brings the lines that several keys will be looked for in to the CPU's cache.
 *
 * One search waits for memory twice at each cold level of a tree: for the directory's slot, and for the line.
 * Searches that go down side by side share those waits. It is only a hint, and finds and changes nothing. */
#pragma once

#include "storage/tree/shard_map.h"

/* Their lines fit the CPU's own cache many times over. */
enum { WARMING_KEYS = 32 };

struct warming {
    size_t count;
    struct descent {
        const struct shard *shard;
        struct probe probe;
        line_id next;
        const struct line *block;
        struct bisection bisection;
        struct trail trail;
    } descents[WARMING_KEYS];
};

/* The key is as it is stored, or the start of one, and is borrowed until warming_run(). It is left out if its
 * shard is NULL, or if there is no room. */
void warming_add(struct warming *warming, const struct shard *shard, struct slice key);
/* Leaves it empty. */
void warming_run(struct warming *warming, struct view view);
