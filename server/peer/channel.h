/* server/peer/channel.h: frames over one socket. Handlers are called only from the loop, and none after
 * channel_close(). A closed channel, and the frame being handled, stay readable until the loop turns. */
#pragma once

#include "base/buffer.h"
#include "server/address.h"
#include "server/peer/frame.h"
#include "server/security/security.h"

#include <uv.h>

struct channel;

struct channel_handlers {
    void (*frame)(struct channel *channel, const struct frame *frame);
    /* `damage` says what was wrong with the input. Without it, `failure` is an errno value, or 0 if the other
     * end closed. The handler must close the channel. */
    void (*ended)(struct channel *channel, int failure, const char *damage);
    /* Optional: a good moment to write, as input has been handled or output has gone. */
    void (*turn)(struct channel *channel);
};

struct channel {
    /* The owner's to set, and to change. */
    const struct channel_handlers *handlers;
    void *owner;
    size_t max_body_bytes;
    bool heard; /* set whenever bytes come */
    struct frame_queue output;

    char remote[ADDRESS_TEXT_BYTES]; /* for the log */
    char damage[128];
    bool closed;
    struct stream stream;
    int events, failure;
    uv_poll_t poll;
    struct buffer input;
    size_t wanted_bytes; /* of input, for the first frame in it */
};

/* Both return NULL with errno set. The first closes the socket then. With `security`, the channel has mutual
 * TLS. */
struct channel *channel_adopt(uv_loop_t *loop, int socket, struct security *security);
/* Dials from the host of `from`. Output may be queued at once. That the call failed is told to `ended`. */
struct channel *channel_dial(uv_loop_t *loop, const union address *from, const union address *to,
                             struct security *security);
/* Drops what is unsent. Accepts NULL. */
void channel_close(struct channel *channel);

/* Writes what it can of `output`, and the rest when the socket allows. */
void channel_flush(struct channel *channel);
void channel_send(struct channel *channel, enum frame_kind kind, struct slice body);
