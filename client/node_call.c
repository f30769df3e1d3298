#include "client/node_call.h"

#include "server/json_member.h"

#include <curl/curl.h>
#include <stdio.h>

enum { CONNECT_MS = 5000, GET_MS = 30000, URL_BYTES = 512 };

static size_t take_answer(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    struct buffer *answer = context;
    buffer_append(answer, data, size);
    return answer->failed ? 0 : size;
}

static CURLcode transfer(const struct node_port *node, const char *url, bool post, struct buffer *answer,
                         long *status)
{
    CURL *call = curl_easy_init();
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    CURLcode result = CURLE_OUT_OF_MEMORY;
    if (call && headers && curl_easy_setopt(call, CURLOPT_URL, url) == CURLE_OK &&
        curl_easy_setopt(call, CURLOPT_PROXY, "") == CURLE_OK) {
        curl_easy_setopt(call, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
        curl_easy_setopt(call, CURLOPT_TIMEOUT_MS, post ? 0L : (long)GET_MS);
        curl_easy_setopt(call, CURLOPT_TCP_KEEPALIVE, 1L);
        curl_easy_setopt(call, CURLOPT_HTTPHEADER, headers);
        curl_easy_setopt(call, CURLOPT_WRITEFUNCTION, take_answer);
        curl_easy_setopt(call, CURLOPT_WRITEDATA, answer);
        if (node->authority) {
            curl_easy_setopt(call, CURLOPT_CAINFO, node->authority);
            curl_easy_setopt(call, CURLOPT_CAPATH, NULL);
        }
        if (node->user) {
            curl_easy_setopt(call, CURLOPT_USERNAME, node->user);
            curl_easy_setopt(call, CURLOPT_PASSWORD, node->password);
        }
        if (post)
            curl_easy_setopt(call, CURLOPT_POSTFIELDS, "");
        result = curl_easy_perform(call);
        curl_easy_getinfo(call, CURLINFO_RESPONSE_CODE, status);
    }
    curl_easy_cleanup(call);
    curl_slist_free_all(headers);
    return result;
}

static const char *text_of(struct slice object, const char *name, struct arena *arena)
{
    struct json_value value = json_member(object, name);
    struct slice text;
    struct error ignored;
    return value.kind == JSON_STRING && json_string(&value, arena, &text, &ignored) == 0
               ? arena_string(arena, text)
               : NULL;
}

static int judge(const char *url, long status, struct slice answer, struct error *err)
{
    struct json json = json_of(answer);
    json_read(&json);
    if (json_finish(&json, err) == 0 && status / 100 == 2)
        return 0;
    struct arena arena = {0};
    const char *sqlstate = text_of(answer, "sqlstate", &arena), *message = text_of(answer, "message", &arena);
    if (sqlstate && strlen(sqlstate) == sizeof err->sqlstate - 1 && message)
        error_describe(err, sqlstate, text_of(answer, "hint", &arena), "%s", message);
    else
        error_describe(err, "08P01", "Check that --http names the HTTP port of a node of this version.",
                       "unexpected answer from %s (HTTP status %ld)", url, status);
    arena_free(&arena);
    return -1;
}

int node_call(const struct node_port *node, bool post, const char *path, struct buffer *answer,
              struct error *err)
{
    char url[URL_BYTES];
    snprintf(url, sizeof url, "%s://%s%s", node->tls ? "https" : "http", node->address, path);
    buffer_clear(answer);
    long status = 0;
    CURLcode result = transfer(node, url, post, answer, &status);
    if (result == CURLE_OK)
        return judge(url, status, buffer_slice(answer), err);
    return error_set(err, result == CURLE_COULDNT_CONNECT ? "08001" : "08006",
                     "Check that the node is running, and that --http names its HTTP port.",
                     "no answer from %s: %s", node->address, curl_easy_strerror(result));
}
