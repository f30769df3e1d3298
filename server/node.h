/* server/node.h: one running node: its store, its ingest, its loops and its ports. */
#pragma once

#include "ingest/ingest.h"
#include "server/address.h"

enum { NODE_MAX_THREADS = 1024, NODE_MAX_CONNECTIONS = 100000 };

struct node_config {
    union address listen, http;
    struct ingest_options ingest;
    size_t threads, max_connections;
    size_t memory_bytes;
};

/* Serves until SIGTERM or SIGINT, then frees everything. Fails only if the node could not start. */
int node_run(const struct node_config *config, struct error *err);
