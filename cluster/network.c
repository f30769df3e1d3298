/* The network thread's side of views: it installs them, and acts on what membership.c decides. */
#include "cluster/parts.h"

#include "base/log.h"

#include <inttypes.h>

static void list_reachable(struct cluster *cluster)
{
    size_t count = 0;
    for (size_t i = 0; i < cluster->view.count; i++)
        if (!cluster->link_lost[i])
            cluster->reachable[count++] = cluster->view.members[i].id;
    cluster->reachable[count] = 0;
}

static void carry_figures_over(struct cluster *cluster, const struct cluster_view *next)
{
    for (size_t i = 0; i < next->count; i++) {
        size_t before = view_find(&cluster->view, next->members[i].id); /* Members only ever move forward. */
        if (before == NO_MEMBER)
            memset(cluster->figures[i], 0, sizeof cluster->figures[i]);
        else
            memmove(cluster->figures[i], cluster->figures[before], sizeof cluster->figures[i]);
    }
}

/* An INV of the old view may never come, so all that was shared is forgotten before the writer can go on. The
 * links come first, so that nothing is sent in a view that the host does not know. */
/* network.c */
static void install(struct cluster *cluster, const struct cluster_view *view, uint64_t self_id)
{
    size_t place = view_find(view, self_id);
    cluster->host.link(cluster->host.self, view, place);
    if (rule_holds(cluster, RULE_EMPTY_CACHES))
        line_cache_empty(cluster->cache);
    directory_reset(&cluster->directory, view->number);
    memset(cluster->stamps, 0, sizeof cluster->stamps);
    memset(cluster->echoes, 0, sizeof cluster->echoes);
    cluster->beat_due_us = 0;
    cluster->is_broken = false;
    if (place == NO_MEMBER)
        cluster->serve_until_us = 0;

    pthread_mutex_lock(&cluster->mutex);
    carry_figures_over(cluster, view);
    view_copy(&cluster->view, view);
    cluster->view_number = view->number;
    cluster->place = place;
    cluster->self_id = self_id;
    memset(cluster->link_lost, 0, sizeof cluster->link_lost);
    list_reachable(cluster);
    letters_free(&cluster->inbox);
    while (cluster->waiters)
        waiter_finish(cluster, cluster->waiters, VIEW_ENDED);
    pthread_mutex_unlock(&cluster->mutex);
    fragments_cancel(cluster, NO_MEMBER, 0);
    cluster->host.wake_writer(cluster->host.self);
}

static void log_view(const struct cluster_view *view)
{
    struct buffer names = {0};
    for (size_t i = 0; i < view->count; i++)
        buffer_printf(&names, "%s%s%s", i ? ", " : "", view->members[i].name,
                      view->members[i].draining ? " (draining)" : "");
    log_line(LOG_INFO, "view %" PRIu64 ": %s", view->number, buffer_string(&names));
    buffer_free(&names);
}

static void decide(struct cluster *cluster)
{
    struct membership *membership = &cluster->membership;
    pthread_mutex_lock(&cluster->mutex);
    struct wishes wishes = {cluster->is_broken,
                            cluster->view.number && cluster->leaving_view == cluster->view.number,
                            cluster->wished_drain_id};
    pthread_mutex_unlock(&cluster->mutex);
    struct cluster_view next;
    enum membership_act act = membership_decide(membership, wishes, cluster_now_us(cluster), &next);
    if (act == ACT_PROBE)
        cluster->host.probe(cluster->host.self, &membership->stored);
    else if (act == ACT_PROPOSE)
        cluster->host.propose(cluster->host.self, membership->stored.number, &next);
}

void cluster_hear_etcd(struct cluster *cluster, const struct cluster_view *stored,
                       const struct member *registered, size_t count)
{
    struct membership *membership = &cluster->membership;
    bool is_draining = cluster->place != NO_MEMBER && cluster->view.members[cluster->place].draining;
    enum membership_news news =
        membership_hear(membership, stored, registered, count, cluster_now_us(cluster));
    if (news == VIEW_IS_NEW)
        log_view(stored);
    if (news == VIEW_LEFT_US_OUT)
        membership->self.id = cluster->host.new_id(cluster->host.self);
    if (news != VIEW_STANDS)
        install(cluster, &membership->view, membership->self.id);
    if (news == VIEW_LEFT_US_OUT && is_draining) {
        log_line(LOG_INFO, "the node has been drained, and has left the cluster");
        cluster->host.drained(cluster->host.self);
        return;
    }
    if (news == VIEW_LEFT_US_OUT) {
        log_line(LOG_WARNING, "view %" PRIu64 " leaves this node out, so it drops its rows and joins again",
                 stored->number);
        cluster->host.enrol(cluster->host.self, &membership->self);
    }
    decide(cluster);
}

void cluster_hear_probe(struct cluster *cluster, uint64_t view_number, const bool *reached)
{
    membership_hear_probe(&cluster->membership, view_number, reached);
    decide(cluster);
}

void cluster_lose_link(struct cluster *cluster, size_t member, enum link_loss loss)
{
    static const char *const causes[] = {[LINK_RESET] = "it was closed",
                                         [LINK_REFUSED] = "it was refused",
                                         [LINK_SILENT] = "the node is silent"};
    log_line(loss == LINK_RESET ? LOG_INFO : LOG_WARNING, "lost the link to %s: %s",
             cluster->view.members[member].name, causes[loss]);
    fragments_cancel(cluster, member, 0);
    membership_lose_link(&cluster->membership, member, loss, cluster_now_us(cluster));
    pthread_mutex_lock(&cluster->mutex);
    cluster->link_lost[member] = true;
    list_reachable(cluster);
    for (struct waiter *waiter = cluster->waiters, *next; waiter; waiter = next) {
        next = waiter->next;
        if (waiter->member == member)
            waiter_finish(cluster, waiter, LINK_LOST);
    }
    pthread_mutex_unlock(&cluster->mutex);
}

void cluster_tick(struct cluster *cluster)
{
    decide(cluster);
    beat_tick(cluster);
}

int cluster_drain(struct cluster *cluster, const char *name, struct error *err)
{
    pthread_mutex_lock(&cluster->mutex);
    uint64_t id = 0;
    size_t staying = 0;
    for (const struct member *member = cluster->view.members;
         member < cluster->view.members + cluster->view.count; member++) {
        if (strcmp(member->name, name) == 0)
            id = member->id;
        else
            staying += !member->draining;
    }
    if (id && staying > 0)
        cluster->wished_drain_id = id;
    pthread_mutex_unlock(&cluster->mutex);
    if (!id)
        return error_set(err, "42704", "`ectype status` lists the nodes.", "no node is named \"%s\"", name);
    return staying > 0 ? 0 : error_set(err, "55000", NULL, "the last node of a cluster cannot be drained");
}
