/* server/etcd/gateway.h: one thread's conversation with etcd's JSON gateway. Its calls block. */
#pragma once

#include "base/buffer.h"
#include "server/complaints.h"
#include "server/etcd/endpoints.h"
#include "server/json_member.h"

#include <curl/curl.h>

enum { GATEWAY_CALL_MS = 1000 };

struct gateway {
    struct endpoints *endpoints;
    struct complaints complaints;
    bool speaks;            /* it logs failures to reach etcd; one gateway doing so is enough */
    struct buffer request;  /* the caller writes the next call's JSON here */
    struct buffer answer;   /* to the last call */
    atomic_bool cancelled;  /* every call and wait ends at once */
    bool failing, watching; /* as of the last call or wait */
    bool news;              /* the watch has said something */

    CURLM *multi;
    CURL *call, *watch;
    struct curl_slist *headers, *watch_headers;
    bool admitted; /* the headers hold a token, or none is needed */
    size_t endpoint, watched_endpoint;
    char cause[CURL_ERROR_SIZE];
};

/* `gateway` must be zeroed, and be closed whatever the result. */
int gateway_open(struct gateway *gateway, struct endpoints *endpoints, struct error *err);
void gateway_close(struct gateway *gateway);

/* Posts `request` to the path, and says whether `answer` holds a result. Each endpoint gets its turn, and a
 * token that has expired is renewed. With `once`, a request that may have arrived is not sent again. */
bool gateway_call(struct gateway *gateway, const char *path, bool once);
/* One try, for a gateway that was cancelled. */
void gateway_last_call(struct gateway *gateway, const char *path);

/* Begins a watch with `request`, unless one is running at the endpoint that answered last. */
void gateway_watch(struct gateway *gateway);
/* Returns when the time is up, and may do so sooner; it does if there is news, or on gateway_wake(). */
void gateway_wait(struct gateway *gateway, int timeout_ms);

/* Both from any thread. */
void gateway_wake(struct gateway *gateway);
void gateway_cancel(struct gateway *gateway);

/* The gateway writes 64-bit numbers as strings, and leaves zeros out. */
int64_t gateway_number(struct slice object, const char *name);
