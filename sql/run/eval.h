/* sql/run/eval.h: the one evaluator of scalar expressions. */
#pragma once

#include "sql/run/execution.h"

/* Work on values that are longer is charged to the step budget. */
enum { LONG_VALUE_BYTES = 256 };

int eval_compound(struct execution *execution, const struct expr *expr, struct arena *arena,
                  struct value *out);

/* Where its value is, if it need not be computed; or NULL. */
static inline const struct value *eval_at_hand(const struct execution *execution, const struct expr *expr)
{
    if (expr->kind == EXPR_COLUMN)
        return &execution->slots[expr->column.slot];
    if (expr->memo)
        return execution->memos[expr->memo].known ? &execution->memos[expr->memo].value : NULL;
    if (expr->kind == EXPR_LITERAL)
        return &execution->literals[expr->literal->number];
    return expr->kind == EXPR_PARAM ? &execution->params[expr->param] : NULL;
}

/* The result may point into `arena`, or wherever the slots that it reads do. */
static inline int eval(struct execution *execution, const struct expr *expr, struct arena *arena,
                       struct value *out)
{
    const struct value *at_hand = eval_at_hand(execution, expr);
    if (!at_hand)
        return eval_compound(execution, expr, arena, out);
    value_copy(out, at_hand);
    return 0;
}

/* Returns 1 if all the conditions (struct expr) are true, 0 if not, or -1. */
int eval_conditions(struct execution *execution, const struct list *conditions, struct arena *arena);

/* Builds the key of some expressions in `arena`. Both return 1 if no part is NULL, 0 if one is, or -1. */
int eval_key(struct execution *execution, const struct list *exprs, struct arena *arena, struct slice *key);
int eval_sort_key(struct execution *execution, const struct list *sort_keys, struct arena *arena,
                  struct slice *key);

/* In sql/run/subquery.c. */
int eval_subquery(struct execution *execution, const struct expr *expr, struct arena *arena,
                  struct value *out);

/* In sql/run/lists.c. */
int eval_in(struct execution *execution, const struct expr *expr, struct arena *arena, struct value *out);
/* ANY and ALL of an array. */
int eval_quantified(struct execution *execution, const struct expr *expr, struct arena *arena,
                    struct value *out);

struct value_list {
    const struct type *type;
    struct value *values;
    size_t count;
};

/* What IN or ANY compares with. A NULL array has no items. */
int eval_list(struct execution *execution, const struct expr *test, struct arena *arena,
              struct value_list *items);
/* The same for IN of a subquery that has one hash key. */
int eval_subquery_list(struct execution *execution, const struct expr *test, struct arena *arena,
                       struct value_list *items);
