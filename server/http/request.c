#include "server/http/request.h"

#include "base/json_text.h"

#include <strings.h>

static enum header header_named(const char *name)
{
    static const char *const names[HEADER_COUNT] = {"Host", "Origin", "Content-Type", "Authorization",
                                                    "Expect"};
    enum header header = HEADER_HOST;
    while (header < HEADER_COUNT && strcasecmp(name, names[header]) != 0)
        header++;
    return header;
}

/* Names and values come in parts, and the parser bounds their total. */
static int on_header_name(http_parser *parser, const char *part, size_t size)
{
    struct request *request = parser->data;
    if (request->in_value)
        buffer_clear(&request->header_name);
    request->in_value = false;
    buffer_append(&request->header_name, part, size);
    return request->header_name.failed;
}

static int on_header_value(http_parser *parser, const char *part, size_t size)
{
    struct request *request = parser->data;
    bool first_part = !request->in_value;
    request->in_value = true;
    enum header header = header_named(buffer_string(&request->header_name));
    if (header == HEADER_COUNT)
        return request->header_name.failed;
    struct buffer *value = &request->headers[header];
    bool repeated = first_part && value->data;
    buffer_append(value, part, size);
    return repeated || !buffer_reserve(value, 1) || value->failed;
}

static int append_within(struct request *request, struct buffer *to, struct slice part, size_t limit,
                         int fault)
{
    if (to->size + part.size > limit)
        request->fault = fault;
    else
        buffer_append(to, part.data, part.size);
    return request->fault || to->failed;
}

static int on_target(http_parser *parser, const char *part, size_t size)
{
    struct request *request = parser->data;
    return append_within(request, &request->target, slice_of(part, size), HTTP_MAX_TARGET_BYTES,
                         HTTP_STATUS_URI_TOO_LONG);
}

static int on_headers_complete(http_parser *parser)
{
    struct request *request = parser->data;
    request->has_headers = true;
    if (parser->flags & F_CONTENTLENGTH && parser->content_length > HTTP_MAX_BODY_BYTES)
        request->fault = HTTP_STATUS_PAYLOAD_TOO_LARGE;
    return request->fault ? -1 : 0;
}

static int on_body(http_parser *parser, const char *part, size_t size)
{
    struct request *request = parser->data;
    return append_within(request, &request->body, slice_of(part, size), HTTP_MAX_BODY_BYTES,
                         HTTP_STATUS_PAYLOAD_TOO_LARGE);
}

static int on_complete(http_parser *parser)
{
    ((struct request *)parser->data)->whole = true;
    http_parser_pause(parser, true);
    return 0;
}

static bool split_target(struct request *request)
{
    const char *target = buffer_string(&request->target);
    struct http_parser_url url = {0};
    if (http_parser_parse_url(target, strlen(target), false, &url) != 0)
        return false;
    request->path = slice_of(target + url.field_data[UF_PATH].off, url.field_data[UF_PATH].len);
    request->query = slice_of(target + url.field_data[UF_QUERY].off, url.field_data[UF_QUERY].len);
    return true;
}

bool request_take(struct request *request, struct slice bytes)
{
    static const http_parser_settings callbacks = {.on_url = on_target,
                                                   .on_header_field = on_header_name,
                                                   .on_header_value = on_header_value,
                                                   .on_headers_complete = on_headers_complete,
                                                   .on_body = on_body,
                                                   .on_message_complete = on_complete};
    if (!request->begun)
        http_parser_init(&request->parser, HTTP_REQUEST);
    request->begun = true;
    request->parser.data = request;
    http_parser_execute(&request->parser, &callbacks, (const char *)bytes.data, bytes.size);
    if (!request->whole && HTTP_PARSER_ERRNO(&request->parser) == HPE_OK)
        return false;
    request->method = (enum http_method)request->parser.method;
    if (!request->fault && !(request->whole && split_target(request)))
        request->fault = HTTP_STATUS_BAD_REQUEST;
    return true;
}

const char *request_header(struct request *request, enum header header)
{
    return request->headers[header].data ? buffer_string(&request->headers[header]) : NULL;
}

void request_free(struct request *request)
{
    for (size_t i = 0; i < HEADER_COUNT; i++)
        buffer_free(&request->headers[i]);
    buffer_free(&request->header_name);
    buffer_free(&request->target);
    buffer_free(&request->body);
}

void answer_with_text(struct answer *answer, int status, const char *text)
{
    answer->status = status;
    answer->type = "text/plain; charset=utf-8";
    buffer_clear(&answer->body);
    buffer_append_string(&answer->body, text);
}

static int status_of(const char *sqlstate)
{
    static const struct {
        const char *start;
        int status;
    } statuses[] = {
        {"28", HTTP_STATUS_UNAUTHORIZED},
        {"42501", HTTP_STATUS_FORBIDDEN},
        {"42704", HTTP_STATUS_NOT_FOUND},
        {"42P07", HTTP_STATUS_CONFLICT},
        {"55", HTTP_STATUS_CONFLICT},
        {"0A", HTTP_STATUS_CONFLICT},
        {"53", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"57", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"72", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"40", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"08P01", HTTP_STATUS_BAD_REQUEST},
        {"08", HTTP_STATUS_SERVICE_UNAVAILABLE},
        {"58", HTTP_STATUS_INTERNAL_SERVER_ERROR},
        {"XX", HTTP_STATUS_INTERNAL_SERVER_ERROR},
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (strncmp(sqlstate, statuses[i].start, strlen(statuses[i].start)) == 0)
            return statuses[i].status;
    return HTTP_STATUS_BAD_REQUEST;
}

void answer_with_error(struct answer *answer, const struct error *err)
{
    const char *fields[][2] = {{"sqlstate", err->sqlstate}, {"message", err->message}, {"hint", err->hint}};
    answer->status = status_of(err->sqlstate);
    answer->type = NULL;
    buffer_clear(&answer->body);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buffer_printf(&answer->body, "%c\"%s\":", i == 0 ? '{' : ',', fields[i][0]);
        json_append_string(&answer->body, slice_of_string(fields[i][1]));
    }
    buffer_append_byte(&answer->body, '}');
}

void answer_write(const struct answer *answer, bool with_body, struct buffer *out)
{
    const struct buffer *body = &answer->body;
    bool ends_line = body->size > 0 && body->data[body->size - 1] == '\n';
    buffer_printf(out, "HTTP/1.1 %d %s\r\n", answer->status,
                  http_status_str((enum http_status)answer->status));
    if (answer->allow)
        buffer_printf(out, "Allow: %s\r\n", answer->allow);
    if (answer->status == HTTP_STATUS_UNAUTHORIZED)
        buffer_append_string(out, "WWW-Authenticate: Basic realm=\"ectype\", charset=\"UTF-8\"\r\n");
    buffer_printf(out, "Content-Type: %s\r\nContent-Length: %zu\r\n",
                  answer->type ? answer->type : "application/json", body->size + !ends_line);
    buffer_append_string(out,
                         "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
                         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
                         "Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\n"
                         "Cache-Control: no-store\r\nConnection: close\r\n\r\n");
    if (with_body) {
        buffer_append(out, body->data, body->size);
        buffer_append(out, "\n", !ends_line);
    }
    out->failed |= body->failed;
}
