/* server/peer/peers.h: TCP links between the members of one view.
 *
 * Each pair of members has one link in a view, which the junior dials. Frames arrive whole and in order until
 * the link is lost. Nothing is sent twice, and a lost link stays lost: the remedy is a new view.
 *
 * Everything but peers_send() is for the loop's thread, and may be called from inside a callback. Callbacks
 * come from the loop, never from inside a call. */
#pragma once

#include "base/bytes.h"
#include "cluster/view.h"
#include "server/address.h"

#include <uv.h>

enum {
    PEER_MAX_FRAME_BYTES = 4 << 20,
    PEER_MAX_QUEUE_BYTES = 1 << 30, /* unsent, for one link */
    PEER_MAX_STRANGERS =
        2 * CLUSTER_MAX_MEMBERS, /* connections that are not links yet; the oldest gives way */
};

struct peers_callbacks {
    void *context;
    /* `bytes` lasts for the call, and is not aligned. False means malformed, and ends the link. */
    bool (*frame)(void *context, size_t member, struct slice bytes);
    /* At most once for a link. Time for which this process was stopped does not count as silence. */
    void (*lost)(void *context, size_t member, enum link_loss loss);
    /* `reached` has an entry for each member of the view that was probed, and lasts for the call. */
    void (*probed)(void *context, uint64_t view_number, const bool *reached);
};

struct peers;
struct security;

/* Port 0 is any free port. The name is copied. */
struct peers *peers_open(uv_loop_t *loop, const union address *listen, const char *cluster_name,
                         struct peers_callbacks callbacks, struct error *err);
/* No callback follows, and no other thread may send any more. The loop frees the memory as it runs to its
 * end. Accepts NULL. */
void peers_close(struct peers *peers);

/* Before the loop runs: puts mutual TLS on every link, if the node has an authority. `security` is borrowed.
 */
void peers_secure(struct peers *peers, struct security *security);

/* The address that it listens on. */
void peers_address(const struct peers *peers, char text[ADDRESS_TEXT_BYTES]);

/* Ends every link, with no `lost`, drops what is unsent, and begins the links of `view`, which is copied.
 * `self` is this node's place in it, or NO_MEMBER; then it has no links, and turns callers away at once. */
void peers_set_view(struct peers *peers, const struct cluster_view *view, size_t self);

/* Asks every member of `view` whether it is there, and calls `probed` within LINK_SILENCE_MS. It replaces a
 * probe that is under way, which is then never reported. */
void peers_probe(struct peers *peers, const struct cluster_view *view);

/* From any thread. Copies `bytes`, which wait until the link is up. They are dropped if the view is not the
 * current one or the link is lost. A frame or a queue beyond its limit ends the link, with LINK_RESET. */
void peers_send(struct peers *peers, uint64_t view_number, size_t member, struct slice bytes);
