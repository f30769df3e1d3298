/* Decides which of a table's events may be applied now, and in what order. */
#include "ingest/assembly/parts.h"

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

/* Other tables may have events of the same lost commit, so the next commit waits for them. */
static int adopt_orphan(struct sources *sources, struct follower *follower)
{
    follower_touch(sources, follower);
    follower->now.needs_commit = true;
    if (!follower->now.open)
        return 0;
    commit_doubt(sources);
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

int64_t heads_apply(struct sources *sources, struct follower *follower, int64_t limit)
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
