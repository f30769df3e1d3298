/* ingest/assembly/parts.h: what the files behind ingest/sources.h share.
 *
 *   log --intake.c--> an inbox for each table and partition --follower.c--> the open epoch
 *                     an inbox for each partition of the transaction topic --marks.c--> the next commit
 *
 * assemble.c cuts the epochs, and lets the commits take turns. A commit (commit.c) takes its events from the
 * heads of the inboxes (heads.c) until the counts in its END are met. Events of later commits stay where they
 * are, and a full inbox pauses its partition. All other events (snapshots, tables without transactions, the
 * past of a new table) pass freely between commits. loading.c decides when a table may be read.
 *
 * Whatever moves with the epoch exists twice, as `now` and `published`. */
#pragma once

#include "ingest/apply.h"
#include "ingest/assembly/inbox.h"
#include "ingest/assembly/place.h"
#include "ingest/format/decoder.h"
#include "ingest/log/frames.h"
#include "ingest/sources.h"
#include "ingest/status_board.h"

#define NEVER INT64_MAX

enum { RECENT_COMMITS = 1024, RECENT_BEGINS = 32, MENTION_SLOTS = 1024, EVENTS_PER_TURN = 256 };

enum head {
    HEAD_NONE, /* the inbox is empty, or its first message cannot be decoded yet */
    HEAD_READY,
    HEAD_STOPPED,
};

/* One reader's way through one partition. */
struct cursor {
    struct inbox inbox;
    struct watermark now, published;
    bool full;          /* it wants no more for now */
    bool detached;      /* the log has moved on without it */
    int64_t end_offset; /* where the partition ended when that was last asked; NEVER until the log has said */
    int64_t first_offset; /* what the table's rows need of the log: OFFSET_START, unless it is a replica */
    int64_t gap_offset;   /* of the last message that came after a gap */

    struct decoder *decoder;
    const struct message *decoded; /* the message that the next three are of */
    struct event event;
    struct mark mark;
    struct place place;
    int64_t retry_us;

    int64_t stop_offset; /* or NEVER */
    struct error *lost;  /* why the log cannot go on beyond the inbox, or NULL */
    bool expired;        /* it must start again, from what the log still has */
    struct reject_row *stop;

    int64_t batch_first, batch_last,
        batch_rows; /* in the open epoch; `batch_first` is -1 if nothing was taken */
};

struct follower_state {
    bool open;
    bool has_rows;
    bool has_marked,
        has_unmarked; /* whether any streamed event had a transaction block, and the last had none */
    bool snapshotting;
    bool delimited;    /* a snapshot's first row was marked, so the connector marks the last too */
    bool cut_short;    /* its snapshot was taken to be over, though the last row had not come */
    bool steady;       /* its last two snapshot rows had the same position */
    bool unswept;      /* this snapshot's first row was waited for in vain */
    bool unsettled;    /* a snapshot has ended, whose rows may still be on their way */
    bool gapped;       /* some commit passed while it was loading, without all its events being seen */
    bool needs_commit; /* it has taken events whose END is gone */
    bool impatient;    /* events were waited for in vain, and none has come since */
    rank snapshot_at;
    uint64_t owed_id; /* the last commit that named the table */
    int64_t owed_count, owed_left;
    int64_t debt; /* events that all commits since `debt_after` have counted, and that have not come */
    rank debt_after;
    bool has_gaps;          /* its offsets do, so that events may be gone for good */
    int64_t credit;         /* messages that were passed over, and may have been events */
    uint64_t snapshot_rows; /* since the opening, if ectype's clone writes the topic */
    struct watermark mark;  /* across partitions, for rows without a key, which may come again in another */
};

struct skip {
    uint32_t table_id;
    int32_t partition;
    int64_t offset;
    bool durable, reported;
};

/* A table's reader, or that of the transaction or heartbeat topic, whose `table_id` is 0. */
struct follower {
    struct follower *next;
    struct source *source;
    uint32_t table_id;
    char schema[NAME_MAX_BYTES + 1], name[NAME_MAX_BYTES + 1];
    const struct table *table; /* as of `catalog_version` */
    uint64_t catalog_version;
    struct applier *applier;
    uint32_t applier_basis; /* the table's change_basis() that it was made for */
    struct cursor *cursors;
    struct follower_state now, published;
    bool moved, rewinding; /* in the open epoch; the second sends its cursors back to the start */

    bool assembled;            /* its events belong to the source of the transaction topic */
    struct buffer collections; /* the hashes of the names under which ENDs count its events */
    uint64_t last_collection;
    rank copied_at; /* of a table that ectype's clone has announced: commits up to it are in its snapshot */
    rank seeded_at; /* the same, of a replica */
    uint64_t seeded_stream;

    /* In the commit whose turn it is. */
    int64_t wanted, taken, unsure;
    bool awaited;

    int64_t debt_since_us, sweep_wait_us, skip_logged_us;
};

struct feed {
    bool held;
    int64_t end_offset; /* the highest that the log has told of */
};

struct source {
    struct source *next;
    char name[TOPIC_MAX_BYTES + 1];
    struct log_topic *topic;
    struct feed *feeds;
    int32_t partition_count; /* of feeds, and of each follower's cursors */
    int32_t announced_count; /* -1 until the log knows */
};

/* A source transaction, as its END tells of it. */
struct commit {
    struct cursor *cursor; /* whose head that END is; NULL if no commit has its turn */
    uint64_t id, stream;
    rank position;
    bool doubtful; /* its counts may be too low */
    bool counted;  /* the followers know what it wants of them */
    bool begun;    /* the open epoch holds some of it */
};

struct shared_state {
    uint64_t last_stream;
    rank last_position;
    uint64_t commits[RECENT_COMMITS], commit_count; /* rings of ids */
    uint64_t begins[RECENT_BEGINS], begin_count;
    uint64_t doubts[RECENT_BEGINS], doubt_count;
    bool marks_exist;
    rank snapshot_at, streamed_to; /* how far any table's snapshot rows, and the stream, have come */
    bool snapshot_ended;           /* that at `snapshot_at` */
    struct progress progress;
    uint64_t batch;
};

/* The last commit that named a source table, for a table that is declared later. */
struct mention {
    uint64_t collection, id;
    int64_t event_count;
    rank position;
};

struct sources {
    struct shared_state now, published;
    struct commit commit;

    struct event_log *log;
    struct status *status;
    struct schema_registry *registry;
    int64_t (*clock_us)(void);
    char prefix[TOPIC_MAX_BYTES + 1];
    bool marks_named; /* the user named the marks, so they are waited for even before there are any */
    bool keeps_tables_open;
    struct source *topics;
    struct follower *followers; /* of tables, and then the next two */
    struct follower *marks, *heartbeats;
    int (*log_skip)(void *context, struct slice skip, struct error *err); /* NULL for the file */
    void *skip_context;
    struct frame_file skip_file;
    struct buffer skips; /* of struct skip */

    /* The open epoch. */
    struct transaction *transaction;
    struct error *err;
    bool moved;
    size_t whole_count; /* of commits and free events */
    uint64_t step_count;
    int64_t now_us, began_us, stepped_us;

    /* These outlast an epoch that is undone. */
    struct mention mentions[MENTION_SLOTS];
    uint64_t waiting_id, halted_id, cut_id, settled_id; /* of commits */
    int64_t waiting_since_us, parked_until_us;
    int64_t unmarked_since_us; /* since when events have waited for a transaction topic that does not exist */
    int64_t barrier_us;        /* when to ask where every partition ends; 0 if that is not due */
    int64_t last_catching_up_us;
    int64_t behind_since_us; /* since when every epoch has left work over; 0 if the last did not */
    int64_t reported_us;
    bool commit_waits, paused, report_due;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared.
#define FOR_EACH_FOLLOWER(each, sources)                                                                     \
    for (struct follower *each = (sources)->followers; each; each = each->next)
#define FOR_EACH_TABLE(each, sources)                                                                        \
    for (struct follower *each = (sources)->followers; each && each->table_id; each = each->next)
#define FOR_EACH_CURSOR(each, owner)                                                                         \
    for (struct cursor *each = (owner)->cursors; each < (owner)->cursors + (owner)->source->partition_count; \
         each++)
// NOLINTEND(bugprone-macro-parentheses)

static inline int32_t partition_of(const struct follower *follower, const struct cursor *cursor)
{
    return (int32_t)(cursor - follower->cursors);
}

/* Whether it has taken all that the partition held when that was last asked. */
static inline bool cursor_drained(const struct cursor *cursor)
{
    const struct message *head = cursor->inbox.head;
    return cursor->end_offset != NEVER && (!head || head->offset >= cursor->end_offset);
}

static inline size_t mention_slot(uint64_t collection)
{
    return (collection >> 1) % MENTION_SLOTS;
}

static inline uint64_t last_commit_id(const struct shared_state *state)
{
    return state->commits[(state->commit_count + RECENT_COMMITS - 1) % RECENT_COMMITS];
}

/* Whether the rows that the table began with hold a commit. */
static inline bool follower_began_after(const struct follower *follower, uint64_t stream, rank position)
{
    return (follower->copied_at && position <= follower->copied_at) ||
           (follower->seeded_at && stream == follower->seeded_stream && position <= follower->seeded_at);
}

static inline void follower_touch(struct sources *sources, struct follower *follower)
{
    follower->moved = sources->moved = true;
}

static inline int undo_epoch(struct sources *sources, const char *reason)
{
    return error_set(sources->err, "40000", NULL, "the epoch is undone, because %s", reason);
}

/* intake.c */
int intake_grow(struct sources *sources, struct source *source, int32_t partition_count, struct error *err);
void cursor_init(struct cursor *cursor);
/* Drops what was fetched, and reads on from `offset`. */
void cursor_restart(struct cursor *cursor, int64_t offset);
/* Moves some messages from the log to the inboxes. Returns whether there were any, or -1. */
int intake_pull(struct sources *sources);
/* A moment from now, asks anew where every partition ends. What is on its way will have come by then. */
void intake_raise_barrier(struct sources *sources);
bool follower_drained(const struct follower *follower);

/* follower.c */
const struct table *follower_table(struct sources *sources, struct follower *follower);
/* Decodes the head, unless it has been. Returns an enum head, or -1. */
int follower_peek(struct sources *sources, struct follower *follower, struct cursor *cursor);
void follower_take(struct sources *sources, struct follower *follower, struct cursor *cursor);
/* Applies the head, or passes over it if it is a repeat or is to be skipped. Returns 1, 0 if it must wait or
 * has stopped the cursor, or -1 if the epoch must be undone. */
int follower_apply(struct sources *sources, struct follower *follower, struct cursor *cursor);
bool follower_is_counted_as(const struct follower *follower, struct slice collection, uint64_t hash);

/* heads.c */
/* Applies up to `limit` of a table's events, and returns how many, or -1. */
int64_t heads_apply(struct sources *sources, struct follower *follower, int64_t limit);

/* commit.c: of the commit whose turn it is. */
/* Its counts may be too low. */
void commit_doubt(struct sources *sources);
/* Tells each follower how many events the commit wants of it. */
void commit_count(struct sources *sources);
enum readiness { READY_NOT, READY_ALONE /* in an epoch of its own */, READY };
enum readiness commit_readiness(const struct sources *sources);
void commit_begin(struct sources *sources);
/* Applies some of its events. Returns whether it is now whole, or -1. */
int commit_continue(struct sources *sources);

/* rejects.c */
int skips_open(struct sources *sources, const struct sources_options *options, struct error *err);
/* Whether the head is to be passed over. */
bool skips_have(struct sources *sources, const struct follower *follower, const struct cursor *cursor);
void skips_forget_passed(struct sources *sources);
/* Deals with the fault in `sources->err`. Returns 1 if the head is to be skipped, 0 if the cursor has
 * stopped, or -1 if memory is short. `undone` says that the epoch will be, so that the event will come again.
 */
int reject_head(struct sources *sources, struct follower *follower, struct cursor *cursor, bool undone);
void reject_expired(struct sources *sources, const struct follower *follower, const struct cursor *cursor);

/* marks.c */
/* Finds the commit whose turn it is, if there is one. Returns 0 or -1. */
int marks_next(struct sources *sources);
void marks_finish_commit(struct sources *sources);
/* Tells a new reader what it has missed. */
void marks_introduce(const struct sources *sources, struct follower *follower);
int marks_take_heartbeats(struct sources *sources);
/* Whether events should wait for their END. */
bool marks_in_force(const struct sources *sources);

/* loading.c */
int loading_block(const struct follower *follower, struct transaction *transaction, const struct table *table,
                  struct error *err);
int loading_close(struct sources *sources, struct follower *follower);
/* Prepares for a row of a snapshot. Returns 1, 0 if the row must wait, or -1. */
int loading_take_snapshot_row(struct sources *sources, struct follower *follower, const struct place *place);
void loading_note_streamed(struct sources *sources, struct follower *follower, const struct place *place);
/* Returns whether some reader has lost messages and starts again, or -1. */
int loading_rebuild_expired(struct sources *sources);
int loading_open_tables(struct sources *sources);

/* saved.c */
/* Gives a new reader what sources_saved_start() made. */
int follower_start_from(struct sources *sources, struct follower *follower, struct slice start,
                        struct error *err);

/* report.c */
void report_batch(struct sources *sources);
void report_sources(struct sources *sources);
