/* cluster/cluster.h: one node's part in a cluster. It decides, and leaves sockets, etcd, files, time and
 * waiting to its host, so the server and the simulator run the same code. docs/cluster.md has the protocols.
 *
 * Three kinds of thread call it:
 *   the network's  one thread, which never waits; it also answers other nodes' readers
 *   the writer     one thread, which alone changes the store
 *   any other      readers, through the store's line source, and sessions that ask something of the sequencer
 */
#pragma once

#include "base/buffer.h"
#include "cluster/view.h"
#include "storage/snapshot.h"
#include "storage/transaction.h"

#include <semaphore.h>

enum {
    CLUSTER_TICK_MS = 25,
    CLUSTER_LEASE_MS = 5000,  /* for which a node serves after it last heard that its view was whole */
    CLUSTER_FETCH_MS = 10000, /* for which a reader waits for a line */
    CLUSTER_MAX_REQUEST_BYTES = 1 << 20,
};

/* One node's part of a checkpoint. */
struct holding {
    uint64_t epoch;
    struct slice catalog, state;
    const uint64_t *shard_ids;
    size_t shard_count;
};

/* What another node has asked with cluster_forward(). */
struct cluster_fragment {
    struct slice request;
    atomic_bool is_cancelled;

    struct cluster_fragment *next;
    uint64_t view_number, epoch, number;
    size_t from;
};

struct cluster_host {
    void *self;
    int64_t (*now_us)(void *self); /* monotonic; on any thread */
    /* On any thread. Frames of one thread arrive in order, or the link is reported lost. */
    void (*send)(void *self, uint64_t view_number, size_t member, struct slice frame);

    /* On the network's thread. */
    uint64_t (*new_id)(void *self);
    void (*enrol)(void *self, const struct member *member);
    void (*propose)(void *self, uint64_t basis_number, const struct cluster_view *next);
    void (*link)(void *self, const struct cluster_view *view, size_t place); /* which may be NO_MEMBER */
    void (*probe)(void *self, const struct cluster_view *view);
    void (*drained)(void *self); /* the node has left for good */
    /* Returns false if it is too busy. Otherwise another thread must call cluster_finish_fragment(). May be
     * NULL. */
    bool (*run_fragment)(void *self, struct cluster_fragment *fragment);

    /* A wake that comes before the wait counts. Waits may end early. */
    void (*wake_writer)(void *self);
    void (*wait_as_writer)(void *self, int64_t deadline_us);
    void (*wait_as_caller)(void *self, sem_t *bell, int64_t deadline_us);

    /* The rest is on the writer's thread. After each epoch, with what the sequencer gave it; either may be
     * empty. */
    void (*published)(void *self, struct slice new_state, struct slice news);

    /* Pins the published epoch at once, writes it in the background, and then calls cluster_saved(). */
    int (*save)(void *self, uint64_t epoch, struct slice state, struct error *err);
    /* Removes every checkpoint but these two. */
    void (*keep)(void *self, uint64_t newest, uint64_t previous);
    /* The holdings live in `arena`. */
    size_t (*list)(void *self, struct arena *arena, struct holding **holdings);
    /* Fills the shards that the transaction's catalog puts on this node. */
    int (*load)(void *self, uint64_t epoch, struct transaction *transaction, struct error *err);
};

/* Rules that the simulator switches off, to show that it notices. */
enum cluster_rule { RULE_SLOTS = 1, RULE_EMPTY_CACHES = 2, RULE_END_MARKS = 4, RULE_LOWEST_APPLIED = 8 };

struct cluster_options {
    struct member self; /* its id is ignored */
    uint32_t copies;    /* if this node founds the cluster */
    size_t cache_bytes, shard_bytes;
    int64_t restart_wait_us;        /* for the nodes that have the rest of the newest checkpoint */
    int64_t checkpoint_interval_us; /* 0 for none but on request */
    unsigned broken_rules;
};

struct cluster;

/* On the network's thread, before any other uses the store, which must be new. */
struct cluster *cluster_create(struct store *store, const struct cluster_options *options,
                               const struct cluster_host *host, struct error *err);
/* On any thread. Whatever waits, now or later, fails with 57P01. */
void cluster_interrupt(struct cluster *cluster);
/* When no thread uses it or the store any more, and no transaction from cluster_begin() is open. */
void cluster_destroy(struct cluster *cluster);

/* The network's thread. */

void cluster_tick(struct cluster *cluster); /* every CLUSTER_TICK_MS */
void cluster_hear_etcd(struct cluster *cluster, const struct cluster_view *stored,
                       const struct member *registered, size_t count);
void cluster_hear_probe(struct cluster *cluster, uint64_t view_number, const bool *reached);
void cluster_lose_link(struct cluster *cluster, size_t member, enum link_loss loss);
/* Returns false if the frame is malformed. */
bool cluster_receive(struct cluster *cluster, size_t member, struct slice frame);

/* The writer. */

/* Does what is due, and returns the time by which it should be called again, if nothing wakes the writer. */
int64_t cluster_work(struct cluster *cluster);

/* 0 unless this node is the sequencer and may make epochs. When it changes, the writer must discard any
 * transaction that it has open, and start again from cluster_state(). */
uint64_t cluster_term(const struct cluster *cluster);

/* What the last epoch that had one was committed with: positions in the logs. It is empty at first. */
struct slice cluster_state(const struct cluster *cluster);
/* Whether the last restart had to do without the newest checkpoint. */
bool cluster_fell_back(const struct cluster *cluster);

/* An epoch of the whole cluster. It ends with cluster_commit() or cluster_discard(). */
struct transaction *cluster_begin(struct cluster *cluster);
/* Waits until every node has made the changes so far. After a failure the caller must discard. */
int cluster_settle(struct cluster *cluster, struct error *err);
/* Publishes the epoch on every node with `state`, which may be NULL for no change; or else discards it. The
 * failure is 40003 if the view has ended. */
int cluster_commit(struct cluster *cluster, const struct slice *state, struct error *err);
void cluster_discard(struct cluster *cluster);

/* Adds to what the next epoch tells every node's host. */
void cluster_tell(struct cluster *cluster, struct slice news);

/* What a session on any node has asked with cluster_call(). */
struct cluster_request;
/* NULL if none waits. The bytes last until it is answered, which it must be, even if the term has changed. */
struct cluster_request *cluster_take_request(struct cluster *cluster, struct slice *bytes);
/* The caller hears it once every node has published all the epochs so far. */
void cluster_answer(struct cluster *cluster, struct cluster_request *request, struct slice reply);

/* Any thread. */

/* Both wait for the sequencer. They fail with 40003 if the view ends first. */
int cluster_call(struct cluster *cluster, struct slice request, struct buffer *reply, struct error *err);
int cluster_checkpoint(struct cluster *cluster, struct error *err);
/* `failure` is NULL if this node's part is durable. */
void cluster_saved(struct cluster *cluster, uint64_t epoch, const struct error *failure);

/* Has a member work on a request, at an epoch that the caller has pinned, and waits for the reply. */
int cluster_forward(struct cluster *cluster, uint64_t member_id, uint64_t epoch, struct slice request,
                    const struct patience *patience, struct buffer *reply, struct error *err);
/* The member's side. The snapshot is from sharing_create_snapshot(). `failure` may be NULL. */
int cluster_pin_fragment(struct cluster *cluster, struct cluster_fragment *fragment,
                         struct snapshot *snapshot, struct error *err);
void cluster_finish_fragment(struct cluster *cluster, struct cluster_fragment *fragment, struct slice reply,
                             const struct error *failure);

/* Starts to move every copy off the member of that name, which then leaves. */
int cluster_drain(struct cluster *cluster, const char *name, struct error *err);

/* Whether a new snapshot can be expected to be served. */
bool cluster_is_serving(struct cluster *cluster);

enum figure {
    FIGURE_EPOCH,
    FIGURE_MEMORY_BYTES,
    FIGURE_MEMORY_LIMIT_BYTES,
    FIGURE_CACHE_BYTES,
    FIGURE_CACHE_HITS,
    FIGURE_FETCHES, /* of lines */
    FIGURE_INVALIDATIONS,
    FIGURE_MESSAGES_SENT, /* GET and PUT */
    FIGURE_COUNT
};

struct cluster_census {
    struct cluster_view view;
    size_t self;                                         /* or NO_MEMBER */
    uint64_t figures[CLUSTER_MAX_MEMBERS][FIGURE_COUNT]; /* other nodes' are as of the last beat */
};

void cluster_count(struct cluster *cluster, struct cluster_census *census);
