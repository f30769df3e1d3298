/* server/http/call.h: a request on its way through a handler. Handlers run on a worker, and may block. */
#pragma once

#include "ingest/status.h"
#include "server/http/answer.h"
#include "server/http/request.h"
#include "server/monitor/executions.h"
#include "server/pgwire/wire.h"
#include "sql/node_facts.h"

/* What the requests of one node share. */
struct api {
    struct wire_host host; /* with an engine of the port's own */
    struct status *status; /* NULL, as is all but the security, while the data folder is replayed */
    struct executions *executions;
    int64_t ready_max_lag; /* in events */

    /* Begins to drain the member of that name, and need not wait for the end. NULL on a lone node. */
    int (*drain)(void *self, const char *name, struct error *err);
    void *self;
};

enum { CALL_MAX_NAMES = 2, CALL_NAME_BYTES = 64 };

struct http_call {
    const struct api *api;
    struct request request;
    struct answer answer;
    struct registration registration; /* the port sets `interrupted` if the client leaves or the node stops */

    const struct route *route;
    char names[CALL_MAX_NAMES][CALL_NAME_BYTES]; /* what stood for the route's stars, decoded */
    const char *user;
    const struct rights *rights;
};

/* It fills the answer, whose status starts as 200, or fails. */
typedef int http_handler(struct http_call *call, struct error *err);
