/* storage/relay.h: how one epoch is written on many nodes. cluster/ supplies the relay; a lone node has none.
 *
 * The sequencer's transaction makes each change on the copies that it holds, and posts it to the homes of the
 * others. Those apply the bytes to a transaction of their own. The catalog's records go to everyone.
 *
 * A row's owner, the home of its shard's first copy, derives the index entries and posts them in turn. They
 * race with the sequencer's own changes, so each batch of them carries its sender's relay_steps(), and must
 * not be applied before the receiver has come as far. */
#pragma once

#include "storage/transaction.h"

enum { SHARD_MAX_COPIES = 128 };

#define EVERY_MEMBER UINT64_MAX

struct relay {
    uint64_t self; /* this node's member id */
    bool leading;  /* it is the sequencer */

    /* Queues a change, in order. One without `data` stands for a want of memory. `derives` says that the
     * member may post index entries because of it. */
    void (*post)(struct relay *relay, uint64_t member, struct slice change, bool derives);

    /* The rest is only called while leading. Appends what the member's relay_answer() gives, once it has
     * applied all that was posted to it. */
    int (*ask)(struct relay *relay, uint64_t member, struct slice question, struct buffer *answer,
               struct error *err);
    /* Comes between rows. It may wait for the other nodes, and may split shards. */
    int (*pace)(struct relay *relay, size_t changed_bytes, struct error *err);
    /* Chooses the homes of a new shard of a table with these `copies`, and returns their number. */
    size_t (*place)(struct relay *relay, uint64_t shard_id, int copies, uint64_t homes[SHARD_MAX_COPIES]);
};

/* Before the first transaction. The relay must outlive the store's last one. */
void relay_attach(struct store *store, struct relay *relay);

/* Gives a transaction that has no changes yet a number, which must be above all that the store has had. */
void relay_number_epoch(struct transaction *transaction, uint64_t epoch);
/* Whether anything but the number has changed. */
bool relay_has_changes(const struct transaction *transaction);
/* How many of the changes that go to everyone the transaction has made. */
uint64_t relay_steps(const struct transaction *transaction);

/* Applies posted changes. Malformed bytes are 08P01. After any failure the caller must discard. */
int relay_apply(struct transaction *transaction, struct slice changes, struct error *err);
int relay_answer(struct transaction *transaction, struct slice question, struct buffer *answer,
                 struct error *err);

/* Replaces whatever catalog the member has with this one. */
int relay_introduce(struct transaction *transaction, uint64_t member, struct error *err);
/* Drops every table and definition. It works over budget. */
int relay_clear(struct transaction *transaction, struct error *err);
/* While there is a reason, snapshot_check_table() fails for every table (57P03). NULL lifts it. */
int relay_close_store(struct transaction *transaction, const char *reason, struct error *err);
bool relay_store_is_closed(const struct transaction *transaction);
