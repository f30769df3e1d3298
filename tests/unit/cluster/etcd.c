/* etcd: one view, which is replaced by compare-and-swap, and registrations that end unless renewed. */
#include "world.h"

enum { LEASE_MS = 3000 };

void etcd_enrol(void *self, const struct member *member)
{
    ((struct node *)self)->member = *member;
}

void etcd_propose(void *self, uint64_t basis_number, const struct cluster_view *next)
{
    struct node *node = self;
    node->proposal_basis = basis_number;
    view_copy(&node->proposal, next);
}

static void renew(const struct node *node)
{
    size_t kept = 0;
    bool is_listed = false;
    for (size_t i = 0; i < world->registered_count; i++) {
        if (world->registered[i].id == node->member.id) {
            world->lease_ends_us[i] = world->now_us + MS(LEASE_MS);
            is_listed = true;
        }
        if (world->lease_ends_us[i] <= world->now_us)
            continue;
        if (kept != i)
            world->registered[kept] = world->registered[i];
        world->lease_ends_us[kept++] = world->lease_ends_us[i];
    }
    world->etcd_version += kept != world->registered_count || !is_listed;
    world->registered_count = kept;
    if (!is_listed && kept < COUNT_OF(world->registered)) {
        world->registered[kept] = node->member;
        world->lease_ends_us[world->registered_count++] = world->now_us + MS(LEASE_MS);
    }
}

void etcd_tick(struct node *node)
{
    if (world->now_us < world->etcd_down_until_us || world->now_us < node->etcd_cut_until_us || pick(4) == 0)
        return;
    renew(node);
    if (node->proposal.number && node->proposal_basis == world->stored.number) {
        view_copy(&world->stored, &node->proposal);
        world->etcd_version++;
        world->tally.views++;
    }
    node->proposal.number = 0;
    if (node->etcd_version == world->etcd_version)
        return;
    node->etcd_version = world->etcd_version;
    cluster_hear_etcd(node->cluster, &world->stored, world->registered, world->registered_count);
}
