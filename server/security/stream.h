/* server/security/stream.h: a non-blocking socket, with or without TLS. One thread uses it at a time. */
#pragma once

#include "base/bytes.h"
#include "server/address.h"

#include <errno.h>
#include <sys/socket.h>

struct stream {
    int socket;
    struct ssl_st *tls;  /* NULL for plain bytes */
    const char *problem; /* a constant: why TLS failed with EPROTO */
};

ssize_t stream_send_tls(struct stream *stream, const void *data, size_t size);
ssize_t stream_receive_tls(struct stream *stream, void *space, size_t room);

/* Both are as send() and recv(), and carry a handshake on. After EAGAIN, the next send must begin with the
 * same bytes, though they may have moved. */
static inline ssize_t stream_send(struct stream *stream, const void *data, size_t size)
{
    return stream->tls ? stream_send_tls(stream, data, size) : send(stream->socket, data, size, MSG_NOSIGNAL);
}

static inline ssize_t stream_receive(struct stream *stream, void *space, size_t room)
{
    return stream->tls ? stream_receive_tls(stream, space, room) : recv(stream->socket, space, room, 0);
}

/* With this much room a receive takes a whole record. With less, ask stream_has_more(). */
enum { STREAM_RECORD_BYTES = 16 << 10 };

/* Whether bytes can be received that no poll will report. */
bool stream_has_more(const struct stream *stream);
/* Nothing can be sent meanwhile. */
bool stream_is_shaking_hands(const struct stream *stream);
/* Whether the handshake waits for the socket to be writable. */
bool stream_needs_room(const struct stream *stream);

/* Before the handshake, which then fails unless the other end's certificate names that host's address. False
 * without memory. */
bool stream_expect_host(struct stream *stream, const union address *host);
/* After the handshake, whether it does. */
bool stream_is_of_host(const struct stream *stream, const union address *host);

enum { STREAM_BINDING_BYTES = 64 };

/* The hash of this end's certificate, as RFC 5929's tls-server-end-point. Returns its size, or 0 if the
 * certificate's signature names no hash. */
size_t stream_binding(const struct stream *stream, uint8_t hash[STREAM_BINDING_BYTES]);

void stream_close(struct stream *stream);
