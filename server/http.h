/* server/http.h: the HTTP port, on the node's main loop. Each connection carries one request. */
#pragma once

#include "server/admin.h"
#include "server/listener.h"
#include "server/workers.h"

#include <stdatomic.h>

enum {
    HTTP_MAX_CONNECTIONS = 128,
    HTTP_MAX_TARGET_BYTES = 2048,
    HTTP_EXCHANGE_MS = 10000, /* to send the request, and again to take the answer */
};

struct http {
    /* Set by the caller of http_open(), before the loop runs. */
    const atomic_bool *ready;
    struct admin admin;
    struct workers *query_workers, *command_workers;

    struct listener listener;
    struct exchange *exchanges[HTTP_MAX_CONNECTIONS];
    uv_async_t wake;
    pthread_mutex_t mutex; /* of the rest */
    bool open;
    struct task_queue finished;
};

int http_open(struct http *http, uv_loop_t *loop, const union address *address, struct error *err);
/* Does nothing unless it is open. The workers must end, and the loop run once more, before `http` is freed.
 */
void http_close(struct http *http);
