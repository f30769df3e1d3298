#include "client/nearest.h"

enum { MAX_NAME_BYTES = 63 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The number of insertions, deletions, changes and swaps of neighbours between the two. */
static size_t distance_between(struct slice a, struct slice b)
{
    uint8_t costs[MAX_NAME_BYTES + 1][MAX_NAME_BYTES + 1] = {0};
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            size_t cost = i + j;
            if (i > 0 && j > 0)
                cost = least(least(costs[i - 1][j], costs[i][j - 1]) + 1,
                             costs[i - 1][j - 1] + (size_t)(a.data[i - 1] != b.data[j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                cost = least(cost, costs[i - 2][j - 2] + 1u);
            costs[i][j] = (uint8_t)cost;
        }
    }
    return costs[a.size][b.size];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    struct slice offered = slice_of_string(name);
    if (nearest->typed.size > MAX_NAME_BYTES || offered.size > MAX_NAME_BYTES)
        return;
    size_t distance = distance_between(nearest->typed, offered);
    if (distance <= (offered.size + 1) / 3 && (!nearest->name || distance < nearest->distance))
        *nearest = (struct nearest){nearest->typed, name, distance};
}
