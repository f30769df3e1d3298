#include "server/http/guard.h"

#include "types/type.h"

#include <stdio.h>
#include <strings.h>

static bool is_address(const char *host)
{
    char with_port[2 * ADDRESS_TEXT_BYTES];
    snprintf(with_port, sizeof with_port, "%s:80", host);
    union address address;
    struct error ignored;
    return address_read(host, &address, &ignored) == 0 || address_read(with_port, &address, &ignored) == 0;
}

/* What follows `start`, or NULL. */
static const char *after(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static bool is_origin_of(const char *origin, const char *host)
{
    const char *place = after(origin, "http://") ? after(origin, "http://") : after(origin, "https://");
    return host && place && strcmp(place, host) == 0;
}

const char *guard_origin(struct request *request, bool has_users)
{
    const char *host = request_header(request, HEADER_HOST), *origin = request_header(request, HEADER_ORIGIN),
               *type = request_header(request, HEADER_CONTENT_TYPE);
    /* A page can have its own name resolve to this node. A browser gives that name no password. */
    if (!has_users && host && !is_address(host))
        return "the Host header must be localhost or an IP address";
    if (origin && !is_origin_of(origin, host))
        return "a page of another origin may not send this request";
    /* Some browsers send forms with no Origin, and a form is never JSON. */
    if (request->method != HTTP_GET && request->method != HTTP_HEAD && type &&
        !after(type, "application/json"))
        return "the Content-Type must be application/json, or absent";
    return NULL;
}

const struct user *guard_user(struct request *request, struct security *security, const struct users *users,
                              struct error *err)
{
    const char *header = request_header(request, HEADER_AUTHORIZATION);
    const char *encoded = header ? after(header, "Basic ") : NULL;
    char name[USER_MAX_NAME_BYTES + SCRAM_MAX_PASSWORD_BYTES + 2];
    int size = encoded ? scram_decode_base64(slice_of_string(encoded), (uint8_t *)name, sizeof name - 1) : -1;
    char *colon = size > 0 && !memchr(name, '\0', (size_t)size) ? memchr(name, ':', (size_t)size) : NULL;
    if (!colon || text_check(slice_of(name, (size_t)(colon - name)), err) != 0) {
        error_describe(
            err, "28000",
            "Send them by HTTP's Basic scheme. For ectype's verbs, set --user and ECTYPE_PASSWORD.",
            "a user's name and password are needed");
        return NULL;
    }
    name[size] = *colon = '\0';
    if (security_check_throttle(security, name, request->remote, err) != 0)
        return NULL;
    struct verifier verifier = security_verifier(security, users, name);
    const struct user *user = users_find(users, name);
    if (verifier_accepts(&verifier, colon + 1) && user)
        return user;
    (void)security_refuse(security, name, request->remote, err);
    return NULL;
}
