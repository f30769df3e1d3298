/* server/http_guard.h: keeps web pages from using the HTTP port through their visitor's browser. */
#pragma once

#include "base/bytes.h"

enum guard_header { GUARD_HOST, GUARD_ORIGIN, GUARD_CONTENT_TYPE, GUARD_HEADER_COUNT };

/* Which of those it is, or GUARD_HEADER_COUNT. */
enum guard_header guard_header_named(const char *name);

/* NULL, or why the request is refused. A header that is absent is NULL. */
const char *guard_request(const char *const headers[GUARD_HEADER_COUNT], bool changes_something);
