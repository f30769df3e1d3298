#include "server/peer/parts.h"

/* The clock is read a tick late, and acted on at the next. */
enum { PATIENCE_MS = LINK_SILENCE_MS - 3 * TICK_MS };

void probe_end(struct peers *peers)
{
    for (size_t i = 0; i < CLUSTER_MAX_MEMBERS; i++)
        channel_close(peers->probe.calls[i].channel);
    peers->probe = (struct probe){0};
}

static void report(struct peers *peers)
{
    uint64_t view_number = peers->probe.view_number;
    bool reached[CLUSTER_MAX_MEMBERS];
    memcpy(reached, peers->probe.reached, sizeof reached);
    probe_end(peers);
    peers->callbacks.probed(peers->callbacks.context, view_number, reached);
}

static void settle(struct probe_call *call, bool reached)
{
    struct probe *probe = &call->peers->probe;
    channel_close(call->channel);
    call->channel = NULL;
    probe->reached[call - probe->calls] = reached;
    if (--probe->unanswered == 0)
        report(call->peers);
}

static void on_frame(struct channel *channel, const struct frame *frame)
{
    struct probe_call *call = channel->owner;
    struct greeting answer;
    settle(call, handshake_read(call->peers, channel, frame, &answer) &&
                     answer.kind == PEER__HANDSHAKE__KIND__WELCOME && answer.from == call->member_id);
}

static void on_ended(struct channel *channel, int failure, const char *damage)
{
    struct probe_call *call = channel->owner;
    handshake_failed(call->peers, channel, failure, damage);
    settle(call, false);
}

void peers_probe(struct peers *peers, const struct cluster_view *view)
{
    static const struct channel_handlers handlers = {on_frame, on_ended};
    struct probe *probe = &peers->probe;
    probe_end(peers);
    *probe = (struct probe){.running = true, .view_number = view->number, .since_ms = peers->awake_ms};
    char own_name[ADDRESS_TEXT_BYTES];
    peers_address(peers, own_name);
    for (size_t i = 0; i < view->count; i++) {
        const struct member *member = &view->members[i];
        if (strcmp(member->name, own_name) == 0) {
            probe->reached[i] = member->id == peers->self_id;
            continue;
        }
        struct channel *channel = handshake_dial(peers, member, PEER__HANDSHAKE__KIND__PROBE, view->number);
        if (!channel)
            continue;
        probe->calls[i] = (struct probe_call){peers, channel, member->id};
        probe->unanswered++;
        channel->handlers = &handlers;
        channel->owner = &probe->calls[i];
    }
}

void probe_tick(struct peers *peers, uint64_t read_ms)
{
    struct probe *probe = &peers->probe;
    if (probe->running && (probe->unanswered == 0 || read_ms >= probe->since_ms + PATIENCE_MS))
        report(peers);
}
