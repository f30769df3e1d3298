#include "server/etcd/gateway.h"

#include "base/json_text.h"
#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LOG_IN_MS = 3000, /* etcd hashes the password, slowly on purpose */
    LAST_CALL_MS = 500,
    MAX_ANSWER_BYTES = 4 << 20,
    MAX_TOKEN_BYTES = 8192,
};

enum outcome {
    ANSWERED,
    UNSENT,     /* it cannot have taken effect */
    UNADMITTED, /* nor can this, and another token may help */
    FAILED,
};

int64_t gateway_number(struct slice object, const char *name)
{
    struct json digits = json_of(json_member(object, name).text);
    struct json_value number = json_read(&digits);
    int64_t integer;
    return json_integer(&number, &integer) ? integer : 0;
}

static bool mentions(struct slice text, const char *words)
{
    return text.size > 0 && memmem(text.data, text.size, words, strlen(words));
}

static size_t take_answer(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    struct buffer *answer = context;
    buffer_append(answer, data, size);
    return answer->failed || answer->size > MAX_ANSWER_BYTES ? 0 : size;
}

/* What a watch says is not read: it is only the cue to read everything again. */
static size_t take_news(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    struct gateway *gateway = context;
    if (mentions(slice_of(data, size), "\"canceled\":true")) {
        gateway->admitted = false; /* An old token is one reason. */
        return 0;
    }
    gateway->news = true;
    return size;
}

static CURL *new_transfer(const struct etcd_options *options, curl_write_callback take, void *context)
{
    CURL *transfer = curl_easy_init();
    if (!transfer)
        return NULL;
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_QUICK_EXIT, 1L); /* A name server that hangs is not waited for. */
    curl_easy_setopt(transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT_MS, (long)GATEWAY_CALL_MS);
    curl_easy_setopt(transfer, CURLOPT_FAILONERROR, (long)(take == take_news));
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, context);
    if (curl_easy_setopt(transfer, CURLOPT_PROXY, "") == CURLE_OK &&
        (!options->ca_file || (curl_easy_setopt(transfer, CURLOPT_CAINFO, options->ca_file) == CURLE_OK &&
                               curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL) == CURLE_OK)) &&
        curl_easy_setopt(transfer, CURLOPT_SSLCERT, options->cert_file) == CURLE_OK &&
        curl_easy_setopt(transfer, CURLOPT_SSLKEY, options->key_file) == CURLE_OK &&
        curl_easy_setopt(transfer, CURLOPT_KEYPASSWD, "") == CURLE_OK) /* or OpenSSL would ask the terminal */
        return transfer;
    curl_easy_cleanup(transfer);
    return NULL;
}

int gateway_open(struct gateway *gateway, struct endpoints *endpoints, struct error *err)
{
    gateway->endpoints = endpoints;
    gateway->multi = curl_multi_init();
    gateway->call = new_transfer(&endpoints->options, take_answer, &gateway->answer);
    gateway->watch = new_transfer(&endpoints->options, take_news, gateway);
    if (!gateway->multi || !gateway->call || !gateway->watch)
        return error_no_memory(err);
    curl_easy_setopt(gateway->call, CURLOPT_ERRORBUFFER, gateway->cause);
    return 0;
}

static void end_watch(struct gateway *gateway)
{
    if (gateway->watching)
        curl_multi_remove_handle(gateway->multi, gateway->watch);
    gateway->watching = false;
}

void gateway_close(struct gateway *gateway)
{
    end_watch(gateway);
    curl_easy_cleanup(gateway->call);
    curl_easy_cleanup(gateway->watch);
    curl_multi_cleanup(gateway->multi);
    curl_slist_free_all(gateway->headers);
    curl_slist_free_all(gateway->watch_headers);
    buffer_free(&gateway->request);
    buffer_free(&gateway->answer);
}

static bool begin(struct gateway *gateway, CURL *transfer, const char *path, struct buffer *body,
                  struct curl_slist *headers)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/v3/%s", gateway->endpoints->urls[gateway->endpoint], path);
    bool begun = curl_easy_setopt(transfer, CURLOPT_URL, buffer_string(&url)) == CURLE_OK &&
                 curl_easy_setopt(transfer, CURLOPT_COPYPOSTFIELDS, buffer_string(body)) == CURLE_OK &&
                 curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, headers) == CURLE_OK && !url.failed &&
                 !body->failed && curl_multi_add_handle(gateway->multi, transfer) == CURLM_OK;
    buffer_free(&url);
    return begun;
}

/* Moves both transfers on. Returns whether the call has ended. */
static bool advance(struct gateway *gateway, CURLcode *result)
{
    int count;
    bool ended = false;
    curl_multi_perform(gateway->multi, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(gateway->multi, &count));) {
        if (message->easy_handle == gateway->watch) {
            end_watch(gateway);
        } else {
            *result = message->data.result;
            ended = true;
        }
    }
    return ended;
}

/* A stream, as a lease's renewal is, can fail after a status of 200. */
static enum outcome judge_answer(struct gateway *gateway)
{
    long status = 0;
    curl_easy_getinfo(gateway->call, CURLINFO_RESPONSE_CODE, &status);
    struct slice answer = buffer_slice(&gateway->answer);
    if (status == 200 && (json_member(answer, "header").kind == JSON_OBJECT ||
                          json_member(answer, "result").kind == JSON_OBJECT))
        return ANSWERED;
    struct json_value message = json_member(answer, "error");
    if (message.kind == JSON_OBJECT)
        message = json_member(message.text, "message");
    if (message.kind != JSON_STRING)
        message.text =
            mentions(answer, "CommonName")
                ? slice_of_string("with users enabled, etcd refuses a client certificate that has a CN")
                : slice_of_string("not an answer of etcd's");
    snprintf(gateway->cause, sizeof gateway->cause, "%.*s (HTTP status %ld)", (int)message.text.size,
             (const char *)message.text.data, status);
    return status == 401 || mentions(message.text, "user name is empty") ||
                   mentions(message.text, "auth store")
               ? UNADMITTED
               : FAILED;
}

static enum outcome exchange(struct gateway *gateway, const char *path, struct buffer *body, long timeout_ms)
{
    buffer_clear(&gateway->answer);
    curl_easy_setopt(gateway->call, CURLOPT_TIMEOUT_MS, timeout_ms);
    CURLcode result = CURLE_OUT_OF_MEMORY;
    if (begin(gateway, gateway->call, path, body, gateway->headers)) {
        while (!advance(gateway, &result) && !gateway->cancelled)
            curl_multi_poll(gateway->multi, NULL, 0, GATEWAY_CALL_MS, NULL);
        curl_multi_remove_handle(gateway->multi, gateway->call);
    }
    if (result == CURLE_OK)
        return judge_answer(gateway);
    /* libcurl's own words for these give the milliseconds, which would make each a new complaint. */
    if (!*gateway->cause || result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT) {
        long failure = 0;
        curl_easy_getinfo(gateway->call, CURLINFO_OS_ERRNO, &failure);
        snprintf(gateway->cause, sizeof gateway->cause, "%s",
                 result == CURLE_COULDNT_CONNECT && failure ? strerror((int)failure)
                                                            : curl_easy_strerror(result));
    }
    long sent_bytes = 0;
    curl_easy_getinfo(gateway->call, CURLINFO_REQUEST_SIZE, &sent_bytes);
    return sent_bytes > 0 ? FAILED : UNSENT;
}

static bool set_token(struct gateway *gateway, struct slice token)
{
    char line[MAX_TOKEN_BYTES];
    snprintf(line, sizeof line, "Authorization: %.*s", (int)token.size, (const char *)token.data);
    curl_slist_free_all(gateway->headers);
    gateway->headers = curl_slist_append(NULL, "Content-Type: application/json");
    return gateway->headers && (token.size == 0 || curl_slist_append(gateway->headers, line));
}

static bool log_in(struct gateway *gateway)
{
    const struct etcd_options *options = &gateway->endpoints->options;
    if (!set_token(gateway, slice_of("", 0)))
        return false;
    if (!options->user)
        return true;
    struct buffer body = {0};
    buffer_append_string(&body, "{\"name\":");
    json_append_string(&body, slice_of_string(options->user));
    buffer_append_string(&body, ",\"password\":");
    json_append_string(&body, slice_of_string(options->password));
    buffer_append_byte(&body, '}');
    enum outcome outcome = exchange(gateway, "auth/authenticate", &body, LOG_IN_MS);
    buffer_free(&body);
    struct slice answer = buffer_slice(&gateway->answer);
    if (outcome == ANSWERED)
        return set_token(gateway, json_member(answer, "token").text);
    return mentions(answer, "authentication is not enabled");
}

static enum outcome try_endpoint(struct gateway *gateway, const char *path)
{
    enum outcome outcome = UNADMITTED;
    for (int tries = 0; tries < 2 && outcome == UNADMITTED; tries++) {
        if (!gateway->admitted && !log_in(gateway))
            return UNSENT;
        gateway->admitted = true;
        outcome = exchange(gateway, path, &gateway->request, GATEWAY_CALL_MS);
        if (outcome == UNADMITTED)
            gateway->admitted = false;
    }
    return outcome;
}

bool gateway_call(struct gateway *gateway, const char *path, bool once)
{
    struct endpoints *endpoints = gateway->endpoints;
    size_t first = endpoints->preferred;
    for (size_t i = 0; i < endpoints->count && !gateway->cancelled; i++) {
        size_t tried = gateway->endpoint = (first + i) % endpoints->count;
        enum outcome outcome = try_endpoint(gateway, path);
        if (outcome == ANSWERED) {
            if (gateway->failing && gateway->speaks)
                log_line(LOG_INFO, "etcd answers at %s", endpoints->urls[tried]);
            gateway->failing = false;
            return true;
        }
        if (gateway->cancelled)
            break;
        /* What etcd itself refuses may concern this gateway alone, as a lack of the right to write does. */
        if (gateway->speaks || gateway->answer.size > 0)
            complain(&gateway->complaints, "could not use etcd at %s: %s", endpoints->urls[tried],
                     gateway->cause);
        gateway->failing = true;
        atomic_compare_exchange_strong(&endpoints->preferred, &tried, (tried + 1) % endpoints->count);
        if (once && outcome == FAILED)
            break;
    }
    return false;
}

void gateway_last_call(struct gateway *gateway, const char *path)
{
    gateway->cancelled = false;
    gateway->endpoint = gateway->endpoints->preferred;
    exchange(gateway, path, &gateway->request, LAST_CALL_MS);
}

void gateway_watch(struct gateway *gateway)
{
    if (gateway->watching && gateway->watched_endpoint == gateway->endpoint)
        return;
    end_watch(gateway);
    /* The watch outlives the token that the calls use, so it has a copy. */
    curl_slist_free_all(gateway->watch_headers);
    gateway->watch_headers = NULL;
    for (const struct curl_slist *header = gateway->headers; header; header = header->next) {
        struct curl_slist *longer = curl_slist_append(gateway->watch_headers, header->data);
        if (!longer)
            return;
        gateway->watch_headers = longer;
    }
    gateway->watched_endpoint = gateway->endpoint;
    gateway->watching = begin(gateway, gateway->watch, "watch", &gateway->request, gateway->watch_headers);
}

void gateway_wait(struct gateway *gateway, int timeout_ms)
{
    CURLcode unused;
    if (!gateway->news && !gateway->cancelled)
        curl_multi_poll(gateway->multi, NULL, 0, timeout_ms, NULL);
    advance(gateway, &unused);
}

void gateway_wake(struct gateway *gateway)
{
    curl_multi_wakeup(gateway->multi);
}

void gateway_cancel(struct gateway *gateway)
{
    gateway->cancelled = true;
    gateway_wake(gateway);
}
