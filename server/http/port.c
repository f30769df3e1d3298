#include "server/http/port.h"

#include "server/http/routes.h"

#include <stdlib.h>
#include <unistd.h>

enum { TLS_HANDSHAKE_BYTE = 0x16, READS_PER_TURN = 8 };

/* While a worker has it, its exchange waits with no time limit. If the port closes, the worker frees it. */
struct job {
    struct task task;
    struct http *http;
    struct exchange *exchange;
    struct http_call call;
};

enum phase {
    PHASE_OPENING, /* its first byte tells whether it has TLS */
    PHASE_READING,
    PHASE_AWAY,
    PHASE_WRITING,
    PHASE_DISCARDING, /* the rest of a refused request, lest closing reset the connection and lose the answer
                       */
};

struct exchange {
    struct http *http;
    size_t slot;
    enum phase phase;
    struct stream stream;
    uv_poll_t poll;
    uv_timer_t timer;
    int open_handles;
    struct job *job; /* until it is answered */
    bool invited, has_unread_input;
    struct buffer output;
    size_t sent_bytes;
};

static void on_poll(uv_poll_t *poll, int failure, int events);

static void free_job(struct job *job)
{
    if (job) {
        request_free(&job->call.request);
        buffer_free(&job->call.answer.body);
        free(job);
    }
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct exchange *exchange = handle->data;
    if (--exchange->open_handles == 0)
        free(exchange);
}

static void end_exchange(struct exchange *exchange)
{
    exchange->http->exchanges[exchange->slot] = NULL;
    if (exchange->phase != PHASE_AWAY)
        free_job(exchange->job);
    buffer_free(&exchange->output);
    uv_close((uv_handle_t *)&exchange->poll, on_handle_closed);
    uv_close((uv_handle_t *)&exchange->timer, on_handle_closed);
    stream_close(&exchange->stream);
}

static void on_timeout(uv_timer_t *timer)
{
    end_exchange(timer->data);
}

static void write_answer(struct exchange *exchange)
{
    const struct buffer *output = &exchange->output;
    ssize_t sent = output->failed ? 0 : 1;
    while (sent > 0 && exchange->sent_bytes < output->size) {
        sent = stream_send(&exchange->stream, output->data + exchange->sent_bytes,
                           output->size - exchange->sent_bytes);
        exchange->sent_bytes += sent > 0 ? (size_t)sent : 0;
    }
    if (sent < 0 && (errno == EAGAIN || errno == EINTR)) {
        uv_poll_start(&exchange->poll, UV_WRITABLE, on_poll);
    } else if (sent > 0 && exchange->has_unread_input) {
        exchange->phase = PHASE_DISCARDING;
        shutdown(exchange->stream.socket, SHUT_WR);
        uv_poll_start(&exchange->poll, UV_READABLE, on_poll);
    } else {
        end_exchange(exchange);
    }
}

static void respond(struct exchange *exchange)
{
    const struct http_call *call = &exchange->job->call;
    answer_write(&call->answer, call->request.method != HTTP_HEAD, &exchange->output);
    exchange->has_unread_input = call->request.fault != 0;
    free_job(exchange->job);
    exchange->job = NULL;
    exchange->phase = PHASE_WRITING;
    uv_timer_start(&exchange->timer, on_timeout, HTTP_EXCHANGE_MS, 0);
    write_answer(exchange);
}

static void work(void *argument)
{
    struct job *job = argument;
    struct http *http = job->http;
    routes_answer(&job->call);
    pthread_mutex_lock(&http->mutex);
    if (http->open) {
        task_push(&http->finished, &job->task);
        uv_async_send(&http->wake);
    } else {
        free_job(job);
    }
    pthread_mutex_unlock(&http->mutex);
}

static void answer_finished_jobs(uv_async_t *wake)
{
    struct http *http = wake->data;
    pthread_mutex_lock(&http->mutex);
    struct task_queue finished = http->finished;
    http->finished = (struct task_queue){0};
    pthread_mutex_unlock(&http->mutex);
    for (struct task *task; (task = task_pop(&finished));)
        respond(((struct job *)task->argument)->exchange);
}

static void dispatch(struct exchange *exchange)
{
    struct http *http = exchange->http;
    enum route_thread thread = routes_choose(&exchange->job->call);
    if (thread == ROUTE_ANSWERED) {
        respond(exchange);
        return;
    }
    exchange->phase = PHASE_AWAY;
    uv_timer_stop(&exchange->timer);
    uv_poll_start(&exchange->poll, UV_DISCONNECT, on_poll);
    workers_submit(thread == ROUTE_TO_QUERY_WORKER ? http->query_workers : http->command_workers,
                   &exchange->job->task);
}

/* A client that asks for leave to send its body would otherwise wait a while. Nothing has been sent, so it
 * fits. */
static void invite_body(struct exchange *exchange)
{
    static const char leave[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct request *request = &exchange->job->call.request;
    if (!exchange->invited && request->has_headers && request_header(request, HEADER_EXPECT)) {
        exchange->invited = true;
        stream_send(&exchange->stream, leave, strlen(leave));
    }
}

static void read_request(struct exchange *exchange)
{
    for (int reads = 0; reads < READS_PER_TURN; reads++) {
        uint8_t space[STREAM_RECORD_BYTES];
        ssize_t size = exchange->phase == PHASE_DISCARDING
                           ? recv(exchange->stream.socket, space, sizeof space, 0)
                           : stream_receive(&exchange->stream, space, sizeof space);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (size <= 0) {
            end_exchange(exchange);
            return;
        }
        if (exchange->phase == PHASE_DISCARDING)
            continue;
        if (request_take(&exchange->job->call.request, slice_of(space, (size_t)size))) {
            dispatch(exchange);
            return;
        }
        invite_body(exchange);
    }
    uv_poll_start(&exchange->poll, stream_needs_room(&exchange->stream) ? UV_WRITABLE : UV_READABLE, on_poll);
}

static bool choose_encryption(struct exchange *exchange)
{
    struct security *security = exchange->http->api.host.security;
    uint8_t first = 0;
    exchange->phase = PHASE_READING;
    if (!security->files.certificate || recv(exchange->stream.socket, &first, 1, MSG_PEEK) != 1 ||
        first != TLS_HANDSHAKE_BYTE)
        return true;
    exchange->job->call.request.encrypted = true;
    return security_encrypt(security, &exchange->stream, TLS_SERVE_CLIENT);
}

static void on_poll(uv_poll_t *poll, int failure, int events)
{
    (void)events;
    struct exchange *exchange = poll->data;
    if (exchange->phase == PHASE_AWAY) {
        uv_poll_stop(poll);
        exchange->job->call.registration.interrupted = true;
    } else if (failure || (exchange->phase == PHASE_OPENING && !choose_encryption(exchange))) {
        end_exchange(exchange);
    } else if (exchange->phase == PHASE_WRITING) {
        write_answer(exchange);
    } else {
        read_request(exchange);
    }
}

static void begin_exchange(void *context, int socket)
{
    struct http *http = context;
    uv_loop_t *loop = http->listener.poll.loop;
    size_t slot = 0;
    while (slot < HTTP_MAX_CONNECTIONS && http->exchanges[slot])
        slot++;
    struct exchange *exchange = slot < HTTP_MAX_CONNECTIONS ? malloc(sizeof *exchange) : NULL;
    struct job *job = exchange ? malloc(sizeof *job) : NULL;
    if (job) {
        *exchange = (struct exchange){http, slot, PHASE_OPENING, {socket}, .open_handles = 2, .job = job};
        *job = (struct job){{.run = work, .argument = job}, http, exchange, {&http->api}};
    }
    if (!job || uv_poll_init_socket(loop, &exchange->poll, socket) != 0) {
        free(job);
        free(exchange);
        close(socket);
        return;
    }
    http->exchanges[slot] = exchange;
    address_print_remote(socket, job->call.request.remote);
    uv_timer_init(loop, &exchange->timer);
    exchange->poll.data = exchange->timer.data = exchange;
    uv_timer_start(&exchange->timer, on_timeout, HTTP_EXCHANGE_MS, 0);
    uv_poll_start(&exchange->poll, UV_READABLE, on_poll);
}

int http_open(struct http *http, uv_loop_t *loop, const union address *address, struct error *err)
{
    int failure = uv_async_init(loop, &http->wake, answer_finished_jobs);
    if (failure)
        return error_set(err, "53000", NULL, "could not open the HTTP port: %s", uv_strerror(failure));
    http->wake.data = http;
    http->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    http->open = true;
    http->listener = (struct listener){.purpose = "HTTP", .accept = begin_exchange, .context = http};
    return listener_open(&http->listener, loop, address, err);
}

void http_close(struct http *http)
{
    if (!http->open)
        return;
    pthread_mutex_lock(&http->mutex);
    for (size_t slot = 0; slot < HTTP_MAX_CONNECTIONS; slot++)
        if (http->exchanges[slot] && http->exchanges[slot]->phase == PHASE_AWAY)
            http->exchanges[slot]->job->call.registration.interrupted = true;
    http->open = false;
    pthread_mutex_unlock(&http->mutex);
    answer_finished_jobs(&http->wake); /* A short answer is written at once. */
    uv_close((uv_handle_t *)&http->wake, NULL);
    listener_close(&http->listener);
    for (size_t slot = 0; slot < HTTP_MAX_CONNECTIONS; slot++)
        if (http->exchanges[slot])
            end_exchange(http->exchanges[slot]);
}
