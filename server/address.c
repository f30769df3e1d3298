#include "server/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool read_host(char *host, uint16_t port, union address *address)
{
    size_t size = strlen(host);
    if (host[0] == '[' && host[size - 1] == ']') {
        host[size - 1] = '\0';
        address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
    }
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    return inet_pton(AF_INET, strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, &address->v4.sin_addr) ==
           1;
}

int address_read(const char *text, union address *address, struct error *err)
{
    const char *colon = strrchr(text, ':');
    if (colon && colon - text < ADDRESS_TEXT_BYTES && isdigit((unsigned char)colon[1])) {
        char host[ADDRESS_TEXT_BYTES], *end;
        snprintf(host, sizeof host, "%.*s", (int)(colon - text), text);
        unsigned long port = strtoul(colon + 1, &end, 10);
        if (!*end && port <= UINT16_MAX && read_host(host, (uint16_t)port, address))
            return 0;
    }
    return error_set(err, "22023", "Write it like 127.0.0.1:5439, localhost:5439 or [::1]:5439.",
                     "\"%s\" is not an address and a port", text);
}

void address_print(const union address *address, char text[ADDRESS_TEXT_BYTES])
{
    char host[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET6)
        snprintf(text, ADDRESS_TEXT_BYTES, "[%s]:%u",
                 inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host),
                 ntohs(address->v6.sin6_port));
    else
        snprintf(text, ADDRESS_TEXT_BYTES, "%s:%u",
                 inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host), ntohs(address->v4.sin_port));
}

void address_print_remote(int socket, char text[ADDRESS_TEXT_BYTES])
{
    union address remote = {0};
    socklen_t size = sizeof remote;
    if (getpeername(socket, &remote.any, &size) != 0 ||
        getnameinfo(&remote.any, size, text, ADDRESS_TEXT_BYTES, NULL, 0, NI_NUMERICHOST) != 0)
        text[0] = '\0';
}

socklen_t address_size(const union address *address)
{
    return address->any.sa_family == AF_INET6 ? sizeof address->v6 : sizeof address->v4;
}

bool address_is_loopback(const union address *address)
{
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool address_is_wildcard(const union address *address)
{
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
    return address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}
