/* server/loop.h: one thread that runs a libuv loop for its share of the SQL connections. */
#pragma once

#include "server/pgwire/wire.h"
#include "server/workers.h"

#include <uv.h>

enum { ROUND_CONNECTIONS = 32 };

struct loop {
    /* Set by the caller of loop_start(). */
    struct wire_host host; /* except the engine and the warmer, which are the loop's own */
    struct workers *query_workers, *command_workers;

    atomic_size_t connection_count; /* with those that are on their way */

    /* For the loop's thread only. */
    uv_loop_t uv;
    struct connection *connections;
    struct connection *round[ROUND_CONNECTIONS]; /* whose input has just been read */
    size_t round_count;
    bool stopping;

    pthread_t thread;
    uv_async_t wake;
    uv_timer_t sweep;
    uv_check_t polled;
    pthread_mutex_t mutex;
    struct task_queue inbox;
    struct task stop;
};

/* On failure there is nothing to free. */
int loop_start(struct loop *loop, struct error *err);
/* Tells the clients, and closes their connections. Nothing may be given to the loop afterwards. */
void loop_stop(struct loop *loop);
/* Waits for a stopped loop, whose connections may be with workers. */
void loop_join(struct loop *loop);
/* Once every loop that has been handed its connections has ended too. */
void loop_free(struct loop *loop);

/* Runs the task on the loop. From any thread. */
void loop_post(struct loop *loop, struct task *task);
/* On the loop, once a connection is gone. */
void loop_connection_ended(struct loop *loop);
