/* The sequencer's side of an epoch: it ends the rounds, waits for every node, and publishes or discards. */
#include "cluster/parts.h"

#include "base/order.h"

#include <stdlib.h>

enum { CHANGE_OVERHEAD_BYTES = 16 };

struct transaction *cluster_begin(struct cluster *cluster)
{
    struct leadership *lead = &cluster->lead;
    epoch_open(cluster, lead->next_epoch++);
    lead->announced = false;
    lead->round = lead->unsettled_bytes = 0;
    memset(lead->derives, 0, cluster->work_view.count * sizeof *lead->derives);
    return cluster->epoch.transaction;
}

void cluster_discard(struct cluster *cluster)
{
    if (cluster->lead.announced) {
        post_to_others(cluster, &MESSAGE(DISCARD, .epoch = cluster->epoch.number));
        cluster->lead.wants_all_sizes = true;
    }
    epoch_discard(cluster);
}

static int take_failure(struct cluster *cluster, size_t member, const Peer__Message *reply, struct error *err)
{
    cluster->lead.failed_member = member;
    transaction_set_line(cluster->epoch.transaction, reply->line);
    failure_describe(reply->failure, err);
    if (error_is(err, "53200"))
        error_describe(err, "53200", reply->failure->hint, "%s, on node %s", reply->failure->message,
                       cluster->work_view.members[member].name);
    return -1;
}

/* A node that has failed only because another has is no help, and of bad rows the first is. */
static int check_replies(struct cluster *cluster, struct error *err)
{
    size_t worst = NO_MEMBER;
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < cluster->work_view.count; i++) {
        const Peer__Message *done = cluster->lead.replies[i];
        if (!done->failure)
            continue;
        uint64_t rank = strcmp(done->failure->sqlstate, "40000") == 0 ? UINT64_MAX : done->line;
        if (rank < lowest || worst == NO_MEMBER) {
            lowest = rank;
            worst = i;
        }
    }
    return worst == NO_MEMBER ? 0 : take_failure(cluster, worst, cluster->lead.replies[worst], err);
}

/* On success every member's DONE is in `replies`, and their sizes are in `sizes`. */
static int end_round(struct cluster *cluster, bool is_last, Peer__State *state, struct buffer *sizes,
                     struct error *err)
{
    struct leadership *lead = &cluster->lead;
    uint32_t derivers[CLUSTER_MAX_MEMBERS];
    Peer__Message end = MESSAGE(END, .epoch = cluster->epoch.number, .round = ++lead->round, .flag = is_last,
                                .state = state, .all_sizes = lead->wants_all_sizes, .members = derivers);
    for (size_t i = 0; i < cluster->work_view.count; i++) {
        epoch_flush(cluster, i);
        if (lead->derives[i])
            derivers[end.n_members++] = (uint32_t)i;
        lead->derives[i] = false;
    }
    /* The others take an END for this node's mark, so it must not be sent after a failure. */
    if (cluster->epoch.failed) {
        *err = cluster->epoch.failure;
        return -1;
    }
    lead->announced = true;
    lead->unsettled_bytes = 0;
    work_clear_replies(cluster);
    post_to_others(cluster, &end);
    post(cluster, SEQUENCER, &end);
    if (work_await_replies(cluster, err) != 0 || check_replies(cluster, err) != 0)
        return -1;
    lead->wants_all_sizes = false;
    for (size_t i = 0; i < cluster->work_view.count; i++)
        buffer_append(sizes, lead->replies[i]->data.data, lead->replies[i]->data.len);
    lead->wants_split |= sizes->size > 0;
    return sizes->failed ? error_no_memory(err) : 0;
}

int cluster_settle(struct cluster *cluster, struct error *err)
{
    struct buffer sizes = {0};
    int status = end_round(cluster, false, NULL, &sizes, err);
    if (status == 0 && sizes.size > 0) {
        placement_note_sizes(cluster->epoch.transaction, buffer_slice(&sizes));
        post_to_others(
            cluster, &MESSAGE(SIZES, .epoch = cluster->epoch.number, .data = field_of(buffer_slice(&sizes))));
    }
    buffer_free(&sizes);
    return status;
}

/* In order, each once. */
static int gather_pins(const struct cluster *cluster, struct buffer *pins, struct error *err)
{
    for (size_t i = 0; i < cluster->work_view.count; i++)
        buffer_append(pins, cluster->lead.replies[i]->epochs,
                      cluster->lead.replies[i]->n_epochs * sizeof(uint64_t));
    size_t count, kept = 0;
    uint64_t *epochs = numbers_in(pins, &count);
    if (pins->failed || count == 0)
        return error_no_memory(err);
    qsort(epochs, count, sizeof *epochs, compare_ids);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || epochs[kept - 1] != epochs[i])
            epochs[kept++] = epochs[i];
    pins->size = kept * sizeof *epochs;
    return 0;
}

static void publish(struct cluster *cluster, const struct buffer *sizes, const struct buffer *pins,
                    bool has_state)
{
    struct leadership *lead = &cluster->lead;
    Peer__Message order = MESSAGE(PUBLISH, .epoch = cluster->epoch.number,
                                  .data = field_of(buffer_slice(sizes)), .flag = lead->starts_checkpoint);
    order.epochs = numbers_in(pins, &order.n_epochs);
    if (!lead->news.failed)
        order.news = field_of(buffer_slice(&lead->news));
    if (relay_steps(cluster->epoch.transaction) > 0)
        lead->is_balanced = false;
    if (has_state || relay_has_changes(cluster->epoch.transaction))
        lead->is_saved = false;
    lead->published_us = cluster_now_us(cluster);
    post_to_others(cluster, &order);
    epoch_publish(cluster, &order);
    buffer_free(&lead->news);
    /* Every node has applied this epoch, and so has published the one before. */
    calls_reply(cluster, &lead->answered, NULL);
}

int cluster_commit(struct cluster *cluster, const struct slice *state, struct error *err)
{
    struct buffer sizes = {0}, pins = {0};
    Peer__State carried = PEER__STATE__INIT;
    carried.fell_back = cluster->fell_back;
    if (state)
        carried.data = field_of(*state);
    bool failed = end_round(cluster, true, state ? &carried : NULL, &sizes, err) != 0 ||
                  gather_pins(cluster, &pins, err) != 0;
    if (failed)
        cluster_discard(cluster);
    else
        publish(cluster, &sizes, &pins, state != NULL);
    buffer_free(&sizes);
    buffer_free(&pins);
    return failed ? -1 : 0;
}

int sequencer_finish(struct cluster *cluster, int status, struct error *err)
{
    if (status >= 0 && relay_has_changes(cluster->epoch.transaction))
        return cluster_commit(cluster, NULL, err);
    cluster_discard(cluster);
    return status < 0 ? -1 : 0;
}

void cluster_tell(struct cluster *cluster, struct slice news)
{
    buffer_append(&cluster->lead.news, news.data, news.size);
}

static int ask(struct relay *relay, uint64_t member_id, struct slice question, struct buffer *answer,
               struct error *err)
{
    struct cluster *cluster = CLUSTER_OF(relay, relay);
    struct leadership *lead = &cluster->lead;
    size_t member = view_find(&cluster->work_view, member_id);
    epoch_flush(cluster, member);
    lead->announced = true;
    message_keep(&lead->answer, NULL);
    post(cluster, member, &MESSAGE(QUESTION, .epoch = cluster->epoch.number, .data = field_of(question)));
    while (!lead->answer)
        if (work_wait(cluster, err) != 0)
            return -1;
    int status = lead->answer->failure ? take_failure(cluster, member, lead->answer, err) : 0;
    buffer_append(answer, lead->answer->data.data, lead->answer->data.len);
    message_keep(&lead->answer, NULL);
    return status == 0 && answer->failed ? error_no_memory(err) : status;
}

/* A large epoch has many rounds. That bounds the queues, and lets shards split before one node has too much.
 */
static int pace(struct relay *relay, size_t changed_bytes, struct error *err)
{
    struct cluster *cluster = CLUSTER_OF(relay, relay);
    cluster->lead.unsettled_bytes += changed_bytes + CHANGE_OVERHEAD_BYTES;
    if (cluster->lead.unsettled_bytes < cluster->options.shard_bytes / 2)
        return 0;
    if (cluster_settle(cluster, err) != 0)
        return -1;
    return placement_split(cluster->epoch.transaction, cluster->options.shard_bytes, err) < 0 ? -1 : 0;
}

struct relay sequencer_relay(void)
{
    return (struct relay){.post = epoch_post_change, .ask = ask, .pace = pace, .place = balance_place};
}
