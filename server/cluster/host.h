/* server/cluster/host.h: what the files behind member.h share. */
#pragma once

#include "ingest/checkpoint/parts.h"
#include "server/cluster/member.h"
#include "server/peer/peers.h"
#include "server/workers.h"
#include "sql/query.h"

struct member_host {
    struct store *store;
    struct cluster *cluster;
    struct epoch_sink sink;
    epoch_listener *listener;
    void *listener_context;
    struct checkpoint_parts *parts;

    const struct node_facts *facts;
    struct engine *engine;
    struct workers *fragment_workers;
    _Atomic size_t fragment_count;

    uv_loop_t uv;
    uv_timer_t tick;
    uv_async_t stop, *drained;
    struct peers *peers;
    struct etcd *etcd;
    pthread_t thread;
    bool has_thread;
};

/* writing.c: fills in the sink, and the part of `callbacks` that is for the writer's thread. */
void host_wire_writer(struct member_host *host, struct cluster_host *callbacks);
void host_report_saved(void *context, uint64_t epoch, const struct error *failure);

/* fragments.c */
int host_open_fragments(struct member_host *host, struct error *err);
bool host_run_fragment(void *self, struct cluster_fragment *fragment);
