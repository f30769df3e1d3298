/* server/node_facts.h: wires what ingest and the cluster report to SQL's system views and freshness settings.
 */
#pragma once

#include "cluster/cluster.h"
#include "ingest/ingest.h"
#include "ingest/status.h"
#include "sql/statements.h"

enum { NODE_VIEW_COUNT = 8 };

struct node_sources {
    struct store *store;
    struct ingest *ingest;
    struct status *status;
    struct statements *statements;
    struct cluster *cluster; /* NULL on a lone node */
    struct member self;      /* what a lone node shows of itself */
    struct system_view views[NODE_VIEW_COUNT];
};

/* Fills in the views. Valid as long as `sources` is. */
struct node_facts node_facts_over(struct node_sources *sources);
