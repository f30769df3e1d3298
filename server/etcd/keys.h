/* server/etcd/keys.h: what is asked of etcd about one cluster's keys. Each call blocks, and says whether it
 * got its answer. */
#pragma once

#include "server/etcd/gateway.h"

struct reading {
    int64_t revision;
    uint64_t digest; /* of every key and its version */
    bool view_unreadable;
    int64_t view_revision; /* 0 if there is none */
    struct cluster_view view;
    size_t count;
    struct member registered[ETCD_MAX_REGISTERED];
    int64_t registered_at[ETCD_MAX_REGISTERED];
};

/* Records that cannot be understood are logged. */
bool keys_read(struct gateway *gateway, struct reading *reading);
/* Makes any change after `revision` the gateway's news. */
void keys_watch(struct gateway *gateway, int64_t revision);
/* Tries once to store the view, unless its key has changed since `view_revision`. */
void keys_swap_view(struct gateway *gateway, int64_t view_revision, const struct cluster_view *next);

bool keys_grant_lease(struct gateway *gateway, int64_t *lease);
/* Sets `lease` to 0 if it has ended. */
bool keys_renew_lease(struct gateway *gateway, int64_t *lease);
/* The gateway's last call. */
void keys_revoke_lease(struct gateway *gateway, int64_t lease);
bool keys_put_member(struct gateway *gateway, int64_t lease, const struct member *member);
