/* ingest/format/mark.h: Debezium's messages that are not about rows: the bounds of transactions, and
 * heartbeats. A mark borrows from the message and the decoder until that decodes again. */
#pragma once

#include "ingest/format/event.h"

enum { TRANSACTION_ID_MAX_BYTES = 256, MARK_MAX_COLLECTIONS = 100000 };

enum mark_kind {
    MARK_NOTHING, /* a tombstone */
    MARK_BEGIN,
    MARK_END,
    MARK_HEARTBEAT, /* it has a time, on the connector's clock, and no position */
};

struct collection_count {
    struct slice
        name; /* "schema.table" in PostgreSQL, "db.table" in MySQL, "db.schema.table" in SQL Server */
    int64_t event_count;
};

struct mark {
    enum mark_kind kind;
    /* The same in BEGIN, END and the events between: PostgreSQL's has lost the LSN after its colon. */
    struct slice id;
    /* What the id tells by its shape. In an END, `position` rises from commit to commit, or is 0 if unknown:
     *   PostgreSQL   the commit's LSN, which is the `major` of the next transaction's events
     *   MySQL        a GTID's last number, which has an order only within one server or domain; without
     * GTIDs, the transaction's start, as a `major` SQL Server   the commit's LSN, which is the `major` of its
     * own events */
    enum connector connector;
    bool is_gtid;
    unsigned __int128 position;
    int64_t time_ms;     /* since 1970; 0 if unknown */
    int64_t event_count; /* of an END, as are the collections */
    const struct collection_count *collections;
    size_t collection_count;
};

/* Reads a message in JSON, with or without its schema. */
int mark_read(struct slice text, struct arena *arena, struct mark *mark, struct error *err);

/* Reads an event's "transaction" block, which is next in `json`. */
int mark_read_place(struct json *json, struct arena *arena, struct event_transaction *place,
                    struct error *err);

/* Whether an END counts the event under this name. */
bool mark_collection_is(struct slice name, const struct origin *origin);
