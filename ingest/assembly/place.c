#include "ingest/assembly/place.h"

#include <xxhash.h>

uint64_t place_hash(struct slice text)
{
    return XXH3_64bits(text.data, text.size) | 1;
}

/* MariaDB's domain, or as much of MySQL's UUID as tells servers apart. */
uint64_t place_stream_of_gtid(struct slice gtid)
{
    const uint8_t *dash = gtid.size ? memchr(gtid.data, '-', gtid.size) : NULL;
    return dash ? place_hash(slice_of(gtid.data, (size_t)(dash - gtid.data))) : 0;
}

/* The id is a GTID, or "file=NAME,pos=NUMBER". */
static rank rank_of_mysql_id(struct slice id, uint64_t *stream)
{
    const size_t label_size = strlen(",pos=");
    size_t start = id.size;
    while (start > 0 && id.data[start - 1] >= '0' && id.data[start - 1] <= '9')
        start--;
    struct slice digits = slice_after(id, start);
    uint64_t number;
    if (!origin_take_number(&digits, &number))
        return 0;
    if (start > label_size && id.data[start - 1] == '=')
        return origin_binlog_place(slice_of(id.data, start - label_size), number);
    *stream = place_stream_of_gtid(id);
    return *stream ? number : 0;
}

static void place_in_rising_log(struct place *place, const struct event *event)
{
    rank commit = event->origin.position.major;
    place->rising = true;
    place->stream = place_stream_of_gtid(event->origin.gtid);
    if (place->marked && event->origin.connector == CONNECTOR_MYSQL)
        commit = rank_of_mysql_id(event->transaction.id, &place->stream);
    place->ranked = commit > 0;
    place->floor = commit - place->ranked;
    if (!place->marked && place->step.major)
        place->id = place->stream | 1;
}

static void place_in_wal(struct place *place, const struct origin *origin)
{
    rank lsn = origin->position.minor;
    place->previous_commit = origin->position.major;
    place->step.major = 0;
    place->ranked = place->previous_commit > 0;
    place->floor = lsn > place->previous_commit ? lsn : place->previous_commit;
    uint64_t parts[] = {origin->transaction_number ? origin->transaction_number : (uint64_t)lsn,
                        (uint64_t)place->previous_commit};
    if (!place->marked && lsn)
        place->id = place_hash(slice_of(parts, sizeof parts));
}

void place_event(struct place *place, const struct event *event)
{
    const struct origin *origin = &event->origin;
    *place = (struct place){.op = event->op};
    if (origin->snapshot == SNAPSHOT_INCREMENTAL || (event->op == EVENT_NOTHING && !origin->clone_part))
        return;
    place->snapshot = origin->snapshot;
    place->step = origin->position;
    place->time_ms = origin->time_ms;
    place->marked = event->transaction.id.size > 0 && place->snapshot == SNAPSHOT_NO;
    if (place->marked) {
        place->id = place_hash(event->transaction.id);
        place->order = event->transaction.total_order;
        place->table_order = event->transaction.collection_order;
    }
    if (origin->connector == CONNECTOR_MYSQL || origin->connector == CONNECTOR_SQL_SERVER)
        place_in_rising_log(place, event);
    else
        place_in_wal(place, origin);
    if (event->op == EVENT_READ && place->snapshot == SNAPSHOT_NO && !place->marked)
        place->id = 0;
}

static int compare_ranks(rank a, rank b)
{
    return (a > b) - (a < b);
}

static rank merging_rank(const struct place *place)
{
    return place->rising || place->snapshot ? place_extent(place) : place->floor;
}

/* At one position, the row that begins a snapshot comes first, and the stream last. */
static int stage_of(const struct place *place)
{
    bool first = place->snapshot == SNAPSHOT_FIRST || place->snapshot == SNAPSHOT_FIRST_IN_TABLE;
    return first ? 0 : place->snapshot == SNAPSHOT_ROW ? 1 : place->snapshot ? 2 : 3;
}

int place_compare(const struct place *a, const struct place *b)
{
    if (a->marked && a->id == b->id && a->order != b->order)
        return a->order < b->order ? -1 : 1;
    int order = compare_ranks(merging_rank(a), merging_rank(b));
    /* A transaction that was open during a snapshot has lower positions, and yet comes after it. */
    const struct place *lower = order < 0 ? a : b, *higher = order < 0 ? b : a;
    if (higher->snapshot && !lower->snapshot && lower->id && !lower->rising && higher->time_ms &&
        lower->time_ms > higher->time_ms)
        return lower == a ? 1 : -1;
    if (order == 0)
        order = stage_of(a) - stage_of(b);
    return order ? order : source_position_compare(&a->step, &b->step);
}

bool ring_has(const uint64_t *ring, size_t capacity, uint64_t count, uint64_t id)
{
    for (size_t i = 0; i < capacity && i < count; i++)
        if (ring[i] == id)
            return true;
    return false;
}

bool watermark_has_passed(const struct watermark *mark, const struct place *place)
{
    int against_highest = source_position_compare(&place->step, &mark->highest_step);
    if (!mark->id || place->id == mark->id || place->stream != mark->stream || against_highest > 0)
        return false;
    if (place->rising && against_highest < 0)
        return true;
    return place->previous_commit < mark->previous_commit ||
           ring_has(mark->recent, WATERMARK_RECENT, mark->recent_count, place->id);
}

/* The rows of a COPY share a step, as do the halves of a change of key. */
static enum novelty judge_tie(struct watermark *mark, const struct place *place)
{
    if (!(mark->tie_ops & UINT64_C(1) << place->op))
        return NOVELTY_NEW;
    if (!place->order && !mark->repeating)
        return NOVELTY_NEW;
    mark->tie_repeats++;
    bool numbered_as_before = place->order && place->order - mark->tie_repeats + 1 >= mark->tie_first_order;
    if (!numbered_as_before && mark->tie_repeats > mark->tie_count)
        return NOVELTY_NEW;
    return place->order ? NOVELTY_UNSURE : NOVELTY_REPEAT;
}

static enum novelty judge(struct watermark *mark, const struct place *place)
{
    int against_step = source_position_compare(&place->step, &mark->step);
    if (place->id != mark->id || against_step != 0 ||
        (place->order && place->table_order <= mark->latest_table_order))
        mark->tie_repeats = 0;
    if (place->id != mark->id)
        return watermark_has_passed(mark, place) ? NOVELTY_REPEAT : NOVELTY_NEW;
    if (against_step > 0 || place->order > mark->order)
        return NOVELTY_NEW;
    return against_step < 0 ? NOVELTY_REPEAT : judge_tie(mark, place);
}

static void advance(struct watermark *mark, const struct place *place)
{
    bool same_transaction = place->id == mark->id;
    if (!same_transaction || source_position_compare(&place->step, &mark->step) != 0) {
        mark->tie_count = 0;
        mark->tie_ops = 0;
        mark->tie_first_order = place->order;
    }
    mark->tie_count++;
    mark->tie_ops |= UINT64_C(1) << place->op;
    if (!same_transaction)
        mark->recent[mark->recent_count++ % WATERMARK_RECENT] = mark->id;
    mark->order = place->order;
    if (place->stream != mark->stream || source_position_compare(&place->step, &mark->highest_step) > 0)
        mark->highest_step = place->step;
    mark->id = place->id;
    mark->stream = place->stream;
    mark->step = place->step;
    mark->previous_commit = place->previous_commit;
    mark->time_ms = place->time_ms;
}

enum novelty watermark_pass(struct watermark *mark, const struct place *place)
{
    /* A tombstone has no position, and shares the fate of the delete before it. */
    if (!place->id)
        return place->op == EVENT_TOMBSTONE && mark->repeating ? NOVELTY_REPEAT : NOVELTY_NEW;
    enum novelty novelty = judge(mark, place);
    if (novelty == NOVELTY_NEW)
        advance(mark, place);
    if (place->id == mark->id)
        mark->latest_table_order = place->table_order;
    mark->repeating = novelty != NOVELTY_NEW;
    return novelty;
}
