/* sql/plan/estimates.h: numbers of rows, and costs. Reading one row in place costs 1, some 25 ns. */
#pragma once

#include "sql/plan/planning.h"

static const double SEEK_COST = 10, HASH_BUILD_COST = 5, HASH_PROBE_COST = 2, SORT_COST = 8, GROUP_COST = 2;
/* How often a correlated subquery is taken to run. */
static const double REPEATS = 100;

/* Also has the plan made again once the table has grown or shrunk much. */
double estimate_table_rows(struct planner *planner, const struct table *table);

/* Of finding a key that may be anywhere in the table. */
double estimate_seek_cost(struct planner *planner, const struct table *table);

/* The share of rows that meet all the conditions. Those that compare the range's columns with other rows'
 * count as they do for one such row. `range` may be NULL. */
double estimate_share(struct planner *planner, const struct range *range,
                      const struct expr *const *conditions, size_t count);

/* The share of all pairs of rows in which each of `left` equals its `right`. A side reads one item of FROM.
 */
double estimate_join_share(struct planner *planner, const struct expr *const *left,
                           const struct expr *const *right, size_t count, double left_rows,
                           double right_rows);

/* Of IN or ANY. */
double estimate_list_length(struct planner *planner, const struct expr *test);
double estimate_groups(struct planner *planner, const struct list *exprs, double rows);
/* Of testing the conditions (struct expr) on one row. */
double estimate_test_cost(const struct list *conditions);

struct estimate {
    double rows, cost;
};

/* Before it is planned. */
struct estimate estimate_from(struct planner *planner, const struct from *from);
