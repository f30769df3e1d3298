/* server/node_facts.h: wires what ingest reports to SQL's system views and freshness settings. */
#pragma once

#include "ingest/status.h"
#include "sql/node_facts.h"

/* Valid as long as `status` is. */
struct node_facts node_facts_over(struct status *status);
