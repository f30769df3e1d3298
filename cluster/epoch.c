/* Every node's part in an epoch, the sequencer's included.
 *
 *   CHANGES ...  END  -->  marks among the nodes  -->  INV, INVACK  -->  DONE  -->  PUBLISH
 *
 * An epoch has one round or more, and only the last has invalidations. A node that fails takes no more
 * changes, but still sends its marks and its DONE, so that nobody waits for ever. */
#include "cluster/parts.h"

enum { OUTBOX_BYTES = 64 << 10 };

void epoch_open(struct cluster *cluster, uint64_t number)
{
    struct open_epoch *epoch = &cluster->epoch;
    epoch->transaction = transaction_begin(cluster->store, &epoch->failure);
    epoch->number = number;
    epoch->failed = epoch->invalidating = false;
    epoch->failed_line = epoch->invacks_due = 0;
    memset(epoch->marks, 0, cluster->work_view.count * sizeof *epoch->marks);
    relay_number_epoch(epoch->transaction, number);
    if (number > cluster->highest_epoch)
        cluster->highest_epoch = number;
}

static void close_epoch(struct cluster *cluster)
{
    struct open_epoch *epoch = &cluster->epoch;
    cluster->ended_epoch = epoch->number;
    epoch->transaction = NULL;
    message_keep(&epoch->end, NULL);
    message_keep(&epoch->last_end, NULL);
    for (size_t i = 0; i < cluster->work_view.count; i++)
        if (cluster->outboxes[i].size > 0 || cluster->outboxes[i].failed)
            buffer_free(&cluster->outboxes[i]);
}

void epoch_discard(struct cluster *cluster)
{
    if (!cluster->epoch.transaction)
        return;
    home_narrow(cluster, cluster->epoch.number, NULL, 0);
    transaction_discard(cluster->epoch.transaction);
    close_epoch(cluster);
}

void epoch_publish(struct cluster *cluster, const Peer__Message *publish)
{
    struct open_epoch *epoch = &cluster->epoch;
    const Peer__State *state = epoch->last_end->state;
    if (state) {
        /* The two trade their bytes, so that publishing cannot fail. */
        ProtobufCBinaryData old = {cluster->state.size, cluster->state.data};
        cluster->state = (struct buffer){state->data.data, state->data.len, state->data.len};
        epoch->last_end->state->data = old;
        cluster->fell_back = state->fell_back;
    }
    if (publish) {
        placement_note_sizes(epoch->transaction, slice_of_field(publish->data));
        home_narrow(cluster, epoch->number + 1, publish->epochs, publish->n_epochs);
    }
    bool has_steps = relay_steps(epoch->transaction) > 0,
         is_open = !relay_store_is_closed(epoch->transaction);
    transaction_commit(epoch->transaction);
    cluster->published_epoch = epoch->number;
    cluster->is_open = is_open;
    cluster->is_blank = false;
    cluster->knows_checkpoints = true;
    cluster->restart_deadline_us = 0;
    cluster->host.published(cluster->host.self, state ? buffer_slice(&cluster->state) : slice_of("", 0),
                            publish ? slice_of_field(publish->news) : slice_of("", 0));
    close_epoch(cluster);
    if (publish && publish->flag)
        checkpoints_save(cluster, epoch->number);
    if (has_steps)
        home_forget_dropped(cluster);
}

static void fail(struct open_epoch *epoch, const struct error *cause)
{
    if (epoch->failed)
        return;
    epoch->failed = true;
    epoch->failure = *cause;
}

void epoch_flush(struct cluster *cluster, size_t member)
{
    struct open_epoch *epoch = &cluster->epoch;
    struct buffer *outbox = &cluster->outboxes[member];
    if (outbox->failed) {
        struct error cause;
        error_no_memory(&cause);
        fail(epoch, &cause);
    } else if (outbox->size > 0) {
        cluster->lead.announced = true;
        post(cluster, member,
             &MESSAGE(CHANGES, .epoch = epoch->number, .steps = relay_steps(epoch->transaction),
                      .data = field_of(buffer_slice(outbox))));
    }
    buffer_clear(outbox);
    if (outbox->capacity > (size_t)4 * OUTBOX_BYTES)
        buffer_free(outbox);
}

static void queue_change(struct cluster *cluster, size_t member, struct slice change)
{
    struct buffer *outbox = &cluster->outboxes[member];
    buffer_append(outbox, change.data, change.size);
    outbox->failed |= !change.data;
    if (outbox->size >= OUTBOX_BYTES)
        epoch_flush(cluster, member);
}

void epoch_post_change(struct relay *relay, uint64_t member_id, struct slice change, bool derives)
{
    struct cluster *cluster = CLUSTER_OF(relay, relay);
    for (size_t i = 0; i < cluster->work_view.count; i++) {
        if (i == cluster->work_place ||
            (member_id != EVERY_MEMBER && member_id != cluster->work_view.members[i].id))
            continue;
        queue_change(cluster, i, change);
        cluster->lead.derives[i] |= derives;
    }
}

static void apply_changes(struct cluster *cluster, const Peer__Message *changes)
{
    struct open_epoch *epoch = &cluster->epoch;
    if (epoch->failed || relay_apply(epoch->transaction, slice_of_field(changes->data), &epoch->failure) == 0)
        return;
    epoch->failed = true;
    epoch->failed_line = transaction_line(epoch->transaction);
}

/* Adds the failure, if there is one. */
static void tell_sequencer(struct cluster *cluster, Peer__Message *message)
{
    const struct open_epoch *epoch = &cluster->epoch;
    Peer__Failure failure = failure_of(&epoch->failure);
    message->epoch = epoch->number;
    if (epoch->failed) {
        message->failure = &failure;
        message->line = epoch->failed_line;
        message->data.len = 0;
    }
    post(cluster, SEQUENCER, message);
    message->failure = NULL;
}

static void answer(struct cluster *cluster, const Peer__Message *question)
{
    struct open_epoch *epoch = &cluster->epoch;
    struct buffer bytes = {0};
    struct error err;
    if (!epoch->failed && relay_answer(epoch->transaction, slice_of_field(question->data), &bytes, &err) != 0)
        fail(epoch, &err);
    tell_sequencer(cluster, &MESSAGE(ANSWER, .data = field_of(buffer_slice(&bytes))));
    buffer_free(&bytes);
}

static void finish_round(struct cluster *cluster)
{
    struct open_epoch *epoch = &cluster->epoch;
    struct buffer sizes = {0}, pins = {0};
    struct error err;
    bool is_last = epoch->end->flag;
    if (!epoch->failed)
        placement_report_sizes(epoch->transaction, epoch->end->all_sizes, &sizes);
    if (is_last)
        sharing_list_pins(cluster->store, &pins);
    if ((sizes.failed || pins.failed) && error_no_memory(&err))
        fail(epoch, &err);
    if (is_last && !epoch->failed && home_serve(cluster, epoch->number, &err) != 0)
        fail(epoch, &err);

    Peer__Message done = MESSAGE(DONE, .round = epoch->end->round, .data = field_of(buffer_slice(&sizes)));
    done.epochs = numbers_in(&pins, &done.n_epochs);
    tell_sequencer(cluster, &done);
    buffer_free(&sizes);
    buffer_free(&pins);
    if (is_last && !epoch->failed) {
        epoch->last_end = epoch->end;
        epoch->end = NULL;
    }
    message_keep(&epoch->end, NULL);
}

static void advance(struct cluster *cluster)
{
    struct open_epoch *epoch = &cluster->epoch;
    const Peer__Message *end = epoch->end;
    if (!end)
        return;
    for (size_t i = 0; i < end->n_members && rule_holds(cluster, RULE_END_MARKS); i++)
        if (end->members[i] < cluster->work_view.count && epoch->marks[end->members[i]] < end->round)
            return;
    struct error err;
    if (end->flag && !epoch->failed && !epoch->invalidating) {
        epoch->invalidating = true;
        if (home_invalidate(cluster, &err) != 0)
            fail(epoch, &err);
    }
    if (epoch->invacks_due == 0)
        finish_round(cluster);
}

/* Only the nodes that END names can have posted entries, so only they send marks. */
static void begin_ending(struct cluster *cluster, struct letter *letter)
{
    struct open_epoch *epoch = &cluster->epoch;
    message_keep(&epoch->end, letter);
    for (size_t i = 0; i < epoch->end->n_members; i++) {
        if (epoch->end->members[i] != cluster->work_place)
            continue;
        for (size_t peer = 0; peer < cluster->work_view.count; peer++)
            epoch_flush(cluster, peer);
        epoch->marks[cluster->work_place] = epoch->end->round;
        post_to_others(cluster, &MESSAGE(MARK, .epoch = epoch->number, .round = epoch->end->round,
                                         .flag = epoch->failed));
    }
}

/* Returns false if the message must wait for the sequencer's own to catch up. */
static bool try_from_peer(struct cluster *cluster, size_t from, const Peer__Message *message)
{
    struct open_epoch *epoch = &cluster->epoch;
    if (message->epoch <= cluster->ended_epoch)
        return true;
    if (!epoch->transaction || message->epoch != epoch->number ||
        (!epoch->failed && message->steps > relay_steps(epoch->transaction)))
        return false;
    if (message->kind == PEER__KIND__CHANGES && !epoch->last_end)
        apply_changes(cluster, message);
    if (message->kind == PEER__KIND__INVACK && epoch->invacks_due > 0)
        epoch->invacks_due--;
    if (message->kind == PEER__KIND__MARK)
        epoch->marks[from] = message->round;
    struct error cause;
    if (message->kind == PEER__KIND__MARK && message->flag &&
        error_set(&cause, "40000", NULL, "another node has failed"))
        fail(epoch, &cause);
    return true;
}

static void take_held(struct cluster *cluster)
{
    for (size_t from = 0; cluster->held_count > 0 && from < cluster->work_view.count; from++) {
        struct letters *held = &cluster->held[from];
        for (; held->first && try_from_peer(cluster, from, held->first->message); cluster->held_count--)
            letter_free(letters_pop(held));
    }
    advance(cluster);
}

void epoch_take_from_peer(struct cluster *cluster, struct letter *letter)
{
    letters_push(&cluster->held[letter->from], letter);
    cluster->held_count++;
    take_held(cluster);
}

static void load_checkpoint(struct cluster *cluster, const Peer__Message *load)
{
    struct open_epoch *epoch = &cluster->epoch;
    struct error err;
    if (epoch->failed || load->n_epochs != 1)
        return;
    cluster->kept_checkpoints[0] = load->epochs[0];
    if (cluster->host.load(cluster->host.self, load->epochs[0], epoch->transaction, &err) != 0)
        fail(epoch, &err);
}

static void obey(struct cluster *cluster, const Peer__Message *order)
{
    struct open_epoch *epoch = &cluster->epoch;
    if (order->kind == PEER__KIND__CHANGES)
        apply_changes(cluster, order);
    else if (order->kind == PEER__KIND__QUESTION)
        answer(cluster, order);
    else if (order->kind == PEER__KIND__LOAD)
        load_checkpoint(cluster, order);
    else if (order->kind == PEER__KIND__SIZES && !epoch->failed)
        placement_note_sizes(epoch->transaction, slice_of_field(order->data));
    else if (order->kind == PEER__KIND__PUBLISH && epoch->last_end)
        epoch_publish(cluster, order);
    else if (order->kind == PEER__KIND__DISCARD)
        epoch_discard(cluster);
}

void epoch_take_order(struct cluster *cluster, struct letter *letter)
{
    struct open_epoch *epoch = &cluster->epoch;
    const Peer__Message *order = letter->message;
    if (!epoch->transaction && order->epoch > cluster->ended_epoch && order->epoch <= INT64_MAX &&
        !cluster->relay.leading)
        epoch_open(cluster, order->epoch);
    bool is_current = epoch->transaction && order->epoch == epoch->number;
    if (is_current && order->kind == PEER__KIND__END && !epoch->last_end) {
        begin_ending(cluster, letter);
    } else {
        if (is_current)
            obey(cluster, order);
        letter_free(letter);
    }
    take_held(cluster);
}
