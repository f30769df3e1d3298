/* How a view begins. There is one way, whatever ended the last.
 *
 * Every member reports the last epoch that it has applied, and all resume from the lowest. A node publishes
 * only what all have applied, so that is never behind what a reader has seen. The view's first epoch then
 * drops the copies of nodes that are gone, and gives newcomers the catalog. If a shard is left with no copy,
 * the cluster restarts (restart.c). */
#include "cluster/parts.h"

#include "base/log.h"

enum { RETRY_US = 1000000 };

void recovery_report(struct cluster *cluster)
{
    const struct open_epoch *epoch = &cluster->epoch;
    if (!epoch->last_end)
        epoch_discard(cluster);
    uint64_t applied = epoch->transaction ? epoch->number : cluster->published_epoch;
    post(cluster, SEQUENCER,
         &MESSAGE(REPORT, .epoch = cluster->is_blank ? 0 : applied, .n_epochs = 1,
                  .epochs = &cluster->highest_epoch));
}

void recovery_resume(struct cluster *cluster, uint64_t epoch)
{
    if (cluster->epoch.last_end && cluster->epoch.number == epoch && !cluster->is_blank)
        epoch_publish(cluster, NULL);
    else
        epoch_discard(cluster);
}

void recovery_pass_epoch(struct cluster *cluster, uint64_t epoch)
{
    if (cluster->lead.next_epoch <= epoch)
        cluster->lead.next_epoch = (epoch / EPOCHS_PER_VIEW + 1) * EPOCHS_PER_VIEW;
}

static void resume_all(struct cluster *cluster)
{
    struct leadership *lead = &cluster->lead;
    uint64_t lowest = UINT64_MAX, highest = 0;
    lead->next_epoch = cluster->work_view.number * EPOCHS_PER_VIEW;
    for (size_t i = 0; i < cluster->work_view.count; i++) {
        const Peer__Message *report = lead->replies[i];
        lead->continues[i] = report->epoch != 0;
        if (report->epoch && report->epoch < lowest)
            lowest = report->epoch;
        if (report->epoch > highest)
            highest = report->epoch;
        if (report->n_epochs == 1)
            recovery_pass_epoch(cluster, report->epochs[0] + 1);
    }
    uint64_t epoch = rule_holds(cluster, RULE_LOWEST_APPLIED) ? lowest : highest;
    post_to_others(cluster, &MESSAGE(RESUME, .epoch = epoch));
    recovery_resume(cluster, epoch);
    lead->phase = PHASE_RESUMING;
}

static size_t keep_continuing(void *context, const struct shard_info *shard, uint64_t homes[SHARD_MAX_COPIES])
{
    const struct cluster *cluster = context;
    size_t count = 0;
    for (size_t i = 0; i < shard->copy_count; i++) {
        size_t place = view_find(&cluster->work_view, shard->copies[i].home);
        if (place != NO_MEMBER && cluster->lead.continues[place])
            homes[count++] = shard->copies[i].home;
    }
    if (count == 0)
        log_line(LOG_ERROR,
                 "every copy of a shard of \"%s.%s\" is lost, so the cluster restarts from its checkpoint "
                 "and the log",
                 shard->table->schema, shard->table->name);
    return count;
}

/* Returns 1, 0 if the cluster must restart, or -1. */
static int make_first_epoch(struct cluster *cluster, struct error *err)
{
    if (cluster->is_blank)
        return 0;
    struct transaction *transaction = cluster_begin(cluster);
    int status = 1;
    for (size_t i = 0; status > 0 && i < cluster->work_view.count; i++)
        if (!cluster->lead.continues[i] &&
            relay_introduce(transaction, cluster->work_view.members[i].id, err) != 0)
            status = -1;
    if (status > 0)
        status = placement_assign(transaction, keep_continuing, cluster, false, err);
    if (status <= 0) {
        cluster_discard(cluster);
        return status;
    }
    struct slice state = buffer_slice(&cluster->state);
    return cluster_commit(cluster, &state, err) == 0 ? 1 : -1;
}

/* Returns 1 once the view runs, 0 if it must wait, or -1. */
static int take_step(struct cluster *cluster, struct error *err)
{
    struct leadership *lead = &cluster->lead;
    if (lead->phase == PHASE_GATHERING) {
        if (work_await_replies(cluster, err) != 0)
            return -1;
        resume_all(cluster);
    }
    lead->wants_all_sizes = true;
    if (lead->phase == PHASE_RESUMING) {
        int status = make_first_epoch(cluster, err);
        if (status != 0 || restart_gather(cluster, err) != 0)
            return status ? status : -1;
        lead->phase = PHASE_RESTARTING;
    }
    return restart_try(cluster, err);
}

int64_t recovery_lead(struct cluster *cluster)
{
    struct leadership *lead = &cluster->lead;
    if (cluster_now_us(cluster) < lead->retry_us)
        return lead->retry_us;
    struct error err;
    int status = take_step(cluster, &err);
    if (status > 0) {
        lead->phase = PHASE_RUNNING;
        cluster->leading_view = cluster->work_view.number;
        return 0;
    }
    if (status < 0 && !error_is(&err, "40003") && !error_is(&err, "57P01"))
        log_line(LOG_ERROR, "the cluster cannot go on yet: %s", err.message);
    lead->retry_us = status == 0 ? cluster->restart_deadline_us : cluster_now_us(cluster) + RETRY_US;
    return lead->retry_us;
}
