/* ingest/format/origin.h: where and when in the source a change was made. */
#pragma once

#include "base/json_pattern.h"

enum connector {
    CONNECTOR_UNKNOWN,
    CONNECTOR_POSTGRESQL,
    CONNECTOR_MYSQL, /* or MariaDB */
    CONNECTOR_SQL_SERVER,
};

enum snapshot_mark {
    SNAPSHOT_NO,
    SNAPSHOT_ROW,
    SNAPSHOT_FIRST, /* of the whole snapshot */
    SNAPSHOT_FIRST_IN_TABLE,
    SNAPSHOT_LAST_IN_TABLE,
    SNAPSHOT_LAST, /* of the whole snapshot */
    SNAPSHOT_INCREMENTAL,
};

/* What an event is to ectype's own clone, which names it in the member "ectype" of the source block. In such
 * an event a string is the value as PostgreSQL prints it, unless it is bytes, a date or a timestamp. */
enum clone_part {
    CLONE_NONE,
    CLONE_ROW,
    CLONE_OPENING,  /* begins a snapshot, and has the table's definition */
    CLONE_CLOSING,  /* ends it, and counts its rows */
    CLONE_REPLACED, /* the topic is out of date, and another will take its place */
    CLONE_DROPPED,  /* the same, and none will */
    CLONE_PART_COUNT
};

/* Of the definition in an opening event. */
enum { ANNOUNCEMENT_VERSION = 1 };

extern const char *const clone_part_names[CLONE_PART_COUNT];
enum clone_part clone_part_of(const struct json_value *name);

/* A place in one source's stream of changes. It never falls along the stream, but events may share it: the
 * rows of a COPY, those of a snapshot, and the two halves of a change of key.
 *
 *                 major                                minor         row
 *   PostgreSQL    LSN of the commit BEFORE this one    lsn           0
 *   MySQL         file's number << 64 | pos            0             row
 *   SQL Server    commit_lsn                           change_lsn    event_serial_no
 *
 * `major` is 0 if the event does not give it, as in PostgreSQL's first transaction after a snapshot. */
struct source_position {
    unsigned __int128 major, minor;
    uint64_t row;
};

static inline int source_position_compare(const struct source_position *a, const struct source_position *b)
{
    if (a->major != b->major)
        return a->major < b->major ? -1 : 1;
    if (a->minor != b->minor)
        return a->minor < b->minor ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* What an event does not say is zero or empty. */
struct origin {
    struct source_position position;
    enum connector connector;
    enum snapshot_mark snapshot;
    struct slice database, schema, table; /* MySQL has no schema */
    struct slice gtid;                    /* MySQL's "uuid:n", or MariaDB's "domain-server-n" */
    uint64_t transaction_number;          /* PostgreSQL's txId, or Maxwell's xid */
    int64_t time_ms;                      /* since 1970, on the database's clock */
    enum clone_part clone_part;
    uint64_t row_count; /* of CLONE_CLOSING */
};

/* The shape of an earlier "source" block, which most of a topic's share. It starts zeroed. */
struct origin_memory {
    struct json_pattern pattern;
    struct known_member {
        uint16_t start, size; /* of its value */
        uint8_t member, kind;
        bool escaped;
    } members[16];
    unsigned member_count, miss_count;
};

/* Reads Debezium's "source" block, which is next in `json`. Names may point into `arena`. */
int origin_read(struct origin_memory *memory, struct json *json, struct arena *arena, struct origin *origin,
                struct error *err);

/* Reads a SQL Server LSN such as "00000025:00000d98:00a2". It is 0 if the text is anything else. */
unsigned __int128 origin_sql_server_lsn(struct slice text);
/* The `major` of a place in a binary log such as "mysql-bin.000003". It is 0 if the file has no number. */
unsigned __int128 origin_binlog_place(struct slice file, uint64_t offset);
/* Takes up to 20 decimal digits off the front of `text`. False if there are none, or they do not fit. */
bool origin_take_number(struct slice *text, uint64_t *number);
/* A number that is not negative, bare or in a string; else 0. */
uint64_t origin_number(const struct json_value *value);
