#include "server/peer/parts.h"

#include <errno.h>

/* Longer than a dialler waits, so that it is the one to give up, and calls that silence. */
enum { PATIENCE_MS = 2 * LINK_SILENCE_MS };

static void dismiss(struct stranger *stranger)
{
    channel_close(stranger->channel);
    stranger->channel = NULL;
}

static void answer(struct stranger *stranger, Peer__Handshake__Kind kind)
{
    handshake_send(stranger->peers, stranger->channel, kind, stranger->greeting.view,
                   stranger->greeting.from);
    dismiss(stranger);
}

static bool is_certified(const struct stranger *stranger, const struct member *member)
{
    union address address;
    struct error ignored;
    return !stranger->peers->security || (address_read(member->name, &address, &ignored) == 0 &&
                                          stream_is_of_host(&stranger->channel->stream, &address));
}

static void consider(struct stranger *stranger)
{
    struct peers *peers = stranger->peers;
    const struct greeting *greeting = &stranger->greeting;
    bool for_me = peers->self_id != 0 && greeting->to == peers->self_id;
    size_t caller = view_find(&peers->view, greeting->from);
    if (greeting->kind == PEER__HANDSHAKE__KIND__PROBE && for_me) {
        answer(stranger, PEER__HANDSHAKE__KIND__WELCOME);
    } else if (greeting->view > peers->view.number) {
        stranger->held = true;
    } else if (!for_me) {
        answer(stranger, PEER__HANDSHAKE__KIND__OTHER_MEMBER);
    } else if (greeting->view < peers->view.number || caller == NO_MEMBER ||
               peers->links[caller].state != LINK_AWAITED) {
        answer(stranger, PEER__HANDSHAKE__KIND__OTHER_VIEW);
    } else if (!is_certified(stranger, &peers->view.members[caller])) {
        handshake_object(peers, stranger->channel, "a certificate that does not name its --peer address");
        dismiss(stranger);
    } else {
        link_accept(&peers->links[caller], stranger->channel);
        stranger->channel = NULL;
    }
}

static void on_ended(struct channel *channel, int failure, const char *damage)
{
    (void)failure;
    struct stranger *stranger = channel->owner;
    if (damage)
        handshake_object(stranger->peers, channel, damage);
    dismiss(stranger);
}

static void on_frame(struct channel *channel, const struct frame *frame)
{
    struct stranger *stranger = channel->owner;
    struct greeting *greeting = &stranger->greeting;
    if (stranger->held)
        on_ended(channel, 0, "a frame before its handshake was answered");
    else if (!handshake_read(stranger->peers, channel, frame, greeting))
        dismiss(stranger);
    else if (greeting->kind != PEER__HANDSHAKE__KIND__LINK && greeting->kind != PEER__HANDSHAKE__KIND__PROBE)
        on_ended(channel, 0, "a handshake that asks for nothing");
    else
        consider(stranger);
}

/* The oldest gives way, so idle connections cannot keep members out. */
static struct stranger *make_room(struct peers *peers)
{
    struct stranger *oldest = peers->strangers;
    for (struct stranger *place = peers->strangers; place < peers->strangers + PEER_MAX_STRANGERS; place++) {
        if (!place->channel)
            return place;
        if (place->number < oldest->number)
            oldest = place;
    }
    complain(&peers->complaints,
             "more than %d connections to the peer port are in their handshake; "
             "ending the oldest",
             PEER_MAX_STRANGERS);
    dismiss(oldest);
    return oldest;
}

void reception_accept(void *context, int socket)
{
    static const struct channel_handlers handlers = {on_frame, on_ended};
    struct peers *peers = context;
    struct channel *channel = channel_adopt(peers->loop, socket, peers->security);
    if (!channel) {
        complain(&peers->complaints, "could not take a peer's connection: %s", strerror(errno));
        return;
    }
    struct stranger *stranger = make_room(peers);
    *stranger = (struct stranger){peers, channel, peers->stranger_count++, peers->awake_ms};
    channel->handlers = &handlers;
    channel->owner = stranger;
    channel->max_body_bytes = HANDSHAKE_MAX_BYTES;
}

void reception_review(struct peers *peers)
{
    for (size_t i = 0; i < PEER_MAX_STRANGERS; i++)
        if (peers->strangers[i].channel && peers->strangers[i].held)
            consider(&peers->strangers[i]);
}

void reception_tick(struct peers *peers, uint64_t read_ms)
{
    for (size_t i = 0; i < PEER_MAX_STRANGERS; i++) {
        struct stranger *stranger = &peers->strangers[i];
        if (!stranger->channel || read_ms < stranger->since_ms + PATIENCE_MS)
            continue;
        if (!stranger->held)
            complain(&peers->complaints, "ending a connection with the peer %s, which sent no handshake",
                     stranger->channel->remote);
        dismiss(stranger);
    }
}

void reception_end(struct peers *peers)
{
    for (size_t i = 0; i < PEER_MAX_STRANGERS; i++)
        dismiss(&peers->strangers[i]);
}
