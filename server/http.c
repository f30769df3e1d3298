#include "server/http.h"

#include "server/http_guard.h"

#include <http_parser.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_BYTES = 4096 };

struct exchange {
    struct http *http;
    size_t slot;
    uv_tcp_t tcp;
    uv_timer_t timer;
    uv_write_t write;
    int open_handles;
    http_parser parser;
    bool complete, target_too_long, in_value;
    struct buffer target, header_name, response;
    struct buffer headers[GUARD_HEADER_COUNT]; /* with no data if the header is absent */
    char input[READ_BYTES];
};

/* An admin request while a worker has it. Its exchange waits, with no time limit, unless the port closes. */
struct job {
    struct task task;
    struct http *http;
    struct exchange *exchange;
    struct admin_request request;
    int status;
    struct buffer body;
};

struct answer {
    int status;
    const char *text;
    bool json;
    const char *allow; /* for a wrong method */
};

static void on_handle_closed(uv_handle_t *handle)
{
    struct exchange *exchange = handle->data;
    if (--exchange->open_handles > 0)
        return;
    for (size_t i = 0; i < GUARD_HEADER_COUNT; i++)
        buffer_free(&exchange->headers[i]);
    buffer_free(&exchange->header_name);
    buffer_free(&exchange->target);
    buffer_free(&exchange->response);
    free(exchange);
}

static void end_exchange(struct exchange *exchange)
{
    if (uv_is_closing((uv_handle_t *)&exchange->tcp))
        return;
    exchange->http->exchanges[exchange->slot] = NULL;
    uv_close((uv_handle_t *)&exchange->tcp, on_handle_closed);
    uv_close((uv_handle_t *)&exchange->timer, on_handle_closed);
}

static void on_written(uv_write_t *write, int failure)
{
    (void)failure;
    end_exchange(write->handle->data);
}

static void on_timeout(uv_timer_t *timer)
{
    end_exchange(timer->data);
}

static void respond(struct exchange *exchange, struct answer answer)
{
    struct buffer *out = &exchange->response;
    buffer_printf(out, "HTTP/1.1 %d %s\r\n", answer.status, http_status_str((enum http_status)answer.status));
    if (answer.allow)
        buffer_printf(out, "Allow: %s\r\n", answer.allow);
    buffer_printf(out, "Content-Type: %s\r\nContent-Length: %zu\r\n",
                  answer.json ? "application/json" : "text/plain; charset=utf-8", strlen(answer.text) + 1);
    buffer_append_string(out, "X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n");
    if (exchange->parser.method != HTTP_HEAD)
        buffer_printf(out, "%s\n", answer.text);

    uv_stream_t *stream = (uv_stream_t *)&exchange->tcp;
    uv_buf_t bytes = uv_buf_init((char *)out->data, (unsigned)out->size);
    uv_timer_start(&exchange->timer, on_timeout, HTTP_EXCHANGE_MS, 0);
    if (out->failed || uv_write(&exchange->write, stream, &bytes, 1, on_written) != 0)
        end_exchange(exchange);
}

static void free_job(struct job *job)
{
    buffer_free(&job->body);
    free(job);
}

static void work(void *argument)
{
    struct job *job = argument;
    struct http *http = job->http;
    if (*http->ready) {
        job->status = admin_answer(&http->admin, &job->request, &job->body);
    } else {
        struct error err;
        error_describe(&err, "57P03", NULL, "the node is not ready yet");
        job->status = admin_refuse(&err, &job->body);
    }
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
    for (struct task *task; (task = task_pop(&finished));) {
        struct job *job = task->argument;
        respond(job->exchange, (struct answer){job->status, buffer_string(&job->body), .json = true});
        free_job(job);
    }
}

static void submit(struct exchange *exchange, const struct admin_request *request)
{
    struct http *http = exchange->http;
    struct job *job = malloc(sizeof *job);
    if (!job) {
        end_exchange(exchange);
        return;
    }
    *job = (struct job){{.run = work, .argument = job}, http, exchange, *request};
    uv_timer_stop(&exchange->timer);
    workers_submit(request->kind == ADMIN_VIEW ? http->query_workers : http->command_workers, &job->task);
}

static const char *guard(struct exchange *exchange, bool changes_something)
{
    const char *headers[GUARD_HEADER_COUNT];
    for (size_t i = 0; i < GUARD_HEADER_COUNT; i++)
        headers[i] = exchange->headers[i].data ? buffer_string(&exchange->headers[i]) : NULL;
    return guard_request(headers, changes_something);
}

/* An answer with no status leaves `request` to a worker. */
static struct answer route(struct exchange *exchange, struct admin_request *request)
{
    if (exchange->target_too_long)
        return (struct answer){HTTP_STATUS_URI_TOO_LONG, "the request's target is too long"};
    const char *target = buffer_string(&exchange->target);
    struct http_parser_url url = {0};
    if (!exchange->complete || http_parser_parse_url(target, strlen(target), false, &url) != 0)
        return (struct answer){HTTP_STATUS_BAD_REQUEST, "malformed HTTP request"};
    struct slice path = slice_of(target + url.field_data[UF_PATH].off, url.field_data[UF_PATH].len);
    unsigned method = exchange->parser.method;
    const char *objection = guard(exchange, method == HTTP_POST);
    if (objection)
        return (struct answer){HTTP_STATUS_FORBIDDEN, objection};

    bool health = slice_equal(path, slice_of_string("/healthz"));
    bool readiness = slice_equal(path, slice_of_string("/readyz"));
    if (!health && !readiness && !admin_route(&exchange->http->admin, path, request))
        return (struct answer){HTTP_STATUS_NOT_FOUND, "no such path"};
    bool reads = health || readiness || request->kind == ADMIN_VIEW;
    if (reads ? method != HTTP_GET && method != HTTP_HEAD : method != HTTP_POST)
        return (struct answer){HTTP_STATUS_METHOD_NOT_ALLOWED, reads ? "use GET" : "use POST",
                               .allow = reads ? "GET, HEAD" : "POST"};
    if (readiness && !*exchange->http->ready)
        return (struct answer){HTTP_STATUS_SERVICE_UNAVAILABLE, "catching up with the log"};
    if (health || readiness)
        return (struct answer){HTTP_STATUS_OK, health ? "ok" : "ready"};
    return (struct answer){0};
}

/* Names and values come in parts, and the parser bounds their total. */
static int on_header_name(http_parser *parser, const char *part, size_t size)
{
    struct exchange *exchange = parser->data;
    if (exchange->in_value)
        buffer_clear(&exchange->header_name);
    exchange->in_value = false;
    buffer_append(&exchange->header_name, part, size);
    return exchange->header_name.failed;
}

static int on_header_value(http_parser *parser, const char *part, size_t size)
{
    struct exchange *exchange = parser->data;
    bool first_part = !exchange->in_value;
    exchange->in_value = true;
    enum guard_header header = guard_header_named(buffer_string(&exchange->header_name));
    if (header == GUARD_HEADER_COUNT)
        return exchange->header_name.failed;
    struct buffer *value = &exchange->headers[header];
    bool repeated = first_part && value->data;
    buffer_append(value, part, size);
    return repeated || !buffer_reserve(value, 1) || value->failed;
}

static int on_target(http_parser *parser, const char *part, size_t size)
{
    struct exchange *exchange = parser->data;
    exchange->target_too_long = exchange->target.size + size > HTTP_MAX_TARGET_BYTES;
    if (!exchange->target_too_long)
        buffer_append(&exchange->target, part, size);
    return exchange->target_too_long;
}

static int on_request_complete(http_parser *parser)
{
    struct exchange *exchange = parser->data;
    exchange->complete = true;
    http_parser_pause(parser, true);
    return 0;
}

static void offer_space(uv_handle_t *handle, size_t suggested, uv_buf_t *space)
{
    (void)suggested;
    struct exchange *exchange = handle->data;
    *space = uv_buf_init(exchange->input, sizeof exchange->input);
}

static void on_input(uv_stream_t *stream, ssize_t size, const uv_buf_t *space)
{
    static const http_parser_settings callbacks = {.on_url = on_target,
                                                   .on_header_field = on_header_name,
                                                   .on_header_value = on_header_value,
                                                   .on_message_complete = on_request_complete};
    struct exchange *exchange = stream->data;
    if (size < 0)
        end_exchange(exchange);
    if (size <= 0)
        return;
    http_parser_execute(&exchange->parser, &callbacks, space->base, (size_t)size);
    if (!exchange->complete && HTTP_PARSER_ERRNO(&exchange->parser) == HPE_OK)
        return;
    uv_read_stop(stream);
    struct admin_request request = {0};
    struct answer answer = route(exchange, &request);
    if (answer.status)
        respond(exchange, answer);
    else
        submit(exchange, &request);
}

static void begin_exchange(void *context, int socket)
{
    struct http *http = context;
    size_t slot = 0;
    while (slot < HTTP_MAX_CONNECTIONS && http->exchanges[slot])
        slot++;
    struct exchange *exchange = slot < HTTP_MAX_CONNECTIONS ? calloc(1, sizeof *exchange) : NULL;
    if (!exchange) {
        close(socket);
        return;
    }
    http->exchanges[slot] = exchange;
    exchange->http = http;
    exchange->slot = slot;
    exchange->open_handles = 2;
    http_parser_init(&exchange->parser, HTTP_REQUEST);
    uv_tcp_init(http->listener.poll.loop, &exchange->tcp);
    uv_timer_init(http->listener.poll.loop, &exchange->timer);
    exchange->tcp.data = exchange->timer.data = exchange->parser.data = exchange;
    uv_timer_start(&exchange->timer, on_timeout, HTTP_EXCHANGE_MS, 0);
    if (uv_tcp_open(&exchange->tcp, socket) != 0)
        close(socket);
    if (uv_read_start((uv_stream_t *)&exchange->tcp, offer_space, on_input) != 0)
        end_exchange(exchange);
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
    http->open = false;
    pthread_mutex_unlock(&http->mutex);
    answer_finished_jobs(&http->wake); /* A short answer is written at once. */
    uv_close((uv_handle_t *)&http->wake, NULL);
    listener_close(&http->listener);
    for (size_t slot = 0; slot < HTTP_MAX_CONNECTIONS; slot++)
        if (http->exchanges[slot])
            end_exchange(http->exchanges[slot]);
}
