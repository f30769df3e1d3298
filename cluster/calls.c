/* What sessions on any node ask of the sequencer. */
#include "cluster/parts.h"

#include "base/members_error.h"

#include <stdlib.h>

struct cluster_request {
    struct letter letter;
};

static int call(struct cluster *cluster, Peer__Message *request, struct buffer *reply, struct error *err)
{
    struct waiter waiter = {.err = err, .reply = reply};
    pthread_mutex_lock(&cluster->mutex);
    uint64_t view_number = cluster->view.number;
    size_t place = cluster->place;
    if (view_number)
        waiter_add(cluster, &waiter, SEQUENCER);
    pthread_mutex_unlock(&cluster->mutex);
    if (!view_number)
        return error_set(err, "57P03", "Try again shortly.", "the node is not a member of its cluster");
    request->request = waiter.request;
    post_in_view(cluster, view_number, place, SEQUENCER, request);

    enum waiter_outcome outcome = waiter_wait(cluster, &waiter, &(struct patience){0}, INT64_MAX);
    if (outcome == VIEW_ENDED || outcome == LINK_LOST)
        return error_members_changed(err);
    return outcome != ANSWERED ? -1 : reply->failed ? error_no_memory(err) : 0;
}

int cluster_call(struct cluster *cluster, struct slice request, struct buffer *reply, struct error *err)
{
    if (request.size > CLUSTER_MAX_REQUEST_BYTES)
        return error_set(err, "54000", NULL, "a definition can have at most %d bytes in a cluster",
                         CLUSTER_MAX_REQUEST_BYTES);
    return call(cluster, &MESSAGE(REQUEST, .data = field_of(request)), reply, err);
}

int cluster_checkpoint(struct cluster *cluster, struct error *err)
{
    struct buffer reply = {0};
    int status = call(cluster, &MESSAGE(REQUEST, .flag = true), &reply, err);
    buffer_free(&reply);
    return status;
}

void calls_take_reply(struct cluster *cluster, const Peer__Message *reply)
{
    pthread_mutex_lock(&cluster->mutex);
    struct waiter *waiter = waiter_find(cluster, reply->request, SEQUENCER);
    if (waiter && waiter->reply) {
        if (reply->failure)
            failure_describe(reply->failure, waiter->err);
        buffer_append(waiter->reply, reply->data.data, reply->data.len);
        waiter_finish(cluster, waiter, reply->failure ? REFUSED : ANSWERED);
    }
    pthread_mutex_unlock(&cluster->mutex);
}

struct cluster_request *cluster_take_request(struct cluster *cluster, struct slice *bytes)
{
    struct letter *letter = letters_pop(&cluster->lead.requests);
    if (letter)
        *bytes = slice_of_field(letter->message->data);
    return (struct cluster_request *)letter;
}

/* The reply waits in the request's own letter, in place of its data. */
void cluster_answer(struct cluster *cluster, struct cluster_request *request, struct slice reply)
{
    Peer__Message *message = request->letter.message;
    uint8_t *bytes = malloc(reply.size + 1);
    if (bytes && reply.size)
        memcpy(bytes, reply.data, reply.size);
    free(message->data.data);
    message->data = (ProtobufCBinaryData){bytes ? reply.size : 0, bytes};
    if (!bytes)
        cluster->is_broken = true;
    if (bytes && message->view == cluster->work_view.number)
        letters_push(&cluster->lead.answered, &request->letter);
    else
        letter_free(&request->letter);
}

void calls_reply(struct cluster *cluster, struct letters *requests, Peer__Failure *failure)
{
    for (struct letter *letter; (letter = letters_pop(requests)); letter_free(letter))
        post(cluster, letter->from,
             &MESSAGE(REPLY, .request = letter->message->request, .data = letter->message->data,
                      .failure = failure));
}
