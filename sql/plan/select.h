/* sql/plan/select.h: a query as the binder leaves it: names resolved, types known, and nothing chosen yet. */
#pragma once

#include "sql/node_facts.h"
#include "sql/plan/window.h"

enum from_kind {
    FROM_TABLE,
    FROM_VIEW,
    FROM_SUBQUERY,
    FROM_VALUES,
    FROM_FUNCTIONS,
    FROM_COMMON_TABLE,
    FROM_WORKING_TABLE, /* the rows that a recursion made in its last round */
    FROM_INNER_JOIN,
    FROM_LEFT_JOIN, /* a right join has its sides swapped */
    FROM_FULL_JOIN,
    FROM_UNION,
    FROM_INTERSECT,
    FROM_EXCEPT,
};

/* A WITH query. */
struct common_query {
    const char *name;
    struct select *select;
    size_t reference_count;

    /* Set by the planner. */
    struct node *store, *recursion;
};

/* A call that gives rows: a set-returning function, or any expression as a single row. */
struct generator {
    struct expr *call;
    struct range *range;
    size_t place;                  /* of its first column there */
    const struct fields *expanded; /* if it gives a column for each field of a record */
    size_t level;                  /* in a select list: 0, or one more than the highest among its arguments */
};

static inline bool generator_returns_set(const struct generator *generator)
{
    return generator->call->kind == EXPR_CALL && generator->call->routine->generator;
}

struct from {
    enum from_kind kind;
    struct range *range;            /* what it writes; NULL for a join */
    const struct system_view *view; /* VIEW, unless its range is a system relation's */
    struct select *select;          /* SUBQUERY and COMMON_TABLE */
    struct common_query *common;    /* COMMON_TABLE, WORKING_TABLE, and a UNION that is recursive */
    struct list generators;         /* FUNCTIONS: struct generator */
    bool ordinality;                /* FUNCTIONS: the last column counts the rows */
    struct from *left, *right;      /* joins; and set operations, whose sides are subqueries */
    struct expr *on;                /* joins; may be NULL */
    bool all;                       /* set operations */
    /* An array of an expression for each slot: one for each row of VALUES, or side of a set operation. */
    struct list rows;
};

struct target {
    struct expr *expr;
    const char *name;
    uint32_t table_id; /* if it is a plain column of a table */
    int16_t column_number;
    bool not_in_star;
};

/* ORDER BY and DISTINCT name targets, so that a volatile one is computed once. */
struct target_key {
    size_t target;
    struct key_order order;
};

struct select {
    struct from *from; /* NULL gives one row */
    struct expr *where;

    bool grouped;
    struct list group; /* struct expr: a column for each key */
    struct list
        group_exprs; /* struct expr: each key as it was written; if no column, it is computed into one */
    struct list grouping_sets; /* struct list, of some of `group`; a plain GROUP BY has one */
    struct list aggregates;    /* struct aggregate */
    struct list carried; /* struct expr: columns still read after grouping, from each group's first row */
    struct expr *having;

    struct list windows;    /* struct window */
    struct list generators; /* struct generator: the set-returning functions of the select list */

    struct list targets; /* struct target: the visible ones, then any that only sorting needs */
    size_t visible_count;
    struct range *result; /* a slot for each target */

    bool distinct, distinct_on;
    struct list distinct_keys, order; /* struct target_key */
    struct expr *limit, *offset;
    bool with_ties;

    struct list common_queries; /* struct common_query: those of its WITH */
    struct select *parent;
    const char *parent_clause; /* the name of the clause that it is in, if that allows no aggregates */
    struct list outer_columns; /* struct expr: what it reads of the queries around it */
    bool is_volatile;
};
