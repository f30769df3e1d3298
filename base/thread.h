/* base/thread.h: threads that can run SQL. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* What a thread needs to parse, plan and run the deepest statement that the parser takes. */
enum { SQL_STACK_BYTES = 16 << 20 };

/* `name` is for top(1) and the like, in at most 15 bytes; or NULL. */
int thread_start_for_sql(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                         struct error *err);
