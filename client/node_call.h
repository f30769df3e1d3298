/* client/node_call.h: one request to a node's HTTP port. */
#pragma once

#include "base/buffer.h"
#include "server/address.h"

struct node_port {
    const char *address;         /* HOST:PORT, where the host may be a name */
    const char *user, *password; /* or NULL */
    bool tls;
    const char *authority; /* a file, or NULL for the system's */
};

/* Fills `answer` with well-formed JSON. Fails with the node's own error, with 08001 if nothing listens, or
 * with 08006 if the call broke off. A POST is waited for as long as it takes. */
int node_call(const struct node_port *node, bool post, const char *path, struct buffer *answer,
              struct error *err);
