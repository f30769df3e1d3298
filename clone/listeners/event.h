/* clone/listeners/event.h: what happened to one table of a job, and its message in protocol 1.2. */
#pragma once

#include "base/buffer.h"
#include "clone/location.h"

/* SNS's limit. A longer message loses its partitions. */
enum { EVENT_MAX_BYTES = 262144 };

enum event_type { EVENT_START, EVENT_SUCCESS, EVENT_FAILURE, EVENT_TYPE_COUNT };
extern const char *const event_type_names[EVENT_TYPE_COUNT];

/* As ctt-20260301T093000.250Z-a1B2c3D4. It is safe as the name of a folder. */
struct event_id {
    char text[40];
};
struct event_id event_id_make(bool partitioned, int64_t wall_us);

struct event_pair {
    const char *name, *value;
};

/* All is borrowed, and what is NULL is left out. The message has only the fields that belong to its type, so
 * one struct can serve for a table's START and for its end. */
struct event {
    enum event_type type;
    struct event_id id;
    int64_t start_us, end_us; /* by clock_wall_us() */
    const char *source_catalog, *replica_catalog;
    const char *source_database, *source_table, *replica_database, *replica_table;
    const struct location *replica; /* shown without its user, password and options */
    const char *replica_location;   /* a URL without secrets; each of the two can stand for the other */

    /* SUCCESS */
    bool has_data;
    uint64_t byte_count;
    const struct event_pair *partition_keys; /* names and types */
    size_t partition_key_count;
    const char *const *partition_values; /* a value, or NULL, for each key; one partition after another */
    size_t partition_count;

    const struct error *cause; /* FAILURE */
};

/* Replaces the contents of `out` with one line of JSON in UTF-8, without a newline. */
void event_write(const struct event *event, const struct event_pair *headers, size_t header_count,
                 struct buffer *out);
