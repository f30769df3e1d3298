/* A whole cluster on one thread: the real cluster/ and storage/, with a made-up network, etcd, disks, clock
 * and source. Everything follows from the seed. */
#pragma once

#include "cluster/messages.pb-c.h"

#include <stdbool.h>

/* The exit status of a process in which a promise was broken. */
enum { PROMISE_BROKEN = 3 };

struct scenario {
    uint64_t seed;
    size_t node_count;
    uint32_t copies;
    unsigned broken_rules;
    bool is_calm;   /* no faults, no readers and no checkpoints, so that epochs' messages can be counted */
    size_t changes; /* in each source transaction, if it is calm */
};

/* From when the cluster has settled until the source ends. */
struct tally {
    uint64_t epochs, faults, views, restarts, reads, refusals;
    uint64_t messages[PEER__KIND__PIECE + 1], sequencer_messages; /* the second: sent or received */
    uint64_t duration_us;
};

/* Mostly 3 to 7 nodes, and sometimes up to 50. */
struct scenario scenario_of(uint64_t seed);

/* Adds to the tally. At the first broken promise it says which, and ends the process. */
void simulate(struct scenario scenario, struct tally *tally);
