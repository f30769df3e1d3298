/* server/http.h: the HTTP port, on the node's main loop. Each connection carries one request. */
#pragma once

#include "server/listener.h"

#include <stdatomic.h>

enum {
    HTTP_MAX_CONNECTIONS = 128,
    HTTP_MAX_TARGET_BYTES = 2048,
    HTTP_EXCHANGE_MS = 10000, /* from connecting to the end of the answer */
};

struct http {
    const atomic_bool *ready; /* set by the caller of http_open() */

    struct listener listener;
    struct exchange *exchanges[HTTP_MAX_CONNECTIONS];
};

int http_open(struct http *http, uv_loop_t *loop, const union address *address, struct error *err);
/* Does nothing unless it is open. The loop must run once more before `http` is freed. */
void http_close(struct http *http);
