/* ingest/apply/parts.h: the inside of an applier, for the files of this folder. */
#pragma once

#include "ingest/apply.h"
#include "ingest/apply/deleted_rows.h"
#include "ingest/format/convert.h"

struct column_state {
    size_t name_size;
    size_t likely_field;
    struct reading reading;
    bool warned_missing;
};

struct applier {
    struct arena scratch;
    struct value *old_row, *new_row, *stored_row;
    struct column_state *columns;
    bool warned_extra;
    enum connector connector; /* the last that an event named, since tombstones name none */
    uint64_t source_hash;     /* of the name of the table that Maxwell's or Canal's events have come from */
    bool may_leave_out;       /* some column can be too large for the source's log */
    struct deleted_rows deleted;
    /* What the arrays were made for. */
    uint64_t catalog_version;
    uint32_t table_version;
    size_t column_count;
};

/* The event that is being planned. */
struct planning {
    struct applier *applier;
    struct transaction *transaction;
    const struct table *table;
    const struct event *event;
    struct error *err;
};

/* In fields.c. */

int fields_read_one(const struct planning *p, const struct field *field, size_t column, struct value *row);
/* Fills the key's columns of the old row. Returns 1, 0 if the record lacks one of them, or -1. */
int fields_read_key(const struct planning *p, const struct record *record);
/* `old` is the row, or the key, that `record` replaces; or NULL. */
int fields_read_row(const struct planning *p, const struct record *record, const struct value *old,
                    struct value *row);
