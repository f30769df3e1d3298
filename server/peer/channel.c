#include "server/peer/channel.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MIN_READ_BYTES = STREAM_RECORD_BYTES, READ_BYTES = 128 << 10, KEPT_INPUT_BYTES = 1 << 20 };

static void on_ready(uv_poll_t *poll, int status, int events);

/* A socket that has failed is always writable, which brings the failure to on_ready(). */
static void watch(struct channel *channel)
{
    bool writes = stream_is_shaking_hands(&channel->stream) ? stream_needs_room(&channel->stream)
                                                            : channel->output.bytes > 0;
    int events = UV_READABLE | (writes || channel->failure ? UV_WRITABLE : 0);
    if (events != channel->events)
        uv_poll_start(&channel->poll, events, on_ready);
    channel->events = events;
}

void channel_flush(struct channel *channel)
{
    if (!channel->failure)
        channel->failure = frame_queue_write(&channel->output, &channel->stream);
    watch(channel);
}

void channel_send(struct channel *channel, enum frame_kind kind, struct slice body)
{
    struct frame frame = frame_of(kind, body);
    if (!frame_queue_push(&channel->output, &frame))
        channel->failure = ENOMEM;
    channel_flush(channel);
}

static void handle_frames(struct channel *channel)
{
    struct buffer *input = &channel->input;
    struct slice rest = buffer_slice(input);
    while (!channel->closed) {
        struct frame frame;
        const char *damage = frame_read(rest, channel->max_body_bytes, &frame, &channel->wanted_bytes);
        if (damage) {
            channel->handlers->ended(channel, 0, damage);
            return;
        }
        if (rest.size < channel->wanted_bytes)
            break;
        rest = slice_of(rest.data + channel->wanted_bytes, rest.size - channel->wanted_bytes);
        channel->handlers->frame(channel, &frame);
    }
    if (rest.size < input->size)
        memmove(input->data, rest.data, rest.size);
    input->size = rest.size;
    if (input->size == 0 && input->capacity > KEPT_INPUT_BYTES)
        buffer_free(input);
}

static const char *damage_of(struct channel *channel)
{
    if (!channel->stream.problem)
        return NULL;
    snprintf(channel->damage, sizeof channel->damage, "what mutual TLS refuses (%s)",
             channel->stream.problem);
    return channel->damage;
}

/* One read, so that a busy peer does not starve the others. Returns whether anything came. */
static bool receive(struct channel *channel)
{
    struct buffer *input = &channel->input;
    size_t room = channel->max_body_bytes < READ_BYTES ? MIN_READ_BYTES : READ_BYTES;
    if (channel->wanted_bytes > input->size + room)
        room = channel->wanted_bytes - input->size;
    uint8_t *space = buffer_reserve(input, room);
    ssize_t size = space ? stream_receive(&channel->stream, space, room) : -1;
    if (size > 0) {
        input->size += (size_t)size;
        channel->heard = true;
        handle_frames(channel);
        return true;
    }
    int failure = !space ? ENOMEM : size < 0 ? errno : 0;
    if (failure != EAGAIN && failure != EINTR)
        channel->handlers->ended(channel, channel->failure ? channel->failure : failure, damage_of(channel));
    return false;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct channel *channel = poll->data;
    if (status < 0 || channel->failure) {
        /* What came before the failure still counts, and may explain it. */
        while (receive(channel) && !channel->closed)
            continue;
        if (!channel->closed)
            channel->handlers->ended(channel, channel->failure ? channel->failure : EIO, damage_of(channel));
        return;
    }
    /* A handshake goes on by reading, whichever way it waited, and output can leave once it ends. */
    bool shaking_hands = stream_is_shaking_hands(&channel->stream);
    if (shaking_hands || events & UV_READABLE)
        receive(channel);
    if (!channel->closed && (shaking_hands || events & UV_WRITABLE))
        channel_flush(channel);
    if (!channel->closed && channel->handlers->turn)
        channel->handlers->turn(channel);
}

static struct channel *open_channel(uv_loop_t *loop, int socket, struct security *security,
                                    enum tls_role role)
{
    struct channel *channel = calloc(1, sizeof *channel);
    int failure = channel ? uv_poll_init_socket(loop, &channel->poll, socket) : UV_ENOMEM;
    if (failure) {
        free(channel);
        close(socket);
        errno = -failure;
        return NULL;
    }
    channel->stream.socket = socket;
    channel->poll.data = channel;
    address_print_remote(socket, channel->remote);
    if (security && !security_encrypt(security, &channel->stream, role)) {
        channel_close(channel);
        errno = ENOMEM;
        return NULL;
    }
    watch(channel);
    return channel;
}

struct channel *channel_adopt(uv_loop_t *loop, int socket, struct security *security)
{
    return open_channel(loop, socket, security, TLS_SERVE_PEER);
}

struct channel *channel_dial(uv_loop_t *loop, const union address *from, const union address *to,
                             struct security *security)
{
    int dialler = socket(to->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;
    struct channel *channel = dialler < 0 ? NULL : open_channel(loop, dialler, security, TLS_CALL_PEER);
    if (!channel)
        return NULL;
    address_print(to, channel->remote);
    union address local = *from;
    *(local.any.sa_family == AF_INET6 ? &local.v6.sin6_port : &local.v4.sin_port) = 0;
    setsockopt(dialler, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(dialler, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
    if (security && !stream_expect_host(&channel->stream, to))
        channel->failure = ENOMEM;
    else if (bind(dialler, &local.any, address_size(&local)) != 0 ||
             (connect(dialler, &to->any, address_size(to)) != 0 && errno != EINPROGRESS))
        channel->failure = errno;
    watch(channel);
    return channel;
}

static void free_channel(uv_handle_t *poll)
{
    struct channel *channel = poll->data;
    buffer_free(&channel->input);
    free(channel);
}

void channel_close(struct channel *channel)
{
    if (!channel || channel->closed)
        return;
    channel->closed = true;
    frame_queue_clear(&channel->output);
    uv_close((uv_handle_t *)&channel->poll, free_channel);
    stream_close(&channel->stream);
}
