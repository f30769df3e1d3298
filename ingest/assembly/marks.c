/* Reads the transaction topic, which gives the commits their order, and the heartbeats. */
#include "ingest/assembly/parts.h"

enum {
    MISSING_MARKS_PATIENCE_US = 5000000, /* for a transaction topic that was not named to appear */
    /* For an earlier END to come in another partition: if nothing tells of one, and if an event does. */
    UNKNOWN_END_PATIENCE_US = 500000,
    KNOWN_END_PATIENCE_US = 120000000,
};

bool marks_in_force(const struct sources *sources)
{
    return sources->marks &&
           (sources->marks_named || sources->now.marks_exist || !sources->unmarked_since_us ||
            sources->now_us - sources->unmarked_since_us < MISSING_MARKS_PATIENCE_US);
}

static struct commit commit_at(struct cursor *cursor)
{
    const struct mark *mark = &cursor->mark;
    return (struct commit){cursor, place_hash(mark->id), mark->is_gtid ? place_stream_of_gtid(mark->id) : 0,
                           mark->position};
}

static bool has_passed(const struct shared_state *state, const struct commit *commit)
{
    if (commit->position && state->last_position && commit->stream == state->last_stream)
        return commit->position <= state->last_position;
    return ring_has(state->commits, RECENT_COMMITS, state->commit_count, commit->id);
}

/* A connector that restarts within a transaction begins it again, and its END may count only the rest. */
static void note_begin(struct shared_state *state, uint64_t id)
{
    if (ring_has(state->begins, RECENT_BEGINS, state->begin_count, id))
        state->doubts[state->doubt_count++ % RECENT_BEGINS] = id;
    else
        state->begins[state->begin_count++ % RECENT_BEGINS] = id;
}

/* Passes over all but the END of a commit that is still to come. Returns an enum head, or -1. */
static int find_end(struct sources *sources, struct cursor *cursor)
{
    int head;
    while ((head = follower_peek(sources, sources->marks, cursor)) == HEAD_READY) {
        struct commit commit = commit_at(cursor);
        if (cursor->mark.kind == MARK_END && !has_passed(&sources->now, &commit))
            break;
        if (cursor->mark.kind == MARK_BEGIN)
            note_begin(&sources->now, commit.id);
        follower_take(sources, sources->marks, cursor);
        sources->now.marks_exist = true;
    }
    return head;
}

/* Partitions have no order among them, but PostgreSQL's events name the commit before theirs. */
static bool is_surely_next(const struct sources *sources, const struct commit *commit)
{
    int64_t patience_us = UNKNOWN_END_PATIENCE_US;
    FOR_EACH_TABLE (follower, sources)
        FOR_EACH_CURSOR (cursor, follower) {
            const struct place *place = &cursor->place;
            if (!cursor->decoded || !place->marked || !place->ranked || place->stream != commit->stream ||
                !follower->assembled || !sources->now.last_position)
                continue;
            rank before = place->previous_commit ? place->previous_commit : place->floor;
            if (place->id == commit->id && before <= sources->now.last_position)
                return true;
            if (place->id == commit->id ? place->previous_commit > 0 : place->floor < commit->position)
                patience_us = KNOWN_END_PATIENCE_US;
        }
    return sources->now_us - commit->cursor->inbox.head->arrived_us >= patience_us;
}

int marks_next(struct sources *sources)
{
    if (!sources->marks || sources->commit.cursor)
        return 0;
    struct commit first = {0};
    bool all_heard = true, all_known = true;
    FOR_EACH_CURSOR (cursor, sources->marks) {
        int head = find_end(sources, cursor);
        if (head < 0)
            return -1;
        all_heard = all_heard && head == HEAD_READY;
        all_known = all_known && (head == HEAD_READY || (!cursor->inbox.head && cursor_drained(cursor)));
        if (head == HEAD_READY && (!first.cursor || cursor->mark.position < first.position))
            first = commit_at(cursor);
    }
    if (!first.cursor || !all_known)
        return 0;
    if (sources->waiting_id != first.id) {
        sources->waiting_id = first.id;
        sources->waiting_since_us = sources->now_us;
    }
    if (!all_heard && !is_surely_next(sources, &first))
        return 0;
    first.doubtful = sources->settled_id == first.id ||
                     ring_has(sources->now.doubts, RECENT_BEGINS, sources->now.doubt_count, first.id);
    sources->commit = first;
    return 0;
}

void marks_introduce(const struct sources *sources, struct follower *follower)
{
    struct follower_state *state = &follower->now;
    state->gapped = sources->now.commit_count > 0;
    state->debt_after = sources->now.last_position;
    for (const char *dot = follower->source->name; follower->assembled && (dot = strchr(dot, '.'));) {
        uint64_t collection = place_hash(slice_of_string(++dot));
        const struct mention *mention = &sources->mentions[mention_slot(collection)];
        if (mention->collection != collection ||
            follower_began_after(follower, sources->now.last_stream, mention->position))
            continue;
        state->owed_id = mention->id;
        state->owed_count = state->owed_left = mention->event_count;
    }
    follower->published = *state;
}

void marks_finish_commit(struct sources *sources)
{
    struct shared_state *state = &sources->now;
    const struct commit *commit = &sources->commit;
    const struct mark *mark = &commit->cursor->mark;
    state->marks_exist = true;
    state->commits[state->commit_count++ % RECENT_COMMITS] = commit->id;
    for (size_t i = 0; i < mark->collection_count; i++) {
        uint64_t collection = place_hash(mark->collections[i].name);
        sources->mentions[mention_slot(collection)] =
            (struct mention){collection, commit->id, mark->collections[i].event_count, commit->position};
    }
    state->last_stream = commit->stream;
    state->last_position = commit->position;
    if (!mark->is_gtid && commit->position > state->streamed_to)
        state->streamed_to = commit->position;
    if (mark->connector == CONNECTOR_POSTGRESQL)
        progress_reach_lsn(&state->progress, (uint64_t)commit->position);
    else
        progress_reach_gtid(&state->progress, mark->id);
    if (mark->time_ms < INT64_MAX / 1000)
        progress_reach_time(&state->progress, mark->time_ms * 1000);
    follower_take(sources, sources->marks, commit->cursor);
    sources->commit = (struct commit){0};
}

/* A heartbeat has no position, so it speaks only for a node that has applied all that it knows of. */
static bool has_applied_all(const struct sources *sources)
{
    FOR_EACH_FOLLOWER (follower, sources) {
        if (follower == sources->heartbeats || (follower->table_id && !follower->now.open))
            continue;
        FOR_EACH_CURSOR (cursor, follower)
            if (cursor->inbox.head || cursor->lost || cursor->detached)
                return false;
        if (!follower_drained(follower))
            return false;
    }
    return true;
}

int marks_take_heartbeats(struct sources *sources)
{
    if (!sources->heartbeats)
        return 0;
    FOR_EACH_CURSOR (cursor, sources->heartbeats) {
        if (!cursor->inbox.head || !has_applied_all(sources))
            continue;
        int head;
        while ((head = follower_peek(sources, sources->heartbeats, cursor)) == HEAD_READY) {
            if (cursor->mark.kind == MARK_HEARTBEAT && cursor->mark.time_ms < INT64_MAX / 1000)
                progress_reach_time(&sources->now.progress, cursor->mark.time_ms * 1000);
            follower_take(sources, sources->heartbeats, cursor);
        }
        if (head < 0)
            return -1;
    }
    return 0;
}
