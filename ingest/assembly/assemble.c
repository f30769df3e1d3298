/* Cuts epochs between source transactions.
 *
 * An epoch cannot be undone in part. So a commit joins one that holds others only if enough messages are in
 * the inboxes, and otherwise streams into an epoch of its own. If it stalls even so, the epoch is undone, and
 * is made again up to that commit. */
#include "ingest/assembly/parts.h"

enum {
    /* An epoch ends sooner when the log has no more. */
    EPOCH_USUAL_US = 10000,
    EPOCH_MAX_US = 200000,
    STALL_PATIENCE_US = 50000,        /* before half a commit is undone, so that other work can go on */
    HUGE_STALL_PATIENCE_US = 5000000, /* the same, if it would have to be fetched again */
    PARK_US = 20000,
};

static int apply_free_events(struct sources *sources, size_t limit)
{
    FOR_EACH_TABLE (follower, sources) {
        size_t room = limit > sources->whole_count ? limit - sources->whole_count : 0;
        int64_t count =
            heads_apply(sources, follower, room < EVENTS_PER_TURN ? (int64_t)room : EVENTS_PER_TURN);
        if (count < 0)
            return -1;
        if (count > 0 && sources->commit.counted && follower->awaited)
            sources->waiting_since_us = sources->now_us;
    }
    return 0;
}

/* Returns whether the epoch must end before the next commit, or -1. */
static int apply_commits(struct sources *sources, size_t limit)
{
    struct commit *commit = &sources->commit;
    uint64_t last_step = sources->step_count + EVENTS_PER_TURN;
    while (commit->begun || (sources->step_count < last_step && sources->whole_count < limit)) {
        if (!commit->begun) {
            if (marks_next(sources) != 0)
                return -1;
            if (!commit->cursor)
                return 0;
            if (commit->doubtful)
                commit_doubt(sources);
            commit_count(sources);
            enum readiness readiness = commit_readiness(sources);
            if (readiness == READY_NOT || (readiness == READY_ALONE && sources->whole_count > 0))
                return readiness == READY_ALONE;
            commit_begin(sources);
        }
        int whole = commit_continue(sources);
        if (whole <= 0)
            return whole;
    }
    return 0;
}

static bool would_fetch_again(const struct sources *sources)
{
    FOR_EACH_TABLE (follower, sources)
        FOR_EACH_CURSOR (cursor, follower)
            if (cursor->inbox.released)
                return true;
    return false;
}

static int stall(struct sources *sources)
{
    if (sources->whole_count > 0) {
        sources->cut_id = sources->commit.id;
        return undo_epoch(sources, "whole transactions wait behind one that is not");
    }
    int64_t patience_us = would_fetch_again(sources) ? HUGE_STALL_PATIENCE_US : STALL_PATIENCE_US;
    if (sources->now_us - sources->stepped_us < patience_us)
        return READ_HALF_WAITING;
    sources->parked_until_us = sources->now_us + PARK_US;
    return undo_epoch(sources, "a transaction's events have not all come");
}

static int end_epoch(struct sources *sources)
{
    if (marks_take_heartbeats(sources) != 0 || loading_open_tables(sources) != 0)
        return -1;
    return sources->moved ? READ_WHOLE : READ_NOTHING;
}

/* An epoch copies each line that it touches once, so long ones clear a backlog sooner. They grow with the
 * time that the backlog has lasted, and so add little to a delay that is there anyway. */
static int64_t epoch_length_us(const struct sources *sources)
{
    int64_t length_us = sources->behind_since_us ? (sources->now_us - sources->behind_since_us) / 2 : 0;
    return length_us < EPOCH_USUAL_US ? EPOCH_USUAL_US : length_us < EPOCH_MAX_US ? length_us : EPOCH_MAX_US;
}

static int read_epoch(struct sources *sources, size_t limit)
{
    int64_t deadline_us = sources->now_us + epoch_length_us(sources);
    for (;; sources->now_us = sources->clock_us()) {
        uint64_t steps_before = sources->step_count;
        int pulled = intake_pull(sources);
        int cut = pulled < 0                                ? -1
                  : sources->moved || sources->commit.begun ? 0
                                                            : loading_rebuild_expired(sources);
        if (cut != 0)
            return cut < 0 ? -1 : READ_WHOLE;
        if (!sources->commit.begun && apply_free_events(sources, limit) != 0)
            return -1;
        cut = apply_commits(sources, limit);
        if (cut < 0)
            return -1;
        bool stepped = sources->step_count != steps_before, idle = !pulled && !stepped;
        bool late = sources->now_us >= deadline_us;
        if (stepped)
            sources->stepped_us = sources->now_us;
        if (!sources->commit.begun && (cut || idle || late || sources->whole_count >= limit)) {
            if (idle || !sources->behind_since_us)
                sources->behind_since_us = idle ? 0 : sources->began_us;
            int status = end_epoch(sources);
            return status == READ_NOTHING && !idle ? READ_NOTHING_YET : status;
        }
        if (sources->commit.begun && !stepped && (idle || late)) {
            int status = stall(sources);
            return status == READ_HALF_WAITING && !idle ? READ_HALF : status;
        }
        if (sources->commit.begun && late)
            return READ_HALF;
    }
}

int sources_read(struct sources *sources, struct transaction *transaction, size_t limit, size_t *count,
                 struct error *err)
{
    sources->transaction = transaction;
    sources->err = err;
    sources->now_us = sources->clock_us();
    if (!sources->commit.begun)
        sources->began_us = sources->now_us;
    FOR_EACH_TABLE (follower, sources)
        follower->table = NULL;
    transaction_defer(transaction);
    int status = read_epoch(sources, limit);
    if (status >= 0 && transaction_settle(transaction, err) != 0)
        status = -1;
    *count = sources->whole_count + sources->commit.begun;
    return status;
}
