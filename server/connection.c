/* Moves bytes between a socket and its wire, and the wire between threads.
 *
 * The socket is polled, and read and written here, so that a short query costs one recv() and one send() and
 * leaves the loop's interest in it as it was. Nothing is read while output is waiting or work is in progress;
 * that is all there is to back-pressure, and a parked connection holds no thread.
 *
 * The connections that one poll finds readable make a round: all are read, and then all are served.
 *
 * While a connection is away, a worker owns the wire and writes to the socket itself. The loop then only
 * watches for the client to hang up, and closes nothing until the worker has posted the connection back. */
#include "server/connection.h"

#include "base/clock.h"
#include "base/log.h"
#include "storage/warmer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    WORKER_TURN_SENDS = 32, /* of a full output each, before other tasks get the worker */
    FAREWELL_MS = 10000,    /* for a client to take the last of its output */
    HOLD_US = 100,          /* for which answers wait for those of the same round */
    WATCH_INPUT = UV_READABLE | UV_DISCONNECT,
};

struct connection {
    /* The loop's. */
    struct loop *loop;
    struct connection *next, **link;
    uv_poll_t poll;
    uv_timer_t timer;
    int watched_events, open_handles;
    enum thread_kind thread;   /* where it is now */
    struct handover *handover; /* while it leaves the loop */
    uint64_t timeout_left_ms;  /* when it left; 0 for none */
    bool is_in_round;
    bool hung_up; /* while it was away */

    /* These go with the wire. */
    struct task task;
    struct stream stream;
    enum wire_status status;
    size_t sent_bytes;
    bool broken; /* nothing more can be sent */
    struct wire wire;
};

static void on_poll(uv_poll_t *poll, int failure, int events);
static void settle(struct connection *connection);
static void give_to(struct loop *loop, struct connection *connection);

static void watch(struct connection *connection, int events)
{
    if (events != connection->watched_events)
        uv_poll_start(&connection->poll, events, on_poll);
    connection->watched_events = events;
}

static bool has_output(const struct connection *connection)
{
    return connection->wire.output.size > 0;
}

static void send_output(struct connection *connection)
{
    const struct buffer *output = &connection->wire.output;
    connection->broken |= output->failed || (connection->stream.tls && output->size > 0 &&
                                             stream_is_shaking_hands(&connection->stream));
    while (!connection->broken && connection->sent_bytes < output->size) {
        ssize_t sent = stream_send(&connection->stream, output->data + connection->sent_bytes,
                                   output->size - connection->sent_bytes);
        if (sent >= 0)
            connection->sent_bytes += (size_t)sent;
        else if (errno == EAGAIN)
            return;
        else if (errno != EINTR)
            connection->broken = true;
    }
    connection->sent_bytes = 0;
    wire_output_sent(&connection->wire, connection->status);
}

/* The answer to the request is a byte or two, which a new socket has room for. */
static void start_tls(struct connection *connection)
{
    connection->status = WIRE_NEEDS_INPUT;
    if (has_output(connection) ||
        !security_encrypt(connection->loop->host.security, &connection->stream, TLS_SERVE_CLIENT))
        connection->broken = true;
    else
        wire_encrypted(&connection->wire, &connection->stream);
}

static void answer(struct connection *connection)
{
    send_output(connection);
    if (connection->status == WIRE_STARTS_TLS)
        start_tls(connection);
}

static void advance(struct connection *connection, enum thread_kind thread)
{
    connection->status = wire_advance(&connection->wire, thread);
    answer(connection);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    struct loop *loop = connection->loop;
    struct handover *handover = connection->handover;
    if (handover)
        give_to(handover->to, connection);
    else
        free(connection);
    loop_connection_ended(loop);
    if (handover)
        handover->pending--;
}

static void leave_loop(struct connection *connection)
{
    *connection->link = connection->next;
    if (connection->next)
        connection->next->link = connection->link;
    uv_close((uv_handle_t *)&connection->poll, on_handle_closed);
    uv_close((uv_handle_t *)&connection->timer, on_handle_closed);
}

static void destroy(struct connection *connection)
{
    wire_free(&connection->wire);
    leave_loop(connection);
    stream_close(&connection->stream);
}

static void go_away(struct connection *connection, enum thread_kind thread, void (*work)(void *))
{
    struct loop *loop = connection->loop;
    connection->thread = thread;
    connection->task = (struct task){.run = work, .argument = connection};
    if (connection->watched_events != WATCH_INPUT)
        watch(connection, UV_DISCONNECT);
    workers_submit(thread == THREAD_QUERY ? loop->query_workers : loop->command_workers, &connection->task);
}

static void on_return(void *argument)
{
    struct connection *connection = argument;
    connection->thread = THREAD_LOOP;
    connection->broken |= connection->hung_up;
    settle(connection);
}

static void return_to_loop(struct connection *connection)
{
    connection->task.run = on_return;
    loop_post(connection->loop, &connection->task);
}

static void advance_on_worker(void *argument)
{
    struct connection *connection = argument;
    int sends = 0;
    do
        advance(connection, connection->thread);
    while (connection->status == WIRE_OUTPUT_FULL && !has_output(connection) && !connection->broken &&
           ++sends < WORKER_TURN_SENDS);
    return_to_loop(connection);
}

static void abort_on_worker(void *argument)
{
    struct connection *connection = argument;
    wire_abort(&connection->wire);
    return_to_loop(connection);
}

static void finish(struct connection *connection)
{
    connection->broken = true;
    if (wire_must_abort(&connection->wire))
        go_away(connection, THREAD_COMMAND, abort_on_worker);
    else
        destroy(connection);
}

static void on_timer(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    if (connection->status == WIRE_WAITS) {
        advance(connection, THREAD_LOOP);
    } else if (connection->status == WIRE_NEEDS_INPUT) {
        wire_report_timeout(&connection->wire);
        connection->status = WIRE_CLOSED;
        send_output(connection);
    } else {
        connection->broken = true;
    }
    settle(connection);
}

static void wait_for(struct connection *connection, int events, int64_t timeout_ms)
{
    watch(connection, events);
    if (timeout_ms)
        uv_timer_start(&connection->timer, on_timer, (uint64_t)timeout_ms, 0);
}

/* Arranges whatever the connection must wait for next. */
static void settle(struct connection *connection)
{
    enum wire_status status = connection->status;
    uv_timer_stop(&connection->timer);
    if (connection->loop->stopping && !connection->broken) {
        wire_report_shutdown(&connection->wire);
        send_output(connection);
        finish(connection);
    } else if (connection->broken || (status == WIRE_CLOSED && !has_output(connection))) {
        finish(connection);
    } else if (has_output(connection) || status == WIRE_OUTPUT_FULL || status == WIRE_YIELDS) {
        /* A socket with room is reported in the loop's next round, which is how a turn is yielded. */
        wait_for(connection, UV_WRITABLE, status == WIRE_CLOSED ? FAREWELL_MS : 0);
    } else if (status == WIRE_NEEDS_INPUT || status == WIRE_WAITS) {
        bool needs_room = connection->stream.tls && stream_needs_room(&connection->stream);
        wait_for(connection,
                 status == WIRE_WAITS ? 0
                 : needs_room         ? UV_WRITABLE
                                      : WATCH_INPUT,
                 wire_timeout_ms(&connection->wire, status));
    } else {
        go_away(connection, status == WIRE_NEEDS_QUERY_THREAD ? THREAD_QUERY : THREAD_COMMAND,
                advance_on_worker);
    }
}

/* Returns whether there is new input. */
static bool receive(struct connection *connection)
{
    do {
        size_t room;
        uint8_t *space = wire_input_space(&connection->wire, &room);
        ssize_t size = space ? stream_receive(&connection->stream, space, room) : 0;
        if (size <= 0) {
            connection->broken |= size == 0 || (errno != EAGAIN && errno != EINTR);
            return false;
        }
        wire_input_arrived(&connection->wire, (size_t)size);
    } while (connection->stream.tls && stream_has_more(&connection->stream));
    return true;
}

/* Their keys are sought together. Their answers leave together too, so that a client with many connections is
 * woken once, which costs the sender more than a short query does. */
void connection_serve_round(struct loop *loop)
{
    struct connection **round = loop->round;
    size_t count = loop->round_count;
    loop->round_count = 0;
    for (size_t i = 0; count > 1 && i < count; i++)
        wire_warm(&round[i]->wire);
    warmer_run(loop->host.warmer);
    for (size_t answered = 0, advanced = 0; answered < count;) {
        int64_t due_us = count - advanced > 1 ? clock_monotonic_us() + HOLD_US : 0;
        do
            round[advanced]->status = wire_advance(&round[advanced]->wire, THREAD_LOOP);
        while (++advanced < count && clock_monotonic_us() < due_us);
        for (; answered < advanced; answered++) {
            round[answered]->is_in_round = false;
            answer(round[answered]);
            settle(round[answered]);
        }
    }
}

static void join_round(struct connection *connection)
{
    struct loop *loop = connection->loop;
    connection->is_in_round = true;
    loop->round[loop->round_count++] = connection;
    if (loop->round_count == ROUND_CONNECTIONS)
        connection_serve_round(loop);
}

/* Input must wait. If the client has gone, its query is pointless, but its command is left to finish. */
static void notice_while_away(struct connection *connection, bool gone)
{
    watch(connection, gone ? 0 : UV_DISCONNECT);
    if (gone && connection->thread == THREAD_QUERY) {
        connection->hung_up = true;
        wire_abandon(&connection->wire);
    }
}

static void on_poll(uv_poll_t *poll, int failure, int events)
{
    struct connection *connection = poll->data;
    if (connection->thread != THREAD_LOOP) {
        notice_while_away(connection, failure || events & UV_DISCONNECT);
        return;
    }
    if (connection->is_in_round) /* One round of libuv's may poll several times. */
        return;
    if (failure) {
        connection->broken = true;
    } else if (has_output(connection)) {
        send_output(connection);
    } else if (connection->status != WIRE_NEEDS_INPUT) {
        advance(connection, THREAD_LOOP);
    } else if (receive(connection)) {
        join_round(connection);
        return;
    }
    settle(connection);
}

static void adopt(void *argument)
{
    struct connection *connection = argument;
    struct loop *loop = connection->loop;
    wire_move(&connection->wire, &loop->host);
    int failure = uv_poll_init_socket(&loop->uv, &connection->poll, connection->stream.socket);
    if (failure) {
        log_line(LOG_WARNING, "dropped a connection: %s", uv_strerror(failure));
        wire_free(&connection->wire);
        stream_close(&connection->stream);
        free(connection);
        loop_connection_ended(loop);
        return;
    }
    uv_timer_init(&loop->uv, &connection->timer);
    connection->poll.data = connection->timer.data = connection;
    connection->open_handles = 2;
    connection->next = loop->connections;
    connection->link = &loop->connections;
    if (connection->next)
        connection->next->link = &connection->next;
    loop->connections = connection;
    settle(connection);
    if (connection->timeout_left_ms && uv_is_active((uv_handle_t *)&connection->timer))
        uv_timer_start(&connection->timer, on_timer, connection->timeout_left_ms, 0);
}

static void give_to(struct loop *loop, struct connection *connection)
{
    connection->loop = loop;
    connection->handover = NULL;
    connection->watched_events = 0;
    connection->task = (struct task){.run = adopt, .argument = connection};
    loop->connection_count++;
    loop_post(loop, &connection->task);
}

void connection_open(struct loop *loop, int socket)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        log_line(LOG_WARNING, "dropped a new connection: out of memory");
        close(socket);
        return;
    }
    connection->stream.socket = socket;
    connection->status = WIRE_NEEDS_INPUT;
    wire_init(&connection->wire, &loop->host);
    if (loop->host.security->files.users)
        address_print_remote(socket, connection->wire.remote);
    give_to(loop, connection);
}

static bool may_move(const struct connection *connection)
{
    return connection->thread == THREAD_LOOP && connection->status == WIRE_NEEDS_INPUT &&
           !has_output(connection) && !wire_must_abort(&connection->wire);
}

/* They are taken from all over the list, since the busy ones of a pool tend to be neighbours. */
static void hand_over(void *argument)
{
    struct handover *handover = argument;
    connection_serve_round(handover->from);
    size_t total = handover->from->connection_count, owed = 0;
    for (struct connection *connection = handover->from->connections, *next; connection; connection = next) {
        next = connection->next;
        owed += handover->count;
        if (owed < total || !may_move(connection))
            continue;
        owed -= total;
        bool is_timed = uv_is_active((uv_handle_t *)&connection->timer);
        connection->timeout_left_ms = is_timed ? uv_timer_get_due_in(&connection->timer) + 1 : 0;
        connection->handover = handover;
        handover->pending++;
        leave_loop(connection);
    }
    handover->pending--;
}

void connection_hand_over(struct handover *handover, struct loop *from, struct loop *to, size_t count)
{
    handover->pending = 1;
    handover->from = from;
    handover->to = to;
    handover->count = count;
    handover->task = (struct task){.run = hand_over, .argument = handover};
    loop_post(from, &handover->task);
}

void connection_stop_all(struct loop *loop)
{
    for (struct connection *connection = loop->connections, *next; connection; connection = next) {
        next = connection->next;
        if (connection->thread == THREAD_LOOP)
            settle(connection);
        else
            wire_abandon(&connection->wire);
    }
}

void connection_end_old_snapshots(struct loop *loop)
{
    for (struct connection *connection = loop->connections, *next; connection; connection = next) {
        next = connection->next;
        if (connection->thread == THREAD_LOOP && wire_report_old_snapshot(&connection->wire)) {
            log_line(LOG_WARNING, "ended a session whose old snapshot held memory that ingest needs");
            send_output(connection);
            finish(connection);
        }
    }
}
