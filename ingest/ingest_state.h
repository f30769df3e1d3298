/* ingest/ingest_state.h: what the writer's thread (ingest.c) shares with those who wait for it (requests.c).
 */
#pragma once

#include "ingest/checkpoint/checkpointer.h"
#include "ingest/discovery/discovery.h"
#include "ingest/seed/positions.h"
#include "ingest/shared/turns.h"
#include "ingest/writer.h"

#include <stdatomic.h>

struct ingest {
    struct writer writer;
    struct checkpointer *checkpointer; /* a lone node's */
    struct turns turns;                /* a cluster's */
    struct discovery *discovery;       /* NULL without a topic prefix */
    struct positions positions;
    bool has_kafka;
    int lock_fd, wake_fd;
    pthread_t thread;
    _Atomic uint64_t last_load_number;

    pthread_mutex_t mutex; /* for all that follows */
    pthread_cond_t changed;
    struct request *first, *last;
    bool ready, stopping;
};
