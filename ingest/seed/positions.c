#include "ingest/seed/positions.h"

#include "base/clock.h"

enum { WANTED_FOR_US = 2000000 };

void positions_free(struct positions *positions)
{
    pthread_mutex_lock(&positions->mutex);
    for (size_t i = 0; i < POSITIONS_KEPT; i++) {
        buffer_free(&positions->ring[i].saved);
        positions->ring[i] = (struct position){0};
    }
    positions->count = 0;
    pthread_mutex_unlock(&positions->mutex);
}

bool positions_are_wanted(struct positions *positions)
{
    int64_t until_us = positions->wanted_until_us;
    if (until_us && clock_monotonic_us() < until_us)
        return true;
    if (until_us && atomic_compare_exchange_strong(&positions->wanted_until_us, &until_us, 0))
        positions_free(positions);
    return false;
}

bool positions_have(const struct positions *positions, uint64_t epoch)
{
    return positions->count > 0 && positions->ring[(positions->count - 1) % POSITIONS_KEPT].epoch == epoch;
}

void positions_add(struct positions *positions, uint64_t epoch, struct buffer *saved)
{
    /* A cluster that restarts from a checkpoint uses the later epochs' numbers again. */
    if (positions->count > 0 && positions->ring[(positions->count - 1) % POSITIONS_KEPT].epoch > epoch)
        positions_free(positions);
    pthread_mutex_lock(&positions->mutex);
    struct position *slot = &positions->ring[positions->count++ % POSITIONS_KEPT], old = *slot;
    *slot = (struct position){epoch, *saved};
    pthread_mutex_unlock(&positions->mutex);
    buffer_free(&old.saved);
}

int positions_find(struct positions *positions, uint64_t epoch, struct arena *arena, struct slice *saved,
                   struct error *err)
{
    bool found = false;
    positions->wanted_until_us = clock_monotonic_us() + WANTED_FOR_US;
    pthread_mutex_lock(&positions->mutex);
    for (const struct position *at = positions->ring; !found && at < positions->ring + POSITIONS_KEPT; at++)
        if ((found = at->epoch == epoch && at->saved.size > 0 && !at->saved.failed))
            *saved = slice_of(arena_copy(arena, at->saved.data, at->saved.size), at->saved.size);
    pthread_mutex_unlock(&positions->mutex);
    if (!found)
        return error_set(err, "40001", "Ask again at once, in a new transaction.",
                         "the position of this snapshot was not recorded");
    return saved->data ? 0 : error_no_memory(err);
}
