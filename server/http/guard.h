/* server/http/guard.h: who may use the HTTP port. */
#pragma once

#include "server/http/request.h"
#include "server/security/security.h"

/* Keeps web pages from using the port through their visitor's browser. NULL, or why the request is refused.
 */
const char *guard_origin(struct request *request, bool has_users);

/* The user whose name and password the request has. It takes a millisecond or two. NULL on failure. */
const struct user *guard_user(struct request *request, struct security *security, const struct users *users,
                              struct error *err);
