/* cluster/membership.h: decides which view to propose next. etcd accepts one proposal for each view, so any
 * member may propose, and the rules only make it likely that the best proposal comes first:
 *
 *   a link is reset            evict the peer if a probe does not find it, or if this is a repeat; else
 * relink a link falls silent        evict the peer; the junior end waits a little, so that the senior stays
 *   most links fall silent     this node is probably the one that is cut off: wait, relink, and only then
 * evict this node is no member     join once every member answers a probe, or start afresh if none is alive
 *
 * A lease that ends evicts nobody whose links hold, or an outage of etcd could empty the cluster. */
#pragma once

#include "cluster/view.h"

struct membership {
    struct member self;
    uint32_t copies;

    bool has_heard, is_registered;
    struct cluster_view stored;
    bool alive[CLUSTER_MAX_MEMBERS]; /* which of its members are registered */

    struct cluster_view view; /* this node's; of number 0 if it has none */
    int64_t installed_us, act_us;
    enum link_fate { LINK_HOLDS, LINK_BROKE, LINK_DEAD, LINK_MUTE } links[CLUSTER_MAX_MEMBERS];
    int64_t first_silence_us;

    enum probe_state { PROBE_NONE, PROBE_SENT, PROBE_ANSWERED } probe;
    bool reached[CLUSTER_MAX_MEMBERS];
};

/* What this node would like, apart from sound links. */
struct wishes {
    bool relink, leave;
    uint64_t drain_id;
};

enum membership_news { VIEW_STANDS, VIEW_IS_NEW, VIEW_LEFT_US_OUT };

/* After VIEW_LEFT_US_OUT the caller gives `self` a new id. */
enum membership_news membership_hear(struct membership *membership, const struct cluster_view *stored,
                                     const struct member *registered, size_t count, int64_t now_us);
void membership_lose_link(struct membership *membership, size_t member, enum link_loss loss, int64_t now_us);
void membership_hear_probe(struct membership *membership, uint64_t view_number, const bool *reached);

enum membership_act { ACT_NOT, ACT_PROBE /* the stored view */, ACT_PROPOSE /* `next`, in its place */ };

enum membership_act membership_decide(struct membership *membership, struct wishes wishes, int64_t now_us,
                                      struct cluster_view *next);
