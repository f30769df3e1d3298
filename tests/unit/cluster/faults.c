#include "world.h"

static struct node *pick_node(void)
{
    bool wants_sequencer = world->stored.count > 0 && pick(3) == 0;
    return &world->nodes[wants_sequencer ? world->stored.members[0].id % MAX_NODES
                                         : pick(world->scenario.node_count)];
}

static void crash(struct node *node, int64_t until_us)
{
    node_kill(node);
    if (pick(5) == 0)
        disk_keep(node, 0, 0);
    node->frozen_until_us = 0;
    step_at(node, node->down_until_us = until_us);
}

static void split_in_two(int64_t until_us)
{
    uint64_t sides = pick(UINT64_MAX);
    bool cuts_etcd = pick(2);
    for (size_t i = 0; i < world->scenario.node_count; i++) {
        if (!(sides >> i & 1))
            continue;
        world->nodes[i].etcd_cut_until_us = cuts_etcd ? until_us : 0;
        for (size_t k = 0; k < world->scenario.node_count; k++)
            if (!(sides >> k & 1))
                world->nodes[i].cut_until_us[k] = until_us;
    }
}

static void isolate(struct node *node, int64_t until_us)
{
    for (size_t i = 0; i < world->scenario.node_count; i++)
        node->cut_until_us[i] = i == node->number ? 0 : until_us;
    node->etcd_cut_until_us = pick(2) ? until_us : 0;
}

void faults_strike(void)
{
    enum { CRASH, FREEZE, ISOLATE, SPLIT, CUT_LINK, RESET, DELAY, ETCD_OUTAGE, DRAIN, BLACKOUT };
    static const uint8_t odds[] = {CRASH,   CRASH, CRASH,       CRASH, FREEZE,  FREEZE, ISOLATE,
                                   ISOLATE, SPLIT, CUT_LINK,    RESET, RESET,   RESET,  RESET,
                                   DELAY,   DELAY, ETCD_OUTAGE, DRAIN, BLACKOUT};
    struct node *node = pick_node(), *other = pick_node();
    int64_t until_us = world->now_us + MS(pick(3) ? pick(3000) : pick(9000));
    struct error refusal;
    switch (odds[pick(COUNT_OF(odds))]) {
    case CRASH:
        crash(node, until_us);
        break;
    case FREEZE:
        step_at(node, node->frozen_until_us = until_us);
        break;
    case ISOLATE:
        isolate(node, until_us);
        break;
    case SPLIT:
        split_in_two(until_us);
        break;
    case CUT_LINK:
        node->cut_until_us[other->number] = node == other ? 0 : until_us;
        break;
    case RESET:
        if (node_is_responsive(node))
            wire_reset(node, other->number);
        break;
    case DELAY:
        node->slow_until_us = until_us;
        break;
    case ETCD_OUTAGE:
        world->etcd_down_until_us = until_us;
        break;
    case DRAIN:
        if (node_is_responsive(node))
            cluster_drain(node->cluster, other->member.name, &refusal);
        break;
    default:
        for (size_t i = 0; i < world->scenario.node_count; i++)
            crash(&world->nodes[i], world->now_us + MS(pick(1500)));
    }
}

void faults_heal(void)
{
    world->etcd_down_until_us = 0;
    for (struct node *node = world->nodes; node < world->nodes + world->scenario.node_count; node++) {
        node->down_until_us = node->frozen_until_us = node->slow_until_us = node->etcd_cut_until_us = 0;
        memset(node->cut_until_us, 0, sizeof node->cut_until_us);
        step_at(node, world->now_us);
    }
}
