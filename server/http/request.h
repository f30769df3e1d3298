/* server/http/request.h: reads one HTTP request, apart from any socket. Zeroed, it is empty. */
#pragma once

#include "base/buffer.h"
#include "server/address.h"

#include <http_parser.h>

enum { HTTP_MAX_TARGET_BYTES = 2048, HTTP_MAX_BODY_BYTES = 1 << 20 };

enum header {
    HEADER_HOST,
    HEADER_ORIGIN,
    HEADER_CONTENT_TYPE,
    HEADER_AUTHORIZATION,
    HEADER_EXPECT,
    HEADER_COUNT
};

struct request {
    /* The caller's to set. */
    bool encrypted;
    char remote[ADDRESS_TEXT_BYTES];

    /* Once it is whole. */
    int fault; /* the status that it earns by its form, or 0 */
    enum http_method method;
    struct slice path;
    struct buffer body;

    http_parser parser;
    bool begun, has_headers, whole, in_value;
    struct buffer target, header_name;
    struct buffer headers[HEADER_COUNT]; /* with no data if the header is absent */
};

/* Takes the next bytes. True once the request is whole or has a fault. It must not move afterwards. */
bool request_take(struct request *request, struct slice bytes);
/* NULL if it is absent. */
const char *request_header(struct request *request, enum header header);
void request_free(struct request *request);
