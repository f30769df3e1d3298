/* Threads that wait for another node. */
#include "cluster/parts.h"

enum { LOOK_UP_EVERY_US = 50000 };

void waiter_add(struct cluster *cluster, struct waiter *waiter, size_t member)
{
    sem_init(&waiter->bell, 0, 0);
    waiter->outcome = WAITING;
    waiter->request = ++cluster->last_request;
    waiter->member = member;
    waiter->next = cluster->waiters;
    cluster->waiters = waiter;
}

struct waiter *waiter_find(struct cluster *cluster, uint64_t request, size_t member)
{
    struct waiter *waiter = cluster->waiters;
    while (waiter && (waiter->request != request || waiter->member != member))
        waiter = waiter->next;
    return waiter;
}

static void unlink_waiter(struct cluster *cluster, const struct waiter *waiter)
{
    struct waiter **link = &cluster->waiters;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
}

void waiter_finish(struct cluster *cluster, struct waiter *waiter, enum waiter_outcome outcome)
{
    unlink_waiter(cluster, waiter);
    waiter->outcome = outcome;
    sem_post(&waiter->bell);
}

static int check_patience(struct cluster *cluster, const struct patience *patience, int64_t limit_us,
                          struct error *err)
{
    int64_t now_us = cluster_now_us(cluster);
    if (cluster->stopping)
        return error_set(err, "57P01", NULL, "the node is shutting down");
    if (patience->interrupted && *patience->interrupted)
        return error_set(err, "57014", NULL, "canceling statement due to user request");
    if (patience->deadline_us && now_us >= patience->deadline_us)
        return error_set(err, "57014", NULL, "canceling statement due to statement timeout");
    if (now_us >= limit_us)
        return error_set(err, "57P03", "See ectype.nodes, and the nodes' logs.",
                         "a node that holds some of the rows has not answered within %d ms",
                         CLUSTER_FETCH_MS);
    return 0;
}

enum waiter_outcome waiter_wait(struct cluster *cluster, struct waiter *waiter,
                                const struct patience *patience, int64_t limit_us)
{
    enum waiter_outcome outcome = WAITING;
    for (bool gives_up = false; outcome == WAITING && !gives_up;) {
        cluster->host.wait_as_caller(cluster->host.self, &waiter->bell,
                                     cluster_now_us(cluster) + LOOK_UP_EVERY_US);
        pthread_mutex_lock(&cluster->mutex);
        outcome = waiter->outcome;
        gives_up = outcome == WAITING && check_patience(cluster, patience, limit_us, waiter->err) != 0;
        if (gives_up)
            unlink_waiter(cluster, waiter);
        pthread_mutex_unlock(&cluster->mutex);
    }
    sem_destroy(&waiter->bell);
    return outcome;
}
