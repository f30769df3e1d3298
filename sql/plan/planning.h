/* sql/plan/planning.h: what the parts of the planner share. Those that return a pointer return NULL on
 * failure. */
#pragma once

#include "sql/plan/planner.h"

struct planner {
    struct plan *plan;
    struct statistics *statistics;
    struct fingerprint *fingerprint;
    struct arena *arena;
    struct error *err;
    double fragment_cost;
    struct list arm_conditions; /* scratch space */
    bool needs_session;         /* something in it can run only on the session's own thread */
    bool has_records;           /* whose values mean nothing to another node */
};

/* What the consumer of some rows would like of them. */
struct wish {
    struct list order; /* struct sort_key */
    double limit;      /* about how many it takes, or 0 for all */
    bool repeated;     /* it may ask for them many times */
    bool ordered;      /* the answer: they come in that order */
};

static inline void *planner_alloc(struct planner *planner, size_t count, size_t item_size)
{
    return plan_alloc(planner->arena, count, item_size, planner->err);
}

static inline int planner_push(struct planner *planner, struct list *list, void *item)
{
    return list_push(list, item, planner->arena, planner->err);
}

/* planner.c */
struct node *make_leaf(struct planner *planner, enum node_kind kind);
/* It gives the slots of its input until told otherwise. A NULL input is a failure passed on. */
struct node *make_node(struct planner *planner, enum node_kind kind, struct node *input);
/* Adds to the slots that the node gives. */
int add_writes(struct planner *planner, struct node *node, struct slots more);
/* The node, below one that sets the range's mark if anything reads that. */
struct node *add_mark(struct planner *planner, struct node *node, const struct range *range);
/* Adds an input and the slots that it gives. */
int add_input(struct planner *planner, struct node *node, struct node *input);
int used_slots(struct planner *planner, const struct range *range, struct slots *slots);
/* Reads a slot that `source` is computed into. */
struct expr *slot_reference(struct planner *planner, struct range *range, size_t place, struct expr *source);
/* Computes the range's slots that are used, each from the expression at its place. */
struct node *make_projection(struct planner *planner, struct node *input, const struct range *range,
                             struct expr *const *exprs);
struct node *plan_select(struct planner *planner, const struct select *select, bool repeated);
/* With more conditions on the rows of its FROM, already prepared, and its consumer's wish in terms of those.
 */
struct node *plan_narrowed(struct planner *planner, const struct select *select, const struct list *more,
                           struct wish *outer_wish);

/* stages.c: what comes between FROM and the targets. Each passes on a NULL input. */
struct node *plan_grouping(struct planner *planner, const struct select *select, struct node *input);
/* `ordered` says that the input comes in the first window's order. */
struct node *plan_windows(struct planner *planner, const struct select *select, struct node *input,
                          bool ordered);
/* The select list's set-returning functions that run on that side of grouping. */
struct node *plan_generators(struct planner *planner, const struct select *select, struct node *input,
                             bool after_grouping);

/* prepare.c: plans an expression's subqueries and marks its constant parts. `expr` may be NULL. */
int prepare_expr(struct planner *planner, struct expr *expr);
/* The call itself may be no scalar, so it is never taken for a constant. */
int prepare_generator(struct planner *planner, const struct generator *generator);

/* derive.c */
/* Prepares a clause, which may be NULL, and appends the conditions whose AND it is, with some that follow. */
int split_conditions(struct planner *planner, struct expr *expr, struct list *conditions);
/* Whether it is an OR whose arms may be tested apart. */
bool is_splittable(const struct expr *condition);
/* AND, OR, NOT or IS TRUE, of prepared expressions. */
struct expr *make_condition(struct planner *planner, enum expr_kind kind, const struct list *args);

/* fragments.c: the last step. */
int plan_fragments(struct planner *planner);

/* join.c. `conditions` lists struct expr, already prepared. */
struct node *plan_from(struct planner *planner, const struct from *from, const struct list *conditions,
                       struct wish *wish);

/* set_plan.c: all that FROM can have but tables and joins. */
/* `pushed` is from push_conditions() for a subquery, and holds the local conditions for a set operation. */
struct node *plan_rows(struct planner *planner, const struct from *from, const struct list *pushed,
                       struct wish *wish);
/* Whether it is a subquery, or a WITH query that is planned as one. */
bool is_planned_in_place(const struct from *from);

/* pushdown.c: each appends to `pushed` what a subquery can test before it makes a row. */
/* `local` are the conditions that read nothing but the subquery's columns. */
int push_conditions(struct planner *planner, const struct from *from, const struct list *conditions,
                    const struct list *local, struct list *pushed);
/* Whether the subquery can find by an index the rows that meet the condition. */
bool can_look_up(const struct from *from, const struct expr *condition);
/* For one side of a set operation. */
int push_to_side(struct planner *planner, const struct from *from, size_t side, const struct list *conditions,
                 struct list *pushed);
int push_order(struct planner *planner, const struct from *from, const struct wish *outer,
               struct wish *inner);

/* implication.c */
bool conditions_imply(struct fingerprint *fingerprint, const struct list *conditions,
                      const struct expr *predicate);

/* access.c */
struct access_choice {
    struct access_path access;
    double cost, rank;                            /* the second is what indexes are compared by */
    const struct expr *used[KEY_MAX_COLUMNS + 3]; /* the conditions that the access stands for */
    size_t used_count;
    const struct expr *either; /* if not NULL, each arm of this OR has a scan of its own instead */
};

/* Of the conditions, all that they read outside the table must be at hand when the scan starts. With `order`
 * (struct sort_key), the cost is infinite unless an index gives that. */
void choose_access(struct planner *planner, const struct range *range, const struct list *conditions,
                   const struct list *order, struct access_choice *best);
/* The conditions that the access does not stand for become the node's filter. */
struct node *make_scan(struct planner *planner, const struct access_choice *choice,
                       const struct list *conditions);

/* match_index.c. Fills in what the conditions let the index find, and whether it goes backward for the order.
 * Returns false if it lacks some of the rows, or the order. `order` may be NULL. */
bool match_index_to(struct planner *planner, const struct range *range, const struct index *index,
                    const struct list *conditions, const struct list *order, struct access_choice *choice);
bool access_is_of_expressions(const struct access_path *access);
