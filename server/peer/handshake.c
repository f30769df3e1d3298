#include "server/peer/parts.h"

#include <assert.h>
#include <errno.h>

enum {
    MAGIC = 0x70746365,
    PROTOCOL_VERSION = 1, /* of the handshake, and of the cluster's messages */
};

void handshake_send(struct peers *peers, struct channel *channel, Peer__Handshake__Kind kind,
                    uint64_t view_number, uint64_t to)
{
    Peer__Handshake message = PEER__HANDSHAKE__INIT;
    message.magic = MAGIC;
    message.version = PROTOCOL_VERSION;
    message.kind = kind;
    message.cluster = peers->cluster_name;
    message.view = view_number;
    message.from = peers->self_id;
    message.to = to;
    uint8_t bytes[HANDSHAKE_MAX_BYTES];
    assert(peer__handshake__get_packed_size(&message) <= sizeof bytes);
    channel_send(channel, FRAME_HANDSHAKE, slice_of(bytes, peer__handshake__pack(&message, bytes)));
}

struct channel *handshake_dial(struct peers *peers, const struct member *member, Peer__Handshake__Kind kind,
                               uint64_t view_number)
{
    union address address;
    struct error err;
    if (address_read(member->name, &address, &err) != 0) {
        complain(&peers->complaints, "could not call a peer: %s", err.message);
        return NULL;
    }
    struct channel *channel = channel_dial(peers->loop, &peers->listener.address, &address, peers->security);
    if (!channel) {
        complain(&peers->complaints, "could not call the peer %s: %s", member->name, strerror(errno));
        return NULL;
    }
    channel->max_body_bytes = HANDSHAKE_MAX_BYTES;
    handshake_send(peers, channel, kind, view_number, member->id);
    return channel;
}

void handshake_object(struct peers *peers, struct channel *channel, const char *damage)
{
    complain(&peers->complaints, "ending a connection with the peer %s, which sent %s", channel->remote,
             damage);
    handshake_send(peers, channel, PEER__HANDSHAKE__KIND__MALFORMED, peers->view.number, 0);
}

void handshake_failed(struct peers *peers, struct channel *channel, int failure, const char *damage)
{
    if (damage)
        handshake_object(peers, channel, damage);
    else if (failure && failure != ECONNREFUSED && failure != ECONNRESET && failure != EPIPE)
        complain(&peers->complaints, "could not call the peer %s: %s", channel->remote, strerror(failure));
}

static bool is_ours(struct peers *peers, struct channel *channel, const Peer__Handshake *message)
{
    if (!message || message->magic != MAGIC) {
        handshake_object(peers, channel, "something other than ectype's handshake");
        return false;
    }
    if (message->version != PROTOCOL_VERSION) {
        complain(&peers->complaints,
                 "the peer %s speaks version %u of the protocol, and this node version %d", channel->remote,
                 message->version, PROTOCOL_VERSION);
        handshake_send(peers, channel, PEER__HANDSHAKE__KIND__OTHER_VERSION, 0, 0);
        return false;
    }
    if (strcmp(message->cluster, peers->cluster_name) != 0) {
        complain(&peers->complaints, "the peer %s belongs to the cluster \"%s\", and this node to \"%s\"",
                 channel->remote, message->cluster, peers->cluster_name);
        handshake_send(peers, channel, PEER__HANDSHAKE__KIND__OTHER_CLUSTER, 0, 0);
        return false;
    }
    if (message->kind == PEER__HANDSHAKE__KIND__MALFORMED)
        complain(&peers->complaints, "the peer %s could not read a frame from this node", channel->remote);
    return true;
}

bool handshake_read(struct peers *peers, struct channel *channel, const struct frame *frame,
                    struct greeting *greeting)
{
    Peer__Handshake *message = frame->kind == FRAME_HANDSHAKE && frame->body.size <= HANDSHAKE_MAX_BYTES
                                   ? peer__handshake__unpack(NULL, frame->body.size, frame->body.data)
                                   : NULL;
    bool ours = is_ours(peers, channel, message);
    if (ours)
        *greeting = (struct greeting){message->kind, message->view, message->from, message->to};
    peer__handshake__free_unpacked(message, NULL);
    return ours;
}
