/* client/clone/source.h: ectype serve --source, which is a node and a follower in one process. */
#pragma once

#include "server/node.h"

struct source_flags {
    const char *url, *tables, *slot;
    bool has_collation; /* the user has chosen the node's */
    bool allows_loss;
};

/* Returns the exit status. */
int serve_source(struct node_config *config, const struct source_flags *flags, char **argv);
