/* One source transaction's turn: what it wants of each table, and whether that has come, or never will. */
#include "ingest/assembly/parts.h"

#include "base/log.h"

enum {
    START_PATIENCE_US = 20000,     /* for a commit's events to come, before it begins without them */
    LOADING_PATIENCE_US = 1000000, /* for the events of a table that is loading, or may have been skipped */
    GAP_PATIENCE_US = 10000000,    /* for those that may have been compacted away */
};

void commit_doubt(struct sources *sources)
{
    sources->commit.doubtful = true;
    if (sources->settled_id != sources->commit.id)
        intake_raise_barrier(sources);
    sources->settled_id = sources->commit.id;
}

/* As after a restart: it is loading, but has missed no commit. */
static bool is_in_step(const struct follower_state *state)
{
    return state->has_marked && !state->gapped && !state->snapshotting;
}

/* A table that is loading holds up the commits only if it keeps up, or if nothing is served anyway. */
void commit_count(struct sources *sources)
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

enum readiness commit_readiness(const struct sources *sources)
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

void commit_begin(struct sources *sources)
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

int commit_continue(struct sources *sources)
{
    bool whole = true;
    FOR_EACH_TABLE (follower, sources) {
        if (!follower->awaited)
            continue;
        int64_t count = heads_apply(sources, follower, EVENTS_PER_TURN);
        if (count < 0)
            return -1;
        enum share share = count == EVENTS_PER_TURN ? SHARE_MISSING : share_of(sources, follower);
        if (share == SHARE_STOPPED) {
            sources->halted_id = sources->commit.id;
            sources->report_due = true;
            return undo_epoch(sources, "a transaction has a bad event");
        }
        if (share == SHARE_GONE && give_up_share(sources, follower) != 0)
            return -1;
        whole = whole && share != SHARE_MISSING;
    }
    if (whole)
        finish_commit(sources);
    return whole;
}
