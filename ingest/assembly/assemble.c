/* Cuts epochs between source transactions.
 *
 * An epoch cannot be undone in part. So a commit joins one that holds others only if enough messages are in
 * the inboxes, and otherwise streams into an epoch of its own. If it stalls even so, the epoch is undone, and
 * is made again up to that commit. */
#include "ingest/assembly/parts.h"

#include "base/log.h"

enum {
    /* An epoch ends sooner when the log has no more. */
    EPOCH_USUAL_US = 10000,
    EPOCH_MAX_US = 200000,
    EVENTS_PER_TURN = 256,
    START_PATIENCE_US = 20000,        /* for a commit's events to come, before it begins without them */
    STALL_PATIENCE_US = 50000,        /* before half a commit is undone, so that other work can go on */
    HUGE_STALL_PATIENCE_US = 5000000, /* the same, if it would have to be fetched again */
    PARK_US = 20000,
    LOADING_PATIENCE_US = 1000000, /* for the events of a table that is loading, or may have been skipped */
    GAP_PATIENCE_US = 10000000,    /* for those that may have been compacted away */
};

enum timing {
    TIMING_FREE,   /* of no commit, or of one that has passed */
    TIMING_ORPHAN, /* of a commit that has no END, before the one whose turn it is */
    TIMING_CURRENT,
    TIMING_LATER,
};

static bool precedes(const struct place *place, uint64_t stream, rank position)
{
    return place->stream == stream && place->floor < position;
}

/* An event that does not name the commit before its own is known to be past only by its id. But a table that
 * is loading has nothing to lose by a guess, since the commit will find its events missing. */
static bool is_past(const struct sources *sources, const struct follower *follower, const struct place *place)
{
    const struct shared_state *state = &sources->now;
    bool lower = precedes(place, state->last_stream, state->last_position);
    if (place->ranked && lower)
        return true;
    if (place->ranked && place->stream == state->last_stream && place->floor > state->last_position)
        return false;
    if (place->id == last_commit_id(state))
        return true;
    if (place->ranked && place->stream == state->last_stream)
        return false;
    if (lower && !follower->now.open && !sources->commit.cursor && follower_drained(sources->marks))
        return true;
    return ring_has(state->commits, RECENT_COMMITS, state->commit_count, place->id);
}

static enum timing timing_of(struct sources *sources, const struct follower *follower,
                             const struct cursor *cursor)
{
    const struct place *place = &cursor->place;
    const struct commit *commit = &sources->commit;
    if (!place->marked || !follower->assembled || !marks_in_force(sources))
        return TIMING_FREE;
    if (commit->cursor && place->id == commit->id)
        return TIMING_CURRENT;
    if (is_past(sources, follower, place) || watermark_has_passed(&cursor->now, place))
        return TIMING_FREE;
    bool sure = place->ranked || (!follower->now.open && commit->begun && follower->taken < follower->wanted);
    if (commit->cursor && sure && precedes(place, commit->stream, commit->position))
        return TIMING_ORPHAN;
    if (!sources->now.marks_exist && !commit->cursor && !sources->unmarked_since_us &&
        follower_drained(sources->marks))
        sources->unmarked_since_us = sources->now_us;
    return TIMING_LATER;
}

static void doubt_commit(struct sources *sources)
{
    sources->commit.doubtful = true;
    if (sources->settled_id != sources->commit.id)
        intake_raise_barrier(sources);
    sources->settled_id = sources->commit.id;
}

/* Other tables may have events of the same lost commit, so the next commit waits for them. */
static int adopt_orphan(struct sources *sources, struct follower *follower)
{
    follower_touch(sources, follower);
    follower->now.needs_commit = true;
    if (!follower->now.open)
        return 0;
    doubt_commit(sources);
    return loading_close(sources, follower);
}

/* A table's events in one commit are numbered, and are applied in that order, whatever their partitions. */
static bool is_next_in_commit(const struct sources *sources, const struct follower *follower,
                              const struct place *place)
{
    return sources->commit.begun && (place->table_order <= follower->taken + follower->now.credit + 1 ||
                                     !follower->awaited || sources->commit.doubtful);
}

/* Finds the head that may be applied and comes first. Returns 1, 0 if there is none, or -1. */
static int choose_head(struct sources *sources, struct follower *follower, struct cursor **chosen,
                       enum timing *chosen_timing)
{
    bool found = false;
    FOR_EACH_CURSOR (cursor, follower) {
        int head = follower_peek(sources, follower, cursor);
        if (head < 0)
            return -1;
        if (head == HEAD_NONE && cursor->end_offset == NEVER)
            return 0; /* Its backlog may hold something earlier. */
        if (head != HEAD_READY)
            continue;
        enum timing timing = timing_of(sources, follower, cursor);
        if (timing == TIMING_LATER ||
            (timing == TIMING_CURRENT && !is_next_in_commit(sources, follower, &cursor->place)) ||
            (found && place_compare(&cursor->place, &(*chosen)->place) >= 0))
            continue;
        found = true;
        *chosen = cursor;
        *chosen_timing = timing;
    }
    return found;
}

/* Applies up to `limit` of a table's events, and returns how many, or -1. */
static int64_t apply_some(struct sources *sources, struct follower *follower, int64_t limit)
{
    int64_t count = 0;
    for (; count < limit; count++) {
        struct cursor *cursor = NULL;
        enum timing timing = TIMING_FREE;
        int status = choose_head(sources, follower, &cursor, &timing);
        if (status > 0 && timing == TIMING_ORPHAN && adopt_orphan(sources, follower) != 0)
            return -1;
        sources->whole_count += status > 0 && !sources->commit.begun;
        if (status > 0)
            status = follower_apply(sources, follower, cursor);
        if (status <= 0)
            return status < 0 ? -1 : count;
    }
    return count;
}

/* As after a restart: it is loading, but has missed no commit. */
static bool is_in_step(const struct follower_state *state)
{
    return state->has_marked && !state->gapped && !state->snapshotting;
}

/* A table that is loading holds up the commits only if it keeps up, or if nothing is served anyway. */
static void count_commit(struct sources *sources)
{
    const struct mark *mark = &sources->commit.cursor->mark;
    bool serving = false;
    FOR_EACH_TABLE (follower, sources) {
        serving = serving || (follower->assembled && follower->now.open);
        follower->wanted = follower->taken = follower->unsure = 0;
    }
    for (size_t i = 0; i < mark->collection_count; i++) {
        const struct collection_count *collection = &mark->collections[i];
        uint64_t hash = place_hash(collection->name);
        FOR_EACH_TABLE (follower, sources)
            if (follower->assembled &&
                !follower_began_after(follower, sources->commit.stream, mark->position) &&
                follower_is_counted_as(follower, collection->name, hash))
                follower->wanted +=
                    collection->event_count < INT64_MAX >> 20 ? collection->event_count : INT64_MAX >> 20;
    }
    FOR_EACH_TABLE (follower, sources)
        follower->awaited =
            follower->assembled && (follower->wanted > 0 || sources->commit.doubtful) &&
            (follower->now.open || !serving || is_in_step(&follower->now) || follower_drained(follower));
    sources->commit.counted = true;
}

/* What keeps a table from giving the commit more events. */
struct shortage {
    size_t unread;
    bool any_full, any_stopped, any_blocked, any_gap;
    bool all_blocked; /* each partition has moved on to later events */
    bool dry;         /* each has, or has been read to its end */
};

static struct shortage shortage_of(const struct follower *follower)
{
    struct shortage shortage = {.all_blocked = follower->source->partition_count > 0,
                                .dry = follower->source->announced_count >= 0};
    FOR_EACH_CURSOR (cursor, follower) {
        const struct message *head = cursor->inbox.head;
        bool stopped = cursor->stop && (!head || head->offset == cursor->stop_offset);
        bool blocked = cursor->decoded && cursor->place.marked && !stopped;
        shortage.unread += cursor->inbox.unread_events;
        shortage.any_full = shortage.any_full || cursor->full;
        shortage.any_stopped = shortage.any_stopped || stopped;
        shortage.any_blocked = shortage.any_blocked || blocked;
        shortage.any_gap = shortage.any_gap || (head && cursor->gap_offset >= head->offset);
        shortage.all_blocked = shortage.all_blocked && blocked;
        shortage.dry =
            shortage.dry && (blocked || stopped || (!head && cursor_drained(cursor) && !cursor->detached));
    }
    return shortage;
}

static int64_t waited_us(const struct sources *sources)
{
    return sources->now_us - sources->waiting_since_us;
}

/* Whether a loading table's missing events are taken to be gone: compacted away, or expired. */
static bool stops_waiting(const struct sources *sources, const struct follower *follower,
                          const struct shortage *shortage)
{
    const struct follower_state *state = &follower->now;
    if (state->open || !shortage->dry)
        return false;
    if (is_in_step(state) && !state->has_gaps && !shortage->any_gap)
        return waited_us(sources) >= GAP_PATIENCE_US;
    return state->impatient || !follower_drained(follower) || waited_us(sources) >= LOADING_PATIENCE_US;
}

enum readiness { READY_NOT, READY_ALONE, READY };

static enum readiness readiness_of(const struct sources *sources)
{
    const struct commit *commit = &sources->commit;
    if (commit->id == sources->halted_id || sources->now_us < sources->parked_until_us ||
        (commit->doubtful && sources->barrier_us))
        return READY_NOT;
    enum readiness readiness = commit->id == sources->cut_id || commit->doubtful ? READY_ALONE : READY;
    FOR_EACH_TABLE (follower, sources) {
        if (!follower->awaited)
            continue;
        struct shortage shortage = shortage_of(follower);
        if ((int64_t)shortage.unread >= follower->wanted || stops_waiting(sources, follower, &shortage))
            continue;
        if (!shortage.any_full && (waited_us(sources) < START_PATIENCE_US || !shortage.dry))
            return READY_NOT;
        readiness = READY_ALONE;
    }
    return readiness;
}

static void begin_commit(struct sources *sources)
{
    sources->commit.begun = true;
    sources->stepped_us = sources->now_us;
    FOR_EACH_TABLE (follower, sources) {
        struct follower_state *state = &follower->now;
        if (follower->wanted == 0)
            continue;
        follower_touch(sources, follower);
        state->owed_id = sources->commit.id;
        state->owed_count = state->owed_left = follower->wanted;
        state->debt += follower->wanted;
        state->gapped = state->gapped || !follower->awaited;
        FOR_EACH_CURSOR (cursor, follower) /* It may have taken them before there was a transaction topic. */
            if (cursor->now.id == state->owed_id && cursor->now.latest_table_order >= follower->wanted) {
                follower->taken = follower->wanted;
                state->owed_left = state->debt = 0;
            }
    }
}

/* After a restart within the transaction, the count is met by the last event of the connector's last run. */
static bool has_all_of_doubtful(const struct sources *sources, const struct follower *follower,
                                const struct shortage *shortage)
{
    bool has_last = follower->wanted == 0;
    FOR_EACH_CURSOR (cursor, follower)
        has_last = has_last || (cursor->now.id == sources->commit.id &&
                                cursor->now.latest_table_order == follower->wanted);
    int64_t missing = follower->wanted - follower->taken - follower->now.credit;
    if (shortage->all_blocked)
        return missing <= follower->unsure;
    if (waited_us(sources) < GAP_PATIENCE_US)
        return shortage->dry && has_last && missing <= 0;
    return shortage->dry && missing <= (has_last ? follower->unsure : 0);
}

enum share { SHARE_MISSING, SHARE_WHOLE, SHARE_GONE, SHARE_STOPPED };

static enum share share_of(const struct sources *sources, const struct follower *follower)
{
    bool doubtful = sources->commit.doubtful;
    if (!doubtful && follower->taken >= follower->wanted)
        return SHARE_WHOLE;
    struct shortage shortage = shortage_of(follower);
    if (shortage.any_stopped && follower->wanted > 0)
        return SHARE_STOPPED;
    if (doubtful && !sources->barrier_us && has_all_of_doubtful(sources, follower, &shortage))
        return SHARE_WHOLE;
    if (!doubtful && follower->taken + follower->now.credit >= follower->wanted && shortage.dry &&
        (shortage.all_blocked || waited_us(sources) >= LOADING_PATIENCE_US))
        return SHARE_WHOLE;
    if (shortage.all_blocked || stops_waiting(sources, follower, &shortage) ||
        (shortage.dry && shortage.any_gap && waited_us(sources) >= GAP_PATIENCE_US))
        return SHARE_GONE;
    return SHARE_MISSING;
}

/* The table goes on without them, and serves nothing until a later commit has found all its events. */
static int give_up_share(struct sources *sources, struct follower *follower)
{
    follower_touch(sources, follower);
    follower->awaited = false;
    follower->now.gapped = true;
    follower->now.impatient = follower_drained(follower);
    if (!follower->now.open)
        return 0;
    log_line(LOG_WARNING, "topic \"%s\" lacks events of a transaction, so \"%s.%s\" is loading again",
             follower->source->name, follower->schema, follower->name);
    return loading_close(sources, follower);
}

static int undo(struct sources *sources, const char *reason)
{
    return error_set(sources->err, "40000", NULL, "the epoch is undone, because %s", reason);
}

static void finish_commit(struct sources *sources)
{
    FOR_EACH_TABLE (follower, sources) {
        struct follower_state *state = &follower->now;
        if (follower->awaited && follower->wanted > 0) {
            follower_touch(sources, follower);
            int64_t missing = follower->wanted > follower->taken ? follower->wanted - follower->taken : 0;
            state->owed_left = 0;
            state->credit = state->credit > missing ? state->credit - missing : 0;
            state->debt = state->debt > missing && !state->open ? state->debt - missing : 0;
        }
        if (state->needs_commit)
            follower_touch(sources, follower);
        state->needs_commit = false;
    }
    marks_finish_commit(sources);
    sources->whole_count++;
}

/* Returns whether the commit is whole, or -1. */
static int continue_commit(struct sources *sources)
{
    bool whole = true;
    FOR_EACH_TABLE (follower, sources) {
        if (!follower->awaited)
            continue;
        int64_t count = apply_some(sources, follower, EVENTS_PER_TURN);
        if (count < 0)
            return -1;
        enum share share = count == EVENTS_PER_TURN ? SHARE_MISSING : share_of(sources, follower);
        if (share == SHARE_STOPPED) {
            sources->halted_id = sources->commit.id;
            sources->report_due = true;
            return undo(sources, "a transaction has a bad event");
        }
        if (share == SHARE_GONE && give_up_share(sources, follower) != 0)
            return -1;
        whole = whole && share != SHARE_MISSING;
    }
    if (whole)
        finish_commit(sources);
    return whole;
}

static int apply_free_events(struct sources *sources, size_t limit)
{
    FOR_EACH_TABLE (follower, sources) {
        size_t room = limit > sources->whole_count ? limit - sources->whole_count : 0;
        int64_t count =
            apply_some(sources, follower, room < EVENTS_PER_TURN ? (int64_t)room : EVENTS_PER_TURN);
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
                doubt_commit(sources);
            count_commit(sources);
            enum readiness readiness = readiness_of(sources);
            if (readiness == READY_NOT || (readiness == READY_ALONE && sources->whole_count > 0))
                return readiness == READY_ALONE;
            begin_commit(sources);
        }
        int whole = continue_commit(sources);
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
        return undo(sources, "whole transactions wait behind one that is not");
    }
    int64_t patience_us = would_fetch_again(sources) ? HUGE_STALL_PATIENCE_US : STALL_PATIENCE_US;
    if (sources->now_us - sources->stepped_us < patience_us)
        return READ_HALF_WAITING;
    sources->parked_until_us = sources->now_us + PARK_US;
    return undo(sources, "a transaction's events have not all come");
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
    int status = read_epoch(sources, limit);
    *count = sources->whole_count + sources->commit.begun;
    return status;
}
