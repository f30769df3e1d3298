/* storage/definition.h: what tables and indexes are. Definitions that a catalog hands out never change. */
#pragma once

#include "storage/lineage.h"
#include "storage/stored_sql.h"
#include "types/key.h"

enum { TABLE_MAX_COLUMNS = 1600, KEY_MAX_COLUMNS = 32, TABLE_MAX_INDEXES = 64 };

enum layout { LAYOUT_SORTED, LAYOUT_HASHED };

struct column {
    const char *name;
    const struct type *type;
    int32_t typmod;
    bool not_null;
    bool has_default;         /* other than NULL */
    const char *default_text; /* that default as text, or NULL unless it is a constant */
    struct column_lineage lineage;
    const struct collation *collation; /* NULL for the node's default */
};

struct key_column {
    uint16_t column; /* its place in the table */
    struct key_order order;
    const struct type *computed; /* in place of a column: the type of an expression of the index's `sql` */
};

/* A way to find rows: a table's own key, or a secondary index. */
struct index {   /* NOLINT(clang-analyzer-optin.performance.Padding): there are few */
    uint32_t id; /* never reused; shared with tables */
    const char *name;
    enum layout layout;
    bool unique; /* recorded, never enforced or trusted for a secondary index */
    const struct key_column *columns;
    size_t column_count;
    const struct access *access; /* storage's own; ignored in a new definition */
    struct stored_sql sql;       /* if it has expressions or a predicate */
    bool is_constraint;          /* it was declared as UNIQUE in CREATE TABLE */
};

/* The stored form of `unique` and `is_constraint`. */
static inline uint8_t index_flags(const struct index *index)
{
    return (uint8_t)(index->unique | index->is_constraint << 1);
}

static inline void index_set_flags(struct index *index, uint8_t flags)
{
    index->unique = flags & 1;
    index->is_constraint = flags & 2;
}

/* How events without a schema write decimals: in base64, or as numbers in strings. */
enum decimal_mode { DECIMALS_UNSTATED, DECIMALS_PRECISE, DECIMALS_STRING };
/* How events write bytes, and in what units those without a schema count time. */
enum binary_mode { BINARIES_UNSTATED, BINARIES_BASE64, BINARIES_BASE64_URL_SAFE, BINARIES_HEX };
enum time_mode {
    TIMES_ADAPTIVE,
    TIMES_CONNECT,
    TIMES_MICROSECONDS,
    TIMES_NANOSECONDS,
    TIMES_ADAPTIVE_TIME_US
};

struct table {
    uint32_t id; /* never reused; it is the table's OID too */
    const char *schema, *name;
    const struct column *columns;
    size_t column_count;
    struct index key;            /* ascending; it has no columns if the table has no primary key */
    const struct index *indexes; /* secondary, and ready to read */
    size_t index_count;
    const char *topic;    /* NULL if COPY fills the table */
    const char *format;   /* of the topic's events */
    size_t filling_count; /* indexes that follow the ready ones in `indexes`, and may not be read yet */
    struct table_lineage lineage;
    int copies; /* 0 for the cluster's default, or COPIES_ALL */
    enum decimal_mode decimals;
    enum binary_mode binaries;
    enum time_mode times;
    const char *source_table; /* whose events to take from a topic of several tables; NULL for all */
    bool skips_bad_events;    /* or else ingest stops at one */
    struct stored_sql view;
};

/* A view is kept as a table that never has rows. */
static inline bool table_is_view(const struct table *table)
{
    return table->view.bytes.size > 0;
}

/* The stored form of all but its place. */
void key_column_write(const struct key_column *column, struct buffer *out);
void key_column_read(struct reader *in, struct key_column *column);

enum { COPIES_ALL = -1 };
