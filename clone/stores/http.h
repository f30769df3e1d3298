/* clone/stores/http.h: one HTTP exchange through libcurl, with retries. Any thread may call, and connections
 * are kept for the next call. Redirects are not followed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdio.h>

enum { HTTP_ATTEMPTS = 6, HTTP_MAX_REPLY_BYTES = 64 << 20 };

/* Where bytes are put. They are borrowed for the call. */
struct byte_sink {
    int (*put)(struct byte_sink *sink, struct slice bytes, struct error *err);
};

struct http_request {
    const char *method, *url;
    const char *const *headers; /* each "name: value", and then NULL; or NULL */
    struct slice body;
    FILE *body_file; /* in place of `body`: all of this file */
    /* Optional. It takes the body of a 2xx reply, and once it has had some the request is not repeated. */
    struct byte_sink *sink;
    int attempts;        /* 0 for HTTP_ATTEMPTS */
    int64_t deadline_us; /* of them all, on the monotonic clock; or 0 */
    bool is_nearby;      /* no proxy is used, and an answer must come within two seconds */
};

/* Zeroed, it is ready, and it may be used for several requests. */
struct http_reply {
    long status;
    int attempt_count;
    struct buffer body, redirect;
    char etag[128];
};

/* Repeats the request after a broken connection, a 429 or a 5xx. Returns 0 if the server has answered,
 * whatever its status, and fails with 08006 if it has not. Errors name the host and no more of the URL. */
int http_send(const struct http_request *request, struct http_reply *reply, struct error *err);
void http_reply_free(struct http_reply *reply);

static inline bool http_succeeded(const struct http_reply *reply)
{
    return reply->status >= 200 && reply->status < 300;
}

/* Waits before another try: longer after each, and not as long as other threads do. */
void http_back_off(int attempt);

/* Writes %XX for all but letters, digits, "-._~" and the characters of `kept`. */
void url_append_encoded(struct buffer *out, const char *text, const char *kept);
