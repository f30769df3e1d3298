/* server/listener.h: a listening socket on a libuv loop. */
#pragma once

#include "server/address.h"

#include <uv.h>

struct listener {
    /* Set by the caller of listener_open(). `accept` is given a non-blocking socket, and must close it. */
    const char *purpose; /* for the log: "SQL" */
    void (*accept)(void *context, int socket);
    void *context;

    union address address; /* as bound */
    bool open;
    int socket;
    uv_poll_t poll;
    uv_timer_t pause;
};

/* Port 0 is any free port. The log says which. */
int listener_open(struct listener *listener, uv_loop_t *loop, const union address *address,
                  struct error *err);
/* While it is held, callers wait to be accepted. */
void listener_hold(struct listener *listener, bool held);
/* Does nothing unless it is open. The loop must run once more before the listener is freed. */
void listener_close(struct listener *listener);
