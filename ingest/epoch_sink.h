/* ingest/epoch_sink.h: where a cluster's epochs go. server/ wires it to cluster/cluster.h, whose functions of
 * the same names have the contracts. Only `call` and `checkpoint` are for other threads than the writer's. */
#pragma once

#include "base/buffer.h"
#include "storage/transaction.h"

typedef void epoch_listener(void *context, struct slice new_state, struct slice news);

struct epoch_sink {
    void *self;
    const char *cluster_name;
    int wake_fd; /* an eventfd, readable when work() has something to do; the writer clears it */

    /* Before the first work(). The listener hears of every epoch that this node publishes. */
    void (*listen)(void *self, epoch_listener *listener, void *context);
    int64_t (*work)(void *self);
    uint64_t (*term)(void *self);
    struct slice (*state)(void *self);
    bool (*fell_back)(void *self);

    struct transaction *(*begin)(void *self);
    int (*settle)(void *self, struct error *err);
    int (*commit)(void *self, const struct slice *state, struct error *err);
    void (*discard)(void *self);
    void (*tell)(void *self, struct slice news);

    void *(*take_request)(void *self, struct slice *bytes);
    void (*answer)(void *self, void *request, struct slice reply);
    int (*call)(void *self, struct slice request, struct buffer *reply, struct error *err);
    int (*checkpoint)(void *self, struct error *err);
};

/* Whether a failure is the cluster's, and says nothing about the change that met it. */
static inline bool error_ends_term(const struct error *err)
{
    return error_is(err, "40003") || error_is(err, "57P01");
}
