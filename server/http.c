#include "server/http.h"

#include "base/buffer.h"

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
    bool complete, target_too_long;
    struct buffer target, response;
    char input[READ_BYTES];
};

struct answer {
    enum http_status status;
    const char *text;
};

static struct answer get_health(const struct http *http)
{
    (void)http;
    return (struct answer){HTTP_STATUS_OK, "ok"};
}

static struct answer get_readiness(const struct http *http)
{
    if (!*http->ready)
        return (struct answer){HTTP_STATUS_SERVICE_UNAVAILABLE, "catching up with the log"};
    return (struct answer){HTTP_STATUS_OK, "ready"};
}

static struct answer route(struct exchange *exchange)
{
    static const struct {
        const char *path;
        struct answer (*get)(const struct http *http);
    } routes[] = {{"/healthz", get_health}, {"/readyz", get_readiness}};

    if (exchange->target_too_long)
        return (struct answer){HTTP_STATUS_URI_TOO_LONG, "the request's target is too long"};
    const char *target = buffer_string(&exchange->target);
    struct http_parser_url url = {0};
    if (!exchange->complete || http_parser_parse_url(target, strlen(target), false, &url) != 0)
        return (struct answer){HTTP_STATUS_BAD_REQUEST, "malformed HTTP request"};
    struct slice path = slice_of(target + url.field_data[UF_PATH].off, url.field_data[UF_PATH].len);
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (!slice_equal(path, slice_of_string(routes[i].path)))
            continue;
        if (exchange->parser.method != HTTP_GET && exchange->parser.method != HTTP_HEAD)
            return (struct answer){HTTP_STATUS_METHOD_NOT_ALLOWED, "use GET"};
        return routes[i].get(exchange->http);
    }
    return (struct answer){HTTP_STATUS_NOT_FOUND, "no such path"};
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct exchange *exchange = handle->data;
    if (--exchange->open_handles > 0)
        return;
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
    buffer_printf(out, "HTTP/1.1 %d %s\r\n", answer.status, http_status_str(answer.status));
    if (answer.status == HTTP_STATUS_METHOD_NOT_ALLOWED)
        buffer_append_string(out, "Allow: GET, HEAD\r\n");
    buffer_printf(
        out, "Content-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n",
        strlen(answer.text) + 1);
    if (exchange->parser.method != HTTP_HEAD)
        buffer_printf(out, "%s\n", answer.text);

    uv_stream_t *stream = (uv_stream_t *)&exchange->tcp;
    uv_buf_t bytes = uv_buf_init((char *)out->data, (unsigned)out->size);
    uv_read_stop(stream);
    if (out->failed || uv_write(&exchange->write, stream, &bytes, 1, on_written) != 0)
        end_exchange(exchange);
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
                                                   .on_message_complete = on_request_complete};
    struct exchange *exchange = stream->data;
    if (size < 0)
        end_exchange(exchange);
    if (size <= 0)
        return;
    http_parser_execute(&exchange->parser, &callbacks, space->base, (size_t)size);
    if (exchange->complete || HTTP_PARSER_ERRNO(&exchange->parser) != HPE_OK)
        respond(exchange, route(exchange));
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
    http->listener = (struct listener){.purpose = "HTTP", .accept = begin_exchange, .context = http};
    return listener_open(&http->listener, loop, address, err);
}

void http_close(struct http *http)
{
    listener_close(&http->listener);
    for (size_t slot = 0; slot < HTTP_MAX_CONNECTIONS; slot++)
        if (http->exchanges[slot])
            end_exchange(http->exchanges[slot]);
}
