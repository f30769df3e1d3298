/* clone/replicate/tasks.h: numbered tasks on several threads. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stddef.h>

struct tasks {
    int (*run)(void *context, size_t number, struct error *err);
    void *context;
    size_t count, thread_count;
    const atomic_bool *stopping; /* optional; it makes them fail with 57014 */
};

/* Begins none after one has failed, and gives the first failure. */
int tasks_run(const struct tasks *tasks, struct error *err);
