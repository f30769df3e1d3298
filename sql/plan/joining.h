/* sql/plan/joining.h: FROM as a list of items that become nested loops. Inner joins, and the left sides of
 * left joins, are flattened into it; anything else is an item with a plan of its own. */
#pragma once

#include "sql/plan/estimates.h"

typedef uint64_t item_set;

struct condition {
    struct expr *expr;
    item_set reads;
    bool reads_outside; /* of these items */
    item_set hashes;    /* those that it can find in a hash table */
    double share;       /* of rows that it keeps, unless it is local to one item */
};

struct item {
    const struct from *from;
    item_set needs; /* those that must come before it */
    bool is_outer;
    bool is_correlated;
    struct list on; /* struct condition, if it is outer */

    struct list local;     /* struct expr: the conditions that read nothing else */
    struct estimate alone; /* of one pass, with those */
};

/* One loop of a join. The estimates are of all the loops so far. */
struct step {
    size_t item;
    bool hashes;  /* it is read once, into a hash table */
    bool ordered; /* the first: it gives the wished order */
    struct estimate total;
};

struct joining {
    struct planner *planner;
    struct item items[JOIN_MAX_INPUTS];
    struct step steps[JOIN_MAX_INPUTS];
    size_t count;
    struct list conditions; /* struct condition: WHERE, and ON of inner joins */
};

static inline item_set only(size_t item)
{
    return (item_set)1 << item;
}

static inline bool is_local(const struct condition *condition, size_t item)
{
    return condition->reads == only(item) && !condition->reads_outside;
}

/* Whether it is first at hand when `next` follows `placed`. One that reads no item goes to the first. */
static inline bool arrives_with(const struct condition *condition, item_set placed, size_t next)
{
    return !(condition->reads & ~(placed | only(next))) && (!placed || (condition->reads & only(next)));
}

/* join_survey.c */
/* Fills in the items and conditions, with their estimates. `conditions` (struct expr) are those of WHERE. */
int joining_survey(struct joining *joining, const struct from *from, const struct list *conditions);
/* The side of an equality that reads only that item, while the other does not read it; or -1. */
int joining_hashed_side(const struct joining *joining, const struct expr *condition, size_t item);
/* Lists the conditions (struct expr) that would select the item's rows. */
int joining_gather(struct joining *joining, item_set placed, size_t next, struct list *all);

/* join_search.c */
double joining_rows(const struct joining *joining);
/* Fills in a step for each item. */
int joining_search(struct joining *joining, const struct wish *wish);
