#include "cluster/membership.h"

#include <string.h>

enum {
    AGAIN_US = 300000,                       /* between attempts */
    SETTLE_US = (LINK_PING_MS + 100) * 1000, /* links that fail together are all noticed by then */
    JUNIOR_US = 300000,
    MINORITY_US = 2000000,
    REPEAT_US = 5000000, /* a link that breaks so soon after it was mended has broken again */
};

static void reset_links(struct membership *membership, int64_t now_us)
{
    memset(membership->links, 0, sizeof membership->links);
    membership->first_silence_us = 0;
    membership->installed_us = membership->act_us = now_us;
}

enum membership_news membership_hear(struct membership *membership, const struct cluster_view *stored,
                                     const struct member *registered, size_t count, int64_t now_us)
{
    if (stored->number != membership->stored.number) {
        membership->probe = PROBE_NONE;
        membership->act_us = now_us;
    }
    membership->has_heard = true;
    view_copy(&membership->stored, stored);
    membership->is_registered = false;
    memset(membership->alive, 0, sizeof membership->alive);
    for (size_t i = 0; i < count; i++) {
        size_t place = view_find(stored, registered[i].id);
        if (place != NO_MEMBER)
            membership->alive[place] = true;
        membership->is_registered |= registered[i].id == membership->self.id;
    }

    if (view_find(stored, membership->self.id) != NO_MEMBER) {
        if (stored->number <= membership->view.number)
            return VIEW_STANDS;
        view_copy(&membership->view, stored);
        reset_links(membership, now_us);
        return VIEW_IS_NEW;
    }
    if (membership->view.number == 0 || stored->number == 0)
        return VIEW_STANDS;
    membership->view.number = membership->view.count = 0;
    membership->is_registered = false;
    reset_links(membership, now_us + AGAIN_US);
    return VIEW_LEFT_US_OUT;
}

void membership_lose_link(struct membership *membership, size_t member, enum link_loss loss, int64_t now_us)
{
    membership->links[member] = loss == LINK_SILENT    ? LINK_MUTE
                                : loss == LINK_REFUSED ? LINK_DEAD
                                                       : LINK_BROKE;
    if (loss == LINK_SILENT && !membership->first_silence_us)
        membership->first_silence_us = now_us;
}

void membership_hear_probe(struct membership *membership, uint64_t view_number, const bool *reached)
{
    if (membership->probe != PROBE_SENT || view_number != membership->stored.number)
        return;
    membership->probe = PROBE_ANSWERED;
    memcpy(membership->reached, reached, membership->stored.count * sizeof *reached);
}

static enum membership_act await_probe(struct membership *membership)
{
    enum membership_act act = membership->probe == PROBE_NONE ? ACT_PROBE : ACT_NOT;
    membership->probe = PROBE_SENT;
    return act;
}

static enum membership_act join(struct membership *membership, int64_t now_us, struct cluster_view *next)
{
    const struct cluster_view *stored = &membership->stored;
    if (!membership->is_registered)
        return ACT_NOT;
    if (stored->count > 0 && membership->probe != PROBE_ANSWERED)
        return await_probe(membership);
    size_t reached = 0, alive = 0;
    for (size_t i = 0; i < stored->count; i++) {
        reached += membership->reached[i];
        alive += membership->reached[i] || membership->alive[i];
    }
    membership->probe = PROBE_NONE;
    membership->act_us = now_us + AGAIN_US;
    if (alive > 0 && (reached < stored->count || stored->count == CLUSTER_MAX_MEMBERS))
        return ACT_NOT;
    view_copy(next, stored);
    if (alive == 0) {
        next->count = 0;
        next->copies = membership->copies;
    }
    next->number++;
    next->retry = false;
    next->members[next->count++] = membership->self;
    return ACT_PROPOSE;
}

struct damage {
    size_t counts[LINK_MUTE + 1];
    bool senior_is_mute, mute_is_alive;
};

static struct damage survey(const struct membership *membership, size_t self)
{
    struct damage damage = {0};
    for (size_t i = 0; i < membership->view.count; i++) {
        damage.counts[membership->links[i]]++;
        damage.senior_is_mute |= membership->links[i] == LINK_MUTE && i < self;
        damage.mute_is_alive |= membership->links[i] == LINK_MUTE && membership->alive[i];
    }
    return damage;
}

static void keep_members(const struct membership *membership, bool is_repeat, struct cluster_view *next)
{
    next->count = 0;
    for (size_t i = 0; i < membership->view.count; i++) {
        enum link_fate fate = membership->links[i];
        bool is_there = membership->probe != PROBE_ANSWERED || membership->reached[i];
        if (fate == LINK_HOLDS || (fate == LINK_BROKE && is_there && !is_repeat))
            next->members[next->count++] = membership->view.members[i];
    }
}

static enum membership_act mend(struct membership *membership, struct damage damage, int64_t now_us,
                                struct cluster_view *next)
{
    const struct cluster_view *view = &membership->view;
    bool is_minority = damage.mute_is_alive && 2 * damage.counts[LINK_MUTE] > view->count;
    if (damage.counts[LINK_MUTE] > 0) {
        int64_t wait_us =
            SETTLE_US + (damage.senior_is_mute ? JUNIOR_US : 0) + (is_minority ? MINORITY_US : 0);
        if (now_us < membership->first_silence_us + wait_us)
            return ACT_NOT;
    } else if (damage.counts[LINK_BROKE] > 0 && membership->probe != PROBE_ANSWERED) {
        return await_probe(membership);
    }
    view_copy(next, view);
    /* Past that time, etcd may have been down, and the others have had no chance to evict this node. */
    bool is_repeat = view->retry && now_us < membership->installed_us + REPEAT_US;
    if (!is_minority || is_repeat)
        keep_members(membership, is_repeat, next);
    next->retry = next->count == view->count;
    return ACT_PROPOSE;
}

static enum membership_act grant(const struct membership *membership, size_t self, struct wishes wishes,
                                 struct cluster_view *next)
{
    const struct cluster_view *view = &membership->view;
    size_t drained = view_find(view, wishes.drain_id);
    bool drains = drained != NO_MEMBER && !view->members[drained].draining;
    bool is_forgotten = membership->stored.number < view->number; /* etcd has lost it */
    if (!wishes.relink && !wishes.leave && !drains && !is_forgotten)
        return ACT_NOT;
    view_copy(next, view);
    next->retry = false;
    if (drains)
        next->members[drained].draining = true;
    if (wishes.leave)
        memmove(&next->members[self], &next->members[self + 1],
                (--next->count - self) * sizeof *next->members);
    return ACT_PROPOSE;
}

enum membership_act membership_decide(struct membership *membership, struct wishes wishes, int64_t now_us,
                                      struct cluster_view *next)
{
    if (!membership->has_heard || now_us < membership->act_us)
        return ACT_NOT;
    if (membership->view.number == 0)
        return join(membership, now_us, next);
    size_t self = view_find(&membership->view, membership->self.id);
    struct damage damage = survey(membership, self);
    bool is_whole = damage.counts[LINK_HOLDS] == membership->view.count ||
                    membership->stored.number != membership->view.number;
    enum membership_act act =
        is_whole ? grant(membership, self, wishes, next) : mend(membership, damage, now_us, next);
    if (act == ACT_PROPOSE) {
        next->number++;
        membership->act_us = now_us + AGAIN_US;
    }
    return act;
}
