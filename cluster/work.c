/* The writer's loop: it follows the network's view, hands letters to whoever they are for, and does the
 * sequencer's own chores between the host's epochs. */
#include "cluster/parts.h"

#include "base/log.h"
#include "base/members_error.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    IDLE_EPOCH_US = 500000, /* an empty epoch lets homes free what readers elsewhere have let go of */
    NEWS_EPOCH_US = 20000,
    LOOK_UP_US = 100000,
};

void work_wipe(struct cluster *cluster, const char *reason)
{
    struct error err;
    bool leading = cluster->relay.leading;
    cluster->relay.leading = false;
    cluster->is_open = false;
    home_narrow(cluster, 0, NULL, 0);
    struct transaction *transaction = transaction_begin(cluster->store, &err);
    cluster->ended_epoch = ++cluster->highest_epoch;
    relay_number_epoch(transaction, cluster->ended_epoch);
    if (relay_clear(transaction, &err) != 0 || relay_close_store(transaction, reason, &err) != 0) {
        log_line(LOG_ERROR, "the node could not drop its rows, and ends: %s", err.message);
        abort(); /* It ignores the budget, so the process is out of memory, and must not serve what it has. */
    }
    transaction_commit(transaction);
    cluster->relay.leading = leading;
    cluster->is_blank = true;
    buffer_free(&cluster->state);
}

void work_clear_replies(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->work_view.count; i++)
        message_keep(&cluster->lead.replies[i], NULL);
    cluster->lead.reply_count = 0;
}

static void forget_view(struct cluster *cluster)
{
    struct leadership *lead = &cluster->lead;
    work_clear_replies(cluster);
    for (size_t i = 0; i < cluster->work_view.count; i++) {
        message_keep(&lead->holdings[i], NULL);
        letters_free(&cluster->held[i]);
        buffer_free(&cluster->outboxes[i]);
        buffer_free(&cluster->pieces[i]);
    }
    cluster->held_count = 0;
    message_keep(&lead->answer, NULL);
    message_keep(&lead->save_failure, NULL);
    struct letters *queues[] = {&lead->requests, &lead->answered, &lead->checkpoint_requests,
                                &lead->being_saved};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        letters_free(queues[i]);
    buffer_free(&lead->news);
    *lead = (struct leadership){.checkpoint_due_us = lead->checkpoint_due_us};
}

static void follow_view(struct cluster *cluster)
{
    forget_view(cluster);
    pthread_mutex_lock(&cluster->mutex);
    view_copy(&cluster->work_view, &cluster->view);
    cluster->work_place = cluster->place;
    uint64_t self_id = cluster->self_id;
    pthread_mutex_unlock(&cluster->mutex);
    cluster->relay.leading = cluster->work_place == SEQUENCER;
    cluster->knows_checkpoints |= cluster->work_view.number == 1;
    if (self_id != cluster->relay.self) {
        epoch_discard(cluster);
        work_wipe(cluster, "the node is joining its cluster");
        cluster->relay.self = self_id;
    }
    if (cluster->work_place != NO_MEMBER)
        recovery_report(cluster);
}

static void take_reply(struct cluster *cluster, struct letter *letter)
{
    struct leadership *lead = &cluster->lead;
    const Peer__Message *reply = letter->message;
    bool is_of_epoch = reply->kind == PEER__KIND__DONE || reply->kind == PEER__KIND__ANSWER;
    if (is_of_epoch && (!cluster->epoch.transaction || reply->epoch != cluster->epoch.number)) {
        letter_free(letter);
    } else if (reply->kind == PEER__KIND__ANSWER) {
        message_keep(&lead->answer, letter);
    } else {
        lead->reply_count += !lead->replies[letter->from];
        message_keep(&lead->replies[letter->from], letter);
    }
}

/* Returns false, and leaves the letter, if it is of another kind. */
static bool take_as_sequencer(struct cluster *cluster, struct letter *letter)
{
    switch (letter->message->kind) {
    case PEER__KIND__REPORT:
    case PEER__KIND__HOLDINGS:
    case PEER__KIND__ANSWER:
    case PEER__KIND__DONE:
        take_reply(cluster, letter);
        return true;
    case PEER__KIND__SAVED:
        checkpoints_take_saved(cluster, letter);
        return true;
    case PEER__KIND__REQUEST:
        letters_push(letter->message->flag ? &cluster->lead.checkpoint_requests : &cluster->lead.requests,
                     letter);
        return true;
    default:
        return false;
    }
}

static void take_from_sequencer(struct cluster *cluster, struct letter *letter)
{
    const Peer__Message *message = letter->message;
    switch (message->kind) {
    case PEER__KIND__RESUME:
        recovery_resume(cluster, message->epoch);
        break;
    case PEER__KIND__RESTART:
        restart_offer(cluster);
        break;
    case PEER__KIND__KEEP:
        checkpoints_take_keep(cluster, message);
        break;
    case PEER__KIND__LEAVE:
        cluster->leaving_view = message->view;
        break;
    case PEER__KIND__REPLY:
        calls_take_reply(cluster, message);
        break;
    default:
        epoch_take_order(cluster, letter);
        return;
    }
    letter_free(letter);
}

static void take_letter(struct cluster *cluster, struct letter *letter)
{
    if (cluster->relay.leading && take_as_sequencer(cluster, letter))
        return;
    if (letter->from == SEQUENCER && letter->message->kind != PEER__KIND__INVACK)
        take_from_sequencer(cluster, letter);
    else
        epoch_take_from_peer(cluster, letter);
}

static bool view_has_ended(const struct cluster *cluster)
{
    return cluster->view_number != cluster->work_view.number;
}

int work_wait(struct cluster *cluster, struct error *err)
{
    if (cluster->stopping)
        return error_set(err, "57P01", NULL, "the node is shutting down");
    if (view_has_ended(cluster))
        return error_members_changed(err);
    struct letter *letter = post_take(cluster);
    if (letter)
        take_letter(cluster, letter);
    else
        cluster->host.wait_as_writer(cluster->host.self, cluster_now_us(cluster) + LOOK_UP_US);
    return 0;
}

int work_await_replies(struct cluster *cluster, struct error *err)
{
    while (cluster->lead.reply_count < cluster->work_view.count)
        if (work_wait(cluster, err) != 0)
            return -1;
    return 0;
}

static int64_t do_chores(struct cluster *cluster)
{
    struct leadership *lead = &cluster->lead;
    bool is_busy = balance_step(cluster);
    int64_t due_us = lead->published_us + (lead->news.size > 0 ? NEWS_EPOCH_US : IDLE_EPOCH_US);
    lead->starts_checkpoint = checkpoints_are_due(cluster);
    if (lead->starts_checkpoint || lead->answered.first || cluster_now_us(cluster) >= due_us) {
        struct error ignored;
        cluster_begin(cluster);
        is_busy |= cluster_commit(cluster, NULL, &ignored) == 0;
    }
    lead->starts_checkpoint = false;
    int64_t look_up_us = cluster_now_us(cluster) + LOOK_UP_US;
    return is_busy ? 0 : due_us < look_up_us ? due_us : look_up_us;
}

int64_t cluster_work(struct cluster *cluster)
{
    bool host_has_epoch = cluster->lead.phase == PHASE_RUNNING && cluster->epoch.transaction;
    if (view_has_ended(cluster) && !host_has_epoch)
        follow_view(cluster);
    for (struct letter *letter; !cluster->stopping && (letter = post_take(cluster));)
        take_letter(cluster, letter);
    if (view_has_ended(cluster))
        return 0;
    if (!cluster->relay.leading || host_has_epoch || cluster->stopping)
        return cluster_now_us(cluster) + IDLE_EPOCH_US;
    return cluster->lead.phase == PHASE_RUNNING ? do_chores(cluster) : recovery_lead(cluster);
}

uint64_t cluster_term(const struct cluster *cluster)
{
    return cluster->lead.phase == PHASE_RUNNING && !view_has_ended(cluster) ? cluster->work_view.number : 0;
}

struct slice cluster_state(const struct cluster *cluster)
{
    return buffer_slice(&cluster->state);
}

bool cluster_fell_back(const struct cluster *cluster)
{
    return cluster->fell_back;
}

struct cluster *cluster_create(struct store *store, const struct cluster_options *options,
                               const struct cluster_host *host, struct error *err)
{
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster) {
        error_no_memory(err);
        return NULL;
    }
    cluster->store = store;
    cluster->options = *options;
    cluster->host = *host;
    cluster->relay = sequencer_relay();
    cluster->source = sharer_source();
    cluster->place = cluster->work_place = NO_MEMBER;
    cluster->preference = (uint32_t)XXH3_64bits(options->self.name, strlen(options->self.name));
    pthread_mutex_init(&cluster->mutex, NULL);
    pthread_mutex_init(&cluster->directory.mutex, NULL);
    cluster->cache = line_cache_create(options->cache_bytes);
    cluster->lending_snapshot = sharing_create_snapshot(store, err);
    if (!cluster->cache || !cluster->lending_snapshot) {
        cluster_destroy(cluster);
        error_no_memory(err);
        return NULL;
    }
    struct membership *membership = &cluster->membership;
    membership->self = options->self;
    membership->copies = options->copies;
    cluster->relay.self = cluster->self_id = membership->self.id = host->new_id(host->self);
    relay_attach(store, &cluster->relay);
    sharing_attach(store, &cluster->source);
    cluster->highest_epoch = 1; /* A new store's. */
    work_wipe(cluster, "the node is joining its cluster");
    host->enrol(host->self, &membership->self);
    return cluster;
}

void cluster_interrupt(struct cluster *cluster)
{
    cluster->stopping = true;
    fragments_cancel(cluster, NO_MEMBER, 0);
    cluster->host.wake_writer(cluster->host.self);
}

void cluster_destroy(struct cluster *cluster)
{
    if (!cluster)
        return;
    epoch_discard(cluster);
    forget_view(cluster);
    home_narrow(cluster, 0, NULL, 0);
    relay_attach(cluster->store, NULL);
    sharing_attach(cluster->store, NULL);
    letters_free(&cluster->inbox);
    buffer_free(&cluster->served);
    buffer_free(&cluster->state);
    snapshot_destroy(cluster->lending_snapshot);
    line_cache_destroy(cluster->cache);
    directory_reset(&cluster->directory, 0);
    pthread_mutex_destroy(&cluster->directory.mutex);
    pthread_mutex_destroy(&cluster->mutex);
    free(cluster);
}
