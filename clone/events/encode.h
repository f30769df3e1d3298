/* clone/events/encode.h: writes rows and changes as Debezium's events. The source block has a member "ectype"
 * (ingest/format/origin.h), by which a node knows that strings are exactly PostgreSQL's text. */
#pragma once

#include "clone/row.h"
#include "ingest/format/origin.h"

/* What is the same in all of a table's events. */
struct event_form {
    const struct clone_table *table; /* NULL if only notices are written */
    const char *source_head;
    const char *value_head, *key_head; /* their schemas; NULL for none */
    const char **member_heads;
};

int event_form_make(struct event_form *form, const char *prefix, const char *schema, const char *name,
                    const struct clone_table *table, bool with_schemas, struct arena *arena,
                    struct error *err);

/* Stands for a large value that an update has not changed, and that PostgreSQL's log leaves out. */
extern const uint8_t value_unchanged[1];

struct event_facts {
    enum clone_part part;
    char op;                            /* 'm' unless the part is CLONE_ROW */
    const struct slice *before, *after; /* either may be NULL */
    bool before_is_key;                 /* only the key's columns of it are known */
    uint64_t lsn, time_ms;
    uint64_t row_count; /* of CLONE_CLOSING */

    /* Zero outside a transaction. */
    uint64_t transaction, commit, previous_commit, order, table_order;
};

/* Replaces the contents of both buffers. */
int event_encode(const struct event_form *form, const struct event_facts *facts, struct buffer *key,
                 struct buffer *value, struct error *err);

/* Reads back the part, commit and table_order of an event, which are zero if `value` is empty. */
struct event_facts event_read_place(struct slice value);
