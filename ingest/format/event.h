/* ingest/format/event.h: one change to one row, as a format decodes it. It knows nothing of our tables, and
 * borrows from the message and the decoder until that decodes again. */
#pragma once

#include "base/json.h"

/* What an event's schema says of a field, where that changes how it is read. */
enum wire_type {
    WIRE_UNKNOWN, /* there is no schema */
    WIRE_PLAIN,
    WIRE_BYTES,   /* in base64 */
    WIRE_DECIMAL, /* an unscaled integer in base64, big-endian two's complement; or a number */
    WIRE_DAYS,    /* since 1970, as are the three below */
    WIRE_MILLISECONDS,
    WIRE_MICROSECONDS,
    WIRE_NANOSECONDS,
    WIRE_OTHER, /* another logical type, such as a time of day */
};

struct field {
    struct slice name;
    struct json_value value;
    enum wire_type wire;
    int32_t scale; /* of WIRE_DECIMAL */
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

struct event {
    enum event_op op;
    struct record before, after;
    struct record key;     /* of an update, a delete or a tombstone, if it is an object */
    struct field bare_key; /* the same, if it is a lone value; else JSON_NONE */
};
