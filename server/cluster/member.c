/* The network's thread, and what the cluster asks of it. */
#include "base/clock.h"
#include "base/log.h"
#include "ingest/wake.h"
#include "server/cluster/host.h"

#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

static int64_t now_us(void *self)
{
    (void)self;
    return clock_monotonic_us();
}

static void send_frame(void *self, uint64_t view_number, size_t member, struct slice frame)
{
    peers_send(((struct member_host *)self)->peers, view_number, member, frame);
}

/* Neither 0 nor EVERY_MEMBER. */
static uint64_t new_id(void *self)
{
    (void)self;
    uint64_t id = (uint64_t)clock_wall_us();
    (void)!getrandom(&id, sizeof id, 0);
    return id >> 1 | 1;
}

static void enrol(void *self, const struct member *member)
{
    etcd_register(((struct member_host *)self)->etcd, member);
}

static void propose(void *self, uint64_t basis_number, const struct cluster_view *next)
{
    etcd_propose(((struct member_host *)self)->etcd, basis_number, next);
}

static void link_view(void *self, const struct cluster_view *view, size_t place)
{
    peers_set_view(((struct member_host *)self)->peers, view, place);
}

static void probe(void *self, const struct cluster_view *view)
{
    peers_probe(((struct member_host *)self)->peers, view);
}

static void report_drained(void *self)
{
    uv_async_send(((struct member_host *)self)->drained);
}

/* The wall clock may jump, which only ends one short wait early or late. TSan knows of no sem_clockwait(). */
static void wait_as_caller(void *self, sem_t *bell, int64_t deadline_us)
{
    int64_t wall_us = clock_wall_us() + deadline_us - now_us(self);
    sem_timedwait(bell, &(struct timespec){wall_us / 1000000, wall_us % 1000000 * 1000});
}

static bool on_frame(void *context, size_t member, struct slice bytes)
{
    return cluster_receive(((struct member_host *)context)->cluster, member, bytes);
}

static void on_lost(void *context, size_t member, enum link_loss loss)
{
    cluster_lose_link(((struct member_host *)context)->cluster, member, loss);
}

static void on_probed(void *context, uint64_t view_number, const bool *reached)
{
    cluster_hear_probe(((struct member_host *)context)->cluster, view_number, reached);
}

static void on_etcd(void *context, const struct cluster_view *stored, const struct member *registered,
                    size_t count)
{
    cluster_hear_etcd(((struct member_host *)context)->cluster, stored, registered, count);
}

static void on_tick(uv_timer_t *timer)
{
    cluster_tick(((struct member_host *)timer->data)->cluster);
}

static void close_handles(uv_async_t *stop)
{
    struct member_host *host = stop->data;
    peers_close(host->peers);
    etcd_close(host->etcd);
    uv_close((uv_handle_t *)&host->tick, NULL);
    uv_close((uv_handle_t *)&host->stop, NULL);
}

static int open_parts(struct member_host *host, const struct node_config *config, const struct member *self,
                      struct error *err)
{
    const struct cluster_config *wanted = &config->cluster;
    struct cluster_options options = {*self,
                                      (uint32_t)wanted->copies,
                                      wanted->line_cache_bytes,
                                      wanted->shard_bytes,
                                      wanted->restart_wait_us,
                                      config->ingest.checkpoint_interval_us};
    struct cluster_host callbacks = {.self = host,
                                     .now_us = now_us,
                                     .send = send_frame,
                                     .new_id = new_id,
                                     .enrol = enrol,
                                     .propose = propose,
                                     .link = link_view,
                                     .probe = probe,
                                     .drained = report_drained,
                                     .run_fragment = host_run_fragment,
                                     .wait_as_caller = wait_as_caller};
    host_wire_writer(host, &callbacks);
    host->sink.cluster_name = wanted->etcd.cluster_name;
    if ((host->sink.wake_fd = wake_open(err)) < 0 ||
        !(host->peers = peers_open(&host->uv, &wanted->peer, wanted->etcd.cluster_name,
                                   (struct peers_callbacks){host, on_frame, on_lost, on_probed}, err)) ||
        !(host->etcd = etcd_open(&host->uv, &wanted->etcd, on_etcd, host, err)))
        return -1;
    peers_address(host->peers, options.self.name);
    host->cluster = cluster_create(host->store, &options, &callbacks, err);
    return host->cluster ? 0 : -1;
}

struct member_host *member_open(struct store *store, const struct node_config *config,
                                const struct member *self, uv_async_t *drained, struct error *err)
{
    struct member_host *host = calloc(1, sizeof *host);
    int failure = host ? uv_loop_init(&host->uv) : UV_ENOMEM;
    if (!failure && (failure = uv_async_init(&host->uv, &host->stop, close_handles)))
        uv_loop_close(&host->uv);
    if (failure) {
        free(host);
        error_describe(err, "53000", NULL, "could not start an event loop: %s", uv_strerror(failure));
        return NULL;
    }
    uv_timer_init(&host->uv, &host->tick);
    host->tick.data = host->stop.data = host;
    host->store = store;
    host->drained = drained;
    if (open_parts(host, config, self, err) == 0)
        return host;
    member_close(host);
    return NULL;
}

static void *run(void *argument)
{
    struct member_host *host = argument;
    uv_timer_start(&host->tick, on_tick, 0, CLUSTER_TICK_MS);
    uv_run(&host->uv, UV_RUN_DEFAULT);
    return NULL;
}

int member_start(struct member_host *host, const struct node_config *config, const struct node_facts *facts,
                 struct error *err)
{
    host->facts = facts;
    if (host_open_fragments(host, err) != 0)
        return -1;
    host->parts = checkpoint_parts_open(config->ingest.data_folder, host->sink.cluster_name, host->store,
                                        host_report_saved, host, err);
    host->has_thread = host->parts && wake_start_thread(&host->thread, "ectype-peers", run, host, err) == 0;
    return host->has_thread ? 0 : -1;
}

void member_close(struct member_host *host)
{
    if (!host)
        return;
    checkpoint_parts_close(host->parts);
    while (host->fragment_count > 0) /* They have been interrupted, and still send. */
        usleep(1000);
    if (host->has_thread) {
        uv_async_send(&host->stop);
        pthread_join(host->thread, NULL);
    } else {
        close_handles(&host->stop);
        uv_run(&host->uv, UV_RUN_DEFAULT);
    }
    workers_destroy(host->fragment_workers);
    engine_destroy(host->engine);
    uv_loop_close(&host->uv);
    cluster_destroy(host->cluster);
    if (host->sink.wake_fd >= 0)
        close(host->sink.wake_fd);
    free(host);
}

struct cluster *member_cluster(struct member_host *host)
{
    return host->cluster;
}

const struct epoch_sink *member_sink(struct member_host *host)
{
    return &host->sink;
}

void member_secure(struct member_host *host, struct security *security)
{
    peers_secure(host->peers, security);
}
