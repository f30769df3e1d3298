/* ingest/seed/positions.h: where in the logs the last few epochs stand, for a reader who wants a snapshot
 * with its position. Saving that costs time, so the writer does it only for a moment after a reader has asked
 * in vain. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

enum { POSITIONS_KEPT = 32 };

/* Initialise the mutex, and zero the rest. */
struct positions {
    pthread_mutex_t mutex;
    _Atomic int64_t wanted_until_us;
    size_t count; /* ever added; only the writer changes these two */
    struct position {
        uint64_t epoch;
        struct buffer saved; /* by sources_save() */
    } ring[POSITIONS_KEPT];
};

void positions_free(struct positions *positions);

/* For the writer. Whether anyone is asking; if not, it forgets all. */
bool positions_are_wanted(struct positions *positions);
bool positions_have(const struct positions *positions, uint64_t epoch);
/* It takes the buffer. */
void positions_add(struct positions *positions, uint64_t epoch, struct buffer *saved);

/* For readers. Copies the epoch's into `arena`. Fails with 40001 if it was not saved: a later one will be. */
int positions_find(struct positions *positions, uint64_t epoch, struct arena *arena, struct slice *saved,
                   struct error *err);
