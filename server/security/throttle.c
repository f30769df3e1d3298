#include "server/security/throttle.h"

#include <string.h>
#include <xxhash.h>

static size_t slot_of(const struct throttle *throttle, const char *host, const char *name)
{
    return XXH3_64bits_withSeed(name, strlen(name),
                                XXH3_64bits_withSeed(host, strlen(host), throttle->seed)) %
           THROTTLE_SLOTS;
}

bool throttle_allows(const struct throttle *throttle, const char *host, const char *name, uint32_t now_s)
{
    return throttle->clear_s[slot_of(throttle, host, name)] < now_s + THROTTLE_FREE_FAILURES;
}

void throttle_note_failure(struct throttle *throttle, const char *host, const char *name, uint32_t now_s)
{
    uint32_t *clear_s = &throttle->clear_s[slot_of(throttle, host, name)];
    *clear_s = (*clear_s > now_s ? *clear_s : now_s) + 1;
}
