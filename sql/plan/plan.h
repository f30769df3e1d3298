/* sql/plan/plan.h: the typed plan: a tree of nodes, each of which gives rows by writing slots.
 * A finished plan never changes, so any number of runs on any threads can share it. */
#pragma once

#include "sql/plan/select.h"

/* SQLite's own limit. */
enum { JOIN_MAX_INPUTS = 64 };

enum node_kind {
    NODE_SCAN,
    NODE_VIEW,
    NODE_ONE_ROW,
    NODE_VALUES,   /* a row for each of `from->rows` */
    NODE_PROJECT,  /* computes slots from its input's row */
    NODE_EXTEND,   /* adds the `computed` columns to its input's row */
    NODE_MARK,     /* sets a range's mark */
    NODE_GENERATE, /* runs generators side by side, once or for each row of its input */
    NODE_WINDOW,   /* its input comes in the window's order */
    NODE_WITH,     /* at its start, forgets the rows of the select's WITH queries that read outer columns */
    NODE_STORE,    /* keeps the rows of a WITH query, as far as they have been asked for */
    NODE_STORED_ROWS,
    NODE_RECURSION, /* its first input, then its second until that gives nothing; `keys` tell repeats */
    NODE_WORKING_ROWS,
    NODE_JOIN,      /* nested loops over its inputs, on SQLite's VM */
    NODE_HASH,      /* keeps its input's rows, and gives those with the wanted keys each time it starts */
    NODE_FULL_JOIN, /* of two inputs */
    NODE_AGGREGATE,
    NODE_DISTINCT, /* the first row for each value of `keys` */
    NODE_SORT,
    NODE_TOP, /* under a sort with a limit: gives only the rows that can be among the first, in any order */
    NODE_LIMIT,
    NODE_GATHER, /* runs its input, a fragment, on several threads or nodes */
    NODE_APPEND,
    NODE_INTERSECT,
    NODE_EXCEPT,
};

struct key_bound {
    struct expr *value; /* NULL if there is no bound */
    bool exclusive;
    struct list more; /* struct expr: for the columns that follow, as in a comparison of rows */
};

/* How a scan finds its rows: the index's first columns are fixed, and the next may have a range. */
struct access_path {
    const struct range *range;
    const struct index *index;
    /* A value for each fixed column, or NULL for IS NULL. At `list_column` it is a list test instead. */
    struct expr *equal[KEY_MAX_COLUMNS];
    size_t equal_count;
    int list_column;            /* or -1 */
    struct key_bound low, high; /* in the order of values, not of the index */
    bool backward;
    struct list conditions; /* struct expr: all that the above stand for */
    double rows_read;
};

/* A secondary index is ordered by its own columns and then by the table's key. */
static inline const struct key_column *access_order_column(const struct access_path *access, size_t place)
{
    const struct index *index = access->index, *key = &access->range->table->key;
    if (place < index->column_count)
        return &index->columns[place];
    place -= index->column_count;
    return index != key && place < key->column_count ? &key->columns[place] : NULL;
}

struct slots {
    size_t *numbers;
    size_t count;
};

struct aggregation {
    const struct select *select;
    struct slots carried;
    /* A partial one writes each aggregate's state, packed, in place of its result. A final one merges those.
     */
    enum { AGGREGATE_WHOLE, AGGREGATE_PARTIAL, AGGREGATE_FINAL } phase;
    double groups;
};

/* At this --fragment-cost, whatever can be shared is, however little that pays. Tests rely on it. */
enum { FRAGMENT_COST_SHARES_ALL = 1 };

struct gathering {
    const struct node *driver; /* the scan whose rows are divided */
    bool is_whole;             /* a pass takes any number of parts, and gives few rows in no order */
    bool travels, spreads;     /* to other nodes; over this one's threads */
    uint64_t part_rows;
    uint64_t travel_rows; /* from which a range is worth sending to its data */
};

struct node {
    enum node_kind kind;
    size_t number;       /* a run keeps its state under it */
    struct list inputs;  /* struct node */
    struct list filter;  /* struct expr: a row is given only if all are true */
    struct slots writes; /* the slots that it gives its consumer */
    double rows, cost;   /* estimates, for one start; see estimates.h */

    /* As an input of NODE_JOIN. */
    bool is_outer;            /* a row of NULLs stands in if it has none */
    struct list outer_filter; /* struct expr: tested after that */

    union {
        const struct access_path *scan;
        const struct from *from;     /* VIEW, VALUES, STORE, STORED_ROWS and WORKING_ROWS */
        const struct select *select; /* WITH */
        struct list computed;        /* struct expr: columns with a source */
        size_t mark;
        struct expr **projection; /* one for each slot that it writes */
        const char *join_sql;
        struct {
            struct list generators;  /* struct generator */
            const struct from *from; /* NULL in a select list */
        } generate;
        struct {
            struct list partition, order; /* struct sort_key, of columns */
            const struct list *calls;     /* struct window_call */
        } window;
        struct {
            struct list build_keys, probe_keys; /* struct expr */
            struct list conditions;             /* struct expr: a pair of rows must meet all, keys included */
            bool lazy; /* read the input as it is the first time, in case there is no second */
        } hash;        /* HASH and FULL_JOIN */
        struct aggregation aggregate;
        struct gathering gather;
        struct {
            struct list keys;          /* struct sort_key */
            bool all;                  /* INTERSECT, EXCEPT, RECURSION */
            const struct range *range; /* RECURSION */
        } keyed;                       /* those, DISTINCT, SORT and TOP */
        struct {
            struct expr *count, *offset;
            struct list tie_keys; /* struct sort_key, for WITH TIES */
        } limit;
    };
};

/* A table's size when the plan was chosen by it. */
struct size_assumption {
    const struct table *table;
    uint64_t rows;
};

struct plan {
    struct node *root;
    const struct select *select;
    size_t slot_count, node_count, memo_count, set_count;
    struct list subqueries; /* struct subquery */
    struct list stores;     /* struct node */
    struct list literals;   /* struct literal */
    struct list folded; /* struct expr: constants that PostgreSQL computes, and can fail on, before any row */
    struct list tables; /* struct table */
    struct list assumptions; /* struct size_assumption */
    bool has_joins;
    struct list gathers; /* struct node */

    struct slice notes; /* see statistics.h */
    bool is_sampled;    /* it rests on what the rows held */
    bool is_tailored;   /* other literals or parameters might deserve another */
    int64_t made_us;
};
