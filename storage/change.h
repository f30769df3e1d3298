/* storage/change.h: what sql asks of ingest. Neither may include the other, so the words they share are here.
 */
#pragma once

#include "base/topic_name.h"
#include "storage/definition.h"

/* The numbers are stored in the control log. */
enum change_kind {
    CHANGE_CREATE_SCHEMA = 1,
    CHANGE_DROP_SCHEMA = 2,
    CHANGE_CREATE_TABLE = 3,
    CHANGE_DROP_TABLE = 4,
    CHANGE_CREATE_INDEX = 5,
    CHANGE_DROP_INDEX = 6,
    CHANGE_ALTER_TABLE = 7,
    CHANGE_CREATE_TYPE = 8,
    CHANGE_DROP_TYPE = 9,
};

/* One change to the definitions. What exists already is named by id, so a change never lands on a later
 * table of the same name. It owns nothing. */
struct change {
    enum change_kind kind;
    const char *schema;        /* CREATE and DROP SCHEMA */
    const struct table *table; /* CREATE TABLE, with any secondary indexes, and ALTER; ids are ignored */
    const struct index *index; /* CREATE INDEX; its id is ignored */
    uint32_t table_id;         /* DROP and ALTER TABLE, CREATE and DROP INDEX */
    uint32_t index_id;         /* DROP INDEX */
    uint32_t basis; /* change_basis() if it relies on the table's columns, else 0; it is not stored */
    const struct type *type; /* CREATE and DROP TYPE, in `schema` */
};

/* It differs once the table has been altered, and what was prepared for the old columns is then refused. */
static inline uint32_t change_basis(const struct table *table)
{
    return table->lineage.version + 1;
}

enum { SOURCE_TABLE_MAX_BYTES = 1024 };

/* The rows of one COPY on their way into the log. It may move between threads. */
struct load;

/* One step of taking in a replica: see ingest/seed/replica.h. */
struct replica_step {
    enum replica_step_kind { REPLICA_CHECK, REPLICA_STAGE, REPLICA_INSTALL } kind;
    const char *schema, *name, *staged;
    const char *seed; /* a bytea's text; or "" if the staged table is made by CREATE TABLE */
    bool overwrites;
};
