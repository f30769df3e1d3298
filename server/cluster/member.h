/* server/cluster/member.h: the host of this node's part in a cluster (cluster/cluster.h): a thread for the
 * network, with the links and etcd; the node's checkpoints; and the way to ingest. */
#pragma once

#include "cluster/cluster.h"
#include "ingest/epoch_sink.h"
#include "server/node.h"
#include "sql/node_facts.h"

struct member_host;

/* Binds the peer port. `self` has the node's other addresses. `drained` is sent once the node has left for
 * good. */
struct member_host *member_open(struct store *store, const struct node_config *config,
                                const struct member *self, uv_async_t *drained, struct error *err);
/* Once ingest has the data folder. The node then joins. */
int member_start(struct member_host *host, const struct node_config *config, const struct node_facts *facts,
                 struct error *err);
/* Once ingest and every session have ended. It may be NULL. */
void member_close(struct member_host *host);

struct cluster *member_cluster(struct member_host *host);
const struct epoch_sink *member_sink(struct member_host *host);

/* Before member_start(): puts mutual TLS on its links, if the node has an authority. */
void member_secure(struct member_host *host, struct security *security);
