/* server/etcd/etcd.h: the cluster's view, and the nodes that are alive, as records in etcd.
 *
 *     /ectype/CLUSTER/view           the view
 *     /ectype/CLUSTER/nodes/LEASE    a node, for as long as it renews its lease
 *
 * Threads of its own do the talking. An etcd that cannot be reached is logged, and tried for ever. Opening
 * and closing are for the loop's thread; any thread may register and propose in between. */
#pragma once

#include "base/error.h"
#include "cluster/view.h"

#include <uv.h>

enum { ETCD_MAX_ENDPOINTS = 16, ETCD_MAX_REGISTERED = 4 * CLUSTER_MAX_MEMBERS, ETCD_LEASE_S = 3 };

/* All but the first two may be NULL. */
struct etcd_options {
    const char *urls; /* with commas between: https://HOST:PORT, http://HOST:PORT or HOST:PORT */
    const char *cluster_name;
    const char *user, *password;
    const char *ca_file, *cert_file, *key_file;
};

/* One consistent reading, which lasts for the call: the first, and then any that differs from the last.
 * Changes in quick succession may come as one, so view numbers can be skipped. `stored` has the number 0 if
 * there is no view; while the view cannot be understood, that is logged and nothing is reported. Nodes come
 * in the order in which they got their leases, and only the newest of those that share a name. */
typedef void etcd_callback(void *context, const struct cluster_view *stored, const struct member *registered,
                           size_t count);

struct etcd;

/* What etcd_open() would refuse. */
int etcd_options_check(const struct etcd_options *options, struct error *err);

/* Copies the options. */
struct etcd *etcd_open(uv_loop_t *loop, const struct etcd_options *options, etcd_callback *callback,
                       void *context, struct error *err);
/* Gives the lease back, which it waits for briefly. No callback follows, and one may call it. The loop frees
 * the memory on its next turn. Accepts NULL. */
void etcd_close(struct etcd *etcd);

/* Keeps `member` registered, in place of any earlier one, and under a new lease if the old one ends. */
void etcd_register(struct etcd *etcd, const struct member *member);

/* Stores `next` if the stored view still has `basis_number`, which is 0 for none. It returns at once, makes
 * one attempt, and replaces a proposal that has not been sent. Only success shows, through the callback. */
void etcd_propose(struct etcd *etcd, uint64_t basis_number, const struct cluster_view *next);
