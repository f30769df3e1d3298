/* server/http/admin.h: the requests about the node itself. */
#pragma once

#include "server/http/call.h"

/* These two never block. */
http_handler admin_health, admin_readiness;
http_handler admin_metrics, admin_slow_queries, admin_checkpoint, admin_drain;

/* A view of the schema `ectype`, by the call's first name. */
bool admin_has_view(const struct http_call *call);
http_handler admin_view;
