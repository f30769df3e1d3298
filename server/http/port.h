/* server/http/port.h: the HTTP port, on the node's main loop. Each connection carries one request. */
#pragma once

#include "server/http/call.h"
#include "server/listener.h"
#include "server/workers.h"

enum {
    HTTP_MAX_CONNECTIONS = 128,
    HTTP_EXCHANGE_MS = 10000, /* to send the request, and again to take the answer */
};

struct http {
    /* Set by the caller of http_open(), before the loop runs. */
    struct api api;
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
