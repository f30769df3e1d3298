/* ingest/assembly/place.h: where an event stands in its source's history, and whether it has come before.
 *
 * A connector that restarts sends everything again from an earlier point, so a partition holds the source's
 * stream with rewinds in it. A watermark remembers how far the stream has come, and knows a repeat by that.
 * Where an event says too little to be sure, it counts as new. */
#pragma once

#include "ingest/format/mark.h"

/* A position among the source's commits. Ranks compare only within one `stream`: a MySQL server, or 0. */
typedef unsigned __int128 rank;

struct place {
    uint64_t id; /* the same for the events of one transaction; 0 if the event has no position at all */
    uint64_t stream;
    bool marked; /* it has a transaction block, so an END will count it */
    bool ranked; /* its commit is the first beyond `floor`; or else only some commit beyond it */
    bool rising; /* `step` never falls along the stream; or else only within a transaction */
    rank floor;
    rank previous_commit; /* PostgreSQL's, or 0 */
    struct source_position step;
    int64_t order, table_order;
    int64_t time_ms;
    enum event_op op;
    enum snapshot_mark snapshot; /* an incremental one counts as none */
};

void place_event(struct place *place, const struct event *event);
/* Orders the heads of a topic's partitions. Events without a position come first. */
int place_compare(const struct place *a, const struct place *b);

/* The step as one number, by which snapshots compare with the stream. */
static inline rank place_extent(const struct place *place)
{
    return place->step.major ? place->step.major : place->step.minor;
}

uint64_t place_hash(struct slice text);
uint64_t place_stream_of_gtid(struct slice gtid);

enum { WATERMARK_RECENT = 128 };

/* Zeroed, it has seen nothing. */
struct watermark {
    uint64_t id, stream;
    rank previous_commit;
    struct source_position step, highest_step;
    int64_t order, time_ms;
    int64_t latest_table_order; /* of the last event of `id`, even if that was a repeat */
    bool repeating;             /* the last event was one */

    /* Of the events that share `step`. */
    int64_t tie_count, tie_repeats, tie_first_order;
    uint64_t tie_ops;

    uint64_t recent[WATERMARK_RECENT], recent_count; /* a ring of the ids before `id` */
};

enum novelty {
    NOVELTY_NEW,
    NOVELTY_REPEAT,
    NOVELTY_UNSURE, /* a repeat, unless the connector has begun to count the transaction's events anew */
};

/* Whether the event is a repeat from a transaction before the watermark's. */
bool watermark_has_passed(const struct watermark *mark, const struct place *place);
/* Judges a streamed event, and moves the watermark over it. */
enum novelty watermark_pass(struct watermark *mark, const struct place *place);

/* Whether a ring, to which `count` ids were ever added, still holds `id`. */
bool ring_has(const uint64_t *ring, size_t capacity, uint64_t count, uint64_t id);
