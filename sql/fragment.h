/* sql/fragment.h: runs a part of another node's query on the shards that this one holds. */
#pragma once

#include "sql/node_facts.h"
#include "sql/query.h"

/* The request is what node_facts.forward() was given there, and the snapshot is of the same epoch. It may
 * take long. After a failure the other node does the work itself. */
int fragment_serve(struct engine *engine, const struct node_facts *facts, struct snapshot *snapshot,
                   struct slice request, const atomic_bool *interrupted, struct buffer *reply,
                   struct error *err);
