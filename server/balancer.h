/* server/balancer.h: decides which loop has which connections.
 *
 * A loop that sleeps between requests, or waits for a core, costs more than it adds. So the last loop can be
 * a reserve: it is given connections only while the others are busy and the machine has CPU time to spare. */
#pragma once

#include "server/connection.h"

/* What a short time has used, in cores. */
struct core_use {
    double by_loops, idle;
};

/* Whether the reserve should be in use from now on. `others` counts the loops besides it. */
bool balancer_wants_reserve(bool is_in_use, size_t others, struct core_use use);

struct balancer {
    struct loop *loops;
    size_t loop_count, used_count; /* the first so many get connections */
    struct handover *handovers;    /* one for each loop; NULL without a reserve */
    int64_t sampled_us, loops_cpu_us, idle_us;
    bool wanted_change; /* at the last sample; one alone is too coarse to act on */
    uv_timer_t timer;
};

/* All calls are on the thread of `uv`, whose owner closes the timer. The loops must have started. */
int balancer_start(struct balancer *balancer, uv_loop_t *uv, struct loop *loops, size_t count,
                   bool has_reserve, struct error *err);
/* Before the loops are stopped. Accepts a zeroed one. */
void balancer_stop(struct balancer *balancer);

/* The loop for a new connection, or NULL if there are `most` already. */
struct loop *balancer_choose(const struct balancer *balancer, size_t most);
