#include "server/http/request.h"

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
