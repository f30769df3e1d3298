#include "server/http/routes.h"

#include "server/http/admin.h"
#include "server/http/console.h"
#include "server/http/guard.h"
#include "server/http/statements.h"

#include <ctype.h>
#include <stdlib.h>

enum route_flag {
    FOR_ANYONE = 1, /* even with no password and no TLS; it is answered on the loop */
    FOR_ADMINISTRATORS = 2,
    BEFORE_READY = 4,
    WAITS_FOR_LOG = 8,
};

struct route {
    const char *path; /* a star stands for one segment */
    http_handler *handler;
    enum http_method method;
    unsigned flags;
    bool (*exists)(const struct http_call *call); /* optional */
};

/* server/http/console/openapi.json describes them. */
static const struct route routes[] = {
    {"/healthz", admin_health, HTTP_GET, FOR_ANYONE},
    {"/readyz", admin_readiness, HTTP_GET, FOR_ANYONE},
    {"/metrics", admin_metrics, HTTP_GET, BEFORE_READY},
    {"/", console_file, HTTP_GET, BEFORE_READY},
    {"/*", console_file, HTTP_GET, BEFORE_READY, console_has_file},
    {"/v1/query", statements_query, HTTP_POST},
    {"/v1/indexes", statements_list_indexes, HTTP_GET},
    {"/v1/indexes", statements_create_index, HTTP_POST, FOR_ADMINISTRATORS | WAITS_FOR_LOG},
    {"/v1/indexes/*/*", statements_drop_index, HTTP_DELETE, FOR_ADMINISTRATORS | WAITS_FOR_LOG},
    {"/v1/slow-queries", admin_slow_queries, HTTP_GET, FOR_ADMINISTRATORS | BEFORE_READY},
    {"/v1/checkpoint", admin_checkpoint, HTTP_POST, FOR_ADMINISTRATORS | WAITS_FOR_LOG},
    {"/v1/nodes/*/drain", admin_drain, HTTP_POST, FOR_ADMINISTRATORS | WAITS_FOR_LOG},
    {"/v1/*", admin_view, HTTP_GET, 0, admin_has_view},
};

/* Up to the next slash, with %XX decoded. */
static bool take_name(struct slice *path, char name[CALL_NAME_BYTES])
{
    size_t size = 0, at = 0;
    for (; at < path->size && path->data[at] != '/'; at++) {
        int byte = path->data[at];
        if (byte == '%' && at + 2 < path->size && isxdigit(path->data[at + 1]) &&
            isxdigit(path->data[at + 2])) {
            byte = (int)strtol((char[]){(char)path->data[at + 1], (char)path->data[at + 2], 0}, NULL, 16);
            at += 2;
        }
        if (byte < ' ' || size + 1 == CALL_NAME_BYTES)
            return false;
        name[size++] = (char)byte;
    }
    name[size] = '\0';
    *path = slice_after(*path, at);
    struct error ignored;
    return size > 0 && text_check(slice_of(name, size), &ignored) == 0;
}

static bool leads_to(struct http_call *call, const struct route *route)
{
    struct slice path = call->request.path;
    size_t name_count = 0;
    memset(call->names, 0, sizeof call->names);
    for (const char *at = route->path; *at; at++) {
        if (*at == '*' ? !take_name(&path, call->names[name_count++])
                       : path.size == 0 || path.data[0] != (uint8_t)*at)
            return false;
        if (*at != '*')
            path = slice_after(path, 1);
    }
    return path.size == 0 && (!route->exists || route->exists(call));
}

static void find_route(struct http_call *call)
{
    enum http_method method = call->request.method == HTTP_HEAD ? HTTP_GET : call->request.method;
    bool gets = false, posts = false, deletes = false;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (!leads_to(call, route))
            continue;
        if (route->method == method) {
            call->route = route;
            return;
        }
        *(route->method == HTTP_GET ? &gets : route->method == HTTP_POST ? &posts : &deletes) = true;
    }
    call->answer.allow = gets && posts ? "GET, HEAD, POST"
                         : gets        ? "GET, HEAD"
                         : posts       ? "POST"
                         : deletes     ? "DELETE"
                                       : NULL;
    if (call->answer.allow)
        answer_with_text(&call->answer, HTTP_STATUS_METHOD_NOT_ALLOWED,
                         "this path does not take that method");
    else
        answer_with_text(&call->answer, HTTP_STATUS_NOT_FOUND, "no such path");
}

static int run_handler(struct http_call *call, struct error *err)
{
    call->answer.status = HTTP_STATUS_OK;
    if (call->route->handler(call, err) != 0)
        return -1;
    return call->answer.body.failed ? error_no_memory(err) : 0;
}

enum route_thread routes_choose(struct http_call *call)
{
    struct request *request = &call->request;
    const struct security_files *files = &call->api->host.security->files;
    const char *objection = request->fault ? NULL : guard_origin(request, files->users != NULL);
    if (request->fault)
        answer_with_text(&call->answer, request->fault,
                         request->fault == HTTP_STATUS_URI_TOO_LONG ? "the request's target is too long"
                         : request->fault == HTTP_STATUS_PAYLOAD_TOO_LARGE
                             ? "the request's body is over 1 MiB"
                             : "malformed HTTP request");
    else if (objection)
        answer_with_text(&call->answer, HTTP_STATUS_FORBIDDEN, objection);
    else
        find_route(call);
    if (!call->route)
        return ROUTE_ANSWERED;

    struct error err;
    if (call->route->flags & FOR_ANYONE) {
        if (run_handler(call, &err) == 0)
            return ROUTE_ANSWERED;
    } else if (files->certificate && !request->encrypted) {
        error_describe(&err, "42501", "Use https. For ectype's verbs, give --tls-ca.",
                       "this node takes only requests with TLS");
    } else if (!call->api->status) {
        error_describe(&err, "57P03", NULL, "the node is not ready yet");
    } else {
        return call->route->flags & WAITS_FOR_LOG ? ROUTE_TO_COMMAND_WORKER : ROUTE_TO_QUERY_WORKER;
    }
    answer_with_error(&call->answer, &err);
    return ROUTE_ANSWERED;
}

static int answer_user(struct http_call *call, const struct users *users, struct error *err)
{
    const struct user *user = users ? guard_user(&call->request, call->api->host.security, users, err) : NULL;
    if (users && !user)
        return -1;
    call->user = user ? user->name : "ectype";
    call->rights = user ? user_rights(user) : NULL;
    if (call->route->flags & FOR_ADMINISTRATORS &&
        rights_check_administrator(call->rights, "make this request", err) != 0)
        return -1;
    if (!(call->route->flags & BEFORE_READY) && !*call->api->host.ready)
        return error_set(err, "57P03", NULL, "the node is not ready yet");
    return run_handler(call, err);
}

void routes_answer(struct http_call *call)
{
    struct security *security = call->api->host.security;
    struct users *users = security->files.users ? security_users(security) : NULL;
    struct error err;
    if (answer_user(call, users, &err) != 0)
        answer_with_error(&call->answer, &err);
    users_release(users);
}
