/* The calling thread runs the main loop, which accepts connections, serves HTTP and hears signals. */
#include "server/node.h"

#include "base/files.h"
#include "base/log.h"
#include "ingest/wake.h"
#include "server/balancer.h"
#include "server/cluster/member.h"
#include "server/http/port.h"
#include "server/log_writer.h"
#include "server/node_facts.h"
#include "sql/index_program.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    QUERY_WORKERS_PER_THREAD = 32,
    COMMAND_WORKERS = 32,  /* apart from those, so that waiting for the log never holds up a query */
    SPARE_SOCKETS = 1000,  /* beyond the sessions: for start-up, cancel requests and refusals */
    PLAN_CACHE_SHARE = 64, /* of --memory, for all loops together */
    READY_POLL_MS = 5,
    RELOAD_POLL_MS = 250,
};

static const int stop_signals[] = {SIGTERM, SIGINT};

struct node {
    struct executions executions;
    const struct node_config *config;
    struct store *store;
    struct member_host *member; /* NULL on a lone node */
    struct ingest_options ingest_options;
    struct ingest *ingest;
    struct node_sources sources;
    struct log_writer log;
    struct node_facts facts;

    struct security security;
    struct registry registry;
    struct workers *query_workers, *command_workers;
    struct loop *loops;
    size_t loop_count;
    struct balancer balancer;

    uv_loop_t uv;
    uv_signal_t signals[COUNT_OF(stop_signals)];
    uv_signal_t hang_up;
    uv_timer_t ready_poll, reload_poll;
    uv_async_t drained, replayed;
    struct error replay_failure;
    atomic_bool ready;
    bool is_replaying, stopping;
    struct listener sql;
    struct http http;
};

static void deal_connection(void *context, int socket)
{
    struct node *node = context;
    struct loop *loop = balancer_choose(&node->balancer, node->config->max_connections + SPARE_SOCKETS);
    if (loop)
        connection_open(loop, socket);
    else
        close(socket);
}

static void on_signal(uv_signal_t *handle, int number)
{
    log_line(LOG_INFO, "stopping on SIG%s", sigabbrev_np(number));
    struct node *node = handle->data;
    if (node->is_replaying) { /* There is nothing to save yet, and the data folder is safe at any moment. */
        log_line(LOG_INFO, "stopped");
        _exit(0);
    }
    node->stopping = true;
}

static void reload_all(uv_signal_t *handle, int number)
{
    (void)number;
    security_reload(handle->data, true);
}

static void reload_changes(uv_timer_t *timer)
{
    security_reload(timer->data, false);
}

static int start_security(struct node *node, struct error *err)
{
    const struct security_files *files = &node->config->security;
    if (security_open(&node->security, files, err) != 0)
        return -1;
    int failure = uv_signal_init(&node->uv, &node->hang_up);
    if (failure || (failure = uv_signal_start(&node->hang_up, reload_all, SIGHUP)))
        return error_set(err, "58000", NULL, "could not handle signals: %s", uv_strerror(failure));
    uv_timer_init(&node->uv, &node->reload_poll);
    node->hang_up.data = node->reload_poll.data = &node->security;
    if (files->users || files->certificate)
        uv_timer_start(&node->reload_poll, reload_changes, RELOAD_POLL_MS, RELOAD_POLL_MS);
    return 0;
}

/* A lone node stays ready. */
static void check_ready(uv_timer_t *timer)
{
    struct node *node = timer->data;
    bool ready =
        ingest_wait_ready(node->ingest, 0) && (!node->member || cluster_is_serving(node->sources.cluster));
    if (ready == node->ready)
        return;
    node->ready = ready;
    if (!node->member)
        uv_timer_stop(timer);
    if (ready)
        log_line(LOG_INFO, "ready to answer queries");
    else
        log_line(LOG_WARNING, "not ready: the node is out of touch with its cluster, or is joining it");
}

static int watch_signals(struct node *node, struct error *err)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size then fails a write, as a full disk does. */
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        int failure = uv_signal_init(&node->uv, &node->signals[i]);
        node->signals[i].data = node;
        if (failure || (failure = uv_signal_start(&node->signals[i], on_signal, stop_signals[i])))
            return error_set(err, "58000", NULL, "could not handle signals: %s", uv_strerror(failure));
    }
    return 0;
}

static int start_threads(struct node *node, struct error *err)
{
    size_t count = node->config->threads, workers = count * QUERY_WORKERS_PER_THREAD;
    node->loops = calloc(count, sizeof *node->loops);
    if (!node->loops)
        return error_no_memory(err);
    if (!(node->query_workers = workers_create("ectype-query", workers, true, err)) ||
        !(node->command_workers = workers_create("ectype-command", COMMAND_WORKERS, false, err)))
        return -1;
    const struct wire_host host = {.store = node->store,
                                   .log = &node->log,
                                   .facts = &node->facts,
                                   .registry = &node->registry,
                                   .ready = &node->ready,
                                   .security = &node->security,
                                   .observer = &node->executions.observer,
                                   .statement_bytes = node->config->statement_bytes,
                                   .timeouts = node->config->timeouts,
                                   .plan_cache_bytes = node->config->memory_bytes / PLAN_CACHE_SHARE / count};
    node->http.api.host = host;
    if (!(node->http.api.host.engine = engine_create(err)))
        return -1;
    engine_limit_plans(node->http.api.host.engine, host.plan_cache_bytes);
    for (; node->loop_count < count; node->loop_count++) {
        struct loop *loop = &node->loops[node->loop_count];
        loop->host = host;
        loop->query_workers = node->query_workers;
        loop->command_workers = node->command_workers;
        if (loop_start(loop, err) != 0)
            return -1;
    }
    return balancer_start(&node->balancer, &node->uv, node->loops, count, node->config->keeps_loop_in_reserve,
                          err);
}

static void on_drained(uv_async_t *handle)
{
    ((struct node *)handle->data)->stopping = true;
}

static int drain(void *cluster, const char *name, struct error *err)
{
    return cluster_drain(cluster, name, err);
}

static void *replay(void *argument)
{
    struct node *node = argument;
    node->ingest = ingest_start(node->store, &node->ingest_options, &node->replay_failure);
    uv_async_send(&node->replayed);
    return NULL;
}

static void on_replayed(uv_async_t *handle)
{
    ((struct node *)handle->data)->is_replaying = false;
}

/* Meanwhile the main loop answers health checks and hears signals, and SQL clients wait to be accepted. */
static int start_ingest(struct node *node, struct error *err)
{
    pthread_t thread;
    int failure = uv_async_init(&node->uv, &node->replayed, on_replayed);
    if (failure)
        return error_set(err, "53000", NULL, "could not start an event loop: %s", uv_strerror(failure));
    node->replayed.data = node;
    if (wake_start_thread(&thread, "ectype-replay", replay, node, err) != 0)
        return -1;
    listener_hold(&node->sql, true);
    for (node->is_replaying = true; node->is_replaying;)
        uv_run(&node->uv, UV_RUN_ONCE);
    listener_hold(&node->sql, false);
    pthread_join(thread, NULL);
    if (!node->ingest)
        *err = node->replay_failure;
    return node->ingest ? 0 : -1;
}

static int start_data(struct node *node, struct error *err)
{
    const struct node_config *config = node->config;
    struct node_sources *sources = &node->sources;
    address_print(&node->sql.address, sources->self.name);
    address_print(&node->sql.address, sources->self.sql_address);
    address_print(&node->http.listener.address, sources->self.http_address);
    node->ingest_options = config->ingest;
    if (!(sources->store = node->store = store_create(config->memory_bytes, err)))
        return -1;
    store_set_index_compiler(node->store, &sql_index_compiler);
    if (config->cluster.etcd.urls) {
        int failure = uv_async_init(&node->uv, &node->drained, on_drained);
        node->drained.data = node;
        if (failure)
            return error_set(err, "53000", NULL, "could not start an event loop: %s", uv_strerror(failure));
        if (!(node->member = member_open(node->store, config, &sources->self, &node->drained, err)))
            return -1;
        member_secure(node->member, &node->security);
        sources->cluster = member_cluster(node->member);
        node->ingest_options.cluster = member_sink(node->member);
    }
    if (start_ingest(node, err) != 0)
        return -1;
    sources->status = ingest_status(node->ingest);
    if (!(sources->statements = statements_create()))
        return error_no_memory(err);
    sources->ingest = node->ingest;
    node->facts = node_facts_over(sources);
    node->facts.collation = config->collation;
    node->facts.fragment_cost = config->fragment_cost;
    node->facts.thread_count = config->threads;
    return node->member ? member_start(node->member, config, &node->facts, err) : 0;
}

/* The ports come first, so that one in use is reported before a long replay. */
static int start(struct node *node, struct error *err)
{
    const struct node_config *config = node->config;
    files_allow_most();
    budget_pool_set_limit(config->query_bytes);
    node->http.api.host.security = &node->security;
    node->sql = (struct listener){.purpose = "SQL", .accept = deal_connection, .context = node};
    executions_init(&node->executions, config->slow_query_us);
    if (watch_signals(node, err) != 0 || start_security(node, err) != 0 ||
        listener_open(&node->sql, &node->uv, &config->listen, err) != 0 ||
        http_open(&node->http, &node->uv, &config->http, err) != 0 || start_data(node, err) != 0)
        return -1;
    node->log = log_writer_over(node->ingest);
    if (start_threads(node, err) != 0)
        return -1;
    node->http.api.status = node->sources.status;
    node->http.api.executions = &node->executions;
    node->http.api.ready_max_lag = (int64_t)config->ready_max_lag;
    if (node->member) {
        node->http.api.drain = drain;
        node->http.api.self = node->sources.cluster;
    }
    node->http.query_workers = node->query_workers;
    node->http.command_workers = node->command_workers;
    uv_timer_init(&node->uv, &node->ready_poll);
    node->ready_poll.data = node;
    uv_timer_start(&node->ready_poll, check_ready, 0, READY_POLL_MS);
    return 0;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* Undoes as much of start() as succeeded. */
static void stop(struct node *node)
{
    listener_close(&node->sql);
    http_close(&node->http);
    balancer_stop(&node->balancer);
    for (size_t i = 0; i < node->loop_count; i++)
        loop_stop(&node->loops[i]);
    if (node->ingest)
        ingest_interrupt(node->ingest);
    if (node->sources.cluster)
        cluster_interrupt(node->sources.cluster);
    for (size_t i = 0; i < node->loop_count; i++)
        loop_join(&node->loops[i]);
    for (size_t i = 0; i < node->loop_count; i++)
        loop_free(&node->loops[i]);
    workers_destroy(node->query_workers);
    workers_destroy(node->command_workers);
    engine_destroy(node->http.api.host.engine);
    free(node->loops);
    if (node->ingest)
        ingest_stop(node->ingest);
    member_close(node->member);
    statements_destroy(node->sources.statements);
    if (node->store)
        store_destroy(node->store);

    /* libuv puts the default action back, and a repeated signal must not spoil a clean exit. */
    sigset_t repeats;
    sigemptyset(&repeats);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&repeats, stop_signals[i]);
    sigaddset(&repeats, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &repeats, NULL);
    uv_walk(&node->uv, close_handle, NULL);
    uv_run(&node->uv, UV_RUN_DEFAULT);
}

int node_run(const struct node_config *config, struct error *err)
{
    struct node node = {.config = config};
    int failure = uv_loop_init(&node.uv);
    if (failure)
        return error_set(err, "53000", NULL, "could not start an event loop: %s", uv_strerror(failure));
    registry_init(&node.registry, config->max_connections);
    log_line(LOG_INFO, "ectype %s starting, with %zu threads and %zu MiB for rows", ECTYPE_VERSION,
             config->threads, config->memory_bytes >> 20);

    int result = start(&node, err);
    while (result == 0 && !node.stopping)
        uv_run(&node.uv, UV_RUN_ONCE);
    stop(&node);
    security_close(&node.security);
    registry_free(&node.registry);
    uv_loop_close(&node.uv);
    if (result == 0)
        log_line(LOG_INFO, "stopped");
    return result;
}
