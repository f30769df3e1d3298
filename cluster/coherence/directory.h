/* cluster/coherence/directory.h: for each line of this node that others share, who they are.
 *
 * Sharers are bits: a member's place in the view, modulo 64. In a larger cluster some get an INV that they
 * did not need. A sharer drops lines without a word, so an entry lasts until its line changes or its shard
 * goes. */
#pragma once

#include "cluster/coherence/line_cache.h"

#include <pthread.h>

struct directory_of_sharers {
    pthread_mutex_t mutex; /* for all that follows; callers of the functions that say so hold it */
    uint64_t view_number;
    struct sharing_entry *entries;
    size_t count, capacity;
    size_t swept_count;
};

static inline uint64_t sharer_bit(size_t place)
{
    return UINT64_C(1) << place % 64;
}

void directory_reset(struct directory_of_sharers *directory, uint64_t view_number);

/* Under the mutex. Returns false if there is no memory. */
bool directory_add(struct directory_of_sharers *directory, struct line_name name, size_t place);
/* Under the mutex. Removes the line, and returns its sharers. */
uint64_t directory_take(struct directory_of_sharers *directory, struct line_name name);
/* Under the mutex. Removes the lines of every copy that is not among these, which ascend. */
void directory_sweep(struct directory_of_sharers *directory, const uint64_t *copy_ids, size_t count);
