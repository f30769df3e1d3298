/* clone/replicate/revision.h: the next version of a stored table, by the rules of a mode.
 *
 * Begin it. Say what partitions the source has. Give each one that was chosen its files, if the mode copies
 * data. Commit. Until then readers see the old version, and what has been written is only a folder that
 * nothing names. */
#pragma once

#include "clone/listeners/event.h"
#include "clone/replicate/shelf.h"

/* What a job wants for one table. What is not given is NULL or 0. */
struct replication {
    enum replication_mode mode;
    bool propagates_deletes, takes_only_changes;
    const char *source_database, *source_table, *replica_database, *replica_table;
    const char *location;
    const char *keys[REPLICA_MAX_KEYS];
    size_t key_count;
    const char *filter;
    size_t limit;
};

/* Set the first four, and zero the rest. Its parts are in the shelves' arena. */
struct revision {
    const struct replication *wanted;
    struct event_id id;
    const char *source_uri;
    bool dry_run; /* nothing is written */

    struct shelf shelf;
    struct replica_manifest *old; /* NULL if there is none, or it was dropped */
    struct replica_manifest next;
    struct data_place place; /* for new data */
    bool is_claimed;

    struct partition *offered; /* all of the source's, in order */
    size_t offered_count;
    bool *chosen; /* for each of those */
    size_t chosen_count, removed_count;
};

/* Finds the replica, and refuses what the mode may not do to it. `inherited` may be NULL, or else gives the
 * partition keys if none are wanted. `table` is NULL if the source has lost it, and the replica is to be
 * dropped. */
int revision_begin(struct revision *revision, struct shelves *shelves, const struct clone_table *table,
                   const struct replica_manifest *inherited, struct error *err);

static inline bool revision_copies_data(const struct revision *revision)
{
    return !revision->dry_run && revision->wanted->mode <= MODE_FULL_OVERWRITE;
}

/* Before anything is written. */
int revision_claim(struct revision *revision, struct error *err);

/* Chooses by the filter, by what has changed, and by the limit. The partitions must be in order and are kept.
 */
int revision_choose(struct revision *revision, struct partition *offered, size_t count, struct error *err);

/* Of the files of the partitions that were chosen. */
uint64_t revision_byte_count(const struct revision *revision);

int revision_commit(struct revision *revision, struct error *err);
