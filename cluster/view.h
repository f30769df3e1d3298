/* cluster/view.h: who is in the cluster. Views are numbered, and etcd puts them in one order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CLUSTER_MAX_MEMBERS = 128, MEMBER_NAME_BYTES = 64, NO_MEMBER = CLUSTER_MAX_MEMBERS };

struct member {
    uint64_t id;                  /* random and not 0; a node that has left returns under a new one */
    char name[MEMBER_NAME_BYTES]; /* its peer address, HOST:PORT, which placement goes by */
    char sql_address[MEMBER_NAME_BYTES], http_address[MEMBER_NAME_BYTES];
    bool draining;
};

struct cluster_view {
    uint64_t number; /* from 1; 0 stands for no view */
    bool retry;      /* it was made to mend a broken link, with the same members */
    uint32_t copies; /* of a table that does not say; the node that founds the cluster chooses */
    size_t count;
    struct member
        members[CLUSTER_MAX_MEMBERS]; /* in the order in which they joined; the first is the sequencer */
};

/* Why a link to a peer has ended. */
enum link_loss {
    LINK_RESET,   /* it was up, and was closed or sent something malformed */
    LINK_REFUSED, /* nothing listens at the address, or another node does */
    LINK_SILENT,  /* nothing was heard for LINK_SILENCE_MS, whether or not it was ever up */
};

enum { LINK_PING_MS = 250, LINK_SILENCE_MS = 1500 };

/* The member's place in the view, or NO_MEMBER. */
size_t view_find(const struct cluster_view *view, uint64_t member_id);

/* Leaves out the room for members that it does not have. */
void view_copy(struct cluster_view *to, const struct cluster_view *from);

/* Fills `places` with those of the members that are not draining, or of all if all are, by rendezvous hashing
 * of their names with the shard's id, the best first. Returns their number. */
size_t view_rank(const struct cluster_view *view, uint64_t shard_id, size_t places[CLUSTER_MAX_MEMBERS]);
