/* cluster/parts.h: what the files behind cluster.h share. */
#pragma once

#include "cluster/cluster.h"
#include "cluster/coherence/directory.h"
#include "cluster/coherence/line_cache.h"
#include "cluster/membership.h"
#include "cluster/messages.pb-c.h"
#include "storage/sharing.h"

#include <pthread.h>

enum { SEQUENCER = 0 }; /* its place in a view */

/* The first epoch of a view is a multiple of this, so no two sequencers use one number. */
#define EPOCHS_PER_VIEW (UINT64_C(1) << 40)

#define MESSAGE(name, ...)                                                                                   \
    ((Peer__Message){.base = PROTOBUF_C_MESSAGE_INIT(&peer__message__descriptor),                            \
                     .kind = PEER__KIND__##name,                                                             \
                     __VA_ARGS__})

/* A message on its way to the writer. */
struct letter {
    struct letter *next;
    size_t from;
    Peer__Message *message;
};

struct letters {
    struct letter *first, *last;
};

/* A thread that waits for a PUT, a REPLY or ROWS. It is in the cluster's list until it is finished. */
struct waiter {
    struct waiter *next;
    uint64_t request;
    size_t member;
    sem_t bell;
    enum waiter_outcome { WAITING, ANSWERED, REFUSED, VIEW_ENDED, LINK_LOST } outcome;
    struct error *err;                       /* set if it is refused */
    const struct line_request *lines_wanted; /* NULL for a call */
    struct line *lines;
    struct buffer *reply;
};

/* The epoch that the writer has open, on any node. */
struct open_epoch {
    struct transaction *transaction; /* NULL if there is none */
    uint64_t number;
    bool failed; /* it takes no more changes */
    struct error failure;
    uint64_t failed_line;

    Peer__Message *end;                  /* of the round that is ending, or NULL */
    uint64_t marks[CLUSTER_MAX_MEMBERS]; /* the last round of each */
    bool invalidating;
    size_t invacks_due;
    Peer__Message *last_end; /* once it is applied */
};

/* What only the sequencer keeps. */
struct leadership {
    enum phase { PHASE_GATHERING, PHASE_RESUMING, PHASE_RESTARTING, PHASE_RUNNING } phase;
    Peer__Message *replies[CLUSTER_MAX_MEMBERS]; /* each member's last REPORT, HOLDINGS or DONE */
    size_t reply_count;
    Peer__Message *holdings[CLUSTER_MAX_MEMBERS], *answer;
    bool continues[CLUSTER_MAX_MEMBERS]; /* from the view before, with its copies */
    uint64_t next_epoch, round;
    bool announced; /* others have heard of the open epoch */
    bool derives[CLUSTER_MAX_MEMBERS];
    size_t unsettled_bytes, failed_member;
    bool wants_all_sizes, wants_split, wants_checkpoint, starts_checkpoint;
    int64_t published_us, retry_us;
    struct buffer news;

    size_t balance_cursor;
    bool is_balanced, has_moved, is_parting; /* the last: draining members leave after the next checkpoint */
    int64_t balance_due_us;

    uint64_t saving_epoch; /* 0 if no checkpoint is being written */
    size_t saved_count;
    Peer__Message *save_failure;
    bool is_saved; /* nothing has changed since the last checkpoint began */
    int64_t checkpoint_due_us;

    struct letters requests, answered, checkpoint_requests, being_saved;
};

struct cluster {
    struct store *store;
    struct cluster_options options;
    struct cluster_host host;
    struct relay relay;
    struct line_source source;
    struct line_cache *cache;
    uint32_t preference; /* among the copies of a shard */
    struct directory_of_sharers directory;

    atomic_bool stopping, is_broken; /* the second: a message was lost here, and only a new view mends that */
    _Atomic uint64_t view_number, leading_view, leaving_view, published_epoch, messages_sent;
    _Atomic int64_t serve_until_us;
    atomic_bool is_open;                                 /* the published store is not closed */
    _Atomic uint64_t reachable[CLUSTER_MAX_MEMBERS + 1]; /* ids of members whose links hold, then a 0 */

    /* The network's thread. */
    struct membership membership;
    struct snapshot *lending_snapshot;
    int64_t beat_due_us, stamps[CLUSTER_MAX_MEMBERS], echoes[CLUSTER_MAX_MEMBERS];

    /* The network's thread changes these under the mutex, and may read them without. */
    pthread_mutex_t mutex;
    struct cluster_view view; /* of number 0 while this node is no member */
    size_t place;
    uint64_t self_id;
    bool link_lost[CLUSTER_MAX_MEMBERS];
    uint64_t figures[CLUSTER_MAX_MEMBERS][FIGURE_COUNT];
    /* Under the mutex for all. */
    struct letters inbox;
    struct waiter *waiters;
    struct cluster_fragment *fragments; /* that are being worked on */
    uint64_t last_request, wished_drain_id;
    struct buffer served; /* of struct served_epoch; only the writer changes it */

    /* The writer's. Its view follows the network's. */
    struct cluster_view work_view;
    size_t work_place;
    bool is_blank, fell_back; /* the first: it holds nothing of the cluster's */
    struct buffer state;
    uint64_t ended_epoch, highest_epoch;
    uint64_t kept_checkpoints[2];
    struct open_epoch epoch;
    struct buffer outboxes[CLUSTER_MAX_MEMBERS], pieces[CLUSTER_MAX_MEMBERS];
    struct letters held[CLUSTER_MAX_MEMBERS]; /* from peers that are ahead */
    size_t held_count;
    struct leadership lead;
    bool knows_checkpoints; /* it founded the cluster or has been part of it, so none is unheard of */
    int64_t restart_deadline_us;
};

static inline int64_t cluster_now_us(const struct cluster *cluster)
{
    return cluster->host.now_us(cluster->host.self);
}

static inline bool rule_holds(const struct cluster *cluster, enum cluster_rule rule)
{
    return !(cluster->options.broken_rules & rule);
}

static inline ProtobufCBinaryData field_of(struct slice bytes)
{
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

static inline struct slice slice_of_field(ProtobufCBinaryData field)
{
    return slice_of(field.data, field.len);
}

/* A buffer of uint64_t. */
static inline uint64_t *numbers_in(const struct buffer *buffer, size_t *count)
{
    *count = buffer->size / sizeof(uint64_t);
    return (uint64_t *)(void *)buffer->data;
}

/* post.c. A message to this node itself goes through the inbox. */
void post_in_view(struct cluster *cluster, uint64_t view_number, size_t self, size_t member,
                  Peer__Message *message);
/* For the writer, in its view. Broadcasting leaves this node out. */
void post(struct cluster *cluster, size_t member, Peer__Message *message);
void post_to_others(struct cluster *cluster, Peer__Message *message);
/* The next for the writer's view, put together if it came in pieces; or NULL. */
struct letter *post_take(struct cluster *cluster);
void letters_push(struct letters *letters, struct letter *letter);
struct letter *letters_pop(struct letters *letters);
void letters_free(struct letters *letters);
void letter_free(struct letter *letter);
/* Frees what `slot` holds, and moves the letter's message there; `letter` may be NULL. */
void message_keep(Peer__Message **slot, struct letter *letter);
/* It points into `err`. */
Peer__Failure failure_of(const struct error *err);
int failure_describe(const Peer__Failure *failure, struct error *err);

/* waiter.c */
/* Under the mutex. */
void waiter_add(struct cluster *cluster, struct waiter *waiter, size_t member);
struct waiter *waiter_find(struct cluster *cluster, uint64_t request, size_t member);
void waiter_finish(struct cluster *cluster, struct waiter *waiter, enum waiter_outcome outcome);
/* Returns the outcome, or WAITING with `err` set if the wait was given up. The waiter is then out of the
 * list. */
enum waiter_outcome waiter_wait(struct cluster *cluster, struct waiter *waiter,
                                const struct patience *patience, int64_t limit_us);

/* beat.c */
void beat_tick(struct cluster *cluster);
bool beat_receive(struct cluster *cluster, size_t from, const Peer__Message *message);

/* coherence/sharer.c */
struct line_source sharer_source(void);
bool sharer_take_put(struct cluster *cluster, size_t from, const Peer__Message *put);
void sharer_take_inv(struct cluster *cluster, size_t from, const Peer__Message *inv);

/* fragments.c */
void fragments_take_request(struct cluster *cluster, size_t from, const Peer__Message *message);
void fragments_take_rows(struct cluster *cluster, size_t from, const Peer__Message *rows);
/* NO_MEMBER stands for all members, and 0 for all of a member's requests. */
void fragments_cancel(struct cluster *cluster, size_t from, uint64_t number);

/* coherence/home.c */
/* Fails (72000) unless other nodes may read that epoch. */
int home_pin(struct cluster *cluster, struct snapshot *snapshot, uint64_t epoch, struct error *err);
bool home_take_get(struct cluster *cluster, size_t from, const Peer__Message *get);
/* Sends an INV to the sharers of each line that the open epoch has changed, and counts them in `invacks_due`.
 */
int home_invalidate(struct cluster *cluster, struct error *err);
/* Other nodes may read this epoch from now on. */
int home_serve(struct cluster *cluster, uint64_t epoch, struct error *err);
/* Goes on serving those of the epochs that are below `end` and, unless `pinned` is NULL, are in it or are
 * `end` - 1. */
void home_narrow(struct cluster *cluster, uint64_t end, const uint64_t *pinned, size_t count);
void home_forget_dropped(struct cluster *cluster);

/* epoch.c: every node's part in an epoch. */
void epoch_open(struct cluster *cluster, uint64_t number);
/* Both take over the letter. */
void epoch_take_order(struct cluster *cluster, struct letter *letter);
void epoch_take_from_peer(struct cluster *cluster, struct letter *letter);
void epoch_post_change(struct relay *relay, uint64_t member, struct slice change, bool derives);
void epoch_flush(struct cluster *cluster, size_t member);
/* `publish` is NULL when a new view finds the epoch applied everywhere. */
void epoch_publish(struct cluster *cluster, const Peer__Message *publish);
void epoch_discard(struct cluster *cluster);

/* work.c */
/* Handles a letter, or waits for one. Fails (40003) once the view has ended. */
int work_wait(struct cluster *cluster, struct error *err);
int work_await_replies(struct cluster *cluster, struct error *err);
void work_clear_replies(struct cluster *cluster);
/* Empties the store, and closes it. */
void work_wipe(struct cluster *cluster, const char *reason);

/* sequencer.c */
struct relay sequencer_relay(void);
/* Ends an epoch of the cluster's own, whose changes gave `status`. */
int sequencer_finish(struct cluster *cluster, int status, struct error *err);

/* recovery.c */
void recovery_report(struct cluster *cluster);
void recovery_resume(struct cluster *cluster, uint64_t epoch);
/* Makes the next epoch that this sequencer begins a later one. */
void recovery_pass_epoch(struct cluster *cluster, uint64_t epoch);
/* Returns when it should be called again. */
int64_t recovery_lead(struct cluster *cluster);

/* restart.c */
/* Drops all that this node holds, and tells the sequencer of its checkpoints. */
void restart_offer(struct cluster *cluster);
int restart_gather(struct cluster *cluster, struct error *err);
/* Returns 1, 0 if it waits for more nodes, or -1. */
int restart_try(struct cluster *cluster, struct error *err);

/* balance.c */
size_t balance_place(struct relay *relay, uint64_t shard_id, int copies, uint64_t homes[SHARD_MAX_COPIES]);
/* Splits and moves some shards, if that is due. Returns whether more may be. */
bool balance_step(struct cluster *cluster);

/* checkpoints.c */
/* Whether the next epoch should start one. */
bool checkpoints_are_due(struct cluster *cluster);
void checkpoints_save(struct cluster *cluster, uint64_t epoch);
void checkpoints_take_saved(struct cluster *cluster, struct letter *letter);
void checkpoints_take_keep(struct cluster *cluster, const Peer__Message *keep);

/* calls.c */
void calls_take_reply(struct cluster *cluster, const Peer__Message *reply);
/* Replies to each of the requests, and frees them. */
void calls_reply(struct cluster *cluster, struct letters *requests, Peer__Failure *failure);

#define CLUSTER_OF(pointer, field)                                                                           \
    ((struct cluster *)(void *)((char *)(pointer)-offsetof(struct cluster, field)))
