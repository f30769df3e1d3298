/* ingest/wake.h: how ingest's threads start, sleep and wake each other. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdint.h>

/* An eventfd, or -1. It is readable from a signal until the next clear. */
int wake_open(struct error *err);
void wake_signal(int wake_fd);
void wake_clear(int wake_fd);

/* A condition whose deadlines are on the monotonic clock. Waiting returns false once the deadline has passed.
 */
void wake_init_condition(pthread_cond_t *condition);
bool wake_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_us);

/* The thread takes no signals. */
int wake_start_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                      struct error *err);
