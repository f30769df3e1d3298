/* Requests that any member may make of any other, to be worked on at an epoch that the asker has pinned. The
 * reply comes in pieces. A worker is told to stop if the asker gives up, or if the link or the view ends. */
#include "cluster/parts.h"

#include <stdlib.h>

enum { REPLY_PIECE_BYTES = 1 << 20, PUBLICATION_POLL_US = 200, PUBLICATION_WAIT_US = 2000000 };

int cluster_forward(struct cluster *cluster, uint64_t member_id, uint64_t epoch, struct slice request,
                    const struct patience *patience, struct buffer *reply, struct error *err)
{
    if (request.size > CLUSTER_MAX_REQUEST_BYTES)
        return error_set(err, "54000", NULL, "the statement is too long to send to another node");
    struct waiter waiter = {.err = err, .reply = reply};
    pthread_mutex_lock(&cluster->mutex);
    uint64_t view_number = cluster->view.number;
    size_t member = view_find(&cluster->view, member_id);
    bool is_there = member != NO_MEMBER && member != cluster->place && !cluster->link_lost[member];
    if (is_there)
        waiter_add(cluster, &waiter, member);
    pthread_mutex_unlock(&cluster->mutex);
    enum waiter_outcome outcome = LINK_LOST;
    if (is_there) {
        post_in_view(
            cluster, view_number, NO_MEMBER, member,
            &MESSAGE(FRAGMENT, .epoch = epoch, .request = waiter.request, .data = field_of(request)));
        outcome = waiter_wait(cluster, &waiter, patience, INT64_MAX);
    }
    if (outcome == WAITING)
        post_in_view(cluster, view_number, NO_MEMBER, member, &MESSAGE(CANCEL, .request = waiter.request));
    if (outcome == VIEW_ENDED || outcome == LINK_LOST)
        return error_set(err, HOME_IS_GONE, NULL, "the node that was asked has been lost");
    return outcome != ANSWERED ? -1 : reply->failed ? error_no_memory(err) : 0;
}

void fragments_take_rows(struct cluster *cluster, size_t from, const Peer__Message *rows)
{
    pthread_mutex_lock(&cluster->mutex);
    struct waiter *waiter = waiter_find(cluster, rows->request, from);
    if (waiter && waiter->reply) {
        buffer_append(waiter->reply, rows->data.data, rows->data.len);
        if (rows->failure)
            failure_describe(rows->failure, waiter->err);
        if (rows->flag)
            waiter_finish(cluster, waiter, rows->failure ? REFUSED : ANSWERED);
    }
    pthread_mutex_unlock(&cluster->mutex);
}

static void refuse(struct cluster *cluster, uint64_t view_number, size_t member, uint64_t request,
                   const struct error *err)
{
    Peer__Failure failure = failure_of(err);
    post_in_view(cluster, view_number, NO_MEMBER, member,
                 &MESSAGE(ROWS, .request = request, .failure = &failure, .flag = true));
}

void fragments_take_request(struct cluster *cluster, size_t from, const Peer__Message *message)
{
    struct cluster_fragment *fragment = cluster->host.run_fragment && !cluster->stopping
                                            ? malloc(sizeof *fragment + message->data.len)
                                            : NULL;
    if (fragment) {
        *fragment =
            (struct cluster_fragment){slice_of(fragment + 1, message->data.len), .view_number = message->view,
                                      .epoch = message->epoch, .number = message->request, .from = from};
        if (message->data.len)
            memcpy(fragment + 1, message->data.data, message->data.len);
        pthread_mutex_lock(&cluster->mutex);
        fragment->next = cluster->fragments;
        cluster->fragments = fragment;
        pthread_mutex_unlock(&cluster->mutex);
    }
    struct error busy;
    error_describe(&busy, "53000", NULL, "the node cannot take another fragment");
    if (!fragment)
        refuse(cluster, message->view, from, message->request, &busy);
    else if (!cluster->host.run_fragment(cluster->host.self, fragment))
        cluster_finish_fragment(cluster, fragment, slice_of("", 0), &busy);
}

void fragments_cancel(struct cluster *cluster, size_t from, uint64_t number)
{
    pthread_mutex_lock(&cluster->mutex);
    for (struct cluster_fragment *fragment = cluster->fragments; fragment; fragment = fragment->next)
        if (from == NO_MEMBER || (fragment->from == from && (!number || fragment->number == number)))
            fragment->is_cancelled = true;
    pthread_mutex_unlock(&cluster->mutex);
}

/* The asker may have published the epoch first. Until this node has too, a new view could discard it. */
int cluster_pin_fragment(struct cluster *cluster, struct cluster_fragment *fragment,
                         struct snapshot *snapshot, struct error *err)
{
    int64_t limit_us = cluster_now_us(cluster) + PUBLICATION_WAIT_US;
    sem_t never;
    sem_init(&never, 0, 0);
    while (cluster->published_epoch < fragment->epoch && !fragment->is_cancelled &&
           cluster_now_us(cluster) < limit_us)
        cluster->host.wait_as_caller(cluster->host.self, &never,
                                     cluster_now_us(cluster) + PUBLICATION_POLL_US);
    sem_destroy(&never);
    if (cluster->published_epoch < fragment->epoch)
        return error_set(err, "57P03", NULL, "the node has not reached the snapshot");
    return home_pin(cluster, snapshot, fragment->epoch, err);
}

void cluster_finish_fragment(struct cluster *cluster, struct cluster_fragment *fragment, struct slice reply,
                             const struct error *failure)
{
    if (failure)
        refuse(cluster, fragment->view_number, fragment->from, fragment->number, failure);
    for (bool is_last = failure; !is_last && !fragment->is_cancelled;) {
        is_last = reply.size <= REPLY_PIECE_BYTES;
        struct slice piece = slice_of(reply.data, is_last ? reply.size : REPLY_PIECE_BYTES);
        post_in_view(cluster, fragment->view_number, NO_MEMBER, fragment->from,
                     &MESSAGE(ROWS, .request = fragment->number, .data = field_of(piece), .flag = is_last));
        reply = slice_after(reply, piece.size);
    }
    pthread_mutex_lock(&cluster->mutex);
    struct cluster_fragment **link = &cluster->fragments;
    while (*link != fragment)
        link = &(*link)->next;
    *link = fragment->next;
    pthread_mutex_unlock(&cluster->mutex);
    free(fragment);
}
