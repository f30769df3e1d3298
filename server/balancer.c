#include "server/balancer.h"

#include "base/clock.h"
#include "base/log.h"
#include "server/proc_file.h"

#include <stdio.h>
#include <stdlib.h>

enum { SAMPLE_MS = 100 };

/* Shares of a core. The first two are apart so that the reserve does not come and go. */
static const double BUSY = 0.85, EASY = 0.6, WORTH_A_LOOP = 0.4;

bool balancer_wants_reserve(bool is_in_use, size_t others, struct core_use use)
{
    return is_in_use ? use.by_loops > EASY * (double)others
                     : use.by_loops > BUSY * (double)others && use.idle > WORTH_A_LOOP;
}

/* Of all cores together, in steps of 10 ms. If the kernel does not tell, it is as if one were always idle. */
static int64_t machine_idle_us(void)
{
    double seconds = proc_file_second_number("/proc/uptime");
    return seconds > 0 ? (int64_t)(seconds * 1e6) : clock_monotonic_us();
}

static struct core_use sample(struct balancer *balancer)
{
    int64_t now_us = clock_monotonic_us(), idle_us = machine_idle_us(), cpu_us = 0;
    for (size_t i = 0; i < balancer->loop_count; i++) {
        clockid_t clock;
        if (pthread_getcpuclockid(balancer->loops[i].thread, &clock) == 0)
            cpu_us += clock_read_us(clock);
    }
    double passed_us = (double)(now_us - balancer->sampled_us + 1);
    struct core_use use = {(double)(cpu_us - balancer->loops_cpu_us) / passed_us,
                           (double)(idle_us - balancer->idle_us) / passed_us};
    balancer->sampled_us = now_us;
    balancer->loops_cpu_us = cpu_us;
    balancer->idle_us = idle_us;
    return use;
}

static bool is_moving(const struct balancer *balancer)
{
    for (size_t i = 0; i < balancer->loop_count; i++)
        if (balancer->handovers[i].pending > 0)
            return true;
    return false;
}

/* Connections that are at work stay where they are, so it takes turns until the shares are right. */
static void even_out(struct balancer *balancer)
{
    struct loop *loops = balancer->loops, *reserve = &loops[balancer->loop_count - 1];
    size_t total = 0, others = balancer->loop_count - 1;
    for (size_t i = 0; i < balancer->loop_count; i++)
        total += loops[i].connection_count;
    size_t share = (total + balancer->used_count - 1) / balancer->used_count;
    for (size_t i = 0; i < others; i++) {
        size_t count = loops[i].connection_count;
        if (balancer->used_count > others && count > share)
            connection_hand_over(&balancer->handovers[i], &loops[i], reserve, count - share);
        else if (balancer->used_count == others && count < share && reserve->connection_count > 0)
            connection_hand_over(&balancer->handovers[i], reserve, &loops[i], share - count);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct balancer *balancer = timer->data;
    size_t others = balancer->loop_count - 1;
    bool was_in_use = balancer->used_count > others;
    bool wants_change = balancer_wants_reserve(was_in_use, others, sample(balancer)) != was_in_use;
    bool changes = wants_change && balancer->wanted_change;
    balancer->wanted_change = wants_change && !changes;
    if (changes) {
        balancer->used_count = others + !was_in_use;
        log_line(LOG_DEBUG, "connections move to %zu event loops", balancer->used_count);
    }
    if (!is_moving(balancer))
        even_out(balancer);
}

int balancer_start(struct balancer *balancer, uv_loop_t *uv, struct loop *loops, size_t count,
                   bool has_reserve, struct error *err)
{
    *balancer = (struct balancer){loops, count, count};
    if (!has_reserve || count == 1)
        return 0;
    if (!(balancer->handovers = calloc(count, sizeof *balancer->handovers)))
        return error_no_memory(err);
    balancer->used_count--;
    sample(balancer);
    uv_timer_init(uv, &balancer->timer);
    balancer->timer.data = balancer;
    uv_timer_start(&balancer->timer, on_timer, SAMPLE_MS, SAMPLE_MS);
    return 0;
}

void balancer_stop(struct balancer *balancer)
{
    if (!balancer->handovers)
        return;
    uv_timer_stop(&balancer->timer);
    while (is_moving(balancer))
        uv_sleep(1);
    free(balancer->handovers);
    balancer->handovers = NULL;
}

struct loop *balancer_choose(const struct balancer *balancer, size_t most)
{
    struct loop *loops = balancer->loops, *emptiest = loops;
    size_t total = 0;
    for (size_t i = 0; i < balancer->loop_count; i++) {
        total += loops[i].connection_count;
        if (i < balancer->used_count && loops[i].connection_count < emptiest->connection_count)
            emptiest = &loops[i];
    }
    return total < most ? emptiest : NULL;
}
