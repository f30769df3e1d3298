/* ingest/format/event.h: one change to one row, as a format decodes it. It knows nothing of our tables, and
 * borrows from the message and the decoder until that decodes again. */
#pragma once

#include "ingest/format/connect_schema.h"
#include "ingest/format/origin.h"

/* How a format writes values where no schema says. */
enum dialect {
    DIALECT_CONNECT, /* Kafka Connect's and Debezium's encodings */
    DIALECT_PLAIN,   /* as a person would write them in JSON */
    DIALECT_MAXWELL,
    DIALECT_CANAL, /* everything in strings */
};

struct field {
    struct slice name;
    struct json_value value;
    const struct connect_schema *schema; /* or NULL */
};

struct record {
    struct field *fields;
    size_t count;
    bool present;
};

enum event_op {
    EVENT_NOTHING, /* a message that is not about rows */
    EVENT_READ,    /* a row of a snapshot */
    EVENT_CREATE,
    EVENT_UPDATE,
    EVENT_DELETE,
    EVENT_TOMBSTONE,
    EVENT_TRUNCATE,
};

/* Where an event stands in its source transaction. */
struct event_transaction {
    struct slice id; /* as in struct mark; empty if the event does not say, as in a snapshot */
    int64_t total_order, collection_order; /* from 1: in the transaction, and in its table; 0 if unknown */
    bool last;                             /* Maxwell's "commit": the transaction ends with this event */
};

struct event {
    enum event_op op;
    enum dialect dialect;
    struct record before, after;
    struct record key;     /* of an update, a delete or a tombstone, if it is an object */
    struct field bare_key; /* the same, if it is a lone value; else JSON_NONE */
    struct origin origin;  /* zeroed for a tombstone */
    struct event_transaction transaction;
    const struct connect_schema *row_schema; /* NULL without a schema */
    uint64_t schema_hash;                    /* equal for events with the same schema; 0 without one */
    const struct event *next;                /* in the same message, which only Canal's can have */
};
