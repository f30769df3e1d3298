/* server/address.h: HOST:PORT. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

enum { ADDRESS_TEXT_BYTES = 64 };

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* The host is `localhost`, an IPv4 address, or an IPv6 address in brackets. */
int address_read(const char *text, union address *address, struct error *err);
void address_print(const union address *address, char text[ADDRESS_TEXT_BYTES]);
/* The host at the other end of a socket, or "". With the port, no two complaints about it would be alike. */
void address_print_remote(int socket, char text[ADDRESS_TEXT_BYTES]);
socklen_t address_size(const union address *address);
bool address_is_loopback(const union address *address);
bool address_is_wildcard(const union address *address);
