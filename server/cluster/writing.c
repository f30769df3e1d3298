/* Wires the cluster to ingest, both ways. */
#include "base/clock.h"
#include "ingest/wake.h"
#include "server/cluster/host.h"

#include <poll.h>

static struct cluster *cluster_of(void *self)
{
    return ((struct member_host *)self)->cluster;
}

static void listen_to_epochs(void *self, epoch_listener *listener, void *context)
{
    struct member_host *host = self;
    host->listener = listener;
    host->listener_context = context;
}

static int64_t work(void *self)
{
    return cluster_work(cluster_of(self));
}

static uint64_t term(void *self)
{
    return cluster_term(cluster_of(self));
}

static struct slice state(void *self)
{
    return cluster_state(cluster_of(self));
}

static bool fell_back(void *self)
{
    return cluster_fell_back(cluster_of(self));
}

static struct transaction *begin(void *self)
{
    return cluster_begin(cluster_of(self));
}

static int settle(void *self, struct error *err)
{
    return cluster_settle(cluster_of(self), err);
}

static int commit(void *self, const struct slice *new_state, struct error *err)
{
    return cluster_commit(cluster_of(self), new_state, err);
}

static void discard(void *self)
{
    cluster_discard(cluster_of(self));
}

static void tell(void *self, struct slice news)
{
    cluster_tell(cluster_of(self), news);
}

static void *take_request(void *self, struct slice *bytes)
{
    return cluster_take_request(cluster_of(self), bytes);
}

static void answer(void *self, void *request, struct slice reply)
{
    cluster_answer(cluster_of(self), request, reply);
}

static int call(void *self, struct slice request, struct buffer *reply, struct error *err)
{
    return cluster_call(cluster_of(self), request, reply, err);
}

static int checkpoint(void *self, struct error *err)
{
    return cluster_checkpoint(cluster_of(self), err);
}

static void wake_writer(void *self)
{
    wake_signal(((struct member_host *)self)->sink.wake_fd);
}

static void wait_as_writer(void *self, int64_t deadline_us)
{
    struct pollfd wake = {((struct member_host *)self)->sink.wake_fd, POLLIN};
    int64_t left_us = deadline_us - clock_monotonic_us();
    if (poll(&wake, 1, left_us > 0 ? (int)(left_us / 1000) + 1 : 0) > 0)
        wake_clear(wake.fd);
}

static void published(void *self, struct slice new_state, struct slice news)
{
    struct member_host *host = self;
    host->listener(host->listener_context, new_state, news);
}

static int save(void *self, uint64_t epoch, struct slice saved_state, struct error *err)
{
    (void)epoch;
    return checkpoint_parts_save(((struct member_host *)self)->parts, saved_state, err);
}

void host_report_saved(void *context, uint64_t epoch, const struct error *failure)
{
    cluster_saved(cluster_of(context), epoch, failure);
}

static void keep(void *self, uint64_t newest, uint64_t previous)
{
    checkpoint_parts_keep(((struct member_host *)self)->parts, newest, previous);
}

struct listing {
    struct arena *arena;
    struct buffer holdings;
};

static struct slice copy_of(struct arena *arena, const struct buffer *bytes)
{
    return slice_of(arena_copy(arena, bytes->data, bytes->size), bytes->size);
}

static void list_part(void *context, const struct manifest *manifest)
{
    struct listing *listing = context;
    size_t count;
    const struct shard_extent *extents = manifest_extents(manifest, &count);
    uint64_t *ids = arena_array(listing->arena, count, sizeof *ids);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = extents[i].shard.id;
    struct holding holding = {manifest->epoch, copy_of(listing->arena, &manifest->catalog),
                              copy_of(listing->arena, &manifest->sources), ids, count};
    if (ids && holding.catalog.data && holding.state.data)
        buffer_append(&listing->holdings, &holding, sizeof holding);
}

static size_t list(void *self, struct arena *arena, struct holding **holdings)
{
    struct listing listing = {arena};
    checkpoint_parts_visit(((struct member_host *)self)->parts, list_part, &listing);
    *holdings = arena_copy(arena, listing.holdings.data, listing.holdings.size);
    size_t count = *holdings ? listing.holdings.size / sizeof **holdings : 0;
    buffer_free(&listing.holdings);
    return count;
}

static int load(void *self, uint64_t epoch, struct transaction *transaction, struct error *err)
{
    return checkpoint_parts_load(((struct member_host *)self)->parts, epoch, transaction, err);
}

void host_wire_writer(struct member_host *host, struct cluster_host *callbacks)
{
    host->sink = (struct epoch_sink){
        .self = host,
        .listen = listen_to_epochs,
        .work = work,
        .term = term,
        .state = state,
        .fell_back = fell_back,
        .begin = begin,
        .settle = settle,
        .commit = commit,
        .discard = discard,
        .tell = tell,
        .take_request = take_request,
        .answer = answer,
        .call = call,
        .checkpoint = checkpoint,
    };
    callbacks->wake_writer = wake_writer;
    callbacks->wait_as_writer = wait_as_writer;
    callbacks->published = published;
    callbacks->save = save;
    callbacks->keep = keep;
    callbacks->list = list;
    callbacks->load = load;
}
