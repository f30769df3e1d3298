#include "server/peer/parts.h"

#include <errno.h>

static size_t place_of(const struct link *link)
{
    return (size_t)(link - link->peers->links);
}

/* Frames for `view_number` may be posted afterwards; none, if it is 0. */
static void reset(struct link *link, enum link_state state, uint64_t view_number)
{
    channel_close(link->channel);
    link->channel = NULL;
    link->state = state;
    link->heard_ms = link->sent_ms = link->peers->awake_ms;

    pthread_mutex_lock(&link->mutex);
    struct frame_queue dropped = link->posted;
    link->posted = (struct frame_queue){0};
    link->view_number = view_number;
    link->taken_bytes = 0;
    link->trouble = NULL;
    pthread_mutex_unlock(&link->mutex);
    frame_queue_clear(&dropped);
}

/* The callback may change anything, so callers do nothing more with the link. */
static void lose(struct link *link, enum link_loss loss)
{
    reset(link, LINK_NONE, 0);
    link->peers->callbacks.lost(link->peers->callbacks.context, place_of(link), loss);
}

/* Frames are taken only when the channel has sent the last lot, so they gather while the socket is full. */
static void flush(struct link *link)
{
    struct channel *channel = link->channel;
    bool ready = link->state == LINK_UP && channel->output.bytes == 0;
    link->due = false;
    pthread_mutex_lock(&link->mutex);
    const char *trouble = link->trouble;
    if (ready) {
        channel->output = link->posted;
        link->posted = (struct frame_queue){0};
    }
    link->taken_bytes = link->state == LINK_UP ? channel->output.bytes : 0;
    pthread_mutex_unlock(&link->mutex);

    if (trouble) {
        complain(&link->peers->complaints, "ending the link to the peer %s: %s",
                 link->peers->view.members[place_of(link)].name, trouble);
        lose(link, LINK_RESET);
    } else if (ready && channel->output.bytes > 0) {
        link->sent_ms = link->peers->awake_ms;
        channel_flush(channel);
    }
}

void links_flush(struct peers *peers)
{
    for (size_t i = 0; i < peers->view.count; i++)
        if (peers->links[i].due)
            flush(&peers->links[i]);
}

static void flush_before_waiting(uv_idle_t *idle)
{
    uv_idle_stop(idle);
    links_flush(idle->data);
}

static void post(struct link *link, const struct frame *frame)
{
    if (frame->body.size > PEER_MAX_FRAME_BYTES)
        link->trouble = "a frame for it is too large";
    else if (link->taken_bytes + link->posted.bytes + frame->body.size > PEER_MAX_QUEUE_BYTES)
        link->trouble = "too much is waiting to be sent";
    else if (!frame_queue_push(&link->posted, frame))
        link->trouble = "out of memory";
}

void peers_send(struct peers *peers, uint64_t view_number, size_t member, struct slice bytes)
{
    if (member >= CLUSTER_MAX_MEMBERS || view_number == 0)
        return;
    struct link *link = &peers->links[member];
    struct frame frame = frame_of(FRAME_DATA, bytes);
    pthread_mutex_lock(&link->mutex);
    bool open = link->view_number == view_number && !link->trouble;
    if (open)
        post(link, &frame);
    pthread_mutex_unlock(&link->mutex);
    if (!open)
        return;
    link->due = true;
    if (pthread_equal(peers->thread, pthread_self()))
        uv_idle_start(&peers->flush, flush_before_waiting);
    else
        uv_async_send(&peers->wake);
}

static void come_up(struct link *link)
{
    link->state = LINK_UP;
    link->channel->max_body_bytes = PEER_MAX_FRAME_BYTES;
    link->channel->heard = true;
}

static void take_answer(struct link *link, const struct frame *frame)
{
    struct peers *peers = link->peers;
    struct greeting answer;
    bool ours = handshake_read(peers, link->channel, frame, &answer);
    if (ours && answer.kind == PEER__HANDSHAKE__KIND__WELCOME && answer.view == peers->view.number &&
        answer.from == peers->view.members[place_of(link)].id && answer.to == peers->self_id)
        come_up(link);
    else if (ours && (answer.kind == PEER__HANDSHAKE__KIND__OTHER_VIEW ||
                      answer.kind == PEER__HANDSHAKE__KIND__MALFORMED))
        lose(link, LINK_RESET); /* The member is there. */
    else
        lose(link, LINK_REFUSED);
}

static void on_frame(struct channel *channel, const struct frame *frame)
{
    struct link *link = channel->owner;
    struct peers *peers = link->peers;
    struct greeting farewell;
    if (link->state == LINK_DIALLED) {
        take_answer(link, frame);
    } else if (frame->kind == FRAME_HANDSHAKE) {
        handshake_read(peers, channel, frame, &farewell);
        lose(link, LINK_RESET);
    } else if (frame->kind == FRAME_DATA &&
               !peers->callbacks.frame(peers->callbacks.context, place_of(link), frame->body) &&
               !channel->closed) {
        handshake_object(peers, channel, "a malformed message");
        lose(link, LINK_RESET);
    }
}

static void on_ended(struct channel *channel, int failure, const char *damage)
{
    struct link *link = channel->owner;
    if (link->state == LINK_UP) {
        if (damage)
            handshake_object(link->peers, channel, damage);
        lose(link, LINK_RESET);
        return;
    }
    handshake_failed(link->peers, channel, failure, damage);
    if (damage || failure == ECONNREFUSED) {
        lose(link, LINK_REFUSED);
    } else if (failure == 0 || failure == ECONNRESET || failure == EPIPE) {
        lose(link, LINK_RESET);
    } else {
        /* No route, say. That tells nothing of the member, so it is left to count as silence. */
        channel_close(channel);
        link->channel = NULL;
    }
}

static void on_turn(struct channel *channel)
{
    flush(channel->owner);
}

static const struct channel_handlers handlers = {on_frame, on_ended, on_turn};

static void attach(struct link *link, struct channel *channel)
{
    link->channel = channel;
    channel->handlers = &handlers;
    channel->owner = link;
}

void link_accept(struct link *link, struct channel *channel)
{
    struct peers *peers = link->peers;
    const struct member *member = &peers->view.members[place_of(link)];
    attach(link, channel);
    snprintf(channel->remote, sizeof channel->remote, "%s", member->name);
    handshake_send(peers, channel, PEER__HANDSHAKE__KIND__WELCOME, peers->view.number, member->id);
    come_up(link);
    link->due = true;
    uv_idle_start(&peers->flush, flush_before_waiting);
}

void links_begin(struct peers *peers)
{
    for (size_t i = 0; peers->self != NO_MEMBER && i < peers->view.count; i++) {
        if (i == peers->self)
            continue;
        struct link *link = &peers->links[i];
        reset(link, i < peers->self ? LINK_DIALLED : LINK_AWAITED, peers->view.number);
        struct channel *channel = link->state == LINK_DIALLED
                                      ? handshake_dial(peers, &peers->view.members[i],
                                                       PEER__HANDSHAKE__KIND__LINK, peers->view.number)
                                      : NULL;
        if (channel)
            attach(link, channel);
    }
}

void links_end(struct peers *peers)
{
    for (size_t i = 0; i < peers->view.count; i++)
        reset(&peers->links[i], LINK_NONE, 0);
}

void links_tick(struct peers *peers, uint64_t read_ms)
{
    for (size_t i = 0; i < peers->view.count; i++) {
        struct link *link = &peers->links[i];
        bool up = link->state == LINK_UP;
        if (up && link->channel->heard) {
            link->channel->heard = false;
            link->heard_ms = read_ms;
        }
        if (link->state != LINK_NONE && read_ms >= link->heard_ms + LINK_SILENCE_MS) {
            lose(link, LINK_SILENT);
        } else if (up && peers->awake_ms >= link->sent_ms + LINK_PING_MS &&
                   link->channel->output.bytes == 0) {
            link->sent_ms = peers->awake_ms;
            channel_send(link->channel, FRAME_PING, (struct slice){0});
        }
    }
}
