/* The clock, and the course of a run: the cluster forms, takes faults, and must then catch up. */
#include "check.h"
#include "cluster/parts.h"
#include "world.h"

#include <stdarg.h>
#include <unistd.h>

enum { FORMING_MS = 1500, STORM_MS = 9000, CALM_MS = 2000, RECOVERY_MS = 40000 };

struct world *world;

struct step {
    int64_t time_us;
    struct node *node;
};

static struct buffer agenda; /* a heap of steps, the earliest first */

uint64_t pick(uint64_t count)
{
    CHECK(count > 0, "there is a choice");
    return check_random(&world->random) % count;
}

int64_t pick_between(int64_t least, int64_t most)
{
    return least + (int64_t)pick((uint64_t)(most - least + 1));
}

void require(bool holds, const struct node *node, const char *claim, ...)
{
    if (holds)
        return;
    fprintf(stderr, "seed %" PRIu64 ", node %zu of %zu, at %" PRId64 " ms: failed: ", world->scenario.seed,
            node->number, world->scenario.node_count, world->now_us / 1000);
    va_list arguments;
    va_start(arguments, claim);
    vfprintf(stderr, claim, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(PROMISE_BROKEN);
}

void step_at(struct node *node, int64_t time_us)
{
    struct step step = {time_us, node};
    buffer_append(&agenda, &step, sizeof step);
    struct step *steps = (struct step *)(void *)agenda.data;
    size_t at = agenda.size / sizeof step - 1;
    for (; at > 0 && steps[(at - 1) / 2].time_us > time_us; at = (at - 1) / 2)
        steps[at] = steps[(at - 1) / 2];
    steps[at] = step;
}

static bool take_step(int64_t end_us, struct step *taken)
{
    struct step *steps = (struct step *)(void *)agenda.data;
    if (agenda.size == 0 || steps[0].time_us > end_us)
        return false;
    *taken = steps[0];
    agenda.size -= sizeof *steps;
    size_t count = agenda.size / sizeof *steps, at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && steps[child + 1].time_us < steps[child].time_us;
        if (steps[child].time_us >= steps[count].time_us)
            break;
        steps[at] = steps[child];
    }
    steps[at] = steps[count];
    return true;
}

static void run_for(int64_t duration_us)
{
    int64_t end_us = world->now_us + duration_us;
    for (struct step step; take_step(end_us, &step);) {
        world->now_us = step.time_us > world->now_us ? step.time_us : world->now_us;
        node_step(step.node);
    }
    world->now_us = end_us;
}

static const struct node *find_laggard(void)
{
    for (struct node *node = world->nodes; node < world->nodes + world->scenario.node_count; node++)
        if (!node->cluster || !cluster_is_serving(node->cluster) ||
            node->view.count != world->scenario.node_count || node->position != world->transaction_count ||
            (!world->scenario.is_calm && node->highest_read != world->transaction_count))
            return node;
    return NULL;
}

static void await_all_nodes(void)
{
    for (int64_t end_us = world->now_us + MS(RECOVERY_MS); find_laggard() && world->now_us < end_us;)
        run_for(MS(50));
    const struct node *node = find_laggard();
    if (node)
        require(false, node, "every node catches up; this has %zu and has read %zu of %zu, in a view of %zu",
                node->position, node->highest_read, world->transaction_count, node->view.count);
}

static void run_storm(void)
{
    run_for(MS(pick(FORMING_MS)));
    int64_t end_us = world->now_us + MS(STORM_MS), fault_us = world->now_us;
    int64_t fault_gap_ms = pick_between(300, 4000),
            pause_ms = pick_between(2, 6) * (int64_t)world->scenario.node_count;
    while (world->now_us < end_us) {
        source_commit();
        run_for(pick(4) ? MS(pick_between(1, 4 * pause_ms)) : pick_between(0, 3000));
        for (; world->now_us >= fault_us; world->tally.faults++) {
            faults_strike();
            fault_us = world->now_us + (pick(4) ? MS(pick_between(1, fault_gap_ms)) : 0);
        }
    }
    faults_heal();
    world->is_recovering = true;
    run_for(MS(500));
    source_commit();
    await_all_nodes();
}

static void run_calm(void)
{
    source_commit();
    await_all_nodes();
    run_for(MS(CALM_MS));
    /* Tiny shards have spread the rows. From here on, epochs have as many rounds as with the default size. */
    for (size_t i = 0; i < world->scenario.node_count; i++)
        world->nodes[i].cluster->options.shard_bytes = 2 << 20;
    world->tally = (struct tally){.duration_us = MS(CALM_MS)};
    for (int i = 0; i < CALM_MS / 20; i++) {
        source_commit();
        run_for(MS(20));
    }
}

struct scenario scenario_of(uint64_t seed)
{
    uint64_t random = seed, size = check_random(&random), kind = check_random(&random) % 100;
    size_t node_count = kind < 90 ? 3 + size % 5 : kind < 98 ? 8 + size % 13 : 21 + size % 30;
    return (struct scenario){seed, node_count, 1 + (uint32_t)(check_random(&random) % 5 + 1) / 2 % 3};
}

static void add_tally(struct tally *sum, const struct tally *part)
{
    uint64_t *to = (uint64_t *)sum;
    const uint64_t *from = (const uint64_t *)part;
    for (size_t i = 0; i < sizeof *sum / sizeof *to; i++)
        to[i] += from[i];
}

void simulate(struct scenario scenario, struct tally *tally)
{
    static struct world space;
    world = &space;
    memset(world, 0, offsetof(struct world, nodes) + scenario.node_count * sizeof(struct node));
    memset(&world->states[0], NO_ROW, sizeof world->states[0]);
    world->scenario = scenario;
    world->random = scenario.seed;
    world->now_us = MS(1000);
    for (size_t i = 0; i < scenario.node_count; i++) {
        world->nodes[i].number = i;
        world->nodes[i].down_until_us = world->now_us + MS(pick(300));
        step_at(&world->nodes[i], world->nodes[i].down_until_us);
    }
    if (scenario.is_calm)
        run_calm();
    else
        run_storm();
    add_tally(tally, &world->tally);
    for (size_t i = 0; i < scenario.node_count; i++) {
        node_kill(&world->nodes[i]);
        disk_keep(&world->nodes[i], 0, 0);
    }
    buffer_free(&agenda);
}
