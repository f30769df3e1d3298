#include "clone/stores/http.h"

#include "base/clock.h"
#include "base/log.h"
#include "types/ascii.h"

#include <curl/curl.h>
#include <pthread.h>
#include <sys/stat.h>

enum {
    MAX_IDLE_HANDLES = 64,
    CONNECT_TIMEOUT_S = 10,
    STALL_TIMEOUT_S = 120,
    NEARBY_TIMEOUT_S = 2,
    FIRST_BACK_OFF_US = 50000,
    TRANSFER_BUFFER_BYTES = 512 << 10,
};

/* A handle keeps its connections. */
static struct {
    pthread_once_t once;
    pthread_mutex_t mutex;
    CURL *handles[MAX_IDLE_HANDLES];
    size_t count;
} idle = {PTHREAD_ONCE_INIT, PTHREAD_MUTEX_INITIALIZER};

struct exchange {
    CURL *curl;
    const struct http_request *request;
    struct http_reply *reply;
    struct error *err;
    bool has_delivered, failed;
};

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static CURL *take_handle(void)
{
    pthread_once(&idle.once, start_curl);
    pthread_mutex_lock(&idle.mutex);
    CURL *curl = idle.count > 0 ? idle.handles[--idle.count] : NULL;
    pthread_mutex_unlock(&idle.mutex);
    return curl ? curl : curl_easy_init();
}

static void give_back(CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&idle.mutex);
    bool kept = idle.count < MAX_IDLE_HANDLES;
    if (kept)
        idle.handles[idle.count++] = curl;
    pthread_mutex_unlock(&idle.mutex);
    if (!kept)
        curl_easy_cleanup(curl);
}

static size_t receive(char *data, size_t one, size_t size, void *context)
{
    struct exchange *exchange = context;
    struct http_reply *reply = exchange->reply;
    struct byte_sink *sink = exchange->request->sink;
    (void)one;
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &reply->status);
    if (sink && http_succeeded(reply)) {
        exchange->has_delivered = true;
        exchange->failed = sink->put(sink, slice_of(data, size), exchange->err) != 0;
    } else {
        buffer_append(&reply->body, data, size);
        exchange->failed = reply->body.failed || reply->body.size > HTTP_MAX_REPLY_BYTES;
        if (exchange->failed)
            error_describe(exchange->err, "54000", NULL, "a reply is larger than %d bytes",
                           HTTP_MAX_REPLY_BYTES);
    }
    return exchange->failed ? 0 : size;
}

static void set_body(CURL *curl, const struct http_request *request)
{
    struct stat facts;
    if (request->body_file && fstat(fileno(request->body_file), &facts) == 0) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_READDATA, request->body_file);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)facts.st_size);
    } else if (strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                         request->body.size ? (const char *)request->body.data : "");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
    }
}

static void prepare(struct exchange *exchange, struct curl_slist *headers)
{
    const struct http_request *request = exchange->request;
    CURL *curl = exchange->curl;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "ectype/" ECTYPE_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    if (request->is_nearby) {
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
        curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)NEARBY_TIMEOUT_S);
    }
    set_body(curl, request);
}

static CURLcode perform(struct exchange *exchange)
{
    struct http_reply *reply = exchange->reply;
    struct curl_header *etag;
    const char *redirect = NULL;
    buffer_clear(&reply->body);
    buffer_clear(&reply->redirect);
    if (exchange->request->body_file && fseek(exchange->request->body_file, 0, SEEK_SET) != 0)
        return CURLE_READ_ERROR;
    int64_t left_ms = (exchange->request->deadline_us - clock_monotonic_us()) / 1000;
    if (exchange->request->deadline_us)
        curl_easy_setopt(exchange->curl, CURLOPT_TIMEOUT_MS, left_ms > 0 ? (long)left_ms : 1L);
    CURLcode code = curl_easy_perform(exchange->curl);
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_easy_getinfo(exchange->curl, CURLINFO_REDIRECT_URL, &redirect);
    buffer_append_string(&reply->redirect, redirect ? redirect : "");
    bool has_etag = curl_easy_header(exchange->curl, "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK;
    snprintf(reply->etag, sizeof reply->etag, "%s", has_etag ? etag->value : "");
    return code;
}

static bool may_pass(CURLcode code, long status)
{
    if (code == CURLE_OK)
        return status == 408 || status == 429 || (status >= 500 && status != 501);
    return code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_URL_MALFORMAT &&
           code != CURLE_UNSUPPORTED_PROTOCOL;
}

void http_back_off(int attempt)
{
    int64_t wait_us = (int64_t)FIRST_BACK_OFF_US << attempt;
    wait_us -= clock_monotonic_us() % (wait_us / 2);
    nanosleep(&(struct timespec){wait_us / 1000000, wait_us % 1000000 * 1000}, NULL);
}

static int run(struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    struct http_reply *reply = exchange->reply;
    const char *host = strstr(request->url, "://") ? strstr(request->url, "://") + 3 : "";
    const char *user_end = memrchr(host, '@', strcspn(host, "/?"));
    host = user_end ? user_end + 1 : host;
    int host_size = (int)strcspn(host, "/?");
    CURLcode code;
    for (reply->attempt_count = 1;; reply->attempt_count++) {
        code = perform(exchange);
        if (exchange->failed || exchange->has_delivered || !may_pass(code, reply->status) ||
            reply->attempt_count >= (request->attempts ? request->attempts : HTTP_ATTEMPTS) ||
            (request->deadline_us &&
             clock_monotonic_us() + ((int64_t)FIRST_BACK_OFF_US << reply->attempt_count) >=
                 request->deadline_us))
            break;
        log_line(LOG_DEBUG, "trying %.*s again, after status %ld: %s", host_size, host, reply->status,
                 curl_easy_strerror(code));
        http_back_off(reply->attempt_count);
    }
    if (exchange->failed)
        return -1;
    return code == CURLE_OK ? 0
                            : error_set(exchange->err, "08006", NULL, "no answer from %.*s: %s", host_size,
                                        host, curl_easy_strerror(code));
}

int http_send(const struct http_request *request, struct http_reply *reply, struct error *err)
{
    struct exchange exchange = {take_handle(), request, reply, err};
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    int status = exchange.curl && headers ? 0 : error_no_memory(err);
    for (const char *const *header = request->headers; status == 0 && header && *header; header++)
        if (strpbrk(*header, "\r\n"))
            status = error_set(err, "22023", NULL, "the value of header %.*s has a line's end",
                               (int)strcspn(*header, ":\r\n"), *header);
        else if (!curl_slist_append(headers, *header))
            status = error_no_memory(err);
    if (status == 0) {
        prepare(&exchange, headers);
        status = run(&exchange);
    }
    if (exchange.curl)
        give_back(exchange.curl);
    curl_slist_free_all(headers);
    return status;
}

void http_reply_free(struct http_reply *reply)
{
    buffer_free(&reply->body);
    buffer_free(&reply->redirect);
}

void url_append_encoded(struct buffer *out, const char *text, const char *kept)
{
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (ascii_is_letter(*at) || strchr("0123456789-._~", *at) || strchr(kept, *at))
            buffer_append_byte(out, *at);
        else
            buffer_printf(out, "%%%02X", *at);
    }
}
