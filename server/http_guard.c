#include "server/http_guard.h"

#include "server/address.h"

#include <stdio.h>
#include <strings.h>

enum guard_header guard_header_named(const char *name)
{
    static const char *const names[GUARD_HEADER_COUNT] = {"Host", "Origin", "Content-Type"};
    enum guard_header header = GUARD_HOST;
    while (header < GUARD_HEADER_COUNT && strcasecmp(name, names[header]) != 0)
        header++;
    return header;
}

/* A page can have its own name resolve to this node, so the only name to trust is localhost. */
static bool is_address(const char *host)
{
    char with_port[2 * ADDRESS_TEXT_BYTES];
    snprintf(with_port, sizeof with_port, "%s:80", host);
    union address address;
    struct error ignored;
    return address_read(host, &address, &ignored) == 0 || address_read(with_port, &address, &ignored) == 0;
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

const char *guard_request(const char *const headers[GUARD_HEADER_COUNT], bool changes_something)
{
    static const char scheme[] = "http://";
    const char *host = headers[GUARD_HOST], *origin = headers[GUARD_ORIGIN],
               *type = headers[GUARD_CONTENT_TYPE];
    if (host && !is_address(host))
        return "the Host header must be localhost or an IP address";
    if (!changes_something)
        return NULL;
    if (origin && !(host && starts_with(origin, scheme) && strcmp(origin + strlen(scheme), host) == 0))
        return "a page of another origin may not send this request";
    /* Some browsers send forms with no Origin, and a form is never JSON. */
    if (type && !starts_with(type, "application/json"))
        return "the Content-Type must be application/json, or absent";
    return NULL;
}
