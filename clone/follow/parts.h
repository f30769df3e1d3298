/* clone/follow/parts.h: what the files behind follow.h share.
 *
 *   survey.c    asks which tables the source has, and publishes them
 *   slot.c      checks the source, and makes slots and their snapshots
 *   tables.c    retires tables, and copies them at a snapshot
 *   changes.c   turns pgoutput's messages into events and transaction marks
 *   follow.c    the loop
 *
 * Marks are written only after their events are durable, and the slot is confirmed only after the marks are.
 * So the last mark is where to start again, and each topic's last event tells which of what follows it has.
 */
#pragma once

#include "clone/events/topics.h"
#include "clone/follow/follow.h"
#include "clone/postgres/postgres.h"

/* The columns of a survey. It has a row for each table that holds rows, which may be a partition. */
enum {
    S_SCHEMA,
    S_NAME,
    S_SIGNATURE, /* it changes with the definition, and never back */
    S_LEAF,
    S_LEAF_NAME, /* quoted */
    S_LEAF_COLUMNS,
    S_PUBLISHED,
    S_LACKS_IDENTITY,
    S_OWNED,
    S_READABLE,
    S_OBSTACLE, /* why it cannot be followed at all */
};

/* The `follower` of a batch that is live. */
struct followed {
    struct batch *batch;
    size_t leaf_count;
    bool is_stale;                    /* it gets no more changes, and is retired with the next commit */
    uint64_t tail_commit, tail_order; /* of the last event that an earlier run wrote */
    uint64_t event_count;             /* in the open transaction */
    struct followed *next_touched;
};

/* What the stream has said of a table that holds rows. */
struct relation {
    uint32_t oid;
    struct followed *table;     /* or NULL */
    const char *wanted_columns; /* as S_LEAF_COLUMNS was when the table was read */
    struct buffer columns;      /* the same, from the stream */
    struct buffer names;        /* each with a zero byte */
    size_t column_count;
    size_t *places; /* of the stream's columns in the table; NULL until they have been matched */
};

struct follower {
    const struct follow_options *options;
    struct endpoint *target;
    struct journal *journal;
    struct outlet_topic *marks, *heartbeats;
    PGconn *control, *stream;
    char slot[NAME_MAX_BYTES + 1];
    void *relations; /* a tsearch() tree */

    PGresult *survey;
    uint64_t surveyed_position;
    int64_t survey_due_us, idle_commit_due_us;
    struct buffer warned; /* hashes of the warnings that have been logged */
    struct buffer lossy;  /* the signatures of the tables that are left out as lossy, with commas */
    uint64_t awaited_xid; /* tables are to be copied once the transactions before this one have ended */

    /* A snapshot that is open, and is copied when the stream has come to it. */
    struct endpoint *snapshot;
    uint64_t snapshot_position;
    struct buffer finished; /* of struct endpoint *, whose arenas hold definitions that are in use */

    uint64_t position;         /* of the last mark */
    uint64_t durable_position; /* of the last that is durable */
    uint64_t seen_position;    /* all commits before it have come */
    uint64_t tail_position;    /* the last commit of which an earlier run wrote events */
    uint64_t time_ms;          /* the source's, at `position` or before */
    struct buffer held_marks;  /* each with its size */
    bool journal_is_behind;

    /* The open transaction. */
    bool in_transaction;
    struct event_facts facts;
    struct followed *touched;
    struct buffer key, value, old_row, new_row;
};

/* survey.c */
PGresult *survey_take(struct follower *f, PGconn *session, struct error *err);
/* Takes a new one on the control session, and marks the tables that it shows to have changed. */
int survey_renew(struct follower *f, struct error *err);
/* The first row of a table, or -1. */
int survey_find(const PGresult *survey, const char *schema, const char *name);
/* The row after the table's last. */
int survey_table_end(const PGresult *survey, int row);
bool survey_is_wanted(const struct follower *f, const PGresult *survey, int row);
/* Whether it is wanted, and is published and has a replica identity. */
bool survey_is_ready(const struct follower *f, const PGresult *survey, int row);
/* Fails with what to change, unless every wanted table can be followed. */
int survey_check(struct follower *f, struct error *err);
/* Publishes the tables that it can, and warns of the others. */
int survey_publish(struct follower *f, struct error *err);
__attribute__((format(printf, 2, 3))) void follower_warn_once(struct follower *f, const char *format, ...);

/* slot.c */
uint64_t position_parse(const char *text);
/* Checks the server, names the slot, and keeps other followers off it. */
int slot_check_source(struct follower *f, struct error *err);
/* Makes the publication and the slot, and then opens the slot's snapshot, unless the slot can go on. */
int slot_prepare(struct follower *f, struct error *err);
/* Opens a snapshot whose position in the log is known. */
int slot_open_snapshot(struct follower *f, bool of_own_slot, struct error *err);
int slot_start_stream(struct follower *f, struct error *err);

/* tables.c */
struct relation *follower_relation(struct follower *f, uint32_t oid, struct error *err);
void relation_free(void *relation);
/* Fails if a wanted table is lossy, and that is not allowed. It changes nothing. */
int tables_check(struct follower *f, struct error *err);
/* Takes up the batches that an earlier run left. */
int tables_resume(struct follower *f, struct error *err);
/* Between transactions: drops what is gone, and opens a snapshot if a table needs copying. */
int tables_tend(struct follower *f, struct error *err);
/* The stream must have come to the snapshot, and no further. */
int tables_copy(struct follower *f, struct error *err);

/* changes.c */
int changes_take(struct follower *f, uint64_t lsn, struct slice message, struct error *err);
/* Marks that the source has come to `position` without a change. */
int changes_commit_idle(struct follower *f, uint64_t position, struct error *err);
/* Makes the events and then the marks durable. */
int changes_flush(struct follower *f, struct error *err);
int changes_read_last_mark(struct follower *f, struct error *err);
