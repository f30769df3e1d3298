/* server/etcd/endpoints.h: where etcd is and how to get in, checked and copied from the options. */
#pragma once

#include "base/arena.h"
#include "server/etcd/etcd.h"

#include <stdatomic.h>

struct endpoints {
    struct arena arena;
    struct etcd_options options;
    const char *urls[ETCD_MAX_ENDPOINTS]; /* SCHEME://HOST:PORT, which holds no secret */
    size_t count;
    atomic_size_t preferred; /* every thread goes on to the next when one finds that this one fails */
};

/* `endpoints` must be zeroed. The caller frees its arena, whatever the result. */
int endpoints_read(struct endpoints *endpoints, const struct etcd_options *options, struct error *err);
