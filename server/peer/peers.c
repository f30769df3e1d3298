#include "server/peer/parts.h"

#include <assert.h>
#include <stdlib.h>

enum { MAX_NAME_BYTES = HANDSHAKE_MAX_BYTES / 2 };

/* Silence is judged as of the tick before, since the loop has read its sockets in between. A long gap counts
 * for little: this process was stopped, or the whole machine was, and the peers are not to blame. */
static void on_tick(uv_timer_t *timer)
{
    struct peers *peers = timer->data;
    uint64_t read_ms = peers->awake_ms, gap_ms = uv_now(peers->loop) - peers->ticked_at_ms;
    peers->ticked_at_ms += gap_ms;
    peers->awake_ms += gap_ms < LINK_PING_MS ? gap_ms : LINK_PING_MS;
    links_tick(peers, read_ms);
    reception_tick(peers, read_ms);
    probe_tick(peers, read_ms);
}

static void on_wake(uv_async_t *wake)
{
    links_flush(wake->data);
}

static void free_peers(uv_handle_t *last)
{
    struct peers *peers = last->data;
    for (size_t i = 0; i < CLUSTER_MAX_MEMBERS; i++)
        pthread_mutex_destroy(&peers->links[i].mutex);
    free(peers->cluster_name);
    free(peers);
}

/* One handle is closed a turn after the others, which lie in the same memory. */
static void close_last_handle(uv_handle_t *tick)
{
    struct peers *peers = tick->data;
    uv_close((uv_handle_t *)&peers->flush, free_peers);
}

struct peers *peers_open(uv_loop_t *loop, const union address *listen, const char *cluster_name,
                         struct peers_callbacks callbacks, struct error *err)
{
    assert(strlen(cluster_name) <= MAX_NAME_BYTES);
    struct peers *peers = calloc(1, sizeof *peers);
    char *name = strdup(cluster_name);
    int failure = peers && name ? uv_async_init(loop, &peers->wake, on_wake) : UV_ENOMEM;
    if (failure) {
        error_describe(err, "53000", NULL, "could not open the peer port: %s", uv_strerror(failure));
        free(name);
        free(peers);
        return NULL;
    }
    peers->loop = loop;
    peers->callbacks = callbacks;
    peers->cluster_name = name;
    peers->self = NO_MEMBER;
    peers->ticked_at_ms = uv_now(loop);
    for (size_t i = 0; i < CLUSTER_MAX_MEMBERS; i++) {
        peers->links[i].peers = peers;
        pthread_mutex_init(&peers->links[i].mutex, NULL);
    }
    uv_timer_init(loop, &peers->tick);
    uv_idle_init(loop, &peers->flush);
    peers->wake.data = peers->tick.data = peers->flush.data = peers;

    peers->listener = (struct listener){.purpose = "peers", .accept = reception_accept, .context = peers};
    if (listener_open(&peers->listener, loop, listen, err) != 0) {
        peers_close(peers);
        return NULL;
    }
    uv_timer_start(&peers->tick, on_tick, TICK_MS, TICK_MS);
    return peers;
}

void peers_close(struct peers *peers)
{
    if (!peers)
        return;
    links_end(peers);
    reception_end(peers);
    probe_end(peers);
    listener_close(&peers->listener);
    uv_idle_stop(&peers->flush);
    uv_close((uv_handle_t *)&peers->wake, NULL);
    uv_close((uv_handle_t *)&peers->tick, close_last_handle);
}

void peers_secure(struct peers *peers, struct security *security)
{
    peers->security = security->files.authority ? security : NULL;
}

void peers_address(const struct peers *peers, char text[ADDRESS_TEXT_BYTES])
{
    address_print(&peers->listener.address, text);
}

void peers_set_view(struct peers *peers, const struct cluster_view *view, size_t self)
{
    assert(view->count <= CLUSTER_MAX_MEMBERS && (self < view->count || self == NO_MEMBER));
    links_end(peers);
    peers->thread = pthread_self();
    peers->view = *view;
    peers->self = self;
    peers->self_id = self == NO_MEMBER ? 0 : view->members[self].id;
    links_begin(peers);
    reception_review(peers);
}
