/* What the simulator's files share. There is one world at a time. */
#pragma once

#include "cluster/cluster.h"
#include "fiber.h"
#include "simulator.h"
#include "storage/snapshot.h"

#define MS(count) ((int64_t)(count)*1000)

enum { MAX_NODES = 100, READERS = 2, NETWORK_LANE = READERS + 1, LANES };

/* The source has a sorted table with an index, and a hashed one. A row is a key and a value, which is
 * NO_ROW if it is absent. Row 0 of the first holds the number of the last transaction. */
enum { TABLES = 2, KEYS = 160, VALUES = 40, NO_ROW = -1, MAX_TRANSACTIONS = 4000 };

struct state {
    int16_t values[TABLES][KEYS];
};

/* The writer, or a reader. */
struct thread {
    struct node *node;
    struct fiber *fiber;
    sem_t *bell; /* what it waits for, if anything */
    int64_t due_us;
    bool is_woken, is_wakeable;
};

struct lane {
    struct frame *first, *last;
};

/* One node's end of its link to another. */
struct link {
    bool was_up, is_lost;
    int64_t heard_us;
    struct lane incoming[LANES];
    size_t queued;
};

struct node {
    size_t number;
    struct part *disk, *being_saved;
    int64_t saved_us;
    int64_t down_until_us, frozen_until_us, slow_until_us;
    int64_t cut_until_us[MAX_NODES], etcd_cut_until_us;

    /* The process. `cluster` is NULL while there is none. */
    struct store *store;
    struct cluster *cluster;
    struct snapshot *inspection;
    struct thread threads[1 + READERS];
    bool is_dying, is_drained;
    size_t position, highest_read; /* transactions: published here, and seen by a reader here */
    int64_t tick_us;

    struct member member;
    struct cluster_view view, probed, proposal;
    struct link links[MAX_NODES]; /* by the peer's number */
    uint64_t proposal_basis, etcd_version;
    int64_t probe_due_us;
};

struct world {
    struct scenario scenario;
    struct tally tally;
    uint64_t random, last_member_id;
    int64_t now_us;
    struct thread *running; /* NULL for a network's thread */
    bool is_recovering;     /* the faults have stopped */

    size_t transaction_count;
    int64_t published_us[MAX_TRANSACTIONS + 1]; /* when each was first published anywhere */
    struct state states[MAX_TRANSACTIONS + 1];

    struct cluster_view stored;
    struct member registered[4 * MAX_NODES];
    int64_t lease_ends_us[4 * MAX_NODES], etcd_down_until_us;
    size_t registered_count;
    uint64_t etcd_version;

    struct node nodes[MAX_NODES];
};

extern struct world *world;

/* simulator.c */
uint64_t pick(uint64_t count);
int64_t pick_between(int64_t least, int64_t most);
__attribute__((format(printf, 3, 4))) void require(bool holds, const struct node *node, const char *claim,
                                                   ...);
/* The node takes a step then. Steps with nothing to do are harmless. */
void step_at(struct node *node, int64_t time_us);

/* node.c */
void node_start(struct node *node);
void node_kill(struct node *node);
void node_step(struct node *node);
bool node_is_responsive(const struct node *node);
void node_await_work(void *self, int64_t deadline_us);
void node_wake_writer(void *self);
void thread_sleep(int64_t duration_us);

/* wire.c */
void wire_send(void *self, uint64_t view_number, size_t member, struct slice bytes);
void wire_link(void *self, const struct cluster_view *view, size_t place);
void wire_probe(void *self, const struct cluster_view *view);
void wire_deliver(struct node *node);
void wire_tick(struct node *node);
void wire_reset(struct node *node, size_t peer);
void wire_close(struct node *node);

/* etcd.c */
void etcd_enrol(void *self, const struct member *member);
void etcd_propose(void *self, uint64_t basis_number, const struct cluster_view *next);
void etcd_tick(struct node *node);

/* disk.c */
int disk_save(void *self, uint64_t epoch, struct slice state, struct error *err);
void disk_keep(void *self, uint64_t newest, uint64_t previous);
size_t disk_list(void *self, struct arena *arena, struct holding **holdings);
int disk_load(void *self, uint64_t epoch, struct transaction *transaction, struct error *err);
void disk_tick(struct node *node);
void disk_lose_unsaved(struct node *node);

/* source.c */
void source_commit(void);
void source_feed(void *thread);
void source_hear_published(void *self, struct slice new_state, struct slice news);

/* readers.c */
void readers_run(void *argument);
/* Reads a little of what the node has at hand. */
void readers_inspect(struct node *node);

/* faults.c */
void faults_strike(void);
void faults_heal(void);
