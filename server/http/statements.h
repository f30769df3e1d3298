/* server/http/statements.h: the requests that run one SQL statement, each in a session of its own. */
#pragma once

#include "server/http/call.h"

enum { HTTP_MAX_RESULT_BYTES = 16 << 20, HTTP_MAX_PARAMS = 1000 };

http_handler statements_query, statements_list_indexes, statements_create_index, statements_drop_index;
