/* server/registry.h: the node's sessions, to bound their number and to cancel them. Any thread may call. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct registration {
    struct registration *next, **link; /* `link` is NULL unless it is registered */
    int32_t pid;
    uint32_t secret;
    atomic_bool interrupted;
};

struct registry {
    pthread_mutex_t mutex;
    struct registration *first;
    size_t count, limit;
    int32_t last_pid;
};

void registry_init(struct registry *registry, size_t limit);
void registry_free(struct registry *registry);

/* Gives it a pid and a secret, or fails with 53300. */
int registry_add(struct registry *registry, struct registration *registration, struct error *err);
/* Does nothing if it was never added. */
void registry_remove(struct registry *registry, struct registration *registration);
size_t registry_count(struct registry *registry);
/* Sets `interrupted` if both numbers match. */
void registry_cancel(struct registry *registry, int32_t pid, uint32_t secret);
