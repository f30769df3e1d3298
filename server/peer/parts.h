/* server/peer/parts.h: what the parts of the transport share.
 *
 *     peers.c      opening, closing, views and the clock
 *     link.c       the links of the view: sending, receiving and loss
 *     reception.c  connections that have come in, until they are links or have been answered
 *     probe.c      asking who is there
 *     handshake.c  what the three say first */
#pragma once

#include "server/complaints.h"
#include "server/listener.h"
#include "server/peer/channel.h"
#include "server/peer/handshake.pb-c.h"
#include "server/peer/peers.h"

#include <pthread.h>
#include <stdatomic.h>

enum { TICK_MS = 50, HANDSHAKE_MAX_BYTES = 1024 };

struct greeting {
    Peer__Handshake__Kind kind;
    uint64_t view, from, to;
};

enum link_state { LINK_NONE, LINK_AWAITED, LINK_DIALLED, LINK_UP };

struct link {
    struct peers *peers;
    enum link_state state;
    struct channel *channel; /* or NULL, unless it is up */
    uint64_t heard_ms, sent_ms;

    atomic_bool due;       /* the loop has yet to look at what was posted */
    pthread_mutex_t mutex; /* of the rest */
    uint64_t view_number;  /* 0 while nothing may be posted */
    struct frame_queue posted;
    size_t taken_bytes;  /* what the channel may still hold */
    const char *trouble; /* why a frame could not be posted */
};

struct stranger {
    struct peers *peers;
    struct channel *channel; /* NULL for a free place */
    uint64_t number, since_ms;
    bool held; /* its greeting is for a view that has not come yet */
    struct greeting greeting;
};

struct probe {
    bool running;
    uint64_t view_number, since_ms;
    size_t unanswered;
    struct probe_call {
        struct peers *peers;
        struct channel *channel;
        uint64_t member_id;
    } calls[CLUSTER_MAX_MEMBERS];
    bool reached[CLUSTER_MAX_MEMBERS];
};

struct peers {
    uv_loop_t *loop;
    struct peers_callbacks callbacks;
    char *cluster_name;
    struct security *security; /* NULL without TLS */
    struct complaints complaints;

    struct cluster_view view;
    size_t self;
    uint64_t self_id; /* 0 unless it is a member */

    /* The time for which this loop has been running, as of the last tick. */
    uint64_t awake_ms, ticked_at_ms;

    struct link links[CLUSTER_MAX_MEMBERS];
    struct stranger strangers[PEER_MAX_STRANGERS];
    uint64_t stranger_count; /* ever */
    struct probe probe;

    _Atomic(pthread_t) thread;
    struct listener listener;
    uv_timer_t tick;
    uv_async_t wake; /* for what other threads post */
    uv_idle_t flush; /* for what the loop's own thread posts: it runs before the loop next waits */
};

/* Each *_tick() gets the time as of which every socket has been read. */

void links_begin(struct peers *peers);
void links_end(struct peers *peers);
void links_flush(struct peers *peers);
void links_tick(struct peers *peers, uint64_t read_ms);
/* Makes the channel an awaited member's link. */
void link_accept(struct link *link, struct channel *channel);

void reception_accept(void *context, int socket);
/* Answers those who were waiting for the view that has come. */
void reception_review(struct peers *peers);
void reception_tick(struct peers *peers, uint64_t read_ms);
void reception_end(struct peers *peers);

void probe_tick(struct peers *peers, uint64_t read_ms);
void probe_end(struct peers *peers);

/* Dials the member and greets it. NULL, after a complaint, if that cannot even be tried. */
struct channel *handshake_dial(struct peers *peers, const struct member *member, Peer__Handshake__Kind kind,
                               uint64_t view_number);
void handshake_send(struct peers *peers, struct channel *channel, Peer__Handshake__Kind kind,
                    uint64_t view_number, uint64_t to);
/* False if the frame is not a handshake of this cluster and version. Both ends are then told why. */
bool handshake_read(struct peers *peers, struct channel *channel, const struct frame *frame,
                    struct greeting *greeting);
/* Tells the log, and the other end, what was wrong with its input. */
void handshake_object(struct peers *peers, struct channel *channel, const char *damage);
/* For a call that ended unanswered: complains if the cause is unusual. */
void handshake_failed(struct peers *peers, struct channel *channel, int failure, const char *damage);
