/* clone/redis.h: one command to Redis, on a connection of its own. */
#pragma once

#include "clone/location.h"

enum { REDIS_PORT = 6379 };

/* `words` ends with NULL. It logs in if the location has a password. Each step has `timeout_ms`. */
int redis_run(const struct location *server, const char *const *words, int timeout_ms, struct error *err);
