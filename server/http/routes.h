/* server/http/routes.h: which request goes where, and who may make it. */
#pragma once

#include "server/http/call.h"

enum route_thread { ROUTE_ANSWERED, ROUTE_TO_QUERY_WORKER, ROUTE_TO_COMMAND_WORKER };

/* On the loop, for a request that is whole. Health checks and refusals that need no password are answered. */
enum route_thread routes_choose(struct http_call *call);
/* On that worker: checks the password, and answers. */
void routes_answer(struct http_call *call);
