#include <pthread.h>

#include "check.h"
#include "types/zone.h"

enum { THREADS = 4, ZONES = 200 };

static void *find_all(void *results)
{
    const struct time_zone **zones = results;
    for (int i = 0; i < ZONES; i++) {
        char rule[32];
        snprintf(rule, sizeof rule, "X-%d:%02d", i / 60, i % 60);
        struct error err;
        CHECK(time_zone_find(rule, &zones[i], &err) == 0, rule);
        CHECK(zone_offset_at(zones[i], 0) == 60 * i, "a zone is whole when it is found");
    }
    return NULL;
}

int main(void)
{
    static const struct time_zone *found[THREADS][ZONES];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, find_all, found[i]) == 0, "a thread starts");
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        CHECK(memcmp(found[i], found[0], sizeof found[0]) == 0, "each zone is made once");
    }
    return 0;
}
