/* server/monitor/metrics.h: the node's numbers, in Prometheus's text format. */
#pragma once

#include "ingest/status.h"
#include "server/monitor/executions.h"
#include "server/registry.h"
#include "sql/node_facts.h"

struct metric_sources {
    const struct node_facts *facts;
    struct status *status;
    struct executions *executions;
    struct registry *registry;
    struct snapshot *snapshot; /* pinned; NULL while the node is not ready */
};

int metrics_write(const struct metric_sources *sources, struct buffer *out, struct error *err);
