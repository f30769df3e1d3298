/* server/security/throttle.h: slows down the guessing of passwords. Each pair of a host and a user's name may
 * fail a few times at once, and then once a second. Pairs are hashed into a fixed table and never evicted, so
 * other names cannot make it forget. A zeroed throttle is ready, and the caller locks it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { THROTTLE_FREE_FAILURES = 10, THROTTLE_SLOTS = 1 << 14 };

struct throttle {
    uint64_t seed;                    /* secret, so that nobody can aim at another's slot */
    uint32_t clear_s[THROTTLE_SLOTS]; /* when the failures so far will have been forgiven */
};

bool throttle_allows(const struct throttle *throttle, const char *host, const char *name, uint32_t now_s);
void throttle_note_failure(struct throttle *throttle, const char *host, const char *name, uint32_t now_s);
