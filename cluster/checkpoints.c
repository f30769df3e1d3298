/* Cluster checkpoints. Every node writes the copies that it holds at one epoch, with the whole catalog, so a
 * checkpoint can be used if the nodes that are present have every shard between them. Older ones are removed
 * only once every node has its part of a newer one. */
#include "cluster/parts.h"

#include "base/log.h"

bool checkpoints_are_due(struct cluster *cluster)
{
    struct leadership *lead = &cluster->lead;
    int64_t now_us = cluster_now_us(cluster), interval_us = cluster->options.checkpoint_interval_us;
    if (lead->saving_epoch || !cluster->is_open)
        return false;
    if (!lead->checkpoint_due_us)
        lead->checkpoint_due_us = now_us + interval_us;
    return lead->wants_checkpoint || lead->checkpoint_requests.first ||
           (interval_us > 0 && now_us >= lead->checkpoint_due_us && !lead->is_saved);
}

void checkpoints_save(struct cluster *cluster, uint64_t epoch)
{
    struct leadership *lead = &cluster->lead;
    if (cluster->relay.leading) {
        lead->saving_epoch = epoch;
        lead->saved_count = 0;
        lead->is_saved = true;
        lead->wants_checkpoint = false;
        lead->being_saved = lead->checkpoint_requests;
        lead->checkpoint_requests = (struct letters){0};
    }
    struct error err;
    if (cluster->host.save(cluster->host.self, epoch, buffer_slice(&cluster->state), &err) != 0)
        cluster_saved(cluster, epoch, &err);
}

void cluster_saved(struct cluster *cluster, uint64_t epoch, const struct error *failure)
{
    pthread_mutex_lock(&cluster->mutex);
    uint64_t view_number = cluster->view.number;
    size_t place = cluster->place;
    pthread_mutex_unlock(&cluster->mutex);
    Peer__Failure told;
    if (failure)
        told = failure_of(failure);
    if (view_number)
        post_in_view(cluster, view_number, place, SEQUENCER,
                     &MESSAGE(SAVED, .epoch = epoch, .failure = failure ? &told : NULL));
}

static void conclude(struct cluster *cluster)
{
    struct leadership *lead = &cluster->lead;
    Peer__Failure *failure = lead->save_failure ? lead->save_failure->failure : NULL;
    uint64_t kept[] = {lead->saving_epoch, cluster->kept_checkpoints[0]};
    Peer__Message keep = MESSAGE(KEEP, .n_epochs = 2, .epochs = failure ? cluster->kept_checkpoints : kept);
    if (failure)
        log_line(LOG_ERROR, "a checkpoint failed, and the cluster goes on: %s", failure->message);
    post_to_others(cluster, &keep);
    checkpoints_take_keep(cluster, &keep);
    calls_reply(cluster, &lead->being_saved, failure);
    for (size_t i = 0; lead->is_parting && !lead->wants_checkpoint && i < cluster->work_view.count; i++)
        if (cluster->work_view.members[i].draining)
            post(cluster, i, &MESSAGE(LEAVE, .flag = false));
    lead->is_saved &= !failure;
    lead->saving_epoch = 0;
    lead->checkpoint_due_us = 0;
    message_keep(&lead->save_failure, NULL);
}

void checkpoints_take_saved(struct cluster *cluster, struct letter *letter)
{
    struct leadership *lead = &cluster->lead;
    bool counts = lead->saving_epoch && letter->message->epoch == lead->saving_epoch;
    if (counts && letter->message->failure)
        message_keep(&lead->save_failure, letter);
    else
        letter_free(letter);
    if (counts && ++lead->saved_count == cluster->work_view.count)
        conclude(cluster);
}

void checkpoints_take_keep(struct cluster *cluster, const Peer__Message *keep)
{
    if (keep->n_epochs != 2 || !keep->epochs[0])
        return;
    memmove(cluster->kept_checkpoints, keep->epochs, sizeof cluster->kept_checkpoints);
    cluster->host.keep(cluster->host.self, keep->epochs[0], keep->epochs[1]);
}
