/* server/node.h: one running node: its store, its ingest, its loops and its ports. */
#pragma once

#include "ingest/ingest.h"
#include "server/address.h"
#include "server/etcd/etcd.h"
#include "server/security/security.h"
#include "sql/session/session.h"

enum { NODE_MAX_THREADS = 1024, NODE_MAX_CONNECTIONS = 100000 };

struct cluster_config {
    struct etcd_options etcd; /* its `urls` are NULL for a lone node, and the rest then holds the defaults */
    union address peer;
    size_t copies, line_cache_bytes, shard_bytes;
    int64_t restart_wait_us;
};

struct node_config {
    union address listen, http;
    struct ingest_options ingest;
    struct cluster_config cluster;
    size_t threads, max_connections, fragment_cost;
    bool keeps_loop_in_reserve; /* see server/balancer.h */
    size_t memory_bytes, statement_bytes, query_bytes;
    struct session_timeouts timeouts;
    const struct collation *collation;
    struct security_files security;
    int64_t slow_query_us; /* 0 for no log */
    size_t ready_max_lag;  /* in events */
};

/* Serves until SIGTERM or SIGINT, then frees everything. Fails only if the node could not start.
 * A signal that comes while the data folder is replayed ends the process, with status 0. */
int node_run(const struct node_config *config, struct error *err);
