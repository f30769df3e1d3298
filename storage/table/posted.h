/* storage/table/posted.h: the changes and questions that nodes post to each other (storage/relay.h), as
 * bytes. Each is its kind, and then the fields named here: numbers as varints, and bytes after their size. */
#pragma once

#include "storage/table/state.h"

enum posted_kind {
    /* For everyone. Each is a step, and has a key and a value, which may be empty. */
    POSTED_RECORD,      /* key, value */
    POSTED_RECORD_DROP, /* key */
    POSTED_CLEAR,
    POSTED_KEEP,  /* table: its present shards will be asked about after they are replaced */
    POSTED_FENCE, /* entries that are derived later must come after those posted so far */

    /* For a shard's homes. */
    POSTED_ROW,   /* table, enum row_action, line, key, value */
    POSTED_ENTRY, /* table, contents, shard, whether it is put or removed, key, value */

    /* Questions. */
    ASKED_ROW,      /* table, key, value; gives a byte and the value, or nothing */
    ASKED_ENTRIES,  /* table, contents, shard; gives keys and values */
    ASKED_LAST_KEY, /* table, contents, shard; gives the key, or nothing */
};

/* In a table without a key, the key that is posted is the row's hash, and each copy finds the rest. */
enum row_action { ROW_UPSERT, ROW_INSERT, ROW_REMOVE };

/* Starts one in the writer's buffer, and posts what is there, unless the member is this node. */
struct buffer *posted_begin(struct writer *writer, enum posted_kind kind);
void posted_send(struct writer *writer, uint64_t member, bool derives);

/* Counts a step, and posts it if this node leads. */
void post_step(struct writer *writer, enum posted_kind kind, struct slice key, struct slice value);
void post_keep(struct transaction *transaction, const struct table *table);

/* Makes a change to the row in `transaction->row`, on every copy. Returns 1 if a copy here had the row, 0 or
 * -1. `row` is that row decoded, or NULL. */
int post_row(struct transaction *transaction, const struct table *table, enum row_action action,
             const struct value *row);
/* Puts the entry, or removes it if `value` is NULL, on every copy of its shard. */
int post_entry(struct transaction *transaction, const struct table *table, const struct index *index,
               struct slice key, const struct slice *value);
/* Puts the entry on one copy. */
int post_entry_to(struct transaction *transaction, const struct table *table, const struct index *index,
                  const struct shard_range *range, uint64_t home, struct slice key, struct slice value);
/* Lets the relay wait for the other nodes. Shard maps may be replaced meanwhile. */
int post_pace(struct transaction *transaction, size_t changed_bytes);

/* The halves of post_row() and ask_row() that work on this node's copy. */
int row_change_here(struct transaction *transaction, const struct table *table,
                    const struct shard_range *range, enum row_action action, const struct value *row);
int row_find_here(struct transaction *transaction, const struct table *table, const struct shard *shard,
                  struct arena *arena, struct slice *value);

/* These read from this node's copy if it has one, and otherwise ask the owner. */

/* Gives the value of the row in `transaction->row`, in `arena`. Returns 1, 0 if there is none, or -1. */
int ask_row(struct transaction *transaction, const struct table *table, struct arena *arena,
            struct slice *value);
/* In the order of the keys, if they are sorted. The visitor must not change that shard. */
int ask_entries(struct transaction *transaction, const struct table *table, const struct index *index,
                const struct shard_range *range, entry_visitor *visit, void *context);
/* Appends nothing if the shard is empty. */
int ask_last_key(struct transaction *transaction, const struct table *table, const struct index *index,
                 const struct shard_range *range, struct buffer *key);
