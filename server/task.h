/* server/task.h: work that is handed to another thread. */
#pragma once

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
