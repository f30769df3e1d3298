/* sql/plan/select.h: a query as the binder leaves it: names resolved, types known, and nothing chosen yet. */
#pragma once

#include "sql/node_facts.h"
#include "sql/plan/expr.h"

enum from_kind {
    FROM_TABLE,
    FROM_VIEW,
    FROM_SUBQUERY,
    FROM_VALUES,
    FROM_INNER_JOIN,
    FROM_LEFT_JOIN, /* a right join has its sides swapped */
    FROM_FULL_JOIN,
    FROM_UNION,
    FROM_INTERSECT,
    FROM_EXCEPT,
};

struct from {
    enum from_kind kind;
    struct range *range; /* what it writes; NULL for a join */
    const struct system_view *view;
    struct select *select;     /* SUBQUERY */
    struct from *left, *right; /* joins; and set operations, whose sides are subqueries */
    struct expr *on;           /* joins; may be NULL */
    bool all;                  /* set operations */
    /* An array of an expression for each slot: one for each row of VALUES, or side of a set operation. */
    struct list rows;
};

struct target {
    struct expr *expr;
    const char *name;
    uint32_t table_id; /* if it is a plain column of a table */
    int16_t column_number;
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
    struct list group;      /* struct expr */
    struct list aggregates; /* struct aggregate */
    struct list carried;    /* struct expr: columns still read after grouping, from each group's first row */
    struct expr *having;

    struct list targets; /* struct target: the visible ones, then any that only sorting needs */
    size_t visible_count;
    struct range *result; /* a slot for each target */

    bool distinct, distinct_on;
    struct list distinct_keys, order; /* struct target_key */
    struct expr *limit, *offset;

    struct select *parent;
    struct list outer_columns; /* struct expr: what it reads of the queries around it */
    bool is_volatile;
};
