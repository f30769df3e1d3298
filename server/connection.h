/* server/connection.h: one SQL client's socket. */
#pragma once

#include "server/loop.h"

/* Gives a non-blocking socket to the loop, which will close it. From any thread. */
void connection_open(struct loop *loop, int socket);
/* On the loop, after each poll: answers those whose input has been read. */
void connection_serve_round(struct loop *loop);
/* On the loop: sends 57P01 to each of its connections, and closes it as soon as it can. */
void connection_stop_all(struct loop *loop);
/* On the loop. Those that are with a worker notice by themselves. */
void connection_end_old_snapshots(struct loop *loop);

/* Zeroed, it is free. */
struct handover {
    atomic_size_t pending; /* it must last, and neither loop may be stopped, until this is 0 again */
    struct loop *from, *to;
    size_t count;
    struct task task;
};

/* Moves up to `count` connections that are waiting for their clients. From any thread. */
void connection_hand_over(struct handover *handover, struct loop *from, struct loop *to, size_t count);
