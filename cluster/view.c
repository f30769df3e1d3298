#include "cluster/view.h"

#include <string.h>
#include <xxhash.h>

size_t view_find(const struct cluster_view *view, uint64_t member_id)
{
    for (size_t i = 0; i < view->count; i++)
        if (view->members[i].id == member_id)
            return i;
    return NO_MEMBER;
}

void view_copy(struct cluster_view *to, const struct cluster_view *from)
{
    memcpy(to, from, offsetof(struct cluster_view, members) + from->count * sizeof *from->members);
}

size_t view_rank(const struct cluster_view *view, uint64_t shard_id, size_t places[CLUSTER_MAX_MEMBERS])
{
    bool all_drain = true;
    for (size_t i = 0; i < view->count; i++)
        all_drain &= view->members[i].draining;
    uint64_t scores[CLUSTER_MAX_MEMBERS];
    size_t count = 0;
    for (size_t i = 0; i < view->count; i++) {
        const struct member *member = &view->members[i];
        if (member->draining && !all_drain)
            continue;
        uint64_t score = XXH3_64bits_withSeed(member->name, strlen(member->name), shard_id);
        size_t at = count++;
        for (; at > 0 && scores[at - 1] < score; at--) {
            scores[at] = scores[at - 1];
            places[at] = places[at - 1];
        }
        scores[at] = score;
        places[at] = i;
    }
    return count;
}
