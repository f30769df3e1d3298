/* tests/unit/server/etcd_servers.h: real etcd processes on loopback, which end with the test however it ends.
 */
#pragma once

#include "server/address.h"

#include <sys/types.h>

enum { MAX_SERVERS = 3, PATH_BYTES = 256 };

struct etcd_servers {
    size_t count;
    bool secure; /* TLS, with client certificates */
    char folder[PATH_BYTES / 2];
    char ca_file[PATH_BYTES], cert_file[PATH_BYTES], key_file[PATH_BYTES];
    char urls[MAX_SERVERS][ADDRESS_TEXT_BYTES], peer_urls[MAX_SERVERS][ADDRESS_TEXT_BYTES];
    pid_t pids[MAX_SERVERS];
};

/* Chooses ports and makes certificates. */
void servers_prepare(struct etcd_servers *servers, size_t count, bool secure);
/* Neither waits for an answer. A server that was killed starts on its data. */
void server_start(struct etcd_servers *servers, size_t place);
void server_kill(struct etcd_servers *servers, size_t place);
void servers_remove(struct etcd_servers *servers);
