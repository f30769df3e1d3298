/* When a table may be read. It is loading from its creation, from a restart, from a new snapshot, and from
 * any gap in its events. It opens once it holds just what the source held at the last commit. */
#include "ingest/assembly/parts.h"

#include "base/log.h"
#include "ingest/discovery/announcement.h"

#include <stdio.h>

enum { FIRST_ROW_PATIENCE_US = 2000000, DEBT_PATIENCE_US = 120000000 };

int loading_block(const struct follower *follower, struct transaction *transaction, const struct table *table,
                  struct error *err)
{
    char reason[TOPIC_MAX_BYTES + 64];
    snprintf(reason, sizeof reason, "it is still loading from topic \"%s\"", follower->source->name);
    return transaction_block_table(transaction, table, reason, err);
}

int loading_close(struct sources *sources, struct follower *follower)
{
    follower_touch(sources, follower);
    follower->now.open = false;
    return loading_block(follower, sources->transaction, follower_table(sources, follower), sources->err);
}

static int empty_table(struct sources *sources, struct follower *follower)
{
    follower_touch(sources, follower);
    follower->now.has_rows = false;
    follower->now.mark = (struct watermark){0};
    FOR_EACH_CURSOR (cursor, follower)
        cursor->now = follower->now.mark;
    return transaction_truncate(sources->transaction, follower_table(sources, follower), sources->err);
}

static bool is_first(const struct place *place)
{
    return place->snapshot == SNAPSHOT_FIRST || place->snapshot == SNAPSHOT_FIRST_IN_TABLE;
}

static bool is_last(const struct place *place)
{
    return place->snapshot == SNAPSHOT_LAST || place->snapshot == SNAPSHOT_LAST_IN_TABLE;
}

/* Whether a row that is not marked as the first belongs to another snapshot than the row before it. */
static bool begins_anew(const struct follower_state *state, rank at)
{
    if (state->snapshotting)
        return state->steady && at > state->snapshot_at;
    return !state->cut_short || at != state->snapshot_at;
}

/* Rows that were deleted between two snapshots go only if the table is emptied. That is safe if the snapshot
 * is seen from its first row, which is marked as the last if it is the only one. Without a key it is the only
 * way not to double the rows. */
static bool replaces_table(struct sources *sources, struct follower *follower, const struct place *place)
{
    const struct follower_state *state = &follower->now;
    rank at = place_extent(place);
    bool only_row = is_last(place) && begins_anew(state, at);
    if (follower->source->partition_count > 1)
        return at > state->snapshot_at && (only_row || (is_first(place) && !state->unswept));
    bool keyless = follower_table(sources, follower)->key.column_count == 0;
    return is_first(place) || only_row || (keyless && begins_anew(state, at));
}

/* Events do not tell whether the stream goes on from just where a later snapshot was read. */
static int sweep(struct sources *sources, struct follower *follower, const struct place *place)
{
    if (!place->rising)
        log_line(LOG_WARNING,
                 "topic \"%s\" has a second snapshot. Unless it came with a new replication slot, the stream "
                 "may repeat changes that it holds, which doubles rows that have no primary key",
                 follower->source->name);
    return empty_table(sources, follower);
}

/* The first row of a new snapshot may come late, in another partition. */
static bool awaits_first_row(struct sources *sources, struct follower *follower, const struct place *place)
{
    struct follower_state *state = &follower->now;
    if (follower->source->partition_count == 1 || !state->has_rows || state->unswept || is_first(place) ||
        place_extent(place) <= state->snapshot_at)
        return false;
    if (!follower->sweep_wait_us)
        follower->sweep_wait_us = sources->now_us;
    state->unswept = sources->now_us - follower->sweep_wait_us >= FIRST_ROW_PATIENCE_US;
    return !state->unswept;
}

int loading_take_snapshot_row(struct sources *sources, struct follower *follower, const struct place *place)
{
    struct follower_state *state = &follower->now;
    struct shared_state *shared = &sources->now;
    rank at = place_extent(place);
    if (awaits_first_row(sources, follower, place))
        return 0;
    follower_touch(sources, follower);
    follower->sweep_wait_us = 0;
    if ((state->open && loading_close(sources, follower) != 0) ||
        (state->has_rows && replaces_table(sources, follower, place) && sweep(sources, follower, place) != 0))
        return -1;
    bool last = is_last(place);
    bool straggler = follower->source->partition_count > 1 && state->has_rows && at <= state->snapshot_at;
    if (last || !straggler)
        state->snapshotting = !last;
    state->delimited = state->delimited || is_first(place);
    state->cut_short = false;
    state->steady = at == state->snapshot_at;
    if (!straggler)
        state->snapshot_at = at;
    state->unsettled = follower->assembled || follower->source->partition_count > 1;
    if (at >= shared->streamed_to) /* The snapshot holds what the commits so far have changed. */
        state->owed_left = state->debt = 0;
    if (!follower->assembled)
        return 1;
    if (at > shared->snapshot_at) {
        shared->snapshot_at = at;
        shared->snapshot_ended = false;
    }
    shared->snapshot_ended =
        shared->snapshot_ended || (place->snapshot == SNAPSHOT_LAST && at == shared->snapshot_at);
    return 1;
}

void loading_note_streamed(struct sources *sources, struct follower *follower, const struct place *place)
{
    struct follower_state *state = &follower->now;
    if (place->op == EVENT_TOMBSTONE || place->op == EVENT_READ || place->op == EVENT_NOTHING)
        return;
    rank at = place_extent(place);
    if (follower->source->partition_count == 1 || at >= state->snapshot_at)
        state->snapshotting = state->cut_short = false;
    if (follower->assembled && at > sources->now.streamed_to)
        sources->now.streamed_to = at;
    state->has_marked = state->has_marked || place->marked;
    state->has_unmarked = !place->marked;
    state->impatient = false;
    if (follower->source->partition_count == 1)
        state->credit = 0;
    state->debt -= state->debt > 0 && place->marked && (!place->ranked || place->floor >= state->debt_after);
    if (state->owed_left > 0 && place->id == state->owed_id) {
        bool last = follower->source->partition_count == 1 && place->table_order >= state->owed_count;
        state->owed_left = last ? 0 : state->owed_left - 1;
    }
}

static int rebuild(struct sources *sources, struct follower *follower)
{
    if (loading_close(sources, follower) != 0 || empty_table(sources, follower) != 0)
        return -1;
    follower->now = (struct follower_state){.gapped = true};
    return 0;
}

/* Without the ENDs that have expired, the tables load until the first commit that is left. */
static int doubt_all_tables(struct sources *sources)
{
    FOR_EACH_TABLE (follower, sources) {
        if (!follower->assembled)
            continue;
        follower->now.gapped = true;
        if (loading_close(sources, follower) != 0)
            return -1;
    }
    return 0;
}

/* The cursors go back to the start when the epoch is published, so it must hold nothing else. */
int loading_rebuild_expired(struct sources *sources)
{
    FOR_EACH_FOLLOWER (follower, sources)
        FOR_EACH_CURSOR (cursor, follower) {
            if (!cursor->expired)
                continue;
            follower_touch(sources, follower);
            follower->rewinding = true;
            int status = follower->table_id           ? rebuild(sources, follower)
                         : follower == sources->marks ? doubt_all_tables(sources)
                                                      : 0;
            return status == 0 ? 1 : -1;
        }
    return 0;
}

static bool snapshot_is_running(const struct shared_state *shared)
{
    return shared->snapshot_at > shared->streamed_to && !shared->snapshot_ended;
}

/* Until the source's whole snapshot has ended, an empty table may only be waiting for its turn, and one that
 * has had its turn is ahead of those that still show an older state. */
static bool waits_for_other_tables(const struct sources *sources, const struct follower *follower)
{
    rank at = sources->now.snapshot_at;
    if (!follower->assembled || !snapshot_is_running(&sources->now))
        return false;
    FOR_EACH_TABLE (other, sources)
        if (other->assembled && other->now.open && other->now.has_rows && other->now.snapshot_at != at)
            return true;
    return follower->now.snapshot_at != at;
}

static bool snapshot_is_complete(struct sources *sources, struct follower *follower)
{
    struct follower_state *state = &follower->now;
    const struct shared_state *shared = &sources->now;
    bool over =
        follower->assembled && (shared->streamed_to > state->snapshot_at ||
                                (shared->snapshot_ended && shared->snapshot_at == state->snapshot_at));
    bool may_lack_last_row = !state->delimited || state->has_gaps || state->credit > 0;
    bool waits = (state->snapshotting && !(over && may_lack_last_row && follower_drained(follower))) ||
                 waits_for_other_tables(sources, follower);
    if (waits && !state->snapshotting && !state->unsettled) {
        follower_touch(sources, follower);
        state->unsettled = true;
    }
    if (waits)
        return false;
    if (state->unsettled || state->snapshotting) {
        follower_touch(sources, follower);
        state->cut_short = state->cut_short || state->snapshotting;
        state->unsettled = state->snapshotting = false;
        intake_raise_barrier(sources);
    }
    return !sources->barrier_us;
}

static bool is_stopped(const struct cursor *cursor)
{
    const struct message *head = cursor->inbox.head;
    return cursor->stop && (!head || head->offset == cursor->stop_offset);
}

/* Whether the head may be something that the table should hold by now. */
static bool is_behind(const struct sources *sources, const struct cursor *cursor)
{
    const struct place *place = &cursor->place;
    const struct shared_state *shared = &sources->now;
    if (!cursor->inbox.head || is_stopped(cursor))
        return false;
    return !cursor->decoded || !place->marked || place->id == last_commit_id(shared) ||
           (place->ranked && place->stream == shared->last_stream && place->floor < shared->last_position);
}

/* Whether the head belongs to the commit after the last, whose END the connector has not sent. */
static bool waits_for_next_commit(const struct sources *sources, const struct cursor *cursor)
{
    return cursor->decoded && cursor->place.marked && cursor->end_offset != NEVER &&
           !sources->commit.cursor && sources->now.commit_count > 0 &&
           cursor->place.previous_commit <= sources->now.last_position;
}

static bool has_read_enough(const struct sources *sources, const struct follower *follower)
{
    const struct follower_state *state = &follower->now;
    bool exact = !follower->assembled || !state->gapped || !state->has_marked;
    FOR_EACH_CURSOR (cursor, follower)
        if (follower->assembled && is_behind(sources, cursor))
            return false;
    if (follower->assembled && sources->halted_id)
        return exact;
    FOR_EACH_CURSOR (cursor, follower)
        if (is_stopped(cursor)
                ? !exact
                : !cursor_drained(cursor) && !(follower->assembled && waits_for_next_commit(sources, cursor)))
            return false;
    return follower->source->announced_count == follower->source->partition_count;
}

/* A table that a snapshot has filled must not be ahead of the others. */
static bool others_have_caught_up(const struct sources *sources, const struct follower *follower)
{
    if (!follower->assembled || sources->halted_id)
        return true;
    FOR_EACH_CURSOR (cursor, sources->marks)
        if (!cursor_drained(cursor) && !is_stopped(cursor))
            return false;
    FOR_EACH_TABLE (other, sources)
        FOR_EACH_CURSOR (cursor, other) {
            bool ahead =
                cursor->decoded && cursor->place.marked && cursor->place.floor >= follower->now.snapshot_at;
            if (other->assembled && other->now.open && !cursor_drained(cursor) && !ahead &&
                !is_stopped(cursor))
                return false;
        }
    return sources->marks->source->announced_count >= 0;
}

/* In one partition, the last commit's events vouch for all before them. Among several they do not, so earlier
 * ones are waited for as well, unless they may have been compacted away. */
static bool is_paid_up(const struct sources *sources, struct follower *follower)
{
    const struct follower_state *state = &follower->now;
    if (state->owed_left > state->credit || state->needs_commit)
        return false;
    if (state->debt <= state->credit || state->has_gaps || follower->source->partition_count == 1)
        return true;
    if (!follower->debt_since_us)
        follower->debt_since_us = sources->now_us;
    return sources->now_us - follower->debt_since_us >= DEBT_PATIENCE_US;
}

/* A table that has stopped within its snapshot, or lacks the start of its topic, never opens. */
static bool may_open(struct sources *sources, struct follower *follower)
{
    const struct follower_state *state = &follower->now;
    if (table_is_retired(follower_table(sources, follower)))
        return false;
    FOR_EACH_CURSOR (cursor, follower)
        if (is_stopped(cursor) && (state->snapshotting || cursor->inbox.fetch_offset == OFFSET_START ||
                                   (cursor->lost && cursor->inbox.fetch_offset == cursor->first_offset)))
            return false;
    return snapshot_is_complete(sources, follower) && has_read_enough(sources, follower) &&
           others_have_caught_up(sources, follower) && is_paid_up(sources, follower);
}

int loading_open_tables(struct sources *sources)
{
    FOR_EACH_TABLE (follower, sources) {
        struct follower_state *state = &follower->now;
        if (state->open && !state->has_rows && waits_for_other_tables(sources, follower) &&
            loading_close(sources, follower) != 0)
            return -1;
        if (state->open || !may_open(sources, follower))
            continue;
        follower_touch(sources, follower);
        if (transaction_block_table(sources->transaction, follower_table(sources, follower), NULL,
                                    sources->err) != 0)
            return -1;
        state->open = true;
        state->gapped = state->unswept = false;
        state->owed_left = state->debt = follower->debt_since_us = 0;
    }
    return 0;
}
