/* Starts the cluster from the newest checkpoint of which its members have every shard, or else from nothing.
 * The store stays closed until the sequencer's host has replayed the control log. */
#include "cluster/parts.h"

#include "base/log.h"
#include "base/order.h"
#include "storage/image.h"

#include <inttypes.h>
#include <stdlib.h>

static const char closing_reason[] = "the cluster is restarting from its checkpoint and the log";

void restart_offer(struct cluster *cluster)
{
    epoch_discard(cluster);
    work_wipe(cluster, closing_reason);
    struct arena arena = {0};
    struct holding *holdings;
    size_t count = cluster->host.list(cluster->host.self, &arena, &holdings);
    Peer__Checkpoint *parts = arena_array(&arena, count, sizeof *parts);
    Peer__Message offer =
        MESSAGE(HOLDINGS, .checkpoints = arena_array(&arena, count, sizeof(Peer__Checkpoint *)));
    for (size_t i = 0; parts && offer.checkpoints && i < count; i++) {
        peer__checkpoint__init(&parts[i]);
        parts[i].epoch = holdings[i].epoch;
        parts[i].catalog = field_of(holdings[i].catalog);
        parts[i].state = field_of(holdings[i].state);
        parts[i].shards = (uint64_t *)holdings[i].shard_ids;
        parts[i].n_shards = holdings[i].shard_count;
        offer.checkpoints[offer.n_checkpoints++] = &parts[i];
    }
    post(cluster, SEQUENCER, &offer);
    arena_free(&arena);
}

int restart_gather(struct cluster *cluster, struct error *err)
{
    struct leadership *lead = &cluster->lead;
    work_clear_replies(cluster);
    post_to_others(cluster, &MESSAGE(RESTART, .flag = false));
    restart_offer(cluster);
    if (work_await_replies(cluster, err) != 0)
        return -1;
    recovery_pass_epoch(cluster, lead->next_epoch);
    for (size_t i = 0; i < cluster->work_view.count; i++) {
        Peer__Message *offer = lead->holdings[i] = lead->replies[i];
        lead->replies[i] = NULL;
        for (size_t k = 0; k < offer->n_checkpoints; k++) {
            Peer__Checkpoint *part = offer->checkpoints[k];
            recovery_pass_epoch(cluster, part->epoch + 1);
            if (part->n_shards > 0)
                qsort(part->shards, part->n_shards, sizeof *part->shards, compare_ids);
        }
    }
    return 0;
}

static Peer__Checkpoint *find_part(const struct cluster *cluster, size_t member, uint64_t epoch)
{
    const Peer__Message *offer = cluster->lead.holdings[member];
    for (size_t i = 0; i < offer->n_checkpoints; i++)
        if (offer->checkpoints[i]->epoch == epoch)
            return offer->checkpoints[i];
    return NULL;
}

/* Any node's part of the newest checkpoint before `end`, or NULL. */
static const Peer__Checkpoint *find_newest(const struct cluster *cluster, uint64_t end)
{
    const Peer__Checkpoint *newest = NULL;
    for (size_t member = 0; member < cluster->work_view.count; member++) {
        const Peer__Message *offer = cluster->lead.holdings[member];
        for (size_t i = 0; i < offer->n_checkpoints; i++)
            if (offer->checkpoints[i]->epoch < end &&
                (!newest || offer->checkpoints[i]->epoch > newest->epoch))
                newest = offer->checkpoints[i];
    }
    return newest;
}

struct restoring {
    const struct cluster *cluster;
    uint64_t epoch;
};

static size_t find_holders(void *context, const struct shard_info *shard, uint64_t homes[SHARD_MAX_COPIES])
{
    const struct restoring *restoring = context;
    const struct cluster_view *view = &restoring->cluster->work_view;
    size_t count = 0;
    for (size_t member = 0; member < view->count; member++) {
        const Peer__Checkpoint *part = find_part(restoring->cluster, member, restoring->epoch);
        if (part && part->n_shards > 0 &&
            bsearch(&shard->id, part->shards, part->n_shards, sizeof shard->id, compare_ids))
            homes[count++] = view->members[member].id;
    }
    return count;
}

static void order_loading(struct cluster *cluster, uint64_t checkpoint)
{
    cluster->lead.announced = true;
    for (size_t member = 0; member < cluster->work_view.count; member++) {
        const Peer__Checkpoint *part = find_part(cluster, member, checkpoint);
        epoch_flush(cluster, member);
        if (part && part->n_shards > 0)
            post(cluster, member,
                 &MESSAGE(LOAD, .epoch = cluster->epoch.number, .n_epochs = 1, .epochs = &checkpoint));
    }
}

/* `checkpoint` may be NULL. Returns 1, 0 if the members lack some shard of it, or -1. */
static int start_from(struct cluster *cluster, const Peer__Checkpoint *checkpoint, struct error *err)
{
    struct transaction *transaction = cluster_begin(cluster);
    struct slice state = checkpoint ? slice_of_field(checkpoint->state) : slice_of("", 0);
    int status = 1;
    if (checkpoint)
        status = image_restore_catalog(transaction, 0, slice_of_field(checkpoint->catalog), err) != 0
                     ? -1
                     : placement_assign(transaction, find_holders,
                                        &(struct restoring){cluster, checkpoint->epoch}, true, err);
    if (status > 0 && relay_close_store(transaction, closing_reason, err) != 0)
        status = -1;
    if (status <= 0) {
        cluster_discard(cluster);
        return status;
    }
    if (checkpoint)
        order_loading(cluster, checkpoint->epoch);
    return cluster_commit(cluster, &state, err) == 0 ? 1 : -1;
}

/* A part that turns out to be damaged counts as missing, and another node may have the same shards. */
static int try_checkpoint(struct cluster *cluster, const Peer__Checkpoint *checkpoint, struct error *err)
{
    for (;;) {
        cluster->lead.failed_member = NO_MEMBER;
        int status = start_from(cluster, checkpoint, err);
        size_t member = cluster->lead.failed_member;
        Peer__Checkpoint *part =
            status < 0 && member != NO_MEMBER ? find_part(cluster, member, checkpoint->epoch) : NULL;
        if (!part || part->n_shards == 0 || error_is(err, "53200") || error_is(err, "40003"))
            return status;
        log_line(LOG_ERROR, "node %s cannot use its part of checkpoint %" PRIu64 ": %s",
                 cluster->work_view.members[member].name, checkpoint->epoch, err->message);
        part->n_shards = 0;
    }
}

static bool should_wait(struct cluster *cluster, const char *cause)
{
    int64_t now_us = cluster_now_us(cluster);
    if (!cluster->restart_deadline_us) {
        cluster->restart_deadline_us = now_us + cluster->options.restart_wait_us;
        log_line(LOG_WARNING, "%s; waiting up to %" PRId64 " ms for more nodes", cause,
                 cluster->options.restart_wait_us / 1000);
    }
    return now_us < cluster->restart_deadline_us;
}

int restart_try(struct cluster *cluster, struct error *err)
{
    const Peer__Checkpoint *checkpoint = find_newest(cluster, UINT64_MAX);
    cluster->fell_back = cluster->kept_checkpoints[0] > (checkpoint ? checkpoint->epoch : 0);
    if ((cluster->fell_back || (!checkpoint && !cluster->knows_checkpoints)) &&
        should_wait(cluster, "no node here has the cluster's last checkpoint, if it has one"))
        return 0;
    for (; checkpoint; checkpoint = find_newest(cluster, checkpoint->epoch)) {
        int status = try_checkpoint(cluster, checkpoint, err);
        if (status > 0) {
            log_line(LOG_INFO, "restored checkpoint %" PRIu64, checkpoint->epoch);
            cluster->kept_checkpoints[0] = checkpoint->epoch;
        }
        if (status != 0 || should_wait(cluster, "some shards of the newest checkpoint are on no node here"))
            return status;
        log_line(LOG_WARNING, "doing without checkpoint %" PRIu64 ", of which some shards are missing",
                 checkpoint->epoch);
        cluster->fell_back = true;
    }
    return start_from(cluster, NULL, err);
}
