/* server/task.h: work that is handed to another thread, and the threads that can take it. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stddef.h>

/* It lies inside whatever it works on, so handing it over cannot fail. */
struct task {
    struct task *next;
    void (*run)(void *argument);
    void *argument;
};

/* First in, first out. A zeroed queue is empty. The owner locks it. */
struct task_queue {
    struct task *first, *last;
    size_t count;
};

void task_push(struct task_queue *queue, struct task *task);
/* NULL if it is empty. */
struct task *task_pop(struct task_queue *queue);

/* Starts a thread with enough stack to run SQL. `name` is for top(1) and the like, in at most 15 bytes. */
int task_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                      struct error *err);
