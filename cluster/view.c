#include "cluster/view.h"

size_t view_find(const struct cluster_view *view, uint64_t member_id)
{
    for (size_t i = 0; i < view->count; i++)
        if (view->members[i].id == member_id)
            return i;
    return NO_MEMBER;
}
