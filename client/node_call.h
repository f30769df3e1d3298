/* client/node_call.h: one request to a node's HTTP port. */
#pragma once

#include "base/buffer.h"
#include "server/address.h"

/* Fills `answer` with well-formed JSON. Fails with the node's own error, with 08001 if nothing listens, or
 * with 08006 if the call broke off. A POST is waited for as long as it takes. */
int node_call(const union address *node, bool post, const char *path, struct buffer *answer,
              struct error *err);
