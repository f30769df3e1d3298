/* ingest/control/record.h: the records of the control log, as bytes and back. Each is one statement.
 *
 *   definitions  1, count, changes...
 *   rows         2, table id, load number, row count, first offset, end offset
 *   skip         3, an event that is to be passed over; only in a cluster, and not decoded here
 *
 * Numbers are varints and names end with a zero byte. The frames that hold records give version and checksum.
 */
#pragma once

#include "storage/change.h"

enum record_kind { RECORD_DEFINITIONS = 1, RECORD_ROWS = 2, RECORD_SKIP = 3 };

/* The rows of one COPY, which are kept in a file of their own, or in a cluster's topic of rows. */
struct row_file_id {
    uint32_t table_id;
    uint64_t number, row_count;
    uint32_t basis;                    /* as in struct change */
    uint64_t first_offset, end_offset; /* in that topic; the second is the one after the last */
};

struct control_record {
    enum record_kind kind;
    const struct change *changes;
    size_t change_count;
    struct row_file_id rows;
    bool lacked_memory; /* that is why it could not be decoded */
};

void control_record_encode(const struct control_record *record, struct buffer *out);

/* The record points into `bytes` and `arena`. Returns false if it is malformed or the arena is full. */
bool control_record_decode(struct slice bytes, struct arena *arena, struct control_record *record);

/* Whether it makes a table that has a topic, or may give one to a replica. */
static inline bool change_starts_following(const struct change *change)
{
    return (change->kind == CHANGE_CREATE_TABLE ||
            (change->kind == CHANGE_ALTER_TABLE && change->table->lineage.start.size > 0)) &&
           change->table->topic;
}

/* Appends the topic of each table that the record makes, with a zero byte. */
void control_record_list_topics(const struct control_record *record, struct buffer *topics);
