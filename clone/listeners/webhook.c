/* Posts to a URL. Redirects are not followed, since the headers would go with them. */
#include "clone/listeners/kind.h"

#include <curl/curl.h>
#include <strings.h>

struct webhook {
    struct listener listener;
    CURL *curl;
    struct curl_slist *headers;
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
    static const char token[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~";
    return *header.name && !header.name[strspn(header.name, token)] && !strpbrk(header.value, "\r\n");
}

static int add_header(struct webhook *webhook, struct event_pair header, struct error *err)
{
    struct buffer line = {0};
    buffer_printf(&line, "%s: %s", header.name, header.value);
    struct curl_slist *longer = line.failed ? NULL : curl_slist_append(webhook->headers, buffer_string(&line));
    buffer_free(&line);
    webhook->headers = longer ? longer : webhook->headers;
    return longer ? 0 : error_no_memory(err);
}

static int read_headers(struct webhook *webhook, struct error *err)
{
    const struct event_pair *headers;
    size_t count;
    bool has_type = false;
    if (setting_pairs(&webhook->listener, "http-headers", &headers, &count, err) != 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (!is_header(headers[i]))
            return setting_refuse(&webhook->listener, "http-headers",
                                  "has a name that HTTP does not allow, or a line break", err);
        if (add_header(webhook, headers[i], err) != 0)
            return -1;
        has_type = has_type || strcasecmp(headers[i].name, "Content-Type") == 0;
    }
    return has_type ? 0 : add_header(webhook, (struct event_pair){"Content-Type", "application/json"}, err);
}

static size_t discard(const char *data, size_t size, size_t count, void *context)
{
    (void)data;
    (void)context;
    return size * count;
}

static int configure(struct listener *listener, struct error *err)
{
    struct webhook *webhook = (struct webhook *)listener;
    const char *url;
    if (setting_need(listener, "url", &url, err) != 0 || read_headers(webhook, err) != 0)
        return -1;
    if (!is_web_address(url))
        return setting_refuse(listener, "url", "must be a URL that begins with http:// or https://", err);
    CURL *curl = webhook->curl = curl_easy_init();
    if (!curl || curl_easy_setopt(curl, CURLOPT_URL, url) != CURLE_OK)
        return error_no_memory(err);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, webhook->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "ectype");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)listener->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* A copy may outlast a firewall's memory of an idle connection. */
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
    return 0;
}

/* The reply may repeat the request's secrets, so only its status is reported. */
static int post(struct listener *listener, const struct event *event, struct slice message, struct error *err)
{
    CURL *curl = ((struct webhook *)listener)->curl;
    long status = 0;
    (void)event;
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, (const char *)message.data);
    CURLcode code = curl_easy_perform(curl);
    if (code != CURLE_OK)
        return error_set(err, "08006", NULL, "%s", curl_easy_strerror(code));
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status / 100 == 2 ? 0 : error_set(err, "58000", NULL, "it answered with status %ld", status);
}

static void disconnect(struct listener *listener)
{
    struct webhook *webhook = (struct webhook *)listener;
    curl_easy_cleanup(webhook->curl);
    curl_slist_free_all(webhook->headers);
}

const struct listener_kind webhook_listener = {
    "webhook-event-listener", (const char *const[]){"url", "http-headers", NULL}, sizeof(struct webhook),
    configure, post, disconnect};
