/* Posts to a URL. Redirects are not followed, since the headers would go with them. */
#include "clone/listeners/kind.h"

#include "clone/endpoint.h"
#include "clone/stores/http.h"

#include <curl/curl.h>
#include <strings.h>

enum { ATTEMPTS = 3 };

struct webhook {
    struct listener listener;
    const char *url;
    const char **headers;
};

static bool is_web_address(const char *text)
{
    CURLU *url = curl_url();
    bool parses = url && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    curl_url_cleanup(url);
    return parses && (strncasecmp(text, "http://", 7) == 0 || strncasecmp(text, "https://", 8) == 0);
}

static bool is_header(struct event_pair header)
{
    static const char token[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~";
    return *header.name && !header.name[strspn(header.name, token)] && !strpbrk(header.value, "\r\n");
}

static int configure(struct listener *listener, struct error *err)
{
    struct webhook *webhook = (struct webhook *)listener;
    const struct event_pair *pairs;
    size_t count;
    bool has_type = false;
    if (setting_need(listener, "url", &webhook->url, err) != 0 ||
        setting_pairs(listener, "http-headers", &pairs, &count, err) != 0)
        return -1;
    if (!is_web_address(webhook->url))
        return setting_refuse(listener, "url", "must be a URL that begins with http:// or https://", err);
    if (!(webhook->headers = arena_array(listener->arena, count + 2, sizeof *webhook->headers)))
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (!is_header(pairs[i]))
            return setting_refuse(listener, "http-headers",
                                  "has a name that HTTP does not allow, or a line break", err);
        struct buffer line = {0};
        if (pairs[i].value[strspn(pairs[i].value, " \t")])
            buffer_printf(&line, "%s: %s", pairs[i].name, pairs[i].value);
        else
            buffer_printf(&line, "%s;", pairs[i].name); /* With a colon, libcurl would leave it out. */
        if (!(webhook->headers[i] = buffer_keep(&line, listener->arena, err)))
            return -1;
        has_type = has_type || strcasecmp(pairs[i].name, "Content-Type") == 0;
    }
    webhook->headers[count] = has_type ? NULL : "Content-Type: application/json";
    return 0;
}

/* The reply may repeat the request's secrets, so only its status is reported. */
static int post(struct listener *listener, const struct event *event, struct slice message, struct error *err)
{
    const struct webhook *webhook = (struct webhook *)listener;
    struct http_request request = {"POST",  webhook->url,         webhook->headers,
                                   message, .attempts = ATTEMPTS, .deadline_us = listener->deadline_us};
    struct http_reply reply = {0};
    (void)event;
    int status = http_send(&request, &reply, err);
    if (status == 0 && !http_succeeded(&reply))
        status = error_set(err, "58000", NULL, "it answered with status %ld", reply.status);
    http_reply_free(&reply);
    return status;
}

const struct listener_kind webhook_listener = {"webhook-event-listener",
                                               (const char *const[]){"url", "http-headers", NULL},
                                               sizeof(struct webhook), configure, post};
